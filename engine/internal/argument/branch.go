package argument

import (
	"slices"

	"mcppol.dev/mcppol/engine/internal/form"
	"mcppol.dev/mcppol/engine/internal/prove"
)

// markSpread finds the properties of a that both sides list, and that live lists in one more branch of a union.
// Branches have no names, so two are taken for the same if some object fits both.
func (t *Tree) markSpread(a *Argument, base Side) {
	before := listings(a.Views[base])
	if len(before) < 2 || !a.Views[Live].Present {
		return
	}
	after := listings(a.Views[Live])
	// Its own prover, so that pairing takes nothing from the budget for proofs.
	prover := prove.New(t.b, prove.FormatsIgnored)
	for _, child := range a.children {
		if child.Role != Property || !child.Views[base].Present || !child.Views[Live].Present {
			continue
		}
		var with, without []form.Set
		for _, source := range before {
			if source.lists(child.Name) {
				with = append(with, source.Set())
			} else {
				without = append(without, source.Set())
			}
		}
		exempted := map[form.Set]form.Set{}
		overlap := func(branch form.Set, others []form.Set) prove.Outcome {
			return prover.Find(t.exempt(t.b.And(t.b.Is(form.Object), branch, t.b.Or(others...)), []string{child.Name}, exempted)).Outcome
		}
		child.spread[base] = without != nil && slices.ContainsFunc(after, func(branch listing) bool {
			return branch.lists(child.Name) && !slices.Contains(with, branch.Set()) &&
				overlap(branch.Set(), with) == prove.Empty && overlap(branch.Set(), without) == prove.Found
		})
	}
}

// Spread reports whether live lists the property in a branch of a union that a side has without it.
func (a *Argument) Spread(side Side) bool { return a.spread[side] }

// listing is a subschema that lists properties.
type listing struct{ *form.Source }

func listings(v View) (found []listing) {
	for _, source := range v.Sources {
		if !source.OnlyRefers() && source.Child("properties") != nil {
			found = append(found, listing{source})
		}
	}
	return found
}

func (l listing) lists(name string) bool {
	property := l.Child("properties").Child(name)
	return property != nil && property.Value != false
}
