package render

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"mcppol.dev/mcppol/engine"
)

// colours holds the terminal's code for each style.
var colours = map[string]string{
	"critical": "1;35", "high": "1;31", "medium": "1;33", "low": "1;34",
	fails: "31", passes: "32", unmeasured: "33", inError: "1;31",
	deleted: "31", inserted: "32", "alert": "1;33", "faint": "2", "bold": "1", "heading": "1;4",
}

// foldAbove is the size of fleet from which the targets that simply pass are only counted.
const foldAbove = 30

// printer writes lines for a terminal or a log.
type printer struct {
	bytes.Buffer
	Options
	report *engine.Report
	// identified holds the findings whose id has been given.
	identified map[*engine.Finding]bool
}

func text(r *engine.Report, options Options) ([]byte, error) {
	p := &printer{Options: options, report: r, identified: map[*engine.Finding]bool{}}
	l := layOut(r, p.grouping())
	p.review(l)
	if len(l.Sections) > 0 && len(l.Findings) > 0 {
		p.line("%s\n", p.paint("heading", "Other findings"))
	}
	p.findings(l.Findings)
	p.verdicts()
	if count := len(observations(r)); count > 0 && !p.Observations && r.Review == nil && !p.Quiet {
		p.line("%s, which --observations lists", Count(count, "observation"))
	}
	for _, remark := range remarks(r) {
		if !p.Quiet || r.ExitStatus() != 0 {
			p.line("%s", remark)
		}
	}
	p.line("%s", p.paint("bold", outcome(r)))
	return p.Bytes(), nil
}

func (p *printer) paint(style, text string) string {
	if code := colours[style]; p.Colour && code != "" {
		return "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	return text
}

func (p *printer) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *printer) rows(indent string, rows ...row) {
	for _, text := range lines(rows, p.paint) {
		p.line("%s%s", indent, text)
	}
}

// heading starts the line that pipelines search for.
func (p *printer) heading(e entry, title string) string {
	style := e.Severity
	if e.excused() || e.Severity == "" {
		style = "faint"
	}
	return p.paint(style, e.Standing()) + "  " + Line(e.Rule) + "  " + p.paint("bold", title)
}

func (p *printer) id(e entry) string { return p.paint("faint", "id "+Line(e.ID)) }

// findings lists those that are no part of a review, each with both its values.
func (p *printer) findings(all []entry) {
	type foldKey struct {
		likeness
		message, id string
	}
	groups := groupBy(all, func(e entry) foldKey {
		key := foldKey{likeness: e.likeness(), message: e.Message}
		if !p.folds(e) {
			key.id = e.ID
		}
		return key
	})
	lastRemedy := ""
	for _, group := range groups {
		e := group[0]
		p.line("%s  %s", p.heading(e, e.Title()), p.id(e))
		p.line("  %s", Line(e.Message))
		p.rows("  ", e.evidence(p.Full)...)
		if len(group) > 1 {
			others := newCard(group[1:], nil).Subjects
			p.line("  likewise in %s; --full shows each", Line(strings.Join(others, ", ")))
		}
		if e.Remedy != lastRemedy && e.Remedy != "" && e.Waiver == nil {
			p.line("  fix: %s", Line(e.Remedy))
		}
		lastRemedy = e.Remedy
		p.line("")
	}
}

// folds reports whether a finding may be grouped with its like, so that it does not bury those that matter more.
func (p *printer) folds(e entry) bool {
	isMinor := e.routine() || e.Severity == "low" && e.Change != "text"
	return isMinor && !p.Full && e.Waiver == nil && e.ExpiredWaiver == nil
}

// verdicts gives each target a line, and more only where there is more to say.
func (p *printer) verdicts() {
	const widestAligned = 24
	all := standingsOf(p.report, p.Full || p.Observations)
	folds := len(all) > foldAbove && !p.Full && !p.Observations
	wordWidth, nameWidth, passed := 0, 0, 0
	for _, s := range all {
		wordWidth, nameWidth = max(wordWidth, len(s.Word)), max(nameWidth, min(utf8.RuneCountInString(s.Who()), widestAligned))
	}
	for _, s := range all {
		switch {
		case p.Quiet && s.Word != fails && s.Word != inError && len(p.report.GapsOf(s.Targets[0])) == 0:
			continue
		case folds && s.Word == passes && s.Details == nil:
			passed++
			continue
		case p.report.Review != nil:
			p.line("%s", p.paint("bold", s.Who()))
		case len(s.Passed) == 0 || s.Word != passes:
			p.line("%s  %s", p.paint(s.Word, fmt.Sprintf("%-*s", wordWidth, s.Word)), p.paint("bold", s.Who()))
		default:
			name := p.paint("bold", fmt.Sprintf("%-*s", nameWidth, s.Who()))
			p.line("%s  %s  %s", p.paint(s.Word, fmt.Sprintf("%-*s", wordWidth, s.Word)), name, p.paint("faint", strings.Join(s.Passed, ", ")))
		}
		for _, detail := range s.Details {
			p.line("  %s", detail)
		}
		if p.Observations && p.report.Review == nil {
			p.observations(s.Targets[0])
		}
	}
	if passed > 0 {
		p.line("%s passed; --full lists them", Count(passed, "target"))
	}
}

func (p *printer) observations(t *engine.Target) {
	for _, c := range t.Checks {
		for i := range c.Observations {
			e := entry{Target: t, Finding: &c.Observations[i]}
			p.line("    %s  %s  %s", p.paint("faint", "observed"), Line(e.Rule), Line(e.Subject))
			p.line("      %s", Line(e.Message))
			p.rows("      ", e.evidence(p.Full)...)
		}
	}
}
