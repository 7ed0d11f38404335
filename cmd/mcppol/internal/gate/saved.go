package gate

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/schemas"
)

// enlistSaved puts the targets of a facts file in place of the configs' own. Facts say what was served, and no more:
// the lock and the configs that are at hand say what is approved, and what there is to judge.
func (r *Run) enlistSaved(ctx context.Context) error {
	facts, err := readFacts(r.request.Facts)
	if err != nil {
		return err
	}
	f := &r.fleet
	configured := map[string]*member{}
	for _, m := range f.members {
		configured[m.name] = m
	}
	fromFacts := map[string]bool{}
	for _, target := range facts.Targets {
		if !target.Disabled && (target.Server == nil) == (target.Host == nil) {
			return fmt.Errorf("%s: target %q must be either a server or a host", r.request.Facts, target.Name)
		}
		if facts.Version == 1 {
			target = r.lock.Remasked(ctx, target)
		}
		r.relock(ctx, &target)
		m := configured[target.Name]
		if m == nil || fromFacts[target.Name] {
			f.members = append(f.members, &member{name: target.Name, config: target.Config, chosen: true, saved: &target})
			if slices.Contains(facts.Partial, target.Config) && !slices.Contains(f.partial, target.Config) {
				f.partial = append(f.partial, target.Config)
			}
			continue
		}
		fromFacts[target.Name] = true
		m.useSaved(r.reconcile(ctx, m, target, facts.Version))
	}
	for _, m := range f.members {
		if m.saved == nil {
			m.useSaved(r.unstarted(ctx, m, r.request.Facts+" has no facts about it"))
		}
	}
	return ctx.Err()
}

func (m *member) useSaved(target schemas.Target) { m.server, m.host, m.saved = nil, nil, &target }

// relock holds a saved server to today's lock, if there is reason to think that this is its lock.
func (r *Run) relock(ctx context.Context, target *schemas.Target) {
	server := target.Server
	named := r.request.Lock != "" || r.hasConfigs() || r.purpose.writesLock
	belongsHere := r.lock != nil && filepath.Dir(target.Config) == "."
	if server == nil || !named && !belongsHere {
		return
	}
	today := r.lock.Approved(target.Name)
	isSameEntry := len(today.Evidence) > 0 && slices.Equal(today.Evidence, server.Approved.Evidence)
	// An old entry that was masked along with the facts, when more was known, is kept as it was saved.
	if !isSameEntry || today.LockFormat == newestLockFormat {
		server.Approved = r.lock.ApprovedFor(ctx, *target)
	}
	if !r.purpose.writesLock && saltsDiffer(server) {
		reason := r.request.Facts + " was collected without today's approval, so what it masks cannot be compared; collect the facts again"
		server.Approved = schemas.Surface{State: schemas.Failed, Reason: reason}
	}
	if server.Live.State != schemas.Read || len(server.Live.Views) == 0 {
		return
	}
	// The server was started, so the facts must answer all that today's approval would have had the run ask.
	if server.Code == nil && server.Launch.Command != "" && today.Code.JSON != "" {
		server.Code = new(schemas.Code)
	}
	if r.purpose.addsApprovedViews {
		r.demandViews(&server.Live, viewsOf(server.Approved), "the lock approves one")
	}
}

// demandViews adds to a saved listing, as views that failed, those that are wanted and that it lacks.
func (r *Run) demandViews(live *schemas.Surface, wanted []string, why string) {
	listed := viewsOf(*live)
	missing := slices.DeleteFunc(wanted, func(view string) bool { return slices.Contains(listed, view) })
	if live.State != schemas.Read || len(listed) == 0 || len(missing) == 0 {
		return
	}
	reason := r.request.Facts + " has no such listing, and " + why + "; collect the facts again"
	live.Others = append(live.Others, schemas.Surface{State: schemas.Absent, Reason: reason, Views: missing})
}

// reconcile returns a config's entry with the saved facts about it, if those were collected from the same entry.
func (r *Run) reconcile(ctx context.Context, m *member, saved schemas.Target, format int) schemas.Target {
	today := r.unstarted(ctx, m, "the facts in "+r.request.Facts+" were collected from another entry of this name")
	if today.Disabled || saved.Disabled || (today.Server == nil) != (saved.Server == nil) {
		return today
	}
	if saved.Server == nil {
		// Format 1 masked a command otherwise.
		if today.Host.State == schemas.Failed || format > 1 && today.Host.Command != saved.Host.Command {
			return today
		}
		return saved
	}
	if today.Server.Live.State == schemas.Failed || !sameLaunch(today.Server.Launch, saved.Server.Launch, format) {
		return today
	}
	server := saved.Server
	if m.server.Declared != "" && server.Live.State == schemas.Read {
		server.Declared = r.redeclare(ctx, *m.server, server.Declared)
	}
	r.demandViews(&server.Live, r.config.ChosenViews(*m.server), "the config asks for one")
	// Today's digests have the salt of today's lock, and so can be judged by it. But all that is approved together needs one salt.
	if !r.purpose.writesLock || format == 1 {
		server.Launch, server.Approved.Launch = today.Server.Launch, today.Server.Approved.Launch
	}
	today.Server = server
	return today
}

// redeclare returns an entry's declaration as it is today, if that is a file at hand, or else as it was saved.
func (r *Run) redeclare(ctx context.Context, entry collectors.Server, saved schemas.Surface) schemas.Surface {
	// Of a skipped server, nothing is started or fetched.
	entry.Skip = new(schemas.Skip)
	if today := r.collector.Server(ctx, entry).Server.Declared; today.State != schemas.Absent {
		return today
	}
	if saved.State == schemas.Absent || saved.SelfPublished {
		reason := r.request.Facts + " was collected without the declaration that its entry names; collect the facts again"
		return schemas.Surface{State: schemas.Failed, Reason: reason}
	}
	return saved
}

// sameLaunch compares what can be compared. Facts of format 1 hold no fields or settings.
func sameLaunch(today, saved schemas.Launch, format int) bool {
	for pointer, digest := range saved.Masked {
		if other := today.Masked[pointer]; other != digest && saltOf(other) == saltOf(digest) {
			return false
		}
	}
	visible := func(l schemas.Launch) []byte {
		l.Masked, l.Credentials = nil, nil
		if format == 1 {
			l.Fields, l.Settings = nil, nil
		}
		text, _ := schemas.Marshal(l) // Facts can always be written.
		return text
	}
	return bytes.Equal(visible(today), visible(saved))
}

// unstarted returns what a member's entry alone says of it, with the reason why that is all.
func (r *Run) unstarted(ctx context.Context, m *member, reason string) schemas.Target {
	switch {
	case m.saved != nil:
		return *m.saved
	case m.host != nil:
		// An untrusted host is only described.
		entry := *m.host
		entry.Untrusted = true
		target := r.collector.Host(ctx, entry)
		if target.Host.State == schemas.Absent {
			target.Host.Reason = reason
		}
		return target
	}
	// Of a disabled server, only the entry and the approval are collected.
	entry := *m.server
	entry.Disabled = true
	target := r.collector.Server(ctx, entry)
	target.Disabled = m.server.Disabled
	target.Server.Live.Reason, target.Server.Declared.Reason = reason, reason
	if m.server.Err != nil {
		target.Server.Live = r.collector.Server(ctx, *m.server).Server.Live
	}
	return target
}
