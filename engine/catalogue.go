package engine

import (
	"cmp"
	"fmt"
	"slices"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/policies"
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
	// WarnUntil is the last day on which its findings fail nothing.
	WarnUntil string `json:"warnUntil,omitzero"`

	// These are filled in by [Bundle.Rules] and [Bundle.Rule] only.
	Item         string           `json:"-"`
	At           schemas.Location `json:"-"`
	CheckSummary string           `json:"-"`
	// Source is the name of the one that brought the rule.
	Source   string    `json:"-"`
	Examples []Example `json:"-"`
	// IsShipped marks a built-in rule or one of a pack, whose examples were run when mcppol was made.
	IsShipped bool `json:"-"`
}

// Example is a case on which a rule must fire, or must not. Its JSON has the form of rule.#Example.
type Example struct {
	Title string
	Fires bool
	JSON  []byte
}

func (t *terms) describe(check *policy.Check, r *policy.Rule) Rule {
	return Rule{
		ID: r.ID, Check: check.ID, Severity: t.severity(r),
		Summary: cmp.Or(r.Summary, r.ID), Details: r.Details, Remedy: r.Remedy, WarnUntil: r.WarnUntil,
	}
}

// Rules returns every rule with its examples, by check and then worst first.
func (b *Bundle) Rules() ([]Rule, error) {
	whole, err := load(b.sources, b.given, true)
	if err != nil {
		return nil, err
	}
	t := newTerms(whole)
	if err := t.apply(whole.demands); err != nil {
		return nil, err
	}
	var rules []Rule
	for _, check := range whole.checks {
		described, err := t.catalogue(check)
		if err != nil {
			return nil, err
		}
		rules = append(rules, described...)
	}
	return rules, nil
}

func (t *terms) catalogue(check *policy.Check) (rules []Rule, _ error) {
	for _, r := range check.Rules {
		examples, err := r.Examples()
		if err != nil {
			return nil, err
		}
		rule := t.describe(check, r)
		rule.Item, rule.At, rule.CheckSummary = r.Kind.Name, r.At, check.Summary
		source := t.bundle.broughtBy[check]
		rule.Source, rule.IsShipped = source.Name, policies.IsShipped(source.FS)
		for _, example := range examples {
			rule.Examples = append(rule.Examples, Example(example))
		}
		rules = append(rules, rule)
	}
	slices.SortFunc(rules, func(x, y Rule) int { return cmp.Or(rank(y.Severity)-rank(x.Severity), byID(x, y)) })
	return rules, nil
}

// Rule returns one rule with its examples.
func (b *Bundle) Rule(id string) (Rule, error) {
	rules, err := b.Rules()
	if err != nil {
		return Rule{}, err
	}
	i := slices.IndexFunc(rules, func(r Rule) bool { return r.ID == id })
	if i < 0 {
		return Rule{}, b.noSuchRule(id)
	}
	return rules[i], nil
}

func (b *Bundle) noSuchRule(id string) error {
	return fmt.Errorf("there is no rule %q%s", id, policy.Suggest(id, b.ruleIDs()))
}

// Items returns the items of a target that a rule is shown, with every field.
// In place of a rule's id it takes a kind of item, such as "arg".
func (b *Bundle) Items(target schemas.Target, ruleOrKind string) ([]map[string]any, error) {
	rule, err := b.ruleOrKind(ruleOrKind)
	if err != nil || target.Disabled && !rule.EvenIfDisabled {
		return nil, err
	}
	var described []map[string]any
	for _, listing := range listingsOf(target) {
		items, err := describeItems(listing.items, rule)
		if err != nil {
			return nil, err
		}
		described = append(described, items...)
	}
	return described, nil
}

// ConfigItems is [Bundle.Items] for the servers of one config together.
func (b *Bundle) ConfigItems(config Config, ruleOrKind string) ([]map[string]any, error) {
	rule, err := b.ruleOrKind(ruleOrKind)
	if err != nil {
		return nil, err
	}
	return describeItems(item.Config(config.Name, config.Servers), rule)
}

// ruleOrKind returns a rule, or one that stands for any rule over a kind of item.
func (b *Bundle) ruleOrKind(name string) (*policy.Rule, error) {
	if rule := b.rules[name]; rule != nil {
		return rule, nil
	}
	if kind := item.KindNamed(name); kind != nil {
		return &policy.Rule{Kind: kind}, nil
	}
	known := b.ruleIDs()
	for _, kind := range item.Kinds {
		known = append(known, kind.Name)
	}
	return nil, fmt.Errorf("there is no rule or kind of item called %q%s", name, policy.Suggest(name, known))
}

func describeItems(target item.Target, rule *policy.Rule) (described []map[string]any, _ error) {
	isMissing := func(side item.Side) bool { return target.Source(side).State != schemas.Read }
	if target.Kind() != rule.Kind.Of || slices.ContainsFunc(rule.Needs, isMissing) {
		return nil, nil
	}
	items, _ := shown(target, rule)
	for _, it := range items {
		described = append(described, policy.Describe(rule.Kind, it))
	}
	return described, target.Err()
}
