package gate

import (
	"context"
	"path/filepath"
	"slices"

	"mcppol.dev/mcppol/collectors/facts"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// enlistSaved puts the targets of a facts file in place of the configs' own. Facts say what was served, and no more:
// the lock and the configs that are at hand say what is approved, and what there is to judge.
func (r *Run) enlistSaved(ctx context.Context) error {
	text, err := readDocument(r.request.Facts)
	if err != nil {
		return err
	}
	saved, err := facts.Read(ctx, r.request.Facts, text, r.lock)
	if err != nil {
		return err
	}
	f := &r.fleet
	configured := map[string]*member{}
	for _, m := range f.members {
		configured[m.name] = m
	}
	fromFacts := map[string]bool{}
	for _, target := range saved.Targets {
		r.relock(&target)
		m := configured[target.Name]
		if m == nil || fromFacts[target.Name] {
			f.members = append(f.members, &member{name: target.Name, config: target.Config, chosen: true, saved: &target})
			if slices.Contains(saved.Partial, target.Config) && !slices.Contains(f.partial, target.Config) {
				f.partial = append(f.partial, target.Config)
			}
			continue
		}
		fromFacts[target.Name] = true
		m.useSaved(r.reconcile(ctx, m, target))
	}
	for _, m := range f.members {
		if m.saved == nil {
			m.useSaved(r.described(m, r.request.Facts+" has no facts about it"))
		}
	}
	return ctx.Err()
}

func (m *member) useSaved(target schemas.Target) { m.server, m.host, m.saved = nil, nil, &target }

// relock holds a saved server to today's lock, if there is reason to think that this is its lock.
func (r *Run) relock(target *schemas.Target) {
	server := target.Server
	named := r.request.Lock != "" || r.hasConfigs() || r.purpose.writesLock
	belongsHere := r.lock != nil && filepath.Dir(target.Config) == "."
	if server == nil || !named && !belongsHere {
		return
	}
	today := r.lock.Approved(target.Name)
	isSameEntry := len(today.Evidence) > 0 && slices.Equal(today.Evidence, server.Approved.Evidence)
	// When the facts were collected more was known, by which to mask the same entry of the lock.
	switch {
	case !isSameEntry:
		server.Approved = today
	case !today.Lacking(schemas.RecordOfMasked):
		server.Approved = today.WithLaunchOf(server.Approved)
	}
	if !r.purpose.writesLock && secret.SaltsDiffer(server) {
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
		r.demandViews(&server.Live, server.Approved.AllViews(), "the lock approves one")
	}
}

// demandViews adds to a saved listing, as views that failed, those that are wanted and that it lacks.
func (r *Run) demandViews(live *schemas.Surface, wanted []string, why string) {
	listed := live.AllViews()
	missing := slices.DeleteFunc(wanted, func(view string) bool { return slices.Contains(listed, view) })
	if live.State != schemas.Read || len(listed) == 0 || len(missing) == 0 {
		return
	}
	reason := r.request.Facts + " has no such listing, and " + why + "; collect the facts again"
	live.Others = append(live.Others, schemas.Surface{State: schemas.Absent, Reason: reason, Views: missing})
}

// reconcile returns a config's entry with the saved facts about it, if those were collected from the same entry.
func (r *Run) reconcile(ctx context.Context, m *member, saved schemas.Target) schemas.Target {
	today := r.described(m, "the facts in "+r.request.Facts+" were collected from another entry of this name")
	if today.Disabled || saved.Disabled || (today.Server == nil) != (saved.Server == nil) {
		return today
	}
	if saved.Server == nil {
		if today.Host.State == schemas.Failed || today.Host.Command != saved.Host.Command {
			return today
		}
		return saved
	}
	entry := r.collector.Describe(*m.server)
	if today.Server.Live.State == schemas.Failed || !entry.IsStoredAs(saved.Server.Launch, saved.Server.Live) {
		return today
	}
	server := saved.Server
	server.LockOptional = m.server.LockOptional
	if m.server.Declared != "" && server.Live.State == schemas.Read {
		server.Declared = r.redeclare(entry.DeclaredFile(ctx), server.Declared)
	}
	r.demandViews(&server.Live, r.config.ChosenViews(*m.server), "the config asks for one")
	// Today's digests have the salt of today's lock, and so can be judged by it. But all that is approved together needs one salt.
	if !r.purpose.writesLock || server.Live.Lacking(schemas.RecordOfFields) {
		server.Launch, server.Packages = today.Server.Launch, today.Server.Packages
		server.Approved = server.Approved.WithLaunchOf(today.Server.Approved)
	}
	today.Server = server
	return today
}

// redeclare returns an entry's declaration as it is today, if that is a file at hand, or else as it was saved.
func (r *Run) redeclare(today, saved schemas.Surface) schemas.Surface {
	if today.State != schemas.Absent {
		return today
	}
	if saved.State == schemas.Absent || saved.SelfPublished {
		reason := r.request.Facts + " was collected without the declaration that its entry names; collect the facts again"
		return schemas.Surface{State: schemas.Failed, Reason: reason}
	}
	return saved
}
