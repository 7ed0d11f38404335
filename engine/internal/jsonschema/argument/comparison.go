package argument

import (
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// comparison works out what one place itself gains from one side to another, beyond what the places inside it answer for.
type comparison struct {
	*Tree
	place    *Argument
	from, to Side
	// kept holds the constraints that `to` puts on every object.
	kept map[form.Set]bool
	// lifted holds the constraints of `from` that went with each dropped argument.
	lifted map[*Argument][]lifted
}

// lifted is a Required or a Property constraint on a dropped argument, and the objects that it no longer binds.
type lifted struct{ constraint, within form.Set }

func (t *Tree) compare(a *Argument, from, to Side) *comparison {
	return &comparison{Tree: t, place: a, from: from, to: to}
}

// answers reports whether a child's own proofs cover what it gains here. They were made where it was paired.
func (c *comparison) answers(child *Argument) bool {
	return c.place.repeats == nil || !child.against[c.from].blocked
}

// ownGain returns the newly accepted values in which no child has a new value, or is newly left out.
func (c *comparison) ownGain() form.Set {
	rejected := c.rejected()
	if rejected == form.Nothing {
		return form.Nothing
	}
	parts := []form.Set{c.place.Views[c.to].Set, rejected}
	for _, child := range c.place.inner() {
		if !c.answers(child) {
			continue
		}
		parts = append(parts, c.holding(child, c.gain(child, c.from, c.to)).Not())
		if child.relaxed(c.from, c.to) {
			parts = append(parts, c.b.Required(child.Name))
		}
	}
	return c.b.And(parts...)
}

// rejected returns the values that `from` rejects for a reason that no child answers for.
func (c *comparison) rejected() form.Set {
	before := c.place.Views[c.from].Set
	admitted := c.outline(c.place, c.to).Admits
	if !admitted.Has(form.Object) || len(c.place.inner()) == 0 {
		return before.Not()
	}
	isObject := c.b.Is(form.Object)
	objects := c.b.Minus(isObject, c.b.And(c.unsettled()...))
	if admitted == form.Only(form.Object) {
		return objects
	}
	return c.b.Or(objects, c.b.And(isObject.Not(), before.Not()))
}

// unsettled returns what `from` asks of objects, less what is plainly still asked or is a child's to answer for.
// Little is left as a rule, so that a search costs the same however many arguments have changed.
func (c *comparison) unsettled() []form.Set {
	parts := c.objectParts(c.place.Views[c.to].Set)
	c.kept = make(map[form.Set]bool, len(parts))
	for _, part := range parts {
		c.kept[part] = true
	}
	exemption := c.exemption(c.newNames())
	var left []form.Set
	for _, part := range c.objectParts(c.place.Views[c.from].Set) {
		if c.kept[part] || c.lift(part, form.Anything) || c.isChildsOwn(part) {
			continue
		}
		if part.IsUnion() {
			part = c.liftInBranches(part, exemption)
		}
		left = append(left, exemption.apply(part))
	}
	return left
}

// newNames returns the properties that `to` offers and `from` did not, at least in some branch. Each is reported as such.
func (c *comparison) newNames() (names []string) {
	for _, child := range c.place.inner() {
		isNew := child.unpaired(c.from, c.to) && child.Views[c.to].Present
		if isNew || child.Spread(c.from) {
			names = append(names, child.Name)
		}
	}
	return names
}

// governed returns the property that a Required or a Property constraint is about, or nil.
func (c *comparison) governed(part form.Set) *Argument {
	if !part.Asserts(form.Required) && !part.Asserts(form.Property) {
		return nil
	}
	return c.place.child(Step{Role: Property, Name: part.Name})
}

// isChildsOwn reports whether every object of `to` that breaks a constraint is one that a child answers for.
func (c *comparison) isChildsOwn(part form.Set) bool {
	child := c.governed(part)
	if child == nil || !c.answers(child) {
		return false
	}
	if part.Op == form.Required {
		return child.relaxed(c.from, c.to)
	}
	was, is := child.Views[c.from], child.Views[c.to]
	if !was.Present || !is.Present || was.Set != part.Sub {
		return false
	}
	return is.Set == form.Anything || c.kept[c.b.Property(child.Name, is.Set)]
}

// lift reports whether a constraint is about a dropped argument, and if so leaves it to that argument.
func (c *comparison) lift(part, within form.Set) bool {
	child := c.droppedBy(part)
	if child == nil {
		return false
	}
	if c.lifted == nil {
		c.lifted = map[*Argument][]lifted{}
	}
	c.lifted[child] = append(c.lifted[child], lifted{constraint: part, within: within})
	return true
}

// droppedBy returns the dropped argument that can answer for a constraint, or nil.
func (c *comparison) droppedBy(part form.Set) *Argument {
	child := c.governed(part)
	if child == nil || !child.unpaired(c.from, c.to) || !child.Views[c.from].Present {
		return nil
	}
	if c.place.repeats == nil || c.from == Live {
		return child
	}
	// The argument was proved at another use of this definition, and covers this one only with what it found there.
	proof := child.against[c.from].value
	if part.Op == form.Required {
		proof = child.against[c.from].omission
	}
	if proof.Outcome == NoWider {
		return nil
	}
	return child
}

// liftInBranches leaves to dropped arguments what a union's branches asked of them. It does so only for a branch that
// `to` still has, and only for that branch's objects: a branch that is gone must not excuse what another now lets in.
func (c *comparison) liftInBranches(union form.Set, newNames exemption) form.Set {
	isDropped := func(part form.Set) bool { return c.droppedBy(part) != nil }
	var successors map[form.Set]form.Set
	eased := []form.Set{union}
	for _, branch := range union.Branches() {
		parts := c.objectParts(branch)
		if !slices.ContainsFunc(parts, isDropped) {
			continue
		}
		if successors == nil {
			successors = c.place.successors(c.from, c.to)
		}
		successor, survives := successors[branch]
		if !survives {
			continue
		}
		rest := slices.DeleteFunc(slices.Clone(parts), isDropped)
		within := c.b.And(append(rest, successor)...)
		for _, part := range parts {
			c.lift(part, newNames.apply(within))
		}
		eased = append(eased, within)
	}
	return c.b.Or(eased...)
}

// exemption widens sets so that they ask nothing of some properties.
type exemption struct {
	b     *form.Builder
	names form.Set
	known map[form.Set]form.Set
}

func (t *Tree) exemption(names []string) exemption {
	if len(names) == 0 {
		return exemption{}
	}
	return exemption{b: t.b, names: t.b.Names(names), known: map[form.Set]form.Set{}}
}

func (e exemption) apply(s form.Set) form.Set {
	if e.known == nil {
		return s
	}
	if set, ok := e.known[s]; ok {
		return set
	}
	// A reference that leads back here stays as it is.
	e.known[s] = s
	result := s
	switch {
	case s.IsConjunction():
		result = e.b.And(e.applyToEach(s.Parts)...)
	case s.IsUnion():
		result = e.b.Or(e.applyToEach(s.Branches())...)
	case s.Asserts(form.Ref):
		result = e.apply(s.Sub)
	case s.Asserts(form.Properties):
		result = e.b.Properties(s.Name, e.b.Minus(s.Names, e.names), s.Sub)
	case s.Asserts(form.Property), s.Asserts(form.Required):
		if e.names.Lists(s.Name) {
			result = form.Anything
		}
	}
	e.known[s] = result
	return result
}

func (e exemption) applyToEach(sets []form.Set) []form.Set {
	results := make([]form.Set, len(sets))
	for i, s := range sets {
		results[i] = e.apply(s)
	}
	return results
}
