// Package web makes the HTTP clients through which one target is reached.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// ErrElsewhere means that a server redirected to another origin.
var ErrElsewhere = errors.New("redirects to another origin, which mcppol does not follow")

// Client returns a client that retries transient failures, and sends headers to
// origin and nowhere else. Unless it may roam, it follows no redirect away from there.
func Client(origin *url.URL, headers map[string]string, roam bool) *http.Client {
	retrying := retryablehttp.NewClient()
	retrying.Logger = nil
	retrying.RetryMax, retrying.RetryWaitMin, retrying.RetryWaitMax = 3, 100*time.Millisecond, 2*time.Second
	retrying.ErrorHandler = retryablehttp.PassthroughErrorHandler
	retrying.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		if err != nil {
			return retryablehttp.DefaultRetryPolicy(ctx, response, err)
		}
		return Transient(response.StatusCode) || response.StatusCode == http.StatusInternalServerError, nil
	}
	// Redirects are left to the outer client, so that each hop passes the check on headers.
	retrying.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{
		Transport: &sender{retrying, origin, headers},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			// The Referer would carry the last URL's query.
			next.Header.Del("Referer")
			if !roam && !SameOrigin(next.URL, origin) {
				return fmt.Errorf("%w: %s://%s", ErrElsewhere, next.URL.Scheme, next.URL.Host)
			}
			if len(earlier) >= 10 {
				return errors.New("redirects more than 10 times")
			}
			return nil
		},
	}
}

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
			request.Header.Set(name, value)
		}
	}
	return (&retryablehttp.RoundTripper{Client: s.retrying}).RoundTrip(request)
}

func (s *sender) CloseIdleConnections() { s.retrying.HTTPClient.CloseIdleConnections() }

// Transient reports whether a status says to try again, and nothing about the request.
func Transient(status int) bool {
	return slices.Contains([]int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, status)
}

// SameOrigin compares scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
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
