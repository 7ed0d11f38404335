package form

import (
	"slices"
	"strings"
)

// Constrained reports whether a set has an enum, a pattern or a bound, on its values or on anything inside them.
func Constrained(s Set) bool {
	return anywhere(s, map[Set]bool{}, func(s Set) bool {
		switch s.Op {
		case Enum, Pattern, Minimum, Maximum, MinSize, MaxSize:
			return true
		}
		return s.Op == Opaque && strings.HasPrefix(s.Name, opaquePattern)
	})
}

// Limited reports whether a set does anything but give the shape of its values: their types, the
// types of their parts, and which parts are required. So whatever is not known to be shape is a limit.
func Limited(s Set) bool {
	return anywhere(s, map[Set]bool{}, func(s Set) bool {
		switch s.Op {
		case All, Ref:
			return s == Nothing
		case Is, Required, Property, Properties, Item, ItemsFrom:
			return s.Negated
		case MultipleOf:
			isInteger := !s.Negated && s.Name == "1"
			return !isInteger
		}
		return true
	})
}

// anywhere reports whether test holds of s or of a set inside it, with each negation pushed inwards.
func anywhere(s Set, seen map[Set]bool, test func(Set) bool) bool {
	if seen[s] {
		return false
	}
	seen[s] = true
	if test(s) {
		return true
	}
	inside := func(inner Set) bool { return anywhere(s.Signed(inner), seen, test) }
	return s.Sub.Node != nil && inside(s.Sub) || slices.ContainsFunc(s.Parts, inside)
}
