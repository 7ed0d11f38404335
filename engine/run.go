package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/schemas"
)

// Options are the settings of one run. The zero value fails on every finding and waives none.
type Options struct {
	// Now decides which waivers have expired. It is required if there are any.
	Now     time.Time
	Waivers []Waiver
	// FailOn is the lowest severity that fails the run.
	FailOn Setting
	// Require lists checks, as CHECK or CHECK:DIMENSION, that may not be skipped.
	Require []Setting
	// Severities raises the severity of rules.
	Severities map[string]Setting
	// AllowSkip lets a run pass although a target could not be measured.
	AllowSkip bool
	// Evidence keeps whole replies in the report.
	Evidence bool
	// RuleTimeout bounds one rule on one item. The default is ten seconds.
	RuleTimeout time.Duration
}

// Setting is a value and where it was set, so that a conflict can name both places.
type Setting struct {
	Value string
	At    schemas.Location
}

// Eval judges every target in a facts document.
func (b *Bundle) Eval(ctx context.Context, facts *schemas.Facts, options Options) (*Report, error) {
	if facts.Version != schemas.FactsVersion {
		return nil, fmt.Errorf("the facts are in format %d, and this release reads format %d", facts.Version, schemas.FactsVersion)
	}
	run, err := b.Begin(options)
	if err != nil {
		return nil, err
	}
	targets := make([]Target, len(facts.Targets))
	for i, target := range facts.Targets {
		targets[i] = run.Judge(ctx, target)
	}
	return run.Report(targets), ctx.Err()
}

// Run judges targets one by one, so that a fleet's facts need not be in memory
// together. It is safe for concurrent use.
type Run struct {
	options Options
	terms   *terms
	failOn  string
	waivers []*waiver
}

// Begin checks the options against the policies, and starts a run.
func (b *Bundle) Begin(options Options) (*Run, error) {
	options.RuleTimeout = cmp.Or(options.RuleTimeout, 10*time.Second)
	run := &Run{options: options, terms: newTerms(b)}
	err := run.terms.apply(b.demands)
	if err == nil {
		run.failOn, err = run.terms.tighten(options)
	}
	if len(options.Waivers) > 0 && options.Now.IsZero() {
		return nil, errors.New("waivers need Options.Now")
	}
	for _, w := range options.Waivers {
		admitted, problem := run.terms.admit(w, options.Now)
		if run.waivers = append(run.waivers, admitted); problem != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", w.At, problem))
		}
	}
	if err != nil {
		return nil, err
	}
	return run, nil
}

// Objection judges a server by its launch and its lock entry alone. It returns
// why the server must not be started or contacted, or "" if it may be.
func (r *Run) Objection(ctx context.Context, target schemas.Target) string {
	for _, check := range r.terms.bundle.checks {
		j := &judgement{Run: r, target: target, items: itemsOf(target)}
		for _, rule := range check.Rules {
			if !rule.BeforeStart {
				continue
			}
			// A config's entry may be anyone's, and must be vetted. A command line is the user's own.
			if _, failure := j.missing(rule); failure != "" && target.Origin.Source != "" {
				return rule.ID + " could not be judged"
			}
			findings, err := j.apply(ctx, check, []*policy.Rule{rule})
			if err != nil || slices.ContainsFunc(findings, func(f Finding) bool { return f.Waiver == nil }) {
				return "held back by " + rule.ID
			}
		}
	}
	return ""
}

// Judge gives one target its verdicts.
func (r *Run) Judge(ctx context.Context, target schemas.Target) Target {
	judged := Target{Name: target.Name, Origin: target.Origin, Disabled: target.Disabled, Checks: []Check{}}
	if target.Disabled || (target.Host == nil) == (target.Server == nil) {
		return judged
	}
	if judged.Kind = kindOf(target.Host != nil); target.Host != nil && target.Host.State == schemas.Absent {
		judged.Unreached = cmp.Or(target.Host.Reason, "the host was not started")
	} else if target.Host == nil && target.Server.Live.State == schemas.Absent {
		judged.Unreached = cmp.Or(target.Server.Live.Reason, "no MCP server answered")
	}
	items := itemsOf(target)
	for _, check := range r.terms.bundle.checks {
		if check.ForHosts == (target.Host != nil) {
			j := &judgement{Run: r, target: target, items: items}
			judged.Checks = append(judged.Checks, j.decide(ctx, check))
		}
	}
	return judged
}

// Report gathers judged targets.
func (r *Run) Report(targets []Target) *Report {
	report := &Report{
		Version:  reportVersion,
		Targets:  slices.SortedStableFunc(slices.Values(targets), byName),
		Gate:     Gate{r.failOn, r.options.AllowSkip, r.terms.require},
		Policies: r.terms.bundle.policies,
	}
	fired := map[string]bool{}
	for _, f := range report.Findings() {
		fired[f.Rule] = true
	}
	for _, check := range r.terms.bundle.checks {
		for _, rule := range check.Rules {
			if fired[rule.ID] {
				report.Rules = append(report.Rules, describe(check, rule, r.terms.severity(rule)))
			}
		}
	}
	slices.SortFunc(report.Rules, byID)
	for _, w := range r.waivers {
		report.Waivers = append(report.Waivers, w.reported())
	}
	return report
}

func byName(a, b Target) int { return cmp.Compare(a.Name, b.Name) }
func byID(a, b Rule) int     { return cmp.Compare(a.ID, b.ID) }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
