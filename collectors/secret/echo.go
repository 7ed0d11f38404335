package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

// spellingsOf returns the ways in which a server might write a value. Some may be the same, or too short to use.
func spellingsOf(value string) []string {
	unescaped, _ := url.QueryUnescape(value)
	pathUnescaped, _ := url.PathUnescape(value)
	spellings := []string{value, url.QueryEscape(value)}
	for _, plain := range slices.Compact([]string{value, strings.TrimSpace(value), unescaped, pathUnescaped}) {
		if len(plain) >= minEcho {
			spellings = slices.Concat(spellings, []string{plain}, percentEncodings(plain), base64Encodings(plain), otherEncodings(plain))
		}
	}
	// A log may show one line of a key.
	for line := range strings.Lines(value) {
		if line != value && isRandom(line) {
			spellings = append(spellings, strings.TrimSpace(line))
		}
	}
	return spellings
}

// percentEncodings covers the usual libraries, which differ in the punctuation that they leave alone.
func percentEncodings(value string) []string {
	query := url.QueryEscape(value)
	spellings := []string{query, url.PathEscape(value), url.QueryEscape(query)}
	for _, digits := range []string{"0123456789ABCDEF", "0123456789abcdef"} {
		for _, kept := range []string{"", "-_.~", "-_.*", "-_.~/", "-_.~!*'()", "-_.~!*'();/?:@&=+$,#"} {
			var out strings.Builder
			for _, c := range []byte(value) {
				if kept != "" && is(c, alphanumeric) || strings.IndexByte(kept, c) >= 0 {
					out.WriteByte(c)
				} else {
					out.Write([]byte{'%', digits[c>>4], digits[c&15]})
				}
			}
			spellings = append(spellings, out.String(), strings.ReplaceAll(out.String(), "%20", "+"))
		}
	}
	return spellings
}

// base64Encodings covers a value on its own, and at each of the three alignments inside a longer text.
func base64Encodings(value string) []string {
	var spellings []string
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		spellings = append(spellings, encoding.EncodeToString([]byte(value)))
		for before := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, before), value...))
			// Only these characters take all six of their bits from the value.
			first, end := (8*before+5)/6, 8*(before+len(value))/6
			spellings = append(spellings, encoded[first:end], url.QueryEscape(encoded[first:end]))
		}
	}
	return spellings
}

func otherEncodings(value string) []string {
	inHex := hex.EncodeToString([]byte(value))
	forBrowsers, _ := json.Marshal(value)
	return []string{
		inHex, strings.ToUpper(inHex), html.EscapeString(value),
		inJSON(value), strings.ReplaceAll(inJSON(value), "/", `\/`), string(forBrowsers[1 : len(forBrowsers)-1]),
	}
}

// inJSON returns a text as it stands between the quotes of a JSON string.
func inJSON(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return string(quoted[1 : len(quoted)-1])
}

// echoIndex finds many spellings in one pass. It reads four bytes of the text at
// intervals so short that no spelling fits between two readings, and compares
// only the spellings that have those four bytes near their start.
type echoIndex struct {
	stride int
	// filter has a bit set for each key of candidates, and is quicker to ask.
	filter     [1 << 10]uint64
	candidates map[uint32][]candidate
	// uses marks the bytes that occur in a spelling.
	uses [256]bool
}

type candidate struct {
	spelling string
	// offset is where in the spelling the four bytes are.
	offset int
	secret *known
}

// echo is a known value's place in a text.
type echo struct {
	span
	secret *known
}

func newEchoIndex(values []known) *echoIndex {
	const longestStride = 13
	x := &echoIndex{stride: longestStride, candidates: map[uint32][]candidate{}}
	var all []candidate
	seen := map[string]bool{}
	add := func(spelling string, secret *known) {
		isWhole := len(spelling) >= minEcho || spelling == secret.value
		if isWhole && !seen[spelling] && isWorthLearning(spelling) {
			seen[spelling] = true
			all = append(all, candidate{spelling: spelling, secret: secret})
			x.stride = min(x.stride, len(spelling)-3)
		}
	}
	for i := range values {
		for _, spelling := range spellingsOf(values[i].value) {
			add(spelling, &values[i])
			// With this one, a search of undecoded JSON misses nothing.
			add(inJSON(spelling), &values[i])
		}
	}
	for _, c := range all {
		for _, b := range []byte(c.spelling) {
			x.uses[b] = true
		}
		for c.offset = 0; c.offset < x.stride; c.offset++ {
			key := fourBytes(c.spelling[c.offset:])
			word, bit := filterPosition(key)
			x.filter[word] |= bit
			x.candidates[key] = append(x.candidates[key], c)
		}
	}
	return x
}

func fourBytes(text string) uint32 {
	_ = text[3] // One bounds check, for a single load.
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
}

func filterPosition(key uint32) (word uint32, bit uint64) {
	hash := key * 0x9e3779b1 >> 16
	return hash >> 6, 1 << (hash & 63)
}

// find returns every echo in a text. They may overlap. A nil index finds none.
func (x *echoIndex) find(text string) []echo {
	if x == nil {
		return nil
	}
	var found []echo
	for i := 0; i+4 <= len(text); i += x.stride {
		key := fourBytes(text[i : i+4])
		if word, bit := filterPosition(key); x.filter[word]&bit == 0 {
			continue
		}
		for _, c := range x.candidates[key] {
			start := i - c.offset
			if at := (span{start, start + len(c.spelling)}); start >= 0 && strings.HasPrefix(text[start:], c.spelling) && c.countsAt(text, at) {
				found = append(found, echo{at, c.secret})
			}
		}
	}
	return found
}

func (c candidate) countsAt(text string, at span) bool {
	if c.secret.isOnlyValue && c.spelling == c.secret.value {
		const context = 24
		before := text[max(0, at.start-context):at.start]
		return strings.HasSuffix(before, ":") && strings.HasPrefix(text[at.end:], "@") || beforePassword().MatchString(before)
	}
	return len(c.spelling) >= minEcho || standsAlone(text, at)
}

var beforePassword = lazy.Regexp(`(?i)(pass(word|wd)?|pwd|secret|token)( is |\\?["']? ?[=:] ?| )\\?["']?$`)

// standsAlone reports whether a short value is a word of its own. A plain word or number must also stand where a URL or a setting has its value.
func standsAlone(text string, at span) bool {
	before, after := "  "+text[max(0, at.start-2):at.start], text[at.end:min(len(text), at.end+1)]+" "
	last := before[len(before)-1]
	if is(after[0], alphanumeric) || is(last, alphanumeric) && before[len(before)-2] != '\\' {
		return false
	}
	return !isOrdinary(at.of(text)) || last == '=' || last == ':' && after[0] == '@'
}
