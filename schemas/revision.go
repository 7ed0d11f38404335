package schemas

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// missingFields gives, for each MCP revision, the fields of tools, resources
// and prompts that it lacks and another revision defines.
var missingFields = map[string][]string{
	"2024-11-05": {"annotations", "title", "outputSchema", "_meta", "icons", "execution"},
	"2025-03-26": {"title", "outputSchema", "_meta", "icons", "execution"},
	"2025-06-18": {"icons", "execution"},
	"2026-07-28": {"execution"},
}

// Comparable returns the canonical forms of two accounts of one definition.
// Where they were served under different revisions, a field is left out if one
// side does not have it and that side's revision does not define it.
func Comparable(a, b Definition) (string, string, error) {
	if a.Protocol != b.Protocol {
		x, y := gjson.Parse(a.JSON), gjson.Parse(b.JSON)
		a.JSON, b.JSON = withoutExcused(x, y, b.Protocol), withoutExcused(y, x, a.Protocol)
	}
	first, err := Canonical(a.JSON)
	if err != nil || a.JSON == b.JSON {
		return first, first, err
	}
	second, err := Canonical(b.JSON)
	return first, second, err
}

// withoutExcused returns value less the fields that other could not have had.
func withoutExcused(value, other gjson.Result, otherRevision string) string {
	missing := missingFields[otherRevision]
	if !value.IsObject() || missing == nil {
		return value.Raw
	}
	var members []string
	for key, member := range value.ForEach {
		// Resources have had annotations in every revision.
		defined := key.Str == "annotations" && (value.Get("uri").Exists() || value.Get("uriTemplate").Exists()) && !value.Get("inputSchema").Exists()
		if slices.Contains(missing, key.Str) && !defined && !other.Get(key.Str).Exists() {
			continue
		}
		if key.Str == "arguments" && member.IsArray() {
			member.Raw = withoutExcusedArguments(member.Array(), other.Get("arguments").Array(), otherRevision)
		}
		members = append(members, key.Raw+":"+member.Raw)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func withoutExcusedArguments(arguments, others []gjson.Result, otherRevision string) string {
	texts := make([]string, len(arguments))
	for i, argument := range arguments {
		if texts[i] = argument.Raw; i < len(others) {
			texts[i] = withoutExcused(argument, others[i], otherRevision)
		}
	}
	return "[" + strings.Join(texts, ",") + "]"
}
