package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/schemas"
)

// Config is the servers that one agent has together: those of one config file.
type Config struct {
	Name    string
	Servers []schemas.Target
	// Partial marks a config of which Servers may lack some. No rule is judged on it.
	Partial bool
}

// ConfigsOf groups the servers in a facts document by their configs. A config with no enabled server is left out.
func ConfigsOf(facts *schemas.Facts) (configs []Config) {
	servers := map[string][]schemas.Target{}
	for _, target := range facts.Targets {
		if target.Config != "" && target.Server != nil && !target.Disabled {
			servers[target.Config] = append(servers[target.Config], target)
		}
	}
	for _, name := range sortedKeys(servers) {
		configs = append(configs, Config{Name: name, Servers: servers[name], Partial: slices.Contains(facts.Partial, name)})
	}
	return configs
}

// JudgeConfig gives a config the verdicts of the rules that are over its servers together.
func (r *Run) JudgeConfig(ctx context.Context, config Config) Target {
	judged := Target{Name: config.Name, Kind: item.Configs.Name, Origin: schemas.Location{Source: config.Name}, Checks: []Check{}}
	servers, skipped := r.withStandIns(config.Servers)
	items := item.Config(config.Name, servers)
	for _, check := range r.terms.bundle.checksOf(item.Configs) {
		result := emptyCheck(check.ID, Skip, "the facts may lack some of its servers")
		if !config.Partial {
			result = r.judgement(check, config.Name, items).decide(ctx)
		}
		readsTools := slices.ContainsFunc(check.Rules, func(rule *policy.Rule) bool { return slices.Contains(rule.Touches, item.Live) })
		if len(skipped) > 0 && readsTools && result.Reason == "" {
			result.Unmeasured = cmp.Or(result.Unmeasured, "only the approved tools of these skipped servers are known: "+strings.Join(skipped, ", "))
		}
		judged.Checks = append(judged.Checks, result)
	}
	return judged
}

// withStandIns gives each skipped server its approved tools, so that a skip silences no rule for the others. It also names those servers.
func (r *Run) withStandIns(servers []schemas.Target) (_ []schemas.Target, skipped []string) {
	servers = slices.Clone(servers)
	for i, target := range servers {
		if target.Server == nil || target.Disabled || target.Skip == nil || target.Server.Live.State != schemas.Absent {
			continue
		}
		if holds, _ := r.Holds(*target.Skip); !holds {
			continue
		}
		server := *target.Server
		server.Live = server.Approved
		if server.Live.State != schemas.Read {
			server.Live = schemas.Surface{State: schemas.Read, Tools: new(schemas.List)}
		}
		servers[i].Server, skipped = &server, append(skipped, target.Name)
	}
	slices.Sort(skipped)
	return servers, skipped
}
