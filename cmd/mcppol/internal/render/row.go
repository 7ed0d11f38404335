package render

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/schemas"
)

// row is one piece of evidence. Its texts are already made visible, except for those in sides.
type row struct {
	Label string
	Spans []span
	// Note follows the spans, and At is where they were read.
	Note, At string
	Alarm    alarm
	// risk is set if the row is a reason to read its card early.
	risk risk
	// wraps lets a long row break between its spans.
	wraps bool
	// isWitness marks a call, which other tools that changed alike need not accept.
	isWitness bool
	// sides says the same as Spans, for a format that can set two columns.
	sides *sides
}

// alarm says how much a row stands out.
type alarm int

const (
	calm alarm = iota
	notable
	suspicious
)

// sides is a named thing before and after a change, as the server wrote it.
type sides struct{ name, before, after string }

// span is a piece of text, which a diff may mark.
type span struct{ Mark, Text string }

func (s span) isMarked() bool { return s.Mark != "" }

// The marks are also the names of HTML's elements.
const (
	deleted  = "del"
	inserted = "ins"
)

func plain(text string) []span { return []span{{Text: Line(text)}} }

func labelled(label, text string) row { return row{Label: label, Spans: plain(text)} }

func alert(text string) row { return row{Label: "LOOK", Spans: plain(text), Alarm: suspicious} }

// listed returns a row of names, which takes as many lines as it needs.
func listed(label string, names []string) row {
	list := row{Label: label, wraps: true}
	for i, name := range names {
		text := Line(name)
		if i > 0 {
			text = " " + text
		}
		if i < len(names)-1 {
			text += ","
		}
		list.Spans = append(list.Spans, span{Text: text})
	}
	return list
}

func (r row) at(location schemas.Location) row {
	r.At = Line(location.String())
	return r
}

// text returns the row's spans as one line.
func (r row) text() string { return joinSpans(r.Spans, unpainted) }

const (
	// shortValue is where a value is cut, and longText where prose is outside a review.
	shortValue, longText = 160, 4000
	// lineWidth is where a row that wraps does so. A sentence is never broken.
	lineWidth = 148
	// labelWidth is the column in which a labelled row's text starts.
	labelWidth = 10
)

func limit(full bool, usual int) int {
	if full {
		return math.MaxInt
	}
	return usual
}

func shorten(text string, most int) string {
	count := 0
	for offset := range text {
		if count == most {
			return text[:offset] + "…"
		}
		count++
	}
	return text
}

// spaced puts a space after each colon and comma of some JSON.
func spaced(raw string) string {
	value := jsontext.Value(raw)
	if value.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) != nil {
		return raw
	}
	return string(value)
}

// painter colours a text in a style, or leaves it alone.
type painter func(style, text string) string

func unpainted(_, text string) string { return text }

// lines lays rows out as plain text, with the locations of short rows in one column.
func lines(rows []row, paint painter) []string {
	const widestAligned = 60
	column := 0
	for _, r := range rows {
		if r.At != "" && r.width() <= widestAligned {
			column = max(column, r.width())
		}
	}
	var all []string
	for _, r := range rows {
		all = append(all, r.lines(paint)...)
		if r.Note != "" {
			all[len(all)-1] += "  " + paint("faint", "("+r.Note+")")
		}
		if r.At != "" {
			all[len(all)-1] += strings.Repeat(" ", 2+max(0, column-r.width())) + paint("faint", r.At)
		}
	}
	return all
}

func (r row) width() int { return utf8.RuneCountInString(r.text()) }

func (r row) lines(paint painter) []string {
	prefix := ""
	if r.Label != "" {
		prefix = fmt.Sprintf("%-*s ", labelWidth-1, r.Label)
	}
	var all []string
	for _, spans := range r.wrapped() {
		line := prefix + joinSpans(spans, paint)
		if r.Alarm != calm {
			line = paint("alert", line)
		}
		all = append(all, line)
		prefix = strings.Repeat(" ", len(prefix))
	}
	return all
}

// wrapped returns the spans of each line. A line breaks only before a span that starts with a space.
func (r row) wrapped() [][]span {
	if !r.wraps {
		return [][]span{r.Spans}
	}
	var all [][]span
	var line []span
	width := 0
	for _, s := range r.Spans {
		length := utf8.RuneCountInString(s.Text)
		rest, mayBreak := strings.CutPrefix(s.Text, " ")
		// What is short stays with its neighbour, so that no line is only a label or an ellipsis.
		const short = 24
		if mayBreak && width > short && length > 2 && width+length > lineWidth {
			all = append(all, line)
			line, width = nil, 0
			s.Text = rest
		}
		line = append(line, s)
		width += length
	}
	return append(all, line)
}

// joinMarks makes one span of neighbours that have the same mark.
func joinMarks(spans []span) []span {
	var joined []span
	for start := 0; start < len(spans); {
		var text strings.Builder
		mark := spans[start].Mark
		for ; start < len(spans) && spans[start].Mark == mark; start++ {
			text.WriteString(spans[start].Text)
		}
		joined = append(joined, span{Mark: mark, Text: text.String()})
	}
	return joined
}

// falseMarks escapes the marks with which new text could pass itself off as unchanged or gone.
var falseMarks = strings.NewReplacer("+}", `+\u007d`, "[-", `\u005b-`)

func joinSpans(spans []span, paint painter) string {
	var line strings.Builder
	for _, s := range joinMarks(spans) {
		switch s.Mark {
		case deleted:
			line.WriteString(paint(deleted, "[-"+s.Text+"-]"))
		case inserted:
			line.WriteString(paint(inserted, "{+"+falseMarks.Replace(s.Text)+"+}"))
		default:
			line.WriteString(s.Text)
		}
	}
	// A text that ends in "##" makes a runner's command with the mark that follows it.
	return strings.ReplaceAll(line.String(), "##[", `#\u0023[`)
}
