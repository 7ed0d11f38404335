package prove

import (
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/engine/internal/jsonschema/pattern"
)

// solveString tries a few plain strings, and then searches the automaton of all the patterns together.
func (p *Prover) solveString(literals []form.Set) Result {
	least, most := sizes(literals)
	if least > most {
		return empty
	}
	if least > maxSize {
		return unknown
	}
	if result := p.choose(form.String, plainStrings(literals, least), literals); result.Outcome == Found {
		return result
	}
	s := stringSearch{Prover: p, literals: literals, least: least, most: most}
	for _, l := range literals {
		s.add(l)
	}
	return s.run()
}

func plainStrings(literals []form.Set, least int) []any {
	var plain []any
	for _, l := range literals {
		if !l.Asserts(form.Format) {
			continue
		}
		sample := knownFormats()[l.Name].sample
		if sample != "" {
			plain = append(plain, sample)
		}
		// An address can be made as long as need be.
		if strings.Contains(sample, "://") && least > len(sample) {
			plain = append(plain, sample+"/"+strings.Repeat("x", least-len(sample)-1))
		}
	}
	length := max(least, 1)
	plain = append(plain, strings.Repeat("x", length), strings.Repeat("y", length))
	if slices.ContainsFunc(literals, func(l form.Set) bool { return l.Op == form.Pattern && !l.Regexp.Regular }) {
		// The search cannot follow such a pattern, so guess a little longer.
		plain = append(plain, strings.Repeat("1", length), strings.Repeat("😀", length), "")
	}
	return plain
}

type stringSearch struct {
	*Prover
	literals          []form.Set
	least, most       int
	matching, failing []*pattern.Pattern
	excluded          trie
	automaton         *pattern.Automaton
}

// add takes in what the search can follow. Any other literal is only checked against the strings that it finds.
func (s *stringSearch) add(l form.Set) {
	var regexp *pattern.Pattern
	switch {
	case l.Op == form.Enum:
		s.excluded.add(l.Values)
		s.spend(len(l.Values))
	case l.Op == form.Pattern:
		regexp = l.Regexp
	case l.Op == form.Format && (l.Negated || s.formats == FormatsKept):
		regexp = knownFormats()[l.Name].shape
	}
	switch {
	case regexp == nil || !regexp.Regular:
	case l.Negated:
		s.failing = append(s.failing, regexp)
	default:
		s.matching = append(s.matching, regexp)
	}
}

func (s *stringSearch) run() Result {
	letters, complete := pattern.Alphabet(slices.Concat(s.matching, s.failing), s.excluded.letters, s.spend)
	if !complete {
		return unknown
	}
	s.automaton = pattern.NewAutomaton(s.spend)
	sound := slices.DeleteFunc(slices.Clone(letters), pattern.Letter.Doubtful)
	result := s.shortest(sound)
	if result.Outcome == Empty && len(sound) < len(letters) && s.shortest(letters).Outcome != Empty {
		// There may be a string, but it is not one that every validator would agree on.
		return unknown
	}
	return result
}

// prefix is a string read so far.
type prefix struct {
	progress
	before *prefix
	last   rune
	length int
}

// progress is equal for prefixes that no continuation can tell apart.
type progress struct {
	state pattern.State
	// excluded is the prefix's place in the trie, and missing the letters that it lacks to be long enough.
	excluded, missing int
}

// shortest searches breadth first, so the first string accepted is a shortest one.
func (s *stringSearch) shortest(letters []pattern.Letter) Result {
	result := empty
	start := progress{state: s.automaton.Start(s.matching, s.failing), excluded: trieRoot, missing: s.least}
	seen := map[progress]bool{start: true}
	for queue := []*prefix{{progress: start}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if at.missing == 0 && !s.excluded.ends[at.excluded] && s.automaton.Accepts(at.state) {
			if checked := s.choose(form.String, []any{at.spell()}, s.literals); checked.Outcome == Found {
				return checked
			}
			result = unknown
		}
		if !s.spend(1 + len(letters)/8) {
			return unknown
		}
		if at.length == s.most {
			continue
		}
		for _, letter := range letters {
			next := s.after(at.progress, letter)
			if !next.state.Dead() && !seen[next] {
				seen[next] = true
				queue = append(queue, &prefix{progress: next, before: at, last: letter.Rune, length: at.length + 1})
			}
		}
	}
	return result
}

func (s *stringSearch) after(at progress, letter pattern.Letter) progress {
	return progress{
		state:    s.automaton.Next(at.state, letter),
		excluded: s.excluded.edges[trieEdge{from: at.excluded, letter: letter.Rune}],
		missing:  max(at.missing-1, 0),
	}
}

func (at *prefix) spell() string {
	letters := make([]rune, at.length)
	for ; at.length > 0; at = at.before {
		letters[at.length-1] = at.last
	}
	return string(letters)
}

// trie numbers the prefixes of some strings. Zero stands for any other text.
type trie struct {
	edges   map[trieEdge]int
	ends    map[int]bool
	letters map[rune]bool
}

type trieEdge struct {
	from   int
	letter rune
}

const trieRoot = 1

// add adds the strings among values.
func (t *trie) add(values []any) {
	if t.edges == nil {
		*t = trie{edges: map[trieEdge]int{}, ends: map[int]bool{}, letters: map[rune]bool{}}
	}
	for _, v := range values {
		text, isText := v.(string)
		if !isText {
			continue
		}
		at := trieRoot
		for _, letter := range text {
			edge := trieEdge{from: at, letter: letter}
			if t.edges[edge] == 0 {
				next := trieRoot + 1 + len(t.edges)
				t.edges[edge] = next
				t.letters[letter] = true
			}
			at = t.edges[edge]
		}
		t.ends[at] = true
	}
}
