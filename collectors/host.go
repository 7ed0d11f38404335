package collectors

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"mcppol.dev/mcppol/collectors/childenv"
	"mcppol.dev/mcppol/collectors/oauth"
	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/sandbox"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// Host says how to make a host launch a stdio server. The program must have been started through [Main].
type Host struct {
	Entry
	// These are the fields of a profile, which schemas/profile.cue explains.
	Command     []string
	Files       map[string]any
	Env         map[string]string
	Stdin       string
	VersionArgs []string
	Requests    []string
	Fix         string

	// Canaries names variables to plant beside the usual ones.
	Canaries []string
	// Guess appends each usual launch subcommand in turn, and an mcpServers file.
	Guess bool
	// Unconfined lets a config's host run as the user. No lock approves a host, so otherwise it runs in the sandbox.
	Unconfined bool
}

// DescribeHost returns what a host's entry alone says of it.
func DescribeHost(h Host) schemas.Target {
	return h.describe(&secret.Redactor{References: h.References})
}

func (h Host) describe(redactor *secret.Redactor) schemas.Target {
	facts := &schemas.Host{State: schemas.Absent, Command: strings.Join(redactor.Args(h.Command), " "), Fix: h.Fix}
	switch {
	case h.Err != nil:
		facts.State, facts.Reason = schemas.Failed, redactor.Text(h.Err.Error())
	case len(h.Command) == 0:
		facts.State, facts.Reason = schemas.Failed, "the host has no command"
	case h.Untrusted:
		facts.Reason = untrusted("run " + facts.Command)
	}
	target := h.target(facts.Command)
	target.Host = facts
	return target
}

// Host runs a host, and returns what its child received.
func (c *Collector) Host(ctx context.Context, h Host) schemas.Target {
	redactor := &secret.Redactor{References: h.References}
	target := h.describe(redactor)
	if target.Host.Reason != "" {
		return target
	}
	isConfined := h.Config != "" && !h.Unconfined
	if obstacle := sandbox.Check(); isConfined && obstacle != nil {
		if target.Host.Reason = c.refusalWithoutSandbox(target.Name, "run "+target.Host.Command, obstacle); target.Host.Reason != "" {
			return target
		}
		isConfined = false
	}
	target.Host.State = schemas.Read
	if err := c.probe(ctx, h, redactor, target, isConfined); err != nil {
		target.Host.State, target.Host.Reason = schemas.Failed, redactor.Text(err.Error())
	}
	return target
}

// probe runs a host, and fills in the target's facts.
func (c *Collector) probe(ctx context.Context, h Host, redactor *secret.Redactor, target schemas.Target, isConfined bool) error {
	x := expansion{Entry: h.Entry, redactor: redactor}
	probe := childenv.Probe{
		Command:     x.list(h.Command),
		VersionArgs: h.VersionArgs,
		Requests:    h.Requests,
		Files:       h.Files,
		Env:         x.values(h.Env),
		Stdin:       h.Stdin,
		Canaries:    h.Canaries,
		Guess:       h.Guess,
		Dir:         h.Dir,
		Path:        os.Getenv("PATH"),
		Timeout:     cmp.Or(c.Timeout, time.Minute),
		Redactor:    redactor,
		Logger:      c.logger(target.Name),
		KeepReplies: c.Evidence,
	}
	// A host may print its environment, of which only minted values may be written.
	redactor.Learn(probe.Path, "${PATH}")
	for name, value := range probe.Env {
		redactor.Learn(value, "${"+name+"}")
	}
	if x.err != nil {
		return x.err
	}
	if isConfined {
		// The host starts mcppol itself as its server.
		shim, _ := os.Executable() // The probe reports it if that is not known.
		box, err := sandbox.New(sandbox.Options{Project: cmp.Or(h.Dir, "."), Read: []string{shim}, Secret: oauth.UserStore().Dir, Logger: probe.Logger})
		if err != nil {
			return err
		}
		defer box.Remove() //nolint:errcheck // The host has a scratch folder of its own, and leaves nothing in this one.
		probe.Confine = func(host proc.Spec, scratch string) (proc.Spec, error) {
			box.Write = []string{scratch}
			return box.Confine(host, sandbox.Needs{HasOwnHome: true})
		}
	}
	release := c.awaitCore(ctx)
	defer release()
	return probe.Run(ctx, target.Host)
}
