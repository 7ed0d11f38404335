package engine

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

func screeningRun(t *testing.T, options Options, rules string) *Run {
	t.Helper()
	text := "package p\nimport (\n\"list\"\n\"mcppol.dev/rule\"\n)\n_low: {severity: \"low\", message: \"m\", ...}\n_one: list.Range(0, 1, 1)\nchecks: own: rules: {\n" + rules + "\n}"
	bundle, err := Load(fstest.MapFS{"rules.cue": {Data: []byte(text)}})
	if err != nil {
		t.Fatal(err)
	}
	run, err := bundle.Begin(options)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func screenedServer() schemas.Target {
	list := func(entries ...schemas.Definition) *schemas.List { return &schemas.List{Items: entries} }
	live := schemas.Surface{
		State:        schemas.Read,
		Instructions: schemas.Definition{JSON: `"bad"`},
		Tools: list(
			schemas.Definition{Name: "x", JSON: `{"name":"x","inputSchema":{"properties":{"a":{}}}}`},
			schemas.Definition{Name: "y", JSON: `{"name":"y"}`},
		),
		Prompts: list(schemas.Definition{Name: "x", JSON: `{"name":"x","title":"bad"}`}),
	}
	absent := schemas.Surface{State: schemas.Absent}
	return schemas.Target{Name: "s", Server: &schemas.Server{Live: live, Declared: absent, Approved: absent}}
}

func TestScreenChargesEachRefusalToItsItem(t *testing.T) {
	for rules, want := range map[string][]string{
		`r: rule.#Tool & _low & {tool: _, when: tool.name == "x", subject: "y"}`:                                                                                {"tools/list x"},
		`r: rule.#Argument & _low & {arg: _, when: arg.name == "a"}`:                                                                                            {"tools/list x"},
		`r: rule.#Prose & _low & {prose: _, when: prose.text == "bad"}`:                                                                                         {"instructions", "prompts/list x"},
		`r: rule.#Server & _low & {server: _, when: server.name == "s"}`:                                                                                        {""},
		`r: rule.#Server & _low & {server: _, when: server.name == "s", path: "/serverInfo/name"}`:                                                              {"serverInfo"},
		`r: rule.#Server & _low & {server: _, when: server.name == "s", warnUntil: "2030-01-01"}`:                                                               nil,
		`r: rule.#Tool & _low & {tool: _, when: {y: true}[tool.name]}`:                                                                                          {"tools/list x unsettled", "tools/list y"},
		`r: rule.#Tool & _low & {tool: _, when: len([for a in list.Range(0, {x: 999, y: 0}[tool.name], 1) for b in list.Range(0, 400, 1) if a+b < 0 {a}]) > 0}`: {"tools/list x unsettled"},
	} {
		var got []string
		options := Options{Now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)}
		run := screeningRun(t, options, rules)
		// Time passes only for the first question of the slow rule.
		isSlow := strings.Contains(rules, "400")
		run.deadline.After = func(time.Duration) <-chan time.Time {
			passed := make(chan time.Time, 1)
			if isSlow {
				isSlow = false
				passed <- time.Time{}
			}
			return passed
		}
		for _, refusal := range run.Screen(t.Context(), screenedServer()) {
			line := refusal.Part + " " + refusal.Name
			if refusal.Unsettled {
				line += " unsettled"
			}
			got = append(got, strings.TrimSpace(line))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(rules, diff)
		}
	}
}

func TestScreenCall(t *testing.T) {
	run := screeningRun(t, Options{}, `r: rule.#Call & _low & {call: _, when: len(call.arguments) > 2}`)
	calls := NewCalls(screenedServer())
	const schema = `{"properties":{"edits":{"items":{"properties":{"path":{"type":"string"}}}}}}`
	const models = `{"$defs":{"M":{"properties":{"path":{},"next":{"$ref":"#/$defs/M"}}}},"properties":{
		"one":{"anyOf":[{"$ref":"#/$defs/M"},{"type":"null"}]},"many":{"additionalProperties":{"$ref":"#/properties/one/anyOf/0"}}}}`
	for _, c := range []struct{ schema, arguments, want string }{
		{schema, `{"edits":[{"path":"a"}],"Path":1}`, ""},
		{schema, `{"edits":[{"path":1}]}`, `/edits/0/path fails the schema's "type", which wants string`},
		{schema, `{"edits":[{"PATH":1}]}`, `write "path", and not "PATH"`},
		{models, `{"one":{"PATH":1}}`, `write "path", and not "PATH"`},
		{models, `{"many":{"a":{"next":{"Path":1}}}}`, `write "path", and not "Path"`},
		{models, `{"many":{"PATH":{"path":1}}}`, ""},
		{`{"anyOf":[{"properties":{"id":{}}},{"properties":{"ID":{}}}]}`, `{"ID":1}`, ""},
		{schema, `{"a":[1,2,3]}`, "m"},
		{`{"$schema":"unknown"}`, `{}`, "the call cannot be checked against the input schema, whose $schema is not a known draft"},
	} {
		var got string
		refusals, _ := run.ScreenCall(t.Context(), calls, "x", c.schema, json.RawMessage(c.arguments))
		for _, refusal := range refusals {
			got += refusal.Detail
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.arguments, got, c.want)
		}
	}
}

func TestAWaiverForTheGuardIsNotCalledUnused(t *testing.T) {
	options := Options{Now: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), Waivers: []Waiver{
		{Rule: "no-keys", Reason: "for the guard", Expires: "2027-01-02"},
		{Rule: "no-keys", Reason: "over", Expires: "2026-01-02"},
		{Rule: "no-*", Reason: "for both", Expires: "2027-01-02"},
	}}
	run := screeningRun(t, options, `"no-keys": rule.#Call & _low & {call: _, when: len(call.arguments) > 2}}
checks: listed: rules: {"no-shell": rule.#Tool & _low & {tool: _, when: tool.name == "shell"}`)
	var got []string
	for _, waiver := range run.Report(nil).Waivers {
		got = append(got, waiver.Reason+": "+waiver.Status)
	}
	if diff := cmp.Diff([]string{"over: expired", "for both: unused"}, got); diff != "" {
		t.Error(diff)
	}
}
