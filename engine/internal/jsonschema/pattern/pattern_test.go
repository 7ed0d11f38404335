package pattern

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dlclark/regexp2"
	"github.com/google/go-cmp/cmp"
)

func parse(t testing.TB, text string) *Pattern {
	t.Helper()
	p, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return p
}

// matches also checks that the matcher and the automaton agree.
func matches(t testing.TB, p *Pattern, text string) bool {
	t.Helper()
	result := p.Match(text)
	if !result.Decided {
		t.Fatalf("%q is undecided", text)
	}
	if p.Regular && p.follow([]rune(text), endless).Matched != result.Matched {
		t.Fatalf("on %q the matcher says %v, and the automaton does not", text, result.Matched)
	}
	return result.Matched
}

func TestSyntax(t *testing.T) {
	for _, c := range []struct{ pattern, yes, no string }{
		{`^a{01}$`, "a", "a{01}"},
		{`^a{1$`, "a{1", "a"},
		{`^a{2,}]}$`, "aaa]}", "a]}"},
		{`^.$`, "😀", "\u2028"},
		{`^a$`, "a", "a\n"},
		{`^[^]$`, "\n", ""},
		{`a|[]`, "a", "b"},
		{`^\s\S$`, "\ufeff\u0085", "\u0085\ufeff"},
		{`^\d\D\w\W$`, "1٣_é", "٣1é_"},
		{`^[\w-.]$`, "-", ","},
		{`^[x-za-yb]$`, "z", "{"},
		{`^(\p{Extended_Pictographic}|\p{Emoji_Component})+$`, "😀1", "😀a"},
		{`^[a-]$`, "-", "b"},
		{`^[[:alpha:]]$`, "a]", "b"},
		{`^[\b]\cJ\0\x41\t\-\_$`, "\b\n\x00A\t-_", ""},
		{`^\u00e9\u{1F600}\ud83d\ude00$`, "é😀😀", "é😀"},
		{`^[^\ud83d\u0041]$`, "😀", "A"},
		{`^\p{Lu}\P{Letter}\p{gc=Nd}$`, "É-٣", "Éa1"},
		{`^\p{Script=Greek}$`, "λ", "l"},
		{`\brm\B`, "a rmdir", "rm x"},
		{`^(?=.*\d)(?!.*\.\.).+$`, "a.1", "1..a"},
		{`(?<=a(b+))c\1`, "abbcbb", "abbcb"},
		{`(?<!a)b`, "cb", "ab"},
		{`^(?<q>['"]).*?\k<q>$`, `'a'`, `'a"`},
		{`^(?:(a)|b)+\1$`, "ab", "aba"},
		{`^(?P<word>a*){3}b$`, "b", "a"},
	} {
		p := parse(t, c.pattern)
		if !matches(t, p, c.yes) || matches(t, p, c.no) {
			t.Errorf("%s should match %q and not %q", c.pattern, c.yes, c.no)
		}
	}
}

func TestWhatEnginesDisagreeOnIsRefused(t *testing.T) {
	refused := strings.Fields(`( ) [a [b-a] * a** a{2,1} a{,5} a{99999999999} \ \A \Z \01 \1 \k<x> \k<x \c1 \xg1 \u12 \u{110000}
		\pL \p{Cased} \p{x=L} (?i)a (?<a>)(?<a>)`)
	for _, text := range append(refused, strings.Repeat("(", 300)+strings.Repeat(")", 300)) {
		if _, err := Parse(text); !errors.Is(err, errUnsupported) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestCostlyMatches(t *testing.T) {
	long := strings.Repeat("ab", 50_000)
	if !matches(t, parse(t, `^(ab)*$`), long) || matches(t, parse(t, `^(\w+)+!$`), long) {
		t.Error("a regular pattern is decided on any text")
	}
	if parse(t, `^(\w+)+\1!$`).Match(long[:60]).Decided {
		t.Error("backtracking has no bound")
	}
	if parse(t, `\p{Emoji}`).Match("©").Decided {
		t.Error("the emoji tables do not cover this letter")
	}
}

func TestAlphabet(t *testing.T) {
	letters, _ := Alphabet([]*Pattern{parse(t, `[b-d]|[\ud800-\udfff]`)}, map[rune]bool{'c': true}, func(int) bool { return true })
	want := []Letter{{Rune: 'x'}, {Rune: '-'}, {Rune: 'b'}, {Rune: 'c'}, {Rune: 0xd800}}
	if diff := cmp.Diff(want, letters, cmp.AllowUnexported(Letter{})); diff != "" {
		t.Error(diff)
	}

	const unassignedLetter = "\U000e0fff"
	p := parse(t, `\p{LC}|\p{N}|`+unassignedLetter)
	letters, _ = Alphabet([]*Pattern{p}, nil, func(int) bool { return true })
	if !letters[len(letters)-1].Doubtful() || p.Settled(unassignedLetter) || !p.Settled("é") {
		t.Error("a later Unicode may give an unassigned code point any category")
	}
}

func randomPattern(random *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	if depth == 0 {
		return pick("a", "b", "-", ".", "[ab]", "[^a]", `\w`, "^", "$", `\b`, `\B`, "")
	}
	shape := pick("XY", "XY", "XY", "(?:X|Y)", "(X)*", "(?:X)+?", "(?:X){2}", "(?:X){1,2}", "(?:X)?", "(?=X)Y", "(?!X)Y", "X(?<=Y)", "X(?<!Y)")
	return strings.NewReplacer("X", randomPattern(random, depth-1), "Y", randomPattern(random, random.IntN(depth))).Replace(shape)
}

func TestAgainstAnotherEngine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1500 {
		source := randomPattern(random, 3)
		p, other := parse(t, source), regexp2.MustCompile(source, regexp2.ECMAScript)
		for range 12 {
			text := ""
			for range random.IntN(6) {
				text += string("ab-"[random.IntN(3)])
			}
			if want, _ := other.MatchString(text); matches(t, p, text) != want {
				t.Fatalf("%s on %q: want %v", source, text, want)
			}
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(`^(?!\.)(?:[\w-]{1,3}\.)+\p{L}$`, "ab.c")
	f.Add(`(?<a>x*)\k<a>\u{41}`, "xxA")
	f.Fuzz(func(t *testing.T, source, text string) {
		p, err := Parse(source)
		if err != nil {
			return
		}
		result := p.Match(text)
		if !p.Regular || !result.Decided {
			return
		}
		if followed := p.follow([]rune(text), stepsPerMatch); followed.Decided && followed.Matched != result.Matched {
			t.Error("the matcher and the automaton disagree")
		}
	})
}
