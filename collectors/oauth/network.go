package oauth

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"mcppol.dev/mcppol/collectors/web"
)

// zone says how near to this machine an address is. A server may not point us at a zone that is nearer than its own.
type zone int

const (
	public zone = iota
	private
	loopback
	// linkLocal is where clouds hand out a machine's own credentials.
	linkLocal
)

func (z zone) String() string {
	return [...]string{"public", "private", "loopback", "link-local"}[z]
}

var (
	// unrouted are the ranges that the internet does not route, and that netip does not call private.
	unrouted = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("64:ff9b:1::/48"),
		netip.MustParsePrefix("fec0::/10"),
	}
	// nat64 addresses end in the IPv4 address that they lead to.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

func zoneOf(address netip.Addr) zone {
	address = address.Unmap().WithZone("")
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	isUnrouted := slices.ContainsFunc(unrouted, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
	switch {
	case address.IsLoopback() || address.IsUnspecified():
		return loopback
	case !address.IsGlobalUnicast():
		return linkLocal
	case address.IsPrivate() || isUnrouted:
		return private
	}
	return public
}

// zoneOfName goes by a host's spelling alone.
func zoneOfName(host string) zone {
	if strings.EqualFold(host, "localhost") {
		return loopback
	}
	address, err := netip.ParseAddr(host)
	if err != nil {
		return public
	}
	return zoneOf(address)
}

// Dialer is a network's way out.
type Dialer struct {
	// Dial connects to a host and port. It passes allow each IP address before it tries that one.
	Dial   func(ctx context.Context, hostPort string, allow func(netip.Addr) error) (net.Conn, error)
	Lookup func(ctx context.Context, host string) ([]netip.Addr, error)
	Proxy  func(*http.Request) (*url.URL, error)
}

// SystemDialer uses the machine's resolver, and the proxy that the environment names.
func SystemDialer() Dialer {
	lookup := func(ctx context.Context, host string) ([]netip.Addr, error) {
		return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	}
	return Dialer{Dial: dialSystem, Lookup: lookup, Proxy: http.ProxyFromEnvironment}
}

func dialSystem(ctx context.Context, hostPort string, allow func(netip.Addr) error) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 30 * time.Second}
	dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
		address, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return allow(address.Addr())
	}
	return dialer.DialContext(ctx, "tcp", hostPort)
}

// Network carries the requests of one session. It sees where the server really is, and keeps discovery from going nearer.
type Network struct {
	dialer Dialer
	server *url.URL
	// toServer notes the server's zone, fenced keeps to it, and open goes anywhere.
	toServer, fenced, open *http.Transport

	mu sync.Mutex
	// dialled holds the zones of all the addresses that were tried for the server.
	dialled map[zone]bool
}

// NewNetwork returns a network for one server. The TLS config may be nil.
func NewNetwork(server *url.URL, config *tls.Config, dialer Dialer) *Network {
	n := &Network{dialer: dialer, server: server, dialled: map[zone]bool{}}
	transport := func(allow func(netip.Addr) error) *http.Transport {
		t := web.Transport(config.Clone())
		t.Proxy = dialer.Proxy
		t.DialContext = func(ctx context.Context, _, hostPort string) (net.Conn, error) {
			return dialer.Dial(ctx, hostPort, allow)
		}
		return t
	}
	n.toServer = transport(n.noteServer)
	n.fenced = transport(func(address netip.Addr) error { return n.allow(zoneOf(address)) })
	n.open = transport(func(netip.Addr) error { return nil })
	return n
}

// serverTransport is the transport for the server's own origin.
func (n *Network) serverTransport() http.RoundTripper { return n.toServer }

// Open is the transport for addresses that the user chose.
func (n *Network) Open() http.RoundTripper { return n.open }

// fencedTransport is the transport for addresses that the server chose.
func (n *Network) fencedTransport() http.RoundTripper { return fence{n} }

// Close closes the idle connections.
func (n *Network) Close() {
	n.toServer.CloseIdleConnections()
	n.fenced.CloseIdleConnections()
	n.open.CloseIdleConnections()
}

func (n *Network) noteServer(address netip.Addr) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dialled[zoneOf(address)] = true
	return nil
}

// serverZone is the farthest zone in which the server's name has been found, so that changing its DNS records gains it nothing.
func (n *Network) serverZone() zone {
	if n.isProxied(n.server) {
		// What was dialled is the proxy.
		return zoneOfName(n.server.Hostname())
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for z := public; z <= linkLocal; z++ {
		if n.dialled[z] {
			return z
		}
	}
	return public
}

func (n *Network) isProxied(address *url.URL) bool {
	proxy, err := n.dialer.Proxy(&http.Request{URL: address})
	return err == nil && proxy != nil
}

// errTooNear means that a server pointed at an address that it may not send us to.
var errTooNear = errors.New("if that is really its issuer, name it with --oauth-issuer or oauth.issuer")

func (n *Network) allow(target zone) error {
	own := n.serverZone()
	if target > own {
		return web.Fatal{Err: fmt.Errorf("a %s server may not send mcppol to a %s address; %w", own, target, errTooNear)}
	}
	return nil
}

// allowName checks a host that another program will dial, such as a proxy or a browser.
func (n *Network) allowName(ctx context.Context, address *url.URL) error {
	if web.SameOrigin(address, n.server) {
		return nil
	}
	nearest := zoneOfName(address.Hostname())
	// Behind a proxy, public names often do not resolve here.
	addresses, _ := n.dialer.Lookup(ctx, address.Hostname())
	for _, resolved := range addresses {
		nearest = max(nearest, zoneOf(resolved))
	}
	return n.allow(nearest)
}

type fence struct{ network *Network }

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	if !f.network.isProxied(request.URL) {
		return f.network.fenced.RoundTrip(request)
	}
	if err := f.network.allowName(request.Context(), request.URL); err != nil {
		return nil, err
	}
	return f.network.open.RoundTrip(request)
}
