// Package guard relays messages between a host and one server, and keeps from the host whatever the gate refuses.
//
//	host.go     takes each message from the host, and decides who deals with it
//	server.go   forwards requests, and brings back their replies
//	unasked.go  decides on what the server says or asks of its own accord
//	session.go  passes the host's handshake on, judges the answer, and replaces a session that is lost
//	lists.go    keeps the lists fresh, and answers the host's requests for them
//	refuse.go   tells the host why the server was not started
//	verdict.go  has the gate judge a session and its lists, and tells the host of changes
//	uses.go     decides on calls and prompts
//	reads.go    decides on resources, apps and skills, and holds what comes back to their approval
//
// The host never gets a list from the server: the guard fetches it under ids of its own, and answers from what was judged.
// A request that the guard judges is sent in the session whose lists it was judged by, or not at all.
package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/schemas"
)

const (
	defaultTimeout = 30 * time.Second
	// lastReplies is how long open requests may still be answered once the host's input has ended.
	lastReplies = 2 * time.Second
	// watchInterval is how often an idle guard looks for new terms.
	watchInterval = 500 * time.Millisecond
)

// errHostLeft is the ordinary end.
var errHostLeft = errors.New("the host has gone")

// Options are what the guard needs beside the request.
type Options struct {
	FromHost       io.Reader
	ToHost, Stderr io.Writer
	// Observe has everything judged and reported, and nothing blocked.
	Observe bool
	// Log names the file to which decisions are appended, or is "".
	Log string
	// LogLimit, unless 0, is the size at which the log is begun afresh.
	LogLimit int64
	// Tidy, if set, is called in the first quiet moment after a new verdict or large messages, which leave much garbage.
	Tidy func()
}

// relay stands between one host and one server.
type relay struct {
	Options
	gate       *gate.Guard
	connection *collectors.Connection
	journal    *journal
	// recordStart writes the line about the start, once. That waits for the first message, in which the host gives its name.
	recordStart func(first mcp.Message)
	// timeout bounds what the guard asks of the server on its own account.
	timeout time.Duration
	life    context.Context //nolint:containedctx // It is the guard's, which outlasts any call.
	end     context.CancelCauseFunc

	// Each of these keeps one thing from being done twice at once.
	writing, judging, greeting sync.Mutex

	mu sync.Mutex
	// open holds the host's requests that have no answer yet, by the key of their id.
	open map[string]*exchange
	// session is the one that has been opened, or nil. latest is the one in which the host now speaks, which may still be opening.
	session, latest *mcp.Session
	// opening is closed once the host's latest handshake has been answered.
	opening chan struct{}
	// subscription is the guard's own, or nil.
	subscription *subscription
	lists        map[*schemas.ListKind]*listState
	verdict      *verdict
	// standing holds the requests whose effect lasts for a session, so that they can be made again in the next.
	standing map[string]mcp.Message
	// nextReopening is when a lost session may next be replaced for their sake alone.
	nextReopening time.Time
	// asked holds the server's requests that the host has yet to answer, by the key of the id that the host was given.
	asked map[string]question
	// tasks holds the tool of each task that an allowed call has begun.
	tasks map[string]string

	// traffic counts the bytes that have passed, calls the calls that were sent, and posting the messages that are on their way.
	traffic, calls, posting atomic.Int64
}

// Run guards the request's server until the host or the server ends. Nothing that it started outlives it.
func Run(ctx context.Context, request gate.Request, options Options) error {
	r, err := start(ctx, request, options)
	if err != nil {
		refuseToStart(ctx, options, err)
		return err
	}
	return r.run()
}

func start(ctx context.Context, request gate.Request, options Options) (*relay, error) {
	g, err := gate.OpenGuard(ctx, request)
	if err != nil {
		return nil, err
	}
	journal, err := openJournal(options, g.Name(), g.Inputs())
	if err != nil {
		return nil, err
	}
	r := &relay{
		Options: options, gate: g, journal: journal, timeout: cmp.Or(request.Timeout, defaultTimeout),
		open: map[string]*exchange{}, lists: map[*schemas.ListKind]*listState{},
		standing: map[string]mcp.Message{}, asked: map[string]question{}, tasks: map[string]string{},
	}
	for _, kind := range schemas.ListKinds {
		r.lists[kind] = &listState{fetching: make(chan struct{}, 1)}
	}
	r.life, r.end = context.WithCancelCause(ctx)
	connection, refusals, err := g.Connect(r.life, mcp.Options{
		Receive: r.fromServer, Fault: func(fault error) { journal.refuseMessage("server", fault) }, Stderr: journal.echo,
		// Some servers take only numbers, and no host counts this far.
		FirstID: 1<<30 + rand.Int64N(1<<29), UserAgent: "mcppol", //nolint:gosec // It need not be secret.
	}, options.Observe)
	start := g.Started()
	if len(refusals) > 0 {
		journal.record(decision{method: "start", outcome: refused, refusals: refusals, start: describe(start, "")})
	}
	var once sync.Once
	r.recordStart = func(first mcp.Message) {
		once.Do(func() {
			host := cmp.Or(gjson.Get(first.Params, "clientInfo.name").Str, first.Meta(mcpgo.MetaKeyClientInfo).Get("name").Str)
			journal.record(decision{method: "start", outcome: allowed, start: describe(start, host)})
		})
	}
	if err != nil {
		r.end(err)
		r.journal.close()
		return nil, err
	}
	for _, refusal := range refusals {
		r.journal.tell("would not start it: %s", explained(refusal))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.connection, r.latest = connection, connection.Sessionless()
	return r, nil
}

// connected returns nil while a server speaks before its start has been completed.
func (r *relay) connected() *collectors.Connection {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.connection
}

func (r *relay) run() error {
	defer r.journal.close()
	defer r.recordStart(mcp.Message{})
	defer r.connection.Close()
	go r.readHost(r.FromHost, r.windDown)
	go r.watch()
	select {
	case <-r.life.Done():
	case <-r.connection.Done():
		r.serverGone(r.connection.Err())
	}
	cause := context.Cause(r.life)
	if errors.Is(cause, errHostLeft) {
		return nil
	}
	return fmt.Errorf("%s: %w", r.gate.Name(), cause)
}

// windDown ends the guard once the host's input has ended, or failed.
func (r *relay) windDown(err error) {
	if err != nil {
		r.end(fmt.Errorf("the host's input: %w", err))
		return
	}
	deadline := time.Now().Add(lastReplies)
	for (r.owesHost() || r.posting.Load() > 0) && time.Now().Before(deadline) {
		time.Sleep(5 * time.Millisecond)
	}
	// A reply may be on its way out. If the host no longer reads, that is given up at the deadline.
	giveUp := time.AfterFunc(time.Until(deadline), func() { r.end(errHostLeft) })
	defer giveUp.Stop()
	r.writing.Lock()
	defer r.writing.Unlock()
	r.end(errHostLeft)
}

// toHost writes one message.
func (r *relay) toHost(text string) {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.write(text)
}

func (r *relay) write(text string) {
	r.traffic.Add(int64(len(text)))
	if _, err := io.WriteString(r.ToHost, text+"\n"); err != nil {
		r.end(errHostLeft)
	}
}

// serverGone fails the host's open requests, and ends the guard.
func (r *relay) serverGone(cause error) {
	// A host that does not read must not keep the guard from ending.
	giveUp := time.AfterFunc(lastReplies, func() { r.end(cause) })
	defer giveUp.Stop()
	go func() {
		for _, x := range r.openRequests() {
			r.fail(x, cause)
		}
		r.end(cause)
	}()
	<-r.life.Done()
}
