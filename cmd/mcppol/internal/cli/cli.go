// Package cli is mcppol's command line: flags in, exit status out. The work is done in package gate.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/schemas"
)

// The exit statuses that commands give of their own accord. A report gives its own.
const (
	statusFailed     = 1
	statusError      = 2
	statusUnmeasured = 3
)

// app is one run of the program.
type app struct {
	stdout, stderr io.Writer
	logger         hclog.Logger
	status         int
	// asking lets one question be asked at a time.
	asking sync.Mutex
}

// run carries out a command line, and returns its exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := a.root()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		// The library indents the commands that it suggests with a tab.
		a.complain(statusError, strings.ReplaceAll(err.Error(), "\n\t", "\n  "))
	}
	return a.status
}

// complain reports a fault. An error's status outranks any other.
func (a *app) complain(status int, text string) {
	for line := range strings.Lines(schemas.Escape(text)) {
		fmt.Fprintln(a.stderr, "mcppol:", strings.TrimSuffix(line, "\n"))
	}
	if a.status != statusError {
		a.status = status
	}
}

func (a *app) complainOf(problems []gate.Problem) {
	for _, problem := range problems {
		status := statusError
		if problem.Silent {
			status = statusUnmeasured
		}
		a.complain(status, render.Line(problem.Text))
	}
}

func (a *app) root() *cobra.Command {
	var level string
	root := &cobra.Command{
		Use:   "mcppol",
		Short: "Hold MCP servers and hosts to their word",
		Long: `mcppol answers three questions:

  manifest-divergence  Is the running server wider than its declaration?
  rug-pull             Has a tool changed since it was approved?
  env-inheritance      Does a host hand its stdio servers undeclared credentials?

Exit status: 0 passed, 1 findings, 2 an error, 3 something was not measured.`,
		Example: `  mcppol init
  mcppol status
  mcppol eval --trust-config
  mcppol diff --base main
  mcppol eval --declared server.json -- node server.js
  mcppol eval --host gemini`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if hclog.LevelFromString(level) == hclog.NoLevel {
				return fmt.Errorf("--log-level %q: use debug, info, warn, error or off", level)
			}
			a.logger = hclog.New(&hclog.LoggerOptions{Name: "mcppol", Level: hclog.LevelFromString(level), Output: a.stderr})
			return nil
		},
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVar(&level, "log-level", "warn", "what to log to standard error: debug, info, warn, error or off")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(a.eval(), a.collect(), a.declare(), a.approve(), a.diff(), a.merge(), a.policy(), a.explain(), a.version())
	root.AddCommand(a.login(), a.logout(), a.guard(), a.init(), a.install(), a.uninstall(), a.showStatus())
	groupFlags(root)
	return root
}

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print mcppol's version",
		Example: "  mcppol version",
		Args:    cobra.NoArgs,
		Run:     func(*cobra.Command, []string) { fmt.Fprintln(a.stdout, "mcppol", version()) },
	}
}

// release is set when one is built.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}

// withUsage says which arguments a command takes, where the library would only count them.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return fmt.Errorf("usage: %s; see `%s --help`", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func wantsColour(w io.Writer) bool { return isTerminal(w) && os.Getenv("NO_COLOR") == "" }

func complete(cmd *cobra.Command, flag string, choices ...string) {
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}
