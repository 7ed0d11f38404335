package prove

import (
	"fmt"
	"slices"

	"mcppol.dev/mcppol/engine/internal/form"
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
		return Result{}
	case s.least > maxSize || len(s.counters) > maxCounters:
		return Result{Outcome: Unknown}
	}
	// Two equal items may have to come from the tail, so try that many more.
	enough := max(s.least, s.tail)
	if s.repeated {
		enough = max(s.least, s.tail+2)
	}
	var result Result
	seen := map[string]bool{}
	for queue := []*row{{counts: make([]int, len(s.counters))}}; len(queue) > 0 && p.spend(1); queue = queue[1:] {
		at := queue[0]
		if s.complete(at) && result.or(s.fill(at.sets())) {
			break
		}
		for choice := 0; choice < 1<<len(s.counters) && at.length < s.most && p.spend(1); choice++ {
			next := s.extend(at, choice)
			if next == nil {
				continue
			}
			if key := fmt.Sprint(min(next.length, enough), next.counts); !seen[key] && p.find(next.last).Outcome != Empty {
				seen[key] = true
				queue = append(queue, next)
			}
		}
	}
	return result
}

func (s *arraySearch) add(l form.Set) {
	switch {
	case l.Op == form.Unique && l.Negated:
		s.repeated, s.least = true, max(s.least, 2)
	case l.Op == form.Unique:
		s.unique = true
	case l.Op == form.MinContains || l.Op == form.MaxContains:
		s.counters = append(s.counters, counterFor(l))
	case l.Op == form.Item && l.Negated:
		s.least = max(s.least, l.N+1)
		s.add(s.b.OnArray(form.Item, l.N, l.Sub.Not()))
	case l.Op == form.Item:
		s.placed, s.tail = append(s.placed, l), max(s.tail, l.N+1)
	case l.Op == form.ItemsFrom && l.Negated:
		s.counters, s.tail = append(s.counters, counter{l.Sub.Not(), l.N, 1, form.Unbounded}), max(s.tail, l.N)
	case l.Op == form.ItemsFrom:
		s.placed, s.tail = append(s.placed, l), max(s.tail, l.N)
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
		feeds, capped := choice>>i&1 == 1, c.most != form.Unbounded
		switch {
		case feeds && (at.length < c.from || at.counts[i] >= c.most || !capped && at.counts[i] >= c.least):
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
		result.or(Result{Outcome: Unknown})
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
			result.or(shared)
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
		if item.Outcome == Empty && slices.ContainsFunc(sets[:i], func(earlier form.Set) bool { return earlier != sets[i] }) {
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
