package form

import (
	"regexp"
	"strings"
)

// Pattern returns the values that match an ECMAScript pattern if they are
// strings. One that Go's syntax cannot say exactly is opaque.
func (b *Builder) Pattern(pattern string) Set {
	set := b.Make(Constraint{Op: Pattern, On: String, Name: pattern})
	if set.Regexp == nil {
		if translated, ok := translate(pattern); ok {
			set.Regexp, _ = regexp.Compile(translated)
		}
	}
	if set.Regexp == nil {
		return b.Or(b.Is(String).Not(), b.Make(Constraint{Op: Opaque, Name: opaquePattern + pattern}))
	}
	return set
}

const (
	opaquePattern = "pattern "
	// ECMAScript's \s and its complement, as the inside of a class. Go's \s is ASCII only.
	spaces    = `\t-\r \x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}`
	nonSpaces = `\x00-\x08\x0e-\x1f!-\x{9f}\x{a1}-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}` +
		`\x{2030}-\x{205e}\x{2060}-\x{2fff}\x{3001}-\x{fefe}\x{ff00}-\x{10ffff}`
)

var (
	// sameEscape matches the escapes that mean the same in both syntaxes.
	sameEscape    = regexp.MustCompile(`^\\([dDwWtnrfv]|[[:punct:] ]|x[[:xdigit:]]{2}|[pP]\{[A-Z][a-z]?\})`)
	unicodeEscape = regexp.MustCompile(`^\\u([0-9a-cA-Ce-fE-F][[:xdigit:]]{3}|[dD][0-7][[:xdigit:]]{2})`)
	plainGroup    = regexp.MustCompile(`^\(\?(:|<\w+>)`)
)

// translate rewrites an ECMAScript pattern in Go's syntax.
func translate(pattern string) (string, bool) {
	var out strings.Builder
	inClass := false
	for rest := pattern; rest != ""; {
		read, write := rest[:1], rest[:1]
		switch {
		case read == `\`:
			if read, write = translateEscape(rest, inClass); read == "" {
				return "", false
			}
		case inClass && read == "[":
			write = `\[`
		case inClass:
			inClass = read != "]"
		case strings.HasPrefix(rest, "[]"):
			read, write = "[]", `[^\x00-\x{10ffff}]`
		case strings.HasPrefix(rest, "[^]"):
			read, write = "[^]", `(?s:.)`
		case read == "[":
			inClass = true
		case read == ".":
			write = `[^\n\r\x{2028}\x{2029}]`
		case strings.HasPrefix(rest, "(?") && !plainGroup.MatchString(rest):
			return "", false
		}
		out.WriteString(write)
		rest = rest[len(read):]
	}
	return out.String(), true
}

func translateEscape(rest string, inClass bool) (read, write string) {
	if same := sameEscape.FindString(rest); same != "" {
		return same, same
	}
	if match := unicodeEscape.FindStringSubmatch(rest); match != nil {
		return match[0], `\x{` + match[1] + `}`
	}
	read = rest[:min(2, len(rest))]
	class := map[string]string{`\s`: spaces, `\S`: nonSpaces}[read]
	switch {
	case class != "" && inClass:
		return read, class
	case class != "":
		return read, "[" + class + "]"
	case !inClass && (read == `\b` || read == `\B`):
		return read, read
	}
	return "", ""
}
