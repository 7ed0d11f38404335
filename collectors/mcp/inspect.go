package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/listing"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/schemas"
)

const (
	// unadvertisedPatience is how long a fast server may take over a list that it did not advertise.
	unadvertisedPatience = 1200 * time.Millisecond
	// lateChange is how long a server that has announced a change too late to be asked is given to do so again.
	lateChange = time.Second
)

// Inspection says how to list a server.
type Inspection struct {
	// Client is who the server is told that it is talking to. The zero value is mcppol itself.
	Client      Client
	Timeout     time.Duration
	Redactor    *secret.Redactor
	Logger      hclog.Logger
	KeepReplies bool
	// Answered, if set, is called when the server has answered a handshake.
	Answered func()
}

// Inspect asks a server for every list, advertised or not, over as many connections as that takes. What it could not see, and why, is a fact too.
func Inspect(ctx context.Context, dial Dialer, inspection Inspection) schemas.Surface {
	inspection.Client = inspection.Client.complete()
	timedOut := silence{fmt.Errorf("timed out after %s; raise --timeout if the server is slow", inspection.Timeout)}
	ctx, cancel := context.WithTimeoutCause(ctx, inspection.Timeout, timedOut)
	defer cancel()
	in := &inspector{Inspection: inspection, dial: dial, unanswered: map[*schemas.ListKind]bool{}, renewed: map[*schemas.ListKind]bool{}}
	if !in.Client.Discovers {
		in.era = initializeOnly
	}
	defer in.hangUp() //nolint:errcheck // Only a listing that has already failed leaves a connection open.

	err := in.connect(ctx)
	if isSilence(err) {
		return schemas.Surface{State: schemas.Absent, Reason: "no MCP server answered: " + in.Redactor.Text(err.Error())}
	}
	var surface schemas.Surface
	if err == nil {
		surface, err = in.listUntilSettled(ctx)
	}
	if err != nil {
		return schemas.Surface{State: schemas.Failed, Reason: in.Redactor.Text(err.Error())}
	}
	return surface
}

type inspector struct {
	Inspection
	dial Dialer
	// conn and session are nil while there is none.
	conn    *Conn
	session *Session

	// The rest is what the server has shown of itself so far.
	era era
	// mixedEras marks a stateless session whose server was sent initialize as well.
	mixedEras     bool
	announcesLate bool
	// unanswered holds the lists that are not asked for again, and renewed those for which a new session was tried.
	unanswered, renewed map[*schemas.ListKind]bool
	// slowest is the longest that an advertised list has taken.
	slowest time.Duration

	mu sync.Mutex
	// results holds the result of each request on the current connection, by its id.
	results  map[string]string
	evidence []schemas.Exchange
}

// errStartOver means that the lists must be asked for again, in a new session.
var errStartOver = errors.New("the session is of no more use")

// listUntilSettled returns a listing during which the server announced no change.
func (in *inspector) listUntilSettled(ctx context.Context) (schemas.Surface, error) {
	for rounds := 0; rounds < MaxRounds; {
		session, lists, err := in.round(ctx)
		if errors.Is(err, errStartOver) {
			continue
		}
		if err == nil {
			err = in.settle(ctx, lists)
		}
		if err != nil {
			return schemas.Surface{}, err
		}
		if !anyChanged(lists) {
			return in.surface(session, lists)
		}
		rounds++
	}
	return schemas.Surface{}, fmt.Errorf("the server said that its lists changed during each of %d listings, so none can be relied on", MaxRounds)
}

func anyChanged(lists []*List) bool {
	return slices.ContainsFunc(lists, func(l *List) bool { return l.HasChanged() })
}

func (in *inspector) surface(session *Session, lists []*List) (schemas.Surface, error) {
	surface, err := session.Surface(lists, in.Redactor)
	for _, l := range lists {
		if failure := gjson.Parse(l.Declined); err == nil && failure.Exists() && failure.Get("code").Int() != mcpgo.METHOD_NOT_FOUND {
			l.Kind.In(&surface).Refused = fmt.Sprintf("error %d: %.200s", failure.Get("code").Int(), in.Redactor.Text(failure.Get("message").Str))
		}
	}
	for _, kind := range schemas.ListKinds {
		switch {
		case kind.In(&surface) != nil:
		case kind.Extension:
			*kind.Of(&surface) = &schemas.List{Items: []schemas.Definition{}}
		default:
			surface.Unanswered = append(surface.Unanswered, string(kind.Method))
		}
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	surface.Evidence = slices.Clone(in.evidence)
	return surface, err
}

// round asks for each list once. The advertised ones go first, since asking for another may hang or kill the server.
func (in *inspector) round(ctx context.Context) (first *Session, lists []*List, _ error) {
	if err := in.connect(ctx); err != nil {
		return nil, nil, fmt.Errorf("connecting again: %w", err)
	}
	first = in.session
	for _, kind := range schemas.ListKinds {
		if !first.owes(kind) {
			continue
		}
		began := time.Now()
		l, err := in.list(ctx, kind)
		if err != nil {
			return nil, nil, err
		}
		lists = append(lists, l)
		in.slowest = max(in.slowest, time.Since(began))
	}
	for _, kind := range schemas.ListKinds {
		// No host asks for the list of an extension that the server does not advertise.
		if first.owes(kind) || kind.Extension || in.unanswered[kind] {
			continue
		}
		l, err := in.listUnadvertised(ctx, kind)
		switch {
		case err == nil:
			lists = append(lists, l)
		case errors.Is(err, errNoAnswer):
			in.unanswered[kind] = true
		default:
			return nil, nil, err
		}
	}
	apps, err := in.apps(ctx, lists)
	return first, append(lists, apps), err
}

func (in *inspector) apps(ctx context.Context, lists []*List) (*List, error) {
	var tools []schemas.Definition
	if i := slices.IndexFunc(lists, func(l *List) bool { return l.Kind == schemas.Tools }); i >= 0 {
		tools = lists[i].Entries
	}
	if len(AppsNamedBy(tools)) == 0 {
		return &List{Stamp: Stamp{Kind: schemas.Apps}, Entries: []schemas.Definition{}}, nil
	}
	if err := in.connect(ctx); err != nil {
		return nil, fmt.Errorf("connecting again: %w", err)
	}
	apps, err := in.session.readApps(ctx, tools)
	return apps, in.withLastWords(err)
}

// owes reports whether the server must answer for a list. One that advertises nothing is still expected to have tools.
func (s *Session) owes(kind *schemas.ListKind) bool {
	return s.Advertises(kind) || kind == schemas.Tools && !slices.ContainsFunc(schemas.ListKinds, s.Advertises)
}

var errNoAnswer = errors.New("the server does not answer for the list")

func (in *inspector) listUnadvertised(ctx context.Context, kind *schemas.ListKind) (*List, error) {
	if err := in.connect(ctx); isSilence(err) {
		return nil, errNoAnswer
	} else if err != nil {
		return nil, fmt.Errorf("connecting again: %w", err)
	}
	patience := unadvertisedPatience
	if len(in.unanswered) > 0 {
		// A server that has ignored one list most likely ignores them all.
		patience /= 2
	}
	asking, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	timer := time.AfterFunc(min(max(patience, 3*in.slowest), in.Timeout/5), func() { giveUp(errImpatient) })
	defer timer.Stop()
	l, err := in.list(web.WhenHeard(asking, func() { timer.Stop() }), kind)
	if _, ignored := errors.AsType[unanswered](err); ignored {
		return nil, errNoAnswer
	}
	return l, err
}

func (in *inspector) list(ctx context.Context, kind *schemas.ListKind) (*List, error) {
	l, err := in.session.List(ctx, kind, in.session.Handshake.Identity())
	refused, isRefusal := asRefusal(err)
	switch {
	case err == nil:
		return l, nil
	case errors.Is(err, ErrSessionLost) && !in.renewed[kind]:
		in.renewed[kind] = true
		in.session.End()
		return nil, errStartOver
	case isRefusal && in.mixedEras && refused.code != mcpgo.METHOD_NOT_FOUND:
		// A server of both eras may have been tied to the earlier one by initialize.
		return nil, cmp.Or(in.hangUp(), errStartOver)
	}
	return nil, fmt.Errorf("%s: %w", kind.Method, in.withLastWords(err))
}

// settle waits for a change that the server is about to announce. It closes the connection, unless the server has and can still be asked.
func (in *inspector) settle(ctx context.Context, lists []*List) error {
	if in.conn == nil || anyChanged(lists) {
		return nil
	}
	if in.announcesLate {
		// This time its input stays open, so that it can be asked again.
		for waited := time.Duration(0); waited < lateChange && !anyChanged(lists) && web.Pause(ctx, inTransit); {
			waited += inTransit
		}
	} else {
		in.conn.transport.drain(ctx)
		in.announcesLate = anyChanged(lists) && in.conn.Err() != nil
	}
	if anyChanged(lists) && in.conn.Err() == nil {
		return nil
	}
	return in.hangUp()
}

// hangUp closes the connection, and returns anything that the server did wrong on it.
func (in *inspector) hangUp() error {
	if in.conn == nil {
		return nil
	}
	fault := in.conn.Err()
	in.conn.Close()
	in.conn, in.session, in.mixedEras = nil, nil, false
	if isSilence(fault) {
		return nil
	}
	return fault
}

// redial connects as a client that answers the server itself, and for which any fault spoils the connection.
func (in *inspector) redial(ctx context.Context) error {
	if err := in.hangUp(); err != nil {
		return err
	}
	in.mu.Lock()
	in.results = map[string]string{}
	in.mu.Unlock()
	// A program may speak before the dialer has returned.
	var conn *Conn
	dialed := make(chan struct{})
	defer close(dialed)
	conn, err := in.dial(ctx, Options{
		Redactor: in.Redactor, UserAgent: in.Client.UserAgent, FirstID: 1, maxOutput: maxOutput, replied: in.record,
		Receive: func(message Message) {
			<-dialed
			in.receive(conn, message)
		},
		Fault: func(fault error) {
			<-dialed
			conn.end(fault)
		},
	})
	in.conn = conn
	return err
}

func (in *inspector) receive(conn *Conn, message Message) {
	if message.IsRequest() && message.Fault == nil {
		// If this fails, a server that needed the answer will fail the list that waits on it.
		_ = conn.transport.notify(message.session, in.Client.answer(message))
		return
	}
	in.mu.Lock()
	first, wasAnswered := in.results[numberKey(message.ID)]
	in.mu.Unlock()
	if wasAnswered && unlessNull(message.Result) != "" && message.Result != first {
		// A host that finds fault with the first reply would take this one.
		conn.end(errors.New("the server gave two different replies to one request"))
	}
}

// record keeps a reply as evidence.
func (in *inspector) record(conn *Conn, request, reply Message) {
	status, text := "ok", reply.Result
	refused, isRefusal := asRefusal(conn.failureOf(reply))
	switch {
	case isRefusal && refused.code == 0 && refused.status != 0:
		status, text = strconv.Itoa(refused.status), refused.words
	case isRefusal:
		status, text = fmt.Sprintf("error %d", refused.code), refused.words
	case reply.Fault != nil:
		return
	case reply.status != 0:
		status = strconv.Itoa(reply.status)
	}
	if err := conn.allowance.hold(conn.life, len(reply.Text)); err != nil {
		return
	}
	in.Logger.Debug("reply", "method", request.Method, "status", status, "bytes", len(text))
	exchange := listing.Exchange(string(request.Method), status, in.Redactor.JSON(text), in.KeepReplies)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.results[request.ID] = reply.Result
	in.evidence = append(in.evidence, exchange)
}

// withLastWords adds to a silence what the server last said on its standard error.
func (in *inspector) withLastWords(err error) error {
	if !isSilence(err) || in.conn == nil {
		return err
	}
	said := in.Redactor.Text(in.conn.transport.lastWords())
	if said == "" {
		return err
	}
	in.Logger.Debug("the server's standard error", "tail", schemas.Escape(said))
	lines := strings.Split(said, "\n")
	// A stack trace usually follows the line that names the cause.
	for _, line := range slices.Backward(lines) {
		if strings.Contains(strings.ToLower(line), "error") && !strings.HasPrefix(line, " ") {
			return fmt.Errorf("%w; it said: %.300s", err, line)
		}
	}
	return fmt.Errorf("%w; it said: %.300s", err, lines[len(lines)-1])
}
