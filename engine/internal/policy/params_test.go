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
