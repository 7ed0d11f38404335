// Package prove finds a value in a set of JSON values, or shows that there is
// none. One schema is wider than another if their difference has a value.
//
// The search is a tableau: for each JSON type it gathers the constraints that
// must hold, has that type's file solve them, and branches on a union only if
// the solution may fail it. Opaque constraints are assumed to hold, so "empty" is
// always sound, and a value that is found needs confirming by a validator.
package prove

import (
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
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

var (
	empty   = Result{Outcome: Empty}
	unknown = Result{Outcome: Unknown}
)

func found(v any) Result { return Result{Outcome: Found, Value: v} }

// better returns the result for a choice between two alternatives.
func better(x, y Result) Result {
	if y.Outcome > x.Outcome {
		return y
	}
	return x
}

const (
	// One search may take a fixed number of steps, and some more for each node and listed value of the schemas.
	stepsPerSearch = 300_000
	stepsPerNode   = 50
	// All the searches of one prover may take this many times as much.
	searchesInAll = 20
	// maxSize is the longest string, array or object that is built.
	maxSize = 70_000
	// maxDepth bounds how far evaluation recurses.
	maxDepth = 4000
)

// Prover searches the sets of one builder, and remembers what it learns.
type Prover struct {
	b       *form.Builder
	formats Formats
	// allowance is the steps for one search, and limit the count at which the present one stops.
	allowance, steps, limit int
	depth                   int

	known map[form.Set]Result
	// open holds the sets being searched, and whether the search has met them again.
	open map[form.Set]bool
	// tentative lists the results that may rest on an open set being empty.
	tentative []form.Set
}

// New returns a prover for the sets of b. Its budget grows with what b has built so far.
func New(b *form.Builder, formats Formats) *Prover {
	return &Prover{
		b:         b,
		formats:   formats,
		allowance: stepsPerSearch + stepsPerNode*b.Size(),
		known:     map[form.Set]Result{},
		open:      map[form.Set]bool{},
	}
}

// Find looks for a small value in s, within a fixed number of steps.
func (p *Prover) Find(s form.Set) Result {
	p.limit = min(p.steps+p.allowance, p.allowance*searchesInAll)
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
func (p *Prover) Spent() bool { return p.steps > p.allowance*searchesInAll }

// Charge takes steps from the budget for work that was done to state a question.
func (p *Prover) Charge(steps int) { p.steps += steps }

// spend takes steps from the budget, and reports whether there were enough.
func (p *Prover) spend(steps int) bool {
	p.steps += steps
	return !p.exhausted()
}

func (p *Prover) exhausted() bool { return p.steps > p.limit }

func (p *Prover) find(s form.Set) Result {
	if s == form.Nothing {
		return empty
	}
	if result, ok := p.known[s]; ok {
		return result
	}
	if _, again := p.open[s]; again {
		// The smallest value of a set never contains another of the same set.
		p.open[s] = true
		return empty
	}
	p.open[s] = false
	mark := len(p.tentative)
	result := p.searchEachType(s)
	if !p.spend(1) {
		result = unknown
	}
	if p.open[s] && result.Outcome != Empty {
		p.forgetSince(mark)
	}
	delete(p.open, s)
	if !p.exhausted() {
		p.known[s] = result
		if result.Outcome != Found {
			p.tentative = append(p.tentative, s)
		}
	}
	return result
}

// forgetSince drops the results that took a set to be empty which turned out not to be.
func (p *Prover) forgetSince(mark int) {
	for _, doubtful := range p.tentative[mark:] {
		delete(p.known, doubtful)
	}
	p.tentative = p.tentative[:mark]
}

func (p *Prover) searchEachType(s form.Set) Result {
	result := empty
	for _, t := range form.Types {
		b := branch{of: t, formats: p.formats}
		if slices.ContainsFunc(s.Conjuncts(), b.rulesOut) {
			continue
		}
		b.taken = make(map[form.Set]bool, len(s.Parts)+1)
		result = better(result, p.search(&b, s))
		if result.Outcome == Found {
			break
		}
	}
	return result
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
