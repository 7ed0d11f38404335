package engine

import (
	"cmp"
	"fmt"
	"slices"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/schemas"
)

// Rule describes a rule.
type Rule struct {
	ID       string `json:"id"`
	Check    string `json:"check"`
	Severity string `json:"severity"`
	Summary  string `json:"summary"`
	Details  string `json:"details,omitzero"`
	Remedy   string `json:"remedy,omitzero"`

	// These are filled in by [Bundle.Rules] and [Bundle.Rule] only.
	Item     string           `json:"-"`
	At       schemas.Location `json:"-"`
	Examples []Example        `json:"-"`
}

// Example is a case on which a rule must fire, or must not. Its JSON has the form of rule.#Example.
type Example struct {
	Title string
	Fires bool
	JSON  []byte
}

func describe(check *policy.Check, r *policy.Rule, severity string) Rule {
	return Rule{ID: r.ID, Check: check.ID, Severity: severity, Summary: cmp.Or(r.Summary, r.ID), Details: r.Details, Remedy: r.Remedy}
}

// Rules returns every rule with its examples, by check and then worst first.
func (b *Bundle) Rules() ([]Rule, error) {
	whole, err := load(b.sources, true)
	if err != nil {
		return nil, err
	}
	t := newTerms(whole)
	if err := t.apply(whole.demands); err != nil {
		return nil, err
	}
	var rules []Rule
	for _, check := range whole.checks {
		first := len(rules)
		for _, r := range check.Rules {
			rule := describe(check, r, t.severity(r))
			rule.Item, rule.At = r.Kind, r.At
			examples, err := r.Examples()
			if err != nil {
				return nil, err
			}
			for _, example := range examples {
				rule.Examples = append(rule.Examples, Example(example))
			}
			rules = append(rules, rule)
		}
		slices.SortFunc(rules[first:], func(x, y Rule) int { return cmp.Or(rank(y.Severity)-rank(x.Severity), cmp.Compare(x.ID, y.ID)) })
	}
	return rules, nil
}

// Rule returns one rule with its examples.
func (b *Bundle) Rule(id string) (Rule, error) {
	rules, err := b.Rules()
	if i := slices.IndexFunc(rules, func(r Rule) bool { return r.ID == id }); i >= 0 {
		return rules[i], nil
	}
	return Rule{}, cmp.Or(err, b.noSuchRule(id))
}

func (b *Bundle) noSuchRule(id string) error {
	return fmt.Errorf("there is no rule %q%s", id, policy.Suggest(id, b.ruleIDs()))
}

// Items returns the items of a target that a rule is shown, with every field.
// In place of a rule's id it takes a kind of item, such as "arg".
func (b *Bundle) Items(target schemas.Target, ruleOrKind string) ([]map[string]any, error) {
	rule, kinds := b.rule(ruleOrKind), []string{"server", "tool", "arg", "resource", "prompt", "host", "canary"}
	if rule == nil && !slices.Contains(kinds, ruleOrKind) {
		return nil, fmt.Errorf("there is no rule or kind of item called %q%s", ruleOrKind, policy.Suggest(ruleOrKind, append(b.ruleIDs(), kinds...)))
	}
	if rule == nil {
		rule = &policy.Rule{Kind: ruleOrKind}
	}
	if target.Disabled || (target.Host != nil) != rule.ForHosts() {
		return nil, nil
	}
	all := itemsOf(target)
	items, _ := shown(all, rule)
	described := make([]map[string]any, len(items))
	for i, it := range items {
		described[i] = policy.Describe(rule.Kind, it)
	}
	return described, all.Err()
}

func itemsOf(target schemas.Target) item.Target {
	if target.Host != nil {
		return item.Host(target)
	}
	return item.Server(target)
}
