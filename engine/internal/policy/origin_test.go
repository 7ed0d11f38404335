package policy

import "testing"

func TestACheckRepeatsOnlyTheSameText(t *testing.T) {
	const rules = `package org
import "mcppol.dev/rule"
params: name: *"bad" | string
checks: c: rules: r: rule.#Tool & {severity: "low", message: "m", tool: _, _or: *"" | string, when: tool.name == params.name || tool.name == _or}
`
	base := treeOf("base", rules+module)
	checkOf := func(tree Tree, imports ...Tree) *Check {
		policy, err := Load(tree, Options{Imports: imports})
		if err != nil {
			t.Fatal(err)
		}
		return policy.Checks[0]
	}
	team := func(text string) *Check {
		return checkOf(treeOf("team", "import base \"acme.example/org\"\n"+text), base)
	}
	original := checkOf(base)
	for title, c := range map[string]struct {
		check   *Check
		repeats bool
	}{
		"taken over":               {team(`checks: base.checks`), true},
		"a folder of its name":     {checkOf(treeOf("base", rules+module+secondFile+"params: name: \"other\"")), false},
		"with a grace period":      {team(`checks: base.checks & {c: rules: r: warnUntil: "2999-01-01"}`), false},
		"with another parameter":   {team(`checks: (base & {params: name: "other"}).checks`), false},
		"with its own value":       {team(`checks: base.checks, params: name: "other"`), false},
		"with the same value":      {team(`checks: base.checks, params: base.params`), true},
		"with a skip of its own":   {team(`checks: base.checks & {c: skips: s: rule.#Server & {server: _, message: "m", when: true}}`), false},
		"with a helper of its own": {team(`checks: base.checks & {c: rules: r: {_or: "other"}}`), false},
	} {
		if c.check.Repeats(original) != c.repeats || original.Repeats(c.check) != c.repeats {
			t.Errorf("%s: want %t either way round", title, c.repeats)
		}
	}
}
