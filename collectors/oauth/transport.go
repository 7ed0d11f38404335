package oauth

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	"mcppol.dev/mcppol/collectors/web"
)

// Client returns the client through which the server is reached. It obtains, adds and renews tokens, and never opens a browser.
// A refusal that it has no answer to is handed on, and [Session.Advice] then says what to do.
func (s *Session) Client() *http.Client {
	client := web.ClientOver(s.config.Network.serverTransport(), s.config.Server, s.config.Headers, false)
	client.Transport = &transport{session: s, next: client.Transport}
	return client
}

// DocumentClient returns a client for documents that may lie beside the server. It sends the token
// that the session has now to the server's origin alone, and never gets another.
func (s *Session) DocumentClient(roam bool) *http.Client {
	headers := map[string]string{}
	if current := s.current(); current != nil {
		headers["Authorization"] = "Bearer " + current.Access
	}
	maps.Copy(headers, s.config.Headers)
	return web.ClientOver(s.config.Network.Open(), s.config.Server, headers, roam)
}

type transport struct {
	session *Session
	next    http.RoundTripper
}

// maxSends allows for a request without a token, and for one token that is refused and one that lacks scopes.
const maxSends = 4

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	s := t.session
	if !web.SameOrigin(request.URL, s.config.Server) {
		return t.next.RoundTrip(request)
	}
	request, err := repeatable(request)
	if err != nil {
		return nil, err
	}
	held := s.current()
	if held != nil && held.due() && !s.interactive {
		held, err = s.replace(request.Context(), held, nil)
		if err != nil {
			return nil, web.Fatal{Err: err}
		}
	}

	for sends := 1; ; sends++ {
		response, err := t.send(request, held)
		if err != nil {
			return nil, err
		}
		challenge := ChallengeOf(response.StatusCode, response.Header)
		s.noteAnswer(held, challenge)

		var better *token
		if sends < maxSends && s.wantsAnother(held, response.StatusCode, challenge) {
			better, err = s.replace(request.Context(), held, challenge)
		}
		if challenge != nil && better == nil {
			s.note(func(seen *Seen) {
				seen.Refusal, seen.explained = challenge, err != nil && request.Context().Err() == nil
			})
		}
		if better == nil && err == nil {
			return response, nil
		}
		_ = response.Body.Close()
		if err != nil {
			return nil, failedAfter(challenge, err)
		}
		held = better
	}
}

func failedAfter(challenge *Challenge, err error) error {
	if challenge != nil {
		err = fmt.Errorf("HTTP %d %s: %w", challenge.Status, http.StatusText(challenge.Status), err)
	}
	return web.Fatal{Err: err}
}

// repeatable returns a request whose body can be sent more than once.
func repeatable(request *http.Request) (*http.Request, error) {
	if request.Body == nil {
		return request, nil
	}
	defer request.Body.Close()
	if request.GetBody != nil {
		return request, nil
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	return request, nil
}

func (t *transport) send(request *http.Request, with *token) (*http.Response, error) {
	request = request.Clone(request.Context())
	if request.Body != nil {
		body, err := request.GetBody()
		if err != nil {
			return nil, err
		}
		request.Body = body
	}
	if with != nil {
		request.Header.Set("Authorization", "Bearer "+with.Access)
	}
	return t.next.RoundTrip(request)
}

func (s *Session) noteAnswer(sent *token, challenge *Challenge) {
	unauthorized := challenge != nil && challenge.Status == http.StatusUnauthorized
	if sent != nil && !unauthorized {
		sent.accepted.Store(true)
	}
	s.note(func(seen *Seen) {
		seen.Answered = true
		seen.Challenged = seen.Challenged || sent == nil && unauthorized
	})
}

// wantsAnother reports whether an answer is a reason to look for another token than the one that was sent.
func (s *Session) wantsAnother(sent *token, status int, challenge *Challenge) bool {
	switch {
	case s.interactive:
		return false
	case status == http.StatusUnauthorized:
		return sent == nil || sent.worthReplacing()
	case sent == nil:
		// A server may show more to a client that signs in, without demanding it.
		return (status < http.StatusMultipleChoices || challenge != nil) && s.hasOffer()
	}
	return challenge != nil && challenge.wantsScopes() && sent.unattended
}

// worthReplacing is false for a new token that the server has never taken, since the next would fare no better.
func (t *token) worthReplacing() bool {
	return t.accepted.Load() || time.Since(t.issued) > time.Minute
}

func (s *Session) current() *token {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.token
}

func (s *Session) hasOffer() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.offers
}
