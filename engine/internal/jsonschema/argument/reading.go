package argument

import (
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// Validators disagree on a few keywords, and a widening under any of their readings is a widening.
// A tree is paired under form.Common. These are the others: the text of the
// drafts, and that of a validator that knows only the latest draft.
var otherReadings = []form.Reading{0, form.RefSiblings | form.LaterKeywords}

// otherReadings returns the readings that may make other sets of the tree's schemas.
func (t *Tree) otherReadings() []form.Reading {
	if len(t.bases()) == 0 {
		return nil
	}
	var disputed form.Reading
	for _, doc := range t.documents {
		if doc != nil {
			disputed |= doc.Disputed
		}
	}
	var readings []form.Reading
	covered := []form.Reading{form.Common & disputed}
	for _, reading := range otherReadings {
		if !slices.Contains(covered, reading&disputed) {
			covered = append(covered, reading&disputed)
			readings = append(readings, reading)
		}
	}
	return readings
}

func (t *Tree) addReading(other *Tree) {
	t.readings = append(t.readings, other)
	for _, twin := range other.Arguments {
		a, exact := t.counterpart(twin)
		for _, base := range t.bases() {
			if !exact || twin.Differs(base) {
				a.against[base].differs = true
			}
		}
	}
}

// counterpart returns the tree's own place for one of another reading, or else the nearest place around it.
func (t *Tree) counterpart(twin *Argument) (a *Argument, exact bool) {
	a = t.root()
	for _, place := range twin.lineage() {
		child := a.child(place.Step)
		if child == nil {
			return a, false
		}
		a = child
	}
	return a, true
}

// adoptProofs takes each proof of another reading that is worse than the tree's own.
func (t *Tree) adoptProofs(other *Tree, base Side) {
	for _, twin := range other.Arguments {
		theirs := twin.against[base]
		if theirs.value.Outcome == NoWider && theirs.omission.Outcome == NoWider {
			continue
		}
		a, exact := t.counterpart(twin)
		// A proof must stand at a place that rules are shown and will judge alike.
		for a.Parent != nil && !a.Views[Live].Present && (!exact || !a.Dropped(base) || !twin.Dropped(base)) {
			a, exact = a.Parent, false
		}
		ours := &a.against[base]
		ours.differs = true
		if exact && (a.relaxed(base, Live) || a.Dropped(base)) {
			ours.omission = worse(ours.omission, theirs.omission)
		} else if !twin.Dropped(base) {
			theirs.value = worse(theirs.value, theirs.omission)
		}
		if theirs.value.Outcome <= ours.value.Outcome {
			continue
		}
		ours.value = theirs.value
		if exact && base == Declared {
			a.Views[Declared].outline = other.outline(twin, Declared)
			a.Views[Live].outline = other.outline(twin, Live)
		}
	}
}

func worse(x, y Proof) Proof {
	if y.Outcome > x.Outcome {
		return y
	}
	return x
}
