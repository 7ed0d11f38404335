// Package web makes the HTTP clients through which one target is reached.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-cleanhttp"
	"github.com/hashicorp/go-retryablehttp"
)

const (
	maxRedirects = 10
	maxRetries   = 3
	firstBackoff = 100 * time.Millisecond
	// maxBackoff bounds our own pauses. A server's Retry-After may ask for up to maxRetryAfter.
	maxBackoff    = 2 * time.Second
	maxRetryAfter = time.Minute
)

// ErrElsewhere means that a server redirected to another origin.
var ErrElsewhere = errors.New("redirects to another origin, which mcppol does not follow")

// Fatal is an error of a RoundTripper that settles the matter. The request is
// not retried, no other way of connecting is tried, and the user is shown Err.
type Fatal struct{ Err error }

func (f Fatal) Error() string { return f.Err.Error() }
func (f Fatal) Unwrap() error { return f.Err }

// IsFatal reports whether err holds a [Fatal].
func IsFatal(err error) bool {
	_, byValue := errors.AsType[Fatal](err)
	_, byPointer := errors.AsType[*Fatal](err)
	return byValue || byPointer
}

// Client returns a client that retries transient failures, and sends headers to
// origin and nowhere else. Unless it may roam, it follows no redirect away from there.
func Client(origin *url.URL, headers map[string]string, roam bool) *http.Client {
	return ClientOver(Transport(nil), origin, headers, roam)
}

// Transport returns a pool of connections of its own. A nil config means the usual TLS settings.
func Transport(config *tls.Config) *http.Transport {
	transport := cleanhttp.DefaultPooledTransport()
	transport.TLSClientConfig = config
	return transport
}

// ClientOver is like [Client], and makes each single attempt through base.
func ClientOver(base http.RoundTripper, origin *url.URL, headers map[string]string, roam bool) *http.Client {
	retrying := &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport: base,
			// Redirects are left to the outer client, so that each hop passes the check on headers.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax:     maxRetries,
		RetryWaitMin: firstBackoff,
		RetryWaitMax: maxBackoff,
		CheckRetry:   shouldRetry,
		Backoff:      retryablehttp.DefaultBackoff,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	return &http.Client{
		Transport: &sender{retrying: retrying, origin: origin, headers: headers},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			// The Referer would carry the last URL's query.
			next.Header.Del("Referer")
			if !roam && !SameOrigin(next.URL, origin) {
				return fmt.Errorf("%w: %s://%s", ErrElsewhere, next.URL.Scheme, next.URL.Host)
			}
			if len(earlier) >= maxRedirects {
				return fmt.Errorf("redirects more than %d times", maxRedirects)
			}
			return nil
		},
	}
}

func shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if IsFatal(err) || ctx.Value(onceKey{}) != nil {
		return false, nil
	}
	if err != nil {
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	if !Transient(response.StatusCode) && response.StatusCode != http.StatusInternalServerError {
		return false, nil
	}
	Heard(ctx)
	// To wait until the deadline would turn the server's refusal into a mere timeout.
	patience := maxRetryAfter
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	return retryablehttp.DefaultBackoff(firstBackoff, maxBackoff, 0, response) <= patience, nil
}

type onceKey struct{}

// Once returns a context whose requests are never retried, since the server may have acted on them.
func Once(ctx context.Context) context.Context { return context.WithValue(ctx, onceKey{}, true) }

type heardKey struct{}

// WhenHeard returns a context whose requests call heard on each response that
// is worth a retry. It tells a server that asks for patience from a silent one.
func WhenHeard(ctx context.Context, heard func()) context.Context {
	return context.WithValue(ctx, heardKey{}, heard)
}

// Heard calls the function that [WhenHeard] put in a context, if any.
func Heard(ctx context.Context) {
	if heard, ok := ctx.Value(heardKey{}).(func()); ok {
		heard()
	}
}

// sender adds the credentials to requests for their origin.
type sender struct {
	retrying *retryablehttp.Client
	origin   *url.URL
	headers  map[string]string
}

func (s *sender) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if s.origin != nil && SameOrigin(request.URL, s.origin) {
		if user := s.origin.User; user != nil {
			password, _ := user.Password()
			request.SetBasicAuth(user.Username(), password)
		}
		for name, value := range s.headers {
			if kept := request.Header.Get("Cookie"); kept != "" && strings.EqualFold(name, "Cookie") {
				value += "; " + kept
			}
			request.Header.Set(name, value)
		}
	}
	return (&retryablehttp.RoundTripper{Client: s.retrying}).RoundTrip(request)
}

func (s *sender) CloseIdleConnections() { s.retrying.HTTPClient.CloseIdleConnections() }

// Transient reports whether a status says to try again, and nothing about the request.
func Transient(status int) bool {
	switch status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// SameOrigin compares scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

func port(address *url.URL) string {
	switch {
	case address.Port() != "":
		return address.Port()
	case address.Scheme == "https":
		return "443"
	}
	return "80"
}

// Cause strips from an error the URL, which may hold credentials.
func Cause(err error) error {
	for {
		wrapper, ok := errors.AsType[*url.Error](err)
		if !ok {
			return err
		}
		err = wrapper.Err
	}
}

// MediaType returns a response's content type without its parameters, or "".
func MediaType(response *http.Response) string {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return kind
}

// Pause waits, and reports whether it did so to the end.
func Pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
