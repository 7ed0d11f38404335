// Package prove finds a value in a set of JSON values, or shows that there is
// none. One schema is wider than another if their difference has a value.
//
// The search is a tableau: for each JSON type it gathers the constraints that
// must hold, has that type's file solve them, and branches on a union only if
// the solution fails it. Opaque constraints are assumed to hold, so "empty" is
// always sound, and a value that is found needs confirming by a validator.
package prove

import (
	"maps"
	"slices"

	"mcppol.dev/mcppol/engine/internal/form"
)

// Outcome is what a search established.
type Outcome int

// The outcomes. When alternatives are combined, the greatest wins.
const (
	Empty Outcome = iota
	Unknown
	Found
)

// Result is an outcome, and the value if one was found.
type Result struct {
	Outcome Outcome
	Value   any
}

func found(v any) Result { return Result{Found, v} }

// or keeps the better of two results, and reports whether a value has been found.
func (r *Result) or(other Result) bool {
	if other.Outcome > r.Outcome {
		*r = other
	}
	return r.Outcome == Found
}

const (
	// Steps bound one search, and all the searches of one prover.
	stepsPerSearch, stepsInAll = 300_000, 6_000_000
	// maxSize is the longest string, array or object that is built.
	maxSize = 70_000
	// maxDepth bounds how far evaluation recurses.
	maxDepth = 4000
)

// Prover searches the sets of one builder, and remembers what it learns.
type Prover struct {
	b            *form.Builder
	formats      Formats
	steps, limit int
	depth        int
	known        map[form.Set]Result
	// open holds the sets being searched, and whether the search has met them again.
	open map[form.Set]bool
	// tentative lists the results that may rest on an open set being empty.
	tentative []form.Set
}

// Formats says how "format" is read.
type Formats bool

// Every string has every format if they are ignored. If they are asserted, each is opaque.
const (
	FormatsIgnored  Formats = false
	FormatsAsserted Formats = true
)

// New returns a prover for the sets of b.
func New(b *form.Builder, formats Formats) *Prover {
	return &Prover{b: b, formats: formats, known: map[form.Set]Result{}, open: map[form.Set]bool{}}
}

// Find looks for a small value in s, within a fixed number of steps.
func (p *Prover) Find(s form.Set) Result {
	p.limit = min(p.steps+stepsPerSearch, stepsInAll)
	return p.find(s)
}

// Decide is Find for callers without a validator: a value that rests on something opaque is not counted as found.
func (p *Prover) Decide(s form.Set) Outcome {
	result := p.Find(s)
	if result.Outcome == Found && p.holds(s.Not(), result.Value) {
		return Unknown
	}
	return result.Outcome
}

// Spent reports whether the steps for all searches have run out.
func (p *Prover) Spent() bool { return p.steps > stepsInAll }

// spend takes steps from the budget, and reports whether there were enough.
func (p *Prover) spend(steps int) bool {
	p.steps += steps
	return p.steps <= p.limit
}

func (p *Prover) find(s form.Set) Result {
	if s == form.Nothing {
		return Result{}
	}
	if result, ok := p.known[s]; ok {
		return result
	}
	if _, again := p.open[s]; again {
		// The smallest value of a set never contains another of the same set.
		p.open[s] = true
		return Result{}
	}
	p.open[s] = false
	mark := len(p.tentative)
	var result Result
	for _, t := range form.Types {
		b := branch{of: t, formats: p.formats}
		if !s.Negated && slices.ContainsFunc(s.Parts, b.rulesOut) {
			continue
		}
		if b.taken = make(map[form.Set]bool, len(s.Parts)+1); result.or(p.search(&b, s)) {
			break
		}
	}
	if !p.spend(1) {
		result = Result{Outcome: Unknown}
	}
	if p.open[s] && result.Outcome != Empty {
		for _, doubtful := range p.tentative[mark:] {
			delete(p.known, doubtful)
		}
		p.tentative = p.tentative[:mark]
	}
	delete(p.open, s)
	if p.spend(0) {
		if p.known[s] = result; result.Outcome != Found {
			p.tentative = append(p.tentative, s)
		}
	}
	return result
}

// branch is one line of the tableau: what a value of one type must satisfy.
type branch struct {
	of       form.Type
	formats  Formats
	taken    map[form.Set]bool
	literals []form.Set
	unions   []form.Set
}

func (p *Prover) search(b *branch, s form.Set) Result {
	if !p.assume(b, s) || !p.propagate(b) {
		return Result{}
	}
	if !p.spend(1 + len(b.literals)) {
		return Result{Outcome: Unknown}
	}
	if i := slices.IndexFunc(b.literals, func(l form.Set) bool { return l.Op == form.Enum && !l.Negated }); i >= 0 {
		return p.choose(b, b.literals[i].Values)
	}
	result := p.solve(b)
	failed := slices.IndexFunc(b.unions, func(u form.Set) bool { return result.Outcome != Found || !p.holds(u, result.Value) })
	if result.Outcome == Empty || failed < 0 {
		return result
	}
	result = Result{}
	for _, alternative := range b.unions[failed].Branches() {
		if b.rulesOut(alternative) {
			continue
		}
		next := &branch{b.of, b.formats, maps.Clone(b.taken), slices.Clone(b.literals), slices.Delete(slices.Clone(b.unions), failed, failed+1)}
		if result.or(p.search(next, alternative)) || !p.spend(0) {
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
	case s.Op == form.All && s.Negated:
		b.unions = append(b.unions, s)
	case s.Op == form.All:
		return !slices.ContainsFunc(s.Parts, func(part form.Set) bool { return !p.assume(b, part) })
	case s.Op == form.Enum && s.Negated && b.of >= form.Array:
		return !slices.ContainsFunc(s.Values, func(v any) bool { return form.TypeOf(v) == b.of && !p.assume(b, p.b.Exactly(v).Not()) })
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
	case s.Negated && (s.Op == form.Format && b.formats == FormatsIgnored || s.Typed() && s.On != b.of):
		return true
	}
	return s == form.Nothing || b.taken[s.Not()]
}

// grants reports whether s plainly holds on this branch and tells nothing new.
func (b *branch) grants(s form.Set) bool {
	if s.Op == form.Format && b.of == form.String {
		return b.taken[s]
	}
	return b.rulesOut(s.Not())
}

// propagate settles the unions that have at most one alternative left.
func (p *Prover) propagate(b *branch) bool {
	for i := 0; i < len(b.unions) && p.spend(len(b.unions[i].Parts)); i++ {
		left := slices.DeleteFunc(b.unions[i].Branches(), b.rulesOut)
		granted := slices.ContainsFunc(left, b.grants)
		if !granted && len(left) > 1 {
			continue
		}
		b.unions = slices.Delete(b.unions, i, i+1)
		if !granted && (len(left) == 0 || !p.assume(b, left[0])) {
			return false
		}
		i = -1
	}
	return true
}

// choose returns the first of values that satisfies the whole branch.
func (p *Prover) choose(b *branch, values []any) Result {
	for _, v := range values {
		fails := func(s form.Set) bool { return !p.holds(s, v) }
		if form.TypeOf(v) == b.of && !slices.ContainsFunc(b.literals, fails) && !slices.ContainsFunc(b.unions, fails) {
			return found(v)
		}
	}
	return Result{}
}

// solve finds a value for the branch's literals, leaving its unions aside.
func (p *Prover) solve(b *branch) Result {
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
	return p.choose(&branch{of: b.of, literals: b.literals}, []any{true, false, nil})
}

// sizes returns the least and greatest size that the literals allow.
func sizes(literals []form.Set) (least, most int) {
	most = form.Unbounded
	for _, l := range literals {
		switch {
		case l.Op == form.MinSize && l.Negated:
			most = min(most, l.N-1)
		case l.Op == form.MinSize:
			least = max(least, l.N)
		case l.Op == form.MaxSize && l.Negated:
			least = max(least, l.N+1)
		case l.Op == form.MaxSize:
			most = min(most, l.N)
		}
	}
	return least, most
}
