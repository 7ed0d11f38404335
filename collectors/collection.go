package collectors

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// Collection is what is known of one server so far. [Collector.Describe] makes one, and each later step takes one and returns the next:
//
//	Describe  what the entry and the lock say; it reads nothing else
//	Vet       whether it may go on
//	Resolve   what code the launch would run; it runs none
//	Vet       again, now that the code is known
//	Confine   whether it goes into the sandbox
//	List      what the server offers, and what it declares
//
// Once a server has been stopped, the steps that would start or contact anything pass it on as it is.
type Collection struct {
	*source
	facts schemas.Server
	// stopped is set once the facts say why the server will not be listed. heldBack marks one that could have been.
	stopped, heldBack bool
	// plans holds, for each program that calls runners, how each call is to be started.
	plans map[string][]plan
}

// source is where one server's facts come from. The steps share it.
type source struct {
	collector *Collector
	entry     Server
	name      string
	// approved is what the lock says, and redactor learns each credential that a step meets.
	approved schemas.Surface
	// vouched is the approval that is believed.
	vouched  schemas.Surface
	redactor *secret.Redactor
	timeout  time.Duration
	logger   hclog.Logger
	// cleanups undo what the steps set up, and run last to first.
	cleanups []func()
}

// Objection returns why a server must be left alone, or "".
type Objection func(context.Context, schemas.Target) string

// Server takes a server through every step, and vets it with the collector's Object.
func (c *Collector) Server(ctx context.Context, entry Server) schemas.Target {
	server := c.Describe(entry)
	defer server.Close()
	return server.Vet(ctx, c.Object).Resolve(ctx).Vet(ctx, c.Object).Confine().List(ctx).Facts()
}

// Describe returns what an entry and the lock say of a server. Close the collection after its last step.
func (c *Collector) Describe(entry Server) Collection {
	name := entry.KeyIn(c.Lock)
	s := &source{collector: c, entry: entry, name: name, approved: c.Lock.Approved(name), timeout: cmp.Or(c.Timeout, 30*time.Second), logger: c.logger(name)}
	if s.vouched = s.approved; c.Vouched != nil {
		s.vouched = c.Vouched(name)
	}
	s.redactor = secret.New(entry.References, s.approved)
	launch := s.redactor.Launch(entry.Launch)
	server := Collection{source: s, facts: schemas.Server{
		Launch:       launch,
		Guarded:      entry.Guarded,
		LockOptional: entry.LockOptional || entry.Untrusted,
		Packages:     runner.Packages(launch),
		Approved:     s.approvalShownAs(launch),
		Declared:     schemas.Surface{State: schemas.Absent},
		Live:         schemas.Surface{State: schemas.Absent},
	}}
	if entry.Launch.Command != "" && !entry.Disabled && entry.Sandbox.Mode != SandboxOff {
		server.facts.Sandbox = entry.Sandbox.Mode
	}
	switch {
	case entry.Disabled:
		server.stopped = true
	case entry.Err != nil:
		return server.stop(s.failed(entry.Err))
	case entry.Skip != nil:
		server.heldBack = true
		return server.stop(absent("skipped until %s: %s", entry.Skip.Expires, entry.Skip.Reason))
	case entry.isSavedListing():
	case entry.Launch.Reach() == "":
		return server.stop(absent("its entry does not say how it is started, as when an editor's extension provides it"))
	case entry.Untrusted:
		return server.stop(absent("%s", untrusted(preview(launch, entry.PassEnv))))
	}
	return server
}

// approvalShownAs returns the approval. If that is of this very launch, and masks other parts of it, it has it as it is shown today.
func (s *source) approvalShownAs(shown schemas.Launch) schemas.Surface {
	approved := s.approved
	if len(shown.Masked) == 0 && !strings.Contains(approved.Launch.JSON, "[redacted") {
		return approved
	}
	stored := approved.ApprovedLaunch()
	if !s.IsStoredAs(stored, approved) {
		return approved
	}
	shown.Credentials = nil
	if approved.Lacking(schemas.RecordOfOuterSettings) {
		shown.Settings = withoutOuter(shown.Settings)
	}
	if approved.Lacking(schemas.RecordOfFields) {
		shown.Fields, shown.Settings, shown.Masked = nil, nil, maps.Clone(shown.Masked)
		maps.DeleteFunc(shown.Masked, func(pointer, _ string) bool { return stored.Masked[pointer] == "" })
	}
	// A launch can always be written.
	if text, _ := schemas.Marshal(shown); !schemas.SameJSON(string(text), approved.Launch.JSON) {
		return approved.WithLaunchOf(schemas.Surface{Launch: schemas.Definition{JSON: string(text)}, Packages: runner.Packages(shown)})
	}
	return approved
}

// IsStoredAs reports whether a launch in a lock or in saved facts is the entry's, as far as the surface beside it has recorded that.
func (s *source) IsStoredAs(stored schemas.Launch, beside schemas.Surface) bool {
	written := s.entry.Launch
	if beside.Lacking(schemas.RecordOfOuterSettings) {
		written.Settings = withoutOuter(written.Settings)
	}
	return s.redactor.IsStoredAs(written, stored, beside.Lacking(schemas.RecordOfFields))
}

func withoutOuter(settings map[string]json.RawMessage) map[string]json.RawMessage {
	settings = maps.Clone(settings)
	maps.DeleteFunc(settings, func(name string, _ json.RawMessage) bool { return schemas.IsOuterSetting(name) })
	return settings
}

// Vet stops a server that would be started or contacted, if there is an objection to that. A nil object has none.
func (c Collection) Vet(ctx context.Context, object Objection) Collection {
	if object == nil || !c.wouldStart() {
		return c
	}
	reason := object(ctx, c.Facts())
	if reason == "" {
		return c
	}
	c.heldBack = true
	return c.stop(absent("not started, %s; mcppol would %s", reason, preview(c.facts.Launch, c.entry.PassEnv)))
}

// List adds what the server offers to each of its views, and what it declares.
func (c Collection) List(ctx context.Context) Collection {
	var reached *remote
	switch {
	case c.wouldStart():
		d := &dialer{Collection: c}
		c.facts.Live, c.facts.Auth = d.listViews(ctx)
		reached = d.lastRemote
	case !c.stopped:
		c.facts.Live = c.readFile(ctx, c.entry.Live, c.reader().Listing)
	}
	c.facts.Approved = c.withoutLearnt(ctx, c.facts.Approved)
	if !c.entry.Disabled && c.entry.Err == nil && !c.collector.SkipDeclarations {
		c.facts.Declared = c.portable(c.declaration(ctx, reached), nil)
	}
	return c
}

// withoutLearnt masks, in the approval of an older release, the values that only starting the server has shown to be secret.
func (s *source) withoutLearnt(ctx context.Context, approved schemas.Surface) schemas.Surface {
	if len(approved.Lacks) == 0 {
		return approved
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return s.redactor.StoredSurface(ctx, approved)
}

// Facts returns what is known so far.
func (c Collection) Facts() schemas.Target {
	target := c.entry.target(c.name)
	target.Discovered, target.Disabled, target.Skip, target.Server = c.entry.Discovered, c.entry.Disabled, c.entry.Skip, &c.facts
	return target
}

// Close removes whatever the steps have set up.
func (s *source) Close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func (c Collection) wouldStart() bool { return !c.stopped && !c.entry.isSavedListing() }

func (c Collection) stop(why schemas.Surface) Collection {
	c.stopped, c.facts.Live = true, why
	return c
}

// whyStopped returns nil for a server that may be started or contacted.
func (c Collection) whyStopped() error {
	switch {
	case c.entry.Disabled:
		return errors.New("the entry is disabled")
	case c.stopped:
		return errors.New(c.facts.Live.Reason)
	}
	return nil
}

func absent(format string, args ...any) schemas.Surface {
	return schemas.Surface{State: schemas.Absent, Reason: fmt.Sprintf(format, args...)}
}

func (s *source) failed(err error) schemas.Surface {
	return schemas.Surface{State: schemas.Failed, Reason: s.redactor.Text(err.Error())}
}

// plainError returns an error's words without credentials, and nothing that it wraps.
func (s *source) plainError(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(s.redactor.Text(err.Error()))
}

// sealed gives what was masked in a surface its digests.
func (s *source) sealed(ctx context.Context, surface schemas.Surface) schemas.Surface {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if err := s.redactor.Seal(ctx, &surface); err != nil {
		return s.failed(err)
	}
	return surface
}
