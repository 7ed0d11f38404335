package oauth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/fixtures/protected/oauthtest"
)

var pipeline = Client{ID: oauthtest.ClientID, Secret: oauthtest.ClientSecret}

const metadataRequest = "oauth-authorization-server"

// world is a server, its issuer and a user's store.
type world struct {
	*testing.T
	server    *oauthtest.Server
	issuer    *oauthtest.Issuer
	issuerURL string
	config    Config
	dialer    Dialer
}

func newWorld(t *testing.T, server *oauthtest.Server, issuer *oauthtest.Issuer) *world {
	w := &world{T: t, server: server, dialer: SystemDialer()}
	w.moveTo(issuer)
	w.config = Config{
		Server:       w.parse(w.serve(server) + "/mcp"),
		Store:        Store{Dir: filepath.Join(t.TempDir(), "tokens")},
		Timeout:      time.Minute,
		Logger:       hclog.NewNullLogger(),
		LoginCommand: "mcppol login",
	}
	return w
}

func (w *world) serve(handler http.Handler) string {
	serving := httptest.NewServer(handler)
	w.Cleanup(serving.Close)
	return serving.URL
}

func (w *world) parse(text string) *url.URL {
	address, err := url.Parse(text)
	if err != nil {
		w.Fatal(err)
	}
	return address
}

// moveTo has the server trust a new issuer.
func (w *world) moveTo(issuer *oauthtest.Issuer) {
	w.issuer, w.issuerURL = issuer, w.serve(issuer)
	w.server.Trust(issuer, w.issuerURL)
}

// session starts a new run.
func (w *world) session() *Session {
	config := w.config
	config.Redactor = &secret.Redactor{}
	config.Network = NewNetwork(config.Server, &tls.Config{InsecureSkipVerify: true}, w.dialer)
	w.Cleanup(config.Network.Close)
	return New(config)
}

// list asks for the tools, and fails unless the one that takes a token is among them.
func list(s *Session) error {
	// The reader cannot be rewound, as a relayed body cannot.
	body := io.MultiReader(strings.NewReader(`{"id": 1, "method": "tools/list"}`))
	response, err := s.Client().Post(s.config.Server.String(), "application/json", body)
	if err != nil {
		return web.Cause(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if !strings.Contains(string(text), "read_note") {
		return fmt.Errorf("HTTP %d; %s", response.StatusCode, s.Advice())
	}
	return nil
}

func (w *world) login() error {
	s := w.session()
	return s.Login(w.Context(), func() error { return list(s) }, func(address string) {
		if err := oauthtest.Browse(address); err != nil {
			w.Error(err)
		}
	})
}

func (w *world) succeeds(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// fails demands an error that has certain words, and none of the issuer's credentials.
func (w *world) fails(err error, words string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		w.Fatalf("got %v, want an error with %q", err, words)
	}
	if masked := new(secret.Redactor).Text(err.Error()); masked != err.Error() {
		w.Errorf("some of the message's own words are taken for a credential: %s", masked)
	}
	for _, credential := range append(w.issuer.Credentials(), oauthtest.ClientSecret) {
		if strings.Contains(err.Error(), credential) {
			w.Errorf("%v shows %s", err, credential)
		}
	}
}

func (w *world) issuerWasAsked(want ...string) {
	w.Helper()
	if diff := cmp.Diff(want, w.issuer.Requests()); diff != "" {
		w.Error(diff)
	}
}

// host is a made-up host: the address that its name resolves to, and the local listener that really answers.
type host struct{ address, listener string }

// useInternet replaces the network with made-up hosts. Nothing is dialled but the test's own listeners.
func (w *world) useInternet(hosts map[string]host) {
	lookup := func(_ context.Context, name string) ([]netip.Addr, error) {
		address, err := netip.ParseAddr(hosts[name].address)
		if err != nil {
			return nil, errors.New("no such host")
		}
		return []netip.Addr{address}, nil
	}
	dial := func(ctx context.Context, hostPort string, allow func(netip.Addr) error) (net.Conn, error) {
		name, _, _ := net.SplitHostPort(hostPort)
		addresses, err := lookup(ctx, name)
		if err != nil {
			return nil, web.Fatal{Err: err}
		}
		if err := allow(addresses[0]); err != nil {
			return nil, err
		}
		return net.Dial("tcp", hosts[name].listener)
	}
	w.dialer = Dialer{Dial: dial, Lookup: lookup, Proxy: func(*http.Request) (*url.URL, error) { return nil, nil }}
}

func (w *world) serveTLS(handler http.Handler) (listener string) {
	serving := httptest.NewTLSServer(handler)
	w.Cleanup(serving.Close)
	return serving.Listener.Addr().String()
}
