package secret

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

// guess is a part of a launch's text that may be a credential. A wrong guess
// costs little, since the text is still compared, so the rules are generous.
type guess struct {
	span
	// sure is set if nothing but a credential belongs there.
	sure bool
}

func byStart(a, b guess) int { return a.start - b.start }

// place is what is known of a text from where it stands.
type place struct {
	// name is the variable, header, flag or field whose value the text is.
	name string
	// script marks a command line, in which masking must not hide the next command.
	script bool
	// line is the command line of which the text is a word, or nil.
	line *commandLine
}

// inReference stands for each byte of a reference while the text around it is searched.
const inReference = "\x00"

var (
	authScheme = lazy.Regexp(`(?i)^(bearer|basic|token|apikey) +`)
	// betweenReferences matches the glue in ${USER}:${PASS} and in a=${A}; b=${B}.
	betweenReferences = lazy.Regexp(`^\W*([\w-]+=)?$`)

	// fallback matches the default in ${NAME:-default}.
	fallback = lazy.Regexp(`:-([^}]+)\}$`)
	// looksLikeName matches a header's name, such as X-Api-Key.
	looksLikeName = lazy.Regexp(`^[A-Za-z]+(-[A-Za-z]+)*$`)
	// userInfo may be a token by itself, with no password.
	userInfo = lazy.Regexp(`://([^/\s]+)@`)
	// In a URL's password, people often leave a slash or an @ unescaped.
	urlPassword = lazy.Regexp(`([A-Za-z][\w+.-]*)://[^/\s:@]*:([^\s"']+)@[\w\[\x00/]`)
	webScheme   = lazy.Regexp(`(?i)^(\w+\+)?(https?|wss?|git|ssh|oci|docker)$`)
	port        = lazy.Regexp(`^[\d\x00]*[/?#\\]`)
	// dsnPassword matches root:X@tcp(host)/db, root:X@/db and root:X@host:3306, but not image:tag@sha256:digest.
	dsnPassword = lazy.Regexp(`(?:^|[\s="'])([\w.\x00-]+):([^\s/"'][^\s"']*)@` +
		`(?:\w*\(|/|(?:[A-Za-z\x00][\w.\x00-]*|\d+(?:\.\d+){3})(?::[\d\x00]+)?(?:$|[\s/?"']))`)
	// oraclePassword matches jdbc:oracle:thin:scott/X@host.
	oraclePassword = lazy.Regexp(`(?i)\boracle:\w+:[\w$#\x00]+/(\S+)@`)
	// notUsers start an address or a package's name, as in npm:name@latest.
	notUsers = []string{"npm", "jsr", "pypi", "pkg", "github", "gitlab", "bitbucket", "git", "workspace", "file", "mailto", "sip"}

	userFlag     = lazy.Regexp(`^(-u|-U|--([a-z]+-)?(user|login))$`)
	userAndValue = lazy.Regexp(`(?:^|\s)(?:-u|-U|--(?:[a-z]+-)?(?:user|login))[= ]+["']?([^\s"']+)`)
	// joinedUser matches -uadmin:X, which could also be another flag.
	joinedUser  = lazy.Regexp(`(?:^|\s)-[uU]([\w.@-]+:[^\s"']+)`)
	bearerValue = lazy.Regexp(`(?i)\bbearer +([\w.~+/=-]{8,})`)
)

// guessesIn returns the literal parts of a text that may be credentials. They may overlap.
func guessesIn(references *regexp.Regexp, text string, at place) []guess {
	if text == "" {
		return nil
	}
	referred := referencesIn(references, text)
	blanked := []byte(text)
	for _, reference := range referred {
		copy(blanked[reference.start:], strings.Repeat(inReference, reference.end-reference.start))
	}
	whole := candidatesIn(string(blanked), at)
	if len(referred) == 0 {
		return whole
	}
	var literal []guess
	for _, g := range whole {
		literal = append(literal, g.without(referred, text)...)
	}
	for _, reference := range referred {
		if value, given := fallbackOf(reference, text); given {
			name := text[reference.start:value.start]
			literal = append(literal, shifted(candidatesIn(value.of(text), place{name: name}), value.start)...)
		}
	}
	return literal
}

func candidatesIn(text string, at place) []guess {
	found := slices.Concat(assignedValues(text, at), passwordsIn(text), userPasswordsIn(text, at))
	found = append(found, cmp.Or(at.line, new(commandLine)).passwordsIn(text, at)...)
	if at.script {
		found = beforeCommands(text, found)
	}
	found = slices.Concat(found, userInfoIn(text), namedValue(text, span{0, len(text)}, at.name), randomWordsIn(text))
	for _, token := range tokensIn(text) {
		found = append(found, guess{token, true})
	}
	for _, match := range bearerValue().FindAllStringSubmatchIndex(text, -1) {
		value := lastGroup(match)
		found = append(found, guess{value, strings.ContainsAny(value.of(text), "0123456789")})
	}
	return found
}

// namedValue returns a value if its name says that it may be a secret. A scheme such as Bearer stays.
func namedValue(text string, value span, name string) []guess {
	level := secrecyOf(name)
	if level == plainName && !isAboutSecret(name) {
		return nil
	}
	value.start += len(authScheme().FindString(value.of(text)))
	written := value.of(text)
	if level == plainName && (isOrdinary(written) || !isLiteral(written) || looksLikeName().MatchString(written)) {
		return nil
	}
	// A short number may be a count, or a switch.
	shortest := 4
	if level == namesCredential {
		shortest = 2
	}
	isCount := number().MatchString(written) && (level == mentionsSecret || len(written) < shortest || strings.HasSuffix(strings.ToLower(name), "tokens"))
	isPath := filePath().MatchString(written) || strings.HasPrefix(written, inReference) && filePath().MatchString(strings.TrimLeft(written, inReference))
	if written == "" || isCount || isPath || choice().MatchString(written) {
		return nil
	}
	looksGenerated := len(written) >= 10 && isJumbled(written)
	return []guess{{value, level == namesCredential || level == endsInSecret && looksGenerated}}
}

func userInfoIn(text string) (found []guess) {
	for _, match := range userInfo().FindAllStringSubmatchIndex(text, -1) {
		info := lastGroup(match)
		for _, part := range aroundHost(text, info.start, info) {
			found = append(found, guess{span: part})
		}
	}
	return found
}

// passwordsIn finds the passwords in URLs and in the like strings of database drivers.
func passwordsIn(text string) []guess {
	if !strings.Contains(text, "@") {
		return nil
	}
	var found []guess
	for _, match := range urlPassword().FindAllStringSubmatchIndex(text, -1) {
		password := lastGroup(match)
		if webScheme().MatchString(text[match[2]:match[3]]) {
			// On the web an @ in a path is common, and the host before it must stay in sight.
			if port().MatchString(password.of(text)) {
				continue
			}
			authority, _, _ := strings.Cut(text[password.start:password.end+1], "/")
			if last := strings.LastIndexByte(authority, '@'); last >= 0 {
				password.end = password.start + last
			}
		}
		for _, part := range aroundHost(text, match[3]+len("://"), password) {
			found = append(found, guess{part, part.start == password.start && !port().MatchString(password.of(text))})
		}
	}
	for _, match := range oraclePassword().FindAllStringSubmatchIndex(text, -1) {
		found = append(found, guess{lastGroup(match), true})
	}
	for _, match := range dsnPassword().FindAllStringSubmatchIndex(text, -1) {
		if !slices.Contains(notUsers, text[match[2]:match[3]]) {
			found = append(found, guess{lastGroup(match), strings.HasSuffix(text[:match[1]], "(")})
		}
	}
	return found
}

func userPasswordsIn(text string, at place) []guess {
	var found []guess
	if userFlag().MatchString(at.name) {
		found = userPassword(text, span{0, len(text)})
	}
	for _, match := range userAndValue().FindAllStringSubmatchIndex(text, -1) {
		found = append(found, userPassword(text, lastGroup(match))...)
	}
	for _, match := range joinedUser().FindAllStringSubmatchIndex(text, -1) {
		for _, password := range userPassword(text, lastGroup(match)) {
			found = append(found, guess{span: password.span})
		}
	}
	return found
}

// userPassword returns the password in admin:X. Docker's 1000:1000 and node:node have none.
func userPassword(text string, pair span) []guess {
	user, password, _ := strings.Cut(pair.of(text), ":")
	if password == "" || password == user || leading(user, digit) == user && user != "" || strings.HasPrefix(password, "//") {
		return nil
	}
	return []guess{{span{pair.end - len(password), pair.end}, !isSetting(password)}}
}

// without returns the parts of a guess that are not references, and the defaults of those that are.
func (g guess) without(references []span, text string) []guess {
	first, _ := slices.BinarySearchFunc(references, g.start, func(s span, start int) int { return s.start - start })
	if first == len(references) || references[first].start >= g.end {
		return []guess{g}
	}
	var parts []guess
	done := g.start
	addLiteral := func(end int) {
		if done < end && !betweenReferences().MatchString(text[done:end]) {
			parts = append(parts, guess{span{done, end}, g.sure && isRandom(text[done:end])})
		}
	}
	for _, reference := range references[first:] {
		if reference.start >= g.end {
			break
		}
		addLiteral(reference.start)
		if value, given := fallbackOf(reference, text); given {
			parts = append(parts, guess{value, g.sure})
		}
		done = reference.end
	}
	addLiteral(g.end)
	return parts
}

func fallbackOf(reference span, text string) (value span, given bool) {
	match := fallback().FindStringSubmatchIndex(reference.of(text))
	if match == nil {
		return span{}, false
	}
	return span{reference.start + match[2], reference.start + match[3]}, true
}

func shifted(guesses []guess, by int) []guess {
	for i := range guesses {
		guesses[i].start += by
		guesses[i].end += by
	}
	return guesses
}

// cover puts one mark in the place of each stretch of guesses.
func cover(text string, guesses []guess) string {
	slices.SortFunc(guesses, byStart)
	var out strings.Builder
	done := 0
	for i, g := range guesses {
		if i == 0 || g.start > done {
			out.WriteString(text[done:g.start])
			out.WriteString(mark)
		}
		done = max(done, g.end)
	}
	return out.String() + text[done:]
}

func referencesIn(references *regexp.Regexp, text string) []span {
	if references == nil {
		return nil
	}
	var spans []span
	for _, at := range references.FindAllStringIndex(text, -1) {
		spans = append(spans, span{at[0], at[1]})
	}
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
