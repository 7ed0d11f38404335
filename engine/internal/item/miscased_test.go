package item

import (
	"testing"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

func TestMiscasedArgument(t *testing.T) {
	const options = `{"properties": {"path": {}}}`
	for _, c := range []struct{ name, schema, call, given, meant string }{
		{"the declared spelling", options, `{"path": 1}`, "", ""},
		{"another name", options, `{"mode": 1}`, "", ""},
		{"another case", options, `{"Path": 1}`, "Path", "path"},
		{"both spellings are declared", `{"properties": {"path": {}, "Path": {}}}`, `{"Path": 1}`, "", ""},
		{"in an object", `{"properties": {"o": ` + options + `}}`, `{"o": {"PATH": 1}}`, "PATH", "path"},
		{"in an array", `{"properties": {"o": {"items": ` + options + `}}}`, `{"o": [{"path": 1}, {"Path": 1}]}`, "Path", "path"},
		{"in a union", `{"anyOf": [{"type": "null"}, ` + options + `]}`, `{"Path": 1}`, "Path", "path"},
		{"behind a reference", `{"properties": {"o": {"$ref": "#/$defs/o"}}, "$defs": {"o": ` + options + `}}`, `{"o": {"Path": 1}}`, "Path", "path"},
		{"a schema that refers to itself", `{"$ref": "#", "properties": {"path": {}}}`, `{"path": 1}`, "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			schema, err := form.Decode(c.schema)
			if err != nil {
				t.Fatal(err)
			}
			call, err := form.Decode(c.call)
			if err != nil {
				t.Fatal(err)
			}
			if given, meant := MiscasedArgument(schema, call); given != c.given || meant != c.meant {
				t.Errorf("got %q for %q, want %q for %q", given, meant, c.given, c.meant)
			}
		})
	}
}
