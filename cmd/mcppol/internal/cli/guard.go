package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcppol.dev/mcppol/cmd/mcppol/internal/bundle"
	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/cmd/mcppol/internal/gcpace"
	"mcppol.dev/mcppol/cmd/mcppol/internal/guard"
	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/cmd/mcppol/internal/state"
	"mcppol.dev/mcppol/policies"
)

// notForGuard are the target's flags that mean nothing in front of one running server.
var notForGuard = []string{"live", "host", "host-cmd", "canary", "facts", "evidence", "jobs", "as"}

func (a *app) guard() *cobra.Command {
	var (
		target  targetFlags
		terms   termFlags
		options guard.Options
		host    string
	)
	cmd := &cobra.Command{
		Use:   "guard [flags] [-- COMMAND ARG...]",
		Short: "Stand between a host and a server, and withhold what would fail eval",
		Example: `  mcppol guard --name notes -- node server.js
  mcppol guard --config mcppol.cue --name notes --trust-config --log guard.jsonl
  mcppol guard --print claude`,
		Args: func(cmd *cobra.Command, args []string) error {
			if i := slices.IndexFunc(notForGuard, cmd.Flags().Changed); i >= 0 {
				return fmt.Errorf("guard stands in front of one running server, so it takes no --%s", notForGuard[i])
			}
			if cmd.Flags().Changed("log") && options.Log == "" {
				return errors.New("the value after --log is empty")
			}
			if target.request.Entry != "" {
				return target.takeEntry(cmd, args)
			}
			return target.check(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			target.request.Terms = terms.terms()
			if cmd.Flags().Changed("print") {
				return a.printGuards(cmd, &target, host)
			}
			request, err := a.request(&target)
			if err != nil {
				return err
			}
			if options.Log == "" {
				options.Log, options.LogLimit = state.Log(), logLimit
			}
			// Standard input is the host's.
			request.Confirm = nil
			options.FromHost, options.ToHost, options.Stderr = cmd.InOrStdin(), a.stdout, a.stderr
			// A user has a guard running for each server, all day.
			options.Tidy = gcpace.Shrink
			return guard.Run(cmd.Context(), request, options)
		},
	}
	target.register(cmd)
	terms.register(cmd)
	cmd.Long = `Be an MCP server on standard input and output, in front of one approved server.
What would fail "mcppol eval" is withheld from the host, and a call must meet its tool's schema and the #Call rules.
The server is --url URL, -- COMMAND ARG..., or the entry of --config FILE that --name picks.
"mcppol install" puts it in front of the entries in your hosts' files.`
	f := cmd.Flags()
	f.BoolVar(&options.Observe, "observe", false, "block nothing, and report what would have been blocked")
	f.StringVar(&options.Log, "log", "", "append a line of JSON for each decision to this `file` (default guard.jsonl in your state folder)")
	f.StringVar(&target.request.Entry, "entry", "", "the host's config `file` in which this command line stands, as \"mcppol install\" writes it")
	f.StringArray("was", nil, "what \"mcppol uninstall\" needs to know of a remote entry")
	f.Lookup("was").Hidden = true
	f.StringVar(&host, "print", "", "start nothing, and print this `host`'s entries for the config's servers, each behind a guard")
	for _, name := range notForGuard {
		f.Lookup(name).Hidden = true
	}
	completeFrom(cmd, "print", hosts.WriterNames)
	return cmd
}

// logLimit bounds the default log, beside which one older file is kept.
const logLimit = 32 << 20

// takeEntry reads the command line of a wrapped entry. Its host has run that, so its file is trusted.
func (t *targetFlags) takeEntry(cmd *cobra.Command, args []string) error {
	if t.request.Name == "" || slices.ContainsFunc([]string{"config", "discover", "print"}, cmd.Flags().Changed) {
		return errors.New("--entry needs --name, and no other config")
	}
	t.request.Trust, t.request.Given = true, args
	if t.direct.url != "" {
		t.request.Given = []string{t.direct.url}
	}
	return nil
}

func (a *app) printGuards(cmd *cobra.Command, target *targetFlags, host string) error {
	if target.isDirect || len(target.request.Discover) > 0 {
		return errors.New("--print needs the servers of a --config")
	}
	if cmd.Flags().Changed("oauth-client-secret") {
		return errors.New("--print would write out --oauth-client-secret; give it in the config, as oauth: clientSecret")
	}
	command, err := guardCommand(cmd.Flags(), target.request.Configs)
	if err != nil {
		return err
	}
	// An entry that is wrapped in place can have no further flag.
	plain, _ := guardCommand(new(pflag.FlagSet), target.request.Configs)
	target.asks = false
	run, err := a.open(cmd.Context(), target, gate.Printing)
	if err != nil {
		return err
	}
	config, notes, err := run.GuardEntries(host, command, len(command) == len(plain))
	for _, note := range notes {
		fmt.Fprintln(a.stderr, "mcppol:", render.Line(note))
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(a.stdout, strings.TrimSpace(string(config)))
	return err
}

// guardCommand repeats this command line so that it means the same in any folder.
func guardCommand(flags *pflag.FlagSet, configs []string) ([]string, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot tell where mcppol is: %w", err)
	}
	command := []string{program, "guard"}
	for _, config := range configs {
		command = append(command, "--config", fromAnywhere("config", config))
	}
	flags.Visit(func(flag *pflag.Flag) {
		if slices.Contains([]string{"config", "print", "name", "trust-config"}, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if repeated, ok := flag.Value.(pflag.SliceValue); ok {
			values = repeated.GetSlice()
		}
		for _, value := range values {
			switch flag.NoOptDefVal {
			case "":
				command = append(command, "--"+flag.Name, fromAnywhere(flag.Name, value))
			case value:
				command = append(command, "--"+flag.Name)
			default:
				command = append(command, "--"+flag.Name+"="+value)
			}
		}
	})
	return append(command, "--trust-config"), nil
}

var pathFlags = []string{"config", "lock", "log", "policy", "params", "pin", "sandbox-read", "sandbox-write", "oauth-private-key", "client-cert", "client-key"}

// fromAnywhere makes a flag's value absolute if it is a path.
func fromAnywhere(flag, value string) string {
	isNamedPolicy := flag == "policy" && (value == "builtin" || policies.Packs()[value] != nil || bundle.IsReference(value))
	if !slices.Contains(pathFlags, flag) || isNamedPolicy {
		return value
	}
	absolute, err := filepath.Abs(value)
	if err != nil {
		return value
	}
	return absolute
}
