package form

import (
	"slices"
	"strings"
)

// Enum returns the set of exactly these values.
func (b *Builder) Enum(values ...any) Set {
	if len(values) == 0 {
		return Nothing
	}
	keys, values := distinctValues(values)
	set := b.Make(Constraint{Op: Enum, Name: strings.Join(keys, ",")})
	if set.Values == nil {
		set.keys, set.Values = keys, values
		b.listed += len(values)
	}
	return set
}

// distinctValues returns the values' keys in order, and one value for each.
func distinctValues(values []any) (keys []string, distinct []any) {
	byKey := make(map[string]any, len(values))
	for _, v := range values {
		byKey[Key(v)] = v
	}
	keys = SortedNames(byKey)
	distinct = make([]any, len(keys))
	for i, key := range keys {
		distinct[i] = byKey[key]
	}
	return keys, distinct
}

// Lists reports whether an Enum node has v among its values.
func (n *Node) Lists(v any) bool {
	_, found := slices.BinarySearch(n.keys, Key(v))
	return found
}

// Names returns the set of these strings.
func (b *Builder) Names(names []string) Set {
	values := make([]any, len(names))
	for i, name := range names {
		values[i] = name
	}
	return b.Enum(values...)
}

// Exactly returns the set of one value, spelt out as constraints on its parts.
func (b *Builder) Exactly(v any) Set {
	var parts []Set
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			parts = append(parts, b.OnArray(Item, i, b.Enum(item)))
		}
		parts = append(parts, b.OnArray(MinSize, len(v), Set{}), b.OnArray(MaxSize, len(v), Set{}))
	case map[string]any:
		for _, name := range SortedNames(v) {
			parts = append(parts, b.Required(name), b.Property(name, b.Enum(v[name])))
		}
		parts = append(parts, b.Make(Constraint{Op: MaxSize, On: Object, N: len(v)}))
	default:
		return b.Enum(v)
	}
	parts = append(parts, b.Is(TypeOf(v)))
	return b.And(parts...)
}

// Distinct returns one of each of the values, in the order of their keys.
func Distinct(values []any) []any {
	if len(values) < 2 {
		return values
	}
	_, distinct := distinctValues(values)
	return distinct
}

// Constant returns the one value to which a set plainly confines itself, if there is one.
func (s Set) Constant() (any, bool) {
	for _, part := range s.Conjuncts() {
		if part.Asserts(Enum) && len(part.Values) == 1 {
			return part.Values[0], true
		}
	}
	return nil, false
}
