package cli

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

func (a *app) eval() *cobra.Command {
	var (
		target        targetFlags
		outputs       outputFlags
		options       engine.Options
		require       []string
		failOn, shard string
		quiet         bool
	)
	cmd := &cobra.Command{
		Use:   "eval [flags] [-- COMMAND ARG...]",
		Short: "Judge servers and hosts, and exit with the result",
		Long: `Collect facts about the target, judge them by the policies, and report.
Exit status: 0 passed, 1 findings, 2 an error, 3 something was not measured.`,
		Example: `  mcppol eval --declared server.json -- node server.js
  mcppol eval --url https://notes.example/mcp --header 'Authorization: Bearer ${NOTES_TOKEN}'
  mcppol eval --host-cmd 'my-host --config {config}'
  mcppol eval --trust-config --require rug-pull --output sarif=mcppol.sarif`,
		Args: target.check,
		RunE: func(cmd *cobra.Command, _ []string) error {
			destinations, err := outputs.destinations()
			if err != nil {
				return err
			}
			f, err := a.openFleet(cmd.Context(), &target, false)
			if err != nil {
				return err
			}
			part, err := f.shard(shard)
			if err != nil {
				return err
			}
			options.FailOn = engine.Setting{Value: failOn, At: schemas.Location{Source: "--fail-on"}}
			if failOn == "" {
				options.FailOn = engine.Setting{}
			}
			for _, check := range require {
				options.Require = append(options.Require, engine.Setting{Value: check, At: schemas.Location{Source: "--require"}})
			}
			run, err := f.begin(options)
			if err != nil {
				return err
			}
			progress := newProgress(a.stderr, len(f.members), quiet)
			targets, err := gather(cmd.Context(), f, func(t schemas.Target) engine.Target { return progress.done(run.Judge(cmd.Context(), t)) })
			if progress.clear(); err != nil {
				return err
			}
			report := run.Report(targets)
			report.Shard = part
			return a.report(report, destinations, outputs)
		},
	}
	target.register(cmd)
	outputs.register(cmd)
	cmd.Flags().StringVar(&failOn, "fail-on", "", "the lowest `severity` that fails: low (the default), medium, high or critical")
	cmd.Flags().StringArrayVar(&require, "require", nil, "exit 3 unless this `CHECK[:DIMENSION]` is measured for every target of its kind")
	cmd.Flags().BoolVar(&options.AllowSkip, "allow-skip", false, "pass although a target did not answer, or all its checks were skipped")
	cmd.Flags().StringVar(&shard, "shard", "", "judge part `I/N` of the targets, counting from 1")
	cmd.Flags().DurationVar(&options.RuleTimeout, "rule-timeout", 0, "the time allowed to one rule on one item (default 10s)")
	cmd.Flags().BoolVarP(&quiet, "quiet", "q", false, "show no progress")
	complete(cmd, "fail-on", "low", "medium", "high", "critical")
	return cmd
}

// shard keeps one part of the members. A target's part depends on its name alone, so adding another moves none.
func (f *fleet) shard(written string) (*engine.Shard, error) {
	if written == "" {
		return nil, nil
	}
	first, second, _ := strings.Cut(written, "/")
	index, _ := strconv.Atoi(first)
	count, _ := strconv.Atoi(second)
	if index < 1 || index > count {
		return nil, fmt.Errorf("--shard %q: write I/N, with I from 1 to N", written)
	}
	kinds, names := map[string]int{}, []string(nil)
	for _, m := range f.members {
		kinds[m.kind]++
		names = append(names, m.name)
	}
	f.members = slices.DeleteFunc(f.members, func(m member) bool {
		sum := sha256.Sum256([]byte(m.name))
		return int(binary.BigEndian.Uint32(sum[:])>>1)%count != index-1
	})
	slices.Sort(names)
	fleet := fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "%q", names)))
	return &engine.Shard{Index: index, Count: count, Fleet: fleet, Servers: kinds["server"], Hosts: kinds["host"]}, nil
}

func (a *app) merge() *cobra.Command {
	var outputs outputFlags
	cmd := &cobra.Command{
		Use:     "merge REPORT.json...",
		Short:   "Join JSON reports into one, in any format",
		Long:    "Join the JSON reports of shards, and exit as one run would have. A missing shard is an error.",
		Example: "  mcppol merge shard-*.json --format markdown",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			destinations, err := outputs.destinations()
			reports := make([]*engine.Report, len(paths))
			for i := 0; i < len(paths) && err == nil; i++ {
				reports[i] = new(engine.Report)
				err = readDocument(paths[i], "report", 1, reports[i])
			}
			if err != nil {
				return err
			}
			merged, err := engine.Merge(reports...)
			if err != nil {
				return err
			}
			return a.report(merged, destinations, outputs)
		},
	}
	outputs.register(cmd)
	return cmd
}
