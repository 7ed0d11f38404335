package prove

import (
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcppol.dev/mcppol/engine/internal/form"
)

// formatSamples lets a witness satisfy validators that assert "format".
var formatSamples = map[string]string{
	"date": "2020-01-01", "date-time": "2020-01-01T00:00:00Z", "time": "00:00:00Z", "duration": "P1D",
	"email": "a@example.com", "idn-email": "a@example.com", "hostname": "example.com", "idn-hostname": "example.com",
	"ipv4": "192.0.2.1", "ipv6": "2001:db8::1", "uuid": "00000000-0000-4000-8000-000000000000",
	"uri": "https://example.com", "url": "https://example.com", "iri": "https://example.com", "json-pointer": "/x",
}

// solveString tries a few plain strings, and then searches the product of the patterns' automata.
func (p *Prover) solveString(literals []form.Set) Result {
	least, most := sizes(literals)
	if least > most {
		return Result{}
	}
	if least > maxSize {
		return Result{Outcome: Unknown}
	}
	var plain []any
	search := stringSearch{least: least, most: most, excluded: map[string]bool{}}
	for _, l := range literals {
		switch l.Op {
		case form.Format:
			if sample, ok := formatSamples[l.Name]; ok {
				plain = append(plain, sample, sample+strings.Repeat("x", max(0, least-len(sample))))
			}
		case form.Pattern:
			search.patterns = append(search.patterns, l)
		case form.Enum:
			search.exclude(l.Values)
		}
	}
	plain = append(plain, strings.Repeat("x", max(least, 1)), strings.Repeat("y", max(least, 1)))
	if result := p.choose(&branch{of: form.String, literals: literals}, plain); result.Outcome == Found {
		return result
	}
	return search.run(p)
}

type stringSearch struct {
	least, most int
	patterns    []form.Set
	programs    []*syntax.Prog
	// excluded holds every prefix of an excluded string, and is true for a whole one.
	excluded map[string]bool
}

func (s *stringSearch) exclude(values []any) {
	for _, v := range values {
		if text, ok := v.(string); ok {
			for end := range text {
				if _, known := s.excluded[text[:end]]; !known {
					s.excluded[text[:end]] = false
				}
			}
			s.excluded[text] = true
		}
	}
}

// prefix is a string read so far, and where it leaves each automaton.
type prefix struct {
	before *prefix
	last   rune
	length int
	// text is kept for as long as the string could become an excluded one.
	text    string
	tracked bool
	states  [][]uint32
}

// run searches breadth first, so the first string accepted is a shortest one.
func (s *stringSearch) run(p *Prover) Result {
	start := &prefix{last: -1, tracked: len(s.excluded) > 0}
	for _, pattern := range s.patterns {
		program, err := compile(pattern.Regexp.String())
		if err != nil || !p.spend(len(program.Inst)) {
			return Result{Outcome: Unknown}
		}
		s.programs = append(s.programs, program)
		start.states = append(start.states, []uint32{uint32(program.Start)}) //nolint:gosec // An index into the program.
	}
	letters := s.alphabet()
	seen := map[string]bool{}
	for queue := []*prefix{start}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if s.accepts(at) {
			return found(at.spell())
		}
		if at.length == s.most {
			continue
		}
		for _, letter := range letters {
			next, work := s.step(at, letter)
			if !p.spend(1 + work/8) {
				return Result{Outcome: Unknown}
			}
			if key := next.key(s.least); !seen[key] {
				seen[key] = true
				queue = append(queue, next)
			}
		}
	}
	return Result{}
}

func (s *stringSearch) accepts(at *prefix) bool {
	for i, program := range s.programs {
		matched := slices.ContainsFunc(closure(program, at.states[i], at.last, -1), func(pc uint32) bool { return program.Inst[pc].Op == syntax.InstMatch })
		if matched == s.patterns[i].Negated {
			return false
		}
	}
	return at.length >= s.least && (!at.tracked || !s.excluded[at.text])
}

func (s *stringSearch) step(at *prefix, letter rune) (next *prefix, work int) {
	next = &prefix{before: at, last: letter, length: at.length + 1, states: make([][]uint32, len(s.programs))}
	if _, still := s.excluded[at.text+string(letter)]; at.tracked && still {
		next.text, next.tracked = at.text+string(letter), true
	}
	for i, program := range s.programs {
		reached := closure(program, at.states[i], at.last, letter)
		for _, pc := range reached {
			if inst := &program.Inst[pc]; consumes(inst, letter) {
				next.states[i] = append(next.states[i], inst.Out)
			}
		}
		slices.Sort(next.states[i])
		next.states[i] = slices.Compact(next.states[i])
		work += len(reached)
	}
	return next, work
}

// key is equal for prefixes that no continuation can tell apart.
func (at *prefix) key(least int) string {
	key := strconv.AppendInt(nil, int64(min(at.length, least)), 36)
	key = strconv.AppendBool(key, syntax.IsWordChar(at.last))
	for _, state := range at.states {
		for _, pc := range state {
			key = strconv.AppendInt(append(key, ' '), int64(pc), 36)
		}
		key = append(key, ';')
	}
	return string(key) + at.text
}

func (at *prefix) spell() string {
	letters := make([]rune, at.length)
	for ; at.length > 0; at = at.before {
		letters[at.length-1] = at.last
	}
	return string(letters)
}

// alphabet returns one letter for each class of letters that the search can tell apart, plainest first.
func (s *stringSearch) alphabet() []rune {
	letters := []rune("xa0A_-. ")
	var insts []*syntax.Inst
	for _, program := range s.programs {
		for i := range program.Inst {
			if inst := &program.Inst[i]; len(inst.Rune) > 0 && !slices.ContainsFunc(insts, func(seen *syntax.Inst) bool { return slices.Equal(seen.Rune, inst.Rune) && seen.Arg == inst.Arg }) {
				insts = append(insts, inst)
			}
		}
	}
	edges := []rune{0, '\n', '\n' + 1, '0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1, 0xe000}
	for _, inst := range insts {
		for _, r := range inst.Rune {
			edges = append(edges, r, r+1, unicode.SimpleFold(r), unicode.SimpleFold(r)+1)
		}
	}
	singled := map[rune]bool{}
	for text := range s.excluded {
		if r, size := utf8.DecodeLastRuneInString(text); size > 0 && !singled[r] {
			singled[r] = true
			edges = append(edges, r, r+1)
		}
	}
	slices.Sort(edges)
	printable, _ := slices.BinarySearch(edges, '!')
	classes := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(letters, edges[printable:], edges[:printable]), func(r rune) bool {
		class := strconv.AppendBool(nil, syntax.IsWordChar(r))
		class = strconv.AppendBool(class, r == '\n')
		for _, inst := range insts {
			class = strconv.AppendBool(class, consumes(inst, r))
		}
		if singled[r] {
			class = utf8.AppendRune(class, r)
		}
		redundant := !utf8.ValidRune(r) || classes[string(class)]
		classes[string(class)] = classes[string(class)] || !redundant
		return redundant
	})
}
