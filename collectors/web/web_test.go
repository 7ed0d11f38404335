package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// network stands in for every server, and records each request with its credentials.
type network struct {
	answer func(w http.ResponseWriter, r *http.Request) error
	heard  []string
}

func (n *network) RoundTrip(request *http.Request) (*http.Response, error) {
	header := request.Header
	n.heard = append(n.heard, request.URL.Host+" "+header.Get("X-Key")+header.Get("Authorization")+header.Get("Referer"))
	recorder := httptest.NewRecorder()
	if err := n.answer(recorder, request); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

// get returns the status or the error, and how often the server was heard to ask for a retry.
func (n *network) get(t *testing.T, roam bool) string {
	t.Helper()
	origin, _ := url.Parse("http://user:pass@origin.test/?token=1")
	client := ClientOver(n, origin, map[string]string{"X-Key": "key "}, roam)
	defer client.CloseIdleConnections()
	heard := 0
	request, _ := http.NewRequestWithContext(WhenHeard(t.Context(), func() { heard++ }), http.MethodGet, origin.String(), nil)
	response, err := client.Do(request)
	if err != nil {
		return Cause(err).Error()
	}
	defer response.Body.Close()
	return fmt.Sprint(response.StatusCode, " heard ", heard)
}

func TestCredentialsStayAtTheirOrigin(t *testing.T) {
	const atOrigin = "origin.test key Basic dXNlcjpwYXNz"
	for roam, want := range map[bool][]string{
		true:  {atOrigin, "origin.test:81 ", "200 heard 0"},
		false: {atOrigin, "redirects to another origin, which mcppol does not follow: http://origin.test:81"},
	} {
		n := &network{answer: func(w http.ResponseWriter, r *http.Request) error {
			if r.URL.Port() == "" {
				http.Redirect(w, r, "http://origin.test:81/", http.StatusFound)
			}
			return nil
		}}
		outcome := n.get(t, roam)
		if diff := cmp.Diff(want, append(n.heard, outcome)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestRetries(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		err        error
		want       string
		attempts   int
	}{
		{status: 503, retryAfter: "0", want: "503 heard 4", attempts: 4},
		{status: 429, retryAfter: "3600", want: "429 heard 1", attempts: 1},
		{status: 404, want: "404 heard 0", attempts: 1},
		{status: 302, want: "redirects more than 10 times", attempts: 10},
		{err: Fatal{Err: errors.New("no token")}, want: "no token", attempts: 1},
	} {
		n := &network{answer: func(w http.ResponseWriter, _ *http.Request) error {
			if c.err == nil {
				w.Header().Set("Retry-After", c.retryAfter)
				w.Header().Set("Location", "/again")
				w.WriteHeader(c.status)
			}
			return c.err
		}}
		if got := n.get(t, false); got != c.want || len(n.heard) != c.attempts {
			t.Errorf("%+v: got %q after %d attempts", c, got, len(n.heard))
		}
	}
}

func TestSameOrigin(t *testing.T) {
	origin, _ := url.Parse("https://a.test/mcp")
	for text, want := range map[string]bool{"https://A.test:443/x": true, "http://a.test:443": false, "https://a.test:80": false, "https://b.a.test": false} {
		other, _ := url.Parse(text)
		if SameOrigin(origin, other) != want {
			t.Error(text)
		}
	}
}

func TestMediaTypeDropsParametersAndCase(t *testing.T) {
	response := &http.Response{Header: http.Header{"Content-Type": {"Text/Event-Stream; charset=utf-8"}}}
	if got := MediaType(response); got != "text/event-stream" {
		t.Error(got)
	}
}

func TestPauseEndsWithItsContext(t *testing.T) {
	ended, end := context.WithCancel(t.Context())
	end()
	if Pause(ended, time.Hour) {
		t.Error("it waited to the end")
	}
	if !Pause(t.Context(), 0) {
		t.Error("it was cut short")
	}
}
