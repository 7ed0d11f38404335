package item

import (
	"strings"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// MiscasedArgument finds a key that a schema does not declare, and that is a declared property in another case.
// The schema says nothing of its value, yet many servers would decode it as that property. It returns "" if there is none.
func MiscasedArgument(schema, value any) (given, meant string) {
	return miscased(schema, []any{schema}, value)
}

// miscased takes all the subschemas that may describe a value.
func miscased(root any, subschemas []any, value any) (given, meant string) {
	switch value := value.(type) {
	case []any:
		return miscasedInArray(root, inPlace(root, subschemas), value)
	case map[string]any:
		return miscasedInObject(root, inPlace(root, subschemas), value)
	}
	return "", ""
}

func miscasedInArray(root any, described []map[string]any, elements []any) (given, meant string) {
	var inner []any
	for _, keywords := range described {
		inner = appendSchemas(inner, keywords, "items", "prefixItems")
	}
	for _, element := range elements {
		given, meant = miscased(root, inner, element)
		if given != "" {
			return given, meant
		}
	}
	return "", ""
}

func miscasedInObject(root any, described []map[string]any, members map[string]any) (given, meant string) {
	for _, key := range form.SortedNames(members) {
		var inner []any
		isDeclared := false
		for _, keywords := range described {
			properties, _ := keywords["properties"].(map[string]any)
			if property, declared := properties[key]; declared {
				isDeclared = true
				inner = append(inner, property)
			} else {
				inner = appendSchemas(inner, keywords, "additionalProperties")
			}
		}
		if !isDeclared {
			given, meant = inAnotherCase(key, described)
		}
		if given == "" {
			given, meant = miscased(root, inner, members[key])
		}
		if given != "" {
			return given, meant
		}
	}
	return "", ""
}

func inAnotherCase(key string, described []map[string]any) (given, meant string) {
	for _, keywords := range described {
		properties, _ := keywords["properties"].(map[string]any)
		for name := range properties {
			if strings.EqualFold(name, key) {
				return key, name
			}
		}
	}
	return "", ""
}

// inPlace returns the keywords of some subschemas, of their branches, and of what they refer to by a pointer.
func inPlace(root any, subschemas []any) (described []map[string]any) {
	followed := map[string]bool{}
	pending := append([]any(nil), subschemas...)
	for i := 0; i < len(pending); i++ {
		keywords, isObject := pending[i].(map[string]any)
		if !isObject {
			continue
		}
		described = append(described, keywords)
		pending = appendSchemas(pending, keywords, "allOf", "anyOf", "oneOf", "then", "else")
		if reference, refers := keywords["$ref"].(string); refers && !followed[reference] {
			followed[reference] = true
			pending = append(pending, referredTo(root, reference))
		}
	}
	return described
}

// appendSchemas appends the subschema, or the list of them, under each of some keywords.
func appendSchemas(subschemas []any, keywords map[string]any, names ...string) []any {
	for _, name := range names {
		switch value := keywords[name].(type) {
		case []any:
			subschemas = append(subschemas, value...)
		case map[string]any:
			subschemas = append(subschemas, value)
		}
	}
	return subschemas
}
