package mcp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"mcppol.dev/mcppol/collectors/web"
)

// A stream is opened again after a pause, which grows for as long as that fails.
const (
	shortestPause = 10 * time.Millisecond
	firstPause    = 250 * time.Millisecond
	longestPause  = time.Minute
)

// errNoStream means that the server offers no stream, as opposed to being out of reach.
var errNoStream = silence{errors.New("the server offers no event stream")}

func (t *overHTTP) events(s *Session, status int) *events {
	return &events{allowance: &t.conn.allowance, retry: firstPause, message: func(message Message) {
		message.session, message.status = s, status
		t.conn.receive(message)
	}}
}

// read reads and closes a response that is an event stream. It returns a fault in that, and nil however else it ends.
func (t *overHTTP) read(ctx context.Context, stream *events, response *http.Response) error {
	defer response.Body.Close()
	if err := stream.read(ctx, metered{response.Body, t.conn}); isFault(err) && ctx.Err() == nil {
		return err
	}
	return nil
}

// follow reads the event stream that answers a request, and resumes it for as long as that is possible and the reply has not come.
func (t *overHTTP) follow(ctx context.Context, request *call, response *http.Response) error {
	stream := t.events(request.session, response.StatusCode)
	for {
		if err := t.read(ctx, stream, response); err != nil {
			t.conn.options.Fault(err)
			return err
		}
		// The stateless revision has no resumption.
		if stream.lastID == "" || request.finished.Load() || request.IsStateless() || !web.Pause(ctx, max(stream.retry, shortestPause)) {
			return silence{errBrokenOff}
		}
		var err error
		if response, err = t.openStream(ctx, request.session, stream.lastID); err != nil { //nolint:bodyclose // read closes it.
			return silence{errBrokenOff}
		}
	}
}

func (t *overHTTP) openStream(ctx context.Context, s *Session, lastEvent string) (*http.Response, error) {
	request := t.newRequest(ctx, s, http.MethodGet, nil)
	request.Header.Set("Accept", typeEvents)
	if lastEvent != "" {
		request.Header.Set(mcpgo.HeaderLastEventID, lastEvent)
	}
	response, err := t.do(request)
	if err == nil && web.MediaType(response) != typeEvents {
		_ = response.Body.Close()
		return nil, errNoStream
	}
	return response, err
}

// listen keeps open the stream on which a server speaks of its own accord.
func (t *overHTTP) listen(s *Session) {
	if t.isOld.Load() {
		return
	}
	answered := make(chan struct{})
	markAnswered := sync.OnceFunc(func() { close(answered) })
	t.streams.Add(1)
	go func() {
		defer t.streams.Add(-1)
		stream := t.events(s, http.StatusOK)
		for wait, wasOpen := firstPause, false; ; wait = min(2*wait, longestPause) {
			response, err := t.openStream(web.Once(s.life), s, stream.lastID)
			markAnswered()
			refused, isRefusal := asRefusal(err)
			switch {
			case err == nil:
				if wait > firstPause {
					s.NoteGap()
				}
				s.EndGap()
				if err := t.read(s.life, stream, response); err != nil {
					t.conn.options.Fault(err)
				}
				s.NoteGap()
				wait, wasOpen = max(stream.retry, firstPause), true
			case wasOpen && errors.Is(err, ErrSessionLost):
				s.End()
			case wasOpen || isRefusal && refused.status == http.StatusConflict:
				// A server has one stream for each session, and may not have noticed that the last one broke. Nor need it know where that was.
				if isRefusal && refused.status == http.StatusBadRequest {
					stream.lastID = ""
				}
			case isRefusal && !web.Transient(refused.status) && refused.status < http.StatusInternalServerError || errors.Is(err, errNoStream):
				return
			default:
				s.NoteGap()
			}
			if !web.Pause(s.life, wait) {
				return
			}
		}
	}()
	// A change that is announced before the stream is open would be lost. But a server may hold back the response until it has something to say.
	closesWithin(answered, firstPause)
}

// openOldStream opens the stream that brings every message of a session under the transport of 2024.
// It returns nil once that has named an endpoint on the server's own origin, and a silence if there is no such stream.
func (t *overHTTP) openOldStream(asking context.Context, s *Session) error {
	ctx, hangUp := context.WithCancel(s.life)
	outcome := make(chan error, 2)
	isNamed := false
	stream := t.events(s, http.StatusAccepted)
	stream.endpoint = func(written string) error {
		endpoint, err := t.Address.Parse(written)
		switch {
		case isNamed:
		case err != nil || !web.SameOrigin(endpoint, t.Address):
			return errNoStream
		default:
			s.mu.Lock()
			s.endpoint, isNamed = endpoint.String(), true
			s.mu.Unlock()
			outcome <- nil
		}
		return nil
	}
	go func() {
		defer hangUp()
		t.streams.Add(1)
		defer t.streams.Add(-1)
		response, err := t.openStream(ctx, s, "")
		if err == nil {
			err = t.read(ctx, stream, response)
		}
		refused, isRefusal := asRefusal(err)
		switch {
		case isNamed:
			s.End()
			// The end of the connection closes the stream too, and then has the better reason.
			t.conn.failAll(s, cmp.Or(err, t.conn.Err(), error(silence{errors.New("the server closed its event stream")})))
		case isRefusal && refused.wantsCredentials() || web.IsFatal(err):
			outcome <- err
		default:
			outcome <- errNoStream
		}
	}()
	select {
	case err := <-outcome:
		return err
	case <-asking.Done():
		hangUp()
		return context.Cause(asking)
	}
}
