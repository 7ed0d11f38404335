package hosts

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
)

// editor changes members of a config in JSON or TOML, and leaves every other byte as it is.
// An edit of a member that is not there does nothing, so its user checks the result.
type editor struct {
	text   string
	isTOML bool
}

type span struct{ start, end int }

// spot is one place at which a member is written. TOML repeats a table's key in each header and dotted key below it.
type spot struct {
	// start is where the whole key begins, and key is its segment that names the member.
	start int
	key   span
	// value is zero where the member is only named. elements are those of a list.
	value    span
	elements []span
	// isLine marks a key and value of TOML that no braces surround.
	isLine bool
}

func (e *editor) at(s span) string { return e.text[s.start:s.end] }

func (e *editor) replace(s span, text string) { e.text = e.text[:s.start] + text + e.text[s.end:] }

func (e *editor) spots(keys []string) []spot {
	if e.isTOML {
		return tomlSpots([]byte(e.text), keys)
	}
	standard, _ := hujson.Standardize([]byte(e.text + "\n")) // Text that is broken has no members.
	value := gjson.ParseBytes(standard)
	var found spot
	for _, name := range keys {
		object := value
		value = gjson.Result{}
		for key, inner := range object.ForEach {
			if key.Str == name && object.IsObject() {
				value = inner
				found = spot{start: key.Index, key: spanOf(key), value: spanOf(inner)}
			}
		}
	}
	if !value.Exists() {
		return nil
	}
	if value.IsArray() {
		for _, element := range value.ForEach {
			found.elements = append(found.elements, spanOf(element))
		}
	}
	return []spot{found}
}

func spanOf(value gjson.Result) span { return span{value.Index, value.Index + len(value.Raw)} }

func tomlSpots(text []byte, wanted []string) (spots []spot) {
	spanOf := func(n *unstable.Node) span { return span{int(n.Raw.Offset), int(n.Raw.Offset + n.Raw.Length)} }
	var visit func(n *unstable.Node, keys []string, isLine bool) []string
	visit = func(n *unstable.Node, keys []string, isLine bool) []string {
		keys, start := slices.Clone(keys), 0
		for parts := n.Key(); parts.Next(); {
			key := spanOf(parts.Node())
			if start == 0 {
				start = key.start
			}
			if keys = append(keys, string(parts.Node().Data)); !slices.Equal(keys, wanted) {
				continue
			}
			found := spot{start: start, key: key, isLine: isLine}
			if n.Kind == unstable.KeyValue && parts.IsLast() {
				found.value = span{len(text) - len(bytes.TrimLeft(text[key.end:], " \t=")), spanOf(n).end}
				for elements := n.Value().Children(); n.Value().Kind == unstable.Array && elements.Next(); {
					found.elements = append(found.elements, spanOf(elements.Node()))
				}
			}
			spots = append(spots, found)
		}
		if n.Kind == unstable.KeyValue && n.Value().Kind == unstable.InlineTable {
			for members := n.Value().Children(); members.Next(); {
				visit(members.Node(), keys, false)
			}
		}
		return keys
	}
	var parser unstable.Parser
	parser.Reset(text)
	var table []string
	for parser.NextExpression() {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			visit(expression, table, true)
		} else {
			table = visit(expression, nil, true)
		}
	}
	return spots
}

// find returns where a member has its value.
func (e *editor) find(keys []string) (spot, bool) {
	for _, s := range e.spots(keys) {
		if s.value.end > 0 {
			return s, true
		}
	}
	return spot{}, false
}

// quote writes a string as both JSON and TOML do.
func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // It came from valid text.
	return string(quoted)
}

func (e *editor) keyOf(name string) string {
	if e.isTOML && !notInName.MatchString(strings.ReplaceAll(name, "-", "")) {
		return name
	}
	return quote(name)
}

func listOf(elements []string) string { return "[" + strings.Join(elements, ", ") + "]" }

// swap gives a member another value, and returns the one that it had. Both are as they are written.
func (e *editor) swap(keys []string, value string) (was string) {
	if s, found := e.find(keys); found {
		was = e.at(s.value)
		e.replace(s.value, value)
	}
	return was
}

func (e *editor) rename(keys []string, name string) {
	for _, s := range slices.Backward(e.spots(keys)) {
		e.replace(s.key, e.keyOf(name))
	}
}

func (e *editor) spaceBefore(offset int) string {
	return e.text[len(strings.TrimRight(e.text[:offset], " \t\r\n")):offset]
}

// lineBreakBefore returns the line break and the indentation before an offset, or "" if that does not begin a line.
func (e *editor) lineBreakBefore(offset int) string {
	space := e.spaceBefore(offset)
	i := strings.LastIndexByte(space, '\n')
	if i < 0 {
		return ""
	}
	return space[len(strings.TrimSuffix(space[:i], "\r")):]
}

// insert adds a member after another of the same object, laid out as that one is.
func (e *editor) insert(after []string, name, value string) {
	s, found := e.find(after)
	if !found {
		return
	}
	gap := e.lineBreakBefore(s.start)
	switch {
	case gap == "" && s.isLine:
		gap = "\n"
	case gap == "":
		gap = ", "
	case !s.isLine:
		gap = "," + gap
	}
	assignment := map[bool]string{true: " = ", false: ": "}[e.isTOML]
	e.replace(span{s.value.end, s.value.end}, gap+e.text[s.start:s.key.start]+e.keyOf(name)+assignment+value)
}

// remove takes a member out, with its comma.
func (e *editor) remove(keys []string) {
	s, found := e.find(keys)
	if !found {
		return
	}
	gone := span{s.start - len(e.spaceBefore(s.start)), s.value.end}
	// A comment may end in a comma, and must not swallow what follows the member.
	lineStart := strings.LastIndexByte(e.text[:gone.start], '\n') + 1
	bare := e.text
	if standard, err := hujson.Standardize([]byte(e.text + "\n")); err == nil {
		bare = string(standard)
	}
	followsComment := bare[lineStart:gone.start] != e.text[lineStart:gone.start] || e.isTOML && strings.Contains(e.text[lineStart:gone.start], "#")
	if followsComment {
		gone.start = s.start
	}
	before := len(strings.TrimRight(bare[:s.start], " \t\r\n")) - 1
	after := s.value.end + len(bare[s.value.end:]) - len(strings.TrimLeft(bare[s.value.end:], " \t\r\n"))
	switch {
	case s.isLine:
		e.replace(gone, "")
	case bare[before] == ',':
		e.replace(gone, "")
		e.replace(span{before, before + 1}, "")
	case bare[after] == ',':
		e.replace(span{after, after + 1}, "")
		fallthrough
	default:
		e.replace(gone, "")
	}
}

// prepend puts elements, as they are written, at the start of a list.
func (e *editor) prepend(keys []string, elements []string) {
	s, found := e.find(keys)
	if !found {
		return
	}
	text := strings.Join(elements, ", ")
	if len(s.elements) > 0 {
		gap := e.lineBreakBefore(s.elements[0].start)
		text = gap + text + map[bool]string{true: ", ", false: ","}[gap == ""]
	}
	e.replace(span{s.value.start + 1, s.value.start + 1}, text)
}

// shift takes the first elements off a list, and returns them as they were written.
func (e *editor) shift(keys []string, count int) (elements []string) {
	s, found := e.find(keys)
	if !found || len(s.elements) < count {
		return make([]string, count)
	}
	for _, element := range s.elements[:count] {
		elements = append(elements, e.at(element))
	}
	rest := e.text[s.elements[count-1].end:]
	if afterComma, has := strings.CutPrefix(strings.TrimLeft(rest, " \t\r\n"), ","); has {
		rest = afterComma
		if len(s.elements) > count && e.lineBreakBefore(s.elements[count].start) == "" {
			rest = strings.TrimLeft(rest, " ")
		}
	}
	e.text = e.text[:s.value.start+1] + rest
	return elements
}
