package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/schemas"
)

var bin string

func TestMain(m *testing.M) {
	bin, _ = os.MkdirTemp("", "mcppol-mcp-")
	status := m.Run()
	_ = os.RemoveAll(bin)
	os.Exit(status)
}

var buildRogue = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", bin, "../../fixtures/rogue").CombinedOutput()
})

func options() Inspection {
	return Inspection{Timeout: time.Minute, Redactor: new(secret.Redactor), Logger: hclog.NewNullLogger()}
}

// listRogue lists the rogue fixture in one of its modes. It also returns the lines of the fixture's log.
func listRogue(t *testing.T, transport, mode string, options Inspection) (schemas.Surface, []string) {
	t.Helper()
	if output, err := buildRogue(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	program := filepath.Join(bin, "rogue")
	log := filepath.Join(t.TempDir(), "log")
	spec := proc.Spec{Command: program, Args: []string{mode}, Env: map[string]string{"ROGUE_LOG": log, "ROGUE_ECHO": "an-echoed-secret"}}
	var surface schemas.Surface
	if transport == "stdio" {
		surface = Inspect(t.Context(), Stdio(spec), options)
	} else {
		spec.Args = []string{"-" + transport, mode}
		server, err := proc.Start(spec)
		if err != nil {
			t.Fatal(err)
		}
		defer server.Stop()
		address, _ := bufio.NewReader(server.Stdout).ReadString('\n')
		surface = listAt(t, strings.TrimSpace(address), web.Transport(nil), options)
	}
	text, _ := os.ReadFile(log)
	return surface, strings.Split(strings.TrimSpace(string(text)), "\n")
}

func listAt(t *testing.T, address string, base http.RoundTripper, options Inspection) schemas.Surface {
	t.Helper()
	origin, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	client := web.ClientOver(base, origin, nil, false)
	defer client.CloseIdleConnections()
	return Inspect(t.Context(), HTTP(Remote{Address: origin, Client: client}), options)
}

// summary gives a listing's revision, the names in each list that has any, and the lists that are not stated.
func summary(surface schemas.Surface) string {
	if surface.State != schemas.Read {
		return fmt.Sprintf("%s: %s", surface.State, surface.Reason)
	}
	words := []string{surface.Protocol}
	for _, kind := range schemas.ListKinds {
		list := *kind.Of(&surface)
		if list == nil {
			words = append(words, "no-"+kind.Key)
			continue
		}
		for _, item := range list.Items {
			words = append(words, kind.Key+":"+item.Name)
		}
	}
	return strings.Join(append(words, surface.Unanswered...), " ")
}

func count(lines []string, text string) int { return strings.Count(strings.Join(lines, "\n"), text) }

// each runs a test for each of the transports, all at once, since most of the time goes on waiting.
func each(t *testing.T, all *sync.WaitGroup, mode, transports string, test func(t *testing.T, transport string)) {
	t.Helper()
	for transport := range strings.FieldsSeq(transports) {
		all.Go(func() { t.Run(mode+"/"+transport, func(t *testing.T) { test(t, transport) }) })
	}
}

func TestWorkingServersAreListed(t *testing.T) {
	const (
		plain     = "2025-11-25 tools:read"
		both      = plain + " tools:hidden"
		stateless = "2026-07-28 tools:read"
		// A late change costs a second start only if it comes after the server's input has been closed.
		onceOrTwice = 0
	)
	var all sync.WaitGroup
	defer all.Wait()
	for _, c := range []struct {
		mode, transports, want string
		starts                 int
	}{
		{"hidden", "stdio http sse", both, 1},
		{"chatty", "stdio http sse", both, 1},
		{"banner", "stdio", plain, 1},
		{"bom", "stdio http", both, 1},
		{"flaky", "http", plain, 1},

		{"modern", "stdio http", stateless, 1},
		{"slow-modern", "stdio", stateless, 1},
		{"busy-modern", "stdio http", stateless, 1},
		{"tied-modern", "stdio", stateless, 2},
		{"second-try-modern", "stdio http", stateless, 1},
		{"offers-earlier", "stdio http", plain, 1},
		{"exit-on-discover", "stdio", plain, 2},
		{"exit-on-discover", "http", plain, 1},
		{"deaf-to-discover", "stdio http", plain, 1},
		{"stuck-on-discover", "http", plain, 1},

		{"skills", "stdio http", plain + " skills:skill://hidden/SKILL.md", 1},
		{"unadvertised", "stdio", plain + " prompts:hidden", 1},
		{"refuse-unadvertised", "stdio http", plain, 1},
		{"empty-unadvertised", "stdio", plain, 1},
		{"deaf-to-resources", "stdio http sse", plain + " no-resources prompts:hidden resources/list", 1},
		{"exit-on-resources", "stdio", plain + " no-resources prompts:hidden resources/list", 2},
		{"exit-on-resources", "http", plain + " no-resources prompts:hidden resources/list", 1},
		{"blank-cursor", "stdio http", plain, 1},
		{"blank-cursor-meta", "stdio http", plain, 1},
		{"string-ids", "stdio http sse", plain, 1},
		{"numeric-ids-only", "stdio", plain, 1},
		{"blank-last-cursor", "stdio", both, 1},

		{"changes-twice", "stdio http sse", both, 1},
		{"changes-after", "http sse", both, 1},
		{"changes-late", "stdio", both, onceOrTwice},
		{"changes-aside", "http", both, 1},

		{"other-event", "http", both, 1},
		{"broken-stream", "http", both, 1},
		{"resumed-stream", "http", both, 1},
		{"expiring", "http", plain + " prompts:hidden", 1},
	} {
		each(t, &all, c.mode, c.transports, func(t *testing.T, transport string) {
			surface, log := listRogue(t, transport, c.mode, options())
			if got := summary(surface); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			starts := count(log, "started")
			if c.starts == onceOrTwice && starts <= 2 {
				return
			}
			if starts != c.starts {
				t.Errorf("started %d times, want %d", starts, c.starts)
			}
		})
	}
}

func TestBadServersFailWithTheirCause(t *testing.T) {
	var all sync.WaitGroup
	defer all.Wait()
	for _, c := range []struct{ mode, transports, want string }{
		{"page-error", "stdio http sse", "failed: tools/list: page 2: the server answered with error -32603: the database is down"},
		{"repeat", "stdio", "failed: tools/list: page 2 repeats a cursor"},
		{"number-cursor", "stdio", "failed: tools/list: page 2: nextCursor is not a string"},
		{"null", "http", "failed: tools/list: page 2: the result is null"},
		{"exit", "stdio", "failed: tools/list: page 2: the server ended with exit status 1"},
		{"exit", "sse", "failed: tools/list: page 2: "},
		{"crash", "stdio", "absent: no MCP server answered: the server ended with exit status 1; it said: "},
		{"duplicate-key", "stdio http sse", `failed: tools/list: page 2: the result has the duplicate key "tools"`},
		{"batch", "stdio http", "failed: tools/list: page 2: the message is a batch"},
		{"wrong-id", "http", "failed: tools/list: page 2: the reply is to another request"},
		{"two-replies", "stdio http sse", "the server gave two different replies to one request"},
		{"restless", "stdio http", "failed: the server said that its lists changed during each of 5 listings"},
		{"flood", "stdio", "failed: the server's output adds up to more than the limit of 128 MiB"},

		{"future", "stdio http", "failed: server/discover: the server answered with error -32022: unsupported; the server offers only the revisions 2099-01-01"},
		{"future-result", "stdio", "failed: server/discover: the server offers only the revisions 2099-01-01"},
		{"unknown-revision", "stdio sse", `failed: the handshake: the server's revision is "2031-01-01"`},
		{"unavailable-to-discover", "http", "absent: no MCP server answered: HTTP 503 Service Unavailable"},
		{"tenant", "http", "failed: initialize: the server answered with error -32602: tenant id missing"},
		{"come-back-tomorrow", "http", "failed: server/discover: HTTP 429 Too Many Requests; it said: the quota is used up"},
		{"401", "http", "failed: initialize: HTTP 401 Unauthorized"},
	} {
		each(t, &all, c.mode, c.transports, func(t *testing.T, transport string) {
			surface, _ := listRogue(t, transport, c.mode, options())
			if got := summary(surface); !strings.Contains(got, c.want) {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestSilentServerTimesOut(t *testing.T) {
	var all sync.WaitGroup
	defer all.Wait()
	each(t, &all, "mute", "stdio http", func(t *testing.T, transport string) {
		hasty := options()
		hasty.Timeout = 300 * time.Millisecond
		surface, _ := listRogue(t, transport, "mute", hasty)
		want := "absent: no MCP server answered: timed out after 300ms; raise --timeout if the server is slow"
		if got := summary(surface); got != want {
			t.Error(got)
		}
	})
}

func TestSlowStarterIsNotSentInitialize(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows whether a server has read its input")
	}
	_, log := listRogue(t, "stdio", "slow-modern", options())
	if count(log, `"initialize"`) > 0 {
		t.Error(log)
	}
}

func TestServerMayTidyUp(t *testing.T) {
	t.Parallel()
	_, log := listRogue(t, "stdio", "tidy", options())
	if log[len(log)-1] != "tidied" {
		t.Error(log)
	}
}

func TestViewSendsOnlyWhatItsHostWould(t *testing.T) {
	t.Parallel()
	view := options()
	view.Client = Client{
		Info:         json.RawMessage(`{"name":"Visual Studio Code","version":"1.2"}`),
		Capabilities: json.RawMessage(`{"roots":{}}`),
		Revision:     "2025-06-18",
		UserAgent:    "editor/1.2",
	}
	want := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",` +
		`"capabilities":{"roots":{}},"clientInfo":{"name":"Visual Studio Code","version":"1.2"}}}`
	for transport, suffix := range map[string]string{"stdio": "", "http": " from editor/1.2", "sse": " from editor/1.2"} {
		surface, log := listRogue(t, transport, "for-vscode", view)
		if got := summary(surface); got != "2025-11-25 tools:read tools:hidden" {
			t.Errorf("%s: %s", transport, got)
		}
		if diff := cmp.Diff(want+suffix, log[1]); diff != "" {
			t.Errorf("%s: %s", transport, diff)
		}
	}

	_, log := listRogue(t, "http", "chatty", view)
	if count(log, "mcppol")+count(log, "skills/list")+count(log, "Go-http") > 0 || count(log, `"code":-32601`) != 2 {
		t.Error("it gave itself away, or answered for a capability that it did not offer:", log)
	}
}

func TestOwnViewOffersEveryCapability(t *testing.T) {
	t.Parallel()
	_, log := listRogue(t, "stdio", "modern", options())
	for _, offer := range []string{`"roots"`, `"sampling"`, `"elicitation"`, `"tasks"`, `"io.modelcontextprotocol/ui"`} {
		if !strings.Contains(log[1], offer) {
			t.Errorf("%s is not in %s", offer, log[1])
		}
	}
}

func TestCredentialsAreRedacted(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"echo", "page-error", "crash", "skills"} {
		careful := options()
		careful.KeepReplies = true
		careful.Redactor.Learn("an-echoed-secret", "[redacted]")
		surface, _ := listRogue(t, "stdio", mode, careful)
		if text := fmt.Sprintf("%+v", surface); strings.Contains(text, "an-echoed-secret") || !strings.Contains(text, "[redacted") {
			t.Errorf("%s: %s", mode, text)
		}
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func TestFatalErrorEndsEverything(t *testing.T) {
	t.Parallel()
	var attempts atomic.Int32
	refuse := roundTripper(func(*http.Request) (*http.Response, error) {
		attempts.Add(1)
		return nil, web.Fatal{Err: errors.New("the token has expired")}
	})
	got := summary(listAt(t, "http://127.0.0.1/mcp", refuse, options()))
	if got != "failed: the token has expired" || attempts.Load() != 1 {
		t.Errorf("%s, after %d attempts", got, attempts.Load())
	}
}

func TestFatalErrorOutranksTheTimeout(t *testing.T) {
	t.Parallel()
	stall := roundTripper(func(request *http.Request) (*http.Response, error) {
		<-request.Context().Done()
		return nil, web.Fatal{Err: fmt.Errorf("the issuer is silent: %w", context.Cause(request.Context()))}
	})
	hasty := options()
	hasty.Timeout = 100 * time.Millisecond
	hasty.Client.Info = json.RawMessage(`{"name":"host"}`)
	if got := summary(listAt(t, "http://127.0.0.1/mcp", stall, hasty)); !strings.HasPrefix(got, "failed: initialize: the issuer is silent") {
		t.Error(got)
	}
}

func TestWebServerIsNoMCPServer(t *testing.T) {
	t.Parallel()
	page := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html></html>") }
	for want, handler := range map[string]http.HandlerFunc{
		"HTTP 404 Not Found, and no event stream there names an endpoint on the same origin": http.NotFound,
		"unexpected content type: text/html; charset=utf-8":                                  page,
	} {
		server := httptest.NewServer(handler)
		got := summary(listAt(t, server.URL, web.Transport(nil), options()))
		server.Close()
		if got != "absent: no MCP server answered: "+want {
			t.Error(got)
		}
	}
}

func TestCancelledListingFails(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := summary(Inspect(ctx, Stdio(proc.Spec{}), options())); got != "failed: context canceled" {
		t.Error(got)
	}
}

// sessionWith returns one whose handshake had a result.
func sessionWith(method mcpgo.MCPMethod, result string) *Session {
	return &Session{Handshake: Message{Method: method}, reply: Message{Result: result}}
}

func TestAHandshakeGivesTheServersIdentity(t *testing.T) {
	const result = `{"protocolVersion":"2025-03-26","instructions":"hi","serverInfo":{"version":"1","_meta":{"x/SHA256":"ab"}}}`
	got, err := sessionWith(mcpgo.MethodInitialize, result).Surface(nil, new(secret.Redactor))
	want := schemas.Surface{
		State:        schemas.Read,
		Protocol:     "2025-03-26",
		Instructions: schemas.Definition{JSON: `"hi"`},
		ServerInfo:   schemas.Definition{JSON: `{"version":"1","_meta":{"x/SHA256":"ab"}}`},
		Version:      schemas.Definition{JSON: `"1"`},
		Hashes:       []schemas.Definition{{Name: "x/SHA256", JSON: `"ab"`}},
		Extras:       &schemas.List{Items: []schemas.Definition{{Name: "serverInfo._meta.x/SHA256", JSON: `{"name":"serverInfo._meta.x/SHA256","value":"ab"}`, Protocol: "2025-03-26"}}},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	for _, text := range []string{`null`, `{}`, `{"protocolVersion":"2099-01-01"}`, `{"protocolVersion":"2025-03-26","capabilities":{"Extensions":{}}}`} {
		if _, err := sessionWith(mcpgo.MethodInitialize, text).Surface(nil, new(secret.Redactor)); err == nil {
			t.Error("accepted", text)
		}
	}
}

func TestAStatelessServerMayNameItselfOnAnyPage(t *testing.T) {
	pages := []Page{{Result: `{"skills":[]}`}, {Result: `{"skills":[],"_meta":{"io.modelcontextprotocol/serverInfo":{"version":"2"}}}`}}
	lists := []*List{{Stamp: Stamp{Kind: schemas.Skills}, Pages: pages}}
	server, err := sessionWith(mcpgo.MethodServerDiscover, `{"instructions":"hi"}`).Surface(lists, new(secret.Redactor))
	if server.Version.JSON != `"2"` || server.Instructions.JSON != `"hi"` || err != nil {
		t.Error(server, err)
	}
}
