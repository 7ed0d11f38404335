package engine

import (
	"context"
	"fmt"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/schemas"
)

// Refusal is one reason why a part of a server, or a call, would fail a run.
type Refusal struct {
	// Part is the method that lists the entry called Name, or "instructions" or "serverInfo".
	// It is "" for the whole server, and for a call.
	Part, Name string
	// Rule is set if a rule fired or failed, and Finding is the id of what it found.
	Rule, Finding string
	// Summary quotes nothing of the server or of a call's arguments. Detail may quote both.
	Summary, Detail string
	// IsAboutApproval marks a finding of a rule that compares with the approval.
	IsAboutApproval bool
	// OutlastsApproval marks a finding that approving would not lift, and Remedy is what its rule advises.
	OutlastsApproval bool
	Remedy           string
	// Unsettled marks the lack of a verdict, which another attempt may reach.
	Unsettled bool
}

// screening gathers refusals while a target is judged. A nil screening does nothing.
type screening struct {
	gate               Gate
	refusals, warnings []Refusal
}

// Screen judges a server as [Run.Judge] does, and returns whatever would make the run fail, by the part that it is about.
// A rule that breaks or overruns on one entry refuses that entry, and still judges the others.
func (r *Run) Screen(ctx context.Context, target schemas.Target) []Refusal {
	run := r.screened()
	judged := run.Judge(ctx, target)
	if judged.Unreached != "" {
		run.screening.add(Refusal{Summary: "The server could not be listed.", Detail: judged.Unreached, Unsettled: true})
	}
	return run.refusals(judged)
}

func (r *Run) screened() *Run {
	run := *r
	run.screening = &screening{gate: Gate{FailOn: r.failOn}}
	return &run
}

// refusals adds to the findings each check that is in error, has a gap, or is required and was not measured.
func (r *Run) refusals(judged Target) []Refusal {
	for _, check := range judged.Checks {
		if check.Verdict == Error {
			r.screening.add(Refusal{Summary: fmt.Sprintf("The check %s is in error.", check.ID), Detail: check.Reason, Unsettled: true})
		}
		for _, gap := range check.Gaps {
			r.screening.add(Refusal{Summary: fmt.Sprintf("The check %s could not measure all that it should.", check.ID), Detail: gap})
		}
	}
	for _, gap := range judged.unmet(r.terms.require) {
		r.screening.add(Refusal{Summary: gap + "."})
	}
	return r.screening.refusals
}

func (s *screening) add(refusal Refusal) { s.refusals = append(s.refusals, refusal) }

func (s *screening) note(rule *policy.Rule, it item.Item, f *Finding) {
	if s == nil || rule.Severity == "" {
		return
	}
	part, name := item.Holder(it, f.Path)
	refusal := Refusal{
		Part: part, Name: name, Rule: rule.ID, Finding: f.ID, Summary: rule.Summary, Detail: f.Message,
		IsAboutApproval: rule.Compares == "approved", OutlastsApproval: f.Baseline != "approved", Remedy: f.Remedy,
	}
	switch {
	case s.gate.Fails(f):
		s.add(refusal)
	case f.WarnUntil != "" && f.Waiver == nil:
		s.warnings = append(s.warnings, refusal)
	}
}

// confines reports whether a rule's failure is charged to its item alone, so that the check goes on.
func (s *screening) confines(rule *policy.Rule, it item.Item, err error) bool {
	if s == nil {
		return false
	}
	part, name := item.Holder(it, it.Path())
	s.add(Refusal{Part: part, Name: name, Rule: rule.ID, Summary: "The rule failed or overran its deadline.", Detail: err.Error(), Unsettled: true})
	return true
}
