package render

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

// wording is everything in a JSON value that a model could read as words.
type wording struct {
	// passages holds the prose at each place, and places lists those in order.
	passages map[string][]string
	places   []string
	// words are the names and values that are no prose.
	words []string
}

// wordingOf reads the value that stands at a pointer in a definition.
func wordingOf(pointer string, value []byte) *wording {
	w := &wording{passages: map[string][]string{}}
	decoded := gjson.ParseBytes(value).Value()
	path := slices.Collect(jsontext.Pointer(pointer).Tokens())
	if len(path) > 0 && decoded != nil {
		w.readName(path)
	}
	w.read(path, decoded)
	return w
}

func (w *wording) passage(place string) string {
	return strings.Join(distinct(w.passages[place]), "\n\n")
}

// firstRead are the members that say what their holder is.
var firstRead = []string{"title", "description"}

func (w *wording) read(path []string, value any) {
	switch value := value.(type) {
	case map[string]any:
		names := slices.Sorted(maps.Keys(value))
		for _, name := range distinct(slices.Concat(firstRead, names)) {
			if member, has := value[name]; has {
				inner := append(path, name) //nolint:gocritic // A path is never kept, so siblings may share its array.
				w.readName(inner)
				w.read(inner, member)
			}
		}
	case []any:
		for i, element := range value {
			w.read(append(path, strconv.Itoa(i)), element)
		}
	case string:
		w.readText(path, value)
	}
}

func (w *wording) readName(path []string) {
	name := path[len(path)-1]
	_, notAnIndex := strconv.Atoi(name)
	switch {
	case isPhrase(name):
		w.addPassage(asCalled(append(slices.Clone(path[:len(path)-1]), "(name)")), name)
	case notAnIndex != nil && !vocabulary()[name]:
		w.words = append(w.words, name)
	}
}

func (w *wording) readText(path []string, text string) {
	member := ""
	if len(path) > 0 {
		member = path[len(path)-1]
	}
	isProse := slices.Contains(firstRead, member) || member == "instructions"
	switch {
	case text == "" || !isProse && vocabulary()[text]:
	case isProse || isPhrase(text):
		w.addPassage(asCalled(path), text)
	case member == "$ref" && strings.HasPrefix(text, "#/"):
		// The names that it is made of are listed where they are defined.
	default:
		w.words = append(w.words, text)
	}
}

func (w *wording) addPassage(place, text string) {
	if w.passages[place] == nil {
		w.places = append(w.places, place)
	}
	w.passages[place] = append(w.passages[place], text)
}

// asCalled turns a path in a definition into the name that a caller would write.
func asCalled(path []string) string {
	var kept []string
	for i := 0; i < len(path); i++ {
		hasInner := i+1 < len(path)
		switch token := path[i]; {
		case i == 0 && token == "inputSchema" && len(path) > 2:
		case token == "properties" && hasInner:
			i++
			kept = append(kept, path[i])
		case (token == "anyOf" || token == "oneOf" || token == "allOf") && i+2 < len(path):
			i++
		default:
			kept = append(kept, token)
		}
	}
	return strings.Join(kept, ".")
}

// vocabulary holds the words of JSON Schema and MCP themselves, and their usual values, which tell a reviewer nothing.
var vocabulary = sync.OnceValue(func() map[string]bool {
	return setOf(strings.Join(schemas.Vocabulary(), " ") + `
		date-time date time duration email uuid taskSupport forbidden src sizes
		http://json-schema.org/draft-07/schema# https://json-schema.org/draft/2020-12/schema`)
})
