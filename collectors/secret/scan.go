package secret

import (
	"strings"
	"sync"
)

// Every listing of a fleet is searched for tokens, so the search narrows in three
// steps: to stretches that are long enough, to the places in them where a token may
// start, and only then to the shapes.

// tokensIn finds what surely has the shape of a credential, and never words that
// a reviewer should read. It also finds a token in undecoded JSON, unless that
// escapes the token's own characters. It allocates nothing if it finds nothing.
func tokensIn(text string) []span {
	var found []span
	table := prefixTable()
	// No word is examined twice, so hostile text costs no more than its length.
	examined := 0
	try := func(i int) {
		if i < examined || !startsWord(text, i) {
			return
		}
		var token span
		token, examined = tokenAt(text, i, table.byInitial[text[i]])
		if token.start < token.end {
			found = append(found, token)
		}
	}
	mayHoldKey := false
	for run := nextLongRun(text, 0); run.start < run.end; run = nextLongRun(text, run.end) {
		mayHoldKey = mayHoldKey || run.end-run.start >= shortestKeyLine && strings.Contains(text[max(0, run.start-100):run.end], keyHeader)
		if followsLabel(text[:run.start]) {
			try(run.start)
		}
		starts := span{run.start, run.end - len("://u:password@h")}
		for i := table.nextTrigger(text, starts); i < starts.end; i = table.nextTrigger(text, span{i + 1, starts.end}) {
			switch {
			case strings.HasPrefix(text[i:], "://"):
				try(i + len("://"))
			case i+shortestToken > run.end:
			case text[i] != ':' && text[i] != '=':
				try(i)
			case followsLabel(text[:i+1]):
				try(i + 1)
			}
		}
	}
	if mayHoldKey {
		found = append(found, privateKeysIn(text)...)
	}
	return found
}

// lowestInRun is the first byte after the space and the quotes that a token may have.
const lowestInRun = '+'

// nextLongRun finds the next stretch that is long enough for a token, and has no byte below lowestInRun.
func nextLongRun(text string, from int) span {
	for i := nextProbe(text, from); i < len(text); i = nextProbe(text, from) {
		run := span{i, i + 8}
		for run.start > from && text[run.start-1] >= lowestInRun {
			run.start--
		}
		for run.end < len(text) && text[run.end] >= lowestInRun {
			run.end++
		}
		if run.end-run.start >= shortestToken {
			return run
		}
		from = run.end
	}
	return span{}
}

// nextProbe returns the start of eight bytes that may lie in a long run, or else the end of the text.
// Probes are as far apart as they can be if one is to fall inside each such run, which then
// also reaches at least a margin beyond that probe, on one side or the other.
func nextProbe(text string, from int) int {
	const (
		stride = shortestToken - 8 + 1
		margin = (shortestToken - 8) / 2
	)
	i := from + margin
	for ; i+8+margin <= len(text); i += stride {
		window := text[i-margin : i+8+margin]
		if breaksIn(window[margin:])|min(breaksIn(window), breaksIn(window[2*margin:])) == 0 {
			return i
		}
	}
	if i+8 <= len(text) && breaksIn(text[i:]) == 0 {
		return i
	}
	return len(text)
}

// breaksIn is zero if the first eight bytes are ASCII and may be in a run, since the subtraction then sets no byte's top bit.
func breaksIn(text string) uint64 {
	const eachByte = 0x0101010101010101
	_ = text[7] // One bounds check, for a single load.
	word := uint64(text[0]) | uint64(text[1])<<8 | uint64(text[2])<<16 | uint64(text[3])<<24 |
		uint64(text[4])<<32 | uint64(text[5])<<40 | uint64(text[6])<<48 | uint64(text[7])<<56
	return (word - lowestInRun*eachByte) & (0x80 * eachByte)
}

// prefixes is the table of shapes, arranged for searching.
type prefixes struct {
	// byInitial holds a shape for each single prefix, under its first byte.
	byInitial [256][]shape
	// starts is set at the hash of each prefix's first three bytes.
	starts [1 << 14]bool
}

var prefixTable = sync.OnceValue(func() *prefixes {
	table := new(prefixes)
	for _, family := range shapes {
		for prefix := range strings.FieldsSeq(family.prefixes) {
			single := shape{prefixes: prefix, body: family.body, shortest: family.shortest}
			table.byInitial[prefix[0]] = append(table.byInitial[prefix[0]], single)
			table.starts[hashOfThree(fourBytes(prefix+" "))] = true
		}
	}
	return table
})

// hashOfThree ignores the last of four bytes.
func hashOfThree(four uint32) uint32 { return (four << 8) * 0x9e3779b1 >> 18 }

// nextTrigger returns the next place where a prefix may start or a label may end, or else the end of the places.
func (p *prefixes) nextTrigger(text string, places span) int {
	for i := places.start; i < places.end; i++ {
		if p.starts[hashOfThree(fourBytes(text[i:i+4]))] || text[i] == ':' || text[i] == '=' {
			return i
		}
	}
	return places.end
}
