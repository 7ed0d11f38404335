package secret

import "strings"

// This file tells words from random characters, by the pairs of letters in them.
// About nine pairs in ten of English are in usualPairs, and four in ten of random letters.

// usualPairs holds, for each letter from a to z, the letters that often follow it.
var usualPairs = [26]string{
	"bcdfgiklmnprstuvwxy", "aeilorsuy", "acehiklortuy", "adegilorsuy", "acdefgilmnpqrstvwxy", "aefilortuy",
	"aeghilnorsu", "aeiortuy", "abcdefgklmnoprstvxz", "aeosu", "eins", "adefilostuvy", "abceimopsuy",
	"acdefgiklnostuvy", "abcdfgiklmnoprstuvwxy", "aehiloprstuy", "u", "acdegiklmnoprstuvy", "acehiklmopqstuwy",
	"acehiloprstuwy", "abcdefgilmnprst", "aeio", "aehinors", "acept", "eimnops", "aeio",
}

// class is a set of kinds of character.
type class uint8

const (
	lower class = 1 << iota
	upper
	digit
	joiner // - and _
	dot
	base64Sign // +, / and =
	other

	letter       = lower | upper
	alphanumeric = letter | digit
	urlSafe      = alphanumeric | joiner
	anyBase64    = urlSafe | base64Sign
	anyClass     = anyBase64 | dot | other
)

var classes = func() (table [256]class) {
	for c := range table {
		table[c] = other
	}
	for kind, members := range map[class]string{
		lower: "abcdefghijklmnopqrstuvwxyz", upper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", digit: "0123456789",
		joiner: "-_", dot: ".", base64Sign: "+/=",
	} {
		for i := range len(members) {
			table[members[i]] = kind
		}
	}
	return table
}()

func is(c byte, kinds class) bool { return classes[c]&kinds != 0 }

// leading returns the longest start of a text that has only these kinds of character.
func leading(text string, kinds class) string {
	for i := range len(text) {
		if !is(text[i], kinds) {
			return text[:i]
		}
	}
	return text
}

// runsOf returns each longest stretch of these kinds of character.
func runsOf(text string, kinds class) []span {
	var runs []span
	for i := 0; i < len(text); i++ {
		if run := leading(text[i:], kinds); run != "" {
			runs = append(runs, span{i, i + len(run)})
			i += len(run)
		}
	}
	return runs
}

// isUsualPair reports whether two characters could stand side by side inside a word.
func isUsualPair(a, b byte) bool {
	if !is(a, letter) || !is(b, letter) || is(a, lower) && is(b, upper) {
		return false
	}
	const toLower = 'a' - 'A'
	return strings.IndexByte(usualPairs[(a|toLower)-'a'], b|toLower) >= 0
}

// wordiness is positive for a pair from inside a word or at its end, and about zero for one that may lie between two words.
func wordiness(a, b byte) int {
	switch {
	case isUsualPair(a, b) || is(a, letter) && is(b, joiner|dot):
		return 1
	case !is(a, alphanumeric) || !is(b, alphanumeric) || is(a, lower) && is(b, upper):
		return 0
	case is(a, digit) != is(b, digit):
		return -1
	}
	return -3
}

// randomStart returns the start of a text that has only these kinds of character, up to where it begins to read as words.
func randomStart(text string, kinds class) string {
	// Three or four words reach this score. Random letters and digits do about once in a million.
	const sentence = 14
	// A lower score is enough if it is half of the text.
	const phrase = 11
	var score, best, wordsStart, bestStart, end int
	for ; end < len(text) && is(text[end], kinds); end++ {
		if end > 0 {
			score += wordiness(text[end-1], text[end])
		}
		if score <= 0 {
			score, wordsStart = 0, end
		}
		if score > best {
			best, bestStart = score, wordsStart
		}
		if score >= sentence {
			return text[:wordsStart]
		}
	}
	if best >= phrase && 2*best >= end {
		return text[:bestStart]
	}
	return text[:end]
}

// isJumbled reports whether a text has too many unusual pairs to be words, numbers or a name made of them.
func isJumbled(text string) bool {
	pairs, unusual := 0, 0
	for i := 1; i < len(text); i++ {
		a, b := text[i-1], text[i]
		if !is(a, alphanumeric) || !is(b, alphanumeric) || is(a, digit) && is(b, digit) {
			continue
		}
		pairs++
		if !isUsualPair(a, b) {
			unusual++
		}
	}
	return unusual >= 3 && unusual*100 >= pairs*35
}

// isRandom reports whether a word is long enough, and jumbled enough, to be a generated secret.
func isRandom(word string) bool {
	const shortest, shortestHex = 16, 20
	longestPart := 0
	for _, part := range runsOf(word, alphanumeric) {
		if part.end-part.start >= shortest && isJumbled(part.of(word)) {
			return true
		}
		longestPart = max(longestPart, part.end-part.start)
	}
	if len(word) < shortestHex {
		return false
	}
	isHex := strings.Trim(word, "0123456789abcdefABCDEF-") == ""
	return isHex && longestPart >= 12 || isJumbled(word) && (longestPart >= 9 || hasBothCases(word))
}

func hasBothCases(word string) bool {
	return word != strings.ToLower(word) && word != strings.ToUpper(word)
}
