package engine

import (
	"context"
	"slices"

	"mcppol.dev/mcppol/engine/internal/item"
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
	judged.Skipped = r.onlySkip(config)
	items := item.Config(config.Name, config.Servers)
	for _, check := range r.terms.bundle.checksOf(item.Configs) {
		result := emptyCheck(check.ID, Skip, "the facts may lack some of its servers")
		if !config.Partial {
			result = r.judgement(check, config.Name, items).decide(ctx)
		}
		judged.Checks = append(judged.Checks, result)
	}
	return judged
}

// onlySkip returns a skip if skips that hold are all that keeps a config from being listed whole.
func (r *Run) onlySkip(config Config) (skip *schemas.Skip) {
	for _, server := range config.Servers {
		if server.Server == nil || server.Disabled || listsAllTools(server.Server.Live) {
			continue
		}
		if server.Skip == nil || config.Partial {
			return nil
		}
		if holds, _ := r.Holds(*server.Skip); !holds {
			return nil
		}
		skip = server.Skip
	}
	return skip
}

func listsAllTools(live schemas.Surface) bool {
	return !slices.ContainsFunc(live.Listings(), func(s schemas.Surface) bool { return s.State != schemas.Read || s.Tools == nil })
}
