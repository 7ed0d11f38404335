package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine"
)

// TermsChangedFrom says in what ways a config may let more pass than an earlier one. No lock holds these, so no review of one shows them.
func (c *Config) TermsChangedFrom(before *Config) (changes []string) {
	for _, w := range c.Options.Waivers {
		if text := describeWaiver(w); !slices.ContainsFunc(before.Options.Waivers, func(old engine.Waiver) bool { return describeWaiver(old) == text }) {
			changes = append(changes, text)
		}
	}
	for _, old := range before.Policies {
		if !slices.ContainsFunc(c.Policies, func(p engine.Setting) bool { return p.Value == old.Value }) {
			changes = append(changes, "drops the policy "+old.Value)
		}
	}
	if failOn := c.Options.FailOn.Value; failOn != before.Options.FailOn.Value && failOn != "" {
		changes = append(changes, "fails only on "+failOn+" and above")
	}
	for _, rule := range namesChanged(before.Options.Severities, c.Options.Severities) {
		changes = append(changes, "changes the severity of "+rule)
	}
	for _, name := range namesChanged(before.Params, c.Params) {
		changes = append(changes, "changes the parameter "+name)
	}
	return changes
}

func describeWaiver(w engine.Waiver) string {
	var limits []string
	for _, field := range [][2]string{{"rule", w.Rule}, {"server", w.Server}, {"subject", w.Subject}, {"id", w.ID}, {"change", strings.Join(w.Change, ",")}} {
		if field[1] != "" {
			limits = append(limits, fmt.Sprintf("%s %q", field[0], field[1]))
		}
	}
	return "waives " + strings.Join(limits, " ") + " until " + w.Expires
}

func namesChanged(before, after map[string]engine.Setting) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return before[name].Value == after[name].Value })
}
