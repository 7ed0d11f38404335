package collectors

import (
	"context"
	"fmt"
	"sync"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/collectors/sandbox"
	"mcppol.dev/mcppol/schemas"
)

// Connection is a server that has been started or reached, and to which someone else does the talking. It is safe for concurrent use.
type Connection struct {
	*mcp.Conn
	started Collection
	// remote is nil for a program.
	remote *remote
	// box is nil unless the program is confined.
	box *sandbox.Box

	mu sync.Mutex
	// latest is the server as the latest lock describes it. hasDeclaration is set once that has been read for good.
	latest         Collection
	hasDeclaration bool
}

// Connect takes the place of [Collection.List] for a guard. It starts the server as the first of its views reads the entry.
func (c Collection) Connect(ctx context.Context, options mcp.Options) (*Connection, error) {
	if err := c.whyStopped(); err != nil {
		return nil, err
	}
	// A call would be made with a wider token before any rule could object to it.
	d := &dialer{Collection: c, holdsScopes: true}
	var dial mcp.Dialer
	var err error
	if launch := c.chiefLaunch(); launch.URL == "" {
		dial, err = d.stdio(ctx, launch)
	} else if _, err = d.remote(launch); err == nil {
		dial = d.lastRemote.dial()
	}
	if err != nil {
		return nil, c.plainError(err)
	}
	options.Redactor = c.redactor
	// Whoever closes the connection gives the server time to tidy up.
	conn, err := dial(context.WithoutCancel(ctx), options)
	if err != nil {
		return nil, c.plainError(err)
	}
	return &Connection{Conn: conn, started: c, remote: d.lastRemote, box: d.box, latest: c}, nil
}

func (s *source) chiefLaunch() schemas.Launch { return s.entry.launchFor(s.entry.views()[0]) }

// Close ends the sessions, and stops and removes whatever was set up.
func (c *Connection) Close() {
	c.Conn.Close()
	c.started.Close()
}

// SignIn returns a text that changes whenever the server's issuer or the token's scopes do, and so the facts must be taken again.
func (c *Connection) SignIn() string {
	if c.remote == nil {
		return ""
	}
	seen := c.remote.session.Seen()
	return fmt.Sprintf("%q %t %q %q", seen.Issuer, seen.Changed != nil, seen.Requested, seen.Granted)
}

// Code returns what was started, or nil for a remote server.
func (c *Connection) Code() *schemas.Code { return c.started.facts.Code }

// Redact masks the credentials in a text that is to be shown or logged.
func (c *Connection) Redact(text string) string { return c.started.redactor.Text(text) }

// WithoutCredentials masks those that the host never had, in JSON that is passed on to it.
func (c *Connection) WithoutCredentials(text string) string {
	return c.started.redactor.Credentials(text)
}

// ErrorWithoutCredentials does so in a reply that reports a failure.
func (c *Connection) ErrorWithoutCredentials(text string) string {
	return c.started.redactor.CredentialsInError(text)
}

// Facts describes the running server by a session's handshake and some lists, by a collector's lock, and by the declaration that is named.
func (c *Connection) Facts(ctx context.Context, under *Collector, declared string, session *mcp.Session, lists []*mcp.List) schemas.Target {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest.collector != under {
		c.latest, c.hasDeclaration = c.redescribe(under, declared), false
	}
	server := c.latest
	live, err := session.Surface(lists, server.redactor)
	if err != nil {
		live = server.failed(err)
	}
	server.facts.Live = server.sealed(ctx, server.portable(live, c.box))
	if c.remote != nil {
		server.facts.Auth, server.facts.Live = c.remote.signIn(ctx, server.facts.Live, server.inspection(View{}))
	}
	server.facts.Approved = server.withoutLearnt(ctx, server.facts.Approved)
	if !c.hasDeclaration {
		server.facts.Declared = server.portable(server.declaration(ctx, c.remote), nil)
		c.latest.facts.Declared = server.facts.Declared
		c.hasDeclaration = server.facts.Declared.State != schemas.Failed && server.facts.Live.State == schemas.Read
	}
	return server.Facts()
}

// redescribe describes the launch that is running afresh, since the digests of what is masked take their salt from the lock.
func (c *Connection) redescribe(under *Collector, declared string) Collection {
	entry := c.started.entry
	entry.Declared = declared
	server := under.Describe(entry)
	server.facts.Code, server.facts.Sandbox = c.started.facts.Code, c.started.facts.Sandbox
	// These teach the redactor the launch's credentials. Their errors were met at the start.
	if launch := server.chiefLaunch(); launch.URL != "" {
		_, _, _ = server.destination(launch)
	} else {
		_, _ = server.program(launch)
	}
	// The server still has what it was started with, though a file may have changed since.
	server.redactor.LearnFrom(c.started.redactor)
	return server
}
