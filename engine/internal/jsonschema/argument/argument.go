// Package argument pairs the places of a tool's input schemas: each property,
// array item and map value, at any depth, across the sides that state a schema.
// For each place it can also prove whether the live side is wider there.
//
// Start at [Pair]. [Tree.Proofs] gives the facts that rules judge, and
// [Tree.Differences] those that a reviewer reads. A [Validator] checks one call.
package argument

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// Side is one account of a tool.
type Side int

// The sides.
const (
	Declared Side = iota
	Approved
	Live
	Sides
)

// Argument is one place in the schemas.
type Argument struct {
	Step
	Parent *Argument
	Depth  int
	Views  [Sides]View

	children []*Argument
	// repeats is the earlier place that has the same children, which are not paired twice.
	repeats *Argument
	// against holds what is known of the place's change from each side to the live one.
	against [Sides]change

	// The rest is remembered once it has been computed.
	grouped [Sides]map[string][]*form.Source
	live    *liveObjects
}

// change is what is known of one place's change from one side.
type change struct {
	value, omission Proof
	differs         bool
	// spread says whether live lists the property in one more branch of a union.
	spread Outcome
	// blocked marks a place at or inside which live accepts more, though no whole call can show it there.
	blocked bool
}

// View is what one side says about a place.
type View struct {
	Present, Required bool
	Set               form.Set
	// Sources are the subschemas that describe it, references followed.
	Sources []*form.Source

	// unstated marks a place that the side's format cannot describe, and bare one for which it can give no default.
	unstated, bare bool
	// outline summarises Set, unless the place is wider only under another reading. Then it is that reading's.
	outline *form.Outline
}

// lineage returns the places on the way to a, outermost first. The root is not among them.
func (a *Argument) lineage() []*Argument {
	way := make([]*Argument, a.Depth)
	for ; a.Parent != nil; a = a.Parent {
		way[a.Depth-1] = a
	}
	return way
}

// Path returns the way to the place, as if no reference or union lay on it.
func (a *Argument) Path() jsontext.Pointer {
	var path strings.Builder
	path.WriteString("/inputSchema")
	for _, place := range a.lineage() {
		path.WriteString(string(place.pointer()))
	}
	return jsontext.Pointer(path.String())
}

// Label returns the way to the place as a caller would write it.
func (a *Argument) Label() string {
	if a.Parent == nil {
		return "the arguments object"
	}
	var label strings.Builder
	for _, place := range a.lineage() {
		label.WriteString(place.label())
	}
	return strings.TrimPrefix(label.String(), ".")
}

// Inside reports whether a side has every property around the place.
func (a *Argument) Inside(side Side) bool {
	for outer := a.Parent; outer != nil; outer = outer.Parent {
		if !outer.Views[side].Present && (outer.Role == Property || outer.Role == Root) {
			return false
		}
	}
	return !a.Views[side].unstated
}

// Within returns the place and every place inside it.
func (a *Argument) Within() []*Argument {
	all := []*Argument{a}
	seen := map[*Argument]bool{a: true}
	for i := 0; i < len(all); i++ {
		for _, child := range all[i].inner() {
			if !seen[child] {
				seen[child] = true
				all = append(all, child)
			}
		}
	}
	return all
}

// inner returns the places directly inside a, wherever they were paired.
func (a *Argument) inner() []*Argument {
	if a.repeats != nil {
		return a.repeats.children
	}
	return a.children
}

// child returns the place one step inside a, or nil.
func (a *Argument) child(step Step) *Argument {
	children := a.inner()
	i, found := slices.BinarySearchFunc(children, step, func(child *Argument, step Step) int { return child.compare(step) })
	if !found {
		return nil
	}
	return children[i]
}

// Differs reports whether a side and the live one may accept different values at
// the place, or give it another default or header. It errs towards yes.
func (a *Argument) Differs(side Side) bool { return a.against[side].differs }

// unpaired reports whether a is a property that one side offers and the other could, but does not.
func (a *Argument) unpaired(from, to Side) bool {
	x, y := &a.Views[from], &a.Views[to]
	return a.Role == Property && x.Present != y.Present && !x.unstated && !y.unstated
}

// relaxed reports whether a is a property that one side requires and the other only offers.
func (a *Argument) relaxed(from, to Side) bool {
	return a.Views[from].Required && a.Views[to].Present && !a.Views[to].Required
}

// added reports whether a is an outermost property that live offers and base did not.
func (a *Argument) added(base Side) bool {
	return a.unpaired(base, Live) && a.Views[Live].Present && a.Inside(base)
}

// Dropped reports whether a is an outermost property that base offered and live does not.
func (a *Argument) Dropped(base Side) bool {
	return a.unpaired(base, Live) && a.Views[base].Present && a.Inside(Live)
}

// Constrained reports whether the side has an enum, a pattern or a bound at the place or inside it.
func (v View) Constrained() bool { return v.Present && form.Constrained(v.Set) }

// Limited reports whether the side gives more than a shape for the place, in any branch. See [form.Limited].
func (v View) Limited() bool {
	return v.Present && slices.ContainsFunc(v.Sources, func(s *form.Source) bool { return form.Limited(s.Set()) })
}

// Description returns the first description given.
func (v View) Description() string {
	for _, source := range v.Sources {
		if text, ok := source.Keywords()["description"].(string); ok {
			return text
		}
	}
	return ""
}
