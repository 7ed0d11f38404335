package guard

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors"
)

// exchange is a request, the host's or the guard's own, that has no answer yet.
type exchange struct {
	request collectors.Message
	key     string
	own     bool
	// ctx ends when the exchange does.
	ctx    context.Context //nolint:containedctx // An exchange is a request.
	cancel context.CancelFunc

	// The rest belongs to the relay's mu. sent is set while the server owes a reply, in the session of that number.
	sent    bool
	session int
	// replies is set if the guard reads the reply, which otherwise goes straight to the host.
	replies chan collectors.Message
	// resent marks one that has outlived a session.
	resent bool
}

// begin opens an exchange. It returns nil if the id is in use.
func (r *relay) begin(ctx context.Context, request collectors.Message, own bool) *exchange {
	x := &exchange{request: request, key: keyOf(request.ID), own: own}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open[x.key] != nil {
		return nil
	}
	x.ctx, x.cancel = context.WithCancel(ctx)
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
func (r *relay) answer(x *exchange, text string) {
	r.writing.Lock()
	defer r.writing.Unlock()
	if r.finish(x) {
		r.write(text)
	}
}

func (r *relay) fail(x *exchange, cause error) {
	r.answer(x, replyText(x.request.ID, "error", errorObject(internalError, cause.Error())))
}

func (r *relay) wasSent(x *exchange) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return x.sent
}

func (r *relay) openForHost() (open []*exchange) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, x := range r.open {
		if !x.own {
			open = append(open, x)
		}
	}
	return open
}

// owesHost reports whether the host waits for a reply. That to a subscription comes only when the server ends.
func (r *relay) owesHost() bool {
	for _, x := range r.openForHost() {
		if x.request.Method != methodListen {
			return true
		}
	}
	return false
}

// forward sends a request to the server, whose reply then goes to the host untouched.
func (r *relay) forward(x *exchange, inputSchema string) { r.post(x, inputSchema, nil) }

// post sends a request to the server, unless it has been cancelled.
func (r *relay) post(x *exchange, inputSchema string, replies chan collectors.Message) {
	r.mu.Lock()
	isOpen := r.open[x.key] == x
	x.sent, x.session, x.replies = isOpen, r.sessions, replies
	r.mu.Unlock()
	if isOpen {
		r.send(x.ctx, x.request, inputSchema)
	}
}

// submit sends a request to the server, and returns what waits for the reply.
func (r *relay) submit(x *exchange) (await func() (collectors.Message, error)) {
	replies := make(chan collectors.Message, 1)
	r.post(x, "", replies)
	return func() (collectors.Message, error) {
		select {
		case reply := <-replies:
			return reply, reply.Fault
		case <-x.ctx.Done():
			return collectors.Message{}, context.Cause(x.ctx)
		}
	}
}

// serverError is the error object with which the server answered the guard's own request.
type serverError string

func (e serverError) code() int64 { return gjson.Get(string(e), "code").Int() }
func (e serverError) Error() string {
	return fmt.Sprintf("the server answered with error %d", e.code())
}

// ask makes a request on the guard's own account, and returns its result.
func (r *relay) ask(ctx context.Context, method, params string) (string, error) {
	return r.start(ctx, method, params)()
}

// start sends a request on the guard's own account, and returns what waits for its result.
func (r *relay) start(ctx context.Context, method, params string) (await func() (string, error)) {
	r.mu.Lock()
	r.ownCount++
	id := quoted(r.ownPrefix + strconv.Itoa(r.ownCount))
	r.mu.Unlock()
	text := `{"jsonrpc":"2.0","id":` + id + `,"method":` + quoted(method) + `,"params":` + params + `}`
	x := r.begin(ctx, collectors.Message{Text: text, ID: id, Method: method, Params: params}, true)
	if x == nil {
		return func() (string, error) { return "", errIDInUse }
	}
	awaitReply := r.submit(x)
	return func() (string, error) {
		defer r.finish(x)
		reply, err := awaitReply()
		if err == nil && reply.Error != "" {
			err = serverError(reply.Error)
		}
		return reply.Result, err
	}
}

// bounded returns a context for what the guard asks on its own account.
func (r *relay) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, r.timeout, fmt.Errorf("the server did not answer within %s; raise --timeout if it is slow", r.timeout))
}

// Receive takes a message from the server. It never writes to the server, which may itself be waiting to be read.
func (r *relay) Receive(message collectors.Message) {
	if message.Fault != nil && message.Text != "" {
		r.journal.refuseMessage("server", message.Fault)
	}
	if message.Method != "" {
		r.noteChange(message.Method)
	}
	if r.isForGuard(message) {
		return
	}
	if message.Method != "" && (message.Fault == nil || r.Observe) {
		r.toHost(message.Text)
		return
	}
	x, replies := r.claim(message)
	switch {
	case x == nil && r.Observe && message.Text != "":
		r.toHost(message.Text)
	case x == nil:
		// The host might take it for the reply to a request that the guard answers.
	case replies != nil:
		replies <- message
	case message.Fault == nil || r.Observe && message.Text != "":
		r.answer(x, message.Text)
	case errors.Is(message.Fault, collectors.ErrSessionLost):
		go r.resend(x)
	default:
		r.journal.tell("%.200s failed: %v", x.request.Method, message.Fault)
		r.fail(x, message.Fault)
	}
}

// claim returns the exchange that a reply is the first to answer, or nil.
func (r *relay) claim(reply collectors.Message) (*exchange, chan collectors.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	x := r.open[keyOf(reply.ID)]
	// A request from the server has an id of the server's own, which may equal one of the host's.
	if x == nil || !x.sent || reply.Method != "" && !gjson.Get(reply.Text, "result").Exists() {
		return nil, nil
	}
	x.sent = false
	return x, x.replies
}

// resend deals with a request afresh in a new session, since the server did not act on it.
func (r *relay) resend(x *exchange) {
	r.mu.Lock()
	session, again := x.session, x.resent
	x.resent = true
	r.mu.Unlock()
	err := collectors.ErrSessionLost
	if !again {
		err = r.reopen(x.ctx, session)
	}
	if err != nil {
		r.fail(x, err)
		return
	}
	r.handle(x)
}
