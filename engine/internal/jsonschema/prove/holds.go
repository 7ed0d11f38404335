package prove

import (
	"math/big"
	"slices"
	"unicode/utf8"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/engine/internal/jsonschema/pattern"
)

// holds reports whether v may be in s. It errs towards yes: for opaque
// constraints of either sign, and once the budget is spent. So holds(s.Not())
// is not the opposite of holds(s), and every negation is pushed inwards.
func (p *Prover) holds(s form.Set, v any) bool {
	if !p.spend(1) || p.depth > maxDepth || s.Op == form.Opaque {
		return true
	}
	if s.Typed() && s.On != form.TypeOf(v) {
		return !s.Negated
	}
	p.depth++
	defer func() { p.depth-- }()
	switch s.Op {
	case form.Ref:
		return p.holds(s.Unfold(), v)
	case form.All:
		return everyOrSome(s, s.Parts, func(part form.Set) bool { return p.holds(s.Signed(part), v) })
	case form.Pattern:
		return p.mayMatch(s.Regexp, v, !s.Negated)
	case form.Format:
		return !s.Negated || p.mayLackFormat(s.Name, v)
	case form.Item, form.ItemsFrom, form.MinContains, form.MaxContains:
		array, _ := v.([]any)
		return p.holdsOfItems(s, array)
	case form.Property, form.Properties:
		object, _ := v.(map[string]any)
		return p.holdsOfMembers(s, object)
	}
	return satisfies(s.Node, v) != s.Negated
}

// mayMatch reports whether matching a string may give the wanted answer.
func (p *Prover) mayMatch(regexp *pattern.Pattern, v any, want bool) bool {
	text, _ := v.(string)
	result := regexp.Match(text)
	p.spend(result.Steps / 8)
	return result.Matched == want || !result.Decided || !regexp.Settled(text)
}

func (p *Prover) holdsOfItems(s form.Set, array []any) bool {
	if s.Op == form.MinContains || s.Op == form.MaxContains {
		c := counterFor(s)
		mayBeIn := p.count(array, c.set)
		mustBeIn := len(array) - p.count(array, c.set.Not())
		return mayBeIn >= c.least && mustBeIn <= c.most
	}
	governed := array[min(s.N, len(array)):]
	if s.Op == form.Item {
		governed = governed[:min(1, len(governed))]
	}
	return everyOrSome(s, governed, func(item any) bool { return p.holds(s.Signed(s.Sub), item) })
}

func (p *Prover) holdsOfMembers(s form.Set, object map[string]any) bool {
	if s.Op == form.Property {
		member, has := object[s.Name]
		if !has {
			return !s.Negated
		}
		return p.holds(s.Signed(s.Sub), member)
	}
	return everyOrSome(s, form.SortedNames(object), func(name string) bool {
		if s.Negated {
			return p.holds(s.Names, name) && p.holds(s.Sub.Not(), object[name])
		}
		return p.holds(s.Names.Not(), name) || p.holds(s.Sub, object[name])
	})
}

// everyOrSome asks for ok of every element, or of some element if s is negated.
func everyOrSome[T any](s form.Set, elements []T, ok func(T) bool) bool {
	if s.Negated {
		return slices.ContainsFunc(elements, ok)
	}
	return every(elements, ok)
}

func every[T any](elements []T, ok func(T) bool) bool {
	for _, element := range elements {
		if !ok(element) {
			return false
		}
	}
	return true
}

func (p *Prover) count(array []any, s form.Set) (n int) {
	for _, item := range array {
		if p.holds(s, item) {
			n++
		}
	}
	return n
}

// satisfies decides the constraints that have no subschema and leave no doubt.
func satisfies(n *form.Node, v any) bool {
	switch n.Op {
	case form.Is:
		return form.TypeOf(v) == n.On
	case form.Enum:
		return n.Lists(v)
	case form.MinSize:
		return sizeOf(v) >= n.N
	case form.MaxSize:
		return sizeOf(v) <= n.N
	case form.Minimum:
		order := form.Rat(v).Cmp(n.Bound)
		return order > 0 || order == 0 && !n.Exclusive
	case form.Maximum:
		order := form.Rat(v).Cmp(n.Bound)
		return order < 0 || order == 0 && !n.Exclusive
	case form.MultipleOf:
		return divides(n.Bound, form.Rat(v))
	case form.Unique:
		array, _ := v.([]any)
		return len(form.Distinct(array)) == len(array)
	}
	object, _ := v.(map[string]any)
	_, hasRequired := object[n.Name]
	return hasRequired
}

func divides(step, x *big.Rat) bool { return new(big.Rat).Quo(x, step).IsInt() }

func sizeOf(v any) int {
	switch v := v.(type) {
	case string:
		return utf8.RuneCountInString(v)
	case []any:
		return len(v)
	case map[string]any:
		return len(v)
	}
	return 0
}
