package authoring

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// Policies is a set of policies as it was loaded.
type Policies struct {
	Bundle *engine.Bundle
	// With loads them again, with further values for their parameters.
	With func([]engine.Param) (*engine.Bundle, error)
}

// Result is what became of one rule's examples.
type Result struct {
	Rule engine.Rule
	// Err holds all that went wrong.
	Err error
}

// Test runs the examples of the rules that one of the policies brings, through the collectors and the engine.
func Test(ctx context.Context, policies Policies, source engine.Source) (results []Result, _ error) {
	rules, err := policies.Bundle.Rules()
	if err != nil {
		return nil, err
	}
	for _, rule := range rules {
		if rule.Source == source.Name {
			results = append(results, Result{Rule: rule, Err: testRule(ctx, policies, rule)})
		}
	}
	return results, nil
}

func testRule(ctx context.Context, policies Policies, rule engine.Rule) error {
	var failures []error
	if !hasFiringExample(rule) {
		failures = append(failures, errors.New("it has no example under `fires`; "+firstExample(rule)))
	}
	if !slices.ContainsFunc(rule.Examples, func(e engine.Example) bool { return !e.Fires }) {
		failures = append(failures, errors.New("it has no example under `quiet`"))
	}
	return errors.Join(append(failures, testExamples(ctx, policies, rule))...)
}

func testExamples(ctx context.Context, policies Policies, rule engine.Rule) error {
	var failures []error
	for _, e := range rule.Examples {
		if err := testExample(ctx, policies, rule, e); err != nil {
			failures = append(failures, fmt.Errorf("example %q: %w", e.Title, err))
		}
	}
	return errors.Join(failures...)
}

func testExample(ctx context.Context, policies Policies, rule engine.Rule, written engine.Example) error {
	e, err := readExample(written.JSON)
	if err != nil {
		return err
	}
	bundle, err := e.bundle(policies, rule)
	if err != nil {
		return err
	}
	var seen []string
	run, err := bundle.Begin(engine.Options{Watch: func(id, item string, reading []map[string]any) {
		if id == rule.ID {
			text, _ := json.Marshal(reading) // It holds only JSON's own types.
			seen = append(seen, fmt.Sprintf("%s: %s", item, bytes.Trim(text, "[]")))
		}
	}})
	if err != nil {
		return err
	}
	trial, err := e.judge(ctx, bundle, run, rule)
	if err != nil {
		return err
	}
	if err := trial.earned(rule, written.Fires, e); err != nil {
		return err
	}
	if err := trial.compare(written.Fires, e.Want); err != nil {
		return fmt.Errorf("%w\n%s", err, describeSeen(rule, seen))
	}
	return nil
}

func describeSeen(rule engine.Rule, seen []string) string {
	const most = 5
	if len(seen) == 0 {
		return fmt.Sprintf("the rule was shown no %s", rule.Item)
	}
	if len(seen) > most {
		seen = append(seen[:most:most], fmt.Sprintf("and %d more", len(seen)-most))
	}
	return fmt.Sprintf("this is what it read of each %s:\n  %s", rule.Item, strings.Join(seen, "\n  "))
}

// bundle returns the policies with the example's parameters.
func (e example) bundle(policies Policies, rule engine.Rule) (*engine.Bundle, error) {
	if len(e.Params) == 0 {
		return policies.Bundle, nil
	}
	var params []engine.Param
	for _, name := range slices.Sorted(maps.Keys(e.Params)) {
		params = append(params, engine.Param{Name: name, Value: string(e.Params[name]), At: rule.At})
	}
	return policies.With(params)
}

// trial is what a rule made of an example.
type trial struct {
	check engine.Check
	// shown counts the items that the rule saw, and present those of its kind.
	shown, present int
}

func (e example) judge(ctx context.Context, bundle *engine.Bundle, run *engine.Run, rule engine.Rule) (trial, error) {
	// A check may have rules of several kinds, so its verdict alone does not show that this one ran.
	if (e.Servers != nil) != (rule.Item == "config") || (e.Call != nil) != (rule.Item == "call") {
		return trial{}, errWrongKind
	}
	switch {
	case e.Servers != nil:
		return trialOf(rule, run.JudgeConfig(ctx, e.config(ctx)).Checks)
	case e.Call != nil && e.Host == nil:
		checks, err := run.JudgeCall(ctx, engine.NewCalls(e.target(ctx)), e.Call.Name, e.Call.Arguments)
		if err != nil {
			return trial{}, err
		}
		return trialOf(rule, checks)
	}
	return judgeTarget(ctx, bundle, run, rule, e.target(ctx))
}

func judgeTarget(ctx context.Context, bundle *engine.Bundle, run *engine.Run, rule engine.Rule, target schemas.Target) (trial, error) {
	checks := run.Judge(ctx, target).Checks
	if target.Disabled && len(checks) == 0 {
		// A disabled server has a check only if it finds something.
		checks = []engine.Check{{ID: rule.Check, Verdict: engine.Refuted}}
	}
	t, err := trialOf(rule, checks)
	if err != nil {
		return trial{}, err
	}
	shown, _ := bundle.Items(target, rule.ID) // A fault in an item is the check's error too.
	target.Disabled = false
	present, _ := bundle.Items(target, rule.Item)
	t.shown, t.present = len(shown), len(present)
	return t, nil
}

// trialOf picks out a rule's check, and its own findings in that, for a target that is one item.
func trialOf(rule engine.Rule, checks []engine.Check) (trial, error) {
	i := slices.IndexFunc(checks, func(c engine.Check) bool { return c.ID == rule.Check })
	if i < 0 {
		return trial{}, errWrongKind
	}
	check := checks[i]
	check.Findings = slices.DeleteFunc(check.Findings, func(f engine.Finding) bool { return f.Rule != rule.ID })
	return trial{check: check, shown: 1, present: 1}, nil
}

var errWrongKind = errors.New("it describes the wrong kind of target: " +
	"host and canary rules need `host`, config rules `servers` and call rules `call`, and no others take those")

// earned refuses an example that the rule was never really tried on, since it would prove nothing.
func (t trial) earned(rule engine.Rule, fires bool, e example) error {
	// A check is also skipped for want of what its other rules read, which a quiet example need not give.
	neverRan := fires || t.shown == 0 || e.Host != nil || e.Servers != nil || e.Call != nil
	if t.check.Verdict == engine.Error || t.check.Verdict == engine.Skip && neverRan {
		return fmt.Errorf("it could not be judged: %s", t.check.Reason)
	}
	if !fires && t.present == 0 && e.Approved == nil && e.Declared == nil {
		return fmt.Errorf("it has no %s, so any rule would be quiet on it", rule.Item)
	}
	return nil
}

func (t trial) compare(fires bool, want []map[string]any) error {
	findings := t.check.Findings
	if fires && want == nil {
		if len(findings) > 0 {
			return nil
		}
		return errors.New("the rule did not fire on it")
	}
	if fires != (len(want) > 0) {
		return errors.New("`want` must list findings under `fires`, and none under `quiet`")
	}
	diff := cmp.Diff(append([]map[string]any{}, want...), project(findings, want))
	if diff == "" {
		return nil
	}
	// go-cmp varies its spaces on purpose.
	diff = strings.NewReplacer("\u00a0", " ", "\t", "  ").Replace(diff)
	return fmt.Errorf("the findings differ (-want +got)\n%s", strings.TrimRight(diff, "\n "))
}

// project keeps of each finding the keys that its expectation gives.
func project(findings []engine.Finding, want []map[string]any) []map[string]any {
	got := make([]map[string]any, len(findings))
	for i, f := range findings {
		if i >= len(want) {
			got[i] = map[string]any{"subject": f.Subject, "path": f.Path, "message": f.Message}
			continue
		}
		text, _ := json.Marshal(f) // It holds only JSON's own types.
		whole := gjson.ParseBytes(text).Map()
		got[i] = map[string]any{}
		for key := range want[i] {
			got[i][key] = whole[key].Value()
		}
	}
	return got
}
