package prove

import (
	"fmt"
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// counter demands that between least and most of the items from a position on are in a set.
type counter struct {
	set               form.Set
	from, least, most int
}

// counterFor reads a MinContains or MaxContains literal.
func counterFor(l form.Set) counter {
	c := counter{set: l.Sub, most: form.Unbounded}
	switch {
	case l.Op == form.MinContains && l.Negated:
		c.most = l.N - 1
	case l.Op == form.MinContains:
		c.least = l.N
	case l.Negated:
		c.least = l.N + 1
	default:
		c.most = l.N
	}
	return c
}

type arraySearch struct {
	*Prover
	least, most int
	// placed holds the Item and ItemsFrom constraints. From position tail on, they are all alike.
	placed           []form.Set
	tail             int
	counters         []counter
	unique, repeated bool
}

// maxCounters bounds the counters, since each item may be in or out of each.
const maxCounters = 10

// solveArray grows the array one item at a time, breadth first, choosing for
// each item which counters it feeds.
func (p *Prover) solveArray(literals []form.Set) Result {
	s := arraySearch{Prover: p}
	s.least, s.most = sizes(literals)
	for _, l := range literals {
		s.add(l)
	}
	switch {
	case s.least > s.most:
		return empty
	case s.least > maxSize || len(s.counters) > maxCounters:
		return unknown
	}
	return s.grow()
}

func (s *arraySearch) grow() Result {
	// Rows longer than this differ only in their counts. Two equal items may both have to come from the tail.
	enough := max(s.least, s.tail)
	if s.repeated {
		enough = max(s.least, s.tail+2)
	}
	result := empty
	seen := map[string]bool{}
	queue := []*row{{counts: make([]int, len(s.counters))}}
	for ; len(queue) > 0 && s.spend(1); queue = queue[1:] {
		at := queue[0]
		if s.complete(at) {
			result = better(result, s.fill(at.sets()))
		}
		if result.Outcome == Found {
			break
		}
		for _, next := range s.extensions(at) {
			key := fmt.Sprint(min(next.length, enough), next.counts)
			if !seen[key] && s.find(next.last).Outcome != Empty {
				seen[key] = true
				queue = append(queue, next)
			}
		}
	}
	return result
}

// extensions returns the rows that are one item longer.
func (s *arraySearch) extensions(at *row) (rows []*row) {
	choices := 1 << len(s.counters)
	if at.length >= s.most || !s.spend(choices) {
		return nil
	}
	for choice := range choices {
		if next := s.extend(at, choice); next != nil {
			rows = append(rows, next)
		}
	}
	return rows
}

func (s *arraySearch) add(l form.Set) {
	switch {
	case l.Op == form.Unique && l.Negated:
		s.repeated = true
		s.least = max(s.least, 2)
	case l.Op == form.Unique:
		s.unique = true
	case l.Op == form.MinContains || l.Op == form.MaxContains:
		s.counters = append(s.counters, counterFor(l))
	case l.Op == form.Item && l.Negated:
		s.least = max(s.least, l.N+1)
		s.add(s.b.OnArray(form.Item, l.N, l.Sub.Not()))
	case l.Op == form.Item:
		s.placed = append(s.placed, l)
		s.tail = max(s.tail, l.N+1)
	case l.Op == form.ItemsFrom && l.Negated:
		s.counters = append(s.counters, counter{set: l.Sub.Not(), from: l.N, least: 1, most: form.Unbounded})
		s.tail = max(s.tail, l.N)
	case l.Op == form.ItemsFrom:
		s.placed = append(s.placed, l)
		s.tail = max(s.tail, l.N)
	}
}

// row is an array under construction, as the set that each item comes from.
type row struct {
	before *row
	last   form.Set
	length int
	counts []int
}

func (r *row) sets() []form.Set {
	sets := make([]form.Set, r.length)
	for ; r.length > 0; r = r.before {
		sets[r.length-1] = r.last
	}
	return sets
}

// extend adds an item that feeds the counters whose bits are set in choice, or returns nil if none may.
func (s *arraySearch) extend(at *row, choice int) *row {
	next := &row{before: at, length: at.length + 1, counts: slices.Clone(at.counts)}
	var parts []form.Set
	for _, l := range s.placed {
		if l.N == at.length || l.Op == form.ItemsFrom && l.N < at.length {
			parts = append(parts, l.Sub)
		}
	}
	for i, c := range s.counters {
		feeds := choice&(1<<i) != 0
		capped := c.most != form.Unbounded
		// A counter without a cap stops counting once it is met.
		full := at.counts[i] >= c.most || !capped && at.counts[i] >= c.least
		switch {
		case feeds && (at.length < c.from || full):
			return nil
		case feeds:
			parts = append(parts, c.set)
			next.counts[i]++
		case capped:
			parts = append(parts, c.set.Not())
		}
	}
	next.last = s.b.And(parts...)
	return next
}

func (s *arraySearch) complete(at *row) bool {
	for i, c := range s.counters {
		if at.counts[i] < c.least {
			return false
		}
	}
	return at.length >= s.least
}

// fill picks the items. Rows that the search merged differ in which items can
// be equal, so a failure here proves nothing unless there was only one row.
func (s *arraySearch) fill(sets []form.Set) Result {
	var result Result
	if s.repeated {
		result = s.fillWithRepeat(sets)
	} else {
		result = s.pick(sets)
	}
	if len(s.counters) > 0 {
		return better(result, unknown)
	}
	return result
}

func (s *arraySearch) fillWithRepeat(sets []form.Set) (result Result) {
	for j := range sets {
		for i := 0; i < j && s.spend(1); i++ {
			shared := s.find(s.b.And(sets[i], sets[j]))
			if shared.Outcome == Found {
				sets[i], sets[j] = s.b.Enum(shared.Value), s.b.Enum(shared.Value)
				return s.pick(sets)
			}
			result = better(result, shared)
		}
	}
	return result
}

func (s *arraySearch) pick(sets []form.Set) Result {
	items := make([]any, 0, len(sets))
	for i, set := range sets {
		if s.unique {
			s.spend(len(items))
			set = s.b.Minus(set, s.b.Enum(items...))
		}
		item := s.find(set)
		alike := func(earlier form.Set) bool { return earlier == sets[i] }
		if item.Outcome == Empty && !every(sets[:i], alike) {
			// Other picks for the earlier items might have left this one a value.
			item.Outcome = Unknown
		}
		if item.Outcome != Found {
			return item
		}
		items = append(items, item.Value)
	}
	return found(items)
}
