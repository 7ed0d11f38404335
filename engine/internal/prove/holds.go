package prove

import (
	"math/big"
	"slices"
	"unicode/utf8"

	"mcppol.dev/mcppol/engine/internal/form"
)

// holds reports whether v may be in s. It errs towards yes: for opaque
// constraints of either sign, and once the budget is spent. So holds(s.Not())
// is not the opposite of holds(s), and every negation is pushed inwards.
func (p *Prover) holds(s form.Set, v any) bool {
	if !p.spend(1) || p.depth > maxDepth {
		return true
	}
	p.depth++
	defer func() { p.depth-- }()
	signed := func(sub form.Set) form.Set { return form.Set{Node: sub.Node, Negated: sub.Negated != s.Negated} }
	switch {
	case s.Op == form.Opaque:
		return true
	case s.Op == form.Ref:
		return p.holds(signed(s.Sub), v)
	case s.Op == form.All:
		return everyOrSome(s, s.Parts, func(part form.Set) bool { return p.holds(signed(part), v) })
	case s.Typed() && s.On != form.TypeOf(v):
		return !s.Negated
	case s.Op == form.Format:
		return !s.Negated || p.formats == FormatsAsserted
	}
	array, _ := v.([]any)
	object, _ := v.(map[string]any)
	inSub := func(item any) bool { return p.holds(signed(s.Sub), item) }
	switch s.Op {
	case form.Item:
		return everyOrSome(s, array[min(s.N, len(array)):min(s.N+1, len(array))], inSub)
	case form.ItemsFrom:
		return everyOrSome(s, array[min(s.N, len(array)):], inSub)
	case form.MinContains, form.MaxContains:
		c := counterFor(s)
		return p.count(array, c.set) >= c.least && len(array)-p.count(array, c.set.Not()) <= c.most
	case form.Property:
		member, has := object[s.Name]
		return has && inSub(member) || !has && !s.Negated
	case form.Properties:
		return everyOrSome(s, form.SortedNames(object), func(name string) bool {
			if s.Negated {
				return p.holds(s.Names, name) && inSub(object[name])
			}
			return p.holds(s.Names.Not(), name) || inSub(object[name])
		})
	}
	return satisfies(s.Node, v) != s.Negated
}

// everyOrSome asks for ok of every element, or of some element if s is negated.
func everyOrSome[T any](s form.Set, elements []T, ok func(T) bool) bool {
	if s.Negated {
		return slices.ContainsFunc(elements, ok)
	}
	return !slices.ContainsFunc(elements, func(e T) bool { return !ok(e) })
}

func (p *Prover) count(array []any, s form.Set) (n int) {
	for _, item := range array {
		if p.holds(s, item) {
			n++
		}
	}
	return n
}

// satisfies decides the constraints that have no subschema.
func satisfies(n *form.Node, v any) bool {
	text, _ := v.(string)
	array, _ := v.([]any)
	object, _ := v.(map[string]any)
	size := utf8.RuneCountInString(text) + len(array) + len(object)
	switch n.Op {
	case form.Is:
		return form.TypeOf(v) == n.On
	case form.Enum:
		return n.Lists(v)
	case form.MinSize:
		return size >= n.N
	case form.MaxSize:
		return size <= n.N
	case form.Minimum, form.Maximum:
		order := form.Rat(v).Cmp(n.Bound)
		return order == 0 && !n.Exclusive || order != 0 && order > 0 == (n.Op == form.Minimum)
	case form.MultipleOf:
		return new(big.Rat).Quo(form.Rat(v), n.Bound).IsInt()
	case form.Pattern:
		return n.Regexp.MatchString(text)
	case form.Unique:
		keys := map[string]bool{}
		for _, item := range array {
			keys[form.Key(item)] = true
		}
		return len(keys) == size
	case form.Required:
		_, has := object[n.Name]
		return has
	}
	return true
}
