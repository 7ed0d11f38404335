package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"mcppol.dev/mcppol/collectors/web"
)

// issuer is an authorization server, as its metadata describes it (RFC 8414).
type issuer struct {
	ID                    string   `json:"issuer"`
	AuthorizationEndpoint string   `json:"authorization_endpoint"`
	TokenEndpoint         string   `json:"token_endpoint"`
	RegistrationEndpoint  string   `json:"registration_endpoint"`
	Scopes                []string `json:"scopes_supported"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported"`
	AuthMethods           []string `json:"token_endpoint_auth_methods_supported"`
	SigningAlgorithms     []string `json:"token_endpoint_auth_signing_alg_values_supported"`
	// NamesItself marks an issuer that puts iss in every answer to a browser (RFC 9207).
	NamesItself          bool `json:"authorization_response_iss_parameter_supported"`
	ReadsClientDocuments bool `json:"client_id_metadata_document_supported"`
}

// describeIssuer fetches the metadata of a resource's issuer. It is the first thing that the issuer is sent.
// The alias, unless it is "", is another name that the user has allowed it.
func (s *Session) describeIssuer(ctx context.Context, of *resource, alias string) (*issuer, error) {
	described, err := s.issuerMetadata(ctx, of.issuer, alias)
	if errors.Is(err, errNoDocument) && of.guessed && of.issuer == origin(s.config.Server) {
		return issuerOf2025(of.issuer), nil
	}
	if err != nil {
		return nil, fmt.Errorf("the issuer %s: %w", s.quote(of.issuer), err)
	}
	if _, err := secureAddress(described.TokenEndpoint); err != nil {
		return nil, fmt.Errorf("the issuer's token endpoint %s: %w", s.quote(described.TokenEndpoint), err)
	}
	return described, nil
}

// issuerOf2025 has the endpoints that the revision of 2025-03-26 gives a server that publishes no metadata.
func issuerOf2025(origin string) *issuer {
	return &issuer{
		ID:                    origin,
		AuthorizationEndpoint: origin + "/authorize",
		TokenEndpoint:         origin + "/token",
		RegistrationEndpoint:  origin + "/register",
		ChallengeMethods:      []string{"S256"},
	}
}

func (s *Session) issuerMetadata(ctx context.Context, id, alias string) (*issuer, error) {
	address, err := secureAddress(id)
	if err != nil {
		return nil, err
	}
	root, path := origin(address), strings.TrimSuffix(address.EscapedPath(), "/")
	places := []string{
		root + "/.well-known/oauth-authorization-server" + path,
		root + "/.well-known/openid-configuration" + path,
		root + path + "/.well-known/openid-configuration",
	}
	var other *issuer
	for _, place := range slices.Compact(places) {
		var described issuer
		err := s.getJSON(ctx, s.issuers, place, &described)
		switch {
		case errors.Is(err, errNoDocument):
		case err != nil:
			return nil, err
		case sameIssuer(described.ID, id):
			return &described, nil
		case described.ID != "" && other == nil:
			other = &described
		}
	}
	switch {
	case other == nil:
		return nil, errNoDocument
	case s.isConfigured(id) || other.ID == alias:
		// The user vouches for the place that the metadata came from. The name in it vouches for nothing, since anyone can claim one.
		return other, nil
	}
	return nil, fmt.Errorf("its metadata is that of another issuer, %s, and was not used; if you trust it all the same, pass --oauth-issuer %s or set oauth.issuer",
		s.quote(other.ID), strings.Trim(s.quote(id), `"`))
}

// sameIssuer lets a final slash differ, as it does between some vendors' own documents.
func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

var errInsecure = errors.New("it must be an https address, or an http address on loopback")

// secureAddress parses an address that credentials may be sent to.
func secureAddress(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.User != nil {
		return nil, errInsecure
	}
	if address.Scheme == "https" || address.Scheme == "http" && zoneOfName(address.Hostname()) == loopback {
		return address, nil
	}
	return nil, errInsecure
}

// checkDocumentAddress lets metadata come from a secure address, or from the server itself.
func (s *Session) checkDocumentAddress(address *url.URL) error {
	if web.SameOrigin(address, s.config.Server) {
		return nil
	}
	if _, err := secureAddress(address.String()); err != nil {
		return fmt.Errorf("%s: %w", s.quote(address.String()), err)
	}
	return nil
}

// maxDocument bounds metadata and a registration, which are a few kilobytes.
const maxDocument = 1 << 20

// errNoDocument means that a place answered, with something other than what was looked for.
var errNoDocument = errors.New("it publishes no OAuth metadata")

func (s *Session) getJSON(ctx context.Context, client *http.Client, address string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return fmt.Errorf("%s is not an address", s.quote(address))
	}
	if err := s.checkDocumentAddress(request.URL); err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return web.Cause(err)
	}
	defer response.Body.Close()

	if response.StatusCode >= http.StatusInternalServerError || web.Transient(response.StatusCode) {
		return fmt.Errorf("%s answered with HTTP %d", s.quote(address), response.StatusCode)
	}
	// Some servers answer every GET with an event stream, which would never end.
	isStream := strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
	if response.StatusCode != http.StatusOK || isStream {
		return errNoDocument
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocument))
	if err != nil {
		return err
	}
	if json.Unmarshal(body, into) != nil {
		return errNoDocument
	}
	return nil
}
