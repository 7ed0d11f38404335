package secret

import (
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

var (
	// secretWord matches a word of a name that may stand for a secret. Many may end a run-together name, as in DBPASS.
	secretWord = lazy.Regexp(`(tokens?|secrets?|passw(or)?ds?|pass(phrase|code)?|pwd|keys?|credentials?|authorization|cookies?|sess(ion)?id)$` +
		`|^(secret|passw(or)?d|apikey)` +
		`|^((db|admin|root|user)?pw|pat|(basic|proxy|http)?auth|bearer|jwt|sig|signature|session|sid|creds?|psk|t?otp|mnemonic|phrase|salt|hmac)$`)
	// innocentWord matches the words that only look like those.
	innocentWord = lazy.Regexp(`^((by|com|sur|tres|under|over)pass|(mon|tur|hot|don|hoc|joc|whis|val)keys?|oldpwd|secretar.*|secretsmanager|passwordless)$`)
	// credentialName matches the run-together words of a name that can stand for nothing but a credential.
	credentialName = lazy.Regexp(`(token|secret|passw(or)?d|pass(phrase|code)?|pwd|authorization|cookie|credentials?|psk|jwt|mnemonic` +
		`|(api|access|private|secret|auth|master|signing|encryption|license|admin|service|role|account|subscription|app)key)s?$`)

	// A name that ends in one of settingWords, or starts with one of settingPrefixes, is about a secret and is not one.
	settingWords = slices.Concat(placeWords, []string{
		"urls", "files", "paths", "names", "env", "var", "vars", "variable", "id", "ids", "arn", "region", "header",
		"prefix", "format", "count", "size", "length", "expiry", "ms", "seconds", "scope", "issuer", "audience", "cmd",
	})
	// Those of them under which nobody writes the secret itself.
	placeWords = []string{
		"url", "uri", "endpoint", "host", "port", "file", "path", "dir", "sock", "mode", "type", "method", "name",
		"user", "username", "enabled", "timeout", "ttl", "limit", "command", "helper", "provider", "scopes",
	}
	settingPrefixes = []string{"no", "max", "min", "num", "use", "skip", "disable", "enable", "require", "allow", "public"}
)

// wordsOf splits a name such as X-API-Key, DB_PASS or clientSecret into lower-case words.
func wordsOf(name string) []string {
	var spaced strings.Builder
	for i := range len(name) {
		if i > 0 && is(name[i], upper) && is(name[i-1], lower|digit) {
			spaced.WriteByte(' ')
		}
		spaced.WriteByte(name[i])
	}
	return strings.FieldsFunc(strings.ToLower(spaced.String()), func(r rune) bool { return r < 'a' || r > 'z' })
}

// secrecy is what a name says of its value.
type secrecy int

const (
	// plainName says nothing: PORT, AUTH_URL.
	plainName secrecy = iota
	// mentionsSecret has a secret word before its end: TOKEN_FOR_CI, SESSION_DURATION.
	mentionsSecret
	// endsInSecret may still be a setting: --key, AUTH.
	endsInSecret
	// namesCredential can be nothing else: API_KEY, DBPASS.
	namesCredential
)

// secrecyOf judges the name of a header, variable, flag, parameter or field.
func secrecyOf(name string) secrecy {
	words := wordsOf(name)
	if !slices.ContainsFunc(words, isSecretWord) || slices.Contains(settingPrefixes, words[0]) {
		return plainName
	}
	last := words[len(words)-1]
	joined := strings.Join(words, "")
	switch {
	case strings.HasSuffix(joined, "sessionid") || strings.HasSuffix(joined, "secretid"):
		return endsInSecret
	case slices.Contains(settingWords, last):
		return plainName
	case !isSecretWord(last) || slices.Contains(words, "public") || slices.Contains(words, "publishable"):
		return mentionsSecret
	case last == "pat" || credentialName().MatchString(joined):
		return namesCredential
	}
	return endsInSecret
}

func isSecretWord(word string) bool {
	return secretWord().MatchString(word) && !innocentWord().MatchString(word)
}

// isAboutSecret reports whether a name has a secret word, and may hold the secret although it need not, as AUTH_HEADER does.
func isAboutSecret(name string) bool {
	words := wordsOf(name)
	return slices.ContainsFunc(words, isSecretWord) && !slices.Contains(placeWords, words[len(words)-1])
}
