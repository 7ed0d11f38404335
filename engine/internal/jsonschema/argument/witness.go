package argument

import (
	"errors"
	"maps"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/engine/internal/jsonschema/prove"
)

// proveHolding looks for a whole call that live accepts and base rejects, with a value from set at a.
func (t *Tree) proveHolding(a *Argument, base Side, set form.Set) Proof {
	local := t.search.find(set)
	if local.Outcome == prove.Empty {
		return Proof{}
	}
	if local.Outcome == prove.Found && !local.needsFormats {
		if proof, guessed := t.guess(a, base, local.Value); guessed {
			return proof
		}
	}
	proof := t.searchCalls(a, base, set)
	if proof.Outcome == NoWider {
		a.against[base].blocked = true
	}
	return proof
}

// proveAbsent looks for a whole call that live accepts and base rejects, in which a is left out of an object from within.
func (t *Tree) proveAbsent(a *Argument, base Side, within form.Set) Proof {
	sample := t.liveObjects(a.Parent).sample
	if _, has := sample[a.Name]; sample != nil && !has && within == form.Anything {
		if proof, guessed := t.guess(a.Parent, base, sample); guessed {
			return proof
		}
	}
	proof := t.searchCalls(a.Parent, base, t.b.Minus(within, t.b.Required(a.Name)))
	if proof.Outcome == NoWider {
		a.against[base].blocked = true
	}
	return proof
}

// guess tries the smallest call that has a value at a. It nearly always serves, and unlike
// a search it costs nothing for the arguments that the call leaves out.
func (t *Tree) guess(a *Argument, base Side, value any) (Proof, bool) {
	if !t.mayCheck() {
		return Proof{}, false
	}
	for ; a.Parent != nil; a = a.Parent {
		switch {
		case a.Role == Items && a.Parent.tupleLength() == 0:
			value = []any{value}
		case a.Role == Property && t.liveObjects(a.Parent).sample != nil:
			object := maps.Clone(t.liveObjects(a.Parent).sample)
			object[a.Name] = value
			value = object
		default:
			return Proof{}, false
		}
	}
	proof := t.confirm(base, value, false)
	return proof, proof.Outcome == Wider
}

// searchCalls searches all the calls that have a value from set at a.
func (t *Tree) searchCalls(a *Argument, base Side, set form.Set) Proof {
	if !t.mayCheck() {
		return Proof{Outcome: Undecided}
	}
	for place := a; place.Parent != nil; place = place.Parent {
		if !t.search.afford(1 + len(place.Parent.children)) {
			return Proof{Outcome: Undecided}
		}
		set = t.holding(place, set)
	}
	gained := t.gain(t.root(), base, Live)
	found := t.search.find(t.b.And(gained, set))
	switch {
	case found.Outcome == prove.Empty:
		return Proof{}
	case found.Outcome == prove.Unknown:
		return Proof{Outcome: Undecided}
	case found.needsFormats && t.lostFormat(a, base):
		// The keywords already show this, and most validators would not agree with a witness.
		return Proof{Outcome: Undecided}
	}
	return t.confirm(base, found.Value, found.needsFormats)
}

// liveObjects is what the live side asks of the objects at one place.
type liveObjects struct {
	// sample is a small one that it accepts, or nil.
	sample map[string]any
	// rules are its constraints on all the properties that it does not name.
	rules form.Set
}

func (t *Tree) liveObjects(a *Argument) *liveObjects {
	if a.live != nil {
		return a.live
	}
	objects := t.b.And(t.b.Is(form.Object), a.Views[Live].Set)
	var rules []form.Set
	for _, part := range t.objectParts(objects) {
		if part.Asserts(form.Properties) {
			rules = append(rules, part)
		}
	}
	a.live = &liveObjects{rules: t.b.And(rules...)}
	a.live.sample, _ = t.search.find(objects).Value.(map[string]any)
	return a.live
}

// closedTo reports whether live plainly rejects every object that has the property a.
func (t *Tree) closedTo(a *Argument) bool {
	having := t.b.And(t.liveObjects(a.Parent).rules, t.holding(a, form.Anything))
	return t.search.find(having).Outcome == prove.Empty
}

// claim is that live accepts a call and base rejects it.
type claim struct {
	base    Side
	call    string
	formats bool
}

// The validator's work on one tool is bounded by a fixed amount, and some more for each node of the schemas.
const (
	checkingPerTool = 1_000_000
	checkingPerNode = 50
)

func (t *Tree) mayCheck() bool { return t.checking <= checkingPerTool+checkingPerNode*t.size }

// confirm has a validator check a call that the prover found.
func (t *Tree) confirm(base Side, call any, formats bool) Proof {
	c := claim{base: base, call: form.Encode(call), formats: formats}
	holds, known := t.confirmed[c]
	if !known {
		var violation *Violation
		holds = t.check(Live, call, formats) == nil && errors.As(t.check(base, call, formats), &violation)
		if t.confirmed == nil {
			t.confirmed = map[claim]bool{}
		}
		t.confirmed[c] = holds
	}
	if !holds {
		return Proof{Outcome: Undecided}
	}
	return Proof{Outcome: Wider, Witness: c.call}
}

func (t *Tree) check(side Side, call any, formats bool) error {
	if t.validators[side] == nil {
		t.validators[side] = validatorOf(t.documents[side])
	}
	err := t.validators[side].check(call, formats)
	t.checking += t.validators[side].steps
	return err
}
