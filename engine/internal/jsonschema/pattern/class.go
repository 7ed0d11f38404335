package pattern

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
)

// Letter is a code point.
type Letter struct {
	Rune rune
	// category, if set, is the general category that a later Unicode might give an unassigned code point.
	category string
}

// Doubtful reports whether a witness cannot hold the letter: it is half of a surrogate pair, or a guess at a later Unicode.
func (l Letter) Doubtful() bool { return l.category != "" || utf16.IsSurrogate(l.Rune) }

// span is the code points from first to last.
type span struct{ first, last rune }

// class is a set of letters.
type class struct {
	// spans are in order, and do not overlap.
	spans      []span
	properties []property
	negated    bool
}

// property is a \p or \P escape.
type property struct {
	name    string
	table   *unicode.RangeTable
	negated bool
}

var (
	digits    = []span{{'0', '9'}}
	wordSpans = []span{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}
	lineEnds  = []span{{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}
	spaces    = []span{
		{'\t', '\r'}, {' ', ' '}, {0xa0, 0xa0}, {0x1680, 0x1680}, {0x2000, 0x200a},
		{0x2028, 0x2029}, {0x202f, 0x202f}, {0x205f, 0x205f}, {0x3000, 0x3000}, {0xfeff, 0xfeff},
	}
)

// complement returns the code points that are in none of the spans, which must be in order.
func complement(spans []span) []span {
	var gaps []span
	next := rune(0)
	for _, s := range spans {
		gaps = append(gaps, span{next, s.first - 1})
		next = s.last + 1
	}
	return append(gaps, span{next, unicode.MaxRune})
}

// merged puts spans in order, and joins those that overlap.
func merged(spans []span) []span {
	slices.SortFunc(spans, func(x, y span) int { return int(x.first - y.first) })
	var joined []span
	for _, s := range spans {
		if n := len(joined); n > 0 && s.first <= joined[n-1].last {
			joined[n-1].last = max(joined[n-1].last, s.last)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

func only(r rune) *class { return &class{spans: []span{{r, r}}} }

// single returns the one code point of a class that has just one.
func (c *class) single() (rune, bool) {
	if len(c.spans) != 1 || c.spans[0].first != c.spans[0].last {
		return 0, false
	}
	return c.spans[0].first, true
}

func (c *class) has(letter Letter) bool {
	i := sort.Search(len(c.spans), func(i int) bool { return c.spans[i].last >= letter.Rune })
	if i < len(c.spans) && c.spans[i].first <= letter.Rune {
		return !c.negated
	}
	for _, p := range c.properties {
		if p.has(letter) != p.negated {
			return !c.negated
		}
	}
	return c.negated
}

func (p property) has(letter Letter) bool {
	switch {
	case letter.category == "":
		return unicode.Is(p.table, letter.Rune)
	case p.name == "LC":
		return slices.Contains([]string{"Lu", "Ll", "Lt"}, letter.category)
	}
	return strings.HasPrefix(letter.category, p.name)
}

func unassigned(r rune) bool { return unicode.Is(unicode.Cn, r) }

// categories lists the general categories, to exactly one of which each code point belongs.
var categories = strings.Fields("Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Cs Co Cn")

// categoryEdges lists the code points at which the general category may change.
var categoryEdges = sync.OnceValue(func() []rune {
	var edges []rune
	add := func(first, last, stride rune) {
		edges = append(edges, first, last+1)
		for r := first; stride > 1 && r <= last; r += stride {
			edges = append(edges, r, r+1)
		}
	}
	for _, name := range categories {
		for _, r := range unicode.Categories[name].R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range unicode.Categories[name].R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return edges
})

// Alphabet returns one letter for each set of letters that the patterns treat alike, plainest first and doubtful
// ones last. Each of distinct stands for itself alone. It returns false if spend refuses the steps that it takes.
func Alphabet(patterns []*Pattern, distinct map[rune]bool, spend func(steps int) bool) ([]Letter, bool) {
	classes := []*class{{spans: wordSpans}}
	usesUnicode := false
	for _, p := range patterns {
		classes = append(classes, p.classes...)
		usesUnicode = usesUnicode || p.usesUnicode
	}
	candidates := candidateLetters(classes, distinct, usesUnicode)
	if !spend(len(candidates) * len(classes) / 64) {
		return nil, false
	}
	var letters []Letter
	seen := map[string]bool{}
	membership := make([]byte, len(classes))
	for _, letter := range candidates {
		for i, c := range classes {
			membership[i] = 0
			if c.has(letter) {
				membership[i] = 1
			}
		}
		if distinct[letter.Rune] {
			letters = append(letters, letter)
		} else if !seen[string(membership)] {
			seen[string(membership)] = true
			letters = append(letters, letter)
		}
	}
	return letters, true
}

// candidateLetters returns a letter from each side of every border between classes, plainest first.
func candidateLetters(classes []*class, distinct map[rune]bool, usesUnicode bool) []Letter {
	const plainest = "xa0A_-. \n"
	edges := []rune{0, '!', 0xd800, 0xe000}
	for _, c := range classes {
		for _, s := range c.spans {
			edges = append(edges, s.first, s.last+1)
		}
	}
	for r := range distinct {
		edges = append(edges, r, r+1)
	}
	if usesUnicode {
		edges = append(edges, categoryEdges()...)
	}
	slices.Sort(edges)
	edges = slices.DeleteFunc(slices.Compact(edges), func(r rune) bool {
		return r > unicode.MaxRune || strings.ContainsRune(plainest, r)
	})
	printable, _ := slices.BinarySearch(edges, '!')

	var sound, doubtful []Letter
	for _, r := range slices.Concat([]rune(plainest), edges[printable:], edges[:printable]) {
		if utf16.IsSurrogate(r) {
			doubtful = append(doubtful, Letter{Rune: r})
			continue
		}
		sound = append(sound, Letter{Rune: r})
		if usesUnicode && unassigned(r) {
			for _, category := range categories {
				doubtful = append(doubtful, Letter{Rune: r, category: category})
			}
		}
	}
	return append(sound, doubtful...)
}
