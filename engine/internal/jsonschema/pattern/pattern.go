// Package pattern reads the regular expressions of JSON Schema. They are
// ECMAScript's, over code points, which Go's regexp package cannot stand in for:
// it has no look-aheads, and reads some common syntax differently.
//
// [Pattern.Match] decides one string by backtracking. An [Automaton] follows
// many patterns at once, so that the prover can search for a string. Both count
// their steps, so no answer depends on a clock.
package pattern

import (
	"errors"
	"math"
	"strings"
)

// errUnsupported is the error for a pattern that is malformed, or uses syntax that this package lacks.
var errUnsupported = errors.New("the pattern is malformed or not supported")

// Pattern is a parsed regular expression. It is safe for concurrent use.
type Pattern struct {
	// Regular reports whether an [Automaton] can follow the pattern.
	// It cannot follow a back-reference, a look-behind of more than one letter, a script or an emoji property.
	Regular bool

	root    *node
	classes []*class
	groups  int
	// usesUnicode notes a \p class, whose members depend on the version of Unicode.
	usesUnicode bool
	usesEmoji   bool
	// looksBehind notes a look-behind, for which an automaton must remember the last letter.
	looksBehind bool
}

// Settled reports whether later versions of Unicode will agree on whether the pattern matches text.
func (p *Pattern) Settled(text string) bool {
	return !p.usesUnicode || !strings.ContainsFunc(text, unassigned)
}

type kind uint8

const (
	oneLetter     kind = iota // a member of class
	sequence                  // each of parts in turn
	choice                    // one of parts
	repeat                    // sub, from least to most times
	capture                   // sub, remembered as group
	backReference             // what group remembers
	lookAhead                 // sub matches from here, or does not if negated
	lookBehind
	textStart
	textEnd
	wordBoundary
)

// endless is the greatest count of a repeat that has none.
const endless = math.MaxInt

type node struct {
	kind          kind
	class         *class
	parts         []*node
	sub           *node
	least, most   int
	negated, lazy bool
	// group numbers a capture. A repeat holds the captures from group up to, but not including, groupsEnd.
	group, groupsEnd int
}

// edge stands for the letter before the first, and after the last.
const edge rune = -1

func isWord(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z'
}

// holdsBetween decides an assertion that depends only on the letters on either side.
func (n *node) holdsBetween(before, after rune) bool {
	switch n.kind {
	case textStart:
		return before == edge
	case textEnd:
		return after == edge
	}
	atBoundary := isWord(before) != isWord(after)
	return atBoundary != n.negated
}
