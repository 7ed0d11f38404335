package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// termFlags say what a run must meet to pass.
type termFlags struct {
	failOn  string
	require []string
	options engine.Options
}

func (t *termFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&t.failOn, "fail-on", "", "the lowest `severity` that fails: low (the default), medium, high or critical")
	f.StringArrayVar(&t.require, "require", nil, "exit 3 unless this `CHECK[:DIMENSION]` is measured for every target of its kind")
	f.DurationVar(&t.options.RuleTimeout, "rule-timeout", 0, "the time allowed to one rule on one item (default 10s)")
	complete(cmd, "fail-on", "low", "medium", "high", "critical")
}

func (t *termFlags) terms() engine.Options {
	options := t.options
	if t.failOn != "" {
		options.FailOn = engine.Setting{Value: t.failOn, At: schemas.Location{Source: "--fail-on"}}
	}
	for _, check := range t.require {
		options.Require = append(options.Require, engine.Setting{Value: check, At: schemas.Location{Source: "--require"}})
	}
	return options
}

func (a *app) eval() *cobra.Command {
	var (
		target  targetFlags
		outputs outputFlags
		terms   termFlags
		label   string
	)
	cmd := &cobra.Command{
		Use:   "eval [flags] [-- COMMAND ARG...]",
		Short: "Judge servers and hosts, and exit with the result",
		Long: `Collect facts about the target, judge them by the policies, and report.
Exit status: 0 passed, 1 findings, 2 an error, 3 something was not measured.`,
		Example: `  mcppol eval --declared server.json -- node server.js
  mcppol eval --url https://notes.example/mcp --header 'Authorization: Bearer ${NOTES_TOKEN}'
  mcppol eval --host-cmd 'my-host --config {config}'
  mcppol eval --trust-config --output sarif=mcppol.sarif`,
		Args: target.check,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("label") && label == "" {
				return errors.New("the value after --label is empty")
			}
			target.request.Terms = terms.terms()
			run, err := a.open(cmd.Context(), &target, gate.Judging)
			if err != nil {
				return err
			}
			if err := outputs.spare(run.Inputs()); err != nil {
				return err
			}
			progress := newProgress(a.stderr, run.Size(), target.quiet)
			report, err := run.Eval(cmd.Context(), label, progress.done)
			progress.clear()
			if err != nil {
				return err
			}
			a.status, outputs.options.Quiet = report.ExitStatus(), target.quiet
			return a.report(report, &outputs)
		},
	}
	target.register(cmd)
	outputs.register(cmd)
	terms.register(cmd)
	f := cmd.Flags()
	f.BoolVar(&terms.options.AllowSkip, "allow-skip", false, "pass although a target did not answer, or no check compared its tools")
	f.StringVar(&target.request.Shard, "shard", "", "judge part `I/N` of the targets, counting from 1")
	f.StringVar(&label, "label", "", "a `name` for this report, such as its repository's, so that merge can join it to others")
	f.BoolVarP(&target.quiet, "quiet", "q", false, "print only what fails, and the last line")
	return cmd
}

func (a *app) merge() *cobra.Command {
	var outputs outputFlags
	cmd := &cobra.Command{
		Use:   "merge REPORT.json...",
		Short: "Join JSON reports into one, in any format",
		Long: `Join the JSON reports of shards, and exit as one run would have. A missing shard is an error.
Reports of different repositories are joined if each has its own --label.`,
		Example: "  mcppol merge shard-*.json --format markdown\n  mcppol merge repositories/*.json --output inventory.html",
		Args:    withUsage(cobra.MinimumNArgs(1)),
		RunE: func(_ *cobra.Command, paths []string) error {
			if err := outputs.spareReports(paths); err != nil {
				return err
			}
			merged, err := gate.Merge(paths)
			if err != nil {
				return err
			}
			a.status = merged.ExitStatus()
			return a.report(merged, &outputs)
		},
	}
	outputs.register(cmd)
	return cmd
}
