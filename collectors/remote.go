package collectors

import (
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/collectors/oauth"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// remote is a remote server, with its references resolved.
type remote struct {
	address *url.URL
	headers map[string]string
	// tls is nil unless there is a client certificate.
	tls *tls.Config
	// client sends the headers, and obtains and renews the tokens that session holds.
	client   *http.Client
	session  *oauth.Session
	redactor *secret.Redactor
	// demanded is nil until it is known whether the server lets anyone in.
	demanded *bool
}

func (s *source) newRemote(address *url.URL, headers map[string]string, holdsScopes bool) (*remote, error) {
	certificate, err := s.clientCertificate()
	if err != nil {
		return nil, err
	}
	config, err := s.oauthConfig(holdsScopes)
	if err != nil {
		return nil, err
	}
	config.Server, config.Headers = address, headers
	config.Network = oauth.NewNetwork(address, certificate, oauth.SystemDialer())
	s.cleanups = append(s.cleanups, config.Network.Close)
	session := oauth.New(config)
	return &remote{address: address, headers: headers, tls: certificate, client: session.Client(), session: session, redactor: s.redactor}, nil
}

func (r *remote) dial() mcp.Dialer {
	return mcp.HTTP(mcp.Remote{Address: r.address, Client: r.client, Advice: r.session.Advice})
}

// destination resolves and checks a launch's URL and headers.
func (s *source) destination(written schemas.Launch) (*url.URL, map[string]string, error) {
	launch, err := s.expanded(written)
	if err != nil {
		return nil, nil, err
	}
	address, err := url.Parse(launch.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, nil, errors.New("the server's URL must be a valid http:// or https:// address")
	}
	for _, name := range slices.Sorted(maps.Keys(launch.Headers)) {
		// A token read from a file often ends in a line break.
		launch.Headers[name] = strings.TrimSpace(launch.Headers[name])
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(launch.Headers[name]) {
			return nil, nil, fmt.Errorf("the header %q has a character that HTTP does not allow", name)
		}
		if launch.Headers[name] == "" && written.Headers[name] != "" {
			// A host may leave out a header whose variable is not set.
			delete(launch.Headers, name)
		}
	}
	if !strings.Contains(written.URL, address.Host) {
		s.redactor.Learn(address.Host, "[expanded]")
	}
	return address, launch.Headers, nil
}
