package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/collectors"
)

// targetFlags say what to look at, and are shared by every command that looks.
type targetFlags struct {
	name, declared, url, live, host, hostCommand, config, facts, lock string
	headers, env, canaries, policies, command                         []string
	trust, evidence                                                   bool
	timeout                                                           time.Duration
	jobs                                                              int
}

const targetHelp = `
The target is one of:
  --url URL | --live FILE | -- COMMAND ARG...   one server
  --host PROFILE | --host-cmd 'COMMAND {config}'  one host
  --config FILE                                 mcppol's config or a host's (default ./mcppol.cue)
  --facts FILE                                  what "mcppol collect" saved`

func (t *targetFlags) register(cmd *cobra.Command) {
	cmd.Long += "\n" + targetHelp
	f := cmd.Flags()
	f.StringVar(&t.name, "name", "", "the target's name in the lock and the report; with a config, the one entry to use")
	f.StringVar(&t.declared, "declared", "", "the server's declaration, as a `file` or URL")
	f.StringVar(&t.url, "url", "", "a remote server")
	f.StringArrayVar(&t.headers, "header", nil, "send `'Name: value'` to the server; ${VAR} in it is expanded")
	f.StringVar(&t.live, "live", "", "a saved listing `file` that stands in for the server")
	f.StringArrayVar(&t.env, "env", nil, "give `NAME[=value]` to the server or host")
	f.StringVar(&t.host, "host", "", "a host `profile`: "+strings.Join(config.Profiles(), ", ")+", or a .cue file")
	f.StringVar(&t.hostCommand, "host-cmd", "", "a host's `command` line, in which {config} is an mcpServers file")
	f.StringArrayVar(&t.canaries, "canary", nil, "plant a canary of this `name` too")
	f.StringVar(&t.config, "config", "", "a config `file`")
	f.BoolVar(&t.trust, "trust-config", false, "let the config start commands, contact addresses, and read variables and files")
	f.StringVar(&t.facts, "facts", "", "a facts `file`")
	f.StringVar(&t.lock, "lock", "", "the lock `file` (default mcppol.lock.json, beside the config if there is one)")
	f.BoolVar(&t.evidence, "evidence", false, "keep whole replies, and not just their digests")
	f.DurationVar(&t.timeout, "timeout", 0, "the time allowed to each target (default 30s for a server, 60s for a host)")
	f.IntVar(&t.jobs, "jobs", 128, "how many targets to work on at once")
	registerPolicies(cmd, &t.policies)
	complete(cmd, "host", config.Profiles()...)
}

func registerPolicies(cmd *cobra.Command, into *[]string) {
	cmd.Flags().StringArrayVar(into, "policy", nil, "add the rules of a `FILE|DIR|MODULE@VERSION`, or \"hardening\"")
}

func (t *targetFlags) check(cmd *cobra.Command, args []string) error { return t.take(cmd, args, 0) }

// take reads the server's command from what follows the subcommand's own arguments, and refuses flags that would be ignored.
func (t *targetFlags) take(cmd *cobra.Command, args []string, own int) error {
	if args = args[own:]; len(args) > 0 && cmd.ArgsLenAtDash() != own {
		return errors.New("a server's command goes after --, as in `mcppol eval -- node server.js`, and a config after --config")
	}
	t.command = args
	given := func(flag string) bool { return cmd.Flags().Changed(flag) || flag == "" && len(args) > 0 }
	var kinds []string
	for _, flag := range []string{"url", "live", "host", "host-cmd", "config", "facts", "", "declared", "lock", "name"} {
		switch {
		case !given(flag):
		case flag != "" && cmd.Flags().Lookup(flag).Value.String() == "" || flag == "" && args[0] == "":
			// An unset shell variable must not quietly turn a check off.
			return fmt.Errorf("the value after --%s is empty", flag)
		case !slices.Contains([]string{"declared", "lock", "name"}, flag) && (flag != "config" || t.facts == ""):
			kinds = append(kinds, "--"+flag)
		}
	}
	if len(kinds) > 1 {
		return fmt.Errorf("give one target, and not both %s and %s", kinds[0], kinds[1])
	}
	for _, rule := range []struct {
		flag, needs string
		with        []string
	}{
		{"header", "--url", []string{"url"}},
		{"declared", "--url, --live or a command", []string{"url", "live", ""}},
		{"env", "a command or a host", []string{"", "host", "host-cmd"}},
		{"canary", "--host or --host-cmd", []string{"host", "host-cmd"}},
	} {
		if given(rule.flag) && !slices.ContainsFunc(rule.with, given) {
			return fmt.Errorf("--%s needs %s", rule.flag, rule.needs)
		}
	}
	if t.jobs < 1 || given("timeout") && t.timeout <= 0 {
		return errors.New("--jobs and --timeout must be more than 0")
	}
	if len(kinds) > 0 {
		return nil
	}
	switch found := config.Defaults(); {
	case len(found) == 0:
		return fmt.Errorf("no target was given, and there is no mcppol.cue here; see `%s --help`", cmd.CommandPath())
	case len(found) > 1:
		return fmt.Errorf("both %s and %s are here; remove one, or choose with --config", found[0], found[1])
	default:
		t.config = found[0]
	}
	return nil
}

// load returns the config that the flags name, or one with just the target that they describe.
func (t *targetFlags) load() (*config.Config, error) {
	if t.config != "" {
		return config.Load(t.config, t.trust)
	}
	c := &config.Config{Folder: config.Anywhere}
	env, passed := map[string]string{}, []string(nil)
	for _, variable := range t.env {
		name, value, assigned := strings.Cut(variable, "=")
		if name == "" || !assigned && len(t.command) == 0 {
			return nil, errors.New("--env needs NAME=value; a server may also be given just a NAME of mcppol's own environment")
		}
		if env[name] = value; !assigned {
			env[name] = "${" + name + "}"
			passed = append(passed, env[name])
		}
	}
	switch {
	case t.facts != "":
		return c, nil
	case t.host != "" || t.hostCommand != "":
		host, err := config.Host(c.Folder, t.host, t.hostCommand, env, t.canaries)
		host.Name = cmp.Or(t.name, t.host)
		c.Hosts = []collectors.Host{host}
		return c, err
	}
	s := collectors.Server{Entry: collectors.Entry{Name: t.name}, Live: t.live, Declared: t.declared}
	s.Launch.URL, s.Launch.Env, s.Launch.Headers = t.url, env, map[string]string{}
	if len(t.command) > 0 {
		s.Launch.Command, s.Launch.Args = t.command[0], t.command[1:]
	}
	for _, header := range t.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return nil, errors.New("--header needs 'Name: value'")
		}
		s.Launch.Headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
		passed = append(passed, headerReference.FindAllString(value, -1)...)
	}
	s.References, s.Resolve = config.Passed(passed)
	c.Servers = []collectors.Server{s}
	return c, nil
}

var headerReference = regexp.MustCompile(`\$\{\w+\}`)
