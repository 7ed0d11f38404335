package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/engine/internal/policy"
)

// reportedAt is what a fallback rule must not repeat.
type reportedAt struct{ subject, path, witness string }

// apply runs rules over their items, and returns the findings in order. A rule
// that fails does not stop the others, and the first failure is returned with their findings.
func (j *judgement) apply(ctx context.Context, rules []*policy.Rule) ([]Finding, error) {
	findings := []Finding{}
	reported := map[reportedAt]bool{}
	var failure error
	for _, rule := range rules {
		if absence, failed := j.missing(rule); absence != "" || failed != "" {
			j.unmeasured = cmp.Or(j.unmeasured, absence, failed)
			continue
		}
		found, err := j.applyOne(ctx, rule, reported)
		findings = append(findings, found...)
		failure = cmp.Or(failure, err, j.items.Err())
	}
	slices.SortFunc(findings, worstFirst)
	return slices.CompactFunc(findings, sameFinding), failure
}

func sameFinding(a, b Finding) bool { return a.ID == b.ID && a.Message == b.Message }

func (j *judgement) applyOne(ctx context.Context, rule *policy.Rule, reported map[reportedAt]bool) (findings []Finding, _ error) {
	items, silent := shown(j.items, rule)
	if silent && j.unstated == "" {
		j.unstated = fmt.Sprintf("rule %s reads declared %s, and the declaration states none", rule.ID, rule.Kind.Dimension)
	}
	for _, it := range items {
		if watch := j.options.Watch; watch != nil {
			watch(rule.ID, it.Subject()+it.Path(), rule.Reading(it))
		}
		hits, err := rule.Eval(ctx, it, j.deadline)
		if err != nil && j.screening.confines(rule, it, err) {
			continue
		}
		if err != nil {
			return findings, fmt.Errorf("%w (on %s%s)", err, it.Subject(), it.Path())
		}
		for _, hit := range hits {
			at := reportedAt{subject: it.Subject(), path: it.Path(), witness: hit.Text("witness")}
			if rule.Fallback && reported[at] {
				continue
			}
			if !rule.Fallback {
				reported[at] = true
			}
			finding, err := j.finding(rule, it, hit)
			findings = append(findings, finding)
			j.screening.note(rule, it, &finding)
			if err != nil {
				return findings, err
			}
		}
	}
	return findings, nil
}

// shown returns the items that a rule sees, and whether every live one was passed over because a side is silent about it.
func shown(target item.Target, rule *policy.Rule) (items []item.Item, silent bool) {
	base := item.Live
	if rule.Compares != "" {
		base = item.SideNamed[rule.Compares]
	}
	anyStated := false
	for _, it := range target.Items(rule.Kind, base) {
		if !statedFor(rule, it) {
			silent = silent || it.IsLive()
			continue
		}
		anyStated = true
		isVisible := it.IsLive() || rule.SeesAbsent
		if isVisible && (base == item.Live || it.Differs(base)) {
			items = append(items, it)
		}
	}
	return items, silent && !anyStated
}

// statedFor reports whether each side that a rule needs says anything about items like this one.
func statedFor(rule *policy.Rule, it item.Item) bool {
	for _, side := range rule.Needs {
		if side != item.Code && !it.Stated(side) {
			return false
		}
	}
	return true
}
