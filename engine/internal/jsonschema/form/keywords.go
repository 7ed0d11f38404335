package form

import (
	"encoding/json"
	"iter"
	"math"
	"slices"
)

// read turns the keywords of one subschema into their conjunction.
func (s *Source) read() Set {
	switch {
	case s.Value == true:
		return Anything
	case s.Value == false:
		return Nothing
	case s.Keywords() == nil:
		return s.notUnderstood("schema", s.Value)
	}
	parts := make([]Set, 0, 8)
	for _, name := range s.known() {
		if !s.applies(name) {
			continue
		}
		value := s.Keywords()[name]
		part, understood := s.keyword(name, value)
		if !understood {
			part = s.notUnderstood(name, value)
		}
		if part != Anything && name != "$ref" && s.hasOldRef() {
			s.doc.Disputed |= RefSiblings
		}
		parts = append(parts, part)
	}
	return s.doc.builder.And(parts...)
}

// Assertions yields the keywords that apply to the subschema and are understood.
func (s *Source) Assertions() iter.Seq2[string, any] {
	// Reading the subschema is what finds the keywords that are not understood.
	s.Set()
	return func(yield func(string, any) bool) {
		for _, name := range s.known() {
			if s.applies(name) && !slices.Contains(s.unclear, name) && !yield(name, s.Keywords()[name]) {
				return
			}
		}
	}
}

// Unclear reports whether the subschema has a keyword with no known meaning, such as a remote $ref.
func (s *Source) Unclear() bool {
	s.Set()
	return len(s.unclear) > 0
}

func (s *Source) notUnderstood(keyword string, value any) Set {
	s.unclear = append(s.unclear, keyword)
	return s.opaque(keyword, value)
}

var sizeKeywords = map[string]Constraint{
	"minLength": {Op: MinSize, On: String}, "maxLength": {Op: MaxSize, On: String},
	"minItems": {Op: MinSize, On: Array}, "maxItems": {Op: MaxSize, On: Array},
	"minProperties": {Op: MinSize, On: Object}, "maxProperties": {Op: MaxSize, On: Object},
}

// keyword returns what one keyword demands. Annotations and unknown keywords demand nothing.
func (s *Source) keyword(name string, value any) (set Set, understood bool) {
	b := s.doc.builder
	text, isText := value.(string)
	list, isList := value.([]any)
	switch name {
	case "type":
		if t, isPlain := typesByName[text]; isPlain && !s.has("nullable") {
			return b.Is(t), true
		}
		return b.ofTypes(s.TypeNames())
	case "enum":
		return b.Enum(list...), isList && InRange(value)
	case "const":
		return b.Enum(value), InRange(value)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		return s.numeric(name, value)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		size := sizeKeywords[name]
		size.N, understood = Count(value)
		return b.Make(size), understood
	case "pattern":
		return b.Pattern(text), isText
	case "format":
		return b.Make(Constraint{Op: Format, On: String, Name: text}), isText
	case "uniqueItems":
		if value == true {
			return b.Make(Constraint{Op: Unique, On: Array}), true
		}
		return Anything, value == false
	case "prefixItems", "items":
		return s.items(), isList || name == "items"
	case "contains":
		return s.contains(), true
	case "required":
		return b.allRequired(value)
	case "properties", "patternProperties", "additionalProperties", "propertyNames":
		return s.properties(name)
	case "dependencies", "dependentRequired", "dependentSchemas":
		return s.dependencies(name)
	case "unevaluatedItems", "unevaluatedProperties":
		return s.unevaluated(name), true
	case "$ref", "allOf", "anyOf", "oneOf", "not", "if":
		return s.combination(name)
	case "$schema":
		// A subschema with an id of its own may change the dialect.
		return Anything, s.parent == nil || s.id() == "" || draftNamed(value) == s.doc.draft
	}
	return Anything, name != "$dynamicRef" && name != "$recursiveRef"
}

var typesByName = map[string]Type{
	"string": String, "number": Number, "boolean": Boolean, "null": Null, "array": Array, "object": Object,
}

// TypeNames returns the value of "type" as a list.
func (s *Source) TypeNames() []any {
	value := s.Keywords()["type"]
	names, isList := value.([]any)
	if !isList {
		names = []any{value}
	}
	if s.applies("nullable") {
		names = append(slices.Clip(names), "null")
	}
	return names
}

func (b *Builder) ofTypes(names []any) (Set, bool) {
	sets := make([]Set, 0, 2)
	for _, value := range names {
		name, _ := value.(string)
		t, known := typesByName[name]
		switch {
		case known:
			sets = append(sets, b.Is(t))
		case name == "integer":
			sets = append(sets, b.And(b.Is(Number), b.bound(MultipleOf, "1", false)))
		default:
			return Anything, false
		}
	}
	return b.Or(sets...), true
}

func (s *Source) numeric(name string, value any) (Set, bool) {
	b := s.doc.builder
	// Draft 4 writes exclusiveMinimum as a flag on minimum.
	hasFlags := s.doc.draft == 4
	if _, isFlag := value.(bool); isFlag {
		return Anything, hasFlags && (name == "exclusiveMinimum" || name == "exclusiveMaximum")
	}
	r := Rat(value)
	if r == nil {
		return Anything, false
	}
	number, _ := value.(json.Number)
	switch name {
	case "minimum":
		return b.bound(Minimum, number, hasFlags && s.Keywords()["exclusiveMinimum"] == true), true
	case "maximum":
		return b.bound(Maximum, number, hasFlags && s.Keywords()["exclusiveMaximum"] == true), true
	case "exclusiveMinimum":
		return b.bound(Minimum, number, true), true
	case "exclusiveMaximum":
		return b.bound(Maximum, number, true), true
	}
	return b.bound(MultipleOf, number, false), r.Sign() > 0
}

// Count reads a size, which must leave room for arithmetic on it.
func Count(value any) (int, bool) {
	r := Rat(value)
	if r == nil || !r.IsInt() || !r.Num().IsInt64() {
		return 0, false
	}
	n := r.Num().Int64()
	if n < 0 || n > math.MaxInt/2 {
		return 0, false
	}
	return int(n), true
}

func (s *Source) combination(keyword string) (Set, bool) {
	b, value := s.doc.builder, s.Child(keyword)
	switch keyword {
	case "$ref":
		if s.Target() == nil {
			return Anything, false
		}
		return s.Target().Set(), true
	case "not":
		return value.Set().Not(), true
	case "if":
		ifPassed := b.Or(value.Set().Not(), s.setOf("then"))
		ifFailed := b.Or(value.Set(), s.setOf("else"))
		return b.And(ifPassed, ifFailed), true
	}
	if _, isList := value.Value.([]any); !isList {
		return Anything, false
	}
	var sets []Set
	for _, branch := range value.Children() {
		sets = append(sets, branch.Set())
	}
	switch keyword {
	case "allOf":
		return b.And(sets...), true
	case "anyOf":
		return b.Or(sets...), true
	}
	onlyObjects := s.Keywords()["type"] == "object" && !s.applies("nullable")
	if set, fits := b.oneOf(sets, onlyObjects); fits {
		return set, true
	}
	return s.opaque(keyword, value.Value), true
}
