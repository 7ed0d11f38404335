package item

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/engine/internal/jsonschema/argument"
)

// reworded returns the pointers of the titles and descriptions that declared states and live words differently.
func (e *entry) reworded() []string {
	if e.rewordings != nil {
		return e.rewordings
	}
	e.rewordings = []string{}
	for _, d := range differences(nil, e.decoded(Declared), e.decoded(Live), allLevels) {
		if d.isText() && d.how == "modified" {
			e.rewordings = append(e.rewordings, d.pointer())
		}
	}
	return e.rewordings
}

// sinceApproval lists the differences as rule.#Change: one for each field or annotation, and within
// a schema one for each text and one for the rest. Finding ids depend on this division.
func (e *entry) sinceApproval() []Record {
	if e.changes != nil {
		return e.changes
	}
	e.changes = []Record{}
	if e.surplus[Approved] {
		e.record(difference{how: "duplicated"})
		return e.changes
	}
	before, after := e.comparable()
	for _, field := range differences(nil, before, after, 1) {
		name := field.path[0]
		switch {
		case name == "annotations" && e.list.Item == "tool":
			e.recordAnnotations(field)
		case name == "inputSchema" || name == "outputSchema":
			e.recordSchema(field)
		default:
			e.record(field)
		}
	}
	if e.hidesAnotherValue() {
		e.recordMasked()
	}
	return e.changes
}

// record adds a change, and returns it so that more can be said of it.
func (e *entry) record(d difference) Record {
	change := Record{
		"path":         d.pointer(),
		"field":        strings.Join(d.path, "."),
		"how":          d.how,
		"isText":       d.isText(),
		"wasBoolean":   booleanText(d.before),
		"isBoolean":    booleanText(d.after),
		"masked":       false,
		"direction":    "",
		"witness":      "",
		"newText":      false,
		"lostText":     false,
		"otherDefault": false,
		"otherHeader":  false,
		"parts":        []Record(nil),
	}
	e.changes = append(e.changes, change)
	return change
}

func booleanText(value any) string {
	if boolean, isBoolean := value.(bool); isBoolean {
		return strconv.FormatBool(boolean)
	}
	return ""
}

// recordMasked names the field that hides another value than was approved, or the whole definition if several are masked.
func (e *entry) recordMasked() {
	var masked []string
	leaves(e.decoded(Live), "", func(path string, leaf any, _ bool) {
		text, _ := leaf.(string)
		if strings.Contains(text, "[redacted]") {
			masked = append(masked, path)
		}
	})
	hidden := difference{how: "modified"}
	if len(masked) == 1 {
		hidden.path = slices.Collect(jsontext.Pointer(masked[0]).Tokens())
	}
	pointer := hidden.pointer()
	isReworded := func(change Record) bool { return change["path"] == pointer && change["isText"] == true }
	if !slices.ContainsFunc(e.changes, isReworded) {
		e.record(hidden)["masked"] = true
	}
}

// recordAnnotations goes hint by hint, even where the whole object came or went.
func (e *entry) recordAnnotations(field difference) {
	before, wasObject := field.before.(map[string]any)
	after, isObject := field.after.(map[string]any)
	wasMalformed := !wasObject && field.how != "added"
	isMalformed := !isObject && field.how != "removed"
	hints := differences(field.path, before, after, 1)
	if len(hints) == 0 || wasMalformed || isMalformed {
		hints = []difference{field}
	}
	for _, hint := range hints {
		e.record(hint)
	}
}

// recordSchema records each changed text by itself, and all else as one change at the innermost place that holds it.
func (e *entry) recordSchema(schema difference) {
	places := []difference{schema}
	if schema.how == "modified" {
		places = differences(schema.path, schema.before, schema.after, allLevels)
	}
	var structural []difference
	recordedTexts := map[string]bool{}
	for _, place := range places {
		if !place.isText() {
			structural = append(structural, place)
			continue
		}
		e.record(place)
		for _, side := range []any{place.before, place.after} {
			if text, isString := side.(string); isString {
				recordedTexts[text] = true
			}
		}
	}
	if len(structural) == 0 {
		return
	}
	change := e.record(enclosing(structural))
	if schema.path[0] == "inputSchema" && e.arguments() != nil {
		e.describeArguments(change, compareWordings(schema.before, schema.after, recordedTexts))
	}
}

// enclosing returns the innermost difference that holds all of some that are in order of path.
func enclosing(sorted []difference) difference {
	if len(sorted) == 1 {
		return sorted[0]
	}
	first, last := sorted[0].path, sorted[len(sorted)-1].path
	shared := 0
	for shared < min(len(first), len(last)) && first[shared] == last[shared] {
		shared++
	}
	return difference{path: first[:shared], how: "modified"}
}

// describeArguments adds what a change of an input schema does to calls, and to what a model reads.
//
// The wording sees a default wherever it is written, and the tree sees which argument it reaches. Either is enough.
func (e *entry) describeArguments(change Record, wording wordingChange) {
	var parts []Record
	for _, d := range e.tree.Differences(Approved) {
		wording.otherDefault = wording.otherDefault || d.Kind == argument.KindDefault
		wording.otherHeader = wording.otherHeader || d.Kind == argument.KindHeader
		parts = append(parts, Record{"kind": string(d.Kind), "name": d.Label, "before": d.Before, "after": d.After, "witness": d.Witness})
	}
	change["direction"], change["witness"] = e.tree.Direction(Approved)
	change["newText"] = wording.newText
	change["lostText"] = wording.lostText
	change["otherDefault"] = wording.otherDefault
	change["otherHeader"] = wording.otherHeader
	change["parts"] = parts
}
