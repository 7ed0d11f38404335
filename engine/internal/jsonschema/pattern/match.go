package pattern

import (
	"slices"
	"strings"
)

// The steps for one match are a fixed number, and some more for each letter.
const (
	stepsPerMatch  = 20_000
	stepsPerLetter = 50
	// maxRecursion bounds the stack, which grows with each turn of a repeated group.
	maxRecursion = 10_000
)

// Result is the outcome of a match.
type Result struct {
	Matched bool
	// Decided is false if the match ran out of steps, or needs a table that is not at hand.
	Decided bool
	Steps   int
}

// Match reports whether text contains a match. It backtracks, as ECMAScript
// does, and if that takes too long turns to an automaton where it can.
func (p *Pattern) Match(text string) Result {
	if p.usesEmoji && strings.ContainsFunc(text, outsideEmojiTables) {
		return Result{}
	}
	m := matcher{text: []rune(text), captured: make([][]rune, p.groups)}
	m.limit = stepsPerMatch + stepsPerLetter*len(m.text)
	matched := false
	for start := 0; start <= len(m.text) && !matched && !m.exhausted; start++ {
		matched = m.match(p.root, start, func(int) bool { return true })
	}
	if !m.exhausted {
		return Result{Matched: matched, Decided: true, Steps: m.steps}
	}
	if !p.Regular {
		return Result{Steps: m.steps}
	}
	result := p.follow(m.text, m.limit)
	result.Steps += m.steps
	return result
}

// follow matches with an automaton.
func (p *Pattern) follow(text []rune, limit int) Result {
	steps := 0
	automaton := NewAutomaton(func(n int) bool {
		steps += n
		return steps <= limit
	})
	state := automaton.Start([]*Pattern{p}, nil)
	for _, r := range text {
		state = automaton.Next(state, Letter{Rune: r})
	}
	matched := automaton.Accepts(state)
	return Result{Matched: matched, Decided: steps <= limit, Steps: steps}
}

type matcher struct {
	text     []rune
	captured [][]rune
	// backward is set inside a look-behind, which reads from right to left.
	backward bool

	steps, limit, depth int
	exhausted           bool
}

// continuation matches the rest of the pattern from a position.
type continuation func(at int) bool

// match reports whether n matches at a position in such a way that then does too.
func (m *matcher) match(n *node, at int, then continuation) bool {
	m.steps++
	if m.steps > m.limit || m.depth > maxRecursion {
		m.exhausted = true
	}
	if m.exhausted {
		return false
	}
	m.depth++
	matched := m.matchKind(n, at, then)
	m.depth--
	return matched
}

func (m *matcher) matchKind(n *node, at int, then continuation) bool {
	switch n.kind {
	case oneLetter:
		return m.reads(n.class, at) && then(m.move(at, 1))
	case sequence:
		return m.sequence(n.parts, at, then)
	case choice:
		return slices.ContainsFunc(n.parts, func(part *node) bool { return m.match(part, at, then) })
	case repeat:
		if n.sub.kind == oneLetter && !n.lazy {
			return m.run(n, at, then)
		}
		return m.repeat(n, 0, at, then)
	case capture:
		return m.capture(n, at, then)
	case backReference:
		return m.recall(m.captured[n.group], at, then)
	case lookAhead, lookBehind:
		return m.look(n, at, then)
	}
	return n.holdsBetween(m.letter(at-1), m.letter(at)) && then(at)
}

func (m *matcher) letter(at int) rune {
	if at < 0 || at >= len(m.text) {
		return edge
	}
	return m.text[at]
}

// reads reports whether the next letter, in the direction of reading, is in c.
func (m *matcher) reads(c *class, at int) bool {
	r := m.letter(min(at, m.move(at, 1)))
	return r != edge && c.has(Letter{Rune: r})
}

func (m *matcher) move(at, letters int) int {
	if m.backward {
		return at - letters
	}
	return at + letters
}

func (m *matcher) sequence(parts []*node, at int, then continuation) bool {
	if len(parts) == 0 {
		return then(at)
	}
	first, rest := parts[0], parts[1:]
	if m.backward {
		first, rest = parts[len(parts)-1], parts[:len(parts)-1]
	}
	return m.match(first, at, func(at int) bool { return m.sequence(rest, at, then) })
}

// run matches a greedy repeat of one letter without recursing on each.
func (m *matcher) run(n *node, at int, then continuation) bool {
	count := 0
	for count < n.most && m.reads(n.sub.class, m.move(at, count)) {
		count++
	}
	m.steps += count
	for ; count >= n.least && !m.exhausted; count-- {
		if then(m.move(at, count)) {
			return true
		}
	}
	return false
}

func (m *matcher) repeat(n *node, done, at int, then continuation) bool {
	switch {
	case done < n.least:
		return m.onceMore(n, done, at, then)
	case done == n.most:
		return then(at)
	case n.lazy:
		return then(at) || m.onceMore(n, done, at, then)
	}
	return m.onceMore(n, done, at, then) || then(at)
}

// onceMore takes another turn of a repeat. A turn forgets the last one's captures, and an optional turn must read something.
func (m *matcher) onceMore(n *node, done, at int, then continuation) bool {
	inner := m.captured[n.group:n.groupsEnd]
	saved := slices.Clone(inner)
	m.steps += len(inner)
	clear(inner)
	matched := m.match(n.sub, at, func(end int) bool {
		return (end != at || done < n.least) && m.repeat(n, done+1, end, then)
	})
	if !matched {
		copy(inner, saved)
	}
	return matched
}

func (m *matcher) capture(n *node, at int, then continuation) bool {
	return m.match(n.sub, at, func(end int) bool {
		saved := m.captured[n.group]
		m.captured[n.group] = m.text[min(at, end):max(at, end)]
		matched := then(end)
		if !matched {
			m.captured[n.group] = saved
		}
		return matched
	})
}

func (m *matcher) recall(captured []rune, at int, then continuation) bool {
	m.steps += len(captured)
	end := m.move(at, len(captured))
	if end < 0 || end > len(m.text) {
		return false
	}
	return slices.Equal(captured, m.text[min(at, end):max(at, end)]) && then(end)
}

// look matches a look-around, into which a later failure never backtracks.
func (m *matcher) look(n *node, at int, then continuation) bool {
	saved, direction := slices.Clone(m.captured), m.backward
	m.steps += len(saved)
	m.backward = n.kind == lookBehind
	seen := m.match(n.sub, at, func(int) bool { return true })
	m.backward = direction
	if seen != n.negated && then(at) {
		return true
	}
	copy(m.captured, saved)
	return false
}
