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
	Values       []any
	// Min and Max are Minimum and Maximum nodes, or nil.
	Min, Max          *Node
	Multiples         []string
	Patterns, Formats []string
	Unique            bool
	// Opaque names the keywords, patterns aside, that are not understood and may rule out what the outline admits.
	Opaque           []string
	Required         []string
	MinSize, MaxSize [typeCount]int
}

// TypeSet is a set of types.
type TypeSet uint8

const everyType TypeSet = 1<<typeCount - 1

// Has reports whether t is in the set.
func (s TypeSet) Has(t Type) bool { return s&(1<<t) != 0 }

var wideOpen = Outline{Admits: everyType, Free: everyType, MaxSize: [typeCount]int{String: Unbounded, Array: Unbounded, Object: Unbounded}}

// Outline summarises a set. The result is shared and must not be changed.
func (b *Builder) Outline(s Set) *Outline {
	if known := b.outlines[s]; known != nil {
		return known
	}
	// A reference that leads straight back to itself says nothing.
	b.outlines[s] = &wideOpen
	o := wideOpen
	switch {
	case s.Op == Ref:
		o = *b.Outline(s.Unfold())
	case s.Op == All && s.Negated:
		o.Admits, o.Free = 0, 0
		for _, part := range s.Parts {
			branch := b.outlineOfPart(part.Not())
			o.join(&branch)
		}
		_, o.Values = distinctValues(o.Values)
	case s.Op == All:
		for _, part := range s.Parts {
			inner := b.outlineOfPart(part)
			o.meet(&inner)
		}
	default:
		o = b.outlineOfPart(s)
	}
	b.outlines[s] = &o
	return &o
}

// outlineOfPart does not remember single constraints, which are many and cheap.
func (b *Builder) outlineOfPart(s Set) Outline {
	o := wideOpen
	switch {
	case s.Op == Ref || s.Op == All:
		return *b.Outline(s)
	case !s.Negated:
		o.constrain(s.Node)
	case s.Op == Is:
		o.Admits &^= 1 << s.On
		o.Free = o.Admits
	case s.Typed():
		o.Admits, o.Free = 1<<s.On, 1<<s.On
	}
	return o
}

func (o *Outline) constrain(n *Node) {
	switch n.Op {
	case Is:
		o.Admits, o.Free = 1<<n.On, 1<<n.On
	case Enum:
		o.Admits, o.Free, o.Values = 0, 0, n.Values
		for _, v := range n.Values {
			o.Admits |= 1 << TypeOf(v)
		}
	case Opaque:
		if pattern, ok := strings.CutPrefix(n.Name, opaquePattern); ok {
			o.Patterns = []string{pattern}
		} else {
			keyword, _, _ := strings.Cut(n.Name, ":")
			o.Opaque = []string{keyword}
		}
	case MinSize:
		o.MinSize[n.On] = n.N
	case MaxSize:
		o.MaxSize[n.On] = n.N
	case Minimum:
		o.Min = n
	case Maximum:
		o.Max = n
	case MultipleOf:
		o.Multiples = []string{n.Name}
	case Pattern:
		o.Patterns = []string{n.Name}
	case Format:
		o.Formats = []string{n.Name}
	case Unique:
		o.Unique = true
	case Required:
		o.Required = []string{n.Name}
	}
}

// SameLimits reports whether two outlines of one builder differ only in types, values and required names.
func (o *Outline) SameLimits(other *Outline) bool {
	return o.Min == other.Min && o.Max == other.Max && o.MinSize == other.MinSize && o.MaxSize == other.MaxSize && o.Unique == other.Unique &&
		slices.Equal(o.Multiples, other.Multiples) && slices.Equal(o.Patterns, other.Patterns) && slices.Equal(o.Formats, other.Formats)
}

// Limited reports whether a set has an enum, a pattern or a bound, on its values or on anything inside them.
func Limited(s Set) bool {
	seen := map[*Node]bool{nil: true}
	var visit func(s Set) bool
	visit = func(s Set) bool {
		if seen[s.Node] {
			return false
		}
		seen[s.Node] = true
		return slices.Contains([]Op{Enum, Pattern, Minimum, Maximum, MinSize, MaxSize}, s.Op) || s.Op == Opaque && strings.HasPrefix(s.Name, opaquePattern) ||
			visit(s.Sub) || slices.ContainsFunc(s.Parts, visit)
	}
	return visit(s)
}

// meet narrows o to what other admits too.
func (o *Outline) meet(other *Outline) {
	if len(o.Values)+len(other.Values) > 0 {
		o.Values = mergeValues(o.Values, o.Free, other.Values, other.Free)
	}
	o.Admits, o.Free = o.Admits&other.Admits, o.Free&other.Free
	if o.Min == nil || other.Min != nil && stricter(other.Min, o.Min) {
		o.Min = other.Min
	}
	if o.Max == nil || other.Max != nil && stricter(other.Max, o.Max) {
		o.Max = other.Max
	}
	o.Multiples, o.Required = union(o.Multiples, other.Multiples), append(o.Required, other.Required...)
	o.Patterns, o.Formats = union(o.Patterns, other.Patterns), union(o.Formats, other.Formats)
	o.Unique, o.Opaque = o.Unique || other.Unique, union(o.Opaque, other.Opaque)
	for _, t := range Types {
		o.MinSize[t], o.MaxSize[t] = max(o.MinSize[t], other.MinSize[t]), min(o.MaxSize[t], other.MaxSize[t])
	}
}

// join widens o by what other admits, and may repeat values. A branch has no say in types that it rules out.
func (o *Outline) join(other *Outline) {
	for _, t := range Types {
		if !other.Admits.Has(t) {
			continue
		}
		if !o.Admits.Has(t) {
			o.adopt(t, other)
		}
		o.MinSize[t], o.MaxSize[t] = min(o.MinSize[t], other.MinSize[t]), max(o.MaxSize[t], other.MaxSize[t])
		switch t {
		case Number:
			o.Min, o.Max, o.Multiples = looser(o.Min, other.Min), looser(o.Max, other.Max), common(o.Multiples, other.Multiples)
		case String:
			o.Patterns, o.Formats = common(o.Patterns, other.Patterns), common(o.Formats, other.Formats)
		case Array:
			o.Unique = o.Unique && other.Unique
		case Object:
			o.Required = common(o.Required, other.Required)
		}
	}
	o.Values = append(o.Values, other.Values...)
	o.Admits, o.Free, o.Opaque = o.Admits|other.Admits, o.Free|other.Free, union(o.Opaque, other.Opaque)
}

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

// mergeValues returns the values that both sides list, or that one lists and the other's free types admit.
func mergeValues(x []any, xFree TypeSet, y []any, yFree TypeSet) (kept []any) {
	if len(x) == 0 {
		x, y, yFree = y, nil, xFree
	}
	if len(y) == 0 {
		return slices.DeleteFunc(slices.Clone(x), func(v any) bool { return !yFree.Has(TypeOf(v)) })
	}
	values, sides := map[string]any{}, map[string]int{}
	for i, side := range [][]any{x, y} {
		for _, v := range side {
			key := Key(v)
			values[key] = v
			sides[key] |= 1 << i
		}
	}
	for _, key := range SortedNames(values) {
		if v := values[key]; (sides[key]&1 != 0 || xFree.Has(TypeOf(v))) && (sides[key]&2 != 0 || yFree.Has(TypeOf(v))) {
			kept = append(kept, v)
		}
	}
	return kept
}

// stricter compares two Minimum nodes, or two Maximum nodes.
func stricter(x, y *Node) bool {
	order := x.Bound.Cmp(y.Bound)
	return order == 0 && x.Exclusive || order != 0 && order > 0 == (x.Op == Minimum)
}

func looser(x, y *Node) *Node {
	switch {
	case x == nil || y == nil:
		return nil
	case stricter(x, y):
		return y
	}
	return x
}

func union(x, y []string) []string {
	if len(y) == 0 {
		return x
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(x, y))))
}

func common(x, y []string) []string {
	return slices.DeleteFunc(slices.Clone(x), func(s string) bool { return !slices.Contains(y, s) })
}
