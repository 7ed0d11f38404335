package authoring_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/cmd/mcppol/internal/authoring"
	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
)

// faults runs the examples of a policy, and returns the first line of each thing that went wrong, by rule.
func faults(t *testing.T, policy string) map[string][]string {
	t.Helper()
	loaded, err := gate.LoadPolicies(t.Context(), gate.PolicyRequest{Names: []string{policy}}, nil, nil, 0, hclog.NewNullLogger())
	if err != nil {
		t.Fatal(err)
	}
	results, err := authoring.Test(t.Context(), loaded.ForExamples(), loaded.Sources[len(loaded.Sources)-1])
	if err != nil || len(results) == 0 {
		t.Fatal(results, err)
	}
	found := map[string][]string{}
	for _, result := range results {
		for line := range strings.Lines(fmt.Sprint(result.Err)) {
			if strings.HasPrefix(line, "example ") || strings.HasPrefix(line, "it has no") {
				found[result.Rule.ID] = append(found[result.Rule.ID], strings.TrimSpace(line))
			}
		}
	}
	return found
}

func TestInitWritesAPolicyThatPassesAndThenReplacesOnlyTheSchema(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "org")
	first, err := authoring.Init(dir, "acme.example/org")
	if err != nil {
		t.Fatal(err)
	}
	if found := faults(t, dir); len(found) > 0 {
		t.Error(found)
	}
	second, err := authoring.Init(dir, "acme.example/other")
	own := []string{filepath.Join(dir, "cue.mod", "module.cue"), filepath.Join(dir, "rules.cue")}
	if diff := cmp.Diff(first, append(own, second...)); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if _, err := authoring.Init(dir, "Our Rules"); fmt.Sprint(err) != `"Our Rules" is not a module path such as acme.example/mcp` {
		t.Error(err)
	}
}

func TestTheShippedRulesPassTheirExamples(t *testing.T) {
	for _, policy := range []string{"builtin", "composition", "hardening"} {
		if found := faults(t, policy); len(found) > 0 {
			t.Error(found)
		}
	}
}

const faultyExamples = `import "mcppol.dev/rule"

params: name: *"bad" | string
_rule: {severity: "low", message: "m", ...}
_bad: tools: [{name: "bad"}]

checks: a: rules: bare: rule.#Tool & _rule & {tool: _, when: true}
checks: b: rules: named: rule.#Tool & _rule & {
	tool: _
	when: tool.name == params.name
	fires: right: {live: _bad, want: [{subject: "bad"}]}
	fires: "another subject": {live: _bad, want: [{subject: "good"}]}
	fires: "does not": live: tools: [{name: "good"}]
	quiet: "by a parameter": {live: _bad, params: name: "other"}
	quiet: fires: live: _bad
	quiet: "no tool": live: tools: []
	quiet: "wants one": {live: _bad, want: [{}]}
}
checks: c: rules: instructed: rule.#Server & _rule & {
	server: _
	when:   server.live.instructions != ""
	fires: right: live: instructions: "Hi"
	quiet: "no listing": launch: command: "notes"
	quiet: "a config": servers: a: {}
}
checks: c: rules: called: rule.#Call & _rule & {
	call: _
	when: len(call.arguments) > 0
	fires: right: {live: _bad, call: {name: "bad", arguments: a: 1}}
	quiet: "no such tool": {live: _bad, call: name: "other"}
	quiet: "no call": live: {tools: [], instructions: ""}
}
`

func TestAnExampleThatProvesNothingFails(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.cue")
	if err := os.WriteFile(path, []byte(faultyExamples), 0o600); err != nil {
		t.Fatal(err)
	}
	const differ = "the findings differ (-want +got)"
	want := map[string][]string{
		"bare": {"it has no example under `fires`; paste this beside `when`, and edit it until the rule fires: fires: example: live: tools: [{name: \"read\"}]", "it has no example under `quiet`"},
		"named": {
			`example "another subject": ` + differ,
			`example "does not": the rule did not fire on it`,
			`example "fires": ` + differ,
			`example "no tool": it has no tool, so any rule would be quiet on it`,
			"example \"wants one\": `want` must list findings under `fires`, and none under `quiet`",
		},
		"instructed": {
			"example \"no listing\": it could not be judged: the example has no `live`",
			`example "a config": ` + wrongKind,
		},
		"called": {`example "no such tool": the server lists no such tool`, `example "no call": ` + wrongKind},
	}
	if diff := cmp.Diff(want, faults(t, path)); diff != "" {
		t.Error(diff)
	}
}

const wrongKind = "it describes the wrong kind of target: host and canary rules need `host`, config rules `servers` and call rules `call`, and no others take those"

// The example that a message offers must reach the rule, or pasting it would lead to another error.
func TestTheOfferedExampleHasAnItemOfTheRulesKind(t *testing.T) {
	for kind, item := range map[string]string{
		"Server": "server", "Tool": "tool", "Argument": "arg", "Resource": "resource", "Prompt": "prompt", "Skill": "skill",
		"App": "app", "Extra": "extra", "Prose": "prose", "Config": "config", "Call": "call", "Host": "host", "Canary": "canary",
	} {
		path := filepath.Join(t.TempDir(), "p.cue")
		faultsWith := func(example string) []string {
			const policy = "import \"mcppol.dev/rule\"\nchecks: c: rules: r: rule.#%s & {severity: \"low\", message: \"m\", %s: _, when: true, %s}"
			if err := os.WriteFile(path, fmt.Appendf(nil, policy, kind, item, example), 0o600); err != nil {
				t.Fatal(err)
			}
			return faults(t, path)["r"]
		}
		_, offered, _ := strings.Cut(faultsWith("")[0], "until the rule fires: ")
		if diff := cmp.Diff([]string{"it has no example under `quiet`"}, faultsWith(offered)); diff != "" {
			t.Errorf("%s: %s", kind, diff)
		}
	}
}

func TestAnUnknownFieldOfAnExampleIsShownTheKnownOnes(t *testing.T) {
	for example, want := range map[string]string{
		`tools: []`:           `an example has no field "tools"; its fields are name, live, declared,`,
		`launch: cmd: "node"`: "`launch` has no field \"cmd\"; its fields are command, args,",
	} {
		path := filepath.Join(t.TempDir(), "p.cue")
		policy := `import "mcppol.dev/rule", checks: c: rules: r: rule.#Server & {severity: "low", message: "m", server: _, when: true, fires: it: ` + example + "}"
		if err := os.WriteFile(path, []byte(policy), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(faults(t, path)["r"], "\n"); !strings.Contains(got, want) {
			t.Errorf("%s: %s", example, got)
		}
	}
}
