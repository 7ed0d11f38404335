package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/render"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

func (a *app) approve() *cobra.Command {
	var target targetFlags
	var tools []string
	var options render.Options
	cmd := &cobra.Command{
		Use:   "approve [flags] [-- COMMAND ARG...]",
		Short: "Record what servers offer now in the lock",
		Long: `Show what has changed since the last approval, and record it in the lock, which is made to be
committed and reviewed. This is the only command that writes the lock.`,
		Example: `  mcppol approve --name notes -- node server.js
  mcppol approve --trust-config --name notes --tool read_note`,
		Args: target.check,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f, err := a.openFleet(cmd.Context(), &target, true)
			if err != nil {
				return err
			}
			options.Colour = wantsColour(a.stdout)
			return a.approveFleet(cmd.Context(), f, tools, options)
		},
	}
	target.register(cmd)
	cmd.Flags().StringArrayVar(&tools, "tool", nil, "accept only the tool of this `name`, and leave other changes failing")
	cmd.Flags().BoolVar(&options.Full, "full", false, "shorten nothing")
	return cmd
}

func (a *app) approveFleet(ctx context.Context, f *fleet, tools []string, options render.Options) error {
	f.members = slices.DeleteFunc(f.members, func(m member) bool { return m.kind != "server" })
	if len(f.members) == 0 && len(f.pins) == 0 {
		return errors.New("there is no server to approve")
	}
	if _, err := f.collector.Lock.Pins(); err != nil {
		return err
	}
	run, err := f.begin(engine.Options{})
	if err != nil {
		return err
	}
	// Approving a changed launch is the one time that it is started.
	f.collector.Object, f.collector.SkipDeclarations = nil, true
	targets, err := gather(ctx, f, asCollected)
	if err != nil {
		return err
	}
	approval := collectors.Approval{Tools: tools, Pins: f.pins}
	wanted := func(subject string) bool { return tools == nil || slices.Contains(tools, subject) }
	var shown []byte
	unknown := slices.Clone(tools)
	for _, t := range targets {
		if !a.reached(t) {
			continue
		}
		has := func(name string) bool { return hasTool(t.Server, name) }
		if unknown = slices.DeleteFunc(unknown, has); tools != nil && !slices.ContainsFunc(tools, has) {
			continue
		}
		if judged, ok := a.judgeChanges(ctx, run, t); ok {
			approval.Servers, shown = append(approval.Servers, t), append(shown, render.Changes(judged, wanted, options)...)
		}
	}
	if len(approval.Servers) == 0 && a.status != 0 {
		return nil
	}
	if len(unknown) > 0 {
		return fmt.Errorf("--tool %q is neither served nor approved; nothing was written", unknown[0])
	}
	changed, err := approval.Write(f.lockPath)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(f.pins)) {
		shown = fmt.Appendf(shown, "pinned %s at %s\n", name, f.pins[name])
	}
	format := "nothing has changed in %s, so %s is as it was\n"
	if changed {
		format = "approved %s in %s\n"
	} else if tools != nil {
		format = "the tools named have not changed in %s, so %s is as it was\n"
	}
	return a.write("", fmt.Appendf(shown, format, render.Count(len(approval.Servers), "server"), render.Line(f.lockPath)))
}

func hasTool(s *schemas.Server, name string) bool {
	return slices.ContainsFunc([]*schemas.List{s.Live.Tools, s.Approved.Tools}, func(list *schemas.List) bool {
		return list != nil && slices.ContainsFunc(list.Items, func(d schemas.Definition) bool { return d.Name == name })
	})
}

// judgeChanges compares a server with its approval, or with an empty one. It refuses a server that cannot be judged.
func (a *app) judgeChanges(ctx context.Context, run *engine.Run, t schemas.Target) (engine.Target, bool) {
	server := *t.Server
	if server.Declared = (schemas.Surface{State: schemas.Absent}); server.Approved.State != schemas.Read {
		server.Approved = schemas.Surface{State: schemas.Read}
	}
	t.Server = &server
	judged := run.Judge(ctx, t)
	for _, c := range judged.Checks {
		if c.Verdict == engine.Error {
			a.complain(statusError, errors.New(render.Line(t.Name+" is not approved: "+c.Reason)))
			return judged, false
		}
	}
	return judged, true
}
