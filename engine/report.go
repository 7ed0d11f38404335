package engine

import (
	"fmt"
	"iter"
	"slices"

	"mcppol.dev/mcppol/schemas"
)

const reportVersion = 1

// Report is the result of a run. Every output format renders it, and it alone
// decides the exit status. schemas/report.cue is its schema.
type Report struct {
	Version int      `json:"version"`
	Targets []Target `json:"targets"`
	Gate    Gate     `json:"gate"`
	// Policies judged the run, and Rules are those of theirs that fired.
	Policies []Policy `json:"policies"`
	Rules    []Rule   `json:"rules,omitempty"`
	Waivers  []Waiver `json:"waivers,omitempty"`
	Shard    *Shard   `json:"shard,omitzero"`
}

// Target is the verdicts on one server or host.
type Target struct {
	Name string `json:"name"`
	// Kind is "server" or "host".
	Kind     string           `json:"kind,omitzero"`
	Origin   schemas.Location `json:"origin,omitzero"`
	Disabled bool             `json:"disabled,omitzero"`
	// Unreached says why the target did not answer or was not started.
	Unreached string  `json:"unreached,omitzero"`
	Checks    []Check `json:"checks"`
}

// Verdict is the outcome of a check.
type Verdict string

// The verdicts.
const (
	// Confirmed means that a rule fired.
	Confirmed Verdict = "CONFIRMED"
	// Refuted means that the sides were compared, and nothing fired.
	Refuted Verdict = "REFUTED"
	// Skip means that nothing could be measured.
	Skip Verdict = "SKIP"
	// Error means that something named or begun could not be completed.
	Error Verdict = "ERROR"
)

// Check is one verdict and its grounds.
type Check struct {
	ID       string   `json:"id"`
	Verdict  Verdict  `json:"verdict"`
	Reason   string   `json:"reason"`
	Compared []string `json:"compared"`
	// Unvouched lists the compared dimensions that do not meet a requirement.
	Unvouched    []string           `json:"unvouched,omitempty"`
	Notes        []string           `json:"notes,omitempty"`
	Findings     []Finding          `json:"findings"`
	Observations []Finding          `json:"observations"`
	Evidence     []schemas.Exchange `json:"evidence,omitempty"`
}

// Gate is what a report must meet to pass.
type Gate struct {
	FailOn    string        `json:"failOn"`
	AllowSkip bool          `json:"allowSkip,omitzero"`
	Require   []Requirement `json:"require,omitempty"`
}

// Requirement is a check that every target of a kind must get, and who asked for that.
type Requirement struct {
	Check     string `json:"check"`
	Dimension string `json:"dimension,omitzero"`
	Kind      string `json:"kind"`
	By        string `json:"by"`
}

// Policy identifies a source of rules.
type Policy struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
	Pinned bool   `json:"pinned,omitzero"`
}

// Findings yields every finding, waived or not, with its target.
func (r *Report) Findings() iter.Seq2[*Target, *Finding] {
	return func(yield func(*Target, *Finding) bool) {
		for t := range r.Targets {
			for _, check := range r.Targets[t].Checks {
				for f := range check.Findings {
					if !yield(&r.Targets[t], &check.Findings[f]) {
						return
					}
				}
			}
		}
	}
}

// Fails reports whether a finding fails the run.
func (g Gate) Fails(f *Finding) bool { return f.Waiver == nil && rank(f.Severity) >= rank(g.FailOn) }

// ExitStatus returns 2 for any ERROR, or else 1 for a failing finding, or else 3 for any gap, or else 0.
func (r *Report) ExitStatus() int {
	for _, target := range r.Targets {
		if slices.ContainsFunc(target.Checks, func(c Check) bool { return c.Verdict == Error }) {
			return 2
		}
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
	present := map[string]bool{}
	if r.Shard != nil {
		present["server"], present["host"] = r.Shard.Servers > 0, r.Shard.Hosts > 0
	}
	for _, t := range r.Targets {
		if t.Disabled {
			continue
		}
		present[t.Kind] = true
		switch {
		case r.Gate.AllowSkip:
		case t.Unreached != "":
			gaps = append(gaps, t.Name+" did not answer or was not started")
		case !slices.ContainsFunc(t.Checks, func(c Check) bool { return c.Verdict != Skip }):
			gaps = append(gaps, "every check of "+t.Name+" was skipped")
		}
		for _, required := range r.Gate.Require {
			if required.Kind == t.Kind && !required.metBy(t) {
				gaps = append(gaps, fmt.Sprintf("%s is required by %s, and was not measured for %s", required.name(), required.By, t.Name))
			}
		}
	}
	for _, required := range r.Gate.Require {
		if !present[required.Kind] {
			gaps = append(gaps, fmt.Sprintf("%s is required by %s, and there is no %s to check", required.name(), required.By, required.Kind))
		}
	}
	if !present["server"] && !present["host"] {
		gaps = append(gaps, "there is no enabled server or host to check")
	}
	return gaps
}

func (q Requirement) name() string {
	if q.Dimension == "" {
		return q.Check
	}
	return q.Check + ":" + q.Dimension
}

func (q Requirement) metBy(t Target) bool {
	return t.Unreached == "" && slices.ContainsFunc(t.Checks, func(c Check) bool {
		return c.ID == q.Check && (c.Verdict == Confirmed || c.Verdict == Refuted) &&
			(q.Dimension == "" || slices.Contains(c.Compared, q.Dimension) && !slices.Contains(c.Unvouched, q.Dimension))
	})
}
