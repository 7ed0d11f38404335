package prove

import (
	"maps"
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// branch is one line of the tableau: what a value of one type must satisfy.
type branch struct {
	of      form.Type
	formats Formats
	// taken holds every set that is assumed. literals lists the single constraints among them,
	// and unions those of which no alternative is chosen yet.
	taken            map[form.Set]bool
	literals, unions []form.Set
}

// search adds s to the branch and looks for a value.
func (p *Prover) search(b *branch, s form.Set) Result {
	if !p.assume(b, s) || !p.propagate(b) {
		return empty
	}
	if !p.spend(1 + len(b.literals)) {
		return unknown
	}
	result := p.solve(b)
	if result.Outcome == Empty {
		return empty
	}
	inDoubt := slices.IndexFunc(b.unions, func(union form.Set) bool {
		return result.Outcome != Found || p.holds(union.Not(), result.Value)
	})
	if inDoubt < 0 {
		return result
	}
	return p.split(b, inDoubt)
}

// split tries each alternative of one of the branch's unions.
func (p *Prover) split(b *branch, union int) Result {
	result := empty
	for _, alternative := range b.unions[union].Branches() {
		if b.rulesOut(alternative) {
			continue
		}
		next := *b
		next.taken = maps.Clone(b.taken)
		next.literals = slices.Clone(b.literals)
		next.unions = slices.Concat(b.unions[:union], b.unions[union+1:])
		result = better(result, p.search(&next, alternative))
		if result.Outcome == Found || !p.spend(len(b.taken)/16) {
			break
		}
	}
	return result
}

// assume adds s to the branch, and reports whether that left it consistent.
func (p *Prover) assume(b *branch, s form.Set) bool {
	if b.rulesOut(s) {
		return false
	}
	if b.grants(s) {
		return true
	}
	p.spend(1)
	b.taken[s] = true
	switch {
	case s.Op == form.Ref:
		return p.assume(b, s.Unfold())
	case s.IsUnion():
		b.unions = append(b.unions, s)
	case s.IsConjunction():
		return every(s.Parts, func(part form.Set) bool { return p.assume(b, part) })
	case s.Op == form.Enum && s.Negated && (b.of == form.Array || b.of == form.Object):
		// An array or an object differs from another in some part.
		return every(s.Values, func(v any) bool {
			return form.TypeOf(v) != b.of || p.assume(b, p.b.Exactly(v).Not())
		})
	case s.Op != form.Opaque:
		b.literals = append(b.literals, s)
	}
	return true
}

// rulesOut reports whether s plainly fails on this branch.
func (b *branch) rulesOut(s form.Set) bool {
	switch {
	case s.Op == form.Is:
		return (s.On == b.of) == s.Negated
	case s.Negated && s.Typed() && s.On != b.of:
		return true
	case s.Negated && s.Op == form.Format && b.formats != FormatsAsserted:
		return true
	}
	return s == form.Nothing || b.taken[s.Not()]
}

// grants reports whether s plainly holds on this branch and tells nothing new.
func (b *branch) grants(s form.Set) bool {
	if s.Op == form.Format && b.of == form.String {
		// Even a format that cannot fail tells what a good witness looks like.
		return b.taken[s]
	}
	return b.rulesOut(s.Not())
}

// propagate settles the unions that have at most one alternative left, and reports whether the branch is still consistent.
func (p *Prover) propagate(b *branch) bool {
	for assumed := true; assumed && !p.exhausted(); {
		assumed = false
		unions := b.unions
		b.unions = nil
		for _, union := range unions {
			p.spend(len(union.Parts))
			left := slices.DeleteFunc(union.Branches(), b.rulesOut)
			switch {
			case slices.ContainsFunc(left, b.grants):
			case len(left) > 1:
				b.unions = append(b.unions, union)
			case len(left) == 0 || !p.assume(b, left[0]):
				return false
			default:
				assumed = true
			}
		}
	}
	return true
}

// solve finds a value for the branch's literals. It may leave its unions aside.
func (p *Prover) solve(b *branch) Result {
	for _, l := range b.literals {
		if l.Asserts(form.Enum) {
			return p.choose(b.of, l.Values, slices.Concat(b.literals, b.unions))
		}
	}
	switch b.of {
	case form.String:
		return p.solveString(b.literals)
	case form.Number:
		return p.solveNumber(b.literals)
	case form.Array:
		return p.solveArray(b.literals)
	case form.Object:
		return p.solveObject(b.literals)
	}
	return p.choose(b.of, []any{true, false, nil}, b.literals)
}

// choose returns the first of values that has the type and may be in all of the sets.
func (p *Prover) choose(t form.Type, values []any, sets []form.Set) Result {
	for _, v := range values {
		mayBeIn := func(s form.Set) bool { return p.holds(s, v) }
		if form.TypeOf(v) == t && every(sets, mayBeIn) && p.keepsFormats(sets, v) {
			return found(v)
		}
	}
	return empty
}
