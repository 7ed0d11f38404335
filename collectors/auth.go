package collectors

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/collectors/oauth"
	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/schemas"
)

// signIn returns what a listing showed of the server's sign-in, and the listing with what that means for it.
// The first is nil if that is not known, so that a rule about it says that it could not judge.
func (r *remote) signIn(ctx context.Context, listing schemas.Surface, inspection mcp.Inspection) (*schemas.Auth, schemas.Surface) {
	seen := r.session.Seen()
	if listing.State == schemas.Absent && seen.Refusal != nil && seen.Refusal.Status == http.StatusUnauthorized {
		// The server did answer, though the time may have run out while signing in.
		listing = schemas.Surface{State: schemas.Failed, Reason: "HTTP 401 Unauthorized, and then " + listing.Reason}
	}
	if !seen.Answered || listing.State == schemas.Absent && seen.Changed == nil {
		return nil, listing
	}
	if r.demanded == nil {
		r.demanded = r.demandsCredentials(ctx, listing, inspection)
	}
	if err := r.changedIssuer(); err != nil {
		return r.auth(), absent("%v", err)
	}
	if advice := r.session.Advice(); listing.State == schemas.Failed && advice != "" {
		listing.Reason += "; " + r.redactor.Text(advice)
	}
	if r.demanded == nil {
		return nil, listing
	}
	return r.auth(), listing
}

// changedIssuer returns why a server that has named another issuer is not listed, or nil.
func (r *remote) changedIssuer() error {
	if changed := r.session.Seen().Changed; changed != nil {
		return errors.New("not listed, as " + r.redactor.Known(changed.Error()))
	}
	return nil
}

func (r *remote) auth() *schemas.Auth {
	seen := r.session.Seen()
	masked := func(texts []string) (clean []string) {
		for _, text := range texts {
			clean = append(clean, r.redactor.Known(text))
		}
		return clean
	}
	return &schemas.Auth{
		Demanded:   r.demanded != nil && *r.demanded,
		Issuer:     r.redactor.Known(seen.Issuer),
		Configured: r.redactor.Known(seen.Configured),
		Requested:  masked(seen.Requested),
		Granted:    masked(seen.Granted),
	}
}

// joinAuth joins what two views saw. One that is let in shows that the server is open, and one that signs in shows where.
func joinAuth(earlier, next *schemas.Auth) *schemas.Auth {
	if earlier == nil || next == nil {
		return cmp.Or(earlier, next)
	}
	joined := *next
	if next.Issuer == "" {
		joined = *earlier
	}
	joined.Demanded = earlier.Demanded && next.Demanded
	return &joined
}

// demandsCredentials reports whether the server turns away a client that has none. It returns nil if that cannot be told.
func (r *remote) demandsCredentials(ctx context.Context, listing schemas.Surface, inspection mcp.Inspection) *bool {
	seen := r.session.Seen()
	askedForToken := seen.Challenged && seen.SignedIn
	keptOut := seen.Refusal != nil && listing.State != schemas.Read
	if askedForToken || keptOut {
		return new(true)
	}
	address, headers := r.withoutCredentials()
	sentAny := seen.SignedIn || r.tls != nil || address.String() != r.address.String() || !maps.Equal(headers, r.headers)
	if !sentAny {
		return new(false)
	}

	attempt, stop := context.WithTimeout(ctx, inspection.Timeout)
	defer stop()
	client := web.Client(address, headers, false)
	defer client.CloseIdleConnections()
	watched := &anonymousTransport{next: client.Transport, stop: stop}
	inspection.KeepReplies = false
	anonymous := mcp.Inspect(attempt, mcp.HTTP(mcp.Remote{Address: address, Client: &http.Client{Transport: watched, CheckRedirect: client.CheckRedirect}}), inspection)
	got := watched.responses()

	switch {
	case anonymous.State == schemas.Read:
		return new(false)
	case got.refusal != nil:
		if seen.Issuer == "" {
			r.session.NoteIssuer(ctx, got.refusal)
		}
		return new(true)
	case got.cutOff && r.tls != nil:
		// A server that wants a certificate ends the handshake.
		return new(true)
	case got.cutOff || got.troubled || attempt.Err() != nil || listing.State != schemas.Read:
		return nil
	}
	// The server answered, and did not list. But a secret in the path cannot be told from an account's name, so an unknown path proves nothing.
	return new(address.Path == r.address.Path)
}

// withoutCredentials returns the server's address and headers, less all that the redactor takes for a credential.
func (r *remote) withoutCredentials() (*url.URL, map[string]string) {
	headers := maps.Clone(r.headers)
	maskedHeaders := r.redactor.Values(headers)
	maps.DeleteFunc(headers, func(name, value string) bool {
		return strings.EqualFold(name, "Authorization") || maskedHeaders[name] != value || r.redactor.Known(value) != value
	})

	masked := r.redactor.Inside(r.address.String())
	isHidden := func(part string) bool { return !strings.Contains(masked, part) || r.redactor.Text(part) != part }
	address := *r.address
	address.User = nil

	var parameters []string
	for parameter := range strings.SplitSeq(address.RawQuery, "&") {
		if !isHidden(parameter) {
			parameters = append(parameters, parameter)
		}
	}
	address.RawQuery = strings.Join(parameters, "&")

	segments := strings.Split(address.EscapedPath(), "/")
	for i, segment := range segments {
		if isHidden(segment) {
			segments[i] = "anonymous"
		}
	}
	address.RawPath = strings.Join(segments, "/")
	address.Path, _ = url.PathUnescape(address.RawPath)
	return &address, headers
}

// anonymousTransport watches a listing that is made without credentials, and ends it at the first 401.
type anonymousTransport struct {
	next http.RoundTripper
	stop func()

	mu  sync.Mutex
	got responses
}

// responses is how a server treated a client without credentials.
type responses struct {
	refusal *oauth.Challenge
	// troubled marks an answer that says nothing about the request, and cutOff a broken connection.
	troubled, cutOff bool
}

func (s *anonymousTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.next.RoundTrip(request)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil && request.Context().Err() == nil:
		s.got.cutOff = true
	case err != nil || response.StatusCode >= http.StatusInternalServerError || web.Transient(response.StatusCode):
		s.got.troubled = true
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		s.got.refusal = oauth.ChallengeOf(response.StatusCode, response.Header)
	}
	if err == nil && response.StatusCode == http.StatusUnauthorized {
		s.stop()
	}
	return response, err
}

func (s *anonymousTransport) responses() responses {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.got
}
