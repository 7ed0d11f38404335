package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// Guarding holds one server to its approval for as long as a host talks to it.
var Guarding = Purpose{objection: (*Run).vetForGuard, needsDeclarations: true, isForOne: true, lasts: true}

// Printing only reads the entries.
var Printing = Purpose{objection: (*Run).vetForGuard, isForOne: true}

// vetForGuard differs from `eval` in that a server must be approved, since there would be nothing to hold it to.
func (r *Run) vetForGuard(ctx context.Context, target schemas.Target) string {
	if approved := target.Server.Approved; approved.State != schemas.Read {
		return "as it is not approved: " + approved.Reason
	}
	return r.judge.Objection(ctx, target)
}

// Guard is a run that lasts, and is opened again whenever what it read has changed. It is safe for concurrent use.
type Guard struct {
	request Request
	// started is the server as it was when the guard opened.
	started    collectors.Server
	name       string
	connection *collectors.Connection

	mu    sync.Mutex
	terms *Terms
	watch watch
}

// Terms are the lock, policies and waivers of one moment. A guard hands out the same pointer until they change.
type Terms struct {
	run      *Run
	declared string
	// fault says why nothing may pass. The run is then the last one that could be opened.
	fault error
}

// OpenGuard reads everything that the request's one server is held to, and starts nothing.
func OpenGuard(ctx context.Context, request Request) (*Guard, error) {
	g := &Guard{request: request}
	began := request.now()
	run, server, err := g.open(ctx)
	if err != nil {
		return nil, err
	}
	g.started, g.name = *server, server.KeyIn(run.lock)
	g.started.Guarded = true
	run.asGiven(&g.started)
	g.terms = &Terms{run: run, declared: server.Declared}
	g.watch = newWatch(run.watched(server), began, request.now())
	return g, nil
}

func (g *Guard) open(ctx context.Context) (*Run, *collectors.Server, error) {
	request := g.request
	if request.Direct != nil {
		// A run writes its settings into the servers.
		request.Direct = new(*request.Direct)
		request.Direct.Servers = slices.Clone(request.Direct.Servers)
	}
	run, err := Open(ctx, request, Guarding)
	if err != nil {
		return nil, nil, err
	}
	if chosen := run.fleet.chosen(); len(chosen) == 1 && chosen[0].isDisabled() {
		return nil, nil, fmt.Errorf("%s is disabled", chosen[0].name)
	}
	m, err := run.oneServer("guard")
	if err != nil {
		return nil, nil, err
	}
	return run, m.server, checkGuardable(m)
}

func checkGuardable(m *member) error {
	switch {
	case m.server == nil || m.server.Live != "":
		return fmt.Errorf("%s is a saved listing, and guard needs a command or a URL", m.name)
	case runsGuard(m.server.Launch):
		return fmt.Errorf("%s is itself `mcppol guard`, which would guard itself in a loop; keep the server's own entry in a file that the host does not read, and name that with --config", m.name)
	}
	return m.server.Err
}

// Name is the server's, in the lock.
func (g *Guard) Name() string { return g.name }

// Inputs returns the files that the guard depends on. Call it before Connect.
func (g *Guard) Inputs() []string { return g.terms.run.Inputs() }

// Connect takes the server through the steps of [Run.examine] up to its start. It returns why that should not happen, and then does it only if it observes.
func (g *Guard) Connect(ctx context.Context, options mcp.Options, observe bool) (_ *collectors.Connection, refusals []engine.Refusal, _ error) {
	run, entry := g.terms.run, g.started
	object := func(ctx context.Context, target schemas.Target) string {
		objection := run.objection(ctx, target)
		if objection != "" {
			refusals = run.startRefusals(ctx, target, objection)
		}
		if observe {
			return ""
		}
		return objection
	}
	if observe {
		entry.Skip, entry.Sandbox.Mode = nil, cmp.Or(entry.Sandbox.Mode, collectors.SandboxOff)
	}
	server := run.collector.Describe(entry)
	connection, err := server.Vet(ctx, object).Resolve(ctx).Vet(ctx, object).Confine().Connect(ctx, options)
	if err != nil {
		server.Close()
		if len(refusals) > 0 {
			err = run.advised(err, refusals)
		}
		return nil, refusals, fmt.Errorf("%s: %w", g.name, err)
	}
	g.connection = connection
	return connection, refusals, nil
}

// advised adds to the error of a refused start what the user can do about it.
func (r *Run) advised(err error, refusals []engine.Refusal) error {
	mayBeApproved := len(refusals) == 0 || slices.ContainsFunc(refusals, func(refusal engine.Refusal) bool { return !refusal.OutlastsApproval })
	switch aside := r.versions.SetAside(); {
	case aside != "":
		err = fmt.Errorf("%w; %s", err, aside)
	case !mayBeApproved && refusals[0].Remedy != "":
		return fmt.Errorf("%w; %s", err, refusals[0].Remedy)
	case !mayBeApproved:
		return err
	}
	return fmt.Errorf("%w; to review it, run `%s` in %s", err, r.approveCommand(), absolute(filepath.Dir(r.lockPath)))
}

func (r *Run) approveCommand() string {
	command := "mcppol approve"
	switch {
	case r.request.UserProject != "":
		command += " --user"
	case r.request.Direct != nil:
		command += " …"
	case r.request.Entry != "" && len(config.DefaultsIn(filepath.Dir(r.lockPath), config.Exists)) == 0 && r.lockPath != "":
		return "mcppol init"
	}
	for _, policy := range r.request.Policies.Names {
		command += " --policy " + policy
	}
	return command
}

// Start says what the guard has started, and where.
type Start struct {
	Project string `json:"project"`
	// Packages and Dependencies are written NAME@VERSION, and Tree is the digest of them all.
	Packages     []string `json:"packages,omitempty"`
	Tree         string   `json:"tree,omitzero"`
	Dependencies []string `json:"dependencies,omitempty"`
}

// Started describes the server. Call it after Connect.
func (g *Guard) Started() Start {
	start := Start{Project: absolute(cmp.Or(g.started.Dir, "."))}
	if g.connection == nil || g.connection.Code() == nil {
		return start
	}
	code, sum := g.connection.Code(), sha256.New()
	ids := func(releases []schemas.Release) (ids []string) {
		for _, release := range releases {
			fmt.Fprintln(sum, release.ID(), release.Digest)
			ids = append(ids, release.ID())
		}
		return ids
	}
	if start.Packages, start.Dependencies = ids(code.Releases), ids(code.Dependencies); len(start.Packages) > 0 {
		start.Tree = fmt.Sprintf("sha256:%x", sum.Sum(nil))
	}
	return start
}

// startRefusals returns the findings behind an objection, or else just its words.
func (r *Run) startRefusals(ctx context.Context, target schemas.Target, objection string) []engine.Refusal {
	refusals := slices.DeleteFunc(r.judge.Screen(ctx, target), func(refusal engine.Refusal) bool { return refusal.Finding == "" })
	if len(refusals) == 0 {
		return []engine.Refusal{{Summary: "The server may not be started.", Detail: objection}}
	}
	return refusals
}

// Terms returns the current ones. They are renewed first if a file has changed or, since waivers expire, the day.
func (g *Guard) Terms(ctx context.Context) *Terms {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.request.now()
	if !g.watch.isDue(now, g.terms.fault != nil) {
		return g.terms
	}
	before := newWatch(g.watch.paths, now, now)
	run, server, err := g.open(ctx)
	// A checkout takes each file away before it writes it anew. Whoever waits for the terms meanwhile is only delayed.
	isBroken := func() bool { return err != nil || run.lock.Approved(g.name).State != schemas.Read }
	wasWhole := g.terms.fault == nil && g.terms.run.lock.Approved(g.name).State == schemas.Read
	for pause := rewriteTime / 64; wasWhole && isBroken() && pause < rewriteTime && web.Pause(ctx, pause); pause *= 2 {
		now = g.request.now()
		run, server, err = g.open(ctx)
	}
	if err != nil {
		g.watch = before.next(g.watch.paths, now, g.request.now())
		if g.terms.fault == nil || g.terms.fault.Error() != err.Error() {
			g.terms = &Terms{run: g.terms.run, declared: g.terms.declared, fault: err}
		}
		return g.terms
	}
	g.watch = before.next(run.watched(server), now, g.request.now())
	g.terms = &Terms{run: run, declared: server.Declared, fault: g.outgrown(server)}
	return g.terms
}

// outgrown says why the running server does not meet its entry's newest settings, or returns nil.
func (g *Guard) outgrown(entry *collectors.Server) error {
	wanted, running := strictness(entry.Sandbox.Mode), max(strictness(g.started.Sandbox.Mode), strictness(""))
	switch {
	case entry.Skip != nil:
		return fmt.Errorf("%s: it is skipped until %s", entry.Skip.At, entry.Skip.Expires)
	case wanted > running && g.started.Launch.Command != "":
		return errors.New("it must now run in a stricter sandbox; restart it")
	}
	return nil
}
