package schemas

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The parts of a server's code that its entry can let vary.
const (
	VariesCode         = "/code"
	VariesDependencies = "/dependencies"
)

// Varies returns what the entry knowingly leaves unpinned.
func (l Launch) Varies() []string {
	return decoded[[]string](Definition{JSON: string(l.Settings["mcppol.varies"])})
}

// Lets reports whether the entry lets a part of its code vary. The dependencies are a part of the code.
func (l Launch) Lets(part string) bool {
	varies := l.Varies()
	return slices.Contains(varies, part) || slices.Contains(varies, VariesCode)
}

// CheckVaries refuses a place that no server can have.
func CheckVaries(place string) error {
	tokens := tokensOf(place)
	isList := func(kind *ListKind) bool { return kind.Key == tokens[0] }
	switch {
	case !jsontext.Pointer(place).IsValid() || len(tokens) == 0 || slices.Contains(tokens, ""):
	case place == VariesCode, place == VariesDependencies, place == "/instructions", tokens[0] == "serverInfo":
		return nil
	case len(tokens) > 1 && slices.ContainsFunc(PinnedKinds, isList):
		return nil
	}
	return fmt.Errorf(`has %q in varies, which takes "/code", "/dependencies", "/instructions", `+
		`and places such as "/tools/NAME/description" or "/resources/*", with ~1 for a slash in a name`, place)
}

func tokensOf(place string) []string { return slices.Collect(jsontext.Pointer(place).Tokens()) }

// ofContents are the places in a resource that describe what it holds, which is never pinned.
var ofContents = [][]string{{"size"}, {"annotations", "lastModified"}}

// Varying returns the listing with another's values in each place that may vary.
// An approval that takes them from a live listing differs from it only in what is pinned, and an empty surface gives nothing but what is pinned.
func (s Surface) Varying(places []string, other Surface) Surface {
	within := map[string][][]string{}
	for _, place := range places {
		if tokens := tokensOf(place); len(tokens) > 0 {
			within[tokens[0]] = append(within[tokens[0]], tokens[1:])
		}
	}
	s.Instructions = s.Instructions.varying(within["instructions"], other.Instructions)
	s.ServerInfo = s.ServerInfo.varying(within["serverInfo"], other.ServerInfo)
	for _, kind := range PinnedKinds {
		if list := kind.In(&s); list != nil && (kind == Resources || len(within[kind.Key]) > 0) {
			*kind.Of(&s) = list.varying(kind, within[kind.Key], kind.In(&other))
		}
	}
	return s
}

func (l List) varying(kind *ListKind, places [][]string, other *List) *List {
	inside := func(name string) (rests [][]string, isWhole bool) {
		for _, tokens := range places {
			if len(tokens) > 0 && (tokens[0] == "*" || tokens[0] == name) {
				rests, isWhole = append(rests, tokens[1:]), isWhole || len(tokens) == 1
			}
		}
		return rests, isWhole
	}
	namesakes := map[string]Definition{}
	items := make([]Definition, 0, len(l.Items))
	if other != nil {
		for _, d := range slices.Backward(other.Items) {
			namesakes[d.Name] = d
		}
		for _, d := range other.Items {
			if _, isWhole := inside(d.Name); isWhole {
				items = append(items, d)
			}
		}
	}
	hasContents := func(d Definition) bool {
		return strings.Contains(d.JSON, `"size"`) || strings.Contains(d.JSON, `"lastModified"`)
	}
	for _, d := range l.Items {
		rests, isWhole := inside(d.Name)
		if kind == Resources && (hasContents(d) || hasContents(namesakes[d.Name])) {
			rests = append(rests, ofContents...)
		}
		if !isWhole {
			items = append(items, d.varying(rests, namesakes[d.Name]).named(kind, d))
		}
	}
	l.Items = items
	return &l
}

// named puts back the name that a place such as "/tools/NAME/*" has taken away.
func (d Definition) named(kind *ListKind, original Definition) Definition {
	if d.JSON != original.JSON {
		d.JSON = string(grafted(jsontext.Value(d.JSON), jsontext.Value(original.JSON), []string{kind.Identifier}))
	}
	return d
}

func (d Definition) varying(places [][]string, other Definition) Definition {
	if len(places) == 0 {
		return d
	}
	taking := func(from string) string {
		value := jsontext.Value(d.JSON)
		for _, tokens := range places {
			value = grafted(value, jsontext.Value(from), tokens)
		}
		return string(value)
	}
	// One digest covers all that a definition hides, so it holds for as long as a pinned part hides anything.
	if d.Masked != other.Masked && !strings.Contains(taking(""), "[redacted") {
		d.Masked = other.Masked
	}
	if text := taking(other.JSON); !SameJSON(text, d.JSON) {
		d.JSON = text
	}
	return d
}

// grafted returns a value with what another has at a place. Either is empty if it is not there.
func grafted(value, other jsontext.Value, tokens []string) jsontext.Value {
	if len(tokens) == 0 {
		return other
	}
	matches := func(name string) bool { return tokens[0] == "*" || tokens[0] == name }
	if value.Kind() == '[' {
		return graftedElements(value, other, matches, tokens[1:])
	}
	members, others := map[string]jsontext.Value{}, map[string]jsontext.Value{}
	if len(value) > 0 && (value.Kind() != '{' || json.Unmarshal(value, &members) != nil) {
		return value
	}
	if other.Kind() == '{' {
		_ = json.Unmarshal(other, &others) // What cannot be read has nothing to give.
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(members)), slices.Collect(maps.Keys(others))) {
		if matches(name) {
			members[name] = grafted(members[name], others[name], tokens[1:])
		}
	}
	maps.DeleteFunc(members, func(_ string, member jsontext.Value) bool { return len(member) == 0 })
	// A resource's annotations may be there only for their time.
	if len(members) == 0 && (len(value) == 0 || len(other) == 0 && tokens[0] == "lastModified") {
		return nil
	}
	text, _ := json.Marshal(members, json.Deterministic(true)) // They were just read as JSON.
	return text
}

// graftedElements keeps a list's length, so an element that varies as a whole is null in a lock.
func graftedElements(value, other jsontext.Value, matches func(string) bool, rest []string) jsontext.Value {
	var elements, others []jsontext.Value
	if json.Unmarshal(value, &elements) != nil {
		return value
	}
	_ = json.Unmarshal(other, &others) // What is no list has nothing to give.
	others = append(others, make([]jsontext.Value, len(elements))...)
	for i := range elements {
		if matches(strconv.Itoa(i)) {
			elements[i] = grafted(elements[i], others[i], rest)
		}
	}
	text, _ := json.Marshal(elements) // An empty value is written as null.
	return text
}
