package item

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/engine/internal/jsonschema/argument"
	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

// A model reads a whole schema, so one that accepts no more than before can still say something new.
// Whatever is not known here to be mere structure counts as text.

// wordingChange is what a schema says differently, apart from what it accepts.
type wordingChange struct {
	newText, lostText, otherDefault, otherHeader bool
}

// compareWordings passes over the descriptions and titles in recorded, which are changes of their own.
func compareWordings(before, after any, recorded map[string]bool) wordingChange {
	numbers := map[placeName]int{}
	was, is := wordingOf(before, numbers), wordingOf(after, numbers)
	var change wordingChange
	stillSaid := map[statement]bool{}
	for said := range is.statements {
		stillSaid[said.anywhereInArgument()] = true
		if was.statements[said] || change.noteSetting(said) {
			continue
		}
		if !said.isProse() || !recorded[said.text] {
			change.newText = true
		}
	}
	for said := range was.statements {
		if is.statements[said] || change.noteSetting(said) {
			continue
		}
		// A warning could otherwise be dropped by respelling the schema around it.
		isLost := is.arguments[said.argument] && !stillSaid[said.anywhereInArgument()]
		if isLost && !recorded[said.text] && was.mayWarn(said) {
			change.lostText = true
		}
	}
	return change
}

// mayWarn reports whether a statement could be holding back a model, a host or a validator.
func (w wording) mayWarn(said statement) bool {
	switch said.keyword {
	case "", "examples", "$comment", "$schema", "$id", "id", "$anchor":
		return false
	case "$ref":
		return w.leadsToWarning(said.text)
	}
	return true
}

// leadsToWarning errs towards yes for a reference that is no pointer, or that leads to another.
func (w wording) leadsToWarning(reference string) bool {
	if answer, known := w.warningBehind[reference]; known {
		return answer
	}
	target := referredTo(w.root, reference)
	answer := target == nil
	for said := range wordingOf(target, map[placeName]int{}).statements {
		answer = answer || said.keyword == "$ref" || w.mayWarn(said)
	}
	w.warningBehind[reference] = answer
	return answer
}

// referredTo returns what a $ref such as "#/$defs/a" points to in a decoded schema, or nil for any other.
func referredTo(root any, reference string) any {
	fragment, isLocal := strings.CutPrefix(reference, "#")
	pointer := jsontext.Pointer(fragment)
	if !isLocal || !pointer.IsValid() {
		return nil
	}
	target := root
	for token := range pointer.Tokens() {
		members, _ := target.(map[string]any)
		elements, _ := target.([]any)
		target = members[token]
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(elements) {
			target = elements[i]
		}
	}
	return target
}

// noteSetting reports whether a statement that only one side makes is a default or a header.
func (c *wordingChange) noteSetting(said statement) bool {
	switch said.keyword {
	case argument.DefaultKeyword:
		c.otherDefault = true
	case argument.HeaderKeyword:
		c.otherHeader = true
	default:
		return false
	}
	return true
}

// statement is something that a schema says. A name, a value or a pattern means the same wherever it stands, and has only
// its text. Anything else is said of one place, since "leave this on" is new when it moves to another argument.
type statement struct {
	position
	keyword, text string
}

// anywhereInArgument returns the statement without its exact place.
func (s statement) anywhereInArgument() statement {
	s.position = position{argument: s.argument}
	return s
}

func (s statement) isProse() bool { return s.keyword == "description" || s.keyword == "title" }

// position is a place in a schema, and the argument that it belongs to. Each is a number, so that depth does not lengthen it.
type position struct {
	place, argument int
	// isShared marks a place among the definitions, which any argument may refer to.
	isShared bool
}

// placeName identifies a place or an argument by the one around it.
type placeName struct {
	outer         int
	keyword, name string
}

type wording struct {
	root       any
	statements map[statement]bool
	arguments  map[int]bool
	numbers    map[placeName]int
	// warningBehind remembers the answers of leadsToWarning.
	warningBehind map[string]bool
}

func wordingOf(schema any, numbers map[placeName]int) wording {
	w := wording{
		root:          schema,
		statements:    map[statement]bool{},
		arguments:     map[int]bool{0: true},
		numbers:       numbers,
		warningBehind: map[string]bool{},
	}
	w.readSchema(schema, position{})
	return w
}

func (w wording) number(name placeName) int {
	if w.numbers[name] == 0 {
		w.numbers[name] = len(w.numbers) + 1
	}
	return w.numbers[name]
}

func (w wording) inside(at position, keyword, name string) position {
	at.place = w.number(placeName{outer: at.place, keyword: keyword, name: name})
	at.isShared = at.isShared || keyword == "$defs" || keyword == "definitions"
	if keyword == "properties" && !at.isShared {
		at.argument = w.number(placeName{outer: at.argument, keyword: "argument", name: name})
		w.arguments[at.argument] = true
	}
	return at
}

func (w wording) readSchema(schema any, at position) {
	switch schema := schema.(type) {
	case map[string]any:
		for keyword, value := range schema {
			w.readKeyword(keyword, value, at)
		}
	case []any:
		for i, element := range schema {
			w.readSchema(element, w.inside(at, "", strconv.Itoa(i)))
		}
	default:
		w.readValues(schema)
	}
}

// assertions are the keywords whose values limit a call.
var assertions = strings.Fields(`enum const pattern required dependentRequired nullable uniqueItems multipleOf
	minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength
	minItems maxItems minContains maxContains minProperties maxProperties`)

func (w wording) readKeyword(keyword string, value any, at position) {
	switch {
	case keyword == "allOf":
		w.readConjuncts(value, at)
	case keyword == "anyOf" || keyword == "oneOf":
		w.readBranches(value, at)
	// No validator reads contentSchema, so all of it is text.
	case schemas.HoldsSubschemas(keyword) && keyword != "contentSchema":
		w.readSchema(value, w.inside(at, keyword, ""))
	case schemas.HoldsNamedSubschemas(keyword):
		w.readNamed(keyword, value, at)
	case slices.Contains(assertions, keyword):
		w.readValues(value)
	default:
		if isStandard(keyword, value) {
			return
		}
		text, isString := value.(string)
		if !isString || keyword == argument.DefaultKeyword {
			text = form.Key(value)
		}
		w.statements[statement{position: at, keyword: keyword, text: text}] = true
	}
}

// readConjuncts reads each at the place itself, since all of them apply there.
func (w wording) readConjuncts(value any, at position) {
	conjuncts, isList := value.([]any)
	if !isList {
		w.readValues(value)
	}
	for _, conjunct := range conjuncts {
		w.readSchema(conjunct, at)
	}
}

// readBranches knows a branch by what selects it, since its position changes when another is removed.
func (w wording) readBranches(value any, at position) {
	branches, isList := value.([]any)
	if !isList {
		w.readValues(value)
	}
	for _, branch := range branches {
		keywords, _ := branch.(map[string]any)
		properties, _ := keywords["properties"].(map[string]any)
		selectors := []any{keywords["type"], keywords["const"], keywords["enum"]}
		for _, name := range form.SortedNames(properties) {
			property, _ := properties[name].(map[string]any)
			if property["const"] != nil || property["enum"] != nil {
				selectors = append(selectors, name, property["const"], property["enum"])
			}
		}
		w.readSchema(branch, w.inside(at, "anyOf", form.Key(selectors)))
	}
}

func (w wording) readNamed(keyword string, value any, at position) {
	schemas, isObject := value.(map[string]any)
	if !isObject {
		w.readValues(value)
	}
	for name, schema := range schemas {
		w.readValues(name)
		w.readSchema(schema, w.inside(at, keyword, name))
	}
}

// readValues takes every string and key in a value. Numbers and booleans are not text.
func (w wording) readValues(value any) {
	switch value := value.(type) {
	case string:
		w.statements[statement{text: value}] = true
	case []any:
		for _, element := range value {
			w.readValues(element)
		}
	case map[string]any:
		for key, member := range value {
			w.readValues(key)
			w.readValues(member)
		}
	}
}

// standardValues holds the values that JSON Schema itself gives a keyword.
var standardValues = map[string][]string{
	"type": {"null", "boolean", "object", "array", "number", "integer", "string"},
	"format": {
		"date-time", "date", "time", "duration", "email", "idn-email", "hostname", "idn-hostname", "ipv4", "ipv6", "uuid", "regex",
		"uri", "uri-reference", "iri", "iri-reference", "uri-template", "json-pointer", "relative-json-pointer",
	},
	"$schema": {
		"http://json-schema.org/draft-04/schema", "https://json-schema.org/draft-04/schema",
		"http://json-schema.org/draft-06/schema", "https://json-schema.org/draft-06/schema",
		"http://json-schema.org/draft-07/schema", "https://json-schema.org/draft-07/schema",
		"http://json-schema.org/draft/2019-09/schema", "https://json-schema.org/draft/2019-09/schema",
		"http://json-schema.org/draft/2020-12/schema", "https://json-schema.org/draft/2020-12/schema",
	},
}

func isStandard(keyword string, value any) bool {
	switch value := value.(type) {
	case string:
		return slices.Contains(standardValues[keyword], strings.TrimSuffix(value, "#"))
	case []any:
		isOther := func(element any) bool { return !isStandard(keyword, element) }
		return keyword == "type" && !slices.ContainsFunc(value, isOther)
	}
	return false
}
