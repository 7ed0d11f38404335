package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/schemas"
)

// Session is what one handshake has opened. What a server lists holds for one session only, so a message is
// sent in its own session or not at all. It is safe for concurrent use.
type Session struct {
	conn *Conn
	// Handshake is the initialize or server/discover that opened it.
	Handshake Message
	// answered is closed once reply is set.
	answered chan struct{}
	reply    Message

	life context.Context //nolint:containedctx // Its streams are read in the background.
	end  context.CancelFunc

	// opening is held while a message that nothing may overtake is being posted.
	opening sync.RWMutex
	mu      sync.Mutex
	// id and revision name it in HTTP requests, and endpoint is where the old transport takes its messages.
	id, revision, endpoint string
	listening              bool

	// gaps counts the times at which news of a change may have been lost. isDeaf is set while the stream that brings it is broken.
	gaps   atomic.Int64
	isDeaf atomic.Bool
}

// NoteGap keeps the session's lists stale until [Session.EndGap], since the server may change without being heard.
func (s *Session) NoteGap() { s.isDeaf.Store(true) }

// EndGap says that the server can be heard again. What was listed before that stays stale.
func (s *Session) EndGap() {
	if s.isDeaf.Load() {
		s.gaps.Add(1)
		s.isDeaf.Store(false)
	}
}

// HasEnded reports whether the session is of no more use.
func (s *Session) HasEnded() bool { return s.life.Err() != nil }

// Sessionless returns the session of the messages that come before any handshake.
func (c *Conn) Sessionless() *Session {
	s := &Session{conn: c, answered: make(chan struct{})}
	s.life, s.end = context.WithCancel(c.life)
	return s
}

// Open sends a handshake, and returns at once. Messages may follow it before [Session.Await] has its reply.
func (c *Conn) Open(ctx context.Context, handshake Message) *Session {
	s := c.Sessionless()
	s.Handshake = handshake
	ctx, release := c.bound(ctx)
	s.Send(ctx, handshake, "", func(reply Message) {
		release()
		s.mu.Lock()
		s.reply = reply
		if handshake.Method == mcpgo.MethodInitialize {
			s.revision = gjson.Get(reply.Result, "protocolVersion").Str
		}
		s.mu.Unlock()
		close(s.answered)
	})
	return s
}

// Discover opens a stateless session on the connection's own account, for a client whose [Message.Identity] is given.
func (c *Conn) Discover(ctx context.Context, identity string) (*Session, error) {
	return c.shakeHands(ctx, mcpgo.MethodServerDiscover, listParams("", identity))
}

func (c *Conn) shakeHands(ctx context.Context, method mcpgo.MCPMethod, params string) (s *Session, err error) {
	for attempt := 0; attempt == 0 || attempt <= maxReissues && errors.Is(err, errBrokenOff); attempt++ {
		s = c.Open(ctx, newRequest(c.lastID.Add(1), method, params))
		if _, err = s.Await(); err != nil {
			s.End()
		}
	}
	return s, err
}

// Await returns the reply to the handshake, and an error unless that has a result.
func (s *Session) Await() (Message, error) {
	<-s.answered
	return s.reply, s.conn.failureOf(s.reply)
}

// Result is that of the handshake. Call it once the session is open.
func (s *Session) Result() string { return s.reply.Result }

// IsStateless reports whether the session is of the revision that opens with server/discover.
func (s *Session) IsStateless() bool { return s.Handshake.Method == mcpgo.MethodServerDiscover }

// ClientName is the name that the client gave itself.
func (s *Session) ClientName() string {
	if s.IsStateless() {
		return s.Handshake.Meta(mcpgo.MetaKeyClientInfo).Get("name").Str
	}
	return gjson.Get(s.Handshake.Params, "clientInfo.name").Str
}

// Advertises reports whether the server has said that it has a list.
func (s *Session) Advertises(kind *schemas.ListKind) bool {
	return s.capability(kind).Type != gjson.Null
}

// AnnouncesChanges reports whether the server has said that it tells when a list changes.
func (s *Session) AnnouncesChanges(kind *schemas.ListKind) bool {
	return s.capability(kind).Get("listChanged").Bool()
}

func (s *Session) capability(kind *schemas.ListKind) gjson.Result {
	path := "capabilities."
	if kind.Extension {
		path += "extensions."
	}
	return gjson.Get(s.Result(), path+gjson.Escape(kind.Capability))
}

// Send passes a request on. If that is a tools/call, inputSchema is its tool's, which may put arguments in headers.
// done is called once, with the reply or with a Fault in its place, and must not wait for the server. End the context after that.
func (s *Session) Send(ctx context.Context, request Message, inputSchema string, done func(Message)) {
	request.session = s
	s.conn.send(&call{Message: request, ctx: ctx, inputSchema: inputSchema, done: done})
}

// Notify passes on a notification, or a reply to the server's own request.
func (s *Session) Notify(message Message) error { return s.conn.transport.notify(s, message) }

// Post is [Session.Notify] for one who cannot wait for a network. It calls done with the outcome.
func (s *Session) Post(message Message, done func(error)) {
	if _, isRemote := s.conn.transport.(*overHTTP); isRemote && message.Method != mcpgo.MethodNotificationInitialized {
		go func() { done(s.Notify(message)) }()
	} else {
		done(s.Notify(message))
	}
}

// Listen lets the server speak of its own accord, for as long as the session lasts.
func (s *Session) Listen() {
	s.mu.Lock()
	already := s.listening
	s.listening = true
	s.mu.Unlock()
	if !already {
		s.conn.transport.listen(s)
	}
}

// maxReissues is how often a request of our own is made again after its reply has broken off.
const maxReissues = 2

// call makes a request on the connection's own account, which must be safe to repeat, and returns its result.
func (s *Session) call(ctx context.Context, method mcpgo.MCPMethod, params string) (result string, err error) {
	ctx, release := s.conn.bound(ctx)
	defer release()
	for attempt := 0; attempt == 0 || attempt <= maxReissues && errors.Is(err, errBrokenOff); attempt++ {
		replies := make(chan Message, 1)
		// A write to a server that does not read must not outlast the context.
		go s.Send(ctx, s.Request(method, params), "", func(reply Message) { replies <- reply })
		reply := <-replies
		result, err = reply.Result, s.conn.failureOf(reply)
	}
	return result, err
}

// Repeat makes a request of an earlier session again, on the connection's own account.
func (s *Session) Repeat(ctx context.Context, request Message) error {
	_, err := s.call(ctx, request.Method, request.Params)
	return err
}

// Request returns one that has an id of the connection's own.
func (s *Session) Request(method mcpgo.MCPMethod, params string) Message {
	return newRequest(s.conn.lastID.Add(1), method, params)
}

// bound returns a context that ends with the connection too.
func (c *Conn) bound(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.life, func() { cancel(c.Err()) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// End has every later request fail with [ErrSessionLost], unsent. Those under way may still be answered.
func (s *Session) End() { s.end() }

// Reopen returns a session in place of one that the server has forgotten, which then ends.
func (s *Session) Reopen(ctx context.Context) (*Session, error) {
	next, err := s.conn.shakeHands(ctx, s.Handshake.Method, s.Handshake.Params)
	if err == nil {
		err = next.confirm()
	}
	if err != nil {
		return nil, fmt.Errorf("opening a new session: %w", err)
	}
	s.End()
	s.mu.Lock()
	wasListening := s.listening
	s.mu.Unlock()
	if wasListening {
		next.Listen()
	}
	return next, nil
}

// confirm ends a handshake of our own. A server that minds not hearing this will refuse the lists, with a better reason.
func (s *Session) confirm() error {
	if s.IsStateless() {
		return nil
	}
	if err := s.Notify(Notification(mcpgo.MethodNotificationInitialized, nil)); web.IsFatal(err) {
		return err
	}
	return nil
}
