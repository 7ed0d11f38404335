package render

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine"
)

var colours = map[string]string{
	"critical": "1;35", "high": "1;31", "medium": "1;33", "low": "1;34", "del": "31", "ins": "32", "faint": "2", "bold": "1",
	"CONFIRMED": "31", "REFUTED": "32", "SKIP": "33", "ERROR": "1;31",
}

// printer writes lines for a terminal or a log.
type printer struct {
	bytes.Buffer
	Options
}

func (p *printer) paint(style, text string) string {
	if code := colours[style]; p.Colour && code != "" {
		return "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	return text
}

func (p *printer) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// foldAbove is the size of fleet from which the targets that simply pass are only counted.
const foldAbove = 30

func text(r *engine.Report, options Options) ([]byte, error) {
	p := &printer{Options: options}
	p.findings(entries(r))
	passed, observations := 0, 0
	for i := range r.Targets {
		t := &r.Targets[i]
		for _, c := range t.Checks {
			observations += len(c.Observations)
		}
		if len(r.Targets) > foldAbove && !p.Full && !p.Observations && simplyPasses(t) {
			passed++
			continue
		}
		p.target(t)
	}
	if passed > 0 {
		p.line("%s passed; --full lists them", Count(passed, "target"))
	}
	p.line("")
	if observations > 0 && !p.Observations {
		p.line("%s, which --observations lists", Count(observations, "observation"))
	}
	for _, remark := range remarks(r) {
		p.line("%s", remark)
	}
	p.line("%s", p.paint("bold", outcome(r)))
	return p.Bytes(), nil
}

func simplyPasses(t *engine.Target) bool {
	has := func(v engine.Verdict) bool {
		return slices.ContainsFunc(t.Checks, func(c engine.Check) bool { return c.Verdict == v })
	}
	return t.Unreached == "" && has(engine.Refuted) && !has(engine.Confirmed) && !has(engine.Error)
}

func (p *printer) findings(all []entry) {
	lastRemedy, routine := "", false
	for _, group := range p.fold(all) {
		e := group[0]
		heading := p.paint(e.Severity, Line(e.Severity))
		if e.Waiver != nil {
			heading = p.paint("faint", "waived "+Line(e.Severity))
		}
		subjects := make([]string, len(group))
		for i, alike := range group {
			subjects[i] = Line(alike.Subject)
		}
		if e.routine() && p.folds(e) {
			p.line("%s  %s  %s: %s\n  in %s\n", heading, Line(e.Rule), Line(e.Target.Name), Line(e.Message), strings.Join(subjects, ", "))
			routine = true
			continue
		}
		p.line("%s  %s  %s  %s", heading, Line(e.Rule), p.paint("bold", e.Title()), p.paint("faint", "id "+Line(e.ID)))
		if p.details(e, "  "); len(group) > 1 {
			p.line("  likewise in %s; --full shows each", strings.Join(subjects[1:], ", "))
		}
		if e.Remedy != lastRemedy && e.Remedy != "" && e.Waiver == nil {
			p.line("  fix: %s", Line(e.Remedy))
		}
		lastRemedy = e.Remedy
		p.line("")
	}
	if routine {
		p.line("%s\n", p.paint("faint", "Changes that are no wider still need approving; --full shows each."))
	}
}

// folds reports whether a finding may be grouped with its like, so that it does not bury those that matter more.
func (p *printer) folds(e entry) bool {
	return !p.Full && e.Waiver == nil && e.ExpiredWaiver == nil && (e.routine() || e.Severity == "low" && e.Change != "text")
}

func (p *printer) fold(all []entry) (groups [][]entry) {
	positions := map[[3]string]int{}
	for _, e := range all {
		likeness := [3]string{e.Target.Name, e.Rule, e.Message}
		if i, seen := positions[likeness]; seen && p.folds(e) {
			groups[i] = append(groups[i], e)
			continue
		}
		if p.folds(e) {
			positions[likeness] = len(groups)
		}
		groups = append(groups, []entry{e})
	}
	return groups
}

func (p *printer) details(e entry, indent string) {
	p.line("%s%s", indent, Line(e.Message))
	for _, text := range lines(e.Rows(p.Full), p.paint) {
		p.line("%s%s", indent, text)
	}
}

func (p *printer) target(t *engine.Target) {
	if p.line("%s", p.paint("bold", Line(t.Name))); t.Disabled {
		p.line("  disabled at %s, and left alone", Line(t.Origin.String()))
	}
	width := 0
	for _, c := range t.Checks {
		width = max(width, len(c.ID))
	}
	for _, c := range t.Checks {
		p.line("  %s  %-*s  %s", p.paint(string(c.Verdict), fmt.Sprintf("%-9s", c.Verdict)), width, Line(c.ID), grounds(c))
		for _, note := range c.Notes {
			p.line("  %9s  %s", "", Line(note))
		}
		for i := 0; p.Observations && i < len(c.Observations); i++ {
			e := entry{t, &c.Observations[i]}
			p.line("    %s  %s  %s", p.paint("faint", "observed"), Line(e.Rule), Line(e.Subject))
			p.details(e, "      ")
		}
	}
}

// Changes writes what an approval accepts: the findings and observations that compare with the lock, of the subjects wanted.
func Changes(t engine.Target, wanted func(subject string) bool, options Options) []byte {
	p := &printer{Options: options}
	var changes []engine.Finding
	for _, c := range t.Checks {
		changes = slices.Concat(changes, c.Findings, c.Observations)
	}
	for _, f := range changes {
		if f.Baseline != "approved" || !wanted(f.Subject) {
			continue
		}
		f.Waiver, f.ExpiredWaiver = nil, nil
		e := entry{&t, &f}
		p.line("%s  %s", p.paint("bold", e.Title()), Line(e.Message))
		rows := slices.DeleteFunc(e.rows(p.Full, math.MaxInt), func(r row) bool { return r.Spans[0].Text == "(nothing)" })
		for _, text := range lines(rows, p.paint) {
			p.line("  %s", text)
		}
	}
	return p.Bytes()
}
