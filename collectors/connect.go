package collectors

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"mcppol.dev/mcppol/collectors/internal/jsontree"
	"mcppol.dev/mcppol/collectors/internal/link"
	"mcppol.dev/mcppol/collectors/internal/listing"
	"mcppol.dev/mcppol/schemas"
)

// Message is one JSON-RPC message, of which only the envelope has been read.
// One whose envelope two parsers could read differently has a Fault.
type Message = link.Message

// ErrSessionLost is the Fault that answers a request whose HTTP session the server has forgotten. A new initialize opens another.
var ErrSessionLost = link.ErrSessionLost

// ReadMessages hands each message of a stdio stream to take, in order. It returns nil at the end of the stream.
func ReadMessages(from io.Reader, take func(Message)) error { return link.ReadLines(from, take) }

// Peer is whoever holds a [Connection]. Its methods are called concurrently, and are given no credential but in a message.
type Peer interface {
	// Receive is given each message from the server, and a Fault in place of each reply that will not come.
	Receive(Message)
	// Stderr is given each line of the server's standard error.
	Stderr(line string)
	// End is told why the server can no longer be reached.
	End(error)
}

// Connection is a session with a server, in which someone else does the talking. It is safe for concurrent use.
type Connection struct {
	link link.Link
	// started is the visit that admitted the server.
	started *visit

	mu sync.Mutex
	// reading is the visit that makes facts under the latest lock. declared is set once it has read the declaration.
	reading  *visit
	declared bool
}

// Connect admits a server as [Collector.Server] does, and starts or contacts it. An unpinned package is started at its approved release.
func (c *Collector) Connect(ctx context.Context, s Server, peer Peer) (*Connection, error) {
	v := c.newVisit(s)
	v.keepsApproved = true
	connection := &Connection{started: v, reading: v}
	if refusal := v.admit(ctx); refusal != nil {
		v.close()
		return nil, errors.New(refusal.Reason)
	}
	if err := connection.open(ctx, peer); err != nil {
		v.close()
		return nil, connection.redacted(err)
	}
	return connection, nil
}

// chiefLaunch is the entry as the first of its hosts reads it.
func (s Server) chiefLaunch() schemas.Launch {
	if len(s.Views) > 0 && s.Views[0].Launch != nil {
		return *s.Views[0].Launch
	}
	return s.Launch
}

func (c *Connection) open(ctx context.Context, peer Peer) error {
	v := c.started
	options := link.Options{
		Receive: func(message Message) {
			if !errors.Is(message.Fault, ErrSessionLost) {
				message.Fault = c.redacted(message.Fault)
			}
			peer.Receive(message)
		},
		Stderr: func(line string) { peer.Stderr(c.Redact(line)) },
		End:    func(err error) { peer.End(c.redacted(err)) },
	}
	launch := v.spec.chiefLaunch()
	if launch.URL != "" {
		if err := v.connect(launch); err != nil {
			return err
		}
		c.link = link.HTTP(link.Remote{Address: v.remote.address, Client: v.remote.client, Advice: v.remote.session.Advice}, options)
		return nil
	}
	program, err := v.runnable(ctx, launch)
	if err != nil {
		return err
	}
	c.link, err = link.Stdio(program, options)
	return err
}

// Send passes a message to the server. If that is a tools/call, inputSchema is its tool's, which may put arguments in headers.
// Ending the context gives up on the reply.
func (c *Connection) Send(ctx context.Context, message Message, inputSchema string) {
	c.link.Send(ctx, message, inputSchema)
}

// Close ends the session, and stops whatever was started.
func (c *Connection) Close() {
	c.link.Close()
	c.started.close()
}

// SignIn returns a text that changes whenever the server's issuer or the token's scopes do, and so the facts must be taken again.
func (c *Connection) SignIn() string {
	if c.started.remote == nil {
		return ""
	}
	seen := c.started.remote.session.Seen()
	return fmt.Sprintf("%q %t %q %q", seen.Issuer, seen.Changed != nil, seen.Requested, seen.Granted)
}

// Redact masks the credentials in a text that is to be shown or logged.
func (c *Connection) Redact(text string) string { return c.started.redactor.Text(text) }

func (c *Connection) redacted(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(c.Redact(err.Error()))
}

// Entries returns the entries of one page of a list, exactly as written, or why clients could read it differently.
func (c *Connection) Entries(method, result string) ([]schemas.Definition, error) {
	i := slices.IndexFunc(listing.Kinds, func(kind listing.Kind) bool { return kind.Method == method })
	if i < 0 {
		return nil, fmt.Errorf("%s is not a list", method)
	}
	page, err := jsontree.Parse("the result", []byte(result))
	if err != nil {
		return nil, c.redacted(err)
	}
	entries, err := listing.Page(listing.Kinds[i], page.Unlined("the result"), new(schemas.Surface))
	return entries, c.redacted(err)
}

// Facts describes the running server by the results that it gave, and by the collector's lock and the declaration that is named.
// The results are by method: that of initialize or server/discover, and for each list one that has all its entries.
// The facts keep the order of those entries. A list that has no result is nil.
func (c *Connection) Facts(ctx context.Context, under *Collector, declared string, results map[string]string) schemas.Target {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reading.Collector != under {
		c.reading, c.declared = c.revisit(under, declared), false
	}
	v := c.reading
	live, err := v.readResults(results)
	if err != nil {
		live = v.failed(err)
	}
	v.facts.Live = v.sealed(ctx, live)
	if v.remote != nil {
		v.facts.Live = c.started.withAuth(ctx, v.facts.Live, v.options)
		v.facts.Auth = c.started.facts.Auth
	}
	v.maskApproval(ctx)
	if !c.declared {
		v.facts.Declared = v.declaration(ctx)
		c.declared = v.facts.Declared.State != schemas.Failed && v.facts.Live.State == schemas.Read
	}
	target := v.target
	target.Server = new(*v.facts)
	return target
}

// revisit describes the launch that is running afresh, since the digests of what is masked take their salt from the lock.
func (c *Connection) revisit(under *Collector, declared string) *visit {
	spec := c.started.spec
	spec.Declared = declared
	v := under.newVisit(spec)
	v.facts.Code, v.remote = c.started.facts.Code, c.started.remote
	// These teach the redactor the launch's credentials. Their errors were met at the start.
	if launch := spec.chiefLaunch(); launch.URL != "" {
		_, _, _ = v.destination(launch)
	} else {
		_, _ = v.program(launch)
	}
	return v
}

func (v *visit) readResults(results map[string]string) (schemas.Surface, error) {
	handshake, stateless := results["server/discover"]
	if !stateless {
		handshake = results["initialize"]
	}
	result, err := v.readResult(handshake)
	if err != nil {
		return schemas.Surface{}, fmt.Errorf("the handshake: %w", err)
	}
	surface, err := listing.Handshake(result, stateless)
	if err != nil {
		return schemas.Surface{}, fmt.Errorf("the handshake: %w", err)
	}
	for _, kind := range listing.Kinds {
		if results[kind.Method] == "" {
			continue
		}
		list := new(schemas.List)
		result, err = v.readResult(results[kind.Method])
		if err == nil {
			list.Items, err = listing.Page(kind, result, &surface)
		}
		if err != nil {
			return schemas.Surface{}, fmt.Errorf("%s: %w", kind.Method, err)
		}
		*kind.Of(&surface) = list
	}
	surface.State = schemas.Read
	return surface, nil
}

func (v *visit) readResult(text string) (jsontree.Value, error) {
	result, err := jsontree.Parse("the result", []byte(text))
	if err != nil {
		return jsontree.Value{}, err
	}
	return listing.Redacted(result, v.redactor)
}
