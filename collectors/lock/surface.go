package lock

import (
	"slices"

	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/schemas"
)

// Approved returns what the lock says of a server. Views for which different things were approved are the surface's Others.
func (l *Lock) Approved(server string) schemas.Surface {
	switch {
	case l == nil:
		return schemas.Surface{State: schemas.Absent, Reason: "there is no lock file; `mcppol approve` writes one"}
	case l.err != nil:
		return schemas.Surface{State: schemas.Failed, Reason: l.err.Error()}
	case l.Servers[server] == nil:
		return schemas.Surface{State: schemas.Unlisted, Source: l.path, Reason: l.path + " has no entry for this server"}
	}
	e := l.Servers[server]
	groups := e.viewsThatAgree()
	first := e.surface(groups[0])
	for _, views := range groups[1:] {
		first.Others = append(first.Others, e.surface(views))
	}
	if seen, exists := e.seen(first); exists {
		first.Others = append(first.Others, seen)
	}
	return first
}

// viewsThatAgree groups the entry's views by what they were shown. There is always one group, which may be empty.
func (e *entry) viewsThatAgree() (groups [][]string) {
	if len(e.Views) == 0 {
		return [][]string{nil}
	}
	for _, view := range e.Views {
		i := slices.IndexFunc(groups, func(group []string) bool { return e.showsTheSame(group[0], view) })
		if i < 0 {
			groups = append(groups, []string{view})
		} else {
			groups[i] = append(groups[i], view)
		}
	}
	return groups
}

func (e *entry) showsTheSame(view, other string) bool {
	for _, s := range sections {
		if slices.ContainsFunc(*s.approvals(e), func(a *approval) bool { return a.shownTo(view) != a.shownTo(other) }) {
			return false
		}
	}
	return true
}

// surface returns what was approved for views that agree.
func (e *entry) surface(views []string) schemas.Surface {
	surface := schemas.Surface{
		State:    schemas.Read,
		Source:   e.at.Source,
		Lacks:    e.Lacks,
		Views:    views,
		Launch:   e.Launch.definition(),
		Code:     e.Code.definition(),
		Auth:     e.Auth.definition(),
		Packages: runner.Packages(e.launch()),
		Evidence: []schemas.Exchange{e.evidence},
	}
	for _, s := range sections {
		isHidden := func(a *approval) bool { return a.isSeen() || len(views) > 0 && !a.shownTo(views[0]) }
		s.store(&surface, slices.DeleteFunc(slices.Clone(*s.approvals(e)), isHidden), e.at.Line)
	}
	return surface
}

// store puts approvals in a surface. Of several forms of a single definition, the first counts.
func (s section) store(into *schemas.Surface, approvals []*approval, line int) {
	definitions := make([]schemas.Definition, len(approvals))
	for i, a := range approvals {
		definitions[i] = a.definition()
	}
	if s.list != nil {
		*s.list.Of(into) = &schemas.List{Items: definitions, Line: line}
	} else if len(definitions) > 0 {
		*s.single(into) = definitions[0]
	}
}

func (e *entry) launch() schemas.Launch {
	return schemas.Surface{Launch: e.Launch.definition()}.ApprovedLaunch()
}
