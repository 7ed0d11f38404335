package guard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/schemas"
)

// maxAge is how long calls are judged by a list that the server has not said has changed.
const maxAge = time.Minute

// listState is what the guard knows of one kind of list. Its fields but the first belong to the relay's mu.
type listState struct {
	// fetching is held by whoever fetches the list.
	fetching chan struct{}
	// list is nil until it has been needed. It stays the same pointer for as long as the server writes the same.
	list *list
	// stamp, fetched and terms are those of the latest fetch, or are zero if that failed.
	stamp   mcp.Stamp
	fetched time.Time
	terms   *gate.Terms
	// cost is how long it took, and calls how many had been answered when it began.
	cost  time.Duration
	calls int64
	// told is the digest of what the host last learnt of the list, or nil. serving counts its open requests for it.
	told    *digest
	serving int
}

// list has the positions of its entries by name.
type list struct {
	*mcp.List
	named map[string][]int
	// made marks the resources that have appeared after a call.
	made map[string]bool
}

// newList takes the one before it, which may be nil, and whether a call has been made since that.
func newList(fetched *mcp.List, earlier *list, followsCall bool) *list {
	l := &list{List: fetched, named: map[string][]int{}, made: map[string]bool{}}
	earlier = cmp.Or(earlier, new(list))
	for i, entry := range fetched.Entries {
		l.named[entry.Name] = append(l.named[entry.Name], i)
		if fetched.Kind == schemas.Resources && (earlier.made[entry.Name] || followsCall && earlier.named[entry.Name] == nil) {
			l.made[entry.Name] = true
		}
	}
	return l
}

// freshness says which list will do for a request.
type freshness int

const (
	// asListed takes any list of the session, as a later page must.
	asListed freshness = iota
	fresh
	anew
)

// listingShare is the inverse of the most time that the guard spends on keeping a long list of resources fresh.
const listingShare = 20

func (r *relay) willDo(kind *schemas.ListKind, wanted freshness, session *mcp.Session, terms *gate.Terms) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.lists[kind]
	if wanted == anew || state.stamp.Session != session || session.HasEnded() {
		return false
	}
	age := time.Since(state.fetched)
	// A read brings no definition with it, and a list of many pages may change faster than it can be fetched.
	isTooCostly := kind == schemas.Resources && len(state.list.Pages) > 1 && age < listingShare*state.cost
	return wanted == asListed || isTooCostly || state.stamp.HoldsIn(session) && state.terms == terms && age < maxAge
}

// refresh sees that the guard has a fresh list of a session, fetched for the sake of a request.
func (r *relay) refresh(x *exchange, session *mcp.Session, kind *schemas.ListKind, terms *gate.Terms, wanted freshness) error {
	state := r.lists[kind]
	if r.willDo(kind, wanted, session, terms) {
		return nil
	}
	ctx, cancel := r.bounded(x.ctx)
	defer cancel()
	select {
	case state.fetching <- struct{}{}:
		defer func() { <-state.fetching }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if r.willDo(kind, wanted, session, terms) {
		return nil
	}
	r.subscribe(session, x.request)
	meta := x.request.Identity()
	if wanted == anew {
		meta = gjson.Get(x.request.Params, "_meta").Raw
	}
	began, calls := time.Now(), r.callsAnswered()
	fetched, err := fetch(ctx, session, kind, meta)

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		// What was listed before no longer vouches for anything.
		state.stamp = mcp.Stamp{}
		return err
	}
	if state.list == nil || !state.list.Equal(fetched) {
		state.list = newList(fetched, state.list, r.calls.Load() > state.calls)
	}
	state.stamp, state.fetched, state.terms = fetched.Stamp, time.Now(), terms
	state.cost, state.calls = time.Since(began), calls
	return nil
}

// callsAnswered leaves out those that are still open, since they may yet make something.
func (r *relay) callsAnswered() int64 {
	open := slices.DeleteFunc(r.openRequests(), func(x *exchange) bool { return x.request.Method != mcpgo.MethodToolsCall })
	return max(0, r.calls.Load()-int64(len(open)))
}

// fetch lists again while the server says that the list has changed, and it really has.
// The last listing is the one that is judged and shown, so a server that never keeps still gets no further by that.
func fetch(ctx context.Context, session *mcp.Session, kind *schemas.ListKind, meta string) (*mcp.List, error) {
	fetched, err := session.List(ctx, kind, meta)
	for round := 1; err == nil && kind != schemas.Resources && fetched.HasChanged() && round < mcp.MaxRounds; round++ {
		earlier := fetched
		if fetched, err = session.List(ctx, kind, meta); err == nil && fetched.Equal(earlier) {
			break
		}
	}
	return fetched, err
}

// list answers the host's request for a page. The first has the whole list fetched, and the others come from that.
func (r *relay) list(x *exchange, kind *schemas.ListKind) {
	cursor := gjson.Get(x.request.Params, "cursor")
	r.countServing(kind, 1)
	defer r.countServing(kind, -1)
	wanted := asListed
	if cursor.Str == "" {
		wanted = anew
	}
	v, err := r.verdictFor(x, wanted, only(kind))
	if refusal, is := errors.AsType[*mcp.Refusal](err); is && refusal.Object != "" && !errors.Is(err, mcp.ErrSessionLost) {
		r.answer(x, mcp.ErrorReply(x.request.ID, refusal.Object))
		return
	}
	if err != nil {
		r.refuseUnlisted(x, err)
		return
	}
	l := v.lists[kind]
	number := l.pageAt(cursor)
	switch {
	case l.Declined != "":
		r.answer(x, mcp.ErrorReply(x.request.ID, l.Declined))
		return
	case number < 0 && r.Observe:
		r.forward(x, v.session, "")
		return
	case number < 0:
		r.answer(x, errorReply(x.request.ID, mcpgo.INVALID_PARAMS, "the cursor is not one of the current list's; ask for the first page"))
		return
	}
	result := r.connection.WithoutCredentials(mcp.WithExtras(r.shownPage(v, l, number), kind, v.showsExtra))
	if r.Observe {
		result = l.Pages[number].Result
	}
	r.mu.Lock()
	r.lists[kind].told = new(v.shown[kind])
	r.mu.Unlock()
	r.answer(x, mcp.ResultReply(x.request.ID, result))
}

func (r *relay) countServing(kind *schemas.ListKind, change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lists[kind].serving += change
}

// pageAt returns the number of the page that a cursor leads to, or -1.
func (l *list) pageAt(cursor gjson.Result) int {
	if cursor.Type == gjson.Null {
		return 0
	}
	for number := len(l.Pages) - 1; number >= 0 && cursor.Type == gjson.String; number-- {
		if l.Pages[number].Cursor == cursor.Str {
			return number
		}
	}
	return -1
}

// shownPage returns a page less what is withheld, and less whatever else in it was not judged and could pass for a listing.
func (r *relay) shownPage(v *verdict, l *list, number int) string {
	kind, page := l.Kind, l.Pages[number]
	var shown []string
	for _, entry := range page.Entries {
		refusals := v.refusals(kind, entry.Name)
		if len(refusals) == 0 {
			shown = append(shown, entry.JSON)
		} else {
			r.journal.record(decision{method: string(kind.Method), name: v.nameOf(kind, entry.Name), outcome: withheld, refusals: refusals})
		}
	}
	r.journal.record(decision{method: string(kind.Method), outcome: allowed, count: new(len(shown))})
	isShortened := len(shown) < len(page.Entries)
	return mcp.Rewritten(page.Result, func(key, value string) string {
		switch {
		case key == kind.Key && isShortened:
			return "[" + strings.Join(shown, ",") + "]"
		case key == kind.Key:
			return value
		case key == "ttlMs" && isShortened:
			// A new approval may bring the rest back at any moment, and a host that has not subscribed is not told.
			return "0"
		case key == "_meta":
			return v.shownMeta(value)
		case key == "nextCursor" && number == len(l.Pages)-1 && value != "null":
			return ""
		case isListKey(key) || key == partInstructions || key == partServerInfo:
			return ""
		}
		return value
	})
}
