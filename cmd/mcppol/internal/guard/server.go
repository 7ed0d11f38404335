package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/schemas"
)

// exchange is a request of the host's that has no answer yet.
type exchange struct {
	request mcp.Message
	key     string
	// ctx ends when the exchange does.
	ctx    context.Context //nolint:containedctx // An exchange is a request.
	cancel context.CancelFunc

	// The rest belongs to the relay's mu. sentIn is set while the server owes a reply, and resent once the request has outlived a session.
	sentIn *mcp.Session
	resent bool
}

// begin opens an exchange. It returns nil if the id is in use.
func (r *relay) begin(request mcp.Message) *exchange {
	x := &exchange{request: request, key: mcp.IDKey(request.ID)}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open[x.key] != nil {
		return nil
	}
	x.ctx, x.cancel = context.WithCancel(r.life)
	r.open[x.key] = x
	return x
}

// finish closes an exchange, and reports whether it was still open.
func (r *relay) finish(x *exchange) bool {
	defer x.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open[x.key] != x {
		return false
	}
	delete(r.open, x.key)
	return true
}

// answer gives the host the one reply to a request.
func (r *relay) answer(x *exchange, reply mcp.Message) {
	r.writing.Lock()
	defer r.writing.Unlock()
	if r.finish(x) {
		r.write(reply.Text)
	}
}

func (r *relay) fail(x *exchange, cause error) {
	r.answer(x, errorReply(x.request.ID, mcpgo.INTERNAL_ERROR, r.connection.Explain(cause)))
}

func (r *relay) openRequests() []*exchange {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.open))
}

// owesHost reports whether the host waits for a reply. That to a subscription comes only when the server ends.
func (r *relay) owesHost() bool {
	return slices.ContainsFunc(r.openRequests(), func(x *exchange) bool { return x.request.Method != mcpgo.MethodSubscriptionsListen })
}

// forward sends a request to the server, whose reply then goes to the host untouched.
func (r *relay) forward(x *exchange, session *mcp.Session, inputSchema string) {
	r.send(x, session, inputSchema, func(reply mcp.Message) { r.answer(x, reply) })
}

// send passes a request on in a session, unless it has been cancelled, and hands take the reply. It deals with any fault itself.
func (r *relay) send(x *exchange, session *mcp.Session, inputSchema string, take func(mcp.Message)) {
	r.mu.Lock()
	isOpen := r.open[x.key] == x
	if isOpen {
		x.sentIn = session
	}
	r.mu.Unlock()
	if !isOpen {
		return
	}
	session.Send(x.ctx, x.request, inputSchema, func(reply mcp.Message) {
		switch {
		case x.ctx.Err() != nil:
		case reply.Fault == nil || r.Observe && reply.Text != "":
			take(reply)
		case errors.Is(reply.Fault, mcp.ErrSessionLost):
			go r.resend(x, session)
		default:
			r.journal.tell("%.200s failed: %s", x.request.Method, r.connection.Redact(reply.Fault.Error()))
			r.fail(x, reply.Fault)
		}
	})
}

// resend deals with a request afresh in a new session, since the server did not act on it.
func (r *relay) resend(x *exchange, lost *mcp.Session) {
	r.mu.Lock()
	again := x.resent
	x.resent, x.sentIn = true, nil
	r.mu.Unlock()
	err := mcp.ErrSessionLost
	if !again {
		err = r.reopen(x.ctx, lost)
	}
	if err != nil {
		r.fail(x, err)
		return
	}
	r.handle(x)
}

// bounded returns a context for what the guard asks on its own account.
func (r *relay) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("the server did not answer within %s; raise --timeout if it is slow", r.timeout))
}

// fromServer takes a message that answers no request. A stray reply is dropped, since the host might take it for one that the guard gives.
func (r *relay) fromServer(message mcp.Message) {
	if !r.isForGuard(message) && (r.Observe || message.Method != "" && message.Fault == nil) {
		r.toHost(message.Text)
	}
}

// subscribe asks a stateless server to say when a list changes, since it tells only those who ask and the host may not.
// It does nothing while such a subscription is open, or if the server has no changes to announce.
func (r *relay) subscribe(session *mcp.Session, request mcp.Message) {
	filter := mcpgo.SubscriptionFilter{
		ToolsListChanged:     session.AnnouncesChanges(schemas.Tools),
		PromptsListChanged:   session.AnnouncesChanges(schemas.Prompts),
		ResourcesListChanged: session.AnnouncesChanges(schemas.Resources),
	}
	if !request.IsStateless() || !slices.ContainsFunc(schemas.ListKinds, session.AnnouncesChanges) {
		return
	}
	r.mu.Lock()
	if r.subscription != "" {
		r.mu.Unlock()
		return
	}
	listen := session.Request(mcpgo.MethodSubscriptionsListen, mcp.Encode(struct {
		Notifications mcpgo.SubscriptionFilter `json:"notifications"`
		Meta          json.RawMessage          `json:"_meta"`
	}{filter, json.RawMessage(request.Identity())}))
	r.subscription = listen.ID
	r.mu.Unlock()
	ctx, cancel := context.WithCancel(r.life)
	session.Send(ctx, listen, "", func(mcp.Message) {
		cancel()
		// However it ends, the next listing subscribes again.
		r.mu.Lock()
		defer r.mu.Unlock()
		r.subscription = ""
	})
}

// isForGuard reports whether a notification belongs to the guard's own subscription.
func (r *relay) isForGuard(notification mcp.Message) bool {
	r.mu.Lock()
	own := r.subscription
	r.mu.Unlock()
	return own != "" && notification.Meta(mcpgo.MetaKeySubscriptionID).String() == own
}
