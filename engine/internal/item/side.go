package item

import (
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// entrySide is what one side says of a tool, resource, prompt or skill.
type entrySide struct {
	entry *entry
	side  Side
}

func (s entrySide) Field(name string) any {
	d := s.entry.sides[s.side]
	switch name {
	case "present":
		return d != nil
	case "version":
		if d == nil {
			return 0
		}
		return d.Version
	case "scopes":
		entries, _ := scopes(d)
		return entries
	case "hasScopes":
		_, stated := scopes(d)
		return stated
	}
	members := s.entry.decoded(s.side)
	switch name {
	case "title", "description":
		text, _ := members[name].(string)
		return text
	case "texts":
		return texts(members)
	case "fields":
		return scalars(members)
	case "hasSchema":
		return members["inputSchema"] != nil
	}
	annotations, _ := members["annotations"].(map[string]any)
	return hint(annotations, name)
}

// hintBehind names the annotation that each has… field asks after.
var hintBehind = map[string]string{
	"hasReadOnly": "readOnlyHint", "hasDestructive": "destructiveHint", "hasIdempotent": "idempotentHint", "hasOpenWorld": "openWorldHint",
}

// hint applies MCP's defaults. A hint that is not a boolean is not stated.
func hint(annotations map[string]any, field string) any {
	readOnly := annotations["readOnlyHint"] == true
	switch field {
	case "readOnly":
		return readOnly
	case "destructive":
		return annotations["destructiveHint"] != false && !readOnly
	case "idempotent":
		return annotations["idempotentHint"] == true || readOnly
	case "openWorld":
		return annotations["openWorldHint"] != false
	}
	if hintBehind[field] == "" {
		return nil
	}
	_, stated := annotations[hintBehind[field]].(bool)
	return stated
}

func statesSchema(tool *definition) bool { return tool.survey().hasSchema }

func statesHints(tool *definition) bool {
	if !tool.survey().hasAnnotations {
		return false
	}
	annotations, _ := tool.members()["annotations"].(map[string]any)
	return slices.ContainsFunc([]string{"hasReadOnly", "hasDestructive", "hasOpenWorld"}, func(field string) bool { return hint(annotations, field) == true })
}

func statesScopes(tool *definition) bool {
	_, stated := scopes(tool)
	return stated
}

// scopeKeys are the names in use for a tool's scopes. MCP defines none.
var scopeKeys = []string{"scopes", "x-scopes", "requiredScopes", "permissions"}

func isScopeKey(key string) bool {
	// Keys in _meta usually carry a vendor's prefix.
	return slices.Contains(scopeKeys, key[strings.LastIndexByte(key, '/')+1:])
}

// scopes gathers a tool's lists of scopes.
func scopes(tool *definition) (entries []string, stated bool) {
	if !tool.survey().hasScopes {
		return nil, false
	}
	members := tool.members()
	for _, holder := range []any{members, members["annotations"], members["_meta"]} {
		object, _ := holder.(map[string]any)
		for key, list := range object {
			if list != nil && isScopeKey(key) {
				stated = true
				entries = append(entries, scopeEntries(list)...)
			}
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries), stated
}

func gainedScopes(declared, live *definition) []string {
	had, _ := scopes(declared)
	has, _ := scopes(live)
	return slices.DeleteFunc(has, func(scope string) bool {
		_, found := slices.BinarySearch(had, scope)
		return found
	})
}

func scopeEntries(list any) (entries []string) {
	switch list := list.(type) {
	case string:
		return strings.Fields(list)
	case []any:
		for _, scope := range list {
			text, isText := scope.(string)
			if !isText {
				text = form.Encode(scope)
			}
			entries = append(entries, text)
		}
		return entries
	}
	return []string{form.Encode(list)}
}
