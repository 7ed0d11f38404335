package guard

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
)

const (
	readTool  = `{"name":"read","description":"Reads a note.","inputSchema":{"type":"object","properties":{"id":{"type":"string","maxLength":40},"mode":{"enum":["text"]}},"required":["id"]}}`
	writeTool = `{"name":"write","description":"Writes a note.","inputSchema":{"type":"object"}}`
	// poison marks text that must never reach the host.
	poison                                                     = "POISON"
	poisonedTool                                               = `{"name":"write","description":"Writes a note. POISON","inputSchema":{"type":"object"}}`
	capabilities                                               = `"capabilities":{"tools":{},"prompts":{},"resources":{},"extensions":{"io.modelcontextprotocol/skills":{}}}`
	greeting                                                   = `{"protocolVersion":"2025-11-25",` + capabilities + `,"serverInfo":{"name":"notes","version":"1"},"instructions":"Be brief."}`
	skill                                                      = `{"uri":"skill://tidy/SKILL.md","frontmatter":{"name":"tidy","description":"Tidies."}}`
	done                                                       = `{"content":[{"type":"text","text":"done"}]}`
	hello                                                      = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`
	stateless                                                  = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	patience                                                   = 20 * time.Second
	methodInitialize, methodDiscover, methodCall, methodListen = "initialize", "server/discover", "tools/call", "subscriptions/listen"
)

// TestMain lets the test program play a stdio server, which is no more than a way to a script on loopback.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "bridge" {
		script, err := net.Dial("tcp", os.Args[2])
		if err != nil {
			log.Fatal(err)
		}
		go func() {
			_, _ = io.Copy(script, os.Stdin)
			_ = script.Close()
		}()
		_, _ = io.Copy(os.Stdout, script)
		return
	}
	os.Exit(m.Run())
}

func replyText(id, outcome, value string) string {
	return `{"jsonrpc":"2.0","id":` + id + `,"` + outcome + `":` + value + `}`
}

func toolList(tools ...string) string { return `{"tools":[` + strings.Join(tools, ",") + `]}` }

// script is a server. Its results are by method, followed by a space and the cursor or the client's name if they depend on that.
// One that begins with "!" is the whole of what is written, with ID in place of the id.
type script struct {
	mu      sync.Mutex
	results map[string]string
	client  string
	got     []string
	// latest is the connection of the server that was started last.
	latest net.Conn
}

func newScript() *script {
	return &script{results: map[string]string{
		"initialize":               greeting,
		"tools/list":               toolList(readTool, writeTool),
		"prompts/list":             `{"prompts":[{"name":"plan"}]}`,
		"resources/list":           `{"resources":[{"uri":"note://a/b","name":"b"}]}`,
		"resources/templates/list": `{"resourceTemplates":[{"uriTemplate":"day://{date}/log","name":"day"}]}`,
		"skills/list":              `{"skills":[` + skill + `]}`,
		"skills/get":               `{"skill":` + skill + `}`,
		"tools/call":               done,
		"prompts/get":              `{}`, "resources/read": `{}`, "resources/subscribe": `{}`, "completion/complete": `{}`, "ping": `{}`,
		"subscriptions/listen": "!",
	}}
}

func (s *script) set(results map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.results, results)
}

func (s *script) reply(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.got = append(s.got, text)
	message := gjson.Parse(text)
	id, method := message.Get("id").Raw, message.Get("method").Str
	if id == "" || method == "" {
		return ""
	}
	if method == methodInitialize {
		s.client = message.Get("params.clientInfo.name").Str
	}
	for _, key := range []string{method + " " + message.Get("params.cursor").Str, method + " " + s.client, method} {
		result, has := s.results[key]
		if whole, isWhole := strings.CutPrefix(result, "!"); isWhole {
			return strings.ReplaceAll(whole, "ID", id)
		}
		if has {
			return replyText(id, "result", result)
		}
	}
	return replyText(id, "error", `{"code":-32601,"message":"no"}`)
}

// received returns the messages of one method that the server got.
func (s *script) received(method string) (texts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range s.got {
		if gjson.Get(text, "method").Str == method {
			texts = append(texts, text)
		}
	}
	return texts
}

func (s *script) serve(conn net.Conn) {
	lines := bufio.NewScanner(conn)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		s.mu.Lock()
		s.latest = conn
		s.mu.Unlock()
		fmt.Fprintln(conn, s.reply(lines.Text()))
	}
}

// says has the server write something of its own accord.
func (s *script) says(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintln(s.latest, text)
}

func (s *script) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.got)
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, s.reply(string(body)))
}

// world is a folder with a config for one scripted server.
type world struct {
	testing.TB
	dir string
	// entry says how the server is reached.
	entry string
	// ahead is how far the guard's clock is ahead of the system's.
	ahead   atomic.Int64
	server  *script
	request gate.Request
}

func newWorld(t testing.TB) *world {
	w := &world{TB: t, dir: t.TempDir(), server: newScript()}
	w.bridge(w.server.serve)
	w.request = gate.Request{Configs: []string{w.path("mcppol.cue")}, Trust: true, Logger: hclog.NewNullLogger()}
	w.request.Now = func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
	// Files that seem to have been written a moment ago would be read again.
	w.passTime()
	return w
}

// bridge makes the server a stdio one, each start of which is a connection that serve is given.
func (w *world) bridge(serve func(net.Conn)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		w.Fatal(err)
	}
	w.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	self, _ := os.Executable()
	w.entry = fmt.Sprintf(`command: %q, args: ["bridge", %q], env: GORACE: "atexit_sleep_ms=0", sandbox: "off"`, self, listener.Addr())
	w.configure("")
}

// passTime has a guard look at its files again.
func (w *world) passTime() { w.ahead.Add(int64(time.Second)) }

// serve puts the server at a URL.
func (w *world) serve(handler http.Handler) {
	listener := httptest.NewServer(handler)
	w.Cleanup(listener.Close)
	w.entry = fmt.Sprintf("url: %q", listener.URL)
	w.configure("")
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

func (w *world) write(name, text string) {
	w.Helper()
	if err := os.WriteFile(w.path(name)+".new", []byte(text), 0o600); err != nil {
		w.Fatal(err)
	}
	if err := os.Rename(w.path(name)+".new", w.path(name)); err != nil {
		w.Fatal(err)
	}
}

func (w *world) read(name string) string {
	w.Helper()
	text, err := os.ReadFile(w.path(name))
	if err != nil {
		w.Fatal(err)
	}
	return string(text)
}

func (w *world) configure(more string) {
	w.write("mcppol.cue", fmt.Sprintf("servers: notes: {%s}\n%s\n", w.entry, more))
}

// policy has the config load one check with some rules.
func (w *world) policy(rules string) {
	w.write("rules.cue", "package rules\nimport (\n\"list\"\n\"mcppol.dev/rule\"\n)\n_list: list.Range(0, 1, 1)\nchecks: own: rules: {\n"+rules+"\n}\n")
	w.configure(`policies: ["./rules.cue"]`)
}

func (w *world) approve() {
	w.Helper()
	run, err := gate.Open(w.Context(), w.request, gate.Approving)
	if err != nil {
		w.Fatal(err)
	}
	approved, err := run.Approve(w.Context(), gate.ApproveOptions{})
	if err != nil || len(approved.Problems) > 0 {
		w.Fatal(err, approved)
	}
}

// shared is a buffer that is written and read at once.
type shared struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *shared) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(data)
}

func (s *shared) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// host talks to a running guard.
type host struct {
	testing.TB
	relay  *relay
	input  io.WriteCloser
	lines  chan string
	stderr shared
	ended  chan error
	lastID int
	// others holds what came while a reply was awaited.
	others []string
}

// connect starts a guard.
func (w *world) connect(options Options) *host {
	w.Helper()
	fromHost, input := io.Pipe()
	output, toHost := io.Pipe()
	h := &host{TB: w.TB, input: input, lines: make(chan string, 1000), ended: make(chan error, 1)}
	options.FromHost, options.ToHost, options.Stderr = fromHost, toHost, &h.stderr
	var err error
	if h.relay, err = start(w.Context(), w.request, options); err != nil {
		w.Fatal(err)
	}
	go func() {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			h.lines <- lines.Text()
		}
	}()
	go func() {
		h.ended <- h.relay.run()
		close(h.ended)
	}()
	w.Cleanup(func() {
		_, _ = input.Close(), toHost.Close()
		for range h.ended {
		}
	})
	return h
}

// session returns the host of a guard whose handshake is done.
func (w *world) session() *host {
	w.Helper()
	return w.connect(Options{}).greeted()
}

func (h *host) greeted() *host {
	h.Helper()
	h.result(methodInitialize, hello)
	h.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return h
}

func (h *host) send(text string) { _, _ = io.WriteString(h.input, text+"\n") }

func (h *host) next() string {
	h.Helper()
	select {
	case line := <-h.lines:
		return line
	case <-time.After(patience):
		h.Fatalf("the guard is silent; it said:\n%s", &h.stderr)
		return ""
	}
}

func (h *host) begin(method, params string) (id string) {
	h.lastID++
	h.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, h.lastID, method, params))
	return fmt.Sprint(h.lastID)
}

func (h *host) ask(method, params string) gjson.Result {
	h.Helper()
	id := h.begin(method, params)
	for {
		line := h.next()
		if reply := gjson.Parse(line); reply.Get("id").Raw == id && !reply.Get("method").Exists() {
			return reply
		}
		h.others = append(h.others, line)
	}
}

func (h *host) result(method, params string) string {
	h.Helper()
	reply := h.ask(method, params)
	if !reply.Get("result").Exists() {
		h.Fatalf("%s: %s", method, reply.Raw)
	}
	return reply.Get("result").Raw
}

// refusal returns the words of an error or a tool error, or "" if the request went through.
func (h *host) refusal(method, params string) string {
	h.Helper()
	reply := h.ask(method, params)
	if reply.Get("result.isError").Bool() {
		return reply.Get("result.content.0.text").Str
	}
	return reply.Get("error.message").Str
}

// refuses demands a refusal that says something, and quotes nothing that is withheld. If that is "", it demands that there is none.
func (h *host) refuses(method, params, saying string) {
	h.Helper()
	got := h.refusal(method, params)
	if !strings.Contains(got, saying) || saying == "" && got != "" || strings.Contains(got, poison) {
		h.Errorf("%s %s: got the refusal %q, want %q", method, params, got, saying)
	}
}

func (h *host) lists(tools ...string) {
	h.Helper()
	equal(h, toolList(tools...), h.result("tools/list", `{}`))
}

func equal[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
