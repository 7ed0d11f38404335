package engine

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcppol.dev/mcppol/engine/internal/policy"
)

// terms is what a run is held to. Policies set them, and options can only tighten them.
type terms struct {
	bundle     *Bundle
	severities map[string]policy.Demand
	unwaivable map[string]policy.Demand
	require    []Requirement
	// failOn is the lowest ceiling, and waiverDays the shortest, that any policy sets.
	failOn, waiverDays policy.Demand
}

func newTerms(b *Bundle) *terms {
	return &terms{bundle: b, severities: map[string]policy.Demand{}, unwaivable: map[string]policy.Demand{}}
}

// rank orders severities, and is -1 for anything else.
func rank(severity string) int { return slices.Index(policy.Severities, severity) }

func (t *terms) severity(r *policy.Rule) string {
	if raised, ok := t.severities[r.ID]; ok {
		return raised.Value
	}
	return r.Severity
}

func (t *terms) maxWaiverDays() int {
	days, _ := strconv.Atoi(t.waiverDays.Value)
	return days
}

// apply takes the strictest of the policies' demands.
func (t *terms) apply(demands []policy.Demand) error {
	var problems []error
	for _, d := range demands {
		if err := t.check(d); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", d.At, err))
			continue
		}
		days, _ := strconv.Atoi(d.Value)
		switch {
		case d.Field == "severity" && rank(d.Value) >= rank(t.severities[d.Name].Value):
			t.severities[d.Name] = d
		case d.Field == "unwaivable":
			t.unwaivable[d.Name] = d
		case d.Field == "failOn" && (t.failOn.Value == "" || rank(d.Value) < rank(t.failOn.Value)):
			t.failOn = d
		case d.Field == "maxWaiverDays" && (t.waiverDays.Value == "" || days < t.maxWaiverDays()):
			t.waiverDays = d
		case d.Field == "require":
			check, dimension, _ := strings.Cut(d.Name, ":")
			t.require = append(t.require, Requirement{check, dimension, kindOf(t.bundle.check(check).ForHosts), d.At.String()})
		}
	}
	return errors.Join(problems...)
}

func kindOf(host bool) string {
	if host {
		return "host"
	}
	return "server"
}

func (t *terms) check(d policy.Demand) error {
	if (d.Field == "severity" || d.Field == "failOn") && rank(d.Value) < 0 {
		return fmt.Errorf("%q is not a severity: use low, medium, high or critical", d.Value)
	}
	switch rule := t.bundle.rule(d.Name); {
	case d.Field == "require":
		return t.checkRequired(d.Name)
	case d.Field != "severity" && d.Field != "unwaivable":
	case rule == nil:
		return t.bundle.noSuchRule(d.Name)
	case d.Field == "severity" && rank(d.Value) < rank(rule.Severity):
		return fmt.Errorf("%s cannot be lowered to %s: %s makes it %s", d.Name, d.Value, rule.At, rule.Severity)
	}
	return nil
}

func (t *terms) checkRequired(name string) error {
	id, dimension, narrowed := strings.Cut(name, ":")
	check := t.bundle.check(id)
	var known []string
	if check == nil {
		for _, c := range t.bundle.checks {
			known = append(known, c.ID)
		}
		return fmt.Errorf("there is no check %q%s", id, policy.Suggest(id, known))
	}
	for _, r := range check.Compared {
		known = append(known, r.ID)
	}
	if len(known) == 0 {
		for _, r := range check.Rules {
			known = append(known, dimensionOf[r.Kind])
		}
	}
	if narrowed && !slices.Contains(known, dimension) {
		return fmt.Errorf("check %s has no dimension %q; it has %s", id, dimension, strings.Join(slices.Compact(known), ", "))
	}
	return nil
}

// tighten applies a run's options, refuses those that would loosen a policy, and returns the threshold.
func (t *terms) tighten(o Options) (failOn string, err error) {
	var demands []policy.Demand
	for _, setting := range o.Require {
		demands = append(demands, policy.Demand{Field: "require", Name: setting.Value, At: setting.At})
	}
	for _, rule := range sortedKeys(o.Severities) {
		setting := o.Severities[rule]
		demands = append(demands, policy.Demand{Field: "severity", Name: rule, Value: setting.Value, At: setting.At})
		if floor := t.severities[rule]; rank(setting.Value) >= 0 && rank(setting.Value) < rank(floor.Value) {
			return "", fmt.Errorf("%s: %s cannot be lowered to %s: %s makes it %s", setting.At, rule, setting.Value, floor.At, floor.Value)
		}
	}
	if err := t.apply(demands); err != nil || o.FailOn.Value == "" {
		return policy.Severities[0], err
	}
	if err := t.check(policy.Demand{Field: "failOn", Value: o.FailOn.Value}); err != nil {
		return "", fmt.Errorf("%s: %w", o.FailOn.At, err)
	}
	if t.failOn.Value != "" && rank(o.FailOn.Value) > rank(t.failOn.Value) {
		return "", fmt.Errorf("%s: cannot fail only on %s: %s demands failing on %s", o.FailOn.At, o.FailOn.Value, t.failOn.At, t.failOn.Value)
	}
	for _, id := range sortedKeys(t.unwaivable) {
		if severity := t.severity(t.bundle.rule(id)); rank(severity) < rank(o.FailOn.Value) {
			return "", fmt.Errorf("%s: failing only on %s would excuse %s (%s), which %s makes unwaivable", o.FailOn.At, o.FailOn.Value, id, severity, t.unwaivable[id].At)
		}
	}
	return o.FailOn.Value, nil
}
