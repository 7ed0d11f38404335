package item

import "mcppol.dev/mcppol/schemas"

// Mend rewrites, in a decoded schema, the slips that have only one meaning and that servers work with. Otherwise no call to such a tool could be checked.
func Mend(schema any) {
	if list, isList := schema.([]any); isList {
		for _, inner := range list {
			Mend(inner)
		}
	}
	keywords, _ := schema.(map[string]any)
	for name, value := range keywords {
		list, isList := value.([]any)
		_, isFlag := value.(bool)
		text, _ := value.(string)
		named, _ := value.(map[string]any)
		switch {
		// Go writes null for what is empty, and PHP a list. Draft 3 has "any", and `required` on the argument itself.
		case value == nil && name != "const", schemas.HoldsNamedSubschemas(name) && isList && len(list) == 0,
			name == "type" && text == "any", name == "required" && isFlag:
			delete(keywords, name)
		case schemas.HoldsSubschemas(name):
			Mend(value)
		case schemas.HoldsNamedSubschemas(name):
			for _, inner := range named {
				Mend(inner)
			}
		case name == "type" && typesOfLanguages[text] != "":
			keywords[name] = typesOfLanguages[text]
		}
	}
	// OpenAPI 3.0 writes a strict bound as a flag.
	for flag, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if isStrict, isFlag := keywords[flag].(bool); isFlag {
			if delete(keywords, flag); isStrict && keywords[bound] != nil {
				keywords[flag] = keywords[bound]
			}
		}
	}
}

var typesOfLanguages = map[string]string{"int": "integer", "float": "number", "bool": "boolean", "str": "string", "dict": "object", "list": "array"}
