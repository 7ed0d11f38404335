package secret

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

// Text masks a message, such as an error or a server's standard error. A message
// is never compared or approved, so more is masked in it than in a definition.
func (r *Redactor) Text(text string) string {
	// Only the start of a message is shown, and guessing is slow.
	const guessedAtMost = 64 << 10
	text = plainMessage(text)
	found := secretsIn(text, r.learnt.echoes())
	start := text[:min(len(text), guessedAtMost)]
	for _, g := range slices.Concat(assignedValues(start, place{}), passwordsIn(start), randomWordsIn(start)) {
		// The sentence goes on after the value.
		value, _, _ := strings.Cut(g.of(text), " ")
		g.end = g.start + len(value)
		if isCredentialInMessage(g, text) {
			found = append(found, echo{span: g.span})
		}
	}
	return replace(text, found, plainStandIn)
}

// Known replaces only the values that were learnt. It is for a short fact that is
// compared and has no digest, such as an issuer, in which a guess could hide a change.
func (r *Redactor) Known(text string) string {
	return replace(text, r.learnt.echoes().find(text), plainStandIn)
}

func plainStandIn(e echo) string {
	if e.secret == nil {
		return mark
	}
	return e.secret.standIn
}

// isCredentialInMessage leaves the words of "invalid token: it expired at 12:00" alone.
func isCredentialInMessage(g guess, text string) bool {
	value := g.of(text)
	if strings.Contains(value, mark) {
		return false
	}
	return isRandom(value) || g.sure && isLiteral(value) && (!isOrdinary(value) || strings.HasPrefix(text[g.end:], "@"))
}

// JSON masks known values and token shapes in the strings of a JSON text, however
// they are escaped, and keeps its lines. A number is masked only if it holds a
// known credential. The result is for [Redactor.Seal] or [Plain] to finish.
func (r *Redactor) JSON(text string) string {
	index := r.learnt.echoes()
	if len(secretsIn(text, index)) == 0 && !hasNeedlessEscape(text, index) {
		return text
	}
	masked, renamed := rewriteJSON(text, index, r.standIn)
	// One reference may stand for two spellings, which as keys must stay apart.
	if renamed && !jsontext.Value(masked).IsValid() {
		masked, _ = rewriteJSON(text, index, r.tag)
	}
	return masked
}

// Credentials masks only the values that are surely credentials, in JSON that a host has to go on working with.
func (r *Redactor) Credentials(text string) string {
	_, _, index := r.learnt.indexes()
	return withoutIndexed(text, index)
}

// CredentialsInError also masks those that might be names, since a host does not use an error's words.
func (r *Redactor) CredentialsInError(text string) string {
	_, index, _ := r.learnt.indexes()
	return withoutIndexed(text, index)
}

func withoutIndexed(text string, index *echoIndex) string {
	if index == nil || len(index.find(text)) == 0 && !hasNeedlessEscape(text, index) {
		return text
	}
	found := false
	masked, _ := rewriteJSON(text, index, func(hidden string, secret *known) string {
		if secret == nil {
			return hidden
		}
		found = true
		return mark
	})
	if !found {
		return text
	}
	return masked
}

// IsGenerated reports whether a word looks like an id or a key, and so says nothing.
func IsGenerated(word string) bool { return isRandom(word) }

// Definition masks a definition as [Redactor.JSON] does. Its name is read afresh from the member called identifier.
func (r *Redactor) Definition(d schemas.Definition, identifier string) schemas.Definition {
	masked := r.JSON(d.JSON)
	if masked != d.JSON && identifier != "" {
		d.Name = gjson.Get(masked, identifier).Str
	}
	d.JSON = masked
	return d
}

// standIn returns what replaces a secret in JSON.
func (r *Redactor) standIn(hidden string, secret *known) string {
	if secret != nil && secret.standIn != mark {
		return secret.standIn
	}
	return r.tag(hidden, secret)
}

func (r *Redactor) tag(hidden string, secret *known) string {
	r.tagged.Store(true)
	return identify(hidden, secret == nil || secret.origin == fromLaunch).tag()
}

// secretsIn finds known values, and tokens, which have no secret.
func secretsIn(text string, index *echoIndex) []echo {
	found := index.find(text)
	for _, token := range tokensIn(text) {
		found = append(found, echo{span: token})
	}
	return found
}

// hasNeedlessEscape reports whether JSON escapes a character that a secret may
// have, in a way that a search of the undecoded text would not match.
func hasNeedlessEscape(text string, index *echoIndex) bool {
	for {
		i := strings.IndexByte(text, '\\')
		if i < 0 || i+2 > len(text) {
			return false
		}
		if text[i+1] == '/' {
			return true
		}
		if text[i+1] == 'u' && i+6 <= len(text) {
			code, _ := strconv.ParseUint(text[i+2:i+6], 16, 16)
			if mayBeInSecret(code, index) {
				return true
			}
		}
		text = text[i+2:]
	}
}

func mayBeInSecret(code uint64, index *echoIndex) bool {
	if code >= utf8.RuneSelf {
		return index != nil && slices.Contains(index.uses[utf8.RuneSelf:], true)
	}
	c := byte(code)
	return is(c, anyBase64|dot) || strings.IndexByte(" :@%", c) >= 0 || index != nil && index.uses[c]
}

// rewriteJSON replaces the secrets in each string and number, and reports whether that renamed a member.
func rewriteJSON(text string, index *echoIndex, standIn func(hidden string, secret *known) string) (masked string, renamed bool) {
	rewrite := func(value string, found []echo) string {
		return replace(value, found, func(e echo) string { return standIn(e.of(value), e.secret) })
	}
	var out []byte
	done := 0
	dec := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	for {
		start := int(dec.InputOffset())
		token, err := dec.ReadToken()
		if err != nil {
			// Nothing is left of valid JSON. The rest of a broken text may yet be quoted in an error.
			rest := text[start:]
			return string(out) + text[done:start] + rewrite(rest, secretsIn(rest, index)), renamed
		}
		if token.Kind() != '"' && token.Kind() != '0' {
			continue
		}
		value := token.String()
		found := secretsIn(value, index)
		if token.Kind() == '0' {
			found = slices.DeleteFunc(found, func(e echo) bool { return e.secret == nil || !e.secret.inNumbers })
		}
		if len(found) == 0 {
			continue
		}
		renamed = renamed || isMemberName(dec)
		start += strings.IndexAny(text[start:], `"-0123456789`)
		out = append(out, text[done:start]...)
		out, _ = jsontext.AppendQuote(out, rewrite(value, found))
		done = int(dec.InputOffset())
	}
}

// isMemberName reports whether the token that was just read is the name of an object's member.
func isMemberName(dec *jsontext.Decoder) bool {
	kind, length := dec.StackIndex(dec.StackDepth())
	return kind == '{' && length%2 == 1
}

// replace puts a stand-in in the place of each secret. Of those that start together, the longest
// known value wins, so that the digest of a definition never depends on what a reference holds.
func replace(text string, found []echo, standIn func(echo) string) string {
	if len(found) == 0 {
		return text
	}
	rank := func(e echo) int {
		if e.secret == nil {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(found, func(a, b echo) int { return cmp.Or(a.start-b.start, rank(a)-rank(b), b.end-a.end) })
	var out strings.Builder
	done := 0
	for _, e := range found {
		overlaps := e.start < done
		e.start = max(e.start, done)
		// A scrap that sticks out of a masked value, such as a closing bracket or padding, tells nothing.
		if e.end <= done || overlaps && e.end-done < minEcho {
			continue
		}
		out.WriteString(text[done:e.start])
		out.WriteString(standIn(e))
		done = e.end
	}
	return out.String() + text[done:]
}
