package argument

import (
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// demand is what is asked of the place one step inside a value.
type demand struct {
	step Step
	set  form.Set
}

// projection is what a set asks of each place inside its values, in the order of their steps.
type projection []demand

func (p projection) at(step Step) form.Set {
	i, found := slices.BinarySearchFunc(p, step, func(d demand, step Step) int { return d.step.compare(step) })
	if !found {
		return form.Anything
	}
	return p[i].set
}

// project intersects over a conjunction and unites over a union. A property
// takes its set from the branches that list it, and any other place from every
// branch that could hold it.
func (t *Tree) project(s form.Set) projection {
	if p, ok := t.projections[s]; ok {
		return p
	}
	// A reference that leads straight back to itself asks nothing.
	t.projections[s] = nil
	parts, combine := s.Conjuncts(), t.b.And
	if s.IsUnion() {
		parts, combine = s.Branches(), t.b.Or
	} else if s.Asserts(form.Ref) {
		parts = []form.Set{s.Sub}
	}
	var holders [len(form.Types)]int
	if s.IsUnion() {
		holders[form.Array] = len(t.admitting(parts, form.Array))
		holders[form.Object] = len(t.admitting(parts, form.Object))
	}
	asked := t.gather(parts)
	// Sets are numbered as they are built, and witnesses follow the numbering.
	slices.SortFunc(asked, func(x, y demand) int { return x.step.compare(y.step) })
	p := asked[:0]
	var sets []form.Set
	for i, d := range asked {
		sets = append(sets, d.set)
		if i+1 < len(asked) && asked[i+1].step == d.step {
			continue
		}
		if d.step.Role == Property || len(sets) >= holders[d.step.container()] {
			p = append(p, demand{step: d.step, set: combine(sets...)})
		}
		sets = sets[:0]
	}
	t.projections[s] = p
	return p
}

// gather lists what each of the parts asks of each place.
func (t *Tree) gather(parts []form.Set) []demand {
	asked := make([]demand, 0, len(parts))
	for _, part := range parts {
		if step, ok := stepOf(part); ok {
			asked = append(asked, demand{step: step, set: part.Sub})
		} else if part.Op == form.All || part.Op == form.Ref {
			asked = append(asked, t.project(part)...)
		}
	}
	return asked
}

// admitting returns those of the sets that may have values of a type.
func (t *Tree) admitting(sets []form.Set, container form.Type) (kept []form.Set) {
	for _, s := range sets {
		if t.b.Outline(s).Admits.Has(container) {
			kept = append(kept, s)
		}
	}
	return kept
}

// stepOf returns the place that a constraint governs.
func stepOf(s form.Set) (Step, bool) {
	pattern, isPattern := strings.CutPrefix(s.Name, form.PatternKeyword)
	switch {
	case s.Asserts(form.Property):
		return Step{Role: Property, Name: s.Name}, true
	case s.Asserts(form.Item):
		return Step{Role: Index, index: s.N}, true
	case s.Asserts(form.ItemsFrom):
		return Step{Role: Items}, true
	case s.Asserts(form.Properties) && isPattern:
		return Step{Role: Pattern, Name: pattern}, true
	case s.Asserts(form.Properties) && s.Name != "propertyNames":
		return Step{Role: Others}, true
	}
	return Step{}, false
}

// holding returns the values of a's parent that have, at a's place, something in set.
// Having one in set is the opposite of having none outside it, which a constraint can say.
func (t *Tree) holding(a *Argument, set form.Set) form.Set {
	switch a.Role {
	case Property:
		return t.b.Property(a.Name, set.Not()).Not()
	case Index:
		return t.b.OnArray(form.Item, a.index, set.Not()).Not()
	case Items:
		return t.b.OnArray(form.ItemsFrom, a.Parent.tupleLength(), set.Not()).Not()
	case Pattern:
		return t.b.Properties("", t.b.Pattern(a.Name), set.Not()).Not()
	}
	if set == form.Nothing {
		return form.Nothing
	}
	return t.b.Properties("", t.listedNames(a.Parent).Not(), set.Not()).Not()
}

// tupleLength counts the items of a that are places of their own.
func (a *Argument) tupleLength() (length int) {
	for _, child := range a.children {
		if child.Role == Index {
			length = max(length, child.index+1)
		}
	}
	return length
}

// listedNames returns the names of the properties of a that are places of their own.
func (t *Tree) listedNames(a *Argument) form.Set {
	var names []string
	var sets []form.Set
	for _, child := range a.children {
		switch child.Role {
		case Property:
			names = append(names, child.Name)
		case Pattern:
			sets = append(sets, t.b.Pattern(child.Name))
		}
	}
	return t.b.Or(append(sets, t.b.Names(names))...)
}

// objectParts returns sets whose intersection has the same objects as s.
// It sees through references, and through unions of which one branch alone has objects.
func (t *Tree) objectParts(s form.Set) []form.Set {
	parts := make([]form.Set, 0, len(s.Parts))
	seen := map[form.Set]bool{}
	var visit func(s form.Set)
	visit = func(s form.Set) {
		if s.Op != form.All && s.Op != form.Ref {
			parts = append(parts, s)
			return
		}
		if seen[s] {
			return
		}
		seen[s] = true
		inside := s.Parts
		if s.Op == form.Ref {
			inside = []form.Set{s.Unfold()}
		} else if s.IsUnion() {
			inside = t.admitting(s.Branches(), form.Object)
		}
		if s.IsUnion() && len(inside) != 1 {
			parts = append(parts, s)
			return
		}
		for _, part := range inside {
			visit(part)
		}
	}
	visit(s)
	return parts
}
