package form

import (
	"math"
	"slices"
	"strings"
)

// Unbounded is the greatest size of an outline that has no limit.
const Unbounded = math.MaxInt

// Outline is a set seen as plain keywords. It may admit more than the set does:
// a union has the loosest bound of its branches, and most negations are ignored.
type Outline struct {
	// Admits is the types that may occur; Free is those not confined to Values.
	Admits, Free TypeSet
	Unique       bool
	Values       []any
	// Min and Max are Minimum and Maximum nodes, or nil.
	Min, Max         *Node
	MinSize, MaxSize [typeCount]int
	// These lists are sorted.
	Multiples, Patterns, Formats, Required []string
	// Opaque names the keywords, patterns aside, that are not understood and may rule out what the outline admits.
	Opaque []string
}

// TypeSet is a set of types.
type TypeSet uint8

const everyType TypeSet = 1<<typeCount - 1

// Only returns the set of one type.
func Only(t Type) TypeSet { return 1 << t }

// Has reports whether t is in the set.
func (s TypeSet) Has(t Type) bool { return s&Only(t) != 0 }

var wideOpen = Outline{
	Admits:  everyType,
	Free:    everyType,
	MaxSize: [typeCount]int{String: Unbounded, Array: Unbounded, Object: Unbounded},
}

// Outline summarises a set. The result is shared and must not be changed.
func (b *Builder) Outline(s Set) *Outline {
	if known := b.outlines[s]; known != nil {
		return known
	}
	// A reference that leads straight back to itself says nothing.
	b.outlines[s] = &wideOpen
	o := wideOpen
	if s.IsUnion() {
		o.Admits, o.Free = 0, 0
		for _, part := range s.Parts {
			branch := wideOpen
			b.narrow(&branch, part.Not())
			o.join(&branch)
		}
		o.Values = Distinct(o.Values)
	} else {
		for _, part := range s.Conjuncts() {
			b.narrow(&o, part)
		}
	}
	for _, list := range o.lists() {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	b.outlines[s] = &o
	return &o
}

func (o *Outline) lists() [5]*[]string {
	return [...]*[]string{&o.Multiples, &o.Patterns, &o.Formats, &o.Required, &o.Opaque}
}

// Requires reports whether every object in the outline has a property.
func (o *Outline) Requires(name string) bool {
	_, found := slices.BinarySearch(o.Required, name)
	return found
}

// SameLimits reports whether two outlines of one builder differ only in types, values and required names.
func (o *Outline) SameLimits(other *Outline) bool {
	return o.Min == other.Min && o.Max == other.Max &&
		o.MinSize == other.MinSize && o.MaxSize == other.MaxSize &&
		o.Unique == other.Unique &&
		slices.Equal(o.Multiples, other.Multiples) &&
		slices.Equal(o.Patterns, other.Patterns) &&
		slices.Equal(o.Formats, other.Formats)
}

// narrow confines o to what s admits too.
func (b *Builder) narrow(o *Outline, s Set) {
	switch {
	case s.Op == Ref:
		o.meet(b.Outline(s.Unfold()))
	case s.Op == All:
		o.meet(b.Outline(s))
	case !s.Negated:
		o.constrain(s.Node)
	case s.Op == Is:
		others := everyType &^ Only(s.On)
		o.confine(others, others, nil)
	case s.Typed():
		// Only a value of the constraint's type can break it.
		o.confine(Only(s.On), Only(s.On), nil)
	}
}

func (o *Outline) constrain(n *Node) {
	switch n.Op {
	case Is:
		o.confine(Only(n.On), Only(n.On), nil)
	case Enum:
		var types TypeSet
		for _, v := range n.Values {
			types |= Only(TypeOf(v))
		}
		o.confine(types, 0, n.Values)
	case Opaque:
		if pattern, isPattern := strings.CutPrefix(n.Name, opaquePattern); isPattern {
			o.Patterns = append(o.Patterns, pattern)
		} else {
			keyword, _, _ := strings.Cut(n.Name, ":")
			o.Opaque = append(o.Opaque, keyword)
		}
	case MinSize:
		o.MinSize[n.On] = max(o.MinSize[n.On], n.N)
	case MaxSize:
		o.MaxSize[n.On] = min(o.MaxSize[n.On], n.N)
	case Minimum:
		o.Min = stricter(o.Min, n)
	case Maximum:
		o.Max = stricter(o.Max, n)
	case MultipleOf:
		o.Multiples = append(o.Multiples, n.Name)
	case Pattern:
		o.Patterns = append(o.Patterns, n.Name)
	case Format:
		o.Formats = append(o.Formats, n.Name)
	case Unique:
		o.Unique = true
	case Required:
		o.Required = append(o.Required, n.Name)
	}
}

// meet narrows o to what other admits too.
func (o *Outline) meet(other *Outline) {
	o.confine(other.Admits, other.Free, other.Values)
	o.Min = stricter(o.Min, other.Min)
	o.Max = stricter(o.Max, other.Max)
	o.Unique = o.Unique || other.Unique
	for i, list := range o.lists() {
		*list = append(*list, *other.lists()[i]...)
	}
	for _, t := range Types {
		o.MinSize[t] = max(o.MinSize[t], other.MinSize[t])
		o.MaxSize[t] = min(o.MaxSize[t], other.MaxSize[t])
	}
}

// confine narrows o to the types in admits and, for those that are not free, to the values.
func (o *Outline) confine(admits, free TypeSet, values []any) {
	listed := map[string]bool{}
	if len(o.Values) > 0 {
		for _, v := range values {
			listed[Key(v)] = true
		}
	}
	var kept []any
	for _, v := range o.Values {
		if free.Has(TypeOf(v)) || listed[Key(v)] {
			kept = append(kept, v)
		}
	}
	for _, v := range values {
		if o.Free.Has(TypeOf(v)) {
			kept = append(kept, v)
		}
	}
	if len(o.Values) > 0 && len(values) > 0 {
		kept = Distinct(kept)
	}
	o.Values = kept
	o.Admits &= admits
	o.Free &= free
}

// join widens o by what other admits, and may repeat values. A branch has no say in types that it rules out.
func (o *Outline) join(other *Outline) {
	for _, t := range Types {
		switch {
		case !other.Admits.Has(t):
		case o.Admits.Has(t):
			o.loosen(t, other)
		default:
			o.adopt(t, other)
		}
	}
	o.Values = append(o.Values, other.Values...)
	o.Opaque = append(o.Opaque, other.Opaque...)
	o.Admits |= other.Admits
	o.Free |= other.Free
}

// loosen keeps only the limits on a type that other has too.
func (o *Outline) loosen(t Type, other *Outline) {
	o.MinSize[t] = min(o.MinSize[t], other.MinSize[t])
	o.MaxSize[t] = max(o.MaxSize[t], other.MaxSize[t])
	switch t {
	case Number:
		o.Min = looser(o.Min, other.Min)
		o.Max = looser(o.Max, other.Max)
		o.Multiples = common(o.Multiples, other.Multiples)
	case String:
		o.Patterns = common(o.Patterns, other.Patterns)
		o.Formats = common(o.Formats, other.Formats)
	case Array:
		o.Unique = o.Unique && other.Unique
	case Object:
		o.Required = common(o.Required, other.Required)
	}
}

// adopt takes the limits on a type from the first branch that admits it.
func (o *Outline) adopt(t Type, from *Outline) {
	o.MinSize[t], o.MaxSize[t] = from.MinSize[t], from.MaxSize[t]
	switch t {
	case Number:
		o.Min, o.Max, o.Multiples = from.Min, from.Max, from.Multiples
	case String:
		o.Patterns, o.Formats = from.Patterns, from.Formats
	case Array:
		o.Unique = from.Unique
	case Object:
		o.Required = from.Required
	}
}

// stricter returns the stricter of two Minimum nodes, or of two Maximum nodes. Nil is no bound.
func stricter(x, y *Node) *Node {
	if x == nil {
		return y
	}
	if y == nil {
		return x
	}
	order := x.Bound.Cmp(y.Bound)
	if x.Op == Maximum {
		order = -order
	}
	if order > 0 || order == 0 && x.Exclusive {
		return x
	}
	return y
}

func looser(x, y *Node) *Node {
	if stricter(x, y) == x {
		return y
	}
	return x
}

func common(x, y []string) []string {
	inY := make(map[string]bool, len(y))
	for _, s := range y {
		inY[s] = true
	}
	return slices.DeleteFunc(slices.Clone(x), func(s string) bool { return !inY[s] })
}
