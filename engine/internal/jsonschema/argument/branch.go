package argument

import (
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/engine/internal/jsonschema/prove"
)

// listing is a subschema that lists properties. A place that has several has a union, as a rule.
type listing struct{ *form.Source }

func listings(sources []*form.Source) (found []listing) {
	for _, source := range sources {
		if source.Child("properties") != nil {
			found = append(found, listing{source})
		}
	}
	return found
}

func (l listing) lists(name string) bool {
	property := l.Child("properties").Child(name)
	return property != nil && property.Value != false
}

// traits tell a branch from its neighbours, and are likely to outlast an edit to it.
type traits struct {
	names []any
	// constants holds the key of each property's value, if it has only one.
	constants map[string]any
}

// traits leaves out the properties in ignored.
func (l listing) traits(ignored map[string]bool) traits {
	t := traits{constants: map[string]any{}}
	for _, property := range l.Child("properties").Children() {
		if ignored[property.Token()] {
			continue
		}
		t.names = append(t.names, property.Token())
		if value, isConstant := property.Set().Constant(); isConstant {
			t.constants[property.Token()] = form.Key(value)
		}
	}
	return t
}

// signature is a branch's constants, or else its property names.
func (t traits) signature() string {
	switch {
	case len(t.constants) > 0:
		return form.Key(t.constants)
	case len(t.names) > 0:
		return form.Key(t.names)
	}
	return ""
}

// resembles reports whether no constant tells two branches apart.
func (t traits) resembles(other traits) bool {
	for name, value := range t.constants {
		if rival, has := other.constants[name]; has && rival != value {
			return false
		}
	}
	return true
}

// successors maps the set of each branch of one side to that of the other side's branch with the same signature.
// A branch has none if that could as well be another branch, widened.
func (a *Argument) successors(from, to Side) map[form.Set]form.Set {
	unpaired := map[string]bool{}
	for _, child := range a.inner() {
		if child.unpaired(from, to) {
			unpaired[child.Name] = true
		}
	}
	before := bySignature(a.Views[from].Sources, unpaired)
	after := bySignature(a.Views[to].Sources, unpaired)
	var gone []traits
	for signature, branches := range before {
		if signature == "" || len(branches) != 1 || len(after[signature]) != 1 {
			gone = append(gone, branches[0].traits(unpaired))
			delete(before, signature)
		}
	}
	successors := map[form.Set]form.Set{}
	for signature, branches := range before {
		successor := after[signature][0]
		if !slices.ContainsFunc(gone, successor.traits(unpaired).resembles) {
			successors[branches[0].Set()] = successor.Set()
		}
	}
	return successors
}

func bySignature(sources []*form.Source, ignored map[string]bool) map[string][]listing {
	branches := map[string][]listing{}
	for _, l := range listings(sources) {
		signature := l.traits(ignored).signature()
		branches[signature] = append(branches[signature], l)
	}
	return branches
}

// Spread reports whether live lists the property in a branch of a union that a side has without it.
func (a *Argument) Spread(side Side) bool { return a.against[side].spread == Wider }

// markSpread finds the properties that both sides list, and that live lists in one more branch of a union.
func (t *Tree) markSpread(base Side) {
	// Its own prover, so that pairing takes nothing from the budget for proofs.
	var prover *prove.Prover
	for _, a := range t.Arguments {
		if len(a.Views[base].Sources) < 2 || len(a.children) == 0 {
			continue
		}
		before, after := listings(a.Views[base].Sources), listings(a.Views[Live].Sources)
		if len(before) < 2 {
			continue
		}
		if prover == nil {
			prover = prove.New(t.b, prove.FormatsIgnored)
		}
		for _, child := range a.children {
			if child.Role == Property && child.Views[base].Present && child.Views[Live].Present {
				child.against[base].spread = t.spread(prover, child.Name, before, after)
			}
		}
	}
}

// spread decides whether a property has come to a branch that lacked it.
func (t *Tree) spread(prover *prove.Prover, name string, before, after []listing) Outcome {
	var with, without []form.Set
	for _, l := range before {
		if l.lists(name) {
			with = append(with, l.Set())
		} else {
			without = append(without, l.Set())
		}
	}
	if len(without) == 0 {
		return NoWider
	}
	worst := NoWider
	for _, l := range after {
		if worst != Wider && l.lists(name) && !slices.Contains(with, l.Set()) {
			worst = max(worst, t.spreadTo(prover, l.Set(), name, with, without))
		}
	}
	return worst
}

// spreadTo decides whether a live branch that lists name is one of the earlier branches without it, and none of those with it.
// Branches have no names, so two are taken for the same if some object fits both.
func (t *Tree) spreadTo(prover *prove.Prover, branch form.Set, name string, with, without []form.Set) Outcome {
	if prover.Spent() {
		return Undecided
	}
	branch = t.b.And(t.b.Is(form.Object), branch)
	exemption := t.exemption([]string{name})
	overlap := func(others []form.Set) form.Set {
		prover.Charge(len(others))
		return exemption.apply(t.b.And(branch, t.b.Or(others...)))
	}
	had := prover.Decide(overlap(with))
	if had == prove.Found {
		return NoWider
	}
	lacked := prover.Find(overlap(without)).Outcome
	if had == prove.Empty && lacked == prove.Found {
		return Wider
	}
	if lacked == prove.Empty || prover.Decide(t.b.Minus(branch, t.b.Or(with...))) == prove.Empty {
		return NoWider
	}
	return Undecided
}
