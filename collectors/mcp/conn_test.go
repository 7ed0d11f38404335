package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/collectors/web"

	"mcppol.dev/mcppol/schemas"
)

// inbox has a line for everything that a connection reports.
type inbox chan string

func (in inbox) take(m Message) { in <- describe(m) }

func (in inbox) dial(t *testing.T, dial Dialer) *Conn {
	t.Helper()
	options := Options{Receive: in.take, Fault: func(error) {}, Stderr: func(line string) { in <- "stderr: " + line }, Redactor: new(secret.Redactor), FirstID: 100}
	c, err := dial(context.Background(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func (in inbox) expect(t *testing.T, want ...string) {
	t.Helper()
	for _, line := range want {
		select {
		case got := <-in:
			if got != line {
				t.Errorf("got %q, want %q", got, line)
			}
		case <-time.After(20 * time.Second):
			t.Fatalf("got nothing, want %q", line)
		}
	}
}

func message(text string) (m Message) {
	parse([]byte(text), func(parsed Message) { m = parsed })
	return m
}

const initialize = `{"id":1,"method":"initialize"}`

func open(t *testing.T, c *Conn) *Session {
	t.Helper()
	s := c.Open(t.Context(), message(initialize))
	if _, err := s.Await(); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestStdio(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip(err)
	}
	in := make(inbox, 10)
	script := `read -r line; echo '{"id":"1","result":{}}'; read -r line; printf '%070000d\nlast words' 0 >&2; exit 3`
	c := in.dial(t, Stdio(proc.Spec{Command: shell, Args: []string{"-c", script}}))
	s := c.Sessionless()
	s.Send(t.Context(), message(`{"id":1,"method":"a"}`), "", func(reply Message) { in <- reply.Text })
	in.expect(t, `{"jsonrpc":"2.0","id":1,"result":{}}`)
	_, err = s.call(t.Context(), "b", "")
	in.expect(t, "stderr: last words")
	if fmt.Sprint(err) != "the server ended with exit status 3" {
		t.Error(err)
	}
}

// connect serves a handler, which is given each request's body.
func connect(t *testing.T, in inbox, handler func(w http.ResponseWriter, r *http.Request, body string)) *Conn {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handler(w, r, string(body))
	}))
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL + "/mcp")
	return in.dial(t, HTTP(Remote{Address: address, Client: web.Client(address, nil, false), Advice: func() string { return "sign in" }}))
}

func stream(w http.ResponseWriter, events string) {
	w.Header().Set("Content-Type", typeEvents)
	_, _ = io.WriteString(w, events)
	_ = http.NewResponseController(w).Flush()
}

func reply(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", typeJSON)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text)
}

func TestStreamableSession(t *testing.T) {
	in, seen := make(inbox, 10), make(inbox, 10)
	c := connect(t, in, func(w http.ResponseWriter, r *http.Request, body string) {
		resumed := r.Header.Get("Last-Event-Id")
		seen <- strings.Join(strings.Fields(fmt.Sprintln(r.Method, r.Header.Get("Mcp-Session-Id"), r.Header.Get("Mcp-Protocol-Version"), resumed)), " ")
		switch {
		case strings.Contains(body, `"initialize"`):
			w.Header().Set("Mcp-Session-Id", "s")
			reply(w, http.StatusOK, "{\n\"id\":1,\n\"result\":{\"protocolVersion\":\"v\"}}")
		case strings.Contains(body, "call"):
			stream(w, "id: e1\nretry: 1\ndata: {\"method\":\"progress\"}\n\n")
		case resumed == "e1":
			stream(w, "data: {\"id\":2,\ndata: \"result\":{}}\n\n")
		case r.Method == http.MethodGet:
			stream(w, "data: {\"method\":\"news\"}\n\n")
			<-r.Context().Done()
		}
	})
	s := open(t, c)
	_ = s.confirm()
	s.Listen()
	in.expect(t, "news")
	s.Send(t.Context(), message(`{"id":2,"method":"call"}`), "", in.take)
	in.expect(t, "progress", "2 {}")
	c.Close()
	seen.expect(t, "POST", "POST s v", "GET s v", "POST s v", "GET s v e1", "DELETE s v")
}

func TestStatelessHeadersAndCancellation(t *testing.T) {
	seen := make(inbox, 10)
	c := connect(t, nil, func(w http.ResponseWriter, r *http.Request, _ string) {
		for _, name := range []string{"Mcp-Protocol-Version", "Mcp-Method", "Mcp-Name", "Mcp-Param-Region"} {
			seen <- r.Header.Get(name)
		}
		stream(w, "")
		<-r.Context().Done()
		seen <- "closed"
	})
	ctx, cancel := context.WithCancel(t.Context())
	c.Sessionless().Send(ctx, message(`{"id":1,"method":"tools/call","params":{"name":"run","arguments":{"in":"é"},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`),
		`{"type":"object","properties":{"in":{"type":"string","x-mcp-header":"Region"}}}`, func(Message) {})
	seen.expect(t, "2026-07-28", "tools/call", "run", "=?base64?w6k=?=")
	cancel()
	seen.expect(t, "closed")
}

func TestACallThatFailsIsAnsweredAndNeverRepeated(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusServiceUnavailable, "", "2 fault: the server answered HTTP 503 Service Unavailable"},
		{http.StatusUnauthorized, "", "2 fault: the server answered HTTP 401 Unauthorized; sign in"},
		{http.StatusBadRequest, `{"id":null,"error":{"code":-32020}}`, `2 {"code":-32020}`},
		{http.StatusNotFound, "", "2 fault: " + ErrSessionLost.Error()},
		{http.StatusNotFound, `{"id":2,"error":{"code":-32001,"message":"no note 7"}}`, `2 {"code":-32001,"message":"no note 7"}`},
		{http.StatusBadRequest, `{"id":2,"error":{"code":-32000,"message":"db not initialized"}}`, `2 {"code":-32000,"message":"db not initialized"}`},
		{http.StatusOK, "<html>", "2 fault: the response holds no JSON-RPC message"},
	} {
		in := make(inbox, 10)
		var calls atomic.Int32
		conn := connect(t, in, func(w http.ResponseWriter, _ *http.Request, body string) {
			if !strings.Contains(body, "tools/call") {
				w.Header().Set("Mcp-Session-Id", "s")
				reply(w, http.StatusOK, `{"id":`+gjson.Get(body, "id").Raw+`,"result":{}}`)
				return
			}
			calls.Add(1)
			reply(w, c.status, c.body)
		})
		open(t, conn).Send(t.Context(), message(`{"id":2,"method":"tools/call"}`), "", func(reply Message) {
			switch {
			case errors.Is(reply.Fault, ErrSessionLost):
				reply.Fault = ErrSessionLost
			case reply.Fault != nil:
				reply.Fault = errors.New(conn.Explain(reply.Fault))
			}
			in.take(reply)
		})
		in.expect(t, c.want)
		if calls.Load() != 1 {
			t.Errorf("HTTP %d: the call was made %d times", c.status, calls.Load())
		}
	}
}

func TestOldTransport(t *testing.T) {
	for endpoint, want := range map[string]string{
		"/messages":                   "<nil>",
		"http://127.0.0.1:1/messages": "HTTP 405 Method Not Allowed, and no event stream there names an endpoint on the same origin",
	} {
		posted := make(chan struct{})
		c := connect(t, make(inbox, 10), func(w http.ResponseWriter, r *http.Request, _ string) {
			switch {
			case r.Method == http.MethodGet:
				stream(w, "event: endpoint\ndata: "+endpoint+"\n\n")
				select {
				case <-posted:
					stream(w, "data: {\"id\":1,\"result\":{}}\n\n")
				case <-r.Context().Done():
				}
			case r.URL.Path == "/messages":
				close(posted)
			default:
				w.WriteHeader(http.StatusMethodNotAllowed)
			}
		})
		s := c.Open(t.Context(), message(initialize))
		if _, err := s.Await(); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		} else if err == nil {
			// The session ends with its stream.
			<-s.life.Done()
		}
	}
}

func TestAMessageIsSentInItsOwnSessionOrNotAtAll(t *testing.T) {
	var sessions atomic.Int32
	seen := make(inbox, 10)
	c := connect(t, make(inbox, 10), func(w http.ResponseWriter, r *http.Request, body string) {
		switch request := message(body); request.Method {
		case "initialize":
			w.Header().Set("Mcp-Session-Id", fmt.Sprint(sessions.Add(1)))
			reply(w, http.StatusOK, ResultReply(request.ID, `{"capabilities":{"tools":{}}}`).Text)
		case "tools/list":
			seen <- r.Header.Get("Mcp-Session-Id")
			reply(w, http.StatusOK, ResultReply(request.ID, `{"tools":[]}`).Text)
		}
	})
	first := open(t, c)
	listed, err := first.List(t.Context(), schemas.Tools, "")
	if err != nil || !listed.HoldsIn(first) {
		t.Fatal(listed, err)
	}
	second, err := first.Reopen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := first.List(t.Context(), schemas.Tools, ""); !errors.Is(err, ErrSessionLost) || listed.HoldsIn(first) || listed.HoldsIn(second) {
		t.Error("the first session lives on:", err)
	}
	if _, err := second.List(t.Context(), schemas.Tools, ""); err != nil {
		t.Error(err)
	}
	seen.expect(t, "1", "2")
}
