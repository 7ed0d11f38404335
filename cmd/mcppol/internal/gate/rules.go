package gate

import (
	"context"
	"fmt"

	"github.com/agnivade/levenshtein"

	"mcppol.dev/mcppol/engine"
)

// Rules returns those that a run would have, with their examples. The request needs no target.
func Rules(ctx context.Context, request Request) ([]engine.Rule, error) {
	c, err := request.joinConfigs(Judging, nil)
	if err != nil {
		return nil, err
	}
	r := &Run{request: request, config: c}
	if len(c.Policies) > 0 {
		// It has the pins of the config's bundles.
		r.openLock()
	}
	loaded, err := LoadPolicies(ctx, request.Policies, c, r.lock, request.Timeout, request.Logger)
	if err != nil {
		return nil, err
	}
	return loaded.Bundle.Rules()
}

// FindRule returns the first rule that has an id.
func FindRule(rules []engine.Rule, id string) (engine.Rule, error) {
	hint := " (a rule of your own needs --policy)"
	nearest := len(id)/3 + 1
	for _, rule := range rules {
		if rule.ID == id {
			return rule, nil
		}
		if distance := levenshtein.ComputeDistance(id, rule.ID); distance < nearest {
			nearest, hint = distance, fmt.Sprintf("; did you mean %q?", rule.ID)
		}
	}
	return engine.Rule{}, fmt.Errorf("there is no rule %q%s", id, hint)
}
