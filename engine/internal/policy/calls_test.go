package policy

import (
	"strings"
	"testing"
)

func TestAMisspeltArgumentThatADefaultWouldHideIsRefused(t *testing.T) {
	const call = `when: (#Named & {nmae: tool.name}).holds`
	const named = `#Named: {name: *"" | string, holds: name == "a"}`
	for _, text := range []string{
		toolRule(call) + named,
		toolRule(call) + secondFile + named,
		toolRule(`let call = #Named & {nmae: tool.name}, when: call.holds`) + named,
		toolRule(`when: (_#Named & {"nmae": tool.name}).holds`) + "_" + named,
		toolRule(call) + `#Named: name: string | *""` + "\n" + `#Named: {name: _, let n = name, holds: n == "a"}`,
		toolRule(`when: (#Named & {nmae: [tool.name]}).holds`) + `#Named: {name: [...string], holds: len(name) > 0}`,
	} {
		_, err := Load(treeOf("org", text), Options{})
		if err == nil || !strings.Contains(err.Error(), `#Named has no field "nmae"; did you mean "name"?`) {
			t.Errorf("%s\ngot %v", text, err)
		}
	}
}

func TestAnArgumentThatHidesNothingIsAllowed(t *testing.T) {
	const call = `when: (#Named & {name: tool.name, note: "x"}).holds`
	const fields = `name: string, wanted: *"a" | string, holds: name == wanted`
	for _, text := range []string{
		toolRule(call) + `#Named: {name: *"" | string, holds: name == "a"}`,
		toolRule(call) + `#Named: {` + fields + `, note?: string}`,
		toolRule(call) + `#Named: {` + fields + `, ...}`,
		toolRule(call) + `#Named: {` + fields + `, [=~"^no"]: string}`,
		toolRule(call) + `#Named: {` + fields + `, #Noted}, #Noted: note: string`,
		toolRule(call) + `#Named: {` + fields + `}` + "\n" + secondFile + `#Named: note: string`,
		toolRule(`when: (#Named & {_own: tool.name, name: _own}).holds`) + `#Named: {` + fields + `}`,
		toolRule(`when: (_named & {name: tool.name, note: "x"}).holds`) + `_named: {` + fields + `}`,
		toolRule(call+`, #Named: {`+fields+`, note: string}`) + `#Named: other: *1 | int`,
	} {
		if got := outcomes(t, loadRule(t, text, Options{}), "a", "b"); got != "fires quiet" {
			t.Errorf("%s\ngot %s", text, got)
		}
	}
}

func TestAnArgumentThatNamesItselfIsRefused(t *testing.T) {
	const helper = `#Among: {names: [...string], name: string, holds: len([for n in names if n == name {n}]) > 0}, names: ["a"]`
	_, err := Load(treeOf("org", toolRule(`when: (#Among & {names: names, name: tool.name}).holds`)+helper), Options{})
	if err == nil || !strings.Contains(err.Error(), "`names: names` refers to itself") {
		t.Errorf("got %v", err)
	}
	for _, body := range []string{
		`let outer = names, when: (#Among & {names: outer, name: tool.name}).holds`,
		`when: (#Among & {name: tool.name} & {name: name, names: [if name == "a" {name}]}).holds`,
	} {
		if got := outcomes(t, loadRule(t, toolRule(body)+helper, Options{}), "a", "b"); got != "fires quiet" {
			t.Errorf("%s\ngot %s", body, got)
		}
	}
}
