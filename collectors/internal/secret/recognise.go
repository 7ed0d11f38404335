package secret

import (
	"regexp"
	"slices"
	"strings"
)

var (
	wordBreak = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	notLetter = regexp.MustCompile(`[^a-z]+`)
	// A secret word may end a run-together name, as in PGPASSWORD.
	secretWord = regexp.MustCompile(`(token|secret|passw(or)?d|passphrase|apikey|accesskey|privatekey|credentials?|authorization|cookie)$|^(key|pass|pwd|pat|auth|bearer|jwt|sig|signature|session|creds)$`)
	// A name that ends in one of these is about a secret, and is not one.
	settingWords = []string{"url", "uri", "endpoint", "host", "port", "file", "path", "dir", "sock", "mode", "type", "method", "name", "user", "username", "enabled", "timeout", "ttl", "limit", "command", "helper", "provider", "scopes"}
	// plainValue matches switches, and the paths of key files.
	plainValue = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|none|0|1|(~|\.\.?)?/[\w./ -]*\.\w{2,5})?$`)

	scheme     = regexp.MustCompile(`(?i)^(bearer|basic|token|apikey) +`)
	userInfo   = regexp.MustCompile(`://([^/\s]+)@`)
	assignment = regexp.MustCompile(`(?:^|\s)--?([A-Za-z][\w-]*) +|([A-Za-z][\w.-]*)\\?["']?(?:=|: *)`)
	// assigned stops at shell syntax, so that redaction cannot hide a changed command.
	assigned = regexp.MustCompile(`^\\?"([^"\\]*)|^'([^']*)|^((?i:bearer |basic |token )?(?:\$\{[^}]*\}|\{\w+:[^}]*\}|[^\s"'&;,|<>(){}` + "`" + `])+)`)
	shaped   = regexp.MustCompile(`\b(?:gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|[sr]k[-_](?:live_|test_)?[\w-]*\d[\w-]{15,}|sk-[\w-]{32,}|xox[a-z]-[\w-]{10,}|(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{30,}|(?:npm|hf|ntn|lin_api)_[A-Za-z0-9]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)|(?i:bearer) +([\w.~+/=-]{8,})`)
)

// isSecretName reports whether a header, variable, flag or parameter of this name holds a credential.
func isSecretName(name string) bool {
	words := strings.Fields(notLetter.ReplaceAllString(strings.ToLower(wordBreak.ReplaceAllString(name, "$1 $2")), " "))
	return name != "PWD" && len(words) > 0 && words[0] != "no" && !slices.Contains(settingWords, words[len(words)-1]) &&
		slices.ContainsFunc(words, secretWord.MatchString)
}

// span is a credential's place in a text.
type span struct{ start, end int }

// find returns the credentials inside a text such as a URL, a command line or a piece of JSON.
func find(text string) (spans []span) {
	for _, match := range userInfo.FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, span{match[2], match[3]})
	}
	for _, match := range assignment.FindAllStringSubmatchIndex(text, -1) {
		name, rest := lastGroup(match), text[match[1]:]
		value := assigned.FindStringSubmatchIndex(rest)
		if value != nil && isSecretName(text[name.start:name.end]) && !strings.HasPrefix(rest, "//") && !strings.HasPrefix(rest, "--") {
			spans = append(spans, span{match[1] + lastGroup(value).start, match[1] + lastGroup(value).end})
		}
	}
	for _, match := range shaped.FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, lastGroup(match))
	}
	slices.SortStableFunc(spans, func(a, b span) int { return a.start - b.start })
	return spans
}

// lastGroup returns the last group that took part in a match, or else the whole match.
func lastGroup(match []int) span {
	i := len(match) - 2
	for match[i] < 0 {
		i -= 2
	}
	return span{match[i], match[i+1]}
}
