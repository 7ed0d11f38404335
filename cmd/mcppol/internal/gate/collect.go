package gate

import (
	"context"
	"strings"

	"mcppol.dev/mcppol/schemas"
)

// Problem is a source of facts that a command other than `eval` could not read whole.
type Problem struct {
	Text string
	// Silent marks one that did not answer or was not started, as opposed to one that failed.
	Silent bool
}

// Collect returns the facts about the run's targets, and what is missing from them.
func (r *Run) Collect(ctx context.Context) (*schemas.Facts, []Problem, error) {
	members := r.fleet.chosen()
	targets := make([]schemas.Target, len(members))
	err := r.each(ctx, members, func(i int, o outcome) { targets[i] = o.facts })
	if err != nil {
		return nil, nil, err
	}
	var problems []Problem
	for _, target := range targets {
		problems = append(problems, unreached(target)...)
		if target.Server == nil {
			continue
		}
		for _, side := range []schemas.Surface{target.Server.Declared, target.Server.Approved} {
			if side.State == schemas.Failed {
				problems = append(problems, Problem{Text: side.Reason})
			}
		}
	}
	return &schemas.Facts{Version: schemas.Format, Targets: targets, Partial: r.fleet.partialConfigs()}, problems, nil
}

// unreached says why a target was not seen whole. One that is disabled or skipped is not meant to be.
func unreached(t schemas.Target) (problems []Problem) {
	add := func(who string, state schemas.State, reason string) {
		if state != schemas.Read {
			problems = append(problems, Problem{Text: who + ": " + reason, Silent: state == schemas.Absent})
		}
	}
	switch {
	case t.Disabled:
	case t.Host != nil:
		add(t.Name, t.Host.State, t.Host.Reason)
	case t.Skip != nil && t.Server.Live.State == schemas.Absent:
	case len(t.Server.Live.Others) == 0:
		add(t.Name, t.Server.Live.State, t.Server.Live.Reason)
	default:
		for _, live := range t.Server.Live.Listings() {
			add(t.Name+", as "+strings.Join(live.Views, ", "), live.State, live.Reason)
		}
	}
	return problems
}
