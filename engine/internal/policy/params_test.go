package policy

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"mcppol.dev/mcppol/schemas"
)

func flag(name, value string) Param {
	return Param{Name: name, Value: value, Loose: true, At: schemas.Location{Source: "--param"}}
}

func setting(name, value string) Param {
	return Param{Name: name, Value: value, FromConfig: true, At: schemas.Location{Source: "mcppol.cue", Line: 1}}
}

// valuesGiven returns a policy's parameters as JSON, or why it is refused.
func valuesGiven(text string, options Options) string {
	policy, err := Load(treeOf("org", text), options)
	if err != nil {
		return err.Error()
	}
	values, _ := json.Marshal(policy.Params)
	return string(values)
}

func TestParameters(t *testing.T) {
	const text = `params: {tier: *"dev" | "prod", most: *2 | int, twice: most * 2}
if params.tier == "dev" {enforce: configurable: ["most"]}`
	const refusal = `mcppol.cue:1: a config may not set the parameter %q: org/p.cue does not list it in enforce.configurable`
	for _, c := range []struct {
		given []Param
		want  string
	}{
		{nil, `{"most":2,"tier":"dev","twice":4}`},
		{[]Param{flag("tier", "prod"), flag("most", "3"), flag("other", "x")}, `{"most":3,"tier":"prod","twice":6}`},
		{[]Param{setting("most", "5")}, `{"most":5,"tier":"dev","twice":10}`},
		{[]Param{setting("most", "5"), flag("most", "1")}, `{"most":1,"tier":"dev","twice":2}`},
		{[]Param{setting("tier", `"dev"`)}, fmt.Sprintf(refusal, "tier")},
		{[]Param{setting("most", "5"), flag("tier", "prod")}, fmt.Sprintf(refusal, "most")},
		{[]Param{flag("most", "many"), flag("most", "1")}, `--param: the parameter "most" cannot be many: org/p.cue:1 makes it *2 | int`},
	} {
		if got := valuesGiven(text, Options{Params: c.given}); got != c.want {
			t.Errorf("%v\ngot  %s\nwant %s", c.given, got, c.want)
		}
	}
}

func TestAFaultInADefaultIsRefused(t *testing.T) {
	const rest = `
_lists: denied: ["run"]
enforce: require: params.names`
	for params, want := range map[string]string{
		`params: names: *_lists.denied | [...string]`:                                           `{"names":["run"]}`,
		`params: {first: string, names: *[first] | [...string]}`:                                `{"first":"given","names":["given"]}`,
		`params: names: *_lists.dneied | [...string]`:                                           "undefined field: dneied",
		`params: names: [...string] | *[for l in [_lists] {l.dneied[0]}]`:                       "undefined field: dneied",
		`params: names: [...] & (*_lists.dneied | [...string])`:                                 "undefined field: dneied",
		`params: #P & {names: *_lists.dneied | [...string]}, #P: names: [...string]`:            `the default of "names" cannot be computed: undefined field: dneied`,
		`params: {names: ["a"], deep: er: *_lists.dneied | [...string]}, _read: params.deep.er`: "undefined field: dneied",
		`params: {first: *_lists.dneied | string, names: [params.first]}`:                       `{"first":"given","names":["given"]}`,
		`params: {b?: string, names: *[b] | ["a", ...string]}`:                                  `{"names":["a"]}`,
		`params: "the rest": *_lists.dneied | [], params: names: *["a"] | []`:                   `{"names":["a"],"the rest":[]}`,
	} {
		if got := valuesGiven(params+rest, Options{Params: []Param{flag("first", "given")}}); !strings.HasSuffix(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", params, got, want)
		}
	}
}

func TestAnImportCannotOpenItsImportersParameter(t *testing.T) {
	imported := treeOf("lib", "package org\nparams: most: *1 | int\nenforce: configurable: [\"most\"]\n"+module)
	options := Options{Imports: []Tree{imported}, Params: []Param{setting("most", "9")}}
	for text, want := range map[string]string{
		`enforce: failOn: "low"`:                         `{"most":9}`,
		`enforce: failOn: "low", params: most: *1 | int`: `mcppol.cue:1: a config may not set the parameter "most": org/p.cue does not list it in enforce.configurable`,
	} {
		if got := valuesGiven(text, options); got != want {
			t.Errorf("%s: %s", text, got)
		}
	}
}

func TestAPolicySetsTheParametersOfItsImports(t *testing.T) {
	base := treeOf("base", "package org\nimport \"mcppol.dev/rule\"\n"+
		`params: {name: *"a" | "b" | "c", again: name}`+"\n"+toolRule(`when: tool.name == params.name`)+module)
	for _, c := range []struct {
		own           string
		given         []Param
		values, fires string
	}{
		{``, nil, `{"again":"a","name":"a"}`, "fires quiet quiet"},
		{`params: name: "b"`, nil, `{"again":"b","name":"b"}`, "quiet fires quiet"},
		{`params: base.params & {name: "b"}`, nil, `{"again":"b","name":"b"}`, "quiet fires quiet"},
		{`params: name: *"b" | string`, []Param{flag("name", "c")}, `{"again":"c","name":"c"}`, "quiet quiet fires"},
		{`params: name: 7, enforce: maxWaiverDays: params.name`, nil, `{"again":"a","name":7}`, "fires quiet quiet"},
		{`_other: base & {params: name: "b"}`, nil, `{}`, "fires quiet quiet"},
		{`params: name: "d"`, nil, `org/p.cue:3: the parameter "name" cannot be "d": base/p.cue:3 makes it *"a" | "b" | "c"`, ""},
	} {
		text := "import base \"acme.example/org\"\nchecks: base.checks\n" + c.own
		options := Options{Imports: []Tree{base}, Params: c.given}
		if got := valuesGiven(text, options); got != c.values {
			t.Errorf("%s\ngot  %s\nwant %s", c.own, got, c.values)
		}
		if c.fires != "" && outcomes(t, loadRule(t, text, options), "a", "b", "c") != c.fires {
			t.Errorf("%s: want %s", c.own, c.fires)
		}
	}
}

func TestAMisspeltFieldOfAParameterIsRefused(t *testing.T) {
	const refusal = `--param: the parameter "limits" has no field "tolls"; did you mean "tools"?`
	for _, c := range []struct{ declared, given, want string }{
		{`{tools: *9 | int}`, `{"tools":1}`, `{"limits":{"tools":1}}`},
		{`{tools: *9 | int}`, `{"tolls":1}`, refusal},
		{`{tools: *9 | int, on: *true | bool}`, `{"tools":"1"}`, `--param: the parameter "limits" cannot be {"tools":"1"}: org/p.cue:2 makes it {tools: *9 | int, on: *true | bool}`},
		{`{tools: 1}, _sum: params.other + params.other`, `{}`, `org/p.cue:2: there is no parameter "other"`},
		{`{tools?: int}`, `{"tolls":1}`, refusal},
		{`{prod: tools: *9 | int}`, `{"prod":{"tolls":1}}`, refusal},
		{`{tools: *9 | int, [string]: int}`, `{"tolls":1}`, `{"limits":{"tolls":1,"tools":9}}`},
		{`{tools: *9 | int, ...}`, `{"tolls":1}`, `{"limits":{"tolls":1,"tools":9}}`},
		{`{}`, `{"tolls":1}`, `{"limits":{"tolls":1}}`},
		{`*{tools: 9} | {[string]: int}`, `{"tolls":1, "tools":2}`, `{"limits":{"tolls":1,"tools":2}}`},
	} {
		text := "enforce: maxWaiverDays: 1\nparams: limits: " + c.declared
		if got := valuesGiven(text, Options{Params: []Param{flag("limits", c.given)}}); got != c.want {
			t.Errorf("%s given %s\ngot  %s\nwant %s", c.declared, c.given, got, c.want)
		}
	}
}
