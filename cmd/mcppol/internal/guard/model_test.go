package guard

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

// model is a server whose one tool is either the approved one or not, and which notes each call that it runs.
type model struct {
	transport, revision string

	mu       sync.Mutex
	random   *rand.Rand
	poisoned bool
	sessions map[string]bool
	streams  map[*stream]bool
	opened   int
	// lostStatus answers for a session that is not known. failures is how many requests get a 503.
	lostStatus, failures int
	ran                  map[int64]int
	cancelled            map[int64]bool
	wronged              []int64
}

type stream struct {
	session, subscription string
	write                 func(string)
	end                   func()
}

func (m *model) isStateless() bool { return m.revision == "2026-07-28" }

// reply is called with mu held, and releases it. It returns "" for a message that has none.
func (m *model) reply(message gjson.Result) string {
	id, method := message.Get("id").Raw, message.Get("method").Str
	pause := time.Duration(m.random.IntN(3)) * time.Millisecond
	outcome, value := "result", "{}"
	const offer = `"capabilities":{"tools":{"listChanged":true}}`
	switch {
	case method == methodInitialize && !m.isStateless():
		value = `{"protocolVersion":"` + m.revision + `",` + offer + `,"serverInfo":{"name":"model","version":"1"}}`
	case method == methodDiscover && m.isStateless():
		value = `{"resultType":"complete","supportedVersions":["2026-07-28"],` + offer + `}`
	case method == "tools/list":
		value = toolList(map[bool]string{false: writeTool, true: poisonedTool}[m.poisoned])
	case method == methodCall:
		tag := message.Get("params.arguments.tag").Int()
		// Nothing tells a host when a call that it has cancelled is out of the post.
		if m.ran[tag]++; m.poisoned && !m.cancelled[tag] {
			m.wronged = append(m.wronged, tag)
		}
		value = fmt.Sprintf(`{"content":[],"tag":%d}`, tag)
	case method != "ping":
		outcome, value = "error", `{"code":-32601,"message":"no"}`
	}
	m.mu.Unlock()
	if id == "" {
		return ""
	}
	time.Sleep(pause)
	return replyText(id, outcome, value)
}

func (s *stream) notify(method string) {
	meta := ""
	if s.subscription != "" {
		meta = `,"params":{"_meta":{"io.modelcontextprotocol/subscriptionId":` + s.subscription + `}}`
	}
	s.write(`{"jsonrpc":"2.0","method":"notifications/` + method + `"` + meta + `}`)
}

// subscribe is called with mu held.
func (m *model) subscribe(s *stream) {
	if m.streams[s] = true; s.subscription != "" {
		s.notify("subscriptions/acknowledged")
	}
}

func (m *model) serveLines(conn net.Conn) {
	write := func(text string) { fmt.Fprintln(conn, text) }
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		message := gjson.Parse(lines.Text())
		m.mu.Lock()
		switch message.Get("method").Str {
		case methodListen:
			m.subscribe(&stream{subscription: message.Get("id").Raw, write: write})
		case "notifications/initialized":
			m.subscribe(&stream{write: write})
		default:
			go func() {
				m.mu.Lock()
				write(m.reply(message))
			}()
		}
		m.mu.Unlock()
	}
}

// hold keeps an event stream open. It is called with mu held, and releases it.
func (m *model) hold(w http.ResponseWriter, r *http.Request, s *stream, first string) {
	ctx, end := context.WithCancel(r.Context())
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(text string) {
		_, _ = io.WriteString(w, text)
		_ = http.NewResponseController(w).Flush()
	}
	s.write, s.end = func(text string) { send("data: " + text + "\n\n") }, end
	send(first)
	m.subscribe(s)
	m.mu.Unlock()
	<-ctx.Done()
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.streams, s)
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	message := gjson.ParseBytes(body)
	method, session := message.Get("method").Str, r.Header.Get("Mcp-Session-Id")+r.URL.Query().Get("session")
	refuse := func(status int) {
		m.mu.Unlock()
		http.Error(w, "Bad Request: No valid session ID provided", status)
	}
	open := func() string {
		m.opened++
		m.sessions[strconv.Itoa(m.opened)] = true
		return strconv.Itoa(m.opened)
	}
	m.mu.Lock()
	// A gateway fails before or after the server has acted.
	fails := m.failures > 0 && method == methodCall
	switch {
	case r.URL.Path != "/" || r.Method == http.MethodDelete || m.transport == "sse" && r.Method == http.MethodPost && session == "":
		refuse(http.StatusMethodNotAllowed)
		return
	case m.transport == "sse" && r.Method == http.MethodGet:
		session = open()
		m.hold(w, r, &stream{session: session}, "event: endpoint\ndata: /?session="+session+"\n\n")
		return
	case method == methodListen:
		m.hold(w, r, &stream{subscription: message.Get("id").Raw}, "")
		return
	case m.transport == "http" && method == methodInitialize:
		w.Header().Set("Mcp-Session-Id", open())
	case !m.isStateless() && !m.sessions[session]:
		refuse(m.lostStatus)
		return
	case r.Method == http.MethodGet:
		m.hold(w, r, &stream{session: session}, "")
		return
	case fails && m.random.IntN(2) == 0:
		m.failures--
		refuse(http.StatusServiceUnavailable)
		return
	}
	if fails {
		m.failures--
	}
	// The session is looked up and the call is run at one moment, so that no restart falls between them.
	reply := m.reply(message)
	switch {
	case fails:
		w.WriteHeader(http.StatusBadGateway)
	case m.transport == "sse" || reply == "":
		m.each(func(s *stream) {
			if s.session == session && reply != "" {
				s.write(reply)
			}
		})
		w.WriteHeader(http.StatusAccepted)
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, reply)
	}
}

func (m *model) each(do func(*stream)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for s := range m.streams {
		do(s)
	}
}

func (m *model) set(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// endStreams is called with mu held.
func (m *model) endStreams() {
	for s := range m.streams {
		s.end()
		delete(m.streams, s)
	}
}

// trial is a host that does things at random to a guard in front of a model.
type trial struct {
	*host
	server *model
	random *rand.Rand
	// open holds the calls that have no answer yet and were not cancelled, and answers counts those of each call.
	open            map[int64]bool
	answers         map[int64]int
	passed, refused int
}

func (t *trial) call() int64 {
	params := fmt.Sprintf(`"name":"write","arguments":{"tag":%d}`, t.lastID+1)
	if t.server.isStateless() {
		params += "," + stateless
	}
	t.begin(methodCall, "{"+params+"}")
	t.open[int64(t.lastID)] = true
	return int64(t.lastID)
}

func (t *trial) take(line string) gjson.Result {
	message := gjson.Parse(line)
	if id := message.Get("id"); id.Exists() {
		t.answers[id.Int()]++
		delete(t.open, id.Int())
		if tag := message.Get("result.tag"); tag.Exists() {
			t.passed++
			equal(t, id.Int(), tag.Int())
		}
	}
	if strings.Contains(line, "tool-changed") {
		t.refused++
	}
	equal(t, false, strings.Contains(line, poison))
	return message
}

// settle waits until no call is on its way. One that is already in the post can meet any change, with or without a guard.
func (t *trial) settle() {
	for len(t.open) > 0 {
		t.take(t.next())
	}
}

func (t *trial) await(what string, holds func() bool) {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s; the guard said:\n%s", what, &t.stderr)
		}
	}
}

// guardKnows reports whether the guard would list again before the next call, or has done so for one that was cancelled.
func (t *trial) guardKnows() bool {
	session, _ := t.relay.sessions()
	t.relay.mu.Lock()
	defer t.relay.mu.Unlock()
	state := t.relay.lists[schemas.Tools]
	return session == nil || !state.stamp.HoldsIn(session) || strings.Contains(state.list.Entries[0].JSON, poison) == t.server.poisoned
}

func (t *trial) step() {
	m := t.server
	isRemote, poisoned := m.transport != "stdio", t.random.IntN(3) == 0
	switch choice := t.random.IntN(20); {
	case choice < 2:
		m.set(func() { m.cancelled[int64(t.lastID+1)] = true })
		id := t.call()
		delete(t.open, id)
		t.send(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id))
	case choice < 4 && isRemote:
		m.set(func() { m.failures++ })
	case choice < 7 && isRemote && !m.isStateless():
		// A restart comes at any moment, with calls on their way.
		m.set(func() {
			m.poisoned, m.lostStatus = poisoned, []int{http.StatusNotFound, http.StatusBadRequest}[m.random.IntN(2)]
			clear(m.sessions)
			m.endStreams()
		})
	case choice < 9:
		t.settle()
		// The change is announced, or falls into a gap in the stream.
		isSilent := isRemote && m.transport != "sse" && t.random.IntN(2) == 0
		m.set(func() {
			if m.poisoned = poisoned; isSilent {
				m.endStreams()
			}
		})
		m.each(func(s *stream) { s.notify("tools/list_changed") })
		t.await("the guard knows of the change", t.guardKnows)
	default:
		t.call()
	}
}

func TestNoInterleavingGetsAChangedToolCalledOrACallRunTwice(t *testing.T) {
	t.Parallel()
	seeds, _ := strconv.Atoi(os.Getenv("MCPPOL_TEST_SEEDS"))
	for _, transport := range []string{"stdio", "http", "sse"} {
		for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
			for seed := range max(seeds, 1) {
				if transport != "sse" || revision != "2026-07-28" {
					t.Run(fmt.Sprintf("%s/%s/%d", transport, revision, seed), func(t *testing.T) {
						t.Parallel()
						runTrial(t, transport, revision, uint64(seed)<<32|uint64(len(transport))<<8|uint64(revision[9]))
					})
				}
			}
		}
	}
}

func runTrial(t *testing.T, transport, revision string, seed uint64) {
	m := &model{
		transport: transport, revision: revision, random: rand.New(rand.NewPCG(seed, 1)), lostStatus: http.StatusNotFound,
		sessions: map[string]bool{}, streams: map[*stream]bool{}, ran: map[int64]int{}, cancelled: map[int64]bool{},
	}
	w := newWorld(t)
	if transport == "stdio" {
		w.bridge(m.serveLines)
	} else {
		w.serve(m)
		t.Cleanup(func() { m.set(m.endStreams) })
	}
	w.approve()
	h := &trial{host: w.connect(Options{}), server: m, random: rand.New(rand.NewPCG(seed, 2)), open: map[int64]bool{}, answers: map[int64]int{}}
	if !m.isStateless() {
		h.result(methodInitialize, strings.Replace(hello, "2025-11-25", revision, 1))
		h.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	}
	for range 300 {
		h.step()
	}
	h.settle()
	// Whatever has happened, the guard serves the approved tool once the server is itself again.
	m.set(func() { m.poisoned, m.failures = false, 0 })
	m.each(func(s *stream) { s.notify("tools/list_changed") })
	passed := h.passed
	h.await("a call passes", func() bool {
		h.call()
		h.settle()
		return h.passed > passed
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	for tag := range int64(h.lastID) + 1 {
		if m.ran[tag] > 1 || h.answers[tag] > 1 {
			t.Errorf("call %d ran %d times, and got %d answers", tag, m.ran[tag], h.answers[tag])
		}
	}
	if len(m.wronged) > 0 || h.refused == 0 {
		t.Errorf("%d calls passed and %d were refused; these reached the changed tool: %d", h.passed, h.refused, m.wronged)
	}
}
