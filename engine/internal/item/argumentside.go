package item

import (
	"encoding/json"
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/argument"
	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// placeSide is what one side says about a place, as rule.#ArgumentSide.
type placeSide struct {
	place place
	side  Side
}

func (s placeSide) Field(name string) any {
	view := &s.place.Views[s.side]
	switch name {
	case "present":
		return view.Present
	case "required":
		return view.Required
	case "description":
		return view.Description()
	case "defaults":
		return exact(view.Annotations(argument.DefaultKeyword))
	case "headers":
		return exact(view.Annotations(argument.HeaderKeyword))
	case "constrained":
		return view.Constrained()
	case "limited":
		return view.Limited()
	case "acceptsAnything":
		return view.Present && view.Set == form.Anything
	}
	return outlineField(s.place.outline(s.side), name)
}

func outlineField(o *form.Outline, name string) any {
	switch name {
	case "types":
		return typeNames(o)
	case "hasEnum":
		return len(o.Values) > 0 && o.Free&^form.Only(form.Null) == 0
	case "enum":
		return exact(o.Values)
	case "enumJSON":
		return encodeEach(o.Values)
	case "multipleOf":
		return o.Multiples
	case "patterns":
		return o.Patterns
	case "formats":
		return o.Formats
	case "uniqueItems":
		return o.Unique
	case "opaque":
		return o.Opaque
	case "hasMin":
		return o.Min != nil
	case "min":
		return boundValue(o.Min)
	case "minExclusive":
		return o.Min != nil && o.Min.Exclusive
	case "hasMax":
		return o.Max != nil
	case "max":
		return boundValue(o.Max)
	case "maxExclusive":
		return o.Max != nil && o.Max.Exclusive
	}
	return sizeField(o, name)
}

func boundValue(bound *form.Node) any {
	if bound == nil {
		return 0
	}
	return json.RawMessage(bound.Name)
}

var sizedTypes = map[string]form.Type{"Length": form.String, "Items": form.Array, "Properties": form.Object}

func sizeField(o *form.Outline, name string) any {
	switch name {
	case "minLength", "minItems", "minProperties":
		return o.MinSize[sizedTypes[name[len("min"):]]]
	case "hasMaxLength", "hasMaxItems", "hasMaxProperties":
		return o.MaxSize[sizedTypes[name[len("hasMax"):]]] != form.Unbounded
	case "maxLength", "maxItems", "maxProperties":
		size := o.MaxSize[sizedTypes[name[len("max"):]]]
		if size == form.Unbounded {
			return 0
		}
		return size
	}
	return nil
}

var namesOfTypes = []string{
	form.String: "string", form.Number: "number", form.Boolean: "boolean",
	form.Null: "null", form.Array: "array", form.Object: "object",
}

func typeNames(o *form.Outline) (names []string) {
	for _, t := range form.Types {
		switch {
		case !o.Admits.Has(t):
		case t == form.Number && slices.Contains(o.Multiples, "1"):
			names = append(names, "integer")
		default:
			names = append(names, namesOfTypes[t])
		}
	}
	return names
}
