package guard

import (
	"context"
	"errors"
	"fmt"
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
	// told is the digest of what the host last learnt of the list, or nil. serving counts its open requests for it.
	told    *digest
	serving int
}

// list has the positions of its entries by name.
type list struct {
	*mcp.List
	named map[string][]int
}

func newList(fetched *mcp.List) *list {
	l := &list{List: fetched, named: map[string][]int{}}
	for i, entry := range fetched.Entries {
		l.named[entry.Name] = append(l.named[entry.Name], i)
	}
	return l
}

func (r *relay) isFresh(state *listState, session *mcp.Session, terms *gate.Terms) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return state.stamp.HoldsIn(session) && state.terms == terms && time.Since(state.fetched) < maxAge
}

// refresh sees that the guard has a fresh list of a session, fetched for the sake of a request. If anew is set, it is fetched in any case.
func (r *relay) refresh(x *exchange, session *mcp.Session, kind *schemas.ListKind, terms *gate.Terms, anew bool) error {
	state := r.lists[kind]
	if !anew && r.isFresh(state, session, terms) {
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
	if !anew && r.isFresh(state, session, terms) {
		return nil
	}
	r.subscribe(session, x.request)
	meta := x.request.Identity()
	if anew {
		meta = gjson.Get(x.request.Params, "_meta").Raw
	}
	fetched, err := session.List(ctx, kind, meta)
	for round := 1; err == nil && fetched.HasChanged(); round++ {
		if round == mcp.MaxRounds {
			err = fmt.Errorf("the server said that the list changed during each of %d listings", mcp.MaxRounds)
			break
		}
		fetched, err = session.List(ctx, kind, meta)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		// What was listed before no longer vouches for anything.
		state.stamp = mcp.Stamp{}
		return err
	}
	if state.list == nil || !state.list.Equal(fetched) {
		state.list = newList(fetched)
	}
	state.stamp, state.fetched, state.terms = fetched.Stamp, time.Now(), terms
	return nil
}

// list answers the host's request for a page. The first has the whole list fetched, and the others come from that.
func (r *relay) list(x *exchange, kind *schemas.ListKind) {
	cursor := gjson.Get(x.request.Params, "cursor")
	r.countServing(kind, 1)
	defer r.countServing(kind, -1)
	v, err := r.verdictFor(x, cursor.Str == "", only(kind))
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
	result := r.shownPage(v, l, number)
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
	return rewritten(page.Result, func(key, value string) string {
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
