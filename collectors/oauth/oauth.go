// Package oauth signs in to one remote MCP server. Start at [Session].
//
// A session's first request goes out without a token. The answer says whether
// the server demands one, and leads to the issuer that the server names. That
// issuer is compared with the configured or approved one before it is sent
// anything. Only then is a stored token used, or a new one asked for.
package oauth

import (
	"context"
	"crypto"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/collectors/web"
)

// Config is what a session is told about its server.
type Config struct {
	Server *url.URL
	// Headers go with every request to the server's origin.
	Headers map[string]string
	Network *Network
	Store   Store
	// Timeout bounds each exchange with the issuer.
	Timeout  time.Duration
	Redactor Redactor
	Logger   hclog.Logger

	// Issuer and Scopes are the configured ones. Approved is the issuer in the lock, as the redactor left it.
	Issuer   string
	Scopes   []string
	Approved string
	// Redirect is the loopback address for the browser's answer, and Resource what to ask for in place of the server: a URI, or "none".
	// Params go with each request for a sign-in or a pipeline's token. All three may be zero.
	Redirect, Resource string
	Params             map[string]string
	// Ceiling, unless nil, holds the only scopes that a server can have us ask for later.
	Ceiling []string

	// Client is the configured client, and ClientErr says why it could not be read.
	// That matters only once it is needed, as a person with a stored token may lack a pipeline's secret.
	Client    Client
	ClientErr error
	// LoginCommand is what to type to sign in to this server.
	LoginCommand string
}

// Redactor keeps credentials out of what is shown.
type Redactor interface {
	Learn(value, standIn string)
	// Text is for messages. Known hides only what was learnt, so that what it returns can be compared.
	Text(text string) string
	Known(text string) string
}

// Client is who we are to an issuer.
type Client struct {
	ID     string        `json:"id"`
	Secret string        `json:"secret,omitzero"`
	Key    crypto.Signer `json:"-"`
	// Method is the way of authenticating that the issuer chose at registration.
	Method string `json:"method,omitzero"`
}

// confidential reports whether the client can prove who it is.
func (c Client) confidential() bool { return c.Secret != "" || c.Key != nil }

// Seen is what a session has found out about its server.
type Seen struct {
	// Answered marks a server that sent any response, and Challenged one that answered 401 to a request without a token.
	Answered, Challenged bool
	// Refusal is the latest 401 or 403 that the session could do nothing about.
	Refusal *Challenge
	// explained marks a refusal that ended in an error, which says what to do.
	explained bool
	// Issuer is the one that the server names. Changed is set if it may not be used.
	Issuer  string
	Changed *IssuerChanged
	// Configured is the configured issuer, in the server's spelling if it is the same.
	Configured string
	// SignedIn marks a session that has had a token, which was for these scopes.
	SignedIn           bool
	Requested, Granted []string
}

// Session holds the tokens for one server. It is safe for concurrent use.
type Session struct {
	config Config
	// documents fetches the server's own metadata, and issuers talks to its issuer.
	documents, issuers *http.Client
	// interactive is set by Login, which alone gets tokens from then on.
	interactive bool

	// turn is held while a token is obtained, and guards the fields below it. Unlike a mutex, one can stop waiting for it.
	turn     chan struct{}
	resource *resource
	failure  error
	failedAt time.Time
	stepUps  int
	// shownTo is the issuer that the configured client has been shown to.
	shownTo string

	mu    sync.Mutex
	token *token
	seen  Seen
	// offers is set while there are credentials that should be used even if the server does not ask for them.
	offers bool
}

// New returns a session, and sends nothing.
func New(config Config) *Session {
	s := &Session{config: config, turn: make(chan struct{}, 1)}
	s.documents = s.roamingClient(config.Network.fencedTransport())
	s.issuers = s.documents
	if config.Issuer != "" {
		// No other issuer is contacted, and the user may name one anywhere.
		s.issuers = s.roamingClient(config.Network.Open())
	}
	s.offers = !s.hasOwnHeader() && (s.unattended() || config.Store.hasAny(config.Server))
	return s
}

// roamingClient follows the redirects of a GET to any safe address.
func (s *Session) roamingClient(base http.RoundTripper) *http.Client {
	client := web.ClientOver(base, s.config.Server, s.config.Headers, true)
	usualCheck := client.CheckRedirect
	client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		if earlier[0].Method != http.MethodGet {
			// The body holds credentials.
			return http.ErrUseLastResponse
		}
		if err := s.checkDocumentAddress(next.URL); err != nil {
			return err
		}
		return usualCheck(next, earlier)
	}
	return client
}

// Seen returns what has been found out so far.
func (s *Session) Seen() Seen {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := s.seen
	seen.Configured = s.config.Issuer
	if s.isConfigured(seen.Issuer) {
		seen.Configured = seen.Issuer
	}
	return seen
}

func (s *Session) note(change func(*Seen)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.seen)
}

// hasOwnHeader reports whether the entry fills the Authorization header itself. No token is used then.
func (s *Session) hasOwnHeader() bool {
	for name := range s.config.Headers {
		if strings.EqualFold(name, "Authorization") {
			return true
		}
	}
	return s.config.Server.User != nil
}

// unattended reports whether the client-credentials grant is configured, rightly or not.
func (s *Session) unattended() bool {
	return s.config.Client.confidential() || s.config.ClientErr != nil
}

// Advice says what to do about the latest refusal. It is empty if there was none.
func (s *Session) Advice() string {
	seen := s.Seen()
	switch {
	case seen.Refusal == nil || seen.explained:
		return ""
	case s.hasOwnHeader():
		return "the server refused the entry's own Authorization header; correct it, or remove it and " + s.howToSignIn()
	case seen.Refusal.wantsScopes():
		wanted := sortedSet(slices.Concat(seen.Requested, seen.Refusal.Scopes))
		return fmt.Sprintf("the server wants the scopes %s, and the token has %s; ask for them with --oauth-scope or oauth.scopes, or run `%s` again",
			s.quote(strings.Join(wanted, " ")), s.quote(strings.Join(seen.Granted, " ")), s.config.LoginCommand)
	case seen.SignedIn:
		return fmt.Sprintf("the server refused the token from %s; %s", s.quote(seen.Issuer), s.howToSignIn())
	}
	return s.howToSignIn()
}

func (s *Session) howToSignIn() string {
	return "run `" + s.config.LoginCommand + "`, or give a pipeline --oauth-client-id with --oauth-client-secret or --oauth-private-key, " +
		"which are the `oauth` fields of a config, or pass a token with --header, or leave the server out for a time with `skip`"
}

// learn keeps credentials out of every output.
func (s *Session) learn(credentials ...string) {
	for _, credential := range credentials {
		s.config.Redactor.Learn(credential, "[redacted]")
	}
}

// quote makes another party's text fit for a message. It redacts first, since a cut or an escape would hide a credential from the redactor.
func (s *Session) quote(text string) string {
	return fmt.Sprintf("%.300q", s.config.Redactor.Text(text))
}

// takeTurn waits until no other request is obtaining a token.
func (s *Session) takeTurn(ctx context.Context) (release func(), err error) {
	select {
	case s.turn <- struct{}{}:
		return func() { <-s.turn }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// offlineAccess is the scope that asks for a refresh token. It is no part of what a token may do.
const offlineAccess = "offline_access"

// sortedSet returns the distinct scopes in texts that may each hold several, without offlineAccess.
func sortedSet(texts []string) []string {
	var scopes []string
	for scope := range strings.FieldsSeq(strings.Join(texts, " ")) {
		if scope != offlineAccess {
			scopes = append(scopes, scope)
		}
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}
