package engine

import (
	"cmp"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/schemas"
)

// View says what some of a server's views were shown.
type View struct {
	Names []string `json:"names"`
	Tools int      `json:"tools"`
	// Only names the tools that not every view was shown in this form.
	Only []string `json:"only,omitempty"`
	// Failed says why these views got no listing.
	Failed string `json:"failed,omitzero"`
}

// listing is what some views were shown, beside what was approved for them. It is judged once.
type listing struct {
	views []string
	items item.Target
}

// listingsOf returns a host's items, or a server's for each of its distinct listings. A target that is neither has none.
func listingsOf(target schemas.Target) []listing {
	items := item.Of(target)
	if items == nil {
		return nil
	}
	if target.Server == nil || len(target.Server.Live.Others)+len(target.Server.Approved.Others) == 0 {
		return []listing{{views: viewNames(target), items: items}}
	}
	var listings []listing
	lives := liveListings(target.Server.Live)
	for i, live := range lives {
		// Each listing is told of the others, so that a rule can ask who else was shown what.
		live.Others = slices.Delete(slices.Clone(lives), i, i+1)
		for _, approval := range approvalsFor(live, target.Server.Approved) {
			server := *target.Server
			server.Live, server.Approved = live, approval.surface
			paired := target
			paired.Server = &server
			listings = append(listings, listing{views: approval.views, items: item.Server(paired)})
		}
	}
	return listings
}

func viewNames(target schemas.Target) []string {
	if target.Server == nil {
		return nil
	}
	return target.Server.Live.AllViews()
}

// liveListings counts it as a failure when a server answers some views and not others.
func liveListings(live schemas.Surface) []schemas.Surface {
	all := live.Listings()
	anyRead := slices.ContainsFunc(all, func(s schemas.Surface) bool { return s.State == schemas.Read })
	for i, s := range all {
		if s.State == schemas.Read || len(all) == 1 {
			continue
		}
		all[i].Reason = "as " + strings.Join(s.Views, ", ") + ": " + s.Reason
		if anyRead {
			all[i].State = schemas.Failed
		}
	}
	return all
}

type approvalFor struct {
	views   []string
	surface schemas.Surface
}

// approvalsFor groups a listing's views by what was approved for them. What was approved from a real session holds for each, if it is served.
func approvalsFor(live, approved schemas.Surface) []approvalFor {
	listings := approved.Listings()
	last := len(listings) - 1
	if last == 0 || !slices.Contains(listings[last].Views, schemas.SeenView) {
		return approvalsAmong(live, listings)
	}
	served, listed := map[[2]string]bool{}, map[[2]string]bool{}
	for part, d := range live.Definitions() {
		served[[2]string{part, d.Name}] = true
	}
	// The rest of that listing repeats the first view's.
	for part, d := range listings[0].Definitions() {
		listed[[2]string{part, d.JSON}] = true
	}
	seen := listings[last].Only(func(part string, d schemas.Definition) bool {
		return served[[2]string{part, d.Name}] && !listed[[2]string{part, d.JSON}]
	})
	groups := approvalsAmong(live, listings[:last])
	for i, group := range groups {
		groups[i].surface = approvedForAny(live, []schemas.Surface{group.surface, seen})
	}
	return groups
}

func approvalsAmong(live schemas.Surface, listings []schemas.Surface) (groups []approvalFor) {
	if len(listings) == 1 {
		return []approvalFor{{views: live.Views, surface: listings[0]}}
	}
	unapproved := slices.Clone(live.Views)
	for _, listing := range listings {
		isApproved := func(view string) bool { return slices.Contains(listing.Views, view) }
		views := slices.DeleteFunc(slices.Clone(live.Views), func(view string) bool { return !isApproved(view) })
		if len(views) > 0 {
			groups = append(groups, approvalFor{views: views, surface: listing})
		}
		unapproved = slices.DeleteFunc(unapproved, isApproved)
	}
	if len(unapproved) > 0 || len(groups) == 0 {
		groups = append(groups, approvalFor{views: unapproved, surface: approvedForAny(live, listings)})
	}
	return groups
}

// approvedForAny is what a view with no approval of its own is held to: of each definition, whichever approved form it was shown.
func approvedForAny(live schemas.Surface, approved []schemas.Surface) schemas.Surface {
	merged := approved[0]
	for _, other := range approved[1:] {
		merged.Instructions = closer(merged.Instructions, other.Instructions, live.Instructions)
		merged.ServerInfo = closer(merged.ServerInfo, other.ServerInfo, live.ServerInfo)
		for _, kind := range schemas.PinnedKinds {
			*kind.Of(&merged) = closerList(kind.In(&merged), kind.In(&other), kind.In(&live))
		}
	}
	return merged
}

// closer keeps the first of two approved definitions, unless it is not stated or the second is the live one.
func closer(first, second, live schemas.Definition) schemas.Definition {
	if first.JSON == "" || second.JSON != "" && identity(second) == identity(live) {
		return second
	}
	return first
}

// closerList has each name of either list, in the definitions that fit the live ones better.
func closerList(first, second, live *schemas.List) *schemas.List {
	if first == nil || second == nil {
		return cmp.Or(first, second)
	}
	served := identities(live)
	ours, theirs := countServed(first, served), countServed(second, served)
	takesSecond := func(name string) bool {
		count, inFirst := ours[name]
		return !inFirst || theirs[name] > count
	}
	merged := *first
	merged.Items = slices.DeleteFunc(slices.Clone(first.Items), func(d schemas.Definition) bool { return takesSecond(d.Name) })
	for _, d := range second.Items {
		if takesSecond(d.Name) {
			merged.Items = append(merged.Items, d)
		}
	}
	return &merged
}

// countServed says, for each name in a list, how many of its definitions are served.
func countServed(list *schemas.List, served map[string]bool) map[string]int {
	counts := map[string]int{}
	for _, d := range list.Items {
		count := counts[d.Name]
		if served[identity(d)] {
			count++
		}
		counts[d.Name] = count
	}
	return counts
}

// identity is the same for definitions that are.
func identity(d schemas.Definition) string { return canonical(d.JSON) + d.Masked }

func identities(list *schemas.List) map[string]bool {
	all := map[string]bool{}
	if list != nil {
		for _, d := range list.Items {
			all[identity(d)] = true
		}
	}
	return all
}

// describeViews says who was shown what, if several views were listed.
func describeViews(target schemas.Target) (views []View) {
	if len(viewNames(target)) < 2 {
		return nil
	}
	listings := target.Server.Live.Listings()
	read, shownIn := 0, map[string]int{}
	for _, live := range listings {
		if live.State != schemas.Read || len(listings) == 1 {
			continue
		}
		read++
		for tool := range identities(live.Tools) {
			shownIn[tool]++
		}
	}
	for _, live := range listings {
		view := View{Names: live.Views, Failed: live.Reason}
		if live.Tools != nil {
			view.Tools = len(live.Tools.Items)
			view.Only = notInAll(live.Tools, shownIn, read)
		}
		views = append(views, view)
	}
	return views
}

// notInAll names the definitions that fewer than all the listings have, given how many have each.
func notInAll(list *schemas.List, shownIn map[string]int, listings int) (names []string) {
	if listings < 2 {
		return nil
	}
	for _, d := range list.Items {
		if shownIn[identity(d)] < listings {
			names = append(names, d.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
