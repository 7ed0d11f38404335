package secret

import (
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

// This file judges a value by its looks alone.
var (
	// number allows a unit, as in 300000ms. A longer run of digits may be an account or a key.
	number = lazy.Regexp(`^-?\d{1,11}(\.\d{1,6})?[A-Za-z]{0,3}$`)
	// choice matches the values of switches and of settings such as "auth".
	choice = lazy.Regexp(`(?i)^(true|false|yes|no|on|off|none|null|nil|undefined|auto|default|enabled?|disabled?|required|optional` +
		`|allow|deny|ask|always|never|include|omit|same-origin|oauth2?|oidc|bearer|basic|keychain|keyring|env|stdin)$`)
	// filePath does not match a base64 key that happens to start with a slash.
	filePath = lazy.Regexp(`^((~|\.\.?)[/\\]|[A-Za-z]:[/\\]|\\\\|/\.?[A-Za-z][a-z._-]*\d?(/|$)|/$)` +
		`|^[\w./\\-]+\.(json|pem|key|crt|cer|p8|p12|pfx|txt|env|ya?ml|toml|ini|conf)$`)
	// indirect matches a value that says where a secret is kept: a variable or command in any syntax, or a vault's address.
	indirect = lazy.Regexp(`^(\$[A-Z_][A-Z\d_]*|\$env:\w+|%\w+%)$|\$\{.*\}|\$\(|\{\{.*\}\}|^\{[\w:./~ -]*\}$|^` + "`" +
		`|^(?i:[a-z][a-z\d+.-]*://[^@]*$|(env|file|vault|secret|keychain|keyring|ssm|exec|cmd):|arn:|@Microsoft\.KeyVault|projects/.*/secrets/)`)
	// blank matches what people write where a secret is to go.
	blank = lazy.Regexp(`^<.*>$|^\[.*\]$|\.\.\.|…|\*\*\*|(?i:xxxxx|(^|[_ -])xxx+$)|^[A-Z]+(_[A-Z]+)+$`)

	// A value with one of blankWords, or with nothing but fillerWords, is a placeholder.
	blankWords = []string{
		"your", "yours", "here", "example", "placeholder", "changeme", "change", "replace", "replaceme",
		"insert", "paste", "enter", "todo", "tbd", "fixme", "dummy", "sample", "redacted",
	}
	fillerWords = []string{
		"my", "the", "api", "key", "apikey", "token", "secret", "password", "pass", "access",
		"user", "username", "not", "needed", "set", "unused", "empty", "test", "fake", "demo",
	}
)

// isLiteral reports whether a value that stands where a credential belongs can only be the credential itself.
func isLiteral(value string) bool {
	const shortest = 4
	switch {
	case len(value) < shortest || strings.Trim(value, value[:1]) == "":
		return false
	case choice().MatchString(value) || filePath().MatchString(value) || indirect().MatchString(value) || blank().MatchString(value):
		return false
	case isRandom(value):
		return true
	}
	words := wordsOf(value)
	if slices.ContainsFunc(words, func(word string) bool { return slices.Contains(blankWords, word) }) {
		return false
	}
	hasOwnWord := slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(fillerWords, word) })
	return hasOwnWord || strings.ContainsAny(value, "0123456789")
}

// isSetting reports whether a value is a number, or a word or two such as "production" or "us-east-1".
func isSetting(value string) bool {
	const longest = 14
	if number().MatchString(value) {
		return true
	}
	return len(value) <= longest && leading(value, urlSafe|dot) == value && isWorded(value)
}

// isOrdinary also allows a name of up to three words, and a path, an address or a list that is made of words.
func isOrdinary(value string) bool {
	isPhrase := len(wordsOf(value)) <= 3 && leading(value, urlSafe) == value
	return isSetting(value) || (isPhrase || strings.ContainsAny(value, "/.,")) && isWorded(value)
}

// isWorded reports whether a value has only plain words, short numbers and the punctuation of addresses.
func isWorded(value string) bool {
	if strings.ContainsAny(value, "!#$%^*") || slices.ContainsFunc(wordsOf(value), isSecretWord) || isJumbled(value) {
		return false
	}
	parts := runsOf(value, alphanumeric)
	for _, at := range parts {
		part := at.of(value)
		isWord := len(part) <= 14 && leading(part, letter) == part
		isNumber := len(part) <= 5 && leading(part, digit) == part
		if !isWord && !isNumber && len(part) > len("k8s") {
			return false
		}
	}
	return len(parts) > 0
}
