package engine

import (
	"fmt"
	"slices"

	"mcppol.dev/mcppol/engine/internal/item"
)

// Fails reports whether a finding fails the run.
func (g Gate) Fails(f *Finding) bool { return !f.excused() && rank(f.Severity) >= rank(g.FailOn) }

// ExitStatus returns 2 for any ERROR, or else 1 for a failing finding, or else 3 for any gap, or else 0.
// For a review it returns 2 for any ERROR, or else 1 if the locks differ.
func (r *Report) ExitStatus() int {
	for _, target := range r.Targets {
		if slices.ContainsFunc(target.Checks, func(c Check) bool { return c.Verdict == Error }) {
			return 2
		}
	}
	if r.Review != nil {
		return r.Review.status()
	}
	for _, f := range r.Findings() {
		if r.Gate.Fails(f) {
			return 1
		}
	}
	if len(r.Gaps()) > 0 {
		return 3
	}
	return 0
}

// Gaps lists what had to be measured and was not.
func (r *Report) Gaps() (gaps []string) {
	if r.Review != nil {
		return nil
	}
	for i := range r.Targets {
		gaps = append(gaps, r.GapsOf(&r.Targets[i])...)
	}
	return append(gaps, r.missingKinds()...)
}

// GapsOf lists those of one of the report's targets.
func (r *Report) GapsOf(t *Target) (gaps []string) {
	if r.Review != nil || t.Disabled {
		return nil
	}
	for _, check := range t.Checks {
		for _, gap := range check.Gaps {
			gaps = append(gaps, t.Title()+": "+gap)
		}
	}
	if len(gaps) == 0 && !r.Gate.AllowSkip && t.Skipped == nil {
		gaps = t.silence()
	}
	return append(gaps, t.unmet(r.Gate.Require)...)
}

// silence says that nothing at all was measured of a target, or none of its tools, if that is so.
func (t *Target) silence() []string {
	if t.Unreached != "" {
		return []string{t.Title() + " did not answer or was not started"}
	}
	if !slices.ContainsFunc(t.Checks, func(c Check) bool { return c.Verdict != Skip }) {
		return []string{"every check of " + t.Title() + " was skipped"}
	}
	if t.Uncompared > 0 {
		return []string{"no check compared the tools of " + t.Title() + "; approve it, or give it a declaration that lists them"}
	}
	return nil
}

// accountsForTools reports whether a check compared a server's tools, failed, or has a finding about its having no approval to compare them with.
func (c Check) accountsForTools() bool {
	lacksApproval := c.Unmeasured != "" && slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Baseline == "approved" })
	return slices.Contains(c.Compared, "tools") || slices.Contains(c.Compared, "arguments") || c.Verdict == Error || lacksApproval
}

func (t *Target) unmet(required []Requirement) (gaps []string) {
	for _, q := range required {
		if q.Kind == t.Kind && (q.Label == "" || q.Label == t.Label) && !slices.ContainsFunc(t.Checks, q.metBy) {
			gaps = append(gaps, fmt.Sprintf("%s is required by %s, and was not measured for %s", q.name(), q.By, t.Title()))
		}
	}
	return gaps
}

// missingKinds names the requirements that no target is of the kind for.
func (r *Report) missingKinds() (gaps []string) {
	type group struct{ label, kind string }
	present := map[group]bool{}
	if r.Shard != nil {
		present[group{kind: item.Servers.Name}] = r.Shard.Servers > 0
		present[group{kind: item.Hosts.Name}] = r.Shard.Hosts > 0
		present[group{kind: item.Configs.Name}] = r.Shard.Configs > 0
	}
	anyTarget := r.Shard != nil && r.Shard.Servers+r.Shard.Hosts > 0
	for _, t := range r.Targets {
		if t.isChecked() {
			anyTarget = true
			present[group{kind: t.Kind}] = true
			present[group{label: t.Label, kind: t.Kind}] = true
		}
	}
	for _, q := range r.Gate.Require {
		if !present[group{label: q.Label, kind: q.Kind}] {
			gaps = append(gaps, fmt.Sprintf("%s is required by %s, and there is no %s to check", q.name(), q.By, q.Kind))
		}
	}
	if !anyTarget {
		gaps = append(gaps, "there is no enabled server or host to check")
	}
	return gaps
}

func (t Target) isChecked() bool { return !t.Disabled && t.Kind != "" }

func (q Requirement) name() string {
	if q.Dimension == "" {
		return q.Check
	}
	return q.Check + ":" + q.Dimension
}

// metBy demands that every rule of the check ran. A finding alone, which may be waived, does not show that.
func (q Requirement) metBy(c Check) bool {
	ranWhole := (c.Verdict == Refuted || c.Verdict == Confirmed) && c.Unmeasured == ""
	if c.ID != q.Check || !ranWhole {
		return false
	}
	return q.Dimension == "" || slices.Contains(c.Compared, q.Dimension) && !slices.Contains(c.Unvouched, q.Dimension)
}
