package manifest

import (
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/jsontree"
	"mcppol.dev/mcppol/collectors/listing"
	"mcppol.dev/mcppol/schemas"
)

var schemaTypes = []string{"string", "number", "integer", "boolean", "array", "object"}

// readDocker reads Docker's tools.json, in which an empty list means that the tools are found at run time.
func (d *document) readDocker() error {
	d.Format = formatDocker
	list, err := listing.List(schemas.Tools, d.file, "", true)
	if err != nil || len(list.Items) == 0 {
		return err
	}
	d.Tools = list
	entries := slices.Collect(d.file.Elements)
	d.Shallow = slices.ContainsFunc(entries, func(entry jsontree.Value) bool { return entry.Get("arguments").Exists() })
	if !d.Shallow {
		return nil
	}
	for i, entry := range entries {
		if entry.Get("inputSchema").Exists() {
			continue
		}
		tool := &list.Items[i]
		tool.JSON = strings.TrimSuffix(tool.JSON, "}") + `,"inputSchema":` + dockerSchema(entry.Get("arguments")) + "}"
	}
	return nil
}

// dockerSchema states Docker's list of arguments as a JSON Schema.
func dockerSchema(arguments jsontree.Value) string {
	properties := map[string]any{}
	required := []string{}
	for argument := range arguments.Elements {
		name := argument.Get("name").Str()
		schema := map[string]string{}
		if kind := argument.Get("type").Str(); slices.Contains(schemaTypes, kind) {
			schema["type"] = kind
		}
		_, repeated := properties[name]
		if !repeated && !isTrue(argument.Get("optional")) {
			required = append(required, name)
		}
		properties[name] = schema
	}
	text, _ := schemas.Marshal(map[string]any{"type": "object", "properties": properties, "required": required})
	// On one line, so that it adds none to the file.
	return strings.ReplaceAll(string(text), "\n", "")
}
