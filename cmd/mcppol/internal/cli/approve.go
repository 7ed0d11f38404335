package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
)

func (a *app) approve() *cobra.Command {
	var target targetFlags
	var outputs outputFlags
	var options gate.ApproveOptions
	cmd := &cobra.Command{
		Use:   "approve [flags] [-- COMMAND ARG...]",
		Short: "Record what servers offer now in the lock",
		Long: `Review what has changed since the last approval, and record it in the lock, which is made to be
committed and reviewed. This is the only command that writes the lock.
Exit status with --dry-run: 0 nothing would change, 1 something would, 2 an error or a server that was not listed.`,
		Example: `  mcppol approve --name notes -- node server.js
  mcppol approve --trust-config --dry-run
  mcppol approve --trust-config --name notes --tool read_note`,
		Args: target.check,
		RunE: func(cmd *cobra.Command, _ []string) error {
			purpose := gate.Approving
			if options.Prune {
				purpose = gate.Pruning
			}
			// That starts nothing.
			target.asks = target.asks && !options.Seen
			run, err := a.open(cmd.Context(), &target, purpose)
			if err != nil {
				return err
			}
			if err := outputs.spare(run.Inputs()); err != nil {
				return err
			}
			approved, err := run.Approve(cmd.Context(), options)
			if err != nil {
				return err
			}
			return a.showApproval(approved, options, &outputs, run.LockPath())
		},
	}
	target.register(cmd)
	outputs.register(cmd)
	f := cmd.Flags()
	f.StringArrayVar(&options.Tools, "tool", nil, "accept only the tool of this `name`, and leave other changes failing")
	f.BoolVar(&options.Prune, "prune", false, "forget the servers that the config no longer has, the views that it does not ask for, and what the guard withheld or --seen approved")
	f.BoolVar(&options.Seen, "seen", false, "start nothing, and approve what the guard has withheld in real sessions")
	f.BoolVar(&options.DryRun, "dry-run", false, "show the review, and write nothing")
	cmd.MarkFlagsMutuallyExclusive("seen", "prune")
	return cmd
}

func (a *app) showApproval(approved *gate.Approved, options gate.ApproveOptions, outputs *outputFlags, lock string) error {
	if options.DryRun && approved.Review != nil {
		a.status = approved.Review.ExitStatus()
		// A pull request's pipeline asks whether its lock is up to date, and has accepted nothing.
		if a.status == statusFailed && !approved.Changed {
			a.status = 0
		}
	}
	a.complainOf(approved.Problems)
	if options.DryRun && len(approved.Problems) > 0 {
		// A review that lacks a server says neither "the same" nor "different".
		a.status = statusError
	}
	if approved.Review == nil {
		return nil
	}
	if err := a.report(approved.Review, outputs); err != nil {
		return err
	}
	to := a.stdout
	if outputs.printsData() {
		to = a.stderr
	}
	return summariseApproval(to, approved, options, render.Line(lock))
}

func summariseApproval(to io.Writer, approved *gate.Approved, options gate.ApproveOptions, lock string) error {
	isNewlyAccepted := approved.Review.Review.Differs && !approved.Changed
	if options.DryRun {
		format := "this was a dry run, so %s is as it was\n"
		if isNewlyAccepted {
			format = "this was a dry run; %s already has this, but your guards go by it only after `mcppol approve`\n"
		}
		_, err := fmt.Fprintf(to, format, lock)
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(approved.Pins)) {
		fmt.Fprintf(to, "pinned %s at %s\n", name, approved.Pins[name])
	}
	for _, name := range approved.Review.Review.Removed {
		fmt.Fprintf(to, "forgot %s\n", render.Line(name))
	}
	format := "nothing has changed in %s, so %s is as it was\n"
	switch {
	case approved.Changed:
		format = "approved %s in %s\n"
	case isNewlyAccepted:
		format = "accepted %s on this machine, as %s already has it\n"
	case options.Tools != nil:
		format = "the tools named have not changed in %s, so %s is as it was\n"
	}
	_, err := fmt.Fprintf(to, format, render.Count(approved.Servers, "server"), lock)
	return err
}
