// Package render writes a report in each output format. Whatever came from a
// server is hostile, and stays inert, visible text in all of them.
package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// Options are the choices that formats have.
type Options struct {
	Colour bool
	// Observations lists them, and Full stops values from being shortened.
	Observations, Full bool
	// Version is mcppol's.
	Version string
	// Anchor is where SARIF places a result that has no file of its own.
	Anchor string
}

// Format renders a report.
type Format func(*engine.Report, Options) ([]byte, error)

// Formats holds the formats by name.
var Formats = map[string]Format{
	"text": text, "sarif": sarif, "junit": junit, "markdown": markdown, "html": page,
	"json": func(r *engine.Report, _ Options) ([]byte, error) { return schemas.Marshal(r) },
}

// Names lists the formats.
func Names() []string { return slices.Sorted(maps.Keys(Formats)) }

// Line makes any text one visible line.
func Line(text string) string {
	text = strings.ReplaceAll(schemas.Escape(text), "\n", `\n`)
	// CI runners take commands from lines that hold these.
	if rest, ok := strings.CutPrefix(strings.TrimLeft(text, " "), "::"); ok {
		text = `\u003a:` + rest
	}
	return strings.ReplaceAll(text, "##[", `##\u005b`)
}

// Count writes a number of things.
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// entry is a finding and whose it is.
type entry struct {
	Target *engine.Target
	*engine.Finding
}

var severities = []string{"critical", "high", "medium", "low"}

// routine reports whether a finding is a change that gives a tool nothing new.
func (e entry) routine() bool { return e.Change == "narrower" || e.Change == "equivalent" }

// entries returns the findings of all targets: what needs reading most comes first, and what is waived last.
func entries(r *engine.Report) (all []entry) {
	for target, f := range r.Findings() {
		all = append(all, entry{target, f})
	}
	tier := func(e entry) int {
		switch {
		case e.Waiver != nil:
			return 2
		case e.routine():
			return 1
		}
		return 0
	}
	novelty := func(e entry) int { return -slices.Index([]string{"text", "wider"}, e.Change) }
	slices.SortStableFunc(all, func(a, b entry) int {
		return cmp.Or(tier(a)-tier(b), slices.Index(severities, a.Severity)-slices.Index(severities, b.Severity), novelty(a)-novelty(b))
	})
	return all
}

// Title names what a finding is about.
func (e entry) Title() string {
	if e.Subject == e.Target.Name {
		return Line(e.Subject)
	}
	return Line(e.Target.Name + ": " + e.Subject)
}

// outcome sums a report up in one line.
func outcome(r *engine.Report) string {
	bySeverity, waived, tolerated, errors := map[string]int{}, 0, 0, 0
	for _, f := range r.Findings() {
		switch {
		case f.Waiver != nil:
			waived++
		case r.Gate.Fails(f):
			bySeverity[f.Severity]++
		default:
			tolerated++
		}
	}
	for _, t := range r.Targets {
		errors += len(slices.DeleteFunc(slices.Clone(t.Checks), func(c engine.Check) bool { return c.Verdict != engine.Error }))
	}
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, what))
		}
	}
	add(errors, "in error")
	for _, severity := range severities {
		add(bySeverity[severity], severity)
	}
	add(tolerated, "below "+r.Gate.FailOn)
	add(waived, "waived")
	status := r.ExitStatus()
	return fmt.Sprintf("%s: %s in %s (exit status %d)", [...]string{"PASS", "FAIL", "ERROR", "NOT MEASURED"}[status],
		cmp.Or(strings.Join(parts, ", "), "no findings"), Count(len(r.Targets), "target"), status)
}

// grounds says in one line why a check has its verdict.
func grounds(c engine.Check) string {
	var parts []string
	if c.Reason != "" {
		parts = append(parts, c.Reason)
	}
	if len(c.Findings) > 0 {
		parts = append(parts, Count(len(c.Findings), "finding"))
	}
	if len(c.Compared) > 0 {
		parts = append(parts, "compared "+strings.Join(c.Compared, ", "))
	}
	return Line(strings.Join(parts, "; "))
}

// remarks returns what an auditor should know beyond the verdicts.
func remarks(r *engine.Report) (lines []string) {
	for _, gap := range r.Gaps() {
		lines = append(lines, Line("not measured: "+gap))
	}
	for _, w := range r.Waivers {
		if w.Status != "used" {
			lines = append(lines, Line(fmt.Sprintf("%s waiver: %s (%s, until %s)", w.Status, w.At, w.Reason, w.Expires)))
		}
	}
	// The first is always the built-in checks.
	for _, p := range r.Policies[min(1, len(r.Policies)):] {
		line := "policy: " + p.Name + " " + p.Digest
		if p.Pinned {
			line += " (pinned)"
		}
		lines = append(lines, Line(line))
	}
	if r.Shard != nil {
		lines = append(lines, fmt.Sprintf("shard %d/%d: `mcppol merge` joins them", r.Shard.Index, r.Shard.Count))
	}
	return lines
}
