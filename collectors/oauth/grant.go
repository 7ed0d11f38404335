package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"mcppol.dev/mcppol/collectors/web"
)

// token is an access token, and what goes with it.
type token struct {
	Access  string `json:"access"`
	Refresh string `json:"refresh,omitzero"`
	// RenewAt is shortly before the token expires. It is zero if the issuer did not say when that is.
	RenewAt   time.Time `json:"renewAt,omitzero"`
	Requested []string  `json:"requested,omitempty"`
	Granted   []string  `json:"granted,omitempty"`

	// issued is zero for a token that was read from the store.
	issued time.Time
	// accepted is set once the server has taken the token.
	accepted atomic.Bool
	// unattended marks a token of the client-credentials grant.
	unattended bool
}

func (t *token) due() bool { return !t.RenewAt.IsZero() && !time.Now().Before(t.RenewAt) }

// renewalMargin is how long before its expiry a token is renewed, so that it does not expire on the way.
const renewalMargin = 30 * time.Second

// The ways in which a client authenticates at the token endpoint.
const (
	secretInHeader = "client_secret_basic"
	secretInBody   = "client_secret_post"
	noSecret       = "none"
)

// oneWord matches what can follow "Bearer" in a header.
var oneWord = regexp.MustCompile(`^[!-~]+$`)

// grant is one request for a token.
type grant struct {
	issuer   *issuer
	client   Client
	resource string
	// form holds grant_type, and the parameters that are particular to it.
	form url.Values
	// requested is what was asked for in the first place, and granted what is assumed if the issuer does not say.
	requested, granted []string
}

func (s *Session) redeem(ctx context.Context, g grant) (*token, error) {
	// Of the library's requests, only this one takes a resource. It lets grant_type be replaced.
	request := clientcredentials.Config{TokenURL: g.issuer.TokenEndpoint, ClientID: g.client.ID, EndpointParams: g.form}
	if g.resource != noResource {
		g.form.Set("resource", g.resource)
	}
	// A code or a refresh token may be good only once, and an issuer that sees one twice may withdraw the whole login.
	if g.form.Has("code") || g.form.Has("refresh_token") {
		ctx = web.Once(ctx)
	}
	if err := s.authenticate(&request, g); err != nil {
		return nil, err
	}
	s.config.Logger.Debug("asking for a token", "issuer", s.quote(g.issuer.ID), "grant", g.form.Get("grant_type"))
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	reply, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, s.issuers))
	if err != nil {
		return nil, fmt.Errorf("no token came from the issuer %s: %s", s.quote(g.issuer.ID), s.describeFailure(err))
	}

	identity, _ := reply.Extra("id_token").(string)
	// Slack is reported to say whose token it is in place of its type.
	isBearer := slices.Contains([]string{"Bearer", "user", "bot"}, reply.Type())
	// What is learnt is hidden from reviewers, so it must not be a sentence.
	if !isBearer || !oneWord.MatchString(reply.AccessToken+reply.RefreshToken+identity) {
		return nil, fmt.Errorf("the issuer %s gave something other than a bearer token", s.quote(g.issuer.ID))
	}
	s.learn(reply.AccessToken, reply.RefreshToken, identity)
	fresh := &token{Access: reply.AccessToken, Refresh: reply.RefreshToken, Requested: g.requested, Granted: g.granted, issued: time.Now()}
	if scope, _ := reply.Extra("scope").(string); scope != "" {
		// Some issuers put commas between them.
		fresh.Granted = sortedSet(strings.Split(scope, ","))
	}
	if !reply.Expiry.IsZero() {
		fresh.RenewAt = reply.Expiry.Add(-min(renewalMargin, time.Until(reply.Expiry)/2))
	}
	return fresh, nil
}

// authenticate adds the client's proof to a request, in the way that the issuer takes it.
func (s *Session) authenticate(request *clientcredentials.Config, g grant) error {
	request.AuthStyle = oauth2.AuthStyleInParams
	if g.client.Key != nil {
		assertion, err := signAssertion(g.client, g.issuer)
		if err != nil {
			return err
		}
		s.learn(assertion)
		request.EndpointParams.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		request.EndpointParams.Set("client_assertion", assertion)
		return nil
	}
	if g.client.Secret == "" || g.client.Method == noSecret {
		return nil
	}

	request.ClientSecret = g.client.Secret
	s.learn(g.client.Secret, url.QueryEscape(g.client.ID)+":"+url.QueryEscape(g.client.Secret))
	method := g.client.Method
	if method == "" {
		method = g.issuer.preferredMethod(secretInHeader, secretInBody)
	}
	if method != secretInBody {
		request.AuthStyle = oauth2.AuthStyleInHeader
	}
	return nil
}

// preferredMethod returns the first of our methods that the issuer lists, or else our first.
func (i *issuer) preferredMethod(ours ...string) string {
	for _, method := range ours {
		if slices.Contains(i.AuthMethods, method) {
			return method
		}
	}
	return ours[0]
}

// describeFailure leaves out the body of a reply, which may hold tokens that nobody has learnt.
func (s *Session) describeFailure(err error) string {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return web.Cause(err).Error()
	}
	if refusal.ErrorCode == "" {
		return fmt.Sprintf("HTTP %d %s", refusal.Response.StatusCode, http.StatusText(refusal.Response.StatusCode))
	}
	return s.describeError(refusal.ErrorCode, refusal.ErrorDescription)
}

func (s *Session) describeError(code, description string) string {
	return s.quote(strings.TrimSuffix(code+": "+description, ": "))
}

// byClientCredentials asks for a token in the configured client's own name.
func (s *Session) byClientCredentials(ctx context.Context, scopes []string) (*token, error) {
	client, err := s.configuredClient(s.resource.issuer)
	if err != nil {
		return nil, err
	}
	described, err := s.describeIssuer(ctx, s.resource, "")
	if err = cmp.Or(err, s.checkParams()); err != nil {
		return nil, err
	}
	form := url.Values{"grant_type": {"client_credentials"}}
	for name, value := range s.config.Params {
		form.Set(name, value)
	}
	if len(scopes) > 0 {
		form.Set("scope", strings.Join(scopes, " "))
	}
	fresh, err := s.redeem(ctx, grant{issuer: described, client: client, resource: cmp.Or(s.config.Resource, s.resource.id), form: form, requested: scopes, granted: scopes})
	if err != nil {
		return nil, fmt.Errorf("%w; check the client's id, its secret or key, and the scopes, or run `%s`", err, s.config.LoginCommand)
	}
	fresh.unattended = true
	return fresh, nil
}

// configuredClient returns the configured client, if it may be shown to an issuer.
func (s *Session) configuredClient(issuer string) (Client, error) {
	const nameIt = "if the client is registered there, say so with --oauth-issuer or oauth.issuer"
	client := s.config.Client
	switch {
	case s.config.ClientErr != nil:
		return Client{}, s.config.ClientErr
	case s.isConfigured(issuer) || s.isApproved(issuer):
	case s.config.Approved != "" || s.shownTo != "" && s.shownTo != issuer:
		return Client{}, fmt.Errorf("the server has moved to the issuer %s, which was not shown the configured client; %s", s.quote(issuer), nameIt)
	case client.Secret != "" && !s.serverIsLocal():
		// Whoever is sent a secret can use it at its real issuer. A signed assertion is good for one issuer only.
		return Client{}, fmt.Errorf("no issuer is configured or approved yet, so the client secret was not sent to %s, which the server chose; %s",
			s.quote(issuer), nameIt)
	}
	s.shownTo = issuer
	return client, nil
}

func (s *Session) serverIsLocal() bool { return s.config.Network.serverZone() == loopback }
