package oauth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// browserPatience is how long a person has to sign in.
const browserPatience = 5 * time.Minute

// redirect is the loopback address to which the issuer sends the browser back.
type redirect struct {
	address, path string
	// state tells the browser's answer from the requests of anyone else.
	state   string
	answers chan url.Values
	server  *http.Server
}

// anyPort is the address of a client that may use any.
const anyPort = "http://127.0.0.1/callback"

// listenForBrowser takes a free port if the address has none.
func listenForBrowser(ctx context.Context, written, state string) (*redirect, error) {
	address, err := url.Parse(written)
	if err != nil || address.Scheme != "http" || address.User != nil || !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, address.Hostname()) {
		return nil, errors.New("the redirect must stay on this machine, as in http://localhost:PORT/callback")
	}
	listen := func(host, port string) (net.Listener, error) {
		return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	}
	listener, err := listen(strings.Replace(address.Hostname(), "localhost", "127.0.0.1", 1), address.Port())
	if err != nil {
		return nil, fmt.Errorf("cannot listen for the browser's answer: %w", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	address.Host = net.JoinHostPort(address.Hostname(), port)
	r := &redirect{address: address.String(), path: cmp.Or(address.Path, "/"), state: state, answers: make(chan url.Values, 1)}
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = r.server.Serve(listener) }()
	// A browser may take localhost for either address, and a machine may have no IPv6.
	if address.Hostname() == "localhost" {
		if second, err := listen("::1", port); err == nil {
			go func() { _ = r.server.Serve(second) }()
		}
	}
	return r, nil
}

func (r *redirect) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	answer := request.URL.Query()
	if request.URL.Path != r.path || subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(r.state)) != 1 {
		http.Error(w, "This is not the answer that mcppol is waiting for.", http.StatusBadRequest)
		return
	}
	const page = "mcppol has the issuer's answer. Close this page, and see the terminal for the result.\n"
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", fmt.Sprint(len(page)))
	w.Header().Set("Cache-Control", "no-store")
	_, _ = io.WriteString(w, page)
	// The page is sent whole before the listener can be closed.
	_ = http.NewResponseController(w).Flush()
	select {
	case r.answers <- answer:
	default:
	}
}

func (r *redirect) close() { _ = r.server.Close() }

// awaitCode waits for the browser, and returns the code that it brings from the issuer.
func (s *Session) awaitCode(ctx context.Context, r *redirect, from *issuer) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, browserPatience, fmt.Errorf("nobody signed in within %s", browserPatience))
	defer cancel()
	var answer url.Values
	select {
	case answer = <-r.answers:
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	s.learn(answer["code"]...)

	// Not even an error is believed until it is known who sent it (RFC 9207).
	senders := answer["iss"]
	switch {
	case len(senders) == 0 && from.NamesItself:
		return "", errors.New("the browser's answer does not name its issuer, though that issuer's answers always do, so it was not used")
	case len(senders) > 1 || len(senders) == 1 && senders[0] != from.ID:
		return "", fmt.Errorf("the browser's answer is from the issuer %s, and not from %s, so it was not used", s.quote(senders[len(senders)-1]), s.quote(from.ID))
	case answer.Has("error"):
		return "", fmt.Errorf("the issuer did not sign you in: %s", s.describeError(answer.Get("error"), answer.Get("error_description")))
	case answer.Get("code") == "":
		return "", errors.New("the browser's answer holds no code")
	}
	return answer.Get("code"), nil
}
