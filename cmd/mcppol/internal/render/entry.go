package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine"
)

// entry is a finding or an observation, and whose it is.
type entry struct {
	Target *engine.Target
	*engine.Finding
}

var severities = []string{"critical", "high", "medium", "low"}

// entries returns the findings of all targets, those that most need reading first.
func entries(r *engine.Report) []entry {
	var all []entry
	for target, finding := range r.Findings() {
		all = append(all, entry{Target: target, Finding: finding})
	}
	novelty := func(e entry) int { return slices.Index([]string{"text", "wider"}, e.Change) }
	slices.SortStableFunc(all, func(a, b entry) int {
		return cmp.Or(
			a.urgency()-b.urgency(),
			slices.Index(severities, a.Severity)-slices.Index(severities, b.Severity),
			novelty(b)-novelty(a),
		)
	})
	return all
}

func observations(r *engine.Report) []entry {
	var all []entry
	for t := range r.Targets {
		for _, check := range r.Targets[t].Checks {
			for o := range check.Observations {
				all = append(all, entry{Target: &r.Targets[t], Finding: &check.Observations[o]})
			}
		}
	}
	return all
}

// urgency is lowest for what must be read first.
func (e entry) urgency() int {
	switch {
	case e.Waiver != nil:
		return 4
	case e.WarnUntil != "":
		return 3
	case e.onlyView() != "":
		return 0
	case e.routine():
		return 2
	}
	return 1
}

func (e entry) excused() bool { return e.Waiver != nil || e.WarnUntil != "" }

// routine reports whether a finding is a change that gives a tool nothing new.
func (e entry) routine() bool { return e.Change == "narrower" || e.Change == "equivalent" }

// isChange reports whether a review shows the finding: it sets something against what was approved.
func (e entry) isChange() bool {
	hasValues := !isNull(e.Expected) || !isNull(e.Actual)
	return e.Baseline == "approved" && (hasValues || e.Path != "")
}

func isNull(value []byte) bool { return len(value) == 0 || string(value) == "null" }

// isNew reports whether the finding is about a whole definition that the other side lacks.
func (e entry) isNew() bool {
	return e.Baseline != "" && e.Path == "" && isNull(e.Expected) && !isNull(e.Actual)
}

// isGone reports whether the finding is about a whole definition that the live side lacks.
func (e entry) isGone() bool { return e.Path == "" && !isNull(e.Expected) && isNull(e.Actual) }

// isRemoval reports whether it only observes that a definition is gone, so that its views were shown nothing.
func (e entry) isRemoval() bool { return e.Severity == "" && e.isGone() }

// under reports whether the finding's path is, or is inside, a top-level member.
func (e entry) under(member string) bool { return strings.HasPrefix(e.Path+"/", "/"+member+"/") }

// isAboutLaunch reports whether the finding is about how a server is started or reached, which no model is shown.
func (e entry) isAboutLaunch() bool { return e.under("launch") || e.under("code") || e.under("auth") }

// partNamed returns the name of the finding's first part of a kind, or "".
func (e entry) partNamed(kind string) string {
	for _, part := range e.Parts {
		if part.Kind == kind {
			return part.Name
		}
	}
	return ""
}

// Title names what a finding is about.
func (e entry) Title() string {
	if e.Subject == e.Target.Name {
		return Line(e.Target.Title())
	}
	return Line(e.Target.Title() + ": " + e.Subject)
}

// Standing is the finding's severity, after whatever keeps it from failing the run.
func (e entry) Standing() string {
	switch {
	case e.Severity == "":
		return "observed"
	case e.Waiver != nil:
		return "waived " + Line(e.Severity)
	case e.WarnUntil != "":
		return "warning " + Line(e.Severity)
	}
	return Line(e.Severity)
}

// inSomeViews reports whether a view that got a listing lacks the finding.
func (e entry) inSomeViews() bool {
	listed := 0
	for _, view := range e.Target.Views {
		if view.Failed == "" {
			listed += len(view.Names)
		}
	}
	return len(e.Views) > 0 && len(e.Views) < listed
}

// onlyView names the one view of several that has the finding, or is "".
func (e entry) onlyView() string {
	if len(e.Views) == 1 && e.inSomeViews() && !e.isRemoval() {
		return e.Views[0]
	}
	return ""
}

// viewRows say who was shown the finding, unless everyone was.
func (e entry) viewRows() []row {
	switch {
	case e.onlyView() != "":
		return []row{alert("shown only to " + e.onlyView() + ", and to no other view")}
	case e.inSomeViews() && e.isRemoval():
		return []row{labelled("gone for", strings.Join(e.Views, ", "))}
	case e.inSomeViews():
		return []row{labelled("shown to", strings.Join(e.Views, ", "))}
	}
	return nil
}

// excuseRows say what keeps the finding from failing the run, or once did.
func (e entry) excuseRows() []row {
	var rows []row
	if w := e.Waiver; w != nil {
		rows = append(rows, labelled("waived", w.Reason+", until "+w.Expires).at(w.At))
	}
	if w := e.ExpiredWaiver; w != nil {
		rows = append(rows, labelled("waiver", w.Reason+", expired on "+w.Expires).at(w.At))
	}
	if e.WarnUntil != "" {
		rows = append(rows, labelled("warning", "this rule fails nothing until after "+e.WarnUntil))
	}
	return rows
}

// likeness is equal for findings that may share a heading.
type likeness struct {
	target                           *engine.Target
	rule, severity, views, warnUntil string
	waivers                          string
}

func (e entry) likeness() likeness {
	l := likeness{target: e.Target, rule: e.Rule, severity: e.Severity, views: strings.Join(e.Views, " "), warnUntil: e.WarnUntil}
	if e.Waiver != nil || e.ExpiredWaiver != nil {
		l.waivers = fmt.Sprint(e.Waiver, e.ExpiredWaiver)
	}
	return l
}

// evidence returns all that a format which lists findings one by one says below a finding's message.
func (e entry) evidence(full bool) []row {
	body := e.valueRows(full)
	if arguments := e.argumentRows(full); len(arguments) > 0 {
		body = arguments
	}
	return slices.Concat(e.viewRows(), body, e.excuseRows())
}

// block is a finding as lines of plain text.
func (e entry) block() string {
	all := []string{e.Standing() + "  " + Line(e.Rule) + "  " + e.Title(), Line(e.Message)}
	all = append(all, lines(e.evidence(false), unpainted)...)
	if e.Remedy != "" {
		all = append(all, "fix: "+Line(e.Remedy))
	}
	all = append(all, "id: "+Line(e.ID))
	return strings.Join(all, "\n  ")
}
