package guard

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"math"
	"strings"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/schemas"
)

// Messages are dealt with in the order in which they came, unless one takes this long. One that is judged
// may wait for a slow rule, or for a list that the server gives only once the host has answered it.
const (
	judgedTurn = 25 * time.Millisecond
	plainTurn  = time.Second
)

// readHost deals with the host's messages until they end, and then calls ended.
func (r *relay) readHost(from io.Reader, ended func(error)) {
	var err error
	var latest mcp.Message
	// The message is handed over beside the iterator, which would hold on to it, however large, until the next one came.
	pull, _ := iter.Pull(func(yield func(struct{}) bool) {
		err = mcp.ReadMessages(from, func(message mcp.Message) {
			latest = message
			yield(struct{}{})
		})
	})
	next := func() (message mcp.Message, ok bool) {
		_, ok = pull()
		message, latest = latest, mcp.Message{}
		return message, ok
	}
	r.takeTurns(next, func() { ended(err) })
}

// takeTurns does the work for each message itself, since handing it to another goroutine would cost more than most work does.
// If some outlasts its turn, a new goroutine takes over the messages that follow.
func (r *relay) takeTurns(next func() (mcp.Message, bool), ended func()) {
	relief := time.AfterFunc(math.MaxInt64, func() { r.takeTurns(next, ended) })
	for message, ok := next(); ok; message, ok = next() {
		work := r.fromHost(message)
		relief.Reset(turnOf(message))
		work()
		if !relief.Stop() {
			return
		}
	}
	relief.Stop()
	ended()
}

func turnOf(message mcp.Message) time.Duration {
	if handlers[message.Method] == nil || message.Method == mcpgo.MethodInitialize || message.Method == mcpgo.MethodServerDiscover {
		return plainTurn
	}
	return judgedTurn
}

// handlers holds what deals with each method that the guard judges. It is filled in init, since the handlers lead back to it.
var handlers map[mcpgo.MCPMethod]func(*relay, *exchange)

func init() {
	handlers = map[mcpgo.MCPMethod]func(*relay, *exchange){
		mcpgo.MethodInitialize:          (*relay).greet,
		mcpgo.MethodServerDiscover:      (*relay).greet,
		mcpgo.MethodToolsCall:           (*relay).call,
		mcpgo.MethodSubscriptionsListen: (*relay).listen,
		mcpgo.MethodPromptsGet:          (*relay).getPrompt,
		mcpgo.MethodResourcesRead:       (*relay).read,
		methodDirectoryRead:             (*relay).readDirectory,
		mcpgo.MethodResourcesSubscribe:  (*relay).useResource,
		mcpgo.MethodTasksResult:         (*relay).useTask,
		mcpgo.MethodCompletionComplete:  (*relay).complete,
		mcpgo.MethodSkillsGet:           (*relay).getSkill,
	}
	for _, kind := range schemas.ListKinds {
		handlers[kind.Method] = func(r *relay, x *exchange) { r.list(x, kind) }
	}
}

// fromHost returns the work that a message calls for. A request is open by then, so a cancellation finds it.
func (r *relay) fromHost(message mcp.Message) (work func()) {
	r.traffic.Add(int64(len(message.Text)))
	r.recordStart(message)
	fault := faultOf(message)
	if fault == nil && message.IsRequest() {
		if x := r.begin(message); x != nil {
			return func() { r.handle(x) }
		}
		fault = mcp.ErrIDInUse
	}
	switch {
	case fault != nil:
		return func() { r.turnAway(message, fault) }
	case message.Method == "":
		return func() { r.answerServer(message) }
	case message.Method == mcpgo.MethodNotificationCancelled:
		return func() { r.cancel(message) }
	}
	return func() { r.pass(message) }
}

// faultOf says why a server might take a message for another than the guard does, or returns nil.
func faultOf(message mcp.Message) error {
	if message.Fault != nil {
		return message.Fault
	}
	if handlers[message.Method] == nil {
		for method := range handlers {
			if strings.EqualFold(strings.TrimSpace(string(message.Method)), string(method)) {
				return fmt.Errorf("the method is a misspelling of %s", method)
			}
		}
		return nil
	}
	if message.ID == "" {
		return fmt.Errorf("%s has no id", message.Method)
	}
	return checkParams(message.Params)
}

// turnAway tells whoever waits that a message from the host was not passed on.
func (r *relay) turnAway(message mcp.Message, fault error) {
	failure := errorReply(cmp.Or(message.ID, "null"), mcpgo.INVALID_REQUEST, fault.Error())
	r.journal.refuseMessage("host", fault)
	switch {
	case r.Observe && message.IsRequest():
		ctx, cancel := context.WithCancel(r.life)
		_, latest := r.sessions()
		latest.Send(ctx, message, "", func(reply mcp.Message) {
			defer cancel()
			r.toHost(cmp.Or(reply.Text, failure.Text))
		})
	case r.Observe:
		r.pass(message)
	case message.ID != "" && message.Method == "":
		// It was the reply to a request of the server's.
		r.answerServer(failure)
	default:
		r.toHost(failure.Text)
	}
}

func (r *relay) handle(x *exchange) {
	if handler := handlers[x.request.Method]; handler != nil {
		handler(r, x)
	} else {
		_, latest := r.sessions()
		r.forward(x, latest, "")
	}
}

// cancel ends a request. The server is told unless it never got the request.
func (r *relay) cancel(notification mcp.Message) {
	r.mu.Lock()
	x := r.open[mcp.IDKey(gjson.Get(notification.Params, "requestId").Raw)]
	r.mu.Unlock()
	if x == nil || !r.finish(x) {
		r.pass(notification)
		return
	}
	r.mu.Lock()
	session := x.sentIn
	r.mu.Unlock()
	if session != nil {
		// The request has ended for the host either way.
		r.post(session, notification, nil)
	}
}

// pass sends the server a message to which the guard awaits no reply. A server that minds its loss fails the request that depends on it.
func (r *relay) pass(message mcp.Message) {
	_, latest := r.sessions()
	r.post(latest, message, nil)
	if message.Method == mcpgo.MethodNotificationInitialized {
		latest.Listen()
	}
}

// post sends such a message, and holds up no other. If it is lost, failed is called unless it is nil.
func (r *relay) post(session *mcp.Session, message mcp.Message, failed func(error)) {
	r.posting.Add(1)
	session.Post(message, func(err error) {
		defer r.posting.Add(-1)
		if err != nil && failed != nil {
			failed(err)
		}
	})
}
