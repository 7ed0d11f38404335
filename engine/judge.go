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

// judgement is one check of one target.
type judgement struct {
	*Run
	target schemas.Target
	items  item.Target
	// unmeasured says why some rule could not run. unstated is the same for a list that a side leaves out.
	unmeasured, unstated string
}

var dimensionOf = map[string]string{
	"server": "server", "tool": "tools", "arg": "arguments", "resource": "resources", "prompt": "prompts", "host": "host", "canary": "canaries",
}

func (j *judgement) decide(ctx context.Context, check *policy.Check) Check {
	result := Check{ID: check.ID, Compared: []string{}, Findings: []Finding{}, Observations: []Finding{}}
	if err := j.measure(ctx, check, &result); err != nil {
		result.Verdict, result.Reason = Error, err.Error()
	}
	if result.Verdict == Skip || result.Verdict == Error {
		result.Compared, result.Unvouched = []string{}, nil
	}
	return result
}

func (j *judgement) measure(ctx context.Context, check *policy.Check, result *Check) error {
	var failure string
	for _, rule := range check.Rules {
		_, failed := j.missing(rule)
		failure = cmp.Or(failure, failed)
	}
	if failure != "" {
		return errors.New(failure)
	}
	faults, err := j.holding(ctx, check.Errors)
	if err != nil || len(faults) > 0 {
		return cmp.Or(err, errors.New(first(faults)))
	}
	skips, err := j.holding(ctx, check.Skips)
	if err != nil || len(skips) > 0 {
		result.Verdict, result.Reason = Skip, first(skips)
		return err
	}
	if result.Findings, err = j.apply(ctx, check, check.Rules); err != nil {
		return err
	}
	gap := j.unmeasured
	if len(check.Compared) == 0 {
		// A check that names its dimensions accounts for the ones left out.
		gap = cmp.Or(gap, j.unstated)
		if !slices.ContainsFunc(check.Rules, j.listed) {
			gap = cmp.Or(gap, "the listing states no "+dimensionOf[check.Rules[0].Kind])
		}
	}
	switch {
	case len(result.Findings) > 0:
		result.Verdict, result.Evidence = Confirmed, j.evidence(check)
	case gap != "":
		result.Verdict, result.Reason = Skip, gap
		return nil
	default:
		result.Verdict = Refuted
	}
	return j.annotate(ctx, check, result)
}

func (j *judgement) annotate(ctx context.Context, check *policy.Check, result *Check) (err error) {
	collect := func(rules []*policy.Rule, into *[]string, pick func(statement) string) {
		statements, problem := j.holding(ctx, rules)
		for _, s := range statements {
			*into = append(*into, pick(s))
		}
		err = cmp.Or(err, problem)
	}
	result.Observations, err = j.apply(ctx, check, check.Observations)
	collect(check.Compared, &result.Compared, func(s statement) string { return s.id })
	collect(check.Unvouched, &result.Unvouched, func(s statement) string { return s.id })
	collect(check.Notes, &result.Notes, func(s statement) string { return s.message })
	if len(check.Compared) == 0 {
		for _, rule := range check.Rules {
			if absence, _ := j.missing(rule); absence == "" && j.listed(rule) && !slices.Contains(result.Compared, dimensionOf[rule.Kind]) {
				result.Compared = append(result.Compared, dimensionOf[rule.Kind])
			}
		}
	}
	return err
}

// listed reports whether the live side states the list that a rule's items come from. A saved listing may not.
func (j *judgement) listed(rule *policy.Rule) bool {
	switch live := j.surface(item.Live); rule.Kind {
	case "tool", "arg":
		return live.Tools != nil
	case "resource":
		return live.Resources != nil || live.Templates != nil
	case "prompt":
		return live.Prompts != nil
	}
	return true
}

type statement struct{ id, message string }

func first(statements []statement) string {
	if len(statements) == 0 {
		return ""
	}
	return statements[0].message
}

// holding returns the conditions that hold of the target itself.
func (j *judgement) holding(ctx context.Context, conditions []*policy.Rule) (statements []statement, _ error) {
	for _, condition := range conditions {
		hits, err := condition.Eval(ctx, j.items, j.options.RuleTimeout)
		if err != nil {
			return nil, err
		}
		if len(hits) > 0 {
			statements = append(statements, statement{condition.ID, hits[0].Text("message")})
		}
	}
	return statements, nil
}

func (j *judgement) surface(side item.Side) *schemas.Surface {
	if host := j.target.Host; host != nil {
		return &schemas.Surface{State: host.State, Reason: host.Reason, Evidence: host.Evidence}
	}
	return [...]*schemas.Surface{item.Declared: &j.target.Server.Declared, item.Approved: &j.target.Server.Approved, item.Live: &j.target.Server.Live}[side]
}

// missing says why the facts that a rule reads are absent, or why reading them failed.
func (j *judgement) missing(rule *policy.Rule) (absence, failure string) {
	touches := rule.Touches
	if rule.ForHosts() {
		touches = []item.Side{item.Live}
	}
	for _, side := range touches {
		switch s := j.surface(side); s.State {
		case schemas.Read:
		case schemas.Absent, schemas.Unlisted:
			if rule.ForHosts() || slices.Contains(rule.Needs, side) {
				absence = cmp.Or(absence, s.Reason, "a source of facts is absent")
			}
		default:
			failure = cmp.Or(failure, s.Reason, fmt.Sprintf("a source of facts is in the state %q", s.State))
		}
	}
	return absence, failure
}

// shown returns the items that a rule sees, and whether every one was passed over because a side is silent about it.
func shown(target item.Target, rule *policy.Rule) (items []item.Item, silent bool) {
	base, compares := item.SideNamed[rule.Compares]
	if !compares {
		base = item.Live
	}
	stated := false
	for _, it := range target.Items(rule.Kind, base) {
		if slices.ContainsFunc(rule.Needs, func(side item.Side) bool { return !it.Stated(side) }) {
			silent = silent || it.IsLive()
		} else if stated = true; (it.IsLive() || rule.SeesAbsent) && (!compares || it.Differs(base)) {
			items = append(items, it)
		}
	}
	return items, silent && !stated
}

// apply runs rules over their items, and returns the findings in order.
func (j *judgement) apply(ctx context.Context, check *policy.Check, rules []*policy.Rule) ([]Finding, error) {
	findings := []Finding{}
	type report struct{ subject, path, witness string }
	reported := map[report]bool{}
	var failure error
	for _, rule := range rules {
		if absence, failed := j.missing(rule); absence != "" || failed != "" {
			j.unmeasured = cmp.Or(j.unmeasured, absence, failed)
			continue
		}
		var err error
		items, silent := shown(j.items, rule)
		if silent {
			j.unstated = cmp.Or(j.unstated, fmt.Sprintf("rule %s reads declared %s, and the declaration states none", rule.ID, dimensionOf[rule.Kind]))
		}
		for i := 0; i < len(items) && err == nil; i++ {
			var hits []policy.Hit
			if hits, err = rule.Eval(ctx, items[i], j.options.RuleTimeout); err != nil {
				err = fmt.Errorf("%w (on %s%s)", err, items[i].Subject(), items[i].Path())
			}
			for _, hit := range hits {
				key := report{items[i].Subject(), items[i].Path(), hit.Text("witness")}
				if !rule.Fallback || !reported[key] {
					f, problem := j.finding(check, rule, items[i], hit)
					findings, err = append(findings, f), cmp.Or(err, problem)
					reported[key] = reported[key] || !rule.Fallback
				}
			}
		}
		failure = cmp.Or(failure, err, j.items.Err())
	}
	slices.SortFunc(findings, worstFirst)
	return slices.CompactFunc(findings, func(a, b Finding) bool { return a.ID == b.ID && a.Message == b.Message }), failure
}

func (j *judgement) evidence(check *policy.Check) (evidence []schemas.Exchange) {
	for _, side := range []item.Side{item.Declared, item.Approved, item.Live} {
		if check.ForHosts && side == item.Live || slices.ContainsFunc(check.Rules, func(r *policy.Rule) bool { return slices.Contains(r.Touches, side) }) {
			evidence = append(evidence, j.surface(side).Evidence...)
		}
	}
	for i := range evidence {
		if !j.options.Evidence {
			evidence[i].Reply = ""
		}
	}
	return evidence
}
