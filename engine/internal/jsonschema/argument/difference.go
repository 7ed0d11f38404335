package argument

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/engine/internal/jsonschema/prove"
)

// Kind says how a place changed.
type Kind string

// The kinds.
const (
	// KindAdded is a new property. What is inside it is not listed again.
	KindAdded Kind = "added"
	// KindRemoved is a property that is no longer offered. If it was required,
	// or had limits that no longer bind, the place has another entry that says so.
	KindRemoved Kind = "removed"
	// KindWider is a place that accepts a value that it rejected.
	KindWider Kind = "wider"
	// KindOptional is a property that is no longer required.
	KindOptional Kind = "optional"
	// KindUndecided is a change that could not be shown to be no wider.
	KindUndecided Kind = "undecided"
	// KindNarrower is a place that rejects a value that it accepted, and is no wider.
	KindNarrower Kind = "narrower"
	// KindDefault is a default that came, went or changed.
	KindDefault Kind = "default"
	// KindHeader is an x-mcp-header that came, went or changed.
	KindHeader Kind = "header"
)

// Difference is one way in which one place changed.
type Difference struct {
	Label string
	Path  jsontext.Pointer
	Kind  Kind
	// Witness is a whole call that only live accepts, or "".
	Witness string
	// Before and After are short JSON objects of the place's own keywords that
	// differ. Each is "" for a side that does not have the place.
	Before, After string
}

// Differences lists what changed from base to live, outermost place first.
// A place that changed in several ways has an entry for each.
func (t *Tree) Differences(base Side) []Difference {
	if !t.compares(base) {
		return nil
	}
	var all []Difference
	for _, a := range t.Arguments {
		if !a.Differs(base) {
			continue
		}
		for _, d := range append(t.acceptanceChanges(a, base), a.annotationChanges(base)...) {
			d.Label = a.Label()
			d.Path = a.Path()
			all = append(all, d)
		}
	}
	return all
}

// acceptanceChanges lists how the values that a place accepts changed.
func (t *Tree) acceptanceChanges(a *Argument, base Side) []Difference {
	changes := t.widenings(a, base)
	if a.Dropped(base) {
		changes = append([]Difference{{Kind: KindRemoved}}, changes...)
	}
	if len(changes) == 0 && t.Narrowed(a, base) {
		changes = []Difference{{Kind: KindNarrower}}
	}
	for i := range changes {
		if changes[i].Kind == KindOptional {
			changes[i].Before, changes[i].After = `{"required":true}`, `{"required":false}`
		} else {
			changes[i].Before, changes[i].After = a.summaries(base)
		}
	}
	return changes
}

// widenings lists the ways in which a place is, or may be, wider than it was.
func (t *Tree) widenings(a *Argument, base Side) []Difference {
	if a.added(base) {
		return []Difference{{Kind: KindAdded}}
	}
	value, omission := t.Proofs(a, base)
	switch {
	case a.Dropped(base) && !a.Views[base].Limited():
		// A model is no longer offered the argument, and no limit went with it.
		value = Proof{}
	case t.lostFormat(a, base):
		value.Outcome = Wider
	}

	var found []Difference
	if a.Spread(base) {
		found = append(found, Difference{Kind: KindAdded})
	}
	if value.Outcome == Wider {
		found = append(found, Difference{Kind: KindWider, Witness: value.Witness})
	}
	if omission.Outcome == Wider {
		found = append(found, Difference{Kind: KindOptional, Witness: omission.Witness})
	}
	if value.Outcome == Undecided || omission.Outcome == Undecided {
		found = append(found, Difference{Kind: KindUndecided})
	}
	return found
}

// lostFormat reports whether base has a format at a that live lacks, and that no list of values replaces.
func (t *Tree) lostFormat(a *Argument, base Side) bool {
	before, after := t.outline(a, base), t.outline(a, Live)
	if !after.Free.Has(form.String) && !after.Free.Has(form.Number) {
		return false
	}
	return slices.ContainsFunc(before.Formats, func(format string) bool { return !slices.Contains(after.Formats, format) })
}

// Direction labels the change in what is accepted, from base to live: "wider", with
// a witness if there is one, "undecided", "narrower" or "equivalent". Defaults and headers play no part.
//
// It is "equivalent" only if both accept the same calls and offer the same arguments. It is "narrower"
// only if base accepts every call that live does, but for those that pass a dropped argument that had no limits.
func (t *Tree) Direction(base Side) (direction, witness string) {
	worst, dropped := NoWider, false
	for _, a := range t.Arguments {
		dropped = dropped || a.Dropped(base)
		for _, d := range t.widenings(a, base) {
			if d.Witness != "" {
				return Wider.String(), d.Witness
			}
			if d.Kind == KindUndecided {
				worst = max(worst, Undecided)
			} else {
				worst = Wider
			}
		}
	}
	switch {
	case worst != NoWider:
		return worst.String(), ""
	case dropped || !t.losesNothing(base):
		return "narrower", ""
	}
	return "equivalent", ""
}

// losesNothing reports whether live is proved to accept every call that base does, under every reading.
func (t *Tree) losesNothing(base Side) bool {
	if t.search.find(t.gain(t.root(), Live, base)).Outcome != prove.Empty {
		return false
	}
	return !slices.ContainsFunc(t.readings, func(other *Tree) bool { return !other.losesNothing(base) })
}
