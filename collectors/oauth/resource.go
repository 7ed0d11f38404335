package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/web"
)

// resource is the server as OAuth knows it.
type resource struct {
	// id is what a token is asked for (RFC 8707).
	id     string
	scopes []string
	// issuer has passed the comparison with the configured or approved one. It is empty if there is none.
	issuer string
	// guessed marks an issuer that the server did not name.
	guessed bool
}

// resourceMetadata is the document of RFC 9728.
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// IssuerChanged means that the server names another issuer than the one that may be used.
type IssuerChanged struct {
	// named and expected are quoted.
	named, expected string
	configured      bool
	loginCommand    string
}

func (e *IssuerChanged) Error() string {
	if e.configured {
		return fmt.Sprintf("the server names the issuer %s, and not the configured %s, so that issuer was sent nothing; "+
			"if the change is expected, correct --oauth-issuer or oauth.issuer", e.named, e.expected)
	}
	return fmt.Sprintf("the server names the issuer %s, and not the approved %s, so that issuer was sent nothing; "+
		"if the change is expected, name the new one with --oauth-issuer or oauth.issuer, or run `%s`, and then approve again",
		e.named, e.expected, e.loginCommand)
}

// discover finds out which issuer the server names, and contacts no issuer. The challenge may be nil.
func (s *Session) discover(ctx context.Context, challenge *Challenge) (*resource, error) {
	metadata, err := s.resourceMetadata(ctx, challenge)
	if errors.Is(err, errNoDocument) {
		return s.guessResource(challenge), nil
	}
	if err != nil {
		return nil, fmt.Errorf("the server's OAuth metadata: %w", err)
	}

	issuer, changed := s.chooseIssuer(metadata.Issuers)
	s.note(func(seen *Seen) { seen.Issuer, seen.Changed = issuer, changed })
	if changed != nil {
		return nil, changed
	}
	// With another resource, such as Entra ID's api://…, the user has chosen what the token is for.
	if (s.config.Resource == "" || s.config.Resource == noResource) && !s.hasLoginForOther(issuer) && !covers(metadata.Resource, s.config.Server) {
		return nil, fmt.Errorf("the server's OAuth metadata is for the resource %s, which is not this server, so no token was asked for; if that is right, name it with --oauth-resource",
			s.quote(metadata.Resource))
	}
	found := &resource{id: metadata.Resource, scopes: sortedSet(metadata.Scopes), issuer: issuer}
	if challenge != nil && len(challenge.Scopes) > 0 {
		found.scopes = challenge.Scopes
	}
	return found, nil
}

// NoteIssuer finds out which issuer a refusal names, for a server whose entry has credentials of its own.
func (s *Session) NoteIssuer(ctx context.Context, refusal *Challenge) {
	// Nothing depends on the metadata, so a server without any is not at fault.
	_, _ = s.discover(ctx, refusal)
}

func (s *Session) resourceMetadata(ctx context.Context, challenge *Challenge) (resourceMetadata, error) {
	var places []string
	if challenge != nil && challenge.Metadata != "" {
		places = append(places, challenge.Metadata)
	}
	wellKnown := origin(s.config.Server) + "/.well-known/oauth-protected-resource"
	places = append(places, wellKnown+strings.TrimSuffix(s.config.Server.EscapedPath(), "/"), wellKnown)

	for _, place := range slices.Compact(places) {
		var metadata resourceMetadata
		err := s.getJSON(ctx, s.documents, place, &metadata)
		if err != nil && !errors.Is(err, errNoDocument) {
			return resourceMetadata{}, err
		}
		if err == nil && len(metadata.Issuers) > 0 && !slices.Contains(metadata.Issuers, "") {
			return metadata, nil
		}
	}
	return resourceMetadata{}, errNoDocument
}

// chooseIssuer picks one of the issuers that the server names. If none may be used, it returns the first and why.
func (s *Session) chooseIssuer(named []string) (string, *IssuerChanged) {
	// Two issuers may differ only in a tenant's id, which looks like a credential.
	quote := func(issuer string) string { return fmt.Sprintf("%.300q", s.config.Redactor.Known(issuer)) }
	changed := &IssuerChanged{named: quote(named[0]), loginCommand: s.config.LoginCommand}
	if s.config.Issuer != "" {
		if i := slices.IndexFunc(named, s.isConfigured); i >= 0 {
			return s.asApproved(named[i]), nil
		}
		changed.expected, changed.configured = quote(s.config.Issuer), true
		return named[0], changed
	}
	if i := slices.IndexFunc(named, s.isApproved); i >= 0 {
		return s.asApproved(named[i]), nil
	}
	// A person who signs in at an issuer has accepted it.
	if i := slices.IndexFunc(named, s.hasLogin); i >= 0 {
		return named[i], nil
	}
	if s.config.Approved == "" || s.interactive {
		return named[0], nil
	}
	changed.expected = quote(s.config.Approved)
	return named[0], changed
}

// asApproved spells the approved issuer as the lock does.
func (s *Session) asApproved(issuer string) string {
	if sameIssuer(issuer, s.config.Approved) {
		return s.config.Approved
	}
	return issuer
}

func (s *Session) isConfigured(issuer string) bool {
	return s.config.Issuer != "" && sameIssuer(issuer, s.config.Issuer)
}

func (s *Session) isApproved(issuer string) bool {
	return s.config.Approved != "" && (sameIssuer(issuer, s.config.Approved) || sameIssuer(s.config.Redactor.Known(issuer), s.config.Approved))
}

func (s *Session) hasLogin(issuer string) bool {
	return s.config.Store.has(s.config.Server, issuer)
}

func (s *Session) hasLoginForOther(issuer string) bool {
	stored, err := s.config.Store.load(s.config.Server, issuer)
	return err == nil && stored.Asked != "" && stored.Asked != noResource
}

// noResource is the setting that leaves the parameter out.
const noResource = "none"

// guessResource stands in for metadata that the server does not publish.
func (s *Session) guessResource(challenge *Challenge) *resource {
	ownOrigin := origin(s.config.Server)
	guess := &resource{id: ownOrigin + s.config.Server.EscapedPath(), guessed: true}
	switch {
	case s.config.Issuer != "":
		guess.issuer = s.config.Issuer
	case s.config.Approved != "" && !s.isApproved(ownOrigin):
		guess.issuer = s.config.Approved
	case challenge != nil || s.hasLogin(ownOrigin):
		// In the revision of 2025-03-26, a server is its own issuer.
		guess.issuer = ownOrigin
	}
	if challenge != nil {
		guess.scopes = challenge.Scopes
	}
	return guess
}

// covers reports whether a resource identifier is the server's address, or a folder above it.
func covers(id string, server *url.URL) bool {
	address, err := url.Parse(id)
	if err != nil || address.Fragment != "" || !web.SameOrigin(address, server) {
		return false
	}
	folder := strings.TrimSuffix(address.Path, "/") + "/"
	return strings.HasPrefix(server.Path+"/", folder)
}

func origin(address *url.URL) string {
	return address.Scheme + "://" + strings.ToLower(address.Host)
}
