package gate

import (
	"context"
	"maps"
	"slices"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// Eval collects and judges the run's targets, and then each config as a whole. It calls judged, perhaps concurrently, as each gets its verdicts.
func (r *Run) Eval(ctx context.Context, label string, judged func(engine.Target)) (*engine.Report, error) {
	members := r.fleet.toCollect()
	verdicts := make([]*engine.Target, len(members))
	// Facts are dropped as soon as they are judged, unless their config has yet to be.
	kept := make([]schemas.Target, len(members))
	err := r.each(ctx, members, func(i int, o outcome) {
		if verdicts[i] = o.verdict; o.verdict != nil {
			judged(*o.verdict)
		}
		if r.fleet.configs[members[i].config] {
			kept[i] = o.facts
		}
	})
	if err != nil {
		return nil, err
	}
	var targets []engine.Target
	for _, verdict := range verdicts {
		if verdict != nil {
			targets = append(targets, *verdict)
		}
	}
	for _, config := range r.configsOf(kept) {
		verdict := r.judge.JudgeConfig(ctx, config)
		judged(verdict)
		targets = append(targets, verdict)
	}
	for i := range targets {
		targets[i].Label = label
	}
	report := r.judge.Report(targets)
	report.Label, report.Shard = label, r.fleet.shard
	report.Notes = slices.Sorted(slices.Values(r.notes))
	return report, ctx.Err()
}

// toCollect returns the members that are judged, and those that are listed only for their config's sake.
func (f *fleet) toCollect() []*member {
	return slices.DeleteFunc(slices.Clone(f.members), func(m *member) bool { return !f.collects(m) })
}

func (f *fleet) collects(m *member) bool {
	return m.chosen || f.listsConfigs && f.configs[m.config] && m.isServer()
}

// configsOf returns the configs that this run judges, each with all its servers. Those that were not collected have only their launch.
func (r *Run) configsOf(collected []schemas.Target) (configs []engine.Config) {
	servers := map[string][]schemas.Target{}
	for _, target := range collected {
		servers[target.Config] = append(servers[target.Config], target)
	}
	for _, m := range r.fleet.members {
		if r.fleet.configs[m.config] && !r.fleet.collects(m) && m.isServer() {
			servers[m.config] = append(servers[m.config], r.described(m, "--name left it out"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.fleet.configs)) {
		configs = append(configs, engine.Config{Name: name, Servers: servers[name], Partial: slices.Contains(r.fleet.partial, name)})
	}
	return configs
}

// Items returns what a rule, or any rule over a kind of item, would be shown of the run's targets.
func (r *Run) Items(ctx context.Context, ruleOrKind string) (items []map[string]any, _ []Problem, _ error) {
	bundle := r.policies.Bundle
	// A misspelt name is refused before anything is started.
	if _, err := bundle.Items(schemas.Target{}, ruleOrKind); err != nil {
		return nil, nil, err
	}
	facts, _, err := r.Collect(ctx)
	if err != nil {
		return nil, nil, err
	}
	var problems []Problem
	for _, target := range facts.Targets {
		problems = append(problems, unreached(target)...)
		shown, err := bundle.Items(target, ruleOrKind)
		if err != nil {
			return nil, nil, err
		}
		items = append(items, shown...)
	}
	for _, config := range engine.ConfigsOf(facts) {
		shown, err := bundle.ConfigItems(config, ruleOrKind)
		if err != nil {
			return nil, nil, err
		}
		items = append(items, shown...)
	}
	return items, problems, nil
}
