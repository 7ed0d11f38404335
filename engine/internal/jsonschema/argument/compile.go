package argument

import (
	"github.com/santhosh-tekuri/jsonschema/v6"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// compile returns a subschema in the library's compiled form, as draft 2020-12 would say it.
// The library's own compiler is not used: it knows only the drafts' own reading,
// takes quadratic time, and would be most of the cost of a witness.
func (v *Validator) compile(s *form.Source) *jsonschema.Schema {
	if s == nil {
		return nil
	}
	if known := v.compiled[s]; known != nil {
		return known
	}
	out := &jsonschema.Schema{DraftVersion: 2020}
	v.compiled[s] = out
	if accepts, isBoolean := s.Value.(bool); isBoolean {
		out.Bool = &accepts
		return out
	}
	for keyword, value := range s.Assertions() {
		v.addAssertion(out, s, keyword, value)
		v.addApplicator(out, s, keyword)
	}
	out.Format = v.hook(out, s)
	return out
}

func (v *Validator) addAssertion(out *jsonschema.Schema, s *form.Source, keyword string, value any) {
	switch keyword {
	case "type":
		out.Types = new(jsonschema.Types)
		for _, name := range texts(s.TypeNames()) {
			out.Types.Add(name)
		}
	case "const":
		out.Const = new(value)
	case "enum":
		values, _ := value.([]any)
		out.Extensions = append(out.Extensions, enum{values: values, validator: v})
	case "pattern":
		text, _ := value.(string)
		out.Pattern = &meteredPattern{text: text, validator: v}
	case "required":
		out.Required = texts(value)
	case "uniqueItems":
		out.UniqueItems = value == true
	case "multipleOf":
		out.MultipleOf = form.Rat(value)
	case "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum":
		addBounds(out, s.Keywords())
	default:
		if size := sizeField(out, keyword); size != nil {
			n, _ := form.Count(value)
			*size = &n
		}
	}
}

// addBounds also reads draft 4, whose exclusiveMinimum is a flag on minimum.
func addBounds(out *jsonschema.Schema, keywords map[string]any) {
	out.Minimum, out.ExclusiveMinimum = form.Rat(keywords["minimum"]), form.Rat(keywords["exclusiveMinimum"])
	out.Maximum, out.ExclusiveMaximum = form.Rat(keywords["maximum"]), form.Rat(keywords["exclusiveMaximum"])
	if keywords["exclusiveMinimum"] == true {
		out.ExclusiveMinimum = out.Minimum
	}
	if keywords["exclusiveMaximum"] == true {
		out.ExclusiveMaximum = out.Maximum
	}
}

func sizeField(out *jsonschema.Schema, keyword string) **int {
	switch keyword {
	case "minLength":
		return &out.MinLength
	case "maxLength":
		return &out.MaxLength
	case "minItems":
		return &out.MinItems
	case "maxItems":
		return &out.MaxItems
	case "minContains":
		return &out.MinContains
	case "maxContains":
		return &out.MaxContains
	case "minProperties":
		return &out.MinProperties
	case "maxProperties":
		return &out.MaxProperties
	}
	return nil
}

func (v *Validator) addApplicator(out *jsonschema.Schema, s *form.Source, keyword string) {
	switch keyword {
	case "$ref":
		out.Ref = v.compile(s.Target())
	case "not":
		out.Not = v.compile(s.Child(keyword))
	case "if":
		out.If = v.compile(s.Child("if"))
		out.Then = v.compile(s.Child("then"))
		out.Else = v.compile(s.Child("else"))
	case "allOf":
		out.AllOf = v.compileEach(s.Child(keyword).Children())
	case "anyOf":
		out.AnyOf = v.compileEach(s.Child(keyword).Children())
	case "oneOf":
		out.OneOf = v.compileEach(s.Child(keyword).Children())
	case "items", "prefixItems":
		prefix, rest := s.Tuple()
		out.PrefixItems = v.compileEach(prefix)
		out.Items2020 = v.compile(rest)
		out.Extensions = append(out.Extensions, evaluatedItems{out})
	case "contains":
		out.Contains = v.compile(s.Child(keyword))
	case "unevaluatedItems":
		out.UnevaluatedItems = v.compile(s.Child(keyword))
	case "unevaluatedProperties":
		out.UnevaluatedProperties = v.compile(s.Child(keyword))
	case "propertyNames":
		out.PropertyNames = v.compile(s.Child(keyword))
	case "properties", "patternProperties", "additionalProperties":
		v.addProperties(out, s.Child(keyword))
	case "dependencies", "dependentRequired", "dependentSchemas":
		v.addDependencies(out, s.Child(keyword))
	}
}

func (v *Validator) compileEach(sources []*form.Source) (schemas []*jsonschema.Schema) {
	for _, s := range sources {
		schemas = append(schemas, v.compile(s))
	}
	return schemas
}

// compileProperties adds those of the listed properties that an object has.
func (v *Validator) compileProperties(out *jsonschema.Schema, listed *form.Source, object map[string]any) {
	for name := range object {
		if property := listed.Child(name); property != nil {
			out.Properties[name] = v.compile(property)
		}
	}
}

func (v *Validator) addProperties(out *jsonschema.Schema, keyword *form.Source) {
	switch {
	case keyword.Token() == "properties":
		// The hook fills this in as calls need it, since most calls leave most properties out.
		out.Properties = map[string]*jsonschema.Schema{}
	case keyword.Token() == "patternProperties":
		out.PatternProperties = map[jsonschema.Regexp]*jsonschema.Schema{}
		for _, property := range keyword.Children() {
			out.PatternProperties[&meteredPattern{text: property.Token(), validator: v}] = v.compile(property)
		}
	case keyword.Value == false:
		// This way a violation names the keyword, and not a property that the caller made up.
		out.AdditionalProperties = false
	default:
		out.AdditionalProperties = v.compile(keyword)
	}
}

// addDependencies adds a schema of its own, since a subschema may have all three of these keywords.
func (v *Validator) addDependencies(out *jsonschema.Schema, keyword *form.Source) {
	part := &jsonschema.Schema{DraftVersion: 2020, Dependencies: map[string]any{}}
	for _, dependency := range keyword.Children() {
		if names, isList := dependency.Value.([]any); isList && len(texts(names)) == len(names) {
			part.Dependencies[dependency.Token()] = texts(names)
		} else {
			part.Dependencies[dependency.Token()] = v.compile(dependency)
		}
	}
	out.Extensions = append(out.Extensions, inPlaceSchema{part})
}

// texts returns the strings in a list.
func texts(value any) (found []string) {
	list, _ := value.([]any)
	for _, entry := range list {
		if text, isText := entry.(string); isText {
			found = append(found, text)
		}
	}
	return found
}
