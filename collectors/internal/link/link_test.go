package link

import (
	"context"
	"encoding/json"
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

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/collectors/internal/proc"
	"mcppol.dev/mcppol/collectors/internal/web"
)

func describe(m Message) string {
	if m.Fault != nil {
		return m.ID + " fault: " + m.Fault.Error()
	}
	return strings.Join(strings.Fields(strings.Join([]string{m.ID, m.Method, m.Params, m.Result, m.Error}, " ")), " ")
}

func TestReadLines(t *testing.T) {
	long := `"` + strings.Repeat("x", 200_000) + `"`
	for text, want := range map[string][]string{
		"banner\n[info] ready\n{\"level\":1}\n{broken\n":               nil,
		"\ufeff{\"id\":1,\"method\":\"a\",\"params\":{\"b\":\r2}}\r\n": {`1 a {"b": 2}`},
		`{"id":"x","result":{"a":"\ud83d","a":1},"error":null}`:        {`"x" {"a":"\ud83d","a":1}`},
		`{"id":1,"result":` + long + "}\n" + `{"method":"b"}`:          {"1 " + long, "b"},
		`{"id":1,"result":1,"r\u0065sult":2}`:                          {`1 fault: the message has "result" twice, or in another case`},
		`{"id":1,"re` + "\u017f" + `ult":2}`:                           {`1 fault: the message has "result" twice, or in another case`},
		`{"id":1,"result":1,"error":{}}`:                               {"1 fault: the message has both a result and an error"},
		`{"id":1,"method":"a","error":null}`:                           {"1 fault: the message is both a request and a reply"},
		`{"id":1,"method":["a"]}`:                                      {"1 fault: the message's method is not a name"},
		`{"id":[1],"result":{}}`:                                       {" fault: the message's id is neither a string nor a number"},
		`{"id":1,"result":NaN}`:                                        {"1 fault: " + errSyntax.Error()},
		`{"id":1,"result":{}} {}`:                                      {"1 fault: " + errSyntax.Error()},
		`[{"id":1,"result":{}},{"id":2,"result":{}}]`:                  {"1 fault: " + errBatch.Error(), "2 fault: " + errBatch.Error()},
	} {
		var got []string
		err := ReadLines(strings.NewReader(text), func(m Message) { got = append(got, describe(m)) })
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%.80q: %v %s", text, err, diff)
		}
	}
}

// A message without a fault is the same one to a parser that ignores case and lets the last key win.
func FuzzReadLines(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"a","params":{}}`)
	f.Add(`{"id":"a","result":{},"Result":1}`)
	f.Add("[{\"id\":1,\r\"error\":{}}]")
	f.Fuzz(func(t *testing.T, text string) {
		_ = ReadLines(strings.NewReader(text), func(m Message) {
			var loose struct {
				Method         string
				Params, Result json.RawMessage
			}
			err := json.Unmarshal([]byte(m.Text), &loose)
			same := loose.Method == m.Method && string(loose.Params) == m.Params && string(loose.Result) == m.Result
			if m.Fault == nil && (err != nil || !same) || strings.ContainsAny(m.Text, "\r\n") {
				t.Errorf("%+v is read as %+v: %v", m, loose, err)
			}
		})
	})
}

// inbox has a line for everything that a link reports.
type inbox chan string

func (in inbox) options() Options {
	return Options{
		Receive: func(m Message) { in <- describe(m) },
		End:     func(err error) { in <- "end: " + err.Error() },
		Stderr:  func(line string) { in <- "stderr: " + line },
	}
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

func send(ctx context.Context, l Link, text, inputSchema string) {
	parse([]byte(text), func(m Message) { l.Send(ctx, m, inputSchema) })
}

func TestStdio(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip(err)
	}
	in := make(inbox, 10)
	script := `read -r line; echo "$line"; read -r line; printf '%070000d\nlast words' 0 >&2; exit 3`
	l, err := Stdio(proc.Spec{Command: shell, Args: []string{"-c", script}}, in.options())
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	send(t.Context(), l, `{"id":1,"method":"a"}`, "")
	in.expect(t, "1 a")
	send(t.Context(), l, `{"method":"b"}`, "")
	in.expect(t, "stderr: last words", "end: the server ended with exit status 3")
}

// linkTo serves a handler, which is given each request's body.
func linkTo(t *testing.T, in inbox, handler func(w http.ResponseWriter, r *http.Request, body string)) Link {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handler(w, r, string(body))
	}))
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL + "/mcp")
	l := HTTP(Remote{Address: address, Client: web.Client(address, nil, false), Advice: func() string { return "sign in" }}, in.options())
	t.Cleanup(l.Close)
	return l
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
	l := linkTo(t, in, func(w http.ResponseWriter, r *http.Request, body string) {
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
	send(t.Context(), l, `{"id":1,"method":"initialize"}`, "")
	in.expect(t, `1 {"protocolVersion":"v"}`)
	send(t.Context(), l, `{"method":"notifications/initialized"}`, "")
	in.expect(t, "news")
	send(t.Context(), l, `{"id":2,"method":"call"}`, "")
	in.expect(t, "progress", "2 {}")
	l.Close()
	seen.expect(t, "POST", "POST s v", "GET s v", "POST s v", "GET s v e1", "DELETE s v")
}

func TestStatelessHeadersAndCancellation(t *testing.T) {
	seen := make(inbox, 10)
	l := linkTo(t, nil, func(w http.ResponseWriter, r *http.Request, _ string) {
		for _, name := range []string{"Mcp-Protocol-Version", "Mcp-Method", "Mcp-Name", "Mcp-Param-Region"} {
			seen <- r.Header.Get(name)
		}
		stream(w, "")
		<-r.Context().Done()
		seen <- "closed"
	})
	ctx, cancel := context.WithCancel(t.Context())
	send(ctx, l, `{"id":1,"method":"tools/call","params":{"name":"run","arguments":{"in":"é"},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`,
		`{"type":"object","properties":{"in":{"type":"string","x-mcp-header":"Region"}}}`)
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
		{http.StatusOK, "<html>", "2 fault: the server's response ended without a reply"},
	} {
		in := make(inbox, 10)
		var calls atomic.Int32
		l := linkTo(t, in, func(w http.ResponseWriter, _ *http.Request, body string) {
			if !strings.Contains(body, "tools/call") {
				w.Header().Set("Mcp-Session-Id", "s")
				reply(w, http.StatusOK, `{"id":1,"result":{}}`)
				return
			}
			calls.Add(1)
			reply(w, c.status, c.body)
		})
		send(t.Context(), l, `{"id":1,"method":"initialize"}`, "")
		in.expect(t, "1 {}")
		send(t.Context(), l, `{"id":2,"method":"tools/call"}`, "")
		in.expect(t, c.want)
		if calls.Load() != 1 {
			t.Errorf("HTTP %d: the call was made %d times", c.status, calls.Load())
		}
	}
}

func TestOldTransport(t *testing.T) {
	for endpoint, want := range map[string][]string{
		"/messages":                   {"1 {}", "end: the server closed its event stream"},
		"http://127.0.0.1:1/messages": {"1 fault: the server answered HTTP 405 Method Not Allowed, and as an event stream: it names an endpoint on another origin"},
	} {
		in, posted := make(inbox, 10), make(chan struct{})
		l := linkTo(t, in, func(w http.ResponseWriter, r *http.Request, _ string) {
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
		send(t.Context(), l, `{"id":1,"method":"initialize"}`, "")
		in.expect(t, want...)
	}
}

type endless struct{}

func (endless) Read(into []byte) (int, error) { return len(into), nil }

func TestALineHasALimit(t *testing.T) {
	if err := ReadLines(endless{}, nil); !errors.Is(err, errTooLarge) {
		t.Error(err)
	}
}
