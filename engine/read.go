package engine

import (
	"cmp"
	"fmt"
	"slices"

	"mcppol.dev/mcppol/schemas"
)

// ReadReport reads a JSON report that any release wrote, and migrates it to today's format.
func ReadReport(name string, text []byte) (*Report, error) {
	format, err := schemas.FormatOf(name, text, "report", "targets")
	if err != nil {
		return nil, err
	}
	r := new(Report)
	if err := schemas.Unmarshal(name, text, r); err != nil {
		return nil, err
	}
	if rank(r.Gate.FailOn) < 0 {
		return nil, fmt.Errorf(`%s:1: is the wrong kind of file: a report has a "gate" with a "failOn"`, name)
	}
	r.Version = schemas.Format
	for _, t := range r.Targets {
		for i, c := range t.Checks {
			if !c.makesSense() {
				return nil, fmt.Errorf("%s: is damaged: check %q of %q has a verdict or severity that makes no sense", name, c.ID, t.Name)
			}
			// Format 1 did not say whether every rule of a confirmed check ran.
			if format == 1 && c.Verdict == Confirmed && (t.Unreached != "" || len(c.Compared) == 0) {
				t.Checks[i].Unmeasured = cmp.Or(c.Unmeasured, t.Unreached, "nothing was compared")
			}
		}
	}
	return r, nil
}

func (c Check) makesSense() bool {
	if !slices.Contains(verdictsByWeight, c.Verdict) || c.Verdict == Confirmed && len(c.Findings) == 0 {
		return false
	}
	return !slices.ContainsFunc(c.Findings, func(f Finding) bool { return rank(f.Severity) < 0 })
}
