package policy

import (
	"errors"

	"cuelang.org/go/cue"

	"mcppol.dev/mcppol/schemas"
)

// checkStrays refuses the rules that stand outside `checks` in the packages, unless a check has taken them over.
// Definitions and hidden fields are a library's own business.
func (p *Policy) checkStrays(packages []cue.Value) error {
	loaded := map[schemas.Location]bool{}
	for _, check := range p.Checks {
		for _, group := range check.groups() {
			for _, r := range *group {
				loaded[conditionAt(r.value)] = true
			}
		}
	}
	var problems []error
	isNoRule := func(v cue.Value) bool {
		if !v.LookupPath(cue.MakePath(cue.Def("item"))).Exists() || !field(v, "when").Exists() {
			return true
		}
		if !loaded[conditionAt(v)] {
			problems = append(problems, problemAt(v.Pos(),
				"%s would never run: rules go under checks: CHECK: rules, and a library's under a definition such as #Rules", v.Path()))
		}
		return false
	}
	for _, root := range packages {
		for name, member := range members(root) {
			if name != "checks" {
				member.Walk(isNoRule, nil)
			}
		}
		// CUE takes a field with a question mark for a constraint on one that may come.
		for checks, _ := field(root, "checks").Fields(cue.Optional(true)); checks != nil && checks.Next(); {
			if checks.IsOptional() {
				checks.Value().Walk(isNoRule, nil)
			}
		}
	}
	return errors.Join(problems...)
}

// conditionAt tells a rule from others, wherever it is referred to.
func conditionAt(rule cue.Value) schemas.Location { return location(field(rule, "when").Pos()) }
