package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"mcppol.dev/mcppol/cmd/mcppol/internal/checkout"
	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// Standing is what a guard would make of one entry of a host's config.
type Standing struct {
	*hosts.Server
	// Refused says why it would not start the server, or is nil.
	Refused error
	// Withheld is what it would keep from the host, of the approved listing and of what it has seen in real sessions.
	Withheld []engine.Refusal
	// Key is the server's name in the lock. SignsIn marks one that was approved with an OAuth issuer.
	Key     string
	SignsIn bool
}

// Project returns the folder of the project that the working directory is in.
func Project() string {
	project := projectAround(".", config.Exists)
	if project == "" && checkout.Root(".") != "" {
		project = nearest(".", func(dir string) bool { return config.HostConfigsIn(dir) != nil })
	}
	return cmp.Or(project, absolute("."))
}

// Entries returns those that hosts would start, of this project, or of the user if the request has a UserProject.
func Entries(request Request) ([]*hosts.Server, error) {
	entries, err := config.HostEntries(Project(), request.UserProject != "")
	return slices.DeleteFunc(entries, func(s *hosts.Server) bool { return s.Disabled && !s.IsWrapped() }), err
}

// StandingOf goes the guard's own way up to the start, and starts nothing.
func StandingOf(ctx context.Context, request Request, entry *hosts.Server) Standing {
	standing := Standing{Server: entry, Refused: entry.Err}
	if entry.Err != nil {
		return standing
	}
	request.Entry, request.Name, request.Trust = entry.Origin.Source, entry.Name, true
	g, err := OpenGuard(ctx, request)
	if err != nil {
		standing.Refused = err
		return standing
	}
	run := g.terms.run
	var refusals []engine.Refusal
	object := func(ctx context.Context, target schemas.Target) string {
		objection := run.objection(ctx, target)
		if objection != "" {
			standing.Refused, refusals = errors.New("not started, "+objection), run.startRefusals(ctx, target, objection)
		}
		return objection
	}
	server := run.collector.Describe(g.started)
	defer server.Close()
	target := server.Vet(ctx, object).Resolve(ctx).Vet(ctx, object).Facts()
	if target.Skip != nil {
		standing.Refused = errors.New(target.Server.Live.Reason)
	}
	if standing.Refused != nil {
		standing.Refused = run.advised(standing.Refused, refusals)
		return standing
	}
	approved := target.Server.Approved
	approved.Others = nil
	target.Server.Live = approved.With(run.seen(g.name))
	standing.Withheld = slices.DeleteFunc(run.judge.Screen(ctx, target), func(refusal engine.Refusal) bool { return refusal.Finding == "" })
	standing.Key, standing.SignsIn = g.name, approved.Auth.JSON != ""
	return standing
}
