package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/cmd/mcppol/internal/state"
	"mcppol.dev/mcppol/collectors"
)

// targetFlags say what to look at, and are shared by every command that looks.
type targetFlags struct {
	quiet   bool
	request gate.Request
	direct  directFlags
	servers serverFlags
	// isDirect is set if the flags describe the target themselves, and name no file of targets.
	isDirect bool
	ofUser   bool
	// asks is set if the user has said nothing of trust, and so may be asked.
	asks bool
}

const targetHelp = `
The target is one of:
  --url URL | --live FILE | -- COMMAND ARG...     one server
  --host PROFILE | --host-cmd 'COMMAND {config}'  one host
  --config FILE... | --discover project|user      mcppol's config or hosts' own (default ./mcppol.cue)
  --facts FILE                                    what "mcppol collect" saved`

func (t *targetFlags) register(cmd *cobra.Command) {
	cmd.Long += "\n" + targetHelp
	f, q := cmd.Flags(), &t.request
	f.StringVar(&q.Name, "name", "", "the target's name in the lock and the report; with a config, the one entry to use")
	f.StringArrayVar(&q.Configs, "config", nil, "a config `file`; it may be repeated")
	f.StringArrayVar(&q.Discover, "discover", nil, "add the hosts' configs of the `project|user`")
	f.BoolVar(&t.ofUser, "user", false, userHelp)
	f.BoolVar(&q.Trust, "trust-config", false, "let the config start commands, contact addresses, and read variables and files")
	f.StringVar(&q.Facts, "facts", "", "a facts `file`")
	f.StringVar(&q.Lock, "lock", "", "the lock `file` (default mcppol.lock.json, beside the config if there is one)")
	f.BoolVar(&q.Evidence, "evidence", false, "keep whole replies, and not just their digests")
	f.DurationVar(&q.Timeout, "timeout", 0, "the time allowed to each target, and to each of its views (default 30s for a server, 60s for a host)")
	f.IntVar(&q.Jobs, "jobs", defaultJobs, "how many targets to work on at once")
	complete(cmd, "discover", "project", "user")
	t.direct.register(cmd)
	t.servers.register(cmd)
	registerPolicies(cmd, &q.Policies)
}

func registerPolicies(cmd *cobra.Command, into *gate.PolicyRequest) {
	f := cmd.Flags()
	f.StringArrayVar(&into.Names, "policy", nil, "add the rules of a `FILE|DIR|MODULE@VERSION`, or of the pack \"hardening\", \"composition\" or \"restrict\"")
	f.StringArrayVar(&into.Params, "param", nil, "set a policy's parameter, as `NAME=VALUE`")
	f.StringVar(&into.ParamsFile, "params", "", "set parameters from a CUE, JSON or YAML `file`")
}

// open opens the run that the flags describe.
func (a *app) open(ctx context.Context, t *targetFlags, purpose gate.Purpose) (*gate.Run, error) {
	request, err := a.request(t)
	if err != nil {
		return nil, err
	}
	if t.asks && a.canAsk() {
		request.Trust = gate.Consent(ctx, request)
	}
	return gate.Open(ctx, request, purpose)
}

// baseRequest returns what every run of this user's has.
func (a *app) baseRequest(ofUser bool) gate.Request {
	return a.completed(gate.Request{Jobs: defaultJobs}, ofUser)
}

func (a *app) completed(request gate.Request, ofUser bool) gate.Request {
	request.Logger, request.Confirm, request.State, request.MachineConfig = a.logger, a.confirm, state.Default(), state.MachineConfig()
	if ofUser {
		request.UserProject = state.UserProject()
	}
	return request
}

const defaultJobs = 128

func (a *app) request(t *targetFlags) (gate.Request, error) {
	request := a.completed(t.request, t.ofUser)
	if !t.quiet {
		request.Progress = a.sayProgress
	}
	var err error
	if request.Servers, err = t.servers.settings(); err != nil {
		return request, err
	}
	if t.isDirect {
		if request.Direct, err = t.direct.config(request.Name); err != nil {
			return request, err
		}
	}
	if request.Facts != "" && len(request.Configs) == 0 {
		if found := config.Defaults(); len(found) > 0 {
			a.logger.Warn("saved facts hold no policies or waivers; add --config to apply those of " + found[0])
		}
	}
	return request, nil
}

func (t *targetFlags) check(cmd *cobra.Command, args []string) error { return t.take(cmd, args, 0) }

// command stands among the flags' names for the command after --.
const command = ""

// strayArgument says where a word belongs that follows neither a flag nor --.
func strayArgument(cmd *cobra.Command, word string) error {
	switch {
	case strings.Contains(word, "://"):
		return fmt.Errorf("a server's address goes after --url, as in `%s --url https://notes.example/mcp`", cmd.CommandPath())
	case cmd.Flags().Changed("sandbox") && word != "" && slices.Contains(collectors.SandboxModes, word):
		return fmt.Errorf("write --sandbox=%s, with an equals sign", word)
	}
	return errors.New("a server's command goes after --, as in `mcppol eval -- node server.js`, and a config after --config")
}

// take reads the server's command from what follows the subcommand's own arguments, and refuses flags that would be ignored.
func (t *targetFlags) take(cmd *cobra.Command, args []string, own int) error {
	t.direct.command = args[own:]
	if len(t.direct.command) > 0 && cmd.ArgsLenAtDash() != own {
		return strayArgument(cmd, t.direct.command[0])
	}
	given := func(flag string) bool {
		if flag == command {
			return len(t.direct.command) > 0
		}
		return cmd.Flags().Changed(flag)
	}
	if err := t.checkNotEmpty(cmd); err != nil {
		return err
	}
	if err := checkOneTarget(given); err != nil {
		return err
	}
	if err := checkCompanions(given); err != nil {
		return err
	}
	if t.request.Jobs < 1 || given("timeout") && t.request.Timeout <= 0 {
		return errors.New("--jobs and --timeout must be more than 0")
	}
	t.isDirect = slices.ContainsFunc(directTargets, given)
	t.asks = !t.isDirect && !given("facts") && !given("trust-config")
	if t.ofUser {
		t.request.Configs, t.request.Discover = config.DefaultsIn(state.UserProject(), config.Exists), []string{"user"}
		return os.MkdirAll(state.UserProject(), 0o700)
	}
	if t.isDirect || given("config") || given("facts") {
		return nil
	}
	return t.useDefaultConfig(cmd)
}

// checkNotEmpty keeps an unset shell variable from quietly turning a check off.
func (t *targetFlags) checkNotEmpty(cmd *cobra.Command) error {
	if len(t.direct.command) > 0 && t.direct.command[0] == "" {
		return errors.New("the value after -- is empty")
	}
	single := []string{"url", "live", "host", "host-cmd", "facts", "declared", "lock", "name", "params", "oauth-issuer", "sandbox"}
	for _, flag := range single {
		if cmd.Flags().Changed(flag) && cmd.Flags().Lookup(flag).Value.String() == "" {
			return fmt.Errorf("the value after --%s is empty", flag)
		}
	}
	repeated := map[string][]string{"config": t.request.Configs, "discover": t.request.Discover, "as": t.servers.as, "pin": t.servers.pin}
	for flag, values := range repeated {
		if slices.Contains(values, "") {
			return fmt.Errorf("the value after --%s is empty", flag)
		}
	}
	return nil
}

var directTargets = []string{"url", "live", "host", "host-cmd", command}

func checkOneTarget(given func(string) bool) error {
	var named []string
	for _, flag := range directTargets {
		if given(flag) {
			named = append(named, flag)
		}
	}
	// Configs may be named and discovered together, and saved facts may be held to them.
	for _, flag := range []string{"config", "discover", "facts"} {
		if given(flag) {
			named = append(named, flag)
			break
		}
	}
	if len(named) > 1 {
		return fmt.Errorf("give one target, and not both --%s and --%s", named[0], named[1])
	}
	return nil
}

// companions lists the flags that mean nothing by themselves. Each needs one of `with`, if that has any, and none of `without`.
var companions = []struct {
	flags         []string
	needs         string
	with, without []string
}{
	{flags: []string{"user"}, needs: "no other target", without: slices.Concat(directTargets, []string{"config", "discover", "facts"})},
	{flags: []string{"header"}, needs: "--url", with: []string{"url"}},
	{flags: []string{"declared"}, needs: "--url, --live or a command; in a config, write servers: NAME: declared: FILE", with: []string{"url", "live", command}},
	{flags: []string{"env"}, needs: "a command or a host", with: []string{command, "host", "host-cmd"}},
	{flags: []string{"canary"}, needs: "--host or --host-cmd", with: []string{"host", "host-cmd"}},
	{flags: []string{"as"}, needs: "a server to list", without: []string{"live", "facts", "host", "host-cmd"}},
	{flags: []string{"pass-env", "sandbox", "sandbox-read", "sandbox-write"}, needs: "a stdio server to start", without: []string{"live", "facts", "host", "host-cmd"}},
	{flags: []string{"pin"}, needs: "a command, or a config's entry picked with --name", with: []string{command, "name"}, without: []string{"url", "live", "facts", "host", "host-cmd"}},
	{flags: signInFlags, needs: "--url, or a config's entry picked with --name", with: []string{"url", "name"}, without: []string{command, "live", "facts", "host", "host-cmd"}},
}

func checkCompanions(given func(string) bool) error {
	for _, rule := range companions {
		i := slices.IndexFunc(rule.flags, given)
		lacksCompanion := rule.with != nil && !slices.ContainsFunc(rule.with, given)
		if i >= 0 && (lacksCompanion || slices.ContainsFunc(rule.without, given)) {
			return fmt.Errorf("--%s needs %s", rule.flags[i], rule.needs)
		}
	}
	return nil
}

func (t *targetFlags) useDefaultConfig(cmd *cobra.Command) error {
	found := config.Defaults()
	switch {
	case len(found) > 1:
		return fmt.Errorf("both %s and %s are here; remove one, or choose with --config", found[0], found[1])
	case len(found) == 1 || len(t.request.Discover) > 0:
		t.request.Configs = found
		return nil
	}
	const noTarget = "no target was given, and there is no mcppol.cue here"
	hostConfigs := config.HostConfigsIn(".")
	if above := config.DefaultsIn(gate.Project(), config.Exists); len(hostConfigs) == 0 && len(above) > 0 {
		return fmt.Errorf("%s; run it in %s", noTarget, filepath.Dir(above[0]))
	}
	if len(hostConfigs) == 0 {
		return fmt.Errorf("%s; see `%s --help`", noTarget, cmd.CommandPath())
	}
	typed := cmd.CommandPath() + " --config " + strings.Join(hostConfigs, " --config ")
	return fmt.Errorf("%s; `mcppol init` writes one\nto see what its servers would run: %s\nto start them too: %s --trust-config", noTarget, typed, typed)
}
