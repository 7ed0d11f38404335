package item

import (
	"hash/maphash"
	"strings"
)

// The seed is secret and new in each process, so no server can aim for a collision.
var seed = maphash.MakeSeed()

// sameTokens reports whether two JSON texts differ in nothing but space and the
// order of keys. That settles most of a fleet, several times faster than canonical forms do.
func sameTokens(a, b string) bool {
	first, rest := digest(a)
	second, otherRest := digest(b)
	return first == second && strings.TrimSpace(rest+otherRest) == ""
}

// digest hashes the value at the start of text, and returns what follows it.
func digest(text string) (sum uint64, rest string) {
	text = skipSeparators(text)
	if text == "" || text[0] != '{' && text[0] != '[' {
		end := scalarEnd(text)
		return maphash.String(seed, text[:end]), text[end:]
	}
	object := text[0] == '{'
	sum, text = uint64(text[0]), skipSeparators(text[1:])
	for text != "" && text[0] != '}' && text[0] != ']' {
		var first, second uint64
		if first, text = digest(text); object {
			second, text = digest(text)
			sum += maphash.Comparable(seed, [2]uint64{first, second})
		} else {
			sum = maphash.Comparable(seed, [2]uint64{sum, first})
		}
		text = skipSeparators(text)
	}
	return maphash.Comparable(seed, sum), text[min(1, len(text)):]
}

func skipSeparators(text string) string {
	for text != "" && (text[0] <= ' ' || text[0] == ',' || text[0] == ':') {
		text = text[1:]
	}
	return text
}

func scalarEnd(text string) int {
	if !strings.HasPrefix(text, `"`) {
		if end := strings.IndexAny(text[min(1, len(text)):], ",]} \t\r\n"); end >= 0 {
			return end + 1
		}
		return len(text)
	}
	for end := 1; ; {
		next := strings.IndexByte(text[end:], '"')
		if next < 0 {
			return len(text)
		}
		end += next + 1
		if backslashes := end - 1 - len(strings.TrimRight(text[:end-1], `\`)); backslashes%2 == 0 {
			return end
		}
	}
}
