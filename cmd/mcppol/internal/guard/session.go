package guard

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/schemas"
)

// greet passes on the host's own initialize or server/discover, and answers it with what may be shown of the result.
func (r *relay) greet(x *exchange) {
	opening := make(chan struct{})
	session := r.connection.Open(x.ctx, x.request)
	r.mu.Lock()
	x.sentIn = session
	// A server that ignores server/discover must not hold up a session that is open.
	if r.session == nil || !session.IsStateless() {
		r.latest, r.opening = session, opening
	}
	r.mu.Unlock()
	go func() {
		defer close(opening)
		reply, err := session.Await()
		if err == nil {
			err = r.install(session)
		}
		if err == nil {
			r.showHandshake(x, session, reply)
			return
		}
		r.abandon(session)
		if reply.Fault == nil && reply.Error != "" || r.Observe && reply.Text != "" {
			r.answer(x, reply)
		} else {
			r.fail(x, err)
		}
	}()
}

var errOvertaken = errors.New("another handshake has taken this one's place")

// install makes a session the one in which requests are judged, unless the host has sent initialize since its handshake.
func (r *relay) install(session *mcp.Session) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest != session && r.latest.Handshake.Method == mcpgo.MethodInitialize {
		return errOvertaken
	}
	if r.session != nil {
		r.session.End()
	}
	r.session, r.latest = session, session
	if !session.IsStateless() {
		clear(r.standing)
	}
	return nil
}

// abandon goes back to the session that was open before one that has failed.
func (r *relay) abandon(failed *mcp.Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest == failed {
		r.latest = cmp.Or(r.session, r.connection.Sessionless())
	}
	failed.End()
}

func (r *relay) showHandshake(x *exchange, session *mcp.Session, reply mcp.Message) {
	v := r.judge(r.gate.Terms(r.life))
	if v.session.Result() == session.Result() {
		method := string(x.request.Method)
		r.journal.recordShown(method, partServerInfo, v.refusalsOf(part{of: partServerInfo}))
		if gjson.Get(session.Result(), partInstructions).Exists() {
			r.journal.recordShown(method, partInstructions, v.refusalsOf(part{of: partInstructions}))
		}
	}
	switch {
	case r.Observe:
		r.answer(x, reply)
	case v.session.Result() != session.Result():
		r.fail(x, errOvertaken)
	case v.ruling.Unread:
		r.fail(x, errors.New(explained(v.whole[len(v.whole)-1])))
	default:
		shown := mcp.WithExtras(v.shownHandshake(r.gate.Name()), nil, v.showsExtra)
		r.answer(x, mcp.ResultReply(x.request.ID, r.connection.WithoutCredentials(shown)))
	}
}

// shownHandshake returns the result less what is withheld. A host needs a serverInfo, so that gets a stand-in.
func (v *verdict) shownHandshake(server string) string {
	return mcp.Rewritten(v.session.Result(), func(key, value string) string {
		switch {
		case key == partInstructions && v.withholds(partInstructions), isListKey(key):
			return ""
		case key == partServerInfo && v.withholds(partServerInfo):
			return mcp.Encode(mcpgo.Implementation{Name: server, Version: "withheld"})
		case key == "_meta":
			return v.shownMeta(value)
		}
		return value
	})
}

// shownMeta drops a serverInfo that is withheld, or is not the one that was judged.
func (v *verdict) shownMeta(meta string) string {
	return mcp.Rewritten(meta, func(key, value string) string {
		if key == mcpgo.MetaKeyServerInfo && (v.withholds(partServerInfo) || !schemas.SameJSON(value, v.session.ServerInfo())) {
			return ""
		}
		return value
	})
}

var errNoHandshake = errors.New("the session has not been opened; send initialize first")

// awaitSession returns the open one, once no other is opening. A stateless host need not open any, so the guard then does in its name.
func (r *relay) awaitSession(x *exchange) (*mcp.Session, error) {
	r.mu.Lock()
	session, isSettled, opening := r.session, r.session == r.latest, r.opening
	r.mu.Unlock()
	if isSettled {
		return session, nil
	}
	ctx, cancel := r.bounded(x.ctx)
	defer cancel()
	if opening != nil {
		select {
		case <-opening:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	r.greeting.Lock()
	defer r.greeting.Unlock()
	if session, _ := r.sessions(); session != nil {
		return session, nil
	}
	if !x.request.IsStateless() {
		return nil, errNoHandshake
	}
	session, err := r.connection.Discover(ctx, x.request.Identity())
	if err == nil {
		err = r.install(session)
	}
	return session, err
}

func (r *relay) sessions() (open, latest *mcp.Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.session, r.latest
}

// reopen replaces an HTTP session that the server has forgotten, of which a host on stdio knows nothing.
// It does nothing if another has already taken its place.
func (r *relay) reopen(lost *mcp.Session) error {
	r.greeting.Lock()
	defer r.greeting.Unlock()
	if session, _ := r.sessions(); session != lost {
		return nil
	}
	// Others wait for the same session, so it does not end with the request that met the loss.
	ctx, cancel := r.bounded(r.life)
	defer cancel()
	next, err := lost.Reopen(ctx)
	if err != nil {
		return err
	}
	r.restore(ctx, next)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.session != lost {
		next.End()
		return nil
	}
	r.session = next
	if r.latest == lost {
		r.latest = next
	}
	return nil
}

// restore gives a new session the subscriptions and the log level of the last. The host may have missed an update meanwhile, so it is told of one.
func (r *relay) restore(ctx context.Context, session *mcp.Session) {
	r.mu.Lock()
	requests := slices.Collect(maps.Values(r.standing))
	r.mu.Unlock()
	for _, request := range requests {
		if err := session.Repeat(ctx, request); err != nil {
			r.journal.tell("%s could not be made again in the new session: %s", request.Method, r.connection.Redact(err.Error()))
		}
		if request.Method == mcpgo.MethodResourcesSubscribe {
			r.toHost(`{"jsonrpc":"2.0","method":"` + mcpgo.MethodNotificationResourceUpdated + `","params":{"uri":` + gjson.Get(request.Params, "uri").Raw + `}}`)
		}
	}
}

// keepSubscriptions replaces a lost session without waiting for a request, if the host is waiting to hear from it.
func (r *relay) keepSubscriptions() {
	r.mu.Lock()
	defer r.mu.Unlock()
	session := r.session
	if len(r.standing) == 0 || session == nil || !session.HasEnded() || time.Now().Before(r.nextReopening) {
		return
	}
	r.nextReopening = time.Now().Add(firstRetry)
	go r.reopen(session) //nolint:errcheck // If it fails, the next request says why.
}
