package item

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

// definition is one side of an entry, with the forms computed from it so far.
type definition struct {
	schemas.Definition
	canonical string
	members   map[string]any
}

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
	case "scopes", "hasScopes":
		entries, stated := scopes(s.entry.canonical(d))
		if name == "scopes" {
			return entries
		}
		return stated
	}
	members := s.entry.decoded(s.side)
	switch name {
	case "title", "description":
		text, _ := members[name].(string)
		return text
	case "texts", "fields":
		return flatten(members, name == "texts")
	case "hasSchema":
		return members["inputSchema"] != nil
	}
	annotations, _ := members["annotations"].(map[string]any)
	return hint(annotations, name)
}

func flatten(members map[string]any, textsOnly bool) (records []Record) {
	leaves(members, "", func(path string, leaf any, isKey bool) {
		if text, isText := leaf.(string); textsOnly && isText {
			records = append(records, Record{"path": path, "text": text})
		} else if !textsOnly && !isKey {
			records = append(records, Record{"path": path, "value": exact(leaf)})
		}
	})
	return records
}

// hint applies MCP's defaults. A hint that is not a boolean is not stated.
func hint(annotations map[string]any, field string) any {
	switch field {
	case "readOnly":
		return annotations["readOnlyHint"] == true
	case "destructive":
		return annotations["destructiveHint"] != false && annotations["readOnlyHint"] != true
	case "idempotent":
		return annotations["idempotentHint"] == true || annotations["readOnlyHint"] == true
	case "openWorld":
		return annotations["openWorldHint"] != false
	}
	name, ok := strings.CutPrefix(field, "has")
	if !ok {
		return nil
	}
	_, stated := annotations[strings.ToLower(name[:1])+name[1:]+"Hint"].(bool)
	return stated
}

func statesHints(tool string) bool {
	annotations := gjson.Get(tool, "annotations")
	return slices.ContainsFunc([]string{"readOnlyHint", "destructiveHint", "openWorldHint"}, func(name string) bool { return annotations.Get(name).IsBool() })
}

// scopes gathers a tool's scope lists. MCP defines no such field, so these are the names in use.
func scopes(tool string) (entries []string, stated bool) {
	// Few tools have any, and a search is far quicker than a parse. An escape could spell one of the names.
	if !slices.ContainsFunc([]string{"copes", "permissions", `\u`}, func(part string) bool { return strings.Contains(tool, part) }) {
		return nil, false
	}
	holders := []gjson.Result{gjson.Parse(tool)}
	for i := 0; i < len(holders); i++ {
		for key, list := range holders[i].ForEach {
			if i == 0 && (key.Str == "annotations" || key.Str == "_meta") {
				holders = append(holders, list)
			}
			// Keys in _meta usually carry a vendor's prefix.
			name := key.Str[strings.LastIndexByte(key.Str, '/')+1:]
			if list.Type == gjson.Null || !slices.Contains([]string{"scopes", "x-scopes", "requiredScopes", "permissions"}, name) {
				continue
			}
			stated = true
			if list.Type == gjson.String {
				entries = append(entries, strings.Fields(list.Str)...)
				continue
			}
			for _, scope := range list.Array() {
				entries = append(entries, scope.String())
			}
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries), stated
}
