package policy

import (
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/engine/internal/item"
)

const module = "-- cue.mod/module.cue --\nmodule: \"acme.example/org\"\nlanguage: version: \"v0.17.0\"\n"

// Answers are remembered by the fields read, so each rule is tried on a good item first.
func TestEveryWayOfReadingAnItemIsSeen(t *testing.T) {
	for title, text := range map[string]string{
		"a let":                     toolRule(`let l = tool.live, when: l.description == "bad"`),
		"hidden fields":             toolRule(`_a: _b, _b: tool, when: _a["live"].description == "bad"`),
		"an alias":                  ruleOver("#Tool", `T=tool: _, when: T.name == "bad"`),
		"a loop over a struct":      toolRule(`when: len([for k, v in tool.live if k == "description" if v == "bad" {k}]) > 0`),
		"a computed name":           toolRule(`_key: "description", when: tool.live[_key] == "bad"`),
		"given":                     toolRule(`given: tool.name == "bad", when: true`),
		"a filter":                  toolRule(`let l = [for t in tool.live.texts if tool.name == "bad" {t}], when: len(l) > 0`),
		"a filtered list's element": toolRule(`let l = [for t in tool.live.texts {t}], when: l[1].text == "bad"`),
		"a computed index":          toolRule(`when: tool.live.texts[4-len(tool.name)].text == "bad"`),
		"a slice":                   toolRule(`when: [for t in tool.live.texts[1:] {t.text}][0] == "bad"`),
		"a let in a loop":           toolRule(`when: len([for t in tool.live.texts let u = t if u.text == "bad" {1}]) > 0`),
		"nested lists":              ruleOver("#Config", `config: _, let all = [for s in config.servers {s.tools}], when: all[0][0].name == "bad"`),
		"a definition":              toolRule(`when: (#Bad & {side: tool.live}).holds`) + `#Bad: {side: _, holds: side.description == "bad"}`,
		"a helper with an item's name": toolRule(`when: (#Bad & {server: tool.server}).holds`) +
			`#Bad: {server: _, holds: server.launch.args[0] == "bad"}`,
		"a template":                  ruleOver("#Tool & _base", `tool: _, _bad: tool.name == "bad"`) + `_base: {_bad: _, when: _bad}`,
		"a part that has no item":     ruleOver("#Tool & _part", `tool: _, _name: tool.name, _bad: _, when: _bad`) + `_part: {_name: _, _bad: _name == "bad"}`,
		"a part that has the `given`": ruleOver("#Tool & _part", `tool: _, _name: tool.name, when: true`) + `_part: {_name: _, given: _name == "bad"}`,
		"a part of a config rule":     ruleOver("#Config & _part", `_bad: _, when: _bad`) + `_part: {config: _, _bad: config.servers[0].tools[0].name == "bad"}`,
		"another file": toolRule(`when: (#Bad & {launch: tool.server.launch}).holds`) +
			secondFile + `#Bad: {launch: _, holds: launch.package.name == "bad"}`,
		"another package": "import \"acme.example/org/lib\"\n" + toolRule(`when: len([for t in tool.live.texts if (lib.#Bad & t).holds {1}]) > 0`) + module +
			"-- lib/lib.cue --\npackage lib\n" + `#Bad: {text: string, holds: text == "bad", ...}`,
	} {
		t.Run(title, func(t *testing.T) {
			if got := outcomes(t, loadRule(t, text, Options{}), "good", "bad", "good"); got != "quiet fires quiet" {
				t.Error(got)
			}
		})
	}
}

// In each of these the message reads the name too, which must not let `when` be answered by it unseen.
func TestAReadThatIsMissedFails(t *testing.T) {
	for title, text := range map[string]string{
		"a field that a condition adds": toolRule(`_name: tool.name, _flag: tool.live.readOnly, _bad: _, when: _flag || _bad`) +
			`checks: c: rules: r: {_name: _, _flag: _, if !_flag {_bad: _name == "bad"}}`,
		"the rule by its own name": toolRule(`when: tool.live.readOnly || r.tool.name == "bad"`),
	} {
		t.Run(title, func(t *testing.T) {
			if got := outcomes(t, loadRule(t, text, Options{}), "good", "bad"); got != "fails fails" && got != "quiet fires" {
				t.Error(got)
			}
		})
	}
}

func TestARuleNeedsWhatItReads(t *testing.T) {
	type sources struct{ Needs, Touches []item.Side }
	live, approved := []item.Side{item.Live}, []item.Side{item.Approved}
	all := []item.Side{item.Code, item.Live, item.Approved, item.Declared}
	for text, want := range map[string]sources{
		ruleOver("#Server", `server: _, when: server.launch.command == ""`):                       {},
		ruleOver("#Server", `server: _, when: server.approved.present`):                           {Touches: approved},
		ruleOver("#Server", `server: _, when: len(server.code.releases) > 0`):                     {Needs: []item.Side{item.Code}, Touches: []item.Side{item.Code}},
		ruleOver("#Config", `config: _, when: len([for s in config.servers {s.name}]) > 1`):       {},
		ruleOver("#Config", `config: _, when: len([for s in config.servers {len(s.tools)}]) > 1`): {Needs: live, Touches: live},
		ruleOver("#Server", `server: _, when: true, actual: server`):                              {Needs: all, Touches: all},
	} {
		r := loadRule(t, text, Options{})
		if diff := cmp.Diff(want, sources{Needs: r.Needs, Touches: r.Touches}); diff != "" {
			t.Errorf("%s%s", text, diff)
		}
	}
}

func TestFindings(t *testing.T) {
	const named = `{"command":"","ecosystem":"npm","name":"bad","pinned":false,"registry":"","unparsed":"","version":""}`
	const wholeLaunch = `{"address":{"host":"","loopback":false,"origin":"","scheme":""},"args":["bad"],"command":"npx","credentials":[],"cwd":"","env":[],"envFile":"",` +
		`"fields":[],"guarded":false,"headers":[],"package":` + named + `,"packages":[` + named + `],"settings":[],"transport":"stdio","url":"","varies":[]}`
	for body, want := range map[string][]Hit{
		`expected: 1, actual: tool.server.launch.args`: {{"message": `"is bad"`, "expected": "1", "actual": `["bad"]`}},
		`each: []`: {{"message": `"is bad"`}},
		`each: [{path: "/a"}, {message: tool.name}]`: {{"message": `"is bad"`, "path": `"/a"`}, {"message": `"bad"`}},
		`actual: tool.server.launch`:                 {{"message": `"is bad"`, "actual": wholeLaunch}},
	} {
		got, err := hitsOn(t, loadRule(t, toolRule("when: true, "+body), Options{}), "bad")
		for _, hit := range got {
			maps.DeleteFunc(hit, func(_, value string) bool { return value == "" })
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", body, err, diff)
		}
	}
}

func TestPoliciesOfTheFirstReleaseStillRun(t *testing.T) {
	for title, text := range map[string]string{
		"constants called params": toolRule(`when: params.mode == "off" || tool.name == params._name || tool.name == params.#Other`) +
			`params: {mode: "on", _name: "bad", #Other: "worse"}`,
		"a template called params":        toolRule(`when: (params & {name: tool.name}).holds`) + `params: {name: string, holds: name == "bad", note?: string}`,
		"a default that a rule overrides": toolRule(`when: tool.name == (params & {name: "bad"}).name`) + `params: name: *"good" | string`,
		"a list called params":            toolRule(`when: tool.name == params[0]`) + `params: ["bad"]`,
		"a helper with the later items' names": toolRule(`when: (#Bad & {config: {name: "bad"}, prose: tool.name}).when`) +
			`#Bad: {config: _, prose: _, skill: "a", call: 1, when: prose == config["name"] && config.name != skill}`,
		"a closed helper for a whole struct": toolRule(`when: (#Launch & tool.server.launch).args[0] == "bad"`) +
			`#Launch: {transport: _, command: _, args: _, env: _, envFile: _, cwd: _, url: _, headers: _}`,
		"products": toolRule(`_two: len([1, 2]), when: "ab" * _two == "abab" && _two * 1.5 * len(tool.name) == 9`),
	} {
		t.Run(title, func(t *testing.T) {
			if got := outcomes(t, loadRule(t, text, Options{}), "good", "bad"); got != "quiet fires" {
				t.Error(got)
			}
		})
	}
	loadRule(t, ruleOver("#Host", `host: _, compares: "declared", when: host.reported`), Options{})
}
