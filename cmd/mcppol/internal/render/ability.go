package render

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// This file answers a review's first question: what can it do now?

// topic is what a point is about. A review takes them in this order.
type topic int

const (
	aboutLaunch topic = iota
	aboutCode
	aboutSignIn
	aboutNewTool
	aboutArguments
	aboutDefaults
	aboutHints
	aboutNewDefinition
	aboutOther
	aboutText
)

// abilities returns what a finding lets its subject do.
func (s *serverReview) abilities(e entry) []point {
	switch {
	case e.under("launch"):
		return []point{wholeValues(e, aboutLaunch)}
	case e.under("code"):
		return []point{wholeValues(e, aboutCode)}
	case e.under("auth"):
		return []point{wholeValues(e, aboutSignIn)}
	case e.isNew():
		return []point{s.newDefinition(e)}
	case e.routine():
		return nil
	}
	if points := e.argumentPoints(s.full); len(points) > 0 {
		return points
	}
	if e.Change == "text" || e.dropsText() {
		return nil
	}
	if hint, isHint := hintPoint(e); isHint {
		return []point{hint}
	}
	return []point{otherPoint(e, s.full)}
}

// dropsText reports whether the finding is about a description or title that is gone.
func (e entry) dropsText() bool {
	isProse := slices.Contains(firstRead, jsontext.Pointer(e.Path).LastToken())
	return isProse && gjson.ParseBytes(e.Expected).Type == gjson.String && isNull(e.Actual)
}

// wholeValues shortens nothing, since the end of a command line matters as much as its start.
func wholeValues(e entry, about topic) point {
	before, after := gjson.ParseBytes(e.Expected), gjson.ParseBytes(e.Actual)
	if name, inLaunch := strings.CutPrefix(e.Path, "/launch/"); inLaunch && before.Type == gjson.Null && after.Type != gjson.Null {
		// A new server has several of these, which read better without a message each.
		found := labelled("found", name+": "+spacedValue(after)).at(e.ActualAt)
		return point{entry: e, topic: about, key: e.ID, rows: []row{found}}
	}
	return point{entry: e, topic: about, key: e.ID + e.Message, rows: e.wholeRows(before, after), needsMessage: true}
}

func (e entry) wholeRows(before, after gjson.Result) (rows []row) {
	if e.under("code") && before.IsObject() && after.IsObject() {
		// Pinned files get a row each, which says all that the two lists would.
		if files := leafDiff("", before, after, true); len(files) > 0 {
			files[0] = files[0].at(e.ExpectedAt)
			return files
		}
	}
	if before.Type != gjson.Null {
		rows = append(rows, labelled("approved", e.value(before, true)).at(e.ExpectedAt))
	}
	if after.Type != gjson.Null {
		rows = append(rows, labelled(e.liveSide(), e.value(after, true)).at(e.ActualAt))
	}
	if before.Type == gjson.JSON {
		rows = append(rows, differenceRows(before, after, true)...)
	}
	return rows
}

// hintPoint shows an annotation that is, or was, true or false.
func hintPoint(e entry) (_ point, isHint bool) {
	before, after := gjson.ParseBytes(e.Expected), gjson.ParseBytes(e.Actual)
	isFlag := func(v gjson.Result) bool { return v.IsBool() || v.Type == gjson.Null }
	if !e.under("annotations") || !isFlag(before) || !isFlag(after) {
		return point{}, false
	}
	stated := func(v gjson.Result) string { return strings.Replace(v.Raw, "null", "not stated", 1) }
	change := jsontext.Pointer(e.Path).LastToken() + ": " + stated(before) + " → " + stated(after)
	hint := labelled("hint", change)
	hint.risk = risk{takesMore, change}
	if e.Change == "wider" && before.IsBool() {
		hint.risk.weight = destroys
	}
	if claim := e.partNamed("claim"); claim != "" {
		hint = labelled("claims", "to be "+claim+" ("+change+")")
		hint.risk = risk{claimsSafety, "now claims to be: " + claim}
	}
	return point{entry: e, topic: aboutHints, key: hint.text(), rows: []row{hint}}, true
}

// otherPoint shows a change of which nothing is known but its two values.
func otherPoint(e entry, full bool) point {
	before, after := gjson.ParseBytes(e.Expected), gjson.ParseBytes(e.Actual)
	if before.Type == gjson.Null {
		before = gjson.Result{}
	}
	if after.Type == gjson.Null {
		after = gjson.Result{}
	}
	rows := atMost(leafDiff("", before, after, full), limit(full, maxDifferences))
	if e.Path == "/outputSchema" && !before.Exists() && !full {
		// It gives a caller nothing new, and its words are shown with the other texts.
		rows = nil
	}
	key := e.Message + strings.Join(lines(rows, unpainted), "\n")
	rows = append(rows, witnessRows(string(e.Witness), full)...)
	p := point{entry: e, topic: aboutOther, key: key, rows: rows, needsMessage: true}
	if e.Change == "wider" && e.under("inputSchema") {
		p.topic = aboutArguments
	}
	return p
}
