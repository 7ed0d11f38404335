package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	// failurePause is how long a failure stands, so that several views do not each try a wrong secret.
	failurePause = 5 * time.Second
	// maxStepUps bounds how often a server can have us ask for more scopes.
	maxStepUps = 2
)

// replace returns the token to use in place of a stale one, which may be nil. It returns nil if there is no way to get one.
// The challenge is nil unless the server has just refused a request.
func (s *Session) replace(ctx context.Context, stale *token, challenge *Challenge) (*token, error) {
	release, err := s.takeTurn(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	if current := s.current(); current != stale {
		// Another request was first.
		return current, nil
	}
	if time.Since(s.failedAt) < failurePause {
		return nil, s.failure
	}

	fresh, err := s.obtain(ctx, stale, challenge)
	if err != nil {
		if ctx.Err() == nil {
			s.failure, s.failedAt = err, time.Now()
		}
		return nil, err
	}
	s.adopt(fresh)
	return fresh, nil
}

// adopt makes a token the current one. Nil means that none could be had, which is not tried again until the server asks.
func (s *Session) adopt(fresh *token) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.offers = fresh != nil
	if fresh == nil {
		return
	}
	s.token = fresh
	s.seen.SignedIn, s.seen.Issuer = true, s.resource.issuer
	s.seen.Requested, s.seen.Granted = fresh.Requested, fresh.Granted
}

func (s *Session) obtain(ctx context.Context, stale *token, challenge *Challenge) (*token, error) {
	if stale != nil && challenge != nil && challenge.Status == http.StatusForbidden {
		return s.stepUp(ctx, stale, challenge)
	}
	if stale == nil || challenge != nil {
		// A server that refuses a token may have moved to another issuer.
		found, err := s.discover(ctx, challenge)
		if err != nil {
			return nil, s.unlessPointless(err)
		}
		s.resource = found
	}
	stored := s.hasLogin(s.resource.issuer)
	if s.hasOwnHeader() || s.resource.issuer == "" || !stored && !s.unattended() {
		if stale != nil && challenge == nil {
			return nil, fmt.Errorf("the token has expired, and is no longer stored; run `%s`", s.config.LoginCommand)
		}
		return nil, nil
	}
	if err := s.checkEncrypted(); err != nil {
		return nil, err
	}

	if stored {
		fresh, err := s.fromStore(ctx, stale)
		if err == nil {
			return fresh, nil
		}
		if !s.config.Client.confidential() {
			return nil, fmt.Errorf("the stored token cannot be used: %w; run `%s`", err, s.config.LoginCommand)
		}
	}
	if stale != nil && stale.unattended {
		return s.byClientCredentials(ctx, stale.Requested)
	}
	return s.byClientCredentials(ctx, s.scopesFor(s.resource))
}

// unlessPointless drops a failure of discovery if there was nothing to sign in with. The server's refusal then speaks for itself.
func (s *Session) unlessPointless(err error) error {
	_, changed := errors.AsType[*IssuerChanged](err)
	hasMeans := !s.hasOwnHeader() && (s.unattended() || s.config.Store.hasAny(s.config.Server))
	if changed || hasMeans {
		return err
	}
	return nil
}

func (s *Session) checkEncrypted() error {
	if s.config.Server.Scheme != "https" && s.config.Network.serverZone() == public {
		return errors.New("a token is not sent across the internet in the clear; use the server's https address")
	}
	return nil
}

// scopesFor returns the configured scopes, or else those that the server asks for.
func (s *Session) scopesFor(r *resource) []string {
	if len(s.config.Scopes) > 0 {
		return sortedSet(s.config.Scopes)
	}
	return r.scopes
}

// widened returns a token's scopes together with those that a challenge demands, or nil if that is no use or not allowed.
func (s *Session) widened(held *token, challenge *Challenge) []string {
	scopes := sortedSet(slices.Concat(held.Requested, challenge.Scopes))
	if !challenge.wantsScopes() || len(s.config.Scopes) > 0 || slices.Equal(scopes, held.Requested) {
		return nil
	}
	isAbove := func(scope string) bool { return !slices.Contains(s.config.Ceiling, scope) }
	if s.config.Ceiling != nil && slices.ContainsFunc(challenge.Scopes, isAbove) {
		return nil
	}
	return scopes
}

func (s *Session) stepUp(ctx context.Context, held *token, challenge *Challenge) (*token, error) {
	scopes := s.widened(held, challenge)
	if scopes == nil || s.stepUps == maxStepUps {
		return nil, nil
	}
	s.stepUps++
	return s.byClientCredentials(ctx, scopes)
}

// fromStore returns the stored token, and refreshes it first if it is due or is the stale one.
func (s *Session) fromStore(ctx context.Context, stale *token) (*token, error) {
	usable := func(t *token) bool { return !t.due() && (stale == nil || t.Access != stale.Access) }
	stored, err := s.loadLogin()
	if err != nil {
		return nil, err
	}
	if usable(stored.Token) {
		return stored.Token, nil
	}

	// A refresh token may be good only once. Runs that overlap take turns, and the later one finds what the earlier one got.
	unlock, err := s.config.Store.lock(ctx, s.config.Server)
	if err != nil {
		return nil, err
	}
	defer unlock()
	stored, err = s.loadLogin()
	if err != nil {
		return nil, err
	}
	if usable(stored.Token) {
		return stored.Token, nil
	}
	stored.Token, err = s.refresh(ctx, stored)
	if err != nil {
		return nil, err
	}
	return stored.Token, s.config.Store.save(s.config.Server, stored)
}

// loadLogin returns the stored login, if it is for this resource and the configured scopes.
func (s *Session) loadLogin() (*login, error) {
	stored, err := s.config.Store.load(s.config.Server, s.resource.issuer)
	if err != nil {
		return nil, err
	}
	s.learn(stored.Token.Access, stored.Token.Refresh, stored.Client.Secret)
	if !s.resource.guessed && strings.TrimSuffix(stored.Resource, "/") != strings.TrimSuffix(s.resource.id, "/") {
		return nil, fmt.Errorf("it is for the resource %s, and the server is now %s", s.quote(stored.Resource), s.quote(s.resource.id))
	}
	if s.config.Resource != "" && s.config.Resource != stored.Asked {
		return nil, errors.New("it was asked for with another resource than the configured one")
	}
	if len(s.config.Scopes) > 0 && !slices.Equal(stored.Token.Requested, sortedSet(s.config.Scopes)) {
		return nil, fmt.Errorf("it is for the scopes %s, and not the configured ones", s.quote(strings.Join(stored.Token.Requested, " ")))
	}
	return stored, nil
}

func (s *Session) refresh(ctx context.Context, stored *login) (*token, error) {
	old := stored.Token
	if old.Refresh == "" {
		return nil, errors.New("it has expired or was withdrawn, and the issuer gave no refresh token")
	}
	client := stored.Client
	if stored.Configured {
		client = s.config.Client
		if client.ID != stored.Client.ID || !client.confidential() {
			return nil, fmt.Errorf("refreshing it takes the secret or key of the client %s", s.quote(stored.Client.ID))
		}
	}
	described, err := s.describeIssuer(ctx, s.resource, stored.Alias)
	if err != nil {
		return nil, err
	}
	// To give up now could lose the only copy of the next refresh token.
	return s.redeem(context.WithoutCancel(ctx), grant{
		issuer:    described,
		client:    client,
		resource:  cmp.Or(stored.Asked, stored.Resource),
		form:      url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old.Refresh}},
		requested: old.Requested,
		granted:   old.Granted,
	})
}
