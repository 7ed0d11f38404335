// Package mcp is mcppol's one MCP client. `eval` lists servers with it, and the guard relays a host's messages through it.
//
// A [Dialer] gives a [Conn], over stdio, streamable HTTP or the SSE transport of 2024. A handshake on that gives a
// [Session], to which every message and every [List] belongs. [Inspect] does all of that for a client of its own.
//
// Messages pass as they were written. Only their envelopes are read, and one that two parsers could read differently has a Fault.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// Dialer starts a server, or prepares to reach one. The connection ends with the context at the latest.
type Dialer func(context.Context, Options) (*Conn, error)

// Options say how a connection behaves. Its functions are called concurrently, and must not wait for the server.
type Options struct {
	// Receive is given the server's requests and notifications, and the replies that nobody waits for.
	Receive func(Message)
	// Fault is told of each message that cannot be relied on, before that is handed on.
	Fault func(error)
	// Stderr, if set, is given each line of a program's standard error, with its credentials masked.
	Stderr func(line string)
	// Redactor masks credentials in errors and in standard error. Messages keep theirs.
	Redactor  *secret.Redactor
	UserAgent string
	// FirstID is that of the first request that the connection makes on its own account.
	FirstID int64

	// maxOutput, unless 0, bounds everything that the server writes, message or not.
	maxOutput int64
	// replied, if set, sees each reply before whoever waits for it does.
	replied func(c *Conn, request, reply Message)
}

// transport is what differs between stdio and HTTP.
type transport interface {
	// request sends one, and sees that it is finished.
	request(*call)
	// notify sends a notification or a reply.
	notify(*Session, Message) error
	// listen opens whatever the server needs in order to speak of its own accord.
	listen(*Session)
	// awaitDelivery returns once the server can be presumed to have what was sent. A guess takes as long as patience.
	awaitDelivery(ctx context.Context, patience time.Duration)
	// drain returns once everything that the server sent with its last reply has been read. That may end the connection.
	drain(context.Context)
	// lastWords returns the end of what the server has logged.
	lastWords() string
	close()
}

// Conn is a connection to one server. It is safe for concurrent use.
type Conn struct {
	options   Options
	transport transport
	// life ends with the connection, and its cause says why.
	life context.Context //nolint:containedctx // Streams are read in the background for as long as the connection lasts.
	end  context.CancelCauseFunc

	allowance         allowance
	bytesRead, lastID atomic.Int64

	mu sync.Mutex
	// pending holds the requests that have no reply yet, by the key of their id.
	pending map[string]*call
	// changes counts how often the server has said that each list changed.
	changes map[*schemas.ListKind]int
	// lostBy holds the lists whose request has been answered as if its session were gone.
	lostBy map[*schemas.ListKind]bool
}

func newConn(ctx context.Context, options Options) *Conn {
	c := &Conn{options: options, pending: map[string]*call{}, changes: map[*schemas.ListKind]int{}, lostBy: map[*schemas.ListKind]bool{}}
	c.life, c.end = context.WithCancelCause(ctx)
	c.lastID.Store(options.FirstID - 1)
	return c
}

// Done is closed once the server can no longer be reached.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Err says why that is so, or is nil.
func (c *Conn) Err() error { return context.Cause(c.life) }

// errClosed is the cause with which a connection ends when nothing has gone wrong.
var errClosed = silence{errors.New("the connection was closed")}

// Close ends the sessions, and stops whatever was started.
func (c *Conn) Close() {
	c.transport.close()
	c.end(errClosed)
	c.allowance.close()
}

// call is a request that has been sent.
type call struct {
	Message
	// ctx ends if the caller gives up.
	ctx         context.Context //nolint:containedctx // A call is a request.
	inputSchema string
	done        func(Message)
	finished    atomic.Bool
}

// ErrIDInUse is the fault of a request whose reply could not be told from another's.
var ErrIDInUse = errors.New("the id is that of a request which is still open")

func (c *Conn) send(request *call) {
	key := IDKey(request.ID)
	c.mu.Lock()
	earlier := c.pending[key]
	inUse := earlier != nil && earlier.ctx.Err() == nil
	if !inUse {
		c.pending[key] = request
	}
	c.mu.Unlock()
	switch {
	case inUse:
		c.fail(request, ErrIDInUse)
	case request.ctx.Err() != nil:
		c.fail(request, context.Cause(request.ctx))
	case c.Err() != nil:
		c.fail(request, c.Err())
	case request.session.life.Err() != nil:
		c.fail(request, ErrSessionLost)
	default:
		c.transport.request(request)
	}
}

// awaitReply leaves a call open until its reply comes on a stream that is read elsewhere, or its caller gives up.
func (c *Conn) awaitReply(request *call) {
	context.AfterFunc(request.ctx, func() { c.fail(request, context.Cause(request.ctx)) })
}

func (c *Conn) fail(request *call, fault error) {
	c.finish(request, Message{ID: request.ID, Fault: fault})
}

// finish gives a call its one outcome.
func (c *Conn) finish(request *call, reply Message) {
	if request.finished.Swap(true) {
		return
	}
	c.mu.Lock()
	if key := IDKey(request.ID); c.pending[key] == request {
		delete(c.pending, key)
	}
	c.mu.Unlock()
	// Not every client forgives a server that spells an id otherwise, so the reply has it as it was asked.
	if reply.ID != request.ID && reply.Fault == nil {
		reply = reply.WithID(request.ID)
	}
	if c.options.replied != nil {
		c.options.replied(c, request.Message, reply)
	}
	request.done(reply)
}

// failAll finishes the calls of a session, to which no reply can come any more.
func (c *Conn) failAll(session *Session, fault error) {
	c.mu.Lock()
	open := slices.Collect(maps.Values(c.pending))
	c.mu.Unlock()
	for _, request := range open {
		if request.session == session {
			c.fail(request, fault)
		}
	}
}

// receive takes in one message, in the order of the stream that brought it.
func (c *Conn) receive(message Message) {
	if message.Fault != nil {
		c.options.Fault(message.Fault)
	}
	c.noteChange(string(message.Method))
	// A request from the server has an id of the server's own, which may equal one of ours.
	if message.Method == "" || message.Fault != nil && gjson.Get(message.Text, "result").Exists() {
		if request := c.callOf(message.ID); request != nil {
			c.finish(request, message)
			return
		}
	}
	c.options.Receive(message)
}

func (c *Conn) callOf(id string) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	if request := c.pending[IDKey(id)]; request != nil {
		return request
	}
	return c.pending[numberKey(id)]
}

// noteChange counts a notification that a list has changed. A list that has none of its own is taken to change with any.
func (c *Conn) noteChange(method string) {
	if !strings.HasSuffix(method, "/list_changed") {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, kind := range schemas.ListKinds {
		if kind.Changed == "" || kind.Changed == method {
			c.changes[kind]++
		}
	}
}

func (c *Conn) changesOf(kind *schemas.ListKind) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.changes[kind]
}

// metered is a stream from the server. Its errors are of the type broken, but for io.EOF and that of too much output.
type metered struct {
	from io.Reader
	conn *Conn
}

// broken is a failure of the connection, as opposed to a fault in what came over it.
type broken struct{ error }

func (m metered) Read(into []byte) (int, error) {
	n, err := m.from.Read(into)
	if limit := m.conn.options.maxOutput; limit > 0 && m.conn.bytesRead.Add(int64(n)) > limit {
		return 0, fmt.Errorf("the server's output adds up to more than the limit of %d MiB", limit>>20)
	}
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	return n, broken{err}
}

// isFault reports whether the reading of a stream ended because of what was in it.
func isFault(err error) bool {
	_, isBroken := errors.AsType[broken](err)
	return err != nil && !isBroken
}
