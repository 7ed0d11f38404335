package secret

import (
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

var (
	// assignment matches what comes before a value: "--header NAME ", "--flag ", "NAME=", "NAME: " or `"NAME": `.
	assignment = lazy.Regexp(`(?:^|\s)(?:-H|--headers?) +([A-Za-z][\w-]*) +|(?:^|\s)--?([A-Za-z][\w-]*) +|([A-Za-z][\w.-]*)\\?["']?(?: ?= ?|: *)`)
	// listHeader matches the headers whose value has spaces and semicolons of its own.
	listHeader = lazy.Regexp(`(?i)(authorization|cookie)$`)
	// nextSetting matches what follows a separator, if that ends a value and is not a part of it.
	nextSetting = lazy.Regexp(`^(\s*$|\s|[A-Za-z][\w .-]{0,40}=[^=])`)
)

// shellSyntax ends an unquoted word of a command line.
const shellSyntax = " \t\n\"'`&;|<>()"

// assignedValues finds the values that a text gives to secret names, as in a
// query, a connection string, a header, a command line or a piece of JSON.
func assignedValues(text string, at place) []guess {
	var found []guess
	var quotes quoting
	done := 0
	for _, match := range assignment().FindAllStringSubmatchIndex(text, -1) {
		name := lastGroup(match)
		if name.start < done || secrecyOf(name.of(text)) == plainName && !isAboutSecret(name.of(text)) {
			continue
		}
		a := assigned{text: text, name: name, start: match[1], script: at.script, quote: quotes.openAt(text, match[1])}
		if !a.isAssignment() {
			continue
		}
		value := a.value()
		found = append(found, namedValue(text, value, name.of(text))...)
		done = value.end
	}
	return found
}

// assigned is a secret name in a text, and where its value starts.
type assigned struct {
	text   string
	name   span
	start  int
	script bool
	// quote is the quotation mark that is open where the value starts, or "".
	quote string
}

func (a assigned) separator() string { return a.text[a.name.end:a.start] }

// follows reports whether one of these characters comes before the name.
func (a assigned) follows(characters string) bool {
	return strings.ContainsAny(a.text[max(0, a.name.start-1):a.name.start], characters)
}

// isAssignment rules out a scheme, a flag without a value, and an image's tag as in acme/secrets:1.2.
func (a assigned) isAssignment() bool {
	rest := a.text[a.start:]
	if rest == "" || strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "--") {
		return false
	}
	return a.separator() != ":" || !a.follows("/:") && secrecyOf(a.name.of(a.text)) == namesCredential
}

func (a assigned) value() span {
	rest := a.text[a.start:]
	for _, quotes := range [][2]string{{`\"`, `\"`}, {`"`, `"`}, {`'`, `'`}, {`["`, `"]`}, {`{`, `}`}} {
		opens := strings.HasPrefix(rest, quotes[0]) && quotes[0] != a.quote
		// Braces quote a value of ODBC, but after a colon they hold JSON, whose members are judged by their own names.
		if opens && quotes[0] == "{" && a.separator() != "=" {
			return span{a.start, a.start}
		}
		if opens {
			start := a.start + len(quotes[0])
			return span{start, closingQuote(a.text, start, quotes[1])}
		}
	}
	start := a.start + len(authScheme().FindString(rest))
	stops, separators := a.ends()
	end := start
	for ; end < len(a.text) && strings.IndexByte(stops, a.text[end]) < 0; end++ {
		if strings.IndexByte(separators, a.text[end]) >= 0 && nextSetting().MatchString(a.text[end+1:]) {
			break
		}
	}
	return span{a.start, end}
}

// ends returns the characters that always end an unquoted value, and those that do so before another setting.
func (a assigned) ends() (stops, separators string) {
	isHeader := strings.HasPrefix(a.separator(), ":")
	switch {
	case a.script && a.quote == "":
		return shellSyntax, ""
	case strings.ContainsAny(a.separator(), `"'`):
		return " \t\n,}]", ""
	case isHeader && listHeader().MatchString(a.name.of(a.text)):
		return "\n" + a.quote, ""
	case a.follows("?&"):
		return " \t\n" + a.quote, "&"
	case strings.Trim(a.text[:a.name.start], "-") == "" || strings.HasSuffix(strings.TrimRight(a.text[:a.name.start], " "), ";"):
		return "\n" + a.quote, ";"
	}
	return " \t\n" + a.quote, ";,"
}

// beforeCommands ends each guess in a script where another command may start.
func beforeCommands(script string, guesses []guess) []guess {
	slices.SortFunc(guesses, byStart)
	var quotes quoting
	for i, g := range guesses {
		commandStarts := []string{"$(", "`"}
		if quotes.openAt(script, g.start) == "" {
			commandStarts = append(commandStarts, ";", "&", "|")
		}
		for _, opening := range commandStarts {
			before, _, _ := strings.Cut(guesses[i].of(script), opening)
			guesses[i].end = g.start + len(before)
		}
	}
	return slices.DeleteFunc(guesses, func(g guess) bool { return g.start == g.end })
}

// closingQuote returns the offset of the first quote that is not escaped, or else the end of the text.
func closingQuote(text string, from int, quote string) int {
	for i := from; i < len(text); i++ {
		if strings.HasPrefix(text[i:], quote) {
			return i
		}
		if text[i] == '\\' && quote == `"` {
			i++
		}
	}
	return len(text)
}

// quoting follows the quotation marks of a text, from left to right.
type quoting struct {
	read int
	open string
}

func (q *quoting) openAt(text string, offset int) string {
	for ; q.read < offset; q.read++ {
		c := text[q.read : q.read+1]
		switch {
		case c == q.open:
			q.open = ""
		case q.open == "" && (c == `"` || c == `'`):
			q.open = c
		}
	}
	return q.open
}
