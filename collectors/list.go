package collectors

import (
	"context"
	"maps"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/collectors/sandbox"
	"mcppol.dev/mcppol/schemas"
)

// dialer starts or reaches a server that has been vetted. Its views share a sandbox, and the tokens for each address.
type dialer struct {
	Collection
	// holdsScopes refuses a token that has more scopes than were approved.
	holdsScopes bool
	box         *sandbox.Box
	remotes     []*remote
	lastRemote  *remote
}

// remote sends nothing. Views that reach the server in the same way get the same one.
func (d *dialer) remote(written schemas.Launch) (*remote, error) {
	address, headers, err := d.destination(written)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(d.remotes, func(r *remote) bool { return r.address.String() == address.String() && maps.Equal(r.headers, headers) })
	if i < 0 {
		r, err := d.newRemote(address, headers, d.holdsScopes)
		if err != nil {
			return nil, err
		}
		i, d.remotes = len(d.remotes), append(d.remotes, r)
	}
	d.lastRemote = d.remotes[i]
	return d.lastRemote, nil
}

// listViews connects once for each view. The first listing is returned, with the different ones as its Others.
func (d *dialer) listViews(ctx context.Context) (_ schemas.Surface, auth *schemas.Auth) {
	var listings []schemas.Surface
	for _, view := range d.entry.views() {
		listing, seen := d.listView(ctx, view)
		listings, auth = addListing(listings, listing), joinAuth(auth, seen)
	}
	// If a second view was shown the same, the server has already been started twice.
	if first := &listings[0]; d.collector.Renews && len(first.Views) == 1 && first.State == schemas.Read && !d.approves(*first) {
		again, _ := d.listView(ctx, d.entry.views()[0])
		first.Unsteady = unsteadyPlaces(*first, again, d.entry.Launch.Varies())
	}
	// A listing that was read goes first, so that a reader who knows nothing of views finds one.
	first := max(0, slices.IndexFunc(listings, func(s schemas.Surface) bool { return s.State == schemas.Read }))
	primary := listings[first]
	if len(listings) > 1 {
		primary.Others = slices.Delete(listings, first, first+1)
	}
	return primary, auth
}

func (d *dialer) listView(ctx context.Context, view View) (listing schemas.Surface, auth *schemas.Auth) {
	if launch := d.entry.launchFor(view); launch.URL != "" {
		auth, listing = d.listRemote(ctx, launch, d.inspection(view))
	} else {
		listing = d.listProgram(ctx, launch, d.inspection(view))
	}
	listing = d.sealed(ctx, d.portable(listing, d.box))
	listing.Views = []string{view.Name}
	return listing, auth
}

func (s *source) inspection(view View) mcp.Inspection {
	return mcp.Inspection{
		Client:  mcp.Client{Info: view.ClientInfo, Capabilities: view.Capabilities, Revision: view.Revision, Discovers: view.Discovers, UserAgent: view.UserAgent},
		Timeout: s.timeout, Redactor: s.redactor, Logger: s.logger, KeepReplies: s.collector.Evidence,
	}
}

func (d *dialer) listProgram(ctx context.Context, launch schemas.Launch, inspection mcp.Inspection) schemas.Surface {
	dial, err := d.stdio(ctx, launch)
	if err != nil {
		return d.failed(err)
	}
	inspection.Answered = d.collector.awaitCore(ctx)
	defer inspection.Answered()
	listing := mcp.Inspect(ctx, dial, inspection)
	if listing.State != schemas.Read && d.box != nil {
		listing.Reason += d.sandboxAdvice(launch, listing.Reason)
	}
	return listing
}

func (d *dialer) listRemote(ctx context.Context, launch schemas.Launch, inspection mcp.Inspection) (*schemas.Auth, schemas.Surface) {
	r, err := d.remote(launch)
	if err != nil {
		return nil, d.failed(err)
	}
	for _, earlier := range d.remotes {
		if err := earlier.changedIssuer(); err != nil {
			return nil, absent("%v", err)
		}
	}
	return r.signIn(ctx, mcp.Inspect(ctx, r.dial(), inspection), inspection)
}

// addListing joins a listing to an earlier one that says the same, or else appends it.
func addListing(listings []schemas.Surface, next schemas.Surface) []schemas.Surface {
	i := slices.IndexFunc(listings, func(earlier schemas.Surface) bool { return sameListing(earlier, next) })
	if i < 0 {
		return append(listings, next)
	}
	views := slices.Concat(listings[i].Views, next.Views)
	// An old revision excuses a missing field, so the newest is kept.
	if next.Protocol > listings[i].Protocol {
		listings[i] = next
	}
	listings[i].Views = views
	return listings
}

func sameListing(a, b schemas.Surface) bool {
	return a.State == b.State && a.Reason == b.Reason && slices.Equal(a.Unanswered, b.Unanswered) &&
		sameDefinition(a.ServerInfo, b.ServerInfo) && sameDefinition(a.Instructions, b.Instructions) &&
		slices.EqualFunc(a.Hashes, b.Hashes, sameDefinition) &&
		!slices.ContainsFunc(schemas.PinnedKinds, func(kind *schemas.ListKind) bool { return !sameList(kind.In(&a), kind.In(&b)) })
}

func sameList(a, b *schemas.List) bool {
	if a == nil || b == nil {
		return a == b
	}
	return (a.Refused == "") == (b.Refused == "") && slices.EqualFunc(byName(a.Items), byName(b.Items), sameDefinition)
}

func byName(definitions []schemas.Definition) []schemas.Definition {
	return slices.SortedStableFunc(slices.Values(definitions), func(a, b schemas.Definition) int { return strings.Compare(a.Name, b.Name) })
}

func sameDefinition(a, b schemas.Definition) bool {
	return a.Masked == b.Masked && schemas.SameJSON(a.JSON, b.JSON)
}
