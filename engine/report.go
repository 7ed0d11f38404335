package engine

import (
	"encoding/json"
	"iter"

	"mcppol.dev/mcppol/schemas"
)

// Report is the result of a run. Every output format renders it, and it alone
// decides the exit status. schemas/report.cue is its schema.
type Report struct {
	Version int `json:"version"`
	// Label tells it from the reports of other repositories. Its targets have the same.
	Label   string   `json:"label,omitzero"`
	Targets []Target `json:"targets"`
	Gate    Gate     `json:"gate"`
	// Policies judged the run, and Rules are those of theirs that fired.
	Policies []Policy `json:"policies"`
	Rules    []Rule   `json:"rules,omitempty"`
	Waivers  []Waiver `json:"waivers,omitempty"`
	Shard    *Shard   `json:"shard,omitzero"`
	// Review is set if the report sets two locks against each other.
	Review *Review `json:"review,omitzero"`
	// Params holds the value of each of the policies' parameters.
	Params map[string]json.RawMessage `json:"params,omitempty"`
	// Notes say what an auditor should know of the run as a whole.
	Notes []string `json:"notes,omitempty"`
}

// Target is the verdicts on one server, host or config.
type Target struct {
	Name string `json:"name"`
	// Label tells it from targets of the same name in other reports.
	Label string `json:"label,omitzero"`
	// Kind is "server", "host" or "config".
	Kind     string           `json:"kind,omitzero"`
	Origin   schemas.Location `json:"origin,omitzero"`
	Disabled bool             `json:"disabled,omitzero"`
	// Unreached says why the target did not answer or was not started.
	Unreached string `json:"unreached,omitzero"`
	// Skipped is the skip that excuses it from being listed.
	Skipped *schemas.Skip `json:"skipped,omitzero"`
	// Launch and Packages say what a server runs, and Views who was shown what, if several were listed.
	Launch   *schemas.Launch `json:"launch,omitzero"`
	Packages []Package       `json:"packages,omitempty"`
	// Dependencies are the rest of the packages' trees.
	Dependencies []schemas.Release `json:"dependencies,omitempty"`
	Views        []View            `json:"views,omitempty"`
	// Tools names a server's tools if the report reviews its changes, so that a text that mentions one can be pointed out.
	Tools []string `json:"tools,omitempty"`
	// Uncompared counts its tools if no check compared them.
	Uncompared int     `json:"uncompared,omitzero"`
	Checks     []Check `json:"checks"`
}

// Package is one that a launch names, and the release that it resolved to if that is known.
type Package struct {
	schemas.Package
	Resolved string `json:"resolved,omitzero"`
	Digest   string `json:"digest,omitzero"`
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
	// Unmeasured says what a check that has reached a verdict could not look at.
	Unmeasured string `json:"unmeasured,omitzero"`
	// Gaps say what the check should have measured and could not, whatever its verdict.
	Gaps []string `json:"gaps,omitempty"`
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
	// Enforced marks a policy's requirement.
	Enforced bool `json:"enforced,omitzero"`
	// Label limits it to the targets of one of the reports that were merged.
	Label string `json:"label,omitzero"`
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

// Title names the target among those of several labelled reports.
func (t *Target) Title() string {
	if t.Label == "" {
		return t.Name
	}
	return t.Label + "/" + t.Name
}

// describe adds what a server is, which a report says on a pass too.
func (t *Target) describe(facts schemas.Target) {
	t.Views = describeViews(facts)
	launch := facts.Server.Launch
	if launch.Command == "" && launch.URL == "" {
		return
	}
	launch.Masked, launch.Credentials = nil, nil
	t.Launch = &launch
	code := codeThatRuns(facts.Server)
	for _, named := range facts.Server.Packages {
		t.Packages = append(t.Packages, resolved(named, code))
	}
	t.Dependencies = code.Dependencies
}

// codeThatRuns is the approved code, unless other code was really started or none is approved.
func codeThatRuns(server *schemas.Server) schemas.Code {
	approved := server.Approved.ApprovedCode()
	if server.Code != nil && (server.Live.State == schemas.Read || len(approved.Releases) == 0) {
		return *server.Code
	}
	return approved
}

func resolved(named schemas.Package, code schemas.Code) Package {
	p := Package{Package: named}
	for _, release := range code.Releases {
		if release.Ecosystem == named.Ecosystem && release.Name == named.Name {
			p.Resolved, p.Digest = release.Version, release.Digest
		}
	}
	return p
}
