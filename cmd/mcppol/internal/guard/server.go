package guard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/schemas"
)

// exchange is a request of the host's that has no answer yet.
type exchange struct {
	request mcp.Message
	// judged is the request as it is sent, which for a call may have converted arguments.
	judged mcp.Message
	key    string
	// ctx ends when the exchange does.
	ctx    context.Context //nolint:containedctx // An exchange is a request.
	cancel context.CancelFunc

	// The rest belongs to the relay's mu. sentIn is set while the server owes a reply, and resent once the request has outlived a session.
	sentIn *mcp.Session
	resent bool
	// use is set once the request has been allowed as a use of something that the server offers.
	use *use
}

// use is an entry that a request uses, by the name that the server has for it. A URI that no list has is of no kind.
type use struct {
	kind *schemas.ListKind
	name string
}

// begin opens an exchange. It returns nil if the id is in use.
func (r *relay) begin(request mcp.Message) *exchange {
	x := &exchange{request: request, judged: request, key: mcp.IDKey(request.ID)}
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
	text := reply.Text
	// A result stays whole: it may be a file that the host writes back.
	if !r.Observe && isFailure(x.request.Method, reply.Result) {
		text = mcp.Rewritten(text, func(key, value string) string {
			if key == "id" {
				return value
			}
			return r.connection.ErrorWithoutCredentials(value)
		})
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	if r.finish(x) {
		r.write(text)
	}
}

func isFailure(method mcpgo.MCPMethod, result string) bool {
	switch {
	case result == "":
		return true
	case method == mcpgo.MethodTasksGet:
		return gjson.Get(result, "status").Str == string(mcpgo.TaskStatusFailed) || gjson.Get(result, "result.isError").Bool()
	case method == mcpgo.MethodToolsCall || method == mcpgo.MethodTasksResult:
		return strings.Contains(result, "isError") && gjson.Get(result, "isError").Bool()
	}
	return false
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

// forward sends a request to the server, whose reply then goes to the host.
func (r *relay) forward(x *exchange, session *mcp.Session, inputSchema string) {
	r.send(x, session, inputSchema, func(reply mcp.Message) {
		r.remember(x, reply)
		r.answer(x, reply)
	})
}

// remember notes what a request has left standing in the server.
func (r *relay) remember(x *exchange, reply mcp.Message) {
	request := x.request
	if reply.Result == "" || request.Method == mcpgo.MethodToolsCall && !strings.Contains(request.Params, `"task"`) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch uri := gjson.Get(request.Params, "uri").Str; request.Method {
	case mcpgo.MethodResourcesSubscribe:
		r.standing["resource "+uri] = request
	case mcpgo.MethodResourcesUnsubscribe:
		delete(r.standing, "resource "+uri)
	case mcpgo.MethodSetLogLevel:
		r.standing["level"] = request
	case mcpgo.MethodToolsCall:
		if task := gjson.Get(reply.Result, "task.taskId").Str; task != "" && x.use != nil {
			r.tasks[task] = x.use.name
		}
	case mcpgo.MethodTasksResult, mcpgo.MethodTasksCancel:
		delete(r.tasks, gjson.Get(request.Params, "taskId").Str)
	}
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
	session.Send(x.ctx, x.judged, inputSchema, func(reply mcp.Message) {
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
	x.resent, x.sentIn, x.use = true, nil, nil
	r.mu.Unlock()
	err := mcp.ErrSessionLost
	if !again {
		err = r.reopen(lost)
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
	if r.subscription != nil {
		r.mu.Unlock()
		return
	}
	listen := session.Request(mcpgo.MethodSubscriptionsListen, mcp.Encode(struct {
		Notifications mcpgo.SubscriptionFilter `json:"notifications"`
		Meta          json.RawMessage          `json:"_meta"`
	}{filter, json.RawMessage(request.Identity())}))
	own := &subscription{id: listen.ID, begun: make(chan struct{})}
	own.markBegun = sync.OnceFunc(func() { close(own.begun) })
	r.subscription = own
	session.EndGap()
	r.mu.Unlock()
	ctx, cancel := context.WithCancel(r.life)
	go session.Send(ctx, listen, "", func(reply mcp.Message) {
		cancel()
		// However it ends, the next listing subscribes again. A server that merely has no subscriptions has told all that it ever will.
		r.mu.Lock()
		defer r.mu.Unlock()
		if reply.Error == "" || own.wasAcknowledged {
			session.NoteGap()
		}
		r.subscription = nil
		own.markBegun()
	})
	// A change between the listing and the start of the subscription would be lost.
	select {
	case <-own.begun:
	case <-time.After(subscribeTime):
	}
}

// subscribeTime is how long a listing waits for a server that may never acknowledge the subscription.
const subscribeTime = 250 * time.Millisecond

// subscription is the guard's own. wasAcknowledged belongs to the relay's mu.
type subscription struct {
	id              string
	begun           chan struct{}
	markBegun       func()
	wasAcknowledged bool
}

// isForGuard reports whether a notification belongs to the guard's own subscription.
func (r *relay) isForGuard(notification mcp.Message) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	own := r.subscription
	if own == nil || notification.Meta(mcpgo.MetaKeySubscriptionID).String() != own.id {
		return false
	}
	own.wasAcknowledged = true
	own.markBegun()
	return true
}
