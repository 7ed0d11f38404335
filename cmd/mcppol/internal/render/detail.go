package render

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// row is one line of a finding's evidence. Its texts are already made visible.
type row struct {
	Label string
	Spans []span
	At    string
}

// span is a piece of text, which a diff may mark as "del" or "ins".
type span struct{ Mark, Text string }

func plain(text string) []span { return []span{{"", Line(text)}} }

const (
	// shortValue is where a value is cut, and longText where new prose is: that is what a reviewer must read.
	shortValue, longText = 160, 4000
	maxLeaves            = 8
)

// Rows returns both sides of a finding, and what tells them apart.
func (e entry) Rows(full bool) []row { return e.rows(full, limit(full, maxLeaves)) }

// rows lists no more than most differences.
func (e entry) rows(full bool, most int) (rows []row) {
	before, after := gjson.ParseBytes(e.Expected), gjson.ParseBytes(e.Actual)
	sides := []row{{cmp.Or(e.Baseline, "expected"), e.value(before, full), Line(e.ExpectedAt.String())}, {"served", e.value(after, full), Line(e.ActualAt.String())}}
	if e.Target.Kind == "host" || strings.HasPrefix(e.Path, "/launch") {
		sides[1].Label = "found"
	}
	switch {
	case before.Type == gjson.Null && after.Type == gjson.Null:
		if sides = sides[:1]; e.ExpectedAt.Source == "" {
			sides = nil
		}
	case before.Type == gjson.Null && e.Baseline == "":
		sides = sides[1:]
	case before.Type == gjson.String && after.Type == gjson.String && strings.Contains(before.Str+after.Str, " "):
		rows = []row{{Label: "diff", Spans: wordDiff(before.Str, after.Str, full)}}
		if !full {
			sides[0].Spans, sides[1].Spans = plain(shorten(before.Raw, 50)), plain(shorten(after.Raw, 50))
		}
	case before.Type == gjson.JSON && after.Type == gjson.JSON && len(before.Raw)+len(after.Raw) > shortValue:
		if rows = leafDiff("", before, after, full); !full {
			sides[0].Spans, sides[1].Spans = plain(shorten(spaced(before.Raw), 50)), plain(shorten(spaced(after.Raw), 50))
		}
	case e.summarised(after, full):
		rows = prose("", after)
	}
	if len(rows) > most {
		rows = append(rows[:most], row{Spans: plain(fmt.Sprintf("and %d more, which --full shows", len(rows)-most))})
	}
	rows = append(sides, rows...)
	if e.Witness != nil {
		rows = append(rows, row{Spans: plain("now accepted: " + shorten(spaced(string(e.Witness)), limit(full, longText/4)))})
	}
	if w := e.Waiver; w != nil {
		rows = append(rows, row{"waived", plain(w.Reason + ", until " + w.Expires), Line(w.At.String())})
	}
	if w := e.ExpiredWaiver; w != nil {
		rows = append(rows, row{"waiver", plain(w.Reason + ", expired on " + w.Expires), Line(w.At.String())})
	}
	return rows
}

func (e entry) value(v gjson.Result, full bool) []span {
	name := jsontext.Pointer(e.Path).LastToken()
	switch {
	case v.Type == gjson.Null:
		return plain("(nothing)")
	case v.IsBool() && name != "":
		return plain(name + ": " + v.Raw)
	case v.Type == gjson.String:
		return plain(shorten(v.Raw, limit(full, longText)))
	case e.summarised(v, full):
		return plain(summarise(v))
	}
	return plain(shortJSON(v, full))
}

// shortJSON leaves room for a description, which is what a model would read.
func shortJSON(v gjson.Result, full bool) string {
	if strings.Contains(v.Raw, `"description"`) {
		return shorten(spaced(v.Raw), limit(full, longText/4))
	}
	return shorten(spaced(v.Raw), limit(full, shortValue))
}

func (e entry) summarised(v gjson.Result, full bool) bool {
	return e.Path == "" && !full && v.Get("description").Type == gjson.String
}

// asCalled turns a path in a definition into the name that a caller would write.
var asCalled = strings.NewReplacer(".inputSchema.properties.", "", ".properties.", ".")

// prose lists what a summary leaves out and a reviewer must read: any text of more than a word, and the hints.
func prose(path string, v gjson.Result) (rows []row) {
	say := func(text string) []row {
		return []row{{Label: "with", Spans: plain(strings.TrimPrefix(asCalled.Replace(path), ".") + ": " + text)}}
	}
	switch {
	case path == ".description":
	case path == ".annotations":
		return say(shorten(spaced(v.Raw), longText))
	case v.Type == gjson.JSON:
		for name, member := range v.ForEach {
			rows = append(rows, prose(path+"."+name.String(), member)...)
		}
	case strings.HasSuffix(path, ".description") || Line(v.Str) != v.Str || strings.Contains(v.Str, " "):
		return say(shorten(v.Raw, longText))
	}
	return rows
}

// summarise gives a whole definition as its description and what it takes.
func summarise(definition gjson.Result) string {
	text := shorten(definition.Get("description").Raw, longText)
	var names []string
	for name := range definition.Get("inputSchema.properties").ForEach {
		names = append(names, name.Str)
	}
	if names != nil {
		text += " takes " + shorten(strings.Join(names, ", "), shortValue)
	}
	return text
}

func limit(full bool, usual int) int {
	if full {
		return 1 << 30
	}
	return usual
}

func shorten(text string, most int) string {
	if len(text) <= most || utf8.RuneCountInString(text) <= most {
		return text
	}
	return fmt.Sprintf("%.*s…", most, text)
}

func spaced(raw string) string {
	value := jsontext.Value(raw)
	if value.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) != nil {
		return raw
	}
	return string(value)
}

// lines lays rows out as plain text. paint may colour a marked span.
func lines(rows []row, paint func(mark, text string) string) []string {
	texts, widths, column := make([]string, len(rows)), make([]int, len(rows)), 0
	for i, r := range rows {
		if r.Label != "" {
			texts[i] = fmt.Sprintf("%-9s ", r.Label)
		}
		for _, s := range r.Spans {
			text := fmt.Sprintf(map[string]string{"": "%s", "del": "[-%s-]", "ins": "{+%s+}"}[s.Mark], s.Text)
			texts[i], widths[i] = texts[i]+paint(s.Mark, text), widths[i]+utf8.RuneCountInString(text)
		}
		if r.At != "" && widths[i] <= 60 {
			column = max(column, widths[i])
		}
	}
	for i, r := range rows {
		if r.At != "" {
			texts[i] += strings.Repeat(" ", 2+max(0, column-widths[i])) + paint("faint", r.At)
		}
	}
	return texts
}

func unpainted(_, text string) string { return text }

// block is a finding as lines of plain text.
func (e entry) block() string {
	all := append([]string{fmt.Sprintf("%s  %s  %s", Line(e.Severity), Line(e.Rule), e.Title()), Line(e.Message)}, lines(e.Rows(false), unpainted)...)
	if e.Remedy != "" {
		all = append(all, "fix: "+Line(e.Remedy))
	}
	return strings.Join(append(all, "id: "+Line(e.ID)), "\n  ")
}
