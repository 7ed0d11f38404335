package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/schemas"
)

// Options are the settings of one run. The zero value fails on every finding and waives none.
type Options struct {
	// Now decides which waivers, skips and warnings have expired. It is required if there are waivers.
	// Without it, no skip holds and no rule only warns.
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
	// LeftOut names targets that exist and are not judged in this run. A waiver that is only for them is not reported as unused.
	LeftOut []string
	// Unproven holds, by rule id, why a rule is not known to be able to fire. It still reports what it finds, and its check has that gap.
	Unproven map[string]string
	// Watch, unless nil, is told what each rule reads of each item that it is shown.
	Watch func(rule, item string, reading []map[string]any)
}

// Setting is a value and where it was set, so that a conflict can name both places.
type Setting struct {
	Value string
	At    schemas.Location
}

// Run judges targets one by one, so that a fleet's facts need not be in memory
// together. It is safe for concurrent use.
type Run struct {
	options  Options
	deadline policy.Deadline
	terms    *terms
	failOn   string
	waivers  *waivers
	// screening is set in the copy of a run that [Run.Screen] judges with.
	screening *screening
}

// Begin checks the options against the policies, and starts a run.
func (b *Bundle) Begin(options Options) (*Run, error) {
	if len(options.Waivers) > 0 && options.Now.IsZero() {
		return nil, errors.New("waivers need Options.Now")
	}
	t := newTerms(b)
	if err := t.apply(b.demands); err != nil {
		return nil, err
	}
	failOn, badTerms := t.tighten(options)
	admitted, badWaivers := t.admitAll(options.Waivers, options.Now)
	if err := errors.Join(badTerms, badWaivers); err != nil {
		return nil, err
	}
	return &Run{options: options, deadline: policy.Deadline{Duration: cmp.Or(options.RuleTimeout, 10*time.Second)}, terms: t, failOn: failOn, waivers: admitted}, nil
}

// Sandbox returns the least confinement that the policies demand for a stdio server: "", "on" or "offline".
func (r *Run) Sandbox() string { return r.terms.sandbox }

// Holds reports whether a skip still holds. It returns an error for one that is malformed, or runs longer than the policies allow.
func (r *Run) Holds(skip schemas.Skip) (bool, error) {
	if err := r.terms.checkExcuse("skip", skip.Reason, skip.Expires, r.options.Now); err != nil {
		return false, fmt.Errorf("%s: %w", skip.At, err)
	}
	return holdsOn(skip.Expires, r.options.Now), nil
}

// Objection judges a server by its launch, its code and its lock entry alone. It
// returns why the server must not be started or contacted, or "" if it may be.
func (r *Run) Objection(ctx context.Context, target schemas.Target) string {
	if target.Disabled {
		return "it is disabled"
	}
	items := item.Of(target)
	if items == nil {
		return ""
	}
	for _, check := range r.terms.bundle.checksOf(items.Kind()) {
		j := r.judgement(check, target.Name, items)
		for _, rule := range slices.Concat(check.Errors, check.Rules, check.Gaps) {
			if objection := j.objection(ctx, rule, target); objection != "" {
				return objection
			}
		}
	}
	return ""
}

func (j *judgement) objection(ctx context.Context, rule *policy.Rule, target schemas.Target) string {
	if !rule.BeforeStart {
		return ""
	}
	// A config's entry may be anyone's, and must be vetted. A command line is the user's own.
	if _, failure := j.missing(rule); failure != "" && target.Config != "" {
		return rule.ID + " could not be judged"
	}
	// Once the look-up has failed, the rule will never get its say on the code that would run.
	if code := target.Server.Code; code != nil && code.Unresolved != "" && slices.Contains(rule.Needs, item.Code) {
		return fmt.Sprintf("held back by %s, since its package was not resolved: %s", rule.ID, code.Unresolved)
	}
	findings, err := j.apply(ctx, []*policy.Rule{rule})
	if err != nil {
		return fmt.Sprintf("held back by %s, which failed: %v", rule.ID, err)
	}
	for _, f := range findings {
		if !f.excused() {
			return fmt.Sprintf("held back by %s: %s", rule.ID, f.Message)
		}
	}
	return ""
}

// Judge gives one target its verdicts.
func (r *Run) Judge(ctx context.Context, target schemas.Target) Target {
	judged := Target{Name: target.Name, Origin: target.Origin, Disabled: target.Disabled, Checks: []Check{}}
	listings := listingsOf(target)
	if len(listings) == 0 {
		return judged
	}
	first := listings[0].items
	if target.Disabled {
		judged.Checks = r.judgeDisabled(ctx, target.Name, first)
		return judged
	}
	judged.Kind = first.Kind().Name
	if live := first.Source(item.Live); live.State == schemas.Absent {
		judged.Unreached = cmp.Or(live.Reason, "it did not answer or was not started")
	}
	// A server that was listed all the same has nothing to be excused from.
	if target.Skip != nil && first.Source(item.Live).State != schemas.Read {
		if holds, _ := r.Holds(*target.Skip); holds {
			judged.Skipped = target.Skip
		}
	}
	if target.Server != nil {
		judged.describe(target)
	}
	judged.Checks = r.judgeListings(ctx, r.terms.bundle.checksOf(first.Kind()), target, listings)
	if target.Server == nil {
		return judged
	}
	if !slices.ContainsFunc(judged.Checks, Check.accountsForTools) {
		judged.Uncompared = len(toolNames(target.Server.Live))
	}
	judged.Checks = append(judged.Checks, r.unprovenOverCalls()...)
	if judged.differsFromApproval() {
		judged.Tools = toolNames(target.Server.Live)
	}
	return judged
}

// judgeListings gives each check one result for all of a target's listings, which it uses up.
func (r *Run) judgeListings(ctx context.Context, checks []*policy.Check, target schemas.Target, listings []listing) []Check {
	severalViews := len(viewNames(target)) > 1
	joins := make([]viewJoin, len(checks))
	for i, l := range listings {
		if !severalViews {
			l.views = nil
		}
		for c, check := range checks {
			joins[c].add(r.judgement(check, target.Name, l.items).decide(ctx), l.views)
		}
		// The items hold all that was worked out about them, which is much more than the findings.
		listings[i].items = nil
	}
	results := make([]Check, len(checks))
	for c := range joins {
		results[c] = joins[c].result()
	}
	return results
}

// judgeDisabled applies the rules that care about an entry whether or not it is started. A check stands only if it has something to say.
func (r *Run) judgeDisabled(ctx context.Context, name string, items item.Target) []Check {
	checks := []Check{}
	for _, check := range r.terms.bundle.checksOf(items.Kind()) {
		caring := &policy.Check{ID: check.ID, Of: check.Of}
		for _, rule := range check.Rules {
			if rule.EvenIfDisabled {
				caring.Rules = append(caring.Rules, rule)
			}
		}
		if len(caring.Rules) == 0 {
			continue
		}
		if result := r.judgement(caring, name, items).decide(ctx); result.Verdict == Confirmed || result.Verdict == Error {
			checks = append(checks, result)
		}
	}
	return checks
}

// Report gathers judged targets.
func (r *Run) Report(targets []Target) *Report {
	bundle := r.terms.bundle
	report := &Report{
		Version:  schemas.Format,
		Targets:  slices.SortedStableFunc(slices.Values(targets), byName),
		Gate:     Gate{FailOn: r.failOn, AllowSkip: r.options.AllowSkip, Require: r.terms.require},
		Policies: bundle.policies,
		Waivers:  r.waivers.reported(targets, r.options.LeftOut),
	}
	if len(bundle.params) > 0 {
		report.Params = bundle.params
	}
	fired := map[string]bool{}
	for _, f := range report.Findings() {
		fired[f.Rule] = true
	}
	for _, check := range bundle.checks {
		for _, rule := range check.Rules {
			if fired[rule.ID] {
				report.Rules = append(report.Rules, r.terms.describe(check, rule))
			}
		}
	}
	slices.SortFunc(report.Rules, byID)
	return report
}

func byName(a, b Target) int {
	return cmp.Or(cmp.Compare(a.Label, b.Label), cmp.Compare(a.Name, b.Name))
}
func byID(a, b Rule) int { return cmp.Compare(a.ID, b.ID) }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
