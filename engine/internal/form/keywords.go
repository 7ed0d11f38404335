package form

import (
	"encoding/json"
	"math"
)

// read turns the keywords of one subschema into their conjunction.
func (s *Source) read() Set {
	keywords := s.Keywords()
	switch {
	case s.Value == true:
		return Anything
	case s.Value == false:
		return Nothing
	case keywords == nil:
		return s.opaque("schema", s.Value)
	}
	names := SortedNames(keywords)
	if s.OnlyRefers() {
		names = []string{"$ref"}
	}
	parts := make([]Set, 0, len(names))
	for _, name := range names {
		if s.doc.Draft < introduced[name] {
			continue
		}
		part, understood := s.keyword(name, keywords[name])
		if !understood {
			part = s.opaque(name, keywords[name])
		}
		parts = append(parts, part)
	}
	return s.doc.builder.And(parts...)
}

// introduced gives the first draft of the keywords that older drafts ignore.
var introduced = map[string]int{
	"const": 6, "contains": 6, "propertyNames": 6, "if": 7,
	"dependentRequired": 2019, "dependentSchemas": 2019, "unevaluatedItems": 2019, "unevaluatedProperties": 2019,
	"$recursiveRef": 2019, "$dynamicRef": 2020, "prefixItems": 2020,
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
		if !isList {
			list = []any{value}
		}
		return b.types(list)
	case "enum":
		return b.Enum(list...), isList && InRange(value)
	case "const":
		return b.Enum(value), InRange(value)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		return s.numeric(name, value)
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		size := sizeKeywords[name]
		size.N, understood = count(value)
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
		return s.contains()
	case "required":
		return b.allRequired(value)
	case "properties", "patternProperties", "additionalProperties", "propertyNames":
		return s.properties(name)
	case "dependencies", "dependentRequired", "dependentSchemas":
		// Validators disagree on whether "dependencies" outlived draft 7.
		set, understood = s.dependencies(name)
		return set, understood && (name != "dependencies" || s.doc.Draft <= 7)
	case "unevaluatedItems", "unevaluatedProperties":
		return s.unevaluated(name)
	case "$ref", "allOf", "anyOf", "oneOf", "not", "if":
		return s.combination(name)
	}
	return Anything, name != "$dynamicRef" && name != "$recursiveRef"
}

var typeNames = map[string]Type{"string": String, "number": Number, "boolean": Boolean, "null": Null, "array": Array, "object": Object}

func (b *Builder) types(names []any) (Set, bool) {
	var sets []Set
	for _, value := range names {
		name, _ := value.(string)
		if t, known := typeNames[name]; known {
			sets = append(sets, b.Is(t))
		} else if name == "integer" {
			sets = append(sets, b.And(b.Is(Number), b.bound(MultipleOf, json.Number("1"), false)))
		} else {
			return Anything, false
		}
	}
	return b.Or(sets...), true
}

func (s *Source) numeric(name string, value any) (Set, bool) {
	if _, isFlag := value.(bool); isFlag {
		// Draft 4 writes exclusiveMinimum as a flag on minimum.
		return Anything, s.doc.Draft == 4 && (name == "exclusiveMinimum" || name == "exclusiveMaximum")
	}
	number, _ := value.(json.Number)
	r := Rat(value)
	if r == nil || name == "multipleOf" && r.Sign() <= 0 {
		return Anything, false
	}
	op, flag := MultipleOf, ""
	switch name {
	case "minimum", "exclusiveMinimum":
		op, flag = Minimum, "exclusiveMinimum"
	case "maximum", "exclusiveMaximum":
		op, flag = Maximum, "exclusiveMaximum"
	}
	return s.doc.builder.bound(op, number, name == flag || flag != "" && s.doc.Draft == 4 && s.Keywords()[flag] == true), true
}

func (b *Builder) bound(op Op, number json.Number, exclusive bool) Set {
	set := b.Make(Constraint{Op: op, On: Number, Name: string(number), Exclusive: exclusive})
	if set.Bound == nil {
		set.Bound = Rat(number)
	}
	return set
}

func count(value any) (int, bool) {
	r := Rat(value)
	if r == nil || !r.IsInt() || r.Sign() < 0 || !r.Num().IsInt64() || r.Num().Int64() > math.MaxInt/2 {
		return 0, false
	}
	return int(r.Num().Int64()), true
}

func (s *Source) items() Set {
	b := s.doc.builder
	prefix, rest := s.Tuple()
	var parts []Set
	for i, item := range prefix {
		parts = append(parts, b.OnArray(Item, i, item.Set()))
	}
	if rest != nil {
		parts = append(parts, b.OnArray(ItemsFrom, len(prefix), rest.Set()))
	}
	return b.And(parts...)
}

func (s *Source) contains() (Set, bool) {
	b, sub := s.doc.builder, s.Child("contains").Set()
	least, most := b.OnArray(MinContains, 1, sub), Anything
	if s.doc.Draft < 2019 {
		return least, true
	}
	if value, stated := s.Keywords()["minContains"]; stated {
		n, ok := count(value)
		if least = b.OnArray(MinContains, n, sub); !ok {
			least = s.opaque("minContains", s.Value)
		}
	}
	if value, stated := s.Keywords()["maxContains"]; stated {
		n, ok := count(value)
		if most = b.OnArray(MaxContains, n, sub); !ok {
			most = s.opaque("maxContains", s.Value)
		}
	}
	return b.And(least, most), true
}

func (b *Builder) allRequired(value any) (Set, bool) {
	names, understood := value.([]any)
	parts := make([]Set, len(names))
	for i, entry := range names {
		name, isText := entry.(string)
		parts[i], understood = b.Required(name), understood && isText
	}
	return b.And(parts...), understood
}

func (s *Source) properties(keyword string) (Set, bool) {
	b, value := s.doc.builder, s.Child(keyword)
	switch keyword {
	case "additionalProperties":
		return b.Properties(keyword, s.listedNames().Not(), value.Set()), true
	case "propertyNames":
		return b.Properties(keyword, value.Set().Not(), Nothing), true
	}
	var parts []Set
	for _, member := range value.Children() {
		if keyword == "properties" {
			parts = append(parts, b.Property(member.token, member.Set()))
		} else {
			parts = append(parts, b.Properties(keyword+"/"+member.token, b.Pattern(member.token), member.Set()))
		}
	}
	return b.And(parts...), value.Keywords() != nil
}

// listedNames returns the names that properties and patternProperties cover.
func (s *Source) listedNames() Set {
	b := s.doc.builder
	listed, _ := s.Keywords()["properties"].(map[string]any)
	names := []Set{b.Names(SortedNames(listed))}
	for _, pattern := range s.Child("patternProperties").Children() {
		names = append(names, b.Pattern(pattern.token))
	}
	return b.Or(names...)
}

func (s *Source) dependencies(keyword string) (Set, bool) {
	b := s.doc.builder
	var parts []Set
	for _, dependency := range s.Child(keyword).Children() {
		then, isList := b.allRequired(dependency.Value)
		if !isList {
			then = dependency.Set()
		}
		parts = append(parts, b.Or(b.Is(Object).Not(), b.Required(dependency.token).Not(), then))
	}
	return b.And(parts...), s.Child(keyword).Keywords() != nil
}

func (s *Source) combination(keyword string) (Set, bool) {
	b, value := s.doc.builder, s.Child(keyword)
	switch keyword {
	case "$ref":
		if target := s.Target(); target != nil {
			return target.Set(), true
		}
		return Anything, false
	case "not":
		return value.Set().Not(), true
	case "if":
		return b.And(b.Or(value.Set().Not(), s.setOr("then")), b.Or(value.Set(), s.setOr("else"))), true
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
	return b.oneOf(sets, s.Keywords()["type"] == "object")
}

// setOr returns the set of a keyword's subschema, which is anything if absent.
func (s *Source) setOr(keyword string) Set {
	if child := s.Child(keyword); child != nil {
		return child.Set()
	}
	return Anything
}
