package render

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// newDefinition introduces a tool that is new, or only names anything else that is.
func (s *serverReview) newDefinition(e entry) point {
	definition := gjson.ParseBytes(e.Actual)
	if e.noun() != "tool" {
		// There can be thousands of resources, and what they say is shown with the other texts.
		return point{entry: e, topic: aboutNewDefinition, key: e.noun(), needsMessage: true}
	}
	var rows []row
	if said := sentences(definition.Get("description").String()); len(said) > 0 {
		gist := firstLineOf(said)
		if s.isLarge {
			s.noteGist(e, gist)
		}
		does := labelled("does", strings.Join(gist, " "))
		if len(gist) < len(said) {
			does.Spans = append(does.Spans, span{Text: " …"})
		}
		rows = append(rows, does)
	}
	if old := s.replaced[e.Subject]; old != "" {
		rows = append(rows, labelled("replaces", old+", it seems, which is gone"))
	}
	takes := listed("takes", argumentNames(definition))
	if len(takes.Spans) == 0 {
		takes.Spans = plain("no named argument")
	}
	if hints := notableHints(definition); hints != "" {
		takes.Spans = append(takes.Spans, span{Text: ";"}, span{Text: " annotations: " + hints})
	}
	rows = append(rows, takes)
	if s.full {
		rows = append(rows, labelled("served", spaced(definition.Raw)).at(e.ActualAt))
	}
	return point{entry: e, topic: aboutNewTool, key: e.ID, rows: rows, needsMessage: true}
}

// firstLineOf returns the first sentence, and as many more as fit on a line with it.
func firstLineOf(sentences []string) []string {
	width := 0
	for i, sentence := range sentences {
		width += len(sentence) + 1
		if i > 0 && width > lineWidth {
			return sentences[:i]
		}
	}
	return sentences
}

// notableHints returns a tool's claims to be safe and its warning that it destroys, as JSON, or "".
// Any other value of a hint is what a host assumes anyway.
func notableHints(definition gjson.Result) string {
	notable := []string{
		`"destructiveHint": true`, `"destructiveHint": false`,
		`"idempotentHint": true`, `"openWorldHint": false`, `"readOnlyHint": true`,
	}
	var stated []string
	for name, value := range definition.Get("annotations").ForEach {
		if hint := name.Raw + ": " + value.Raw; slices.Contains(notable, hint) {
			stated = append(stated, hint)
		}
	}
	if len(stated) == 0 {
		return ""
	}
	return "{" + strings.Join(stated, ", ") + "}"
}

// noun says what sort of definition is new, by the rule's word or else by its shape.
func (e entry) noun() string {
	if gjson.GetBytes(e.Actual, "inputSchema").Exists() {
		return cmp.Or(e.partNamed("new"), "tool")
	}
	return cmp.Or(e.partNamed("new"), "definition")
}
