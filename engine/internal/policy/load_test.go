package policy

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
)

func TestRefusedAtLoad(t *testing.T) {
	for text, want := range map[string]string{
		argumentRule(`when: arg.nmae == "a"`):                                                     `org/p.cue:3: arg has no field "nmae"; did you mean "name"?`,
		argumentRule(`when: arg.hasEnum`):                                                         `did you mean "live.hasEnum"?`,
		argumentRule(`when: arg.live.hasEnun != _|_`):                                             `org/p.cue:3: arg.live has no field "hasEnun"`,
		argumentRule(`when: [if false {arg.live["tpyes"]}, true][0]`):                             `arg.live has no field "tpyes"`,
		argumentRule(`let l = arg.live, when: l.requird`):                                         `arg.live has no field "requird"`,
		argumentRule(`_l: arg.tool.live, when: _l.redOnly`):                                       `arg.tool.live has no field "redOnly"`,
		argumentRule(`when: len([for t in arg.tool.live.texts {t.txt}]) > 0`):                     `arg.tool.live.texts[] has no field "txt"`,
		argumentRule(`when: (arg.name =~ "(") != _|_`):                                            `org/p.cue:3: _|_ would hide a mistake`,
		argumentRule(`arg: name: "a", when: true`):                                                `org/p.cue:3: a rule may not constrain its item`,
		argumentRule(`when: arg.name == 'a'`):                                                     `org/p.cue:3: single quotes make bytes`,
		argumentRule(`when: arg.live.types == "string"`):                                          `org/p.cue:3: this compares a list with something else`,
		argumentRule(`let yes = "true", when: arg.live.required == yes`):                          `compares a string with a bool`,
		argumentRule(`when: arg.depth == arg.name`):                                               `compares a number with a string`,
		argumentRule(`when: arg.name != null`):                                                    `compares a string with a null`,
		argumentRule(`when: "properties" == arg.role`):                                            `this field is never "properties": it is one of ["property" "root"`,
		argumentRule(`when: arg.name =~ "\bcmd"`):                                                 `is a backspace`,
		argumentRule(`when: arg.name =~ "\s"`):                                                    `where a backslash is plain`,
		argumentRule(`when: arg.live.hasMin & (arg.depth > 1)`):                                   `did you mean &&?`,
		argumentRule(`let l = [for t in arg.tool.live.texts if false {t}], when: l[0].txt == ""`): `texts[] has no field "txt"`,
		"import \"list\"\n" + argumentRule(`when: list.Contains(arg.live.types, "str")`):          `this field is never "str"`,
		argumentRule(`when: true`) + `_base: {}, enforce: _base.terms`:                            `undefined field: terms`,
		argumentRule(`when: (rule.#AtLeast & {version: arg.name, floor: "1.x"}).holds`):           "a floor is a version",
		argumentRule(`when: bool`):                                                                "reads nothing of its item",
		argumentRule(`if arg.name == "a" {when: true}`):                                           "org/p.cue:",
		argumentRule(``):                                          "has no `when`",
		argumentRule(`when: true, remdy: "r"`):                    `org/p.cue:3: a rule has no field "remdy" (a helper's name starts with _); did you mean "remedy"?`,
		argumentRule(`when: true, path: 5`):                       `has a path of the wrong type`,
		argumentRule(`when: true, compares: "live"`):              `can compare only`,
		argumentRule(`when: true, beforeStart: true`):             `must be a server rule`,
		argumentRule(`tool: _, when: tool.name == "a"`):           `is called arg, and not tool`,
		argumentRule(`when: true, _x: _ @embed(file=.env)`):       `org/p.cue:3: @embed is not allowed`,
		argumentRule(`when: true`) + argumentRule(`when: true`):   `org/p.cue:6: duplicate id: rule "r" is also defined at org/p.cue:3`,
		argumentRule(`when: true`) + argumentRule(`when: false`):  `duplicate id`,
		argumentRule(`when: true`) + `check: d: {}`:               `org/p.cue:5: "check" would never run`,
		argumentRule(`when: true`) + `checks: c: skip: {}`:        `a check has no field "skip"; did you mean "skips"?`,
		argumentRule(`when: true`) + `enforcement: sandbox: "on"`: `"enforcement" would never be enforced`,
		argumentRule(`when: true`) + `enforce: maxDays: 3`:        `enforce has no field "maxDays"`,

		strings.Replace(argumentRule(`when: true`), `"low"`, `"hihg"`, 1):        `did you mean "high"?`,
		strings.Replace(argumentRule(`when: true`), `#Argument`, `#Argumnet`, 1): `did you mean "#Argument"?`,
		strings.Replace(argumentRule(`when: arg.name == ""`), `, arg: _`, ``, 1): "declare the item beside `when`, as `arg: _`",

		`import "tool/exec"` + "\nx: exec.Run":                  `org/p.cue:1: tool/exec is not allowed`,
		`import "mcppol.dev/rules"` + "\nx: rules.#Tool":        `did you mean "mcppol.dev/rule"?`,
		"import \"strings\"\nhelper: strings.ToUpper(\"none\")": `org: holds no rule`,

		argumentRule(`when: arg.name in ["a"]`):                                                                   "list.Contains([a, b], x)",
		argumentRule(`when: len([for t in arg.live.types if t in ["a"] {t}]) > 0`):                                "list.Contains([a, b], x)",
		argumentRule(`when: (arg.name in ["a"])`):                                                                 "list.Contains([a, b], x)",
		argumentRule(`when: list.Contains(["a"], arg.name)`):                                                      "add `import \"list\"`",
		argumentRule(`when: true`) + strings.Replace(argumentRule(`when: false`), "checks: c:", "checks: d?:", 1): `would never run`,
		argumentRule(`when: true`) + `team: web: ` + argumentRule(`when: false`):                                  `team.web.checks.c.rules.r would never run`,
		argumentRule(`when: params.n == arg.name`) + `params: n: *"A" | "b", params: n: =~"^[a-z]$"`:              `the default of "n" is "A", which`,
		argumentRule(`when: params.most.depth < arg.depth`) + `params: most: depth: (*0 | int) & >0`:              `the default of "depth" is 0, which`,

		argumentRule(`when: true, warnUntil: "soon"`):                                                                         `needs a date such as 2027-03-31`,
		argumentRule(`when: true, warnUntill: "2027-01-01"`):                                                                  `did you mean "warnUntil"?`,
		argumentRule(`when: true, evenIfDisabled: true`):                                                                      `must be a server rule`,
		argumentRule(`let t = ["a"], when: t[arg.name] != _|_`):                                                               `looks a key up in a list`,
		argumentRule(`let t = {a: 1}, when: t[arg.depth] != _|_`):                                                             `a table's key is a string`,
		argumentRule(`when: arg.live[arg.name] != _|_`):                                                                       `_|_ would hide a mistake`,
		argumentRule(`when: (rule.#AtLeast & {verison: arg.name, floor: "1"}).holds`):                                         `did you mean "version"?`,
		argumentRule(`when: (rule.#AtLeast & {version: arg.name, floor: "1"}).hold`):                                          `did you mean "holds"?`,
		argumentRule(`when: (rule.#AtLeast & {version: arg.name, floor: "1.x"}).holds`):                                       `invalid value "1.x"`,
		argumentRule(`when: t[arg.name] != _|_`) + secondFile + `t: ["a"]`:                                                    `looks a key up in a list`,
		argumentRule(`when: t[arg.name] != _|_`) + secondFile + `t: "a"`:                                                      `looks a key up in a list or a string`,
		argumentRule(`when: true`) + `params: on: bool, let p = params, if p.on {enforce: failOn: "low"}`:                     `the parameter "on" has no default`,
		argumentRule(`when: true`) + `_on: bool, if _on {enforce: failOn: "low"}`:                                             `org/p.cue:5: incomplete bool`,
		argumentRule(`when: true`) + `_on: bool, checks: c: {if _on {rules: {}}}`:                                             `org/p.cue:5: checks.c: incomplete bool`,
		argumentRule(`when: params.teir == arg.name`) + `params: tier: *"a" | "b"`:                                            `org/p.cue:3: there is no parameter "teir"; did you mean "tier"?`,
		argumentRule(`when: params.most.dept < arg.depth`) + `params: most: depth: *1 | int`:                                  `there is no parameter "most.dept"; did you mean "depth"?`,
		argumentRule(`when: params.tier == "c"`) + `params: tier: *"a" | "b"`:                                                 `the parameter "tier" is never "c"`,
		argumentRule(`when: params.tier == arg.name`) + `params: tier: string`:                                                `the parameter "tier" has no default`,
		argumentRule(`when: true`) + `enforce: forbidChangeWaivers: "yes"`:                                                    `enforce.forbidChangeWaivers holds the wrong kind of value`,
		argumentRule(`when: true`) + `checks: c: notes: n: rule.#Tool & {message: "m", tool: _, when: true}`:                  `so it must be a rule.#Server`,
		argumentRule(`when: true`) + `checks: c: rules: h: rule.#Host & {severity: "low", message: "m", host: _, when: true}`: `both servers and hosts`,
		ruleOver("#Config", `config: _, when: config.tolCount > 1`):                                                           `did you mean "toolCount"?`,
		ruleOver("#Config", `config: name: "a", when: true`):                                                                  `may not constrain its item`,
		ruleOver("#Config", `config: _, when: len([for s in config.servers for t in s.tools {t.nmae}]) > 1`):                  `config.servers[].tools[] has no field "nmae"`,
		ruleOver("#Config & _many", `_over: _, when: _over`) + `_many: {config: _, _over: config.tolCount > 1}`:               `did you mean "toolCount"?`,
	} {
		if _, err := Load(treeOf("org", text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(argumentRule(`let t = {a: 1}, when: t[arg.name] != _|_ && params.most * 2 < arg.depth`) + `params: most: *1 | int`)
	f.Fuzz(func(_ *testing.T, text string) {
		_, _ = Load(treeOf("org", text), Options{KeepExamples: true}) // It may refuse anything, and must not panic.
	})
}

func TestATableMayHaveANameThatBeginsLikeEnforce(t *testing.T) {
	text := argumentRule(`when: enforcedNames[arg.name] != _|_`) + `enforcedNames: path: true`
	if _, err := Load(treeOf("org", text), Options{}); err != nil {
		t.Error(err)
	}
}

func TestValidCUEIsNotRefused(t *testing.T) {
	for _, text := range []string{
		toolRule(`when: tool.name == _names[0]`) + `_names: *["bad"] | [...string]`,
		toolRule(`when: tool.name == or(["bad"])`),
		toolRule(`when: tool.name == params.n`) + `params: n: *"good" | "bad", params: n: "bad"`,
		toolRule(`when: tool.name == params.n[0]`) + `params: n: *["good"] | [...string], params: n: ["bad"]`,
		"team: web: " + toolRule(`when: tool.name == "bad"`) + "checks: team.web.checks",
		toolRule(`when: tool.name == "bad"`) + "#Library: " + toolRule(`when: tool.name == "good"`),
	} {
		if got := outcomes(t, loadRule(t, text, Options{}), "good", "bad"); got != "quiet fires" {
			t.Errorf("%s\ngot %s", text, got)
		}
	}
}

func TestALinkedFolderWithRulesIsRefused(t *testing.T) {
	files := fstest.MapFS{
		"org/p.cue":      {Data: []byte(`import "mcppol.dev/rule"` + "\n" + toolRule(`when: tool.name == "bad"`))},
		"org/notes":      {Data: []byte("../notes"), Mode: fs.ModeSymlink},
		"org/gone":       {Data: []byte("../gone"), Mode: fs.ModeSymlink},
		"notes/read.txt": {},
	}
	org, _ := fs.Sub(files, "org")
	if _, err := Load(Tree{FS: org, Name: "org"}, Options{}); err != nil {
		t.Fatal(err)
	}
	files["notes/deep/more.cue"] = &fstest.MapFile{}
	if _, err := Load(Tree{FS: org, Name: "org"}, Options{}); !strings.Contains(fmt.Sprint(err), "org: notes is a link to a folder") {
		t.Error(err)
	}
}
