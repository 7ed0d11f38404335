package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"mcppol.dev/mcppol/collectors/web"
)

// Login signs a person in with the code flow, and stores the token. It is called before any other use of the session.
// list lists the server through [Session.Client], which shows what the server wants, and then whether the token satisfies it.
func (s *Session) Login(ctx context.Context, list func() error, open func(address string)) error {
	if s.hasOwnHeader() {
		return errors.New("the entry has an Authorization header or a password of its own, which would be sent in place of a token; remove it first")
	}
	if err := s.config.Store.prepare(); err != nil {
		return err
	}
	s.interactive = true

	for logins := 0; ; logins++ {
		s.note(func(seen *Seen) { seen.Refusal = nil })
		listErr := list()
		seen := s.Seen()
		if !seen.Answered {
			return listErr
		}
		if seen.SignedIn && (listErr == nil || seen.Refusal == nil) {
			return nil
		}

		found, err := s.discover(ctx, seen.Refusal)
		if err != nil {
			return err
		}
		if found.issuer == "" {
			return errors.Join(errors.New("the server does not ask anyone to sign in, and names no issuer"), listErr)
		}
		scopes := s.scopesFor(found)
		if seen.SignedIn && found.issuer == s.resource.issuer {
			scopes = s.widened(s.current(), seen.Refusal)
			if scopes == nil {
				return errors.New(s.Advice())
			}
		}
		if logins > maxStepUps {
			return errors.New(s.Advice())
		}
		s.resource = found
		if err := s.signIn(ctx, scopes, open); err != nil {
			return err
		}
	}
}

// signIn takes the person through the browser once.
func (s *Session) signIn(ctx context.Context, scopes []string, open func(address string)) error {
	if err := s.checkEncrypted(); err != nil {
		return err
	}
	client, err := s.loginClient()
	if err != nil {
		return err
	}
	described, err := s.describeIssuer(ctx, s.resource, "")
	if err != nil {
		return err
	}
	if err := errors.Join(s.checkCodeFlow(ctx, described, client), s.checkParams()); err != nil {
		return err
	}
	redirect, err := listenForBrowser(ctx, cmp.Or(s.config.Redirect, anyPort), rand.Text())
	if err != nil {
		return err
	}
	defer redirect.close()

	stored := &login{Exact: true, Issuer: s.resource.issuer, Resource: s.resource.id, Asked: s.config.Resource, Client: Client{ID: client.ID}, Configured: client.confidential()}
	if !sameIssuer(described.ID, stored.Issuer) {
		stored.Alias = described.ID
	}
	if client.ID == "" || isDocument(client) && !described.ReadsClientDocuments && described.RegistrationEndpoint != "" {
		client, err = s.register(ctx, described, redirect.address, s.withOffline(scopes, described))
		if err != nil {
			return err
		}
		stored.Client = client
	}

	if s.config.Approved != "" && !s.isApproved(stored.Issuer) {
		s.config.Logger.Warn(fmt.Sprintf("the server now names the issuer %s, and not the approved %s; sign in only if you expect that",
			s.quote(stored.Issuer), s.quote(s.config.Approved)))
	}
	verifier := oauth2.GenerateVerifier()
	s.learn(verifier)
	open(s.authorizationAddress(described, client, redirect, scopes, verifier))
	code, err := s.awaitCode(ctx, redirect, described)
	if err != nil {
		return err
	}
	form := url.Values{
		"grant_type":    {"authorization_code"},
		"code":          {code},
		"code_verifier": {verifier},
		"redirect_uri":  {redirect.address},
	}
	stored.Token, err = s.redeem(ctx, grant{issuer: described, client: client, resource: cmp.Or(stored.Asked, stored.Resource), form: form, requested: scopes, granted: scopes})
	if err != nil {
		return err
	}
	return s.keep(ctx, stored)
}

// loginClient returns the configured client, which has no ID if one is to be registered.
func (s *Session) loginClient() (Client, error) {
	client := s.config.Client
	if s.config.ClientErr == nil && (client.ID == "" || isDocument(client)) {
		return client, nil
	}
	return s.configuredClient(s.resource.issuer)
}

// isDocument reports whether a client is a client ID metadata document, which belongs to no one issuer.
func isDocument(client Client) bool {
	return strings.HasPrefix(client.ID, "https://") && !client.confidential()
}

func (s *Session) checkCodeFlow(ctx context.Context, described *issuer, client Client) error {
	// Entra ID and Cognito have it and do not say so. Whoever registered a client there knows the issuer.
	isVouchedFor := len(described.ChallengeMethods) == 0 && client.ID != "" && !isDocument(client)
	if !isVouchedFor && !slices.Contains(described.ChallengeMethods, "S256") {
		return fmt.Errorf("the issuer %s does not say that it supports PKCE with S256, without which signing in is not safe; "+
			"if it only fails to say so, register a client there and pass --oauth-client-id", s.quote(described.ID))
	}
	address, err := secureAddress(described.AuthorizationEndpoint)
	if err == nil && s.config.Issuer == "" {
		err = s.config.Network.allowName(ctx, address)
	}
	if err != nil {
		return fmt.Errorf("the issuer's authorization endpoint %s: %w", s.quote(described.AuthorizationEndpoint), err)
	}
	return nil
}

// ownParams are those on which a sign-in's safety rests, or that have a setting of their own.
var ownParams = []string{
	"client_id", "client_secret", "client_assertion", "client_assertion_type", "code_challenge", "code_challenge_method", "grant_type",
	"redirect_uri", "request", "request_uri", "resource", "response_mode", "response_type", "scope", "state",
}

func (s *Session) checkParams() error {
	for name := range s.config.Params {
		if slices.Contains(ownParams, strings.ToLower(name)) {
			return fmt.Errorf("mcppol sets %s itself, so --oauth-param and oauth.params cannot", name)
		}
	}
	return nil
}

func (s *Session) withOffline(scopes []string, described *issuer) []string {
	// It is not asked for alone, as that would turn down the issuer's default scopes.
	if slices.Contains(s.config.Scopes, offlineAccess) || len(scopes) > 0 && slices.Contains(described.Scopes, offlineAccess) {
		return slices.Concat(scopes, []string{offlineAccess})
	}
	return scopes
}

func (s *Session) authorizationAddress(described *issuer, client Client, redirect *redirect, scopes []string, verifier string) string {
	flow := oauth2.Config{
		ClientID:    client.ID,
		Endpoint:    oauth2.Endpoint{AuthURL: described.AuthorizationEndpoint},
		RedirectURL: redirect.address,
		Scopes:      s.withOffline(scopes, described),
	}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier)}
	if resource := cmp.Or(s.config.Resource, s.resource.id); resource != noResource {
		options = append(options, oauth2.SetAuthURLParam("resource", resource))
	}
	for name, value := range s.config.Params {
		options = append(options, oauth2.SetAuthURLParam(name, value))
	}
	return flow.AuthCodeURL(redirect.state, options...)
}

func (s *Session) keep(ctx context.Context, stored *login) error {
	unlock, err := s.config.Store.lock(ctx, s.config.Server)
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.config.Store.save(s.config.Server, stored); err != nil {
		return err
	}
	s.adopt(stored.Token)
	return nil
}

// register makes mcppol known to an issuer (RFC 7591).
func (s *Session) register(ctx context.Context, at *issuer, redirectAddress string, scopes []string) (Client, error) {
	const instead = "register a client yourself and pass --oauth-client-id, or pass a token with --header if the server does not use OAuth"
	if at.RegistrationEndpoint == "" {
		return Client{}, fmt.Errorf("the issuer %s does not let clients register themselves; %s", s.quote(at.ID), instead)
	}
	if _, err := secureAddress(at.RegistrationEndpoint); err != nil {
		return Client{}, fmt.Errorf("the issuer's registration endpoint %s: %w", s.quote(at.RegistrationEndpoint), err)
	}
	method := at.preferredMethod(noSecret, secretInHeader, secretInBody)
	var reply struct {
		ID          string `json:"client_id"`
		Secret      string `json:"client_secret"`
		Method      string `json:"token_endpoint_auth_method"`
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	request := map[string]any{
		"client_name":                "mcppol",
		"application_type":           "native",
		"redirect_uris":              []string{redirectAddress},
		"grant_types":                []string{"authorization_code", "refresh_token"},
		"response_types":             []string{"code"},
		"token_endpoint_auth_method": method,
	}
	// Some issuers let a client ask only for what it has registered.
	if len(scopes) > 0 {
		request["scope"] = strings.Join(scopes, " ")
	}
	status, err := s.postJSON(ctx, at.RegistrationEndpoint, &reply, request)
	if err != nil {
		return Client{}, fmt.Errorf("registering at %s: %w", s.quote(at.ID), err)
	}
	s.learn(reply.Secret)
	if status >= http.StatusMultipleChoices || reply.ID == "" {
		reason := fmt.Sprintf("HTTP %d", status)
		if reply.Error != "" {
			reason = s.describeError(reply.Error, reply.Description)
		}
		return Client{}, fmt.Errorf("the issuer %s did not register mcppol (%s); %s", s.quote(at.ID), reason, instead)
	}
	if reply.Method == "" && slices.Contains(at.AuthMethods, method) {
		reply.Method = method
	}
	return Client{ID: reply.ID, Secret: reply.Secret, Method: reply.Method}, nil
}

// postJSON reads as much of the reply as is JSON, whatever its status.
func (s *Session) postJSON(ctx context.Context, address string, reply, message any) (status int, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	body, err := json.Marshal(message)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.issuers.Do(request)
	if err != nil {
		return 0, web.Cause(err)
	}
	defer response.Body.Close()
	_ = json.UnmarshalRead(io.LimitReader(response.Body, maxDocument), reply)
	return response.StatusCode, nil
}
