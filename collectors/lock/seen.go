package lock

import (
	"fmt"
	"slices"

	"mcppol.dev/mcppol/schemas"
)

// isSeen marks what was approved from a real session. It holds for every view, beside what that view was listed.
func (a *approval) isSeen() bool { return slices.Contains(a.Views, schemas.SeenView) }

// approveSeen adds the definitions that a guard withheld. Each takes the place of any earlier one of its name that was approved so.
func (l *Lock) approveSeen(server string, withheld schemas.Surface) error {
	if l.Servers[server] == nil {
		return fmt.Errorf("%s is not approved; run `mcppol approve` first", server)
	}
	e := new(*l.Servers[server])
	listing := withheld.Varying(e.launch().Varies(), schemas.Surface{})
	for _, s := range sections {
		served, _, err := s.served([]schemas.Surface{listing})
		if err != nil {
			return fmt.Errorf("%s: %w", server, err)
		}
		all := slices.Clone(*s.approvals(e))
		for _, a := range renew(all, served) {
			if !slices.ContainsFunc(all, func(was *approval) bool { return was.Views == nil && equal(was, a) }) {
				a.Views = []string{schemas.SeenView}
				all = append(slices.DeleteFunc(all, func(was *approval) bool { return was.isSeen() && was.Name == a.Name }), a)
			}
		}
		*s.approvals(e) = inOrder(all)
	}
	l.Servers[server] = e
	return nil
}

func (l *Lock) forgetSeen(server string) {
	if l.Servers[server] == nil {
		return
	}
	e := new(*l.Servers[server])
	for _, s := range sections {
		*s.approvals(e) = slices.DeleteFunc(slices.Clone(*s.approvals(e)), (*approval).isSeen)
	}
	l.Servers[server] = e
}

// keepingSeen returns new approvals together with the earlier ones from sessions, but for those that every view is now listed.
func keepingSeen(earlier, renewed []*approval) []*approval {
	for _, seen := range earlier {
		isListed := func(a *approval) bool { return a == seen || a.Views == nil && equal(a, seen) }
		if seen.isSeen() && !slices.ContainsFunc(renewed, isListed) {
			renewed = append(renewed, seen)
		}
	}
	return inOrder(renewed)
}

// seen returns a listing with what was approved from sessions in it, if anything was.
func (e *entry) seen(listing schemas.Surface) (_ schemas.Surface, exists bool) {
	var additions schemas.Surface
	for _, s := range sections {
		if slices.ContainsFunc(*s.approvals(e), (*approval).isSeen) {
			s.store(&additions, slices.DeleteFunc(slices.Clone(*s.approvals(e)), func(a *approval) bool { return !a.isSeen() }), e.at.Line)
			exists = true
		}
	}
	listing.Views, listing.Others = []string{schemas.SeenView}, nil
	return listing.With(additions), exists
}
