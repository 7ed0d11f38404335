package secret

import (
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"mcppol.dev/mcppol/schemas"
)

// minEcho is the shortest value that is looked for anywhere in what a server says. Shorter ones would match parts
// of ordinary words and mangle definitions, so a credential down to minCredential counts only where it stands alone.
const (
	minEcho       = 6
	minCredential = 4
)

// keywords are the words of MCP and JSON Schema. A value such as "default" is no
// echo where they occur, and replacing it would change what a definition means.
var keywords = strings.Join(schemas.Vocabulary(), " ") + " requiredScopes permissions complete supportedVersions"

// origin is how a secret came to be known.
type origin uint8

const (
	// fromLaunch is a guess at a literal in a launch, so what it hides gets a digest.
	fromLaunch origin = iota
	// fromReference is all or part of what a reference or a variable holds. That
	// differs between machines and is not pinned, so it gets no digest.
	fromReference
	// fromSignIn is a token, code or key. It gets no digest, and a refresh replaces it.
	fromSignIn
)

// known is a value that must not be shown.
type known struct {
	value, standIn string
	origin         origin
	// inNumbers is set for a credential, which is replaced even where that turns a JSON number into a string.
	inNumbers bool
	// isSure marks what can be nothing but a credential.
	isSure bool
	// isOnlyValue has it looked for only where a password stands, since it may be a name as well.
	isOnlyValue bool
}

// Learn makes standIn replace value, in the encodings in which a server might echo it.
// The stand-in is "[redacted]" for a credential, or else the reference that gave the
// value. A plain setting behind a reference with a plain name is left alone.
func (r *Redactor) Learn(value, standIn string) {
	switch {
	case standIn == mark:
		r.learnt.add(known{value: value, standIn: mark, origin: fromSignIn, inNumbers: true, isSure: true})
	case strings.HasPrefix(standIn, "["):
		r.learnt.add(known{value: value, standIn: standIn, origin: fromReference})
	default:
		r.learnReference(value, standIn, isSetting(value))
	}
}

// LearnVariables learns the variables that a server is handed from a file or from
// mcppol's own environment. Those that are ordinary by both name and value are left alone.
func (r *Redactor) LearnVariables(values map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := values[name]
		r.learnReference(value, "${"+name+"}", isOrdinary(value) && len(guessesIn(nil, value, place{})) == 0)
	}
	m := r.newMasker(fromReference)
	m.references = nil
	m.values("", values)
}

// LearnFrom learns the values that another has met outside the launch's own text.
func (r *Redactor) LearnFrom(other *Redactor) {
	other.learnt.mu.Lock()
	values := other.learnt.inOrder()
	other.learnt.mu.Unlock()
	for _, k := range values {
		if k.origin != fromLaunch {
			r.learnt.add(k)
		}
	}
}

func (r *Redactor) learnReference(value, reference string, looksOrdinary bool) {
	level := secrecyOf(reference)
	k := known{value: value, standIn: reference, origin: fromReference, inNumbers: level >= endsInSecret, isSure: level >= endsInSecret && isLiteral(value)}
	if level == plainName && looksOrdinary || level == mentionsSecret && number().MatchString(value) {
		r.learnt.spare(k)
		return
	}
	r.learnt.add(k)
}

// memory is what a redactor has learnt.
type memory struct {
	mu     sync.Mutex
	values map[string]known
	// order lists the values as they were learnt, since the first wins a spelling that two share.
	order []string
	// signIns lists those of them that came from signing in.
	signIns []string
	// spared holds the stand-in of each value that was judged ordinary.
	spared map[string]string
	// index is built when it is first needed after a change, and so are those of the sure values alone, for errors and for all else.
	index, errorIndex, sureIndex *echoIndex
}

// credential learns a text that was masked, and the parts of a password pair or a cookie.
func (m *memory) credential(value string, from origin, isSure bool) {
	// Unless numbers is set, a plain number is taken for a setting.
	learn := func(part string, numbers bool) {
		k := known{value: part, standIn: mark, origin: from, inNumbers: numbers, isSure: isSure && numbers}
		if !numbers && number().MatchString(part) {
			m.spare(k)
		} else {
			m.add(k)
		}
	}
	learn(value, true)
	decoded, err := base64.StdEncoding.DecodeString(value)
	if err == nil && strings.Contains(string(decoded), ":") {
		value = string(decoded)
	}
	if user, password, paired := strings.Cut(value, ":"); paired {
		plainUser, _ := url.PathUnescape(user)
		plainPassword, _ := url.PathUnescape(password)
		learn(plainUser+":"+plainPassword, true)
		learn(password, true)
	}
	for cookie := range strings.SplitSeq(value, ";") {
		_, content, _ := strings.Cut(cookie, "=")
		learn(content, false)
	}
	// A scheme that is not known, as in "SSWS X", is masked with its token, which may be echoed alone.
	if _, token, schemed := strings.Cut(value, " "); schemed && !isOrdinary(token) {
		learn(token, false)
	}
}

func isWorthLearning(value string) bool {
	isKeyword := !strings.ContainsAny(value, " \n") && strings.Contains(keywords, value)
	return len(value) >= minCredential && value != mark && !isKeyword
}

func (m *memory) add(k known) {
	if !isWorthLearning(k.value) || len(k.value) < minEcho && !k.inNumbers {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if earlier, exists := m.values[k.value]; exists {
		if k.inNumbers && !earlier.inNumbers || k.isSure && !earlier.isSure {
			earlier.inNumbers, earlier.isSure = earlier.inNumbers || k.inNumbers, earlier.isSure || k.isSure
			m.values[k.value], m.index = earlier, nil
		}
		return
	}
	// A value that looked ordinary has turned up where a credential belongs.
	if standIn, wasSpared := m.spared[k.value]; wasSpared && k.standIn == mark {
		k.standIn = standIn
	}
	if m.values == nil {
		m.values = map[string]known{}
	}
	m.values[k.value], m.index = k, nil
	m.order = append(m.order, k.value)
	if k.origin == fromSignIn {
		m.signIns = append(m.signIns, k.value)
		m.forgetStaleToken()
	}
}

// forgetStaleToken bounds what refreshes add. The first values are the client's own secrets, which stay valid.
func (m *memory) forgetStaleToken() {
	const first, latest = 32, 64
	if len(m.signIns) <= first+latest {
		return
	}
	stale := m.signIns[first]
	m.signIns = slices.Delete(m.signIns, first, first+1)
	m.order = slices.DeleteFunc(m.order, func(value string) bool { return value == stale })
	delete(m.values, stale)
}

// spare notes a value that is not looked for. If it later proves a credential, it keeps this stand-in.
func (m *memory) spare(k known) {
	if !isWorthLearning(k.value) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.spared == nil {
		m.spared = map[string]string{}
	}
	if _, exists := m.spared[k.value]; !exists {
		m.spared[k.value] = k.standIn
	}
}

func (m *memory) inOrder() []known {
	values := make([]known, len(m.order))
	for i, value := range m.order {
		values[i] = m.values[value]
	}
	return values
}

// echoes returns an index of what is known now, which is nil if nothing is.
func (m *memory) echoes() *echoIndex {
	all, _, _ := m.indexes()
	return all
}

func (m *memory) indexes() (all, inErrors, sure *echoIndex) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.index == nil && len(m.order) > 0 {
		m.index, m.errorIndex, m.sureIndex = newEchoIndex(m.inOrder()), nil, nil
		if values := slices.DeleteFunc(m.inOrder(), func(k known) bool { return !k.isSure }); len(values) > 0 {
			careful := slices.Clone(values)
			for i, k := range values {
				// A password such as "postgres" or "neo4j" may be a part of a name or an id, which the host must get right.
				if leading(k.value, urlSafe|dot) == k.value && (isOrdinary(k.value) || len(k.value) < minEcho) {
					values[i].inNumbers, careful[i].isOnlyValue = false, true
				}
			}
			m.errorIndex, m.sureIndex = newEchoIndex(values), newEchoIndex(careful)
		}
	}
	return m.index, m.errorIndex, m.sureIndex
}
