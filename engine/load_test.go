package engine

import (
	"strings"
	"testing"
	"testing/fstest"

	"mcppol.dev/mcppol/policies"
)

func loadText(text string) (*Bundle, error) {
	if !strings.Contains(text, "import") {
		text = "import \"mcppol.dev/rule\"\n" + text
	}
	return Load(policies.FS, Source{FS: fstest.MapFS{"p.cue": {Data: []byte(text)}}, Name: "org"})
}

// argumentRule puts the body of a rule on line 3.
func argumentRule(body string) string {
	return "checks: c: rules: r: rule.#Argument & {severity: \"low\", message: \"m\", arg: _\n" + body + "\n}\n"
}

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
		argumentRule(`when: *false | bool`):                                                       "org/p.cue:3: `when` may not have a default",
		argumentRule(`_x: *false | (arg.name =~ "("), when: _x`):                                  `org/p.cue:3: a disjunction`,
		argumentRule(`when: arg.live.hasMin | arg.live.hasMax`):                                   `did you mean ||?`,
		argumentRule(`when: or([arg.name =~ "(", false])`):                                        `or() would hide`,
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
		argumentRule(`when: bool`):                                                                "reads nothing of its item",
		argumentRule(`if arg.name == "a" {when: true}`):                                           "org/p.cue:",
		argumentRule(``):                                                      "has no `when`",
		argumentRule(`when: true, remdy: "r"`):                                `org/p.cue:3: a rule has no field "remdy" (a helper's name starts with _); did you mean "remedy"?`,
		argumentRule(`when: true, path: 5`):                                   `has a path of the wrong type`,
		argumentRule(`when: true, compares: "live"`):                          `can compare only`,
		argumentRule(`when: true, beforeStart: true`):                         `must be a server rule`,
		argumentRule(`tool: _, when: tool.name == "a"`):                       `is called arg, and not tool`,
		argumentRule(`when: true, _x: _ @embed(file=.env)`):                   `org/p.cue:3: @embed is not allowed`,
		argumentRule(`when: true`) + argumentRule(`when: true`):               `org/p.cue:6: duplicate id: rule "r" is also defined at org/p.cue:3`,
		argumentRule(`when: true`) + argumentRule(`when: false`):              `duplicate id`,
		argumentRule(`when: true`) + `check: d: {}`:                           `org/p.cue:5: "check" would never run`,
		argumentRule(`when: true`) + `checks: c: skip: {}`:                    `a check has no field "skip"; did you mean "skips"?`,
		argumentRule(`when: true`) + `enforce: require: ["rugpull"]`:          `org/p.cue:5: there is no check "rugpull"; did you mean "rug-pull"?`,
		argumentRule(`when: true`) + `enforce: unwaivable: ["tool-add"]`:      `there is no rule "tool-add"`,
		argumentRule(`when: true`) + `enforce: severity: "tool-added": "low"`: `tool-added cannot be lowered to low`,
		argumentRule(`when: true`) + `enforce: maxDays: 3`:                    `enforce has no field "maxDays"`,

		strings.Replace(argumentRule(`when: true`), ": r:", `: "tool-added":`, 1): `duplicate id: rule "tool-added" is also defined at`,
		strings.Replace(argumentRule(`when: true`), ": c:", `: "rug-pull":`, 1):   `duplicate id: check "rug-pull"`,
		strings.Replace(argumentRule(`when: true`), `"low"`, `"hihg"`, 1):         `did you mean "high"?`,
		strings.Replace(argumentRule(`when: true`), `#Argument`, `#Argumnet`, 1):  `did you mean "#Argument"?`,
		strings.Replace(argumentRule(`when: arg.name == ""`), `, arg: _`, ``, 1):  "declare the item beside `when`, as `arg: _`",

		`import "tool/exec"` + "\nx: exec.Run":                  `org/p.cue:1: tool/exec is not allowed`,
		`import "mcppol.dev/rules"` + "\nx: rules.#Tool":        `did you mean "mcppol.dev/rule"?`,
		"import \"strings\"\nhelper: strings.ToUpper(\"none\")": `org: holds no rule`,
	} {
		if _, err := loadText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

// Results are remembered by the fields read, so a read that the analysis missed would repeat an earlier answer.
func TestEveryWayOfReadingAnItemIsSeen(t *testing.T) {
	for _, text := range []string{
		argumentRule(`let l = arg.live, when: l.hasMax`),
		argumentRule(`_a: _b, _b: arg, when: _a["live"].hasMax`),
		argumentRule(`when: len([for name, value in arg.live if name == "hasMax" if value {name}]) > 0`),
		argumentRule(`_key: "hasMax", when: arg.live[_key]`),
		argumentRule(`given: arg.live.hasMax, when: true`),
		argumentRule(`let l = [for t in arg.tool.live.texts if arg.live.hasMax {t}], when: len(l) > 0`),
		argumentRule(`when: (#Bounded & {side: arg.live}).holds`) + `#Bounded: {side: _, holds: side.hasMax}`,
		`#T: rule.#Argument & {severity: "low", message: "m", _bad: _, when: _bad}` + "\nchecks: c: rules: r: #T & {arg: _, _bad: arg.live.hasMax}",
		`checks: c: rules: r: rule.#Argument & {severity: "low", message: "m", A=arg: _, when: A.live.hasMax}`,
	} {
		bundle, err := loadText(text)
		if err != nil {
			t.Fatal(text, err)
		}
		for schema, want := range map[string]Verdict{`{}`: Refuted, `{"maximum":1}`: Confirmed} {
			tool := `{"name":"run","inputSchema":{"properties":{"x":` + schema + `}}}`
			if got := judge(t, bundle, "c", tool, tool); got.Verdict != want {
				t.Errorf("%s\non %s: %s %s", text, schema, got.Verdict, got.Reason)
			}
		}
	}
}
