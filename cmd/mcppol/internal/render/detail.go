package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// maxDifferences is how many rows may tell a finding's two values apart.
const maxDifferences = 8

// valueRows returns both sides of a finding, what tells them apart, and its witness.
func (e entry) valueRows(full bool) []row {
	before, after := gjson.ParseBytes(e.Expected), gjson.ParseBytes(e.Actual)
	expected := labelled(Line(cmp.Or(e.Baseline, "expected")), e.value(before, full)).at(e.ExpectedAt)
	actual := labelled(e.liveSide(), e.value(after, full)).at(e.ActualAt)
	differences := differenceRows(before, after, full)
	if len(differences) > 0 && !full {
		const glimpse = 50
		expected.Spans = plain(shorten(spacedValue(before), glimpse))
		actual.Spans = plain(shorten(spacedValue(after), glimpse))
	}
	if len(differences) == 0 && e.isSummarised(after, full) {
		differences = proseRows("", after)
	}

	var rows []row
	hasBefore, hasAfter := before.Type != gjson.Null, after.Type != gjson.Null
	switch {
	case hasBefore || hasAfter && e.Baseline != "":
		rows = []row{expected, actual}
	case hasAfter:
		rows = []row{actual}
	case e.ExpectedAt.Source != "":
		rows = []row{expected}
	}
	rows = append(rows, atMost(differences, limit(full, maxDifferences))...)
	return append(rows, witnessRows(string(e.Witness), full)...)
}

func (e entry) liveSide() string {
	if e.Target.Kind == "host" || e.Target.Kind == "config" || e.under("launch") || e.under("code") {
		return "found"
	}
	return "served"
}

// differenceRows tells apart two values that are too long to compare by eye.
func differenceRows(before, after gjson.Result, full bool) []row {
	bothAre := func(kind gjson.Type) bool { return before.Type == kind && after.Type == kind }
	switch {
	case before.Raw == after.Raw:
		return nil
	case bothAre(gjson.String) && strings.Contains(before.Str+after.Str, " "):
		return []row{{Label: "diff", Spans: wordDiff(before.Str, after.Str, full)}}
	case bothAre(gjson.JSON) && len(before.Raw)+len(after.Raw) > shortValue:
		return leafDiff("", before, after, full)
	}
	return nil
}

func atMost(rows []row, most int) []row {
	if len(rows) <= most {
		return rows
	}
	return append(rows[:most], labelled("", fmt.Sprintf("and %d more, which --full shows", len(rows)-most)))
}

func witnessRows(witness string, full bool) []row {
	if witness == "" {
		return nil
	}
	call := labelled("", "now accepted: "+shorten(spaced(witness), limit(full, longText/4)))
	call.isWitness = true
	return []row{call}
}

func spacedValue(v gjson.Result) string {
	if v.Type == gjson.JSON {
		return spaced(v.Raw)
	}
	return v.Raw
}

func (e entry) value(v gjson.Result, full bool) string {
	name := jsontext.Pointer(e.Path).LastToken()
	switch {
	case v.Type == gjson.Null:
		return "(nothing)"
	case v.IsBool() && name != "":
		return name + ": " + v.Raw
	case v.Type == gjson.String:
		return shorten(v.Raw, limit(full, longText))
	case e.isSummarised(v, full):
		return summarise(v)
	}
	return shortJSON(v, full)
}

// shortJSON leaves room for a description, which is what a model would read.
func shortJSON(v gjson.Result, full bool) string {
	most := shortValue
	if strings.Contains(v.Raw, `"description"`) {
		most = longText / 4
	}
	return shorten(spaced(v.Raw), limit(full, most))
}

// isSummarised reports whether a value is a whole definition, which is shown by its description.
func (e entry) isSummarised(v gjson.Result, full bool) bool {
	return e.Path == "" && !full && v.Get("description").Type == gjson.String
}

// summarise gives a whole definition as its description and what it takes.
func summarise(definition gjson.Result) string {
	text := shorten(definition.Get("description").Raw, longText)
	if names := argumentNames(definition); len(names) > 0 {
		text += " takes " + shorten(strings.Join(names, ", "), shortValue)
	}
	return text
}

// argumentNames returns the top-level arguments of a tool or a prompt.
func argumentNames(definition gjson.Result) []string {
	var names []string
	if properties := definition.Get("inputSchema.properties"); properties.IsObject() {
		for name := range properties.ForEach {
			names = append(names, name.Str)
		}
	}
	for _, name := range definition.Get("arguments.#.name").Array() {
		names = append(names, name.String())
	}
	return names
}

// proseRows lists what a summary leaves out and a reviewer must read: any text of more than a word, and the hints.
func proseRows(path string, v gjson.Result) []row {
	text := v.Raw
	switch {
	case path == ".description":
		return nil
	case path == ".annotations":
		text = spaced(v.Raw)
	case v.Type == gjson.JSON:
		var rows []row
		for name, member := range v.ForEach {
			rows = append(rows, proseRows(path+"."+name.String(), member)...)
		}
		return rows
	case !strings.HasSuffix(path, ".description") && !isPhrase(v.Str):
		return nil
	}
	return []row{labelled("with", asCalled(strings.Split(path, ".")[1:])+": "+shorten(text, longText))}
}

// isPhrase reports whether a text is more than one visible word.
func isPhrase(text string) bool { return strings.Contains(text, " ") || Line(text) != text }
