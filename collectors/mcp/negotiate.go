package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/schemas"
)

const (
	// discoverPatience is how long a server may be silent on server/discover before it is also sent initialize.
	discoverPatience = time.Second
	// discoverGrace is how long server/discover may still take after initialize has succeeded.
	// A server that was busy answers both at once, in either order.
	discoverGrace = 100 * time.Millisecond
)

// era is what is known of the revisions that a server speaks.
type era int

const (
	eitherEra era = iota
	initializeOnly
	statelessOnly
)

// errNeedsInitialize means that the server does not speak the stateless revision, and may speak an earlier one.
var errNeedsInitialize = errors.New("the server needs initialize")

// connect sees that the inspector has a session. Its error is a silence if nothing that speaks MCP has answered.
func (in *inspector) connect(ctx context.Context) error {
	if in.session != nil && in.session.life.Err() == nil {
		return nil
	}
	session, err := in.shakeHands(ctx)
	if isSilence(err) && in.era == eitherEra && ctx.Err() == nil {
		// Some servers exit, or drop the connection, when the first request is not initialize.
		in.era = initializeOnly
		session, err = in.shakeHands(ctx)
	}
	if refused, is := asRefusal(err); is && refused.isGeneric() && refused.status >= http.StatusMultipleChoices {
		return silence{refused}
	}
	if err != nil {
		return in.withLastWords(err)
	}
	if _, err := session.identity(in.Redactor); err != nil {
		return fmt.Errorf("the handshake: %w", err)
	}
	if err := session.confirm(); err != nil {
		return err
	}
	in.session, in.era = session, initializeOnly
	if session.IsStateless() {
		in.era = statelessOnly
	} else if slices.ContainsFunc(schemas.ListKinds, session.AnnouncesChanges) {
		session.Listen()
	}
	if in.Answered != nil {
		in.Answered()
	}
	return nil
}

func (in *inspector) shakeHands(ctx context.Context) (*Session, error) {
	if in.conn == nil || in.conn.Err() != nil {
		if err := in.redial(ctx); err != nil {
			return nil, err
		}
	}
	session, err := (*Session)(nil), errNeedsInitialize
	switch in.era {
	case statelessOnly:
		return in.discover(ctx)
	case eitherEra:
		session, err = in.negotiate(ctx)
	}
	if errors.Is(err, errNeedsInitialize) {
		return in.initialize(ctx)
	}
	return session, err
}

// attempt is the outcome of one way of opening a session.
type attempt struct {
	session *Session
	err     error
}

func inBackground(ctx context.Context, try func(context.Context) (*Session, error)) <-chan attempt {
	done := make(chan attempt, 1)
	go func() {
		session, err := try(ctx)
		done <- attempt{session, err}
	}()
	return done
}

// negotiate opens a stateless session whenever the server speaks that revision. Some servers ignore what they do not know,
// so one that is silent is sent initialize as well. It returns errNeedsInitialize if that is still to be sent.
func (in *inspector) negotiate(ctx context.Context) (*Session, error) {
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	// A server that asks for patience is not silent.
	discovering, abandon := context.WithCancelCause(web.WhenHeard(ctx, stopWaiting))
	defer abandon(errImpatient)
	discovery := inBackground(discovering, in.discover)
	select {
	case discovered := <-discovery:
		return discovered.session, discovered.err
	case <-in.whenIgnored(waiting):
	}

	initializing, withdraw := context.WithCancelCause(ctx)
	defer withdraw(errImpatient)
	initialization := inBackground(initializing, func(ctx context.Context) (*Session, error) {
		session, err := in.initialize(ctx)
		patience := discoverGrace
		if err != nil {
			// This may be a slow server that speaks only the stateless revision.
			patience = in.Timeout / 4
		}
		time.AfterFunc(patience, func() { abandon(errNeedsInitialize) })
		return session, err
	})
	discovered := <-discovery
	if errors.Is(discovered.err, errNeedsInitialize) || isSilence(discovered.err) {
		initialized := <-initialization
		return initialized.session, initialized.err
	}
	withdraw(errImpatient)
	<-initialization
	in.mixedEras = true
	return discovered.session, discovered.err
}

// whenIgnored returns a channel that is closed once the server has had its time over a request, unless the context ends first.
func (in *inspector) whenIgnored(ctx context.Context) <-chan struct{} {
	ignored := make(chan struct{})
	transport, patience := in.conn.transport, min(discoverPatience, in.Timeout/4)
	go func() {
		transport.awaitDelivery(ctx, patience)
		if web.Pause(ctx, patience) {
			close(ignored)
		}
	}()
	return ignored
}

// discover asks the question that tells the eras apart.
func (in *inspector) discover(ctx context.Context) (*Session, error) {
	who := Encode(identity{Revision: json.RawMessage(Encode(statelessRevision)), Capabilities: in.Client.Capabilities, Info: in.Client.Info})
	session, err := in.conn.Discover(ctx, who)
	refused, isRefusal := asRefusal(err)
	if isRefusal && refused.code == mcpgo.UNSUPPORTED_PROTOCOL_VERSION && slices.Contains(refused.supported, statelessRevision) {
		// The client is to try again with a revision from the server's list.
		session, err = in.conn.Discover(ctx, who)
		refused, isRefusal = asRefusal(err)
	}
	switch {
	case isRefusal && suggestsInitialize(refused):
		return nil, errNeedsInitialize
	case isRefusal && len(refused.supported) > 0 && !slices.ContainsFunc(refused.supported, isKnownRevision):
		return nil, fmt.Errorf("%s: %w; %s", mcpgo.MethodServerDiscover, refused, onlyUnknown(refused.supported))
	case isRefusal:
		return nil, fmt.Errorf("%s: %w", mcpgo.MethodServerDiscover, refused)
	case err != nil:
		return nil, err
	}
	supported := in.conn.maskedTexts(gjson.Get(session.Result(), "supportedVersions"))
	switch {
	case slices.Contains(supported, statelessRevision):
		return session, nil
	case len(supported) == 0 || slices.ContainsFunc(supported, opensWithInitialize):
		return nil, errNeedsInitialize
	}
	return nil, fmt.Errorf("%s: %s", mcpgo.MethodServerDiscover, onlyUnknown(supported))
}

// suggestsInitialize reports whether a refusal of server/discover could be that of an earlier revision's server.
func suggestsInitialize(refused *Refusal) bool {
	if refused.isStateless() {
		return refused.code == mcpgo.UNSUPPORTED_PROTOCOL_VERSION && slices.ContainsFunc(refused.supported, opensWithInitialize)
	}
	// A server that is merely busy must not be listed under another revision than usual.
	return !web.Transient(refused.status)
}

func opensWithInitialize(revision string) bool {
	return isKnownRevision(revision) && revision != statelessRevision
}

func onlyUnknown(revisions []string) string {
	return fmt.Sprintf("the server offers only the revisions %.100s, which mcppol does not know", strings.Join(revisions, ", "))
}

func (in *inspector) initialize(ctx context.Context) (*Session, error) {
	// mcp-go's own type would drop the capabilities that it does not know. This has the members in the order in which hosts send them.
	params := struct {
		ProtocolVersion string          `json:"protocolVersion"`
		Capabilities    json.RawMessage `json:"capabilities"`
		ClientInfo      json.RawMessage `json:"clientInfo"`
	}{in.Client.Revision, in.Client.Capabilities, in.Client.Info}
	session, err := in.conn.shakeHands(ctx, mcpgo.MethodInitialize, Encode(params))
	switch {
	case err == nil:
		return session, nil
	case !isSilence(err):
		return nil, fmt.Errorf("%s: %w", mcpgo.MethodInitialize, err)
	case session.hasEndpoint():
		// A stream has named an endpoint, so an MCP server did answer.
		return nil, fmt.Errorf("%s: %s", mcpgo.MethodInitialize, err.Error())
	}
	return nil, err
}

func (s *Session) hasEndpoint() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.endpoint != ""
}
