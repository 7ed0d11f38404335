package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/schemas"
)

// judgement is one check of one target's items.
type judgement struct {
	*Run
	check *policy.Check
	// name is the target's.
	name  string
	items item.Target
	// unmeasured says why some rule could not run. unstated is the same for a list that a side leaves out.
	unmeasured, unstated string
}

func (r *Run) judgement(check *policy.Check, name string, items item.Target) *judgement {
	return &judgement{Run: r, check: check, name: name, items: items}
}

func emptyCheck(id string, verdict Verdict, reason string) Check {
	return Check{ID: id, Verdict: verdict, Reason: reason, Compared: []string{}, Findings: []Finding{}, Observations: []Finding{}}
}

func (j *judgement) decide(ctx context.Context) Check {
	result := emptyCheck(j.check.ID, "", "")
	if err := j.measure(ctx, &result); err != nil {
		result.Verdict, result.Reason = Error, err.Error()
	}
	if result.Verdict == Skip || result.Verdict == Error {
		result.Compared, result.Unvouched = []string{}, nil
	}
	return result
}

func (j *judgement) measure(ctx context.Context, result *Check) error {
	if err := j.fault(ctx); err != nil {
		return err
	}
	gaps, err := j.holding(ctx, j.check.Gaps)
	if err != nil {
		return err
	}
	for _, s := range gaps {
		result.Gaps = append(result.Gaps, s.message)
	}
	skips, err := j.holding(ctx, j.check.Skips)
	if err != nil {
		return err
	}
	if len(skips) > 0 {
		result.Verdict, result.Reason = Skip, skips[0].message
		return nil
	}
	result.Findings, err = j.apply(ctx, j.check.Rules)
	if err != nil {
		return err
	}
	for _, part := range j.terms.bundle.checks {
		// Only a guard judges a check's rules over calls, so their gaps stand with its other rules.
		if part == j.check || part.ID == j.check.ID && part.Of == item.Calls {
			result.Gaps = append(result.Gaps, j.unproven(part)...)
		}
	}
	unmeasured := j.whyUnmeasured()
	switch {
	case len(result.Findings) > 0:
		result.Verdict, result.Unmeasured, result.Evidence = Confirmed, unmeasured, j.evidence()
	case unmeasured != "":
		result.Verdict, result.Reason = Skip, unmeasured
		return nil
	default:
		result.Verdict = Refuted
	}
	return j.annotate(ctx, result)
}

// unproven says why each of a check's rules that is not known to be able to fire earns no pass.
func (r *Run) unproven(check *policy.Check) (gaps []string) {
	for _, rule := range check.Rules {
		if why := r.options.Unproven[rule.ID]; why != "" {
			gaps = append(gaps, why)
		}
	}
	return gaps
}

// unprovenOverCalls returns the checks that are over calls alone and have such a rule. Only a guard judges those, and it gives no status.
func (r *Run) unprovenOverCalls() (checks []Check) {
	for _, check := range r.terms.bundle.checksOf(item.Calls) {
		skipped := emptyCheck(check.ID, Skip, "only the guard judges calls")
		if skipped.Gaps = r.unproven(check); skipped.Gaps != nil && len(r.terms.bundle.parts(check.ID)) == 1 {
			checks = append(checks, skipped)
		}
	}
	return checks
}

// fault returns why the check is in error: a source that one of its rules touches has failed, or one of its `errors` holds.
func (j *judgement) fault(ctx context.Context) error {
	for _, rule := range j.check.Rules {
		if _, failure := j.missing(rule); failure != "" {
			return errors.New(failure)
		}
	}
	faults, err := j.holding(ctx, j.check.Errors)
	if err != nil {
		return err
	}
	if len(faults) > 0 {
		return errors.New(faults[0].message)
	}
	return nil
}

// whyUnmeasured says what the rules that have just been applied could not measure, or is "".
func (j *judgement) whyUnmeasured() string {
	// A check that names its dimensions accounts for the lists that are left out.
	if j.unmeasured != "" || len(j.check.Compared) > 0 {
		return j.unmeasured
	}
	if j.unstated != "" {
		return j.unstated
	}
	if !slices.ContainsFunc(j.check.Rules, func(r *policy.Rule) bool { return j.items.Lists(r.Kind) }) {
		return "the listing states no " + j.check.Rules[0].Kind.Dimension
	}
	return ""
}

// annotate adds what stands beside a verdict that was reached.
func (j *judgement) annotate(ctx context.Context, result *Check) error {
	var err error
	result.Observations, err = j.apply(ctx, j.check.Observations)
	if err != nil {
		return err
	}
	compared, err := j.holding(ctx, j.check.Compared)
	if err != nil {
		return err
	}
	unvouched, err := j.holding(ctx, j.check.Unvouched)
	if err != nil {
		return err
	}
	notes, err := j.holding(ctx, j.check.Notes)
	if err != nil {
		return err
	}
	for _, s := range compared {
		result.Compared = append(result.Compared, s.id)
	}
	for _, s := range unvouched {
		result.Unvouched = append(result.Unvouched, s.id)
	}
	for _, s := range notes {
		result.Notes = append(result.Notes, s.message)
	}
	if len(j.check.Compared) == 0 {
		result.Compared = j.dimensionsRead()
	}
	return nil
}

// dimensionsRead stands in for the dimensions of a check that names none.
func (j *judgement) dimensionsRead() []string {
	dimensions := []string{}
	for _, rule := range j.check.Rules {
		absence, _ := j.missing(rule)
		if absence == "" && j.items.Lists(rule.Kind) && !slices.Contains(dimensions, rule.Kind.Dimension) {
			dimensions = append(dimensions, rule.Kind.Dimension)
		}
	}
	return dimensions
}

// statement is a condition that holds.
type statement struct{ id, message string }

// holding returns the conditions that hold of the target itself.
func (j *judgement) holding(ctx context.Context, conditions []*policy.Rule) (statements []statement, _ error) {
	for _, condition := range conditions {
		hits, err := condition.Eval(ctx, j.items, j.deadline)
		if err != nil {
			return nil, err
		}
		if len(hits) > 0 {
			statements = append(statements, statement{id: condition.ID, message: hits[0].Text("message")})
		}
	}
	return statements, nil
}

// missing says why the facts that a rule reads are absent, or why reading them failed.
func (j *judgement) missing(rule *policy.Rule) (absence, failure string) {
	for _, side := range rule.Touches {
		source := j.items.Source(side)
		switch source.State {
		case schemas.Read:
		case schemas.Absent, schemas.Unlisted:
			if slices.Contains(rule.Needs, side) {
				absence = cmp.Or(absence, source.Reason, "a source of facts is absent")
			}
		default:
			failure = cmp.Or(failure, source.Reason, fmt.Sprintf("a source of facts is in the state %q", source.State))
		}
	}
	return absence, failure
}

func (j *judgement) evidence() (evidence []schemas.Exchange) {
	for _, side := range []item.Side{item.Declared, item.Approved, item.Live} {
		if slices.ContainsFunc(j.check.Rules, func(r *policy.Rule) bool { return slices.Contains(r.Touches, side) }) {
			evidence = append(evidence, j.items.Source(side).Evidence...)
		}
	}
	if !j.options.Evidence {
		for i := range evidence {
			evidence[i].Reply = ""
		}
	}
	return evidence
}
