package collectors

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"mcppol.dev/mcppol/collectors/internal/fingerprint"
	"mcppol.dev/mcppol/collectors/internal/live"
	"mcppol.dev/mcppol/collectors/internal/proc"
	"mcppol.dev/mcppol/collectors/internal/sandbox"
	"mcppol.dev/mcppol/collectors/internal/secret"
	"mcppol.dev/mcppol/schemas"
)

// Server says how to reach a server: by Launch's command, by its URL, or through Live.
type Server struct {
	Entry
	// Launch is as written, with its credentials and references.
	Launch schemas.Launch
	// Live is a saved listing that stands in for the server.
	Live string
	// Declared is a file or URL. Without it, a remote server's own origin is searched.
	Declared string
	// Views are the hosts as which the server is listed. The default is mcppol itself.
	Views []View

	// Discovered marks a server whose config nobody named.
	Discovered bool
	// A server that is Disabled, or has a Skip, is neither started nor contacted.
	Disabled bool
	Skip     *schemas.Skip

	// PassEnv names variables of this process that a stdio server is given too.
	PassEnv []string
	// Pin names local files and folders that count as the server's code.
	Pin []string
	// PinRoot is the folder from which pinned files are named if the entry has no Config. The default is the working directory.
	PinRoot string
	Sandbox Sandbox
	SignIn  SignIn
}

// visit is the collection of one server.
type visit struct {
	*Collector
	spec     Server
	target   schemas.Target
	facts    *schemas.Server
	redactor *secret.Redactor
	options  live.Options

	// heldBack is set once an objection has kept the server from being started or contacted.
	heldBack bool
	// keepsApproved runs the approved release of a package, in place of the one that the launch names today.
	keepsApproved bool
	// resolved holds each program whose packages were looked up, as it is to be started.
	resolved map[string]proc.Spec
	// remote is set once a remote server has been contacted.
	remote *remote
	// box is set once a server has been confined. Its views share it.
	box *sandbox.Box
	// cleanups undo what the visit set up, and run last to first.
	cleanups []func()
}

// Server lists a server, and reads its declaration and its approval.
func (c *Collector) Server(ctx context.Context, s Server) schemas.Target {
	v := c.newVisit(s)
	defer v.close()
	if s.Disabled {
		v.maskApproval(ctx)
		return v.target
	}
	v.facts.Live = v.listing(ctx)
	v.maskApproval(ctx)
	if s.Err == nil && !c.SkipDeclarations {
		v.facts.Declared = v.declaration(ctx)
	}
	return v.target
}

func (c *Collector) newVisit(s Server) *visit {
	target := s.target(c.Lock.keyOf(s))
	target.Discovered, target.Disabled, target.Skip = s.Discovered, s.Disabled, s.Skip

	approved := c.Lock.Approved(target.Name)
	redactor := secret.New(s.References, approved)
	target.Server = &schemas.Server{
		Launch:   redactor.Launch(s.Launch),
		Approved: approved,
		Declared: schemas.Surface{State: schemas.Absent},
		Live:     schemas.Surface{State: schemas.Absent},
	}
	if s.Launch.Command != "" && !s.Disabled {
		target.Server.Sandbox = s.Sandbox.Mode
	}
	options := live.Options{Timeout: cmp.Or(c.Timeout, 30*time.Second), Redactor: redactor, Logger: c.logger(target.Name), KeepReplies: c.Evidence}
	return &visit{Collector: c, spec: s, target: target, facts: target.Server, redactor: redactor, options: options}
}

// LockKey returns the server's name in the lock and in reports.
func (s Server) LockKey() string {
	if s.Name != "" {
		return s.Name
	}
	return cmp.Or(fingerprint.DefaultKey(s.Launch, s.References), filepath.ToSlash(filepath.Clean(s.Live)))
}

// reach is the URL or the command line of a launch, or "".
func reach(l schemas.Launch) string { return fingerprint.Reach(l) }

// maskApproval masks what a lock of format 1 left in the clear, so that it compares with today's facts and reaches no output.
// A failure becomes the approval's state.
func (v *visit) maskApproval(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, v.options.Timeout)
	defer cancel()
	v.facts.Approved, _ = v.redactor.Remask(ctx, v.Lock.Approved(v.target.Name), v.facts.Live)
}

func (v *visit) close() {
	for i := len(v.cleanups) - 1; i >= 0; i-- {
		v.cleanups[i]()
	}
}

func (v *visit) listing(ctx context.Context) schemas.Surface {
	if v.spec.Err == nil && v.spec.Skip == nil && v.spec.Live != "" && reach(v.spec.Launch) == "" {
		return v.readFile(ctx, v.spec.Live, v.reader().Listing)
	}
	if refusal := v.admit(ctx); refusal != nil {
		return *refusal
	}
	return v.listViews(ctx)
}

// admit goes through everything that comes before a server is started or
// contacted. It returns nil if that may happen, or else the fact that says why not.
func (v *visit) admit(ctx context.Context) *schemas.Surface {
	v.maskApproval(ctx)
	switch {
	case v.spec.Err != nil:
		return new(v.failed(v.spec.Err))
	case v.spec.Skip != nil:
		v.heldBack = true
		return absent("skipped until %s: %s", v.spec.Skip.Expires, v.spec.Skip.Reason)
	case reach(v.spec.Launch) == "":
		return absent("its entry does not say how it is started, as when an editor's extension provides it")
	case v.spec.Untrusted:
		return absent("%s", untrusted(v.preview()))
	}
	if refusal := v.objection(ctx); refusal != nil {
		return refusal
	}
	// Resolving a package contacts a registry, so it waits until the launch has passed.
	code, err := v.identifyCode(ctx)
	if err != nil {
		return new(v.failed(err))
	}
	v.facts.Code = code
	if code == nil && v.spec.Launch.Command != "" && v.facts.Approved.Code.JSON != "" {
		// That nothing is pinned any more is a fact too.
		v.facts.Code = new(schemas.Code)
	}
	return v.objection(ctx)
}

func (v *visit) objection(ctx context.Context) *schemas.Surface {
	if v.Object == nil {
		return nil
	}
	reason := v.Object(ctx, v.target)
	if reason == "" {
		return nil
	}
	v.heldBack = true
	return absent("not started, %s; mcppol would %s", reason, v.preview())
}

func absent(format string, args ...any) *schemas.Surface {
	return &schemas.Surface{State: schemas.Absent, Reason: fmt.Sprintf(format, args...)}
}

func (v *visit) failed(err error) schemas.Surface {
	return schemas.Surface{State: schemas.Failed, Reason: v.redactor.Text(err.Error())}
}

// sealed gives what was masked in a surface its digests.
func (v *visit) sealed(ctx context.Context, surface schemas.Surface) schemas.Surface {
	ctx, cancel := context.WithTimeout(ctx, v.options.Timeout)
	defer cancel()
	if err := v.redactor.Seal(ctx, &surface); err != nil {
		return v.failed(err)
	}
	return surface
}
