package item

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// span is one value in a JSON text. Its members are found when they are first
// asked for, so that many findings in one definition cost one pass over it.
type span struct {
	text string
	// breaks counts the line breaks before it in the whole text.
	breaks  int
	members map[string]*span
}

// descend follows a JSON pointer as far as it leads, and reports whether that was all the way.
func (s *span) descend(pointer string) (*span, bool) {
	for token := range jsontext.Pointer(pointer).Tokens() {
		inner := s.member(token)
		if inner == nil {
			return s, false
		}
		s = inner
	}
	return s, s.text != ""
}

func (s *span) member(token string) *span {
	if s.members == nil {
		s.split()
	}
	return s.members[token]
}

// split finds an object's members, or a list's elements by index.
func (s *span) split() {
	s.members = map[string]*span{}
	rest := skipSeparators(s.text)
	isObject := strings.HasPrefix(rest, "{")
	if !isObject && !strings.HasPrefix(rest, "[") {
		return
	}
	rest = skipSeparators(rest[1:])
	breaks, counted := s.breaks, 0
	for index := 0; !isAtEnd(rest); index++ {
		var name string
		if isObject {
			end := scalarEnd(rest)
			name = unquote(rest[:end])
			rest = skipSeparators(rest[end:])
		} else {
			name = strconv.Itoa(index)
		}
		start := len(s.text) - len(rest)
		breaks += strings.Count(s.text[counted:start], "\n")
		counted = start
		end := valueEnd(rest)
		s.members[name] = &span{text: rest[:end], breaks: breaks}
		rest = skipSeparators(rest[end:])
	}
}

func appendToken(pointer, token string) string {
	return string(jsontext.Pointer(pointer).AppendToken(token))
}

// leaves calls visit for every key and every scalar in a decoded value.
func leaves(value any, path string, visit func(path string, leaf any, isKey bool)) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range form.SortedNames(value) {
			inner := appendToken(path, key)
			visit(inner, key, true)
			leaves(value[key], inner, visit)
		}
	case []any:
		for i, element := range value {
			leaves(element, appendToken(path, strconv.Itoa(i)), visit)
		}
	default:
		visit(path, value, false)
	}
}

// scalars lists every string, number, boolean and null in a decoded value, as rule.#Field.
func scalars(value any) (fields []Record) {
	leaves(value, "", func(path string, leaf any, isKey bool) {
		if !isKey {
			fields = append(fields, Record{"path": path, "value": exact(leaf)})
		}
	})
	return fields
}

// texts lists every string and key in a decoded value, as rule.#Text.
func texts(value any) (found []Record) {
	leaves(value, "", func(path string, leaf any, _ bool) {
		if text, isText := leaf.(string); isText {
			found = append(found, Record{"path": path, "text": text})
		}
	})
	return found
}
