package oauth

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"mcppol.dev/mcppol/fixtures/protected/oauthtest"
)

// publicWorld is a server at a made-up public address, with an issuer at the one that is given.
func publicWorld(t *testing.T, issuerAddress string) (*world, map[string]host) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{})
	hosts := map[string]host{
		"mcp.example":  {address: "203.0.113.1", listener: w.serveTLS(w.server)},
		"auth.example": {address: issuerAddress, listener: w.serveTLS(w.issuer)},
	}
	w.useInternet(hosts)
	w.issuerURL = "https://auth.example"
	w.server.Trust(w.issuer, w.issuerURL)
	w.config.Server = w.parse("https://mcp.example/mcp")
	w.config.Client, w.config.Approved = pipeline, w.issuerURL
	return w, hosts
}

func TestZones(t *testing.T) {
	for want, addresses := range map[zone]string{
		public:    "203.0.113.1 2001:db8::1 64:ff9b::cb00:7101",
		private:   "10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1",
		loopback:  "127.0.0.2 ::1 0.0.0.0 :: ::ffff:127.0.0.1",
		linkLocal: "169.254.0.1 fe80::1%eth0 224.0.0.1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := zoneOfName(address); got != want {
				t.Errorf("%s is %s, want %s", address, got, want)
			}
		}
	}
}

func TestAPublicServerCannotPointInwardsUnlessTheIssuerIsConfigured(t *testing.T) {
	for _, address := range []string{"127.0.0.1", "10.0.0.1", "169.254.0.1"} {
		w, _ := publicWorld(t, address)
		w.fails(list(w.session()), "a public server may not send mcppol to a")
		w.fails(w.login(), "name it with --oauth-issuer")
		w.issuerWasAsked()

		w.config.Issuer = w.issuerURL
		w.succeeds(list(w.session()))
	}
}

func TestEveryStepOfDiscoveryIsFenced(t *testing.T) {
	const inside = "https://inside.example/x"
	for name, point := range map[string]func(*world, map[string]host){
		"resource metadata": func(w *world, _ map[string]host) { w.server.MetadataAt, w.config.Issuer = inside, w.issuerURL },
		"redirect": func(w *world, hosts map[string]host) {
			hosts["auth.example"] = host{address: "203.0.113.2", listener: w.serveTLS(http.RedirectHandler(inside, http.StatusFound))}
		},
		"token endpoint": func(w *world, _ map[string]host) { w.issuer.Metadata = map[string]any{"token_endpoint": inside} },
		"authorization endpoint": func(w *world, _ map[string]host) {
			w.issuer.Metadata = map[string]any{"authorization_endpoint": inside}
		},
		"server that changes its address": func(w *world, _ map[string]host) {
			var dials atomic.Int32
			dial := w.dialer.Dial
			w.dialer.Dial = func(ctx context.Context, hostPort string, allow func(netip.Addr) error) (net.Conn, error) {
				if dials.Add(1) > 1 {
					hostPort = "inside.example:443"
				}
				return dial(ctx, hostPort, allow)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, hosts := publicWorld(t, "203.0.113.2")
			reached := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the private host was reached") })
			hosts["inside.example"] = host{address: "192.168.0.1", listener: w.serveTLS(reached)}
			point(w, hosts)
			if name == "authorization endpoint" {
				w.fails(w.login(), "may not send mcppol to a private address")
			} else {
				w.fails(list(w.session()), "may not send mcppol to a private address")
			}
		})
	}
}

func TestAPrivateServerMayHaveAPrivateIssuer(t *testing.T) {
	w, hosts := publicWorld(t, "10.0.0.2")
	hosts["mcp.example"] = host{address: "10.0.0.1", listener: hosts["mcp.example"].listener}
	w.succeeds(list(w.session()))
}

func TestAProxyDoesNotOpenTheFence(t *testing.T) {
	w, hosts := publicWorld(t, "10.0.0.2")
	var asked atomic.Int32
	proxy := w.serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
	hosts["proxy.example"] = host{address: "127.0.0.1", listener: w.parse(proxy).Host}
	w.dialer.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse("http://proxy.example") }
	network := w.session().config.Network
	get := func(transport http.RoundTripper, address string) error {
		response, err := (&http.Client{Transport: transport}).Get(address)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	w.succeeds(get(network.serverTransport(), "http://mcp.example"))
	w.succeeds(get(network.fencedTransport(), "http://known-only-to-the-proxy.example"))
	w.fails(get(network.fencedTransport(), "http://auth.example"), "private address")
	w.fails(get(network.fencedTransport(), "http://10.0.0.3"), "private address")
	if asked.Load() != 2 {
		t.Errorf("the proxy had %d requests", asked.Load())
	}
}

func TestTheSystemDialerAsksBeforeItConnects(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	network := NewNetwork(&url.URL{Scheme: "https", Host: "never-dialled.example"}, nil, SystemDialer())
	_, err = network.fenced.DialContext(t.Context(), "tcp", listener.Addr().String())
	if !errors.Is(err, errTooNear) {
		t.Error(err)
	}
}

func TestASecretIsNotSentOnFirstUse(t *testing.T) {
	w, _ := publicWorld(t, "203.0.113.2")
	w.config.Approved = ""
	w.fails(list(w.session()), "no issuer is configured or approved yet")
	w.issuerWasAsked()
	w.config.Approved = w.issuerURL
	w.succeeds(list(w.session()))
}

func TestNothingGoesOutInTheClear(t *testing.T) {
	w, hosts := publicWorld(t, "203.0.113.2")
	w.config.Issuer = "http://auth.example"
	w.server.Trust(w.issuer, w.config.Issuer)
	w.fails(list(w.session()), "must be an https address")

	w.config.Issuer = w.issuerURL
	w.server.Trust(w.issuer, w.config.Issuer)
	hosts["mcp.example"] = host{address: "203.0.113.1", listener: w.parse(w.serve(w.server)).Host}
	w.config.Server.Scheme = "http"
	w.fails(list(w.session()), "in the clear")
	w.issuerWasAsked()
}
