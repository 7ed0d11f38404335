package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"mcppol.dev/mcppol/collectors/internal/web"
	"mcppol.dev/mcppol/collectors/internal/wire"
)

// A stream is opened again after a pause, which grows for as long as that fails.
const (
	shortestPause = 10 * time.Millisecond
	firstPause    = 250 * time.Millisecond
	longestPause  = time.Minute
)

// errNoStream means that the server offers no stream, as opposed to being out of reach.
var errNoStream = errors.New("the server offers no event stream")

// follow reads and closes the event stream that answers a request, and resumes it for as long as that is possible and wanted.
func (h *overHTTP) follow(ctx context.Context, response *http.Response, take func(Message), wantsMore func() bool) {
	events := h.events(take)
	for {
		// A stream that breaks off is resumed like one that ends.
		_ = events.Read(ctx, response.Body)
		_ = response.Body.Close()
		if events.LastID == "" || !wantsMore() || !web.Pause(ctx, max(events.Retry, shortestPause)) {
			return
		}
		resumed, err := h.openStream(ctx, events.LastID)
		if err != nil {
			return
		}
		response = resumed
	}
}

func (h *overHTTP) events(take func(Message)) *wire.Events {
	return &wire.Events{Allowance: &h.allowance, Retry: firstPause, Data: func(data []byte) { parse(data, take) }}
}

func (h *overHTTP) openStream(ctx context.Context, lastEvent string) (*http.Response, error) {
	request, err := h.newRequest(ctx, http.MethodGet, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", typeEvents)
	if lastEvent != "" {
		request.Header.Set(mcp.HeaderLastEventID, lastEvent)
	}
	response, err := h.Client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK && web.MediaType(response) == typeEvents {
		return response, nil
	}
	_ = response.Body.Close()
	if web.Transient(response.StatusCode) {
		return nil, errors.New(response.Status)
	}
	return nil, fmt.Errorf("%w: HTTP %s", errNoStream, response.Status)
}

// standing returns the context of a session's standing stream, which replaces any earlier one.
func (h *overHTTP) standing() (context.Context, context.CancelFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stopListening()
	ctx, cancel := context.WithCancel(h.life)
	h.stopListening = cancel
	return ctx, cancel
}

// listen keeps open the stream on which a server speaks of its own accord.
func (h *overHTTP) listen() {
	if h.isOld() {
		return
	}
	ctx, cancel := h.standing()
	go func() {
		defer cancel()
		events := h.events(h.receive)
		for wait := firstPause; ; wait = min(2*wait, longestPause) {
			response, err := h.openStream(ctx, events.LastID)
			if errors.Is(err, errNoStream) {
				return
			}
			if err == nil {
				_ = events.Read(ctx, response.Body) // However it ends, it is opened again.
				_ = response.Body.Close()
				wait = max(events.Retry, firstPause)
			}
			if !web.Pause(ctx, wait) {
				return
			}
		}
	}()
}

func (h *overHTTP) isOld() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.endpoint != ""
}

// openOldStream opens the stream that brings every message under the transport of 2024.
// It returns nil once that has named an endpoint on the server's own origin.
func (h *overHTTP) openOldStream(asking context.Context) error {
	ctx, cancel := h.standing()
	named, ended := make(chan struct{}), make(chan error, 1)
	events := h.events(h.receive)
	events.Endpoint = func(written string) error {
		endpoint, err := h.Address.Parse(written)
		if err != nil || !web.SameOrigin(endpoint, h.Address) {
			return errors.New("it names an endpoint on another origin")
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.endpoint == "" {
			h.endpoint = endpoint.String()
			close(named)
		}
		return nil
	}
	go func() {
		defer cancel()
		response, err := h.openStream(ctx, "")
		if err != nil {
			ended <- err
			return
		}
		defer response.Body.Close()
		err = events.Read(ctx, response.Body)
		if !h.isOld() {
			ended <- cmp.Or(err, errNoStream)
		} else if ctx.Err() == nil {
			h.End(errors.New("the server closed its event stream"))
		}
	}()
	select {
	case <-named:
		return nil
	case err := <-ended:
		return err
	case <-asking.Done():
		cancel()
		return context.Cause(asking)
	}
}
