package item

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// Converted returns a call's arguments with the JSON that a string holds in place of that string, wherever the schema has a type
// for the one and none for the other. Hosts send "5" for an integer, and servers take it. All else stays as it was written.
func Converted(schema any, arguments string) string {
	return converted(schema, []any{schema}, gjson.Parse(arguments))
}

func converted(root any, subschemas []any, value gjson.Result) string {
	if value.Type != gjson.String && value.Type != gjson.JSON || len(subschemas) == 0 {
		return value.Raw
	}
	described := inPlace(root, subschemas)
	if value.Type == gjson.String {
		types, held := typesOf(described, value.Str), jsontext.Value(value.Str)
		if slices.Contains(types, '"') || !held.IsValid() || held.Compact() != nil || !slices.Contains(types, kindOf(held)) {
			return value.Raw
		}
		return converted(root, subschemas, gjson.ParseBytes(held))
	}
	var parts []string
	for key, inner := range value.ForEach {
		if value.IsObject() {
			parts = append(parts, key.Raw+":"+converted(root, describing(described, key.Str), inner))
		} else {
			parts = append(parts, converted(root, describingElement(described, len(parts)), inner))
		}
	}
	return value.Raw[:1] + strings.Join(parts, ",") + map[bool]string{true: "}", false: "]"}[value.IsObject()]
}

func describing(described []map[string]any, key string) (inner []any) {
	for _, keywords := range described {
		properties, _ := keywords["properties"].(map[string]any)
		if property, declared := properties[key]; declared {
			inner = append(inner, property)
		} else {
			inner = appendSchemas(inner, keywords, "additionalProperties")
		}
	}
	return inner
}

func describingElement(described []map[string]any, position int) (inner []any) {
	for _, keywords := range described {
		tuple, isOld := keywords["items"].([]any)
		if !isOld {
			tuple, _ = keywords["prefixItems"].([]any)
		}
		if position < len(tuple) {
			inner = append(inner, tuple[position])
		} else if !isOld {
			inner = appendSchemas(inner, keywords, "items")
		}
	}
	return inner
}

var kindsOfTypes = map[string]jsontext.Kind{"string": '"', "number": '0', "integer": '0', "boolean": 't', "null": 'n', "object": '{', "array": '['}

// typesOf returns the kinds of value that some subschemas name. Of the strings that they list, only the given one counts.
func typesOf(described []map[string]any, given string) (kinds []jsontext.Kind) {
	for _, keywords := range described {
		names, _ := keywords["type"].([]any)
		values, isListed := keywords["enum"].([]any)
		if constant, has := keywords["const"]; has {
			values, isListed = append(slices.Clip(values), constant), true
		}
		for _, name := range append(slices.Clip(names), keywords["type"]) {
			if text, isText := name.(string); isText && !isListed {
				kinds = append(kinds, kindsOfTypes[text])
			}
		}
		for _, value := range values {
			if text, isText := value.(string); !isText || text == given {
				kinds = append(kinds, kindOf(jsontext.Value(form.Encode(value))))
			}
		}
	}
	return kinds
}

func kindOf(value jsontext.Value) jsontext.Kind {
	if value.Kind() == 'f' {
		return 't'
	}
	return value.Kind()
}
