package argument

import (
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/engine/internal/jsonschema/prove"
)

// Outcome says whether the live schema accepts a call that another side rejects.
type Outcome int

// The outcomes, from best to worst.
const (
	NoWider Outcome = iota
	Undecided
	Wider
)

func (o Outcome) String() string { return [...]string{"no-wider", "undecided", "wider"}[o] }

// Proof is an outcome and, if it is Wider, a whole call that shows it.
type Proof struct {
	Outcome Outcome
	Witness string
}

// Proofs returns whether live is wider than base in the value at a, and in letting a be left out.
//
// Every newly accepted call is put down to one place: the innermost whose own value, or
// absence, is new. So each widening is reported once, and none is lost. That holds for
// a dropped argument too: whether its proofs matter is for the rules to say.
func (t *Tree) Proofs(a *Argument, base Side) (value, omission Proof) {
	t.prove(base)
	known := a.against[base]
	if known.value.Outcome == NoWider && known.spread == Undecided {
		known.value.Outcome = Undecided
	}
	return known.value, known.omission
}

// prove works out every proof at once and in a fixed order, since they share a budget.
func (t *Tree) prove(base Side) {
	if t.proved[base] || !t.compares(base) {
		return
	}
	t.proved[base] = true
	if t.gain(t.root(), base, Live) != form.Nothing {
		for _, a := range t.Arguments {
			t.proveOmission(a, base)
			if a.repeats == nil {
				t.proveValue(a, base)
			}
		}
		t.proveRepeats(base)
	}
	for _, other := range t.readings {
		other.prove(base)
		t.adoptProofs(other, base)
	}
}

// proveRepeats proves the places whose children were paired elsewhere. A repeat answers
// itself for a child that is blocked there, and may in turn be blocked where it stands.
func (t *Tree) proveRepeats(base Side) {
	t.spreadBlocks(base)
	for again := true; again; {
		for _, a := range t.Arguments {
			if a.repeats != nil && a.against[base].value.Outcome == NoWider {
				t.proveValue(a, base)
			}
		}
		again = t.spreadBlocks(base)
	}
}

// spreadBlocks marks the places around a blocked one, and reports whether any was not marked yet.
func (t *Tree) spreadBlocks(base Side) (spread bool) {
	isBlocked := func(a *Argument) bool { return a.against[base].blocked }
	for again := true; again; {
		again = false
		for _, a := range slices.Backward(t.Arguments) {
			if !isBlocked(a) && slices.ContainsFunc(a.inner(), isBlocked) {
				a.against[base].blocked = true
				again, spread = true, true
			}
		}
	}
	return spread
}

func (t *Tree) proveOmission(a *Argument, base Side) {
	if a.relaxed(base, Live) {
		a.against[base].omission = t.proveAbsent(a, base, form.Anything)
	}
}

func (t *Tree) proveValue(a *Argument, base Side) {
	if t.gain(a, base, Live) == form.Nothing {
		return
	}
	c := t.compare(a, base, Live)
	a.against[base].value = t.proveHolding(a, base, c.ownGain())
	if a.repeats != nil {
		return
	}
	for _, child := range a.children {
		for _, l := range c.lifted[child] {
			t.proveLifted(child, base, l)
		}
	}
}

// proveLifted puts down to a dropped argument the calls that only one of its own constraints rejected.
func (t *Tree) proveLifted(a *Argument, base Side, l lifted) {
	known := &a.against[base]
	switch {
	case l.constraint.Op == form.Required:
		if known.omission.Outcome != Wider {
			known.omission = worse(known.omission, t.proveAbsent(a, base, l.within))
		}
	case known.value.Outcome == Wider || t.closedTo(a):
	case l.within == form.Anything:
		known.value = worse(known.value, t.proveHolding(a, base, l.constraint.Sub.Not()))
	default:
		known.value = worse(known.value, t.proveHolding(a.Parent, base, t.b.Minus(l.within, l.constraint)))
	}
}

// Narrowed reports whether base accepts a value at a that live rejects, leaving aside the places inside a.
func (t *Tree) Narrowed(a *Argument, base Side) bool {
	// Proofs of widening come first, whatever order rules ask in.
	t.prove(base)
	if t.gain(a, Live, base) == form.Nothing {
		return false
	}
	return t.search.with(prove.FormatsIgnored).Find(t.compare(a, Live, base).ownGain()).Outcome == prove.Found
}

// gain returns the values that side `to` accepts at a and `from` does not.
func (t *Tree) gain(a *Argument, from, to Side) form.Set {
	if !a.Views[from].Present || !a.Views[to].Present {
		return form.Nothing
	}
	return t.b.Minus(a.Views[to].Set, a.Views[from].Set)
}
