package argument

import (
	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/engine/internal/jsonschema/prove"
)

// searcher looks for values under both of the ways in which validators treat "format".
type searcher struct {
	b       *form.Builder
	provers [prove.FormatsAsserted + 1]*prove.Prover
}

// result is what a searcher established.
type result struct {
	prove.Result
	// needsFormats marks a value that is in the set only if formats are asserted.
	needsFormats bool
}

func newSearcher(b *form.Builder) *searcher {
	s := &searcher{b: b}
	s.provers[prove.FormatsIgnored] = prove.New(b, prove.FormatsIgnored)
	if b.HasFormats {
		s.provers[prove.FormatsKept] = prove.New(b, prove.FormatsKept)
		s.provers[prove.FormatsAsserted] = prove.New(b, prove.FormatsAsserted)
	}
	return s
}

func (s *searcher) with(formats prove.Formats) *prove.Prover { return s.provers[formats] }

// find calls a set empty only if it is so whether or not formats are asserted. It prefers a value that keeps to its formats.
func (s *searcher) find(set form.Set) result {
	if s.with(prove.FormatsAsserted) == nil {
		return result{Result: s.with(prove.FormatsIgnored).Find(set)}
	}
	asserted := s.with(prove.FormatsAsserted).Find(set)
	if asserted.Outcome == prove.Empty {
		return result{Result: asserted}
	}
	if kept := s.with(prove.FormatsKept).Find(set); kept.Outcome == prove.Found {
		return result{Result: kept}
	}
	if ignored := s.with(prove.FormatsIgnored).Find(set); ignored.Outcome != prove.Empty {
		return result{Result: ignored}
	}
	return result{Result: asserted, needsFormats: true}
}

// afford takes steps from the budget for stating a question, and reports whether any are left to answer it.
func (s *searcher) afford(steps int) bool {
	prover := s.with(prove.FormatsIgnored)
	prover.Charge(steps)
	return !prover.Spent()
}
