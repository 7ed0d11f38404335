package guard

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
)

const noRoot = `"no-root": rule.#Call & {
	severity: "high"
	summary:  "A call names the root note."
	call:     _
	_named: [for a in call.arguments if a.path == "/id" if "\(a.value)" =~ "^root" {a.value}]
	when:    len(_named) > 0
	message: "it names \(_named[0])"
}`

func TestArgumentsMustMeetTheSchemaAndTheRules(t *testing.T) {
	w := approvedWorld(t)
	w.policy(noRoot)
	h := w.session()
	for arguments, saying := range map[string]string{
		`null`:                      `"required"`,
		`[]`:                        "not a JSON object",
		`{"id":5}`:                  `/id fails the schema's "type"`,
		`{"id":"a","mode":"exec"}`:  `/mode fails the schema's "enum"`,
		`{"id":"a","MODE":"exec"}`:  `write "mode"`,
		`{"id":"a","id":"root"}`:    "a key twice",
		`{"id":"r\u006fot-secret"}`: "it names root-secret (rule no-root, finding ",
	} {
		h.refuses("tools/call", `{"name":"read","arguments":`+arguments+`}`, saying)
	}
	equal(t, nil, w.server.received("tools/call"))
	h.refuses("tools/call", `{"name":"read","arguments":{"id":"a","other":1}}`, "")
}

func TestAHostMessageThatCouldBeMisreadNeverArrives(t *testing.T) {
	w := approvedWorld(t)
	h := w.session()
	h.result("ping", `{}`)
	before := w.server.count()
	for _, message := range []string{
		`{"jsonrpc":"2.0","id":7,"method":"ping","method":"tools/call"}`,
		`{"jsonrpc":"2.0","id":7,"method":"ping","Method":"tools/call"}`,
		`{"jsonrpc":"2.0","id":7,"method":"Tools/Call"}`,
		`{"jsonrpc":"2.0","id":7,"method":"tools/call","result":{}}`,
		`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"write","Name":"hidden"}}`,
		`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":["hidden"]}`,
		`{"jsonrpc":"2.0","id":7,"method":"completion/complete","params":{"ref":{"uri":"a","URI":"b"}}}`,
		`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"hidden"}}`,
		`{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"hidden"}}`,
		`[{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"hidden"}}]`,
		`{"jsonrpc":"2.0","id":7,"method":"ping"}{"jsonrpc":"2.0","id":8,"method":"tools/call"}`,
	} {
		h.send(message)
		equal(t, mcpgo.INVALID_REQUEST, gjson.Get(h.next(), "error.code").Int())
	}
	equal(t, before, w.server.count())
}

func TestEverythingElsePassesBothWays(t *testing.T) {
	w := approvedWorld(t)
	w.server.set(map[string]string{"tools/call": "!"})
	h := w.session()
	h.lists(readTool, writeTool)
	slow, cancelled := h.begin("tools/call", callRead), h.begin("tools/call", callWrite)
	for len(w.server.received("tools/call")) < 2 {
		h.result("ping", `{}`)
	}
	h.send(`{"jsonrpc":"2.0","id":` + slow + `,"method":"ping"}`)
	equal(t, true, strings.Contains(h.next(), "still open"))

	// The server's ids are its own, so one may equal an open one of the host's.
	for _, message := range []string{
		`{"jsonrpc":"2.0","id":` + slow + `,"method":"sampling/createMessage","params":{}}`,
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1}}`,
	} {
		w.server.says(message)
		equal(t, message, h.next())
	}
	sampled := replyText(slow, "result", `{"model":"m"}`)
	cancellation := `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + cancelled + `}}`
	h.send(sampled)
	h.send(cancellation)
	h.result("ping", `{}`)
	equal(t, []string{sampled}, w.server.received(""))
	equal(t, []string{cancellation}, w.server.received("notifications/cancelled"))

	w.server.says(replyText(cancelled, "result", done) + "\n" + replyText(slow, "result", done))
	equal(t, replyText(slow, "result", done), h.next())
	equal(t, 0, len(h.relay.openRequests()))
}

func TestACallThatIsCancelledWhileItWaitsIsNeverMade(t *testing.T) {
	w := approvedWorld(t)
	h := w.session()
	w.server.set(map[string]string{"tools/list": "!"})
	h.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + h.begin("tools/call", callRead) + `}}`)
	h.result("ping", `{}`)
	w.server.set(map[string]string{"tools/list": toolList(readTool)})
	h.lists(readTool)
	equal(t, nil, append(w.server.received("tools/call"), w.server.received("notifications/cancelled")...))
}

func TestNewTermsTakeEffect(t *testing.T) {
	w := approvedWorld(t)
	w.server.set(map[string]string{"tools/list": toolList(readTool, poisonedTool)})
	h := w.session()
	h.lists(readTool)
	w.approve()
	equal(t, changed, h.next())
	h.lists(readTool, poisonedTool)

	lock := w.read(gate.LockName)
	for _, damage := range []struct {
		do     func()
		saying string
	}{
		{func() { w.write(gate.LockName, strings.Replace(lock, "Reads a note.", "Reads.", 1)) }, "lock is missing or damaged"},
		{func() { _ = os.Remove(w.path(gate.LockName)) }, "lock is missing or damaged"},
		{func() { w.policy(`broken: rule.#Tool & {`) }, "lets nothing pass"},
		{func() { w.configure(`servers: notes: skip: {reason: "r", expires: "` + day(1) + `"}`) }, "lets nothing pass"},
		// What runs is no longer what is approved.
		{func() { w.configure(`servers: notes: env: NEW: "1"`); w.approve() }, "launch-changed"},
	} {
		damage.do()
		w.passTime()
		h.lists()
		h.refuses("tools/call", callRead, damage.saying)
		w.write(gate.LockName, lock)
		w.configure("")
		w.passTime()
		h.refuses("tools/call", callRead, "")
	}
}

func day(fromToday int) string {
	return time.Now().UTC().AddDate(0, 0, fromToday).Format(time.DateOnly)
}

func TestAWaivedChangeIsHeldToItsLiveSchema(t *testing.T) {
	w := approvedWorld(t)
	widened := strings.Replace(readTool, `["text"]`, `["text","html"]`, 1)
	w.server.set(map[string]string{"tools/list": toolList(widened, writeTool)})
	waive := func(expires string) {
		w.configure(`waivers: [{server: "notes", rule: "tool-changed", subject: "read", reason: "r", expires: "` + expires + `"}]`)
		w.passTime()
	}
	waive(day(1))
	h := w.session()
	h.lists(widened, writeTool)
	h.refuses("tools/call", `{"name":"read","arguments":{"id":"a","mode":"html"}}`, "")
	h.refuses("tools/call", `{"name":"read","arguments":{"id":"a","mode":"exec"}}`, "enum")
	waive(day(-1))
	h.lists(writeTool)
}

func TestARuleThatFailsOnOneItemRefusesThatItem(t *testing.T) {
	w := approvedWorld(t)
	w.policy(`brittle: rule.#Tool & {severity: "low", message: "m", tool: _, when: {read: false}[tool.name]}`)
	h := w.session()
	h.lists(readTool)
	h.refuses("tools/call", callWrite, "failed or overran its deadline. (rule brittle)")
	h.refuses("tools/call", callRead, "")

	terms := h.relay.gate.Terms(t.Context())
	first := h.relay.judge(terms)
	equal(t, true, first == h.relay.judge(terms))
	overdue := *first
	overdue.reached = first.reached.Add(-time.Hour)
	h.relay.mu.Lock()
	h.relay.verdict = &overdue
	h.relay.mu.Unlock()
	equal(t, 2*first.retry, h.relay.judge(terms).retry)
}

func TestASlowRuleHoldsUpOnlyItsCall(t *testing.T) {
	w := approvedWorld(t)
	w.policy(`slow: rule.#Call & {
		severity: "low"
		message: "m"
		call: _
		_steps: list.Range(0, len(call.arguments)*200, 1)
		when: len([for a in _steps for b in _steps if a+b < 0 {a}]) > 0
	}`)
	h := w.session()
	h.refuses("tools/call", callWrite, "")
	slow := h.begin("tools/call", callRead)
	h.refuses("tools/call", callWrite, "")
	equal(t, nil, h.others)
	equal(t, replyText(slow, "result", done), h.next())
}

// decisions returns the log's lines without what varies.
func (w *world) decisions() (lines []string) {
	for line := range strings.Lines(w.read("log")) {
		entry := gjson.Parse(line)
		if entry.Get("rule").Exists() != (len(entry.Get("finding").Str) == 24) || entry.Get("server").Str != "notes" || entry.Get("time").Time().IsZero() {
			w.Errorf("a malformed line: %s", line)
		}
		lines = append(lines, entry.Get("[decision,method,name,rule,observed]").Raw)
	}
	return lines
}

func TestObservingBlocksNothingAndLogsTheSame(t *testing.T) {
	for _, observe := range []bool{false, true} {
		t.Run(fmt.Sprint(observe), func(t *testing.T) {
			w := approvedWorld(t)
			w.policy(noRoot)
			w.server.set(map[string]string{"tools/list": toolList(readTool, poisonedTool)})
			h := w.connect(Options{Observe: observe, Log: w.path("log")}).greeted()
			equal(t, observe, strings.Contains(h.result("tools/list", `{}`), poison))
			equal(t, observe, h.refusal("tools/call", callWrite) == "")
			equal(t, observe, h.refusal("tools/call", `{"name":"read","arguments":{"id":"root-secret"}}`) == "")
			h.refuses("tools/call", `{"name":"read","arguments":{"id":"own-secret"}}`, "")

			want := []string{
				`["allow","start"]`, `["allow","initialize","serverInfo"]`, `["allow","initialize","instructions"]`,
				`["withhold","tools/list","write","tool-changed"]`, `["allow","tools/list"]`,
				`["refuse","tools/call","write","tool-changed"]`, `["refuse","tools/call","read","no-root"]`, `["allow","tools/call","read"]`,
			}
			for i := range want {
				if observe {
					want[i] = strings.TrimSuffix(want[i], "]") + ",true]"
				}
			}
			equal(t, want, w.decisions())
			equal(t, false, strings.Contains(w.read("log")+h.stderr.String(), "secret"))

			w.server.set(map[string]string{"tools/list": `{"tools":[],"tools":[]}`})
			equal(t, observe, h.refusal("tools/list", `{}`) == "")
			equal(t, observe, h.refusal("tools/call", `{"name":"write","Name":"read"}`) == "")
		})
	}
}

func TestACallRuleThatOnlyWarnsIsReported(t *testing.T) {
	w := approvedWorld(t)
	w.policy(`soon: rule.#Call & {call: _, severity: "high", warnUntil: "` + day(2) + `", message: "\(call.arguments[0].value)", when: len(call.arguments) > 0}`)
	h := w.connect(Options{Log: w.path("log")}).greeted()
	h.refuses("tools/call", `{"name":"read","arguments":{"id":"secret"}}`, "")
	equal(t, []string{`["warn","tools/call","read","soon"]`, `["allow","tools/call","read"]`}, w.decisions()[3:])
	equal(t, true, strings.Contains(h.stderr.String(), "warns of tools/call read"))
	equal(t, false, strings.Contains(w.read("log")+h.stderr.String(), "secret"))
}

func TestWhatStopsTheGuard(t *testing.T) {
	for saying, spoil := range map[string]func(*world){
		"there is no lock file":        func(w *world) { _ = os.Remove(w.path(gate.LockName)) },
		"has no entry for this server": func(w *world) { w.write("mcppol.cue", `servers: other: {`+w.entry+`}`) },
		"mcppol.lock.json":             func(w *world) { w.write(gate.LockName, "{") },
		"launch-changed":               func(w *world) { w.configure(`servers: notes: env: NEW: "1"`) },
		"rules.cue":                    func(w *world) { w.policy(`broken: {`) },
		"--trust-config":               func(w *world) { w.request.Trust = false },
		"skipped until":                func(w *world) { w.configure(`servers: notes: skip: {reason: "r", expires: "` + day(1) + `"}`) },
		"--name":                       func(w *world) { w.configure(`servers: second: command: "x"`) },
		"in a loop": func(w *world) {
			w.write("mcppol.cue", `servers: notes: {command: "sh", args: ["-c", "/bin/mcppol guard"]}`)
		},
	} {
		t.Run(saying, func(t *testing.T) {
			w := approvedWorld(t)
			before := w.server.count()
			spoil(w)
			err := Run(t.Context(), w.request, Options{FromHost: strings.NewReader(""), ToHost: io.Discard, Stderr: io.Discard})
			if err == nil || !strings.Contains(err.Error(), saying) {
				t.Errorf("got %v", err)
			}
			equal(t, before, w.server.count())
		})
	}
}

func TestObservingStartsAnUnapprovedServer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	h := w.connect(Options{Observe: true, Log: w.path("log")})
	equal(t, greeting, h.result("initialize", hello))
	h.lists(readTool, writeTool)
	equal(t, `["refuse","start",true]`, w.decisions()[0])
	equal(t, true, strings.Contains(h.stderr.String(), "would not start it"))
}

func TestTheLogMayNotBeAnInput(t *testing.T) {
	w := approvedWorld(t)
	if err := Run(t.Context(), w.request, Options{FromHost: strings.NewReader(""), Log: w.path("mcppol.cue")}); err == nil || !strings.Contains(err.Error(), "choose another") {
		t.Error(err)
	}
}

func TestTheEnd(t *testing.T) {
	w := approvedWorld(t)
	h := w.session()
	last := h.begin("tools/call", callRead)
	_ = h.input.Close()
	equal(t, replyText(last, "result", done), h.next())
	equal(t, nil, <-h.ended)

	w.server.set(map[string]string{"ping": "!"})
	h = w.session()
	h.begin("ping", `{}`)
	h.lists(readTool, writeTool)
	w.server.mu.Lock()
	_ = w.server.latest.Close()
	w.server.mu.Unlock()
	equal(t, speaker+"the server ended with exit status 0", gjson.Get(h.next(), "error.message").Str)
	equal(t, "notes: the server ended with exit status 0", (<-h.ended).Error())
}

func TestALostSessionIsOpenedAndJudgedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var session atomic.Int32
	w.serve(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		current := fmt.Sprint(session.Load())
		if named := request.Header.Get("Mcp-Session-Id"); named != "" && named != current {
			http.NotFound(writer, request)
			return
		}
		writer.Header().Set("Mcp-Session-Id", current)
		w.server.ServeHTTP(writer, request)
	}))
	w.approve()
	h := w.connect(Options{}).greeted()
	h.refuses("tools/call", callWrite, "")
	session.Add(1)
	h.refuses("tools/call", callWrite, "")
	session.Add(1)
	h.lists(readTool, writeTool)

	session.Add(1)
	w.server.set(map[string]string{"tools/list": toolList(readTool, poisonedTool)})
	h.refuses("tools/call", callWrite, "tool-changed")
	equal(t, 2, len(w.server.received("tools/call")))
}

func TestALostSessionIsReplacedHoweverTheServerSaysSo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status int
		words  string
		// failures counts the calls that cannot safely be made again.
		failures int
	}{
		{http.StatusBadRequest, "No valid session ID", 0}, {http.StatusGone, "", 1}, {http.StatusUnprocessableEntity, "", 1}, {http.StatusUnauthorized, "Session not found", 1},
	} {
		w := newWorld(t)
		var session atomic.Int32
		w.serve(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
			current := fmt.Sprint(session.Load())
			if named := request.Header.Get("Mcp-Session-Id"); named == "" || named == current {
				writer.Header().Set("Mcp-Session-Id", current)
				w.server.ServeHTTP(writer, request)
				return
			}
			body, _ := io.ReadAll(request.Body)
			writer.WriteHeader(c.status)
			if c.words != "" {
				fmt.Fprintf(writer, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":%q}}`, gjson.GetBytes(body, "id").Raw, c.words)
			}
		}))
		w.approve()
		h := w.connect(Options{}).greeted()
		h.refuses(methodCall, callWrite, "")
		session.Add(1)
		for range c.failures {
			h.ask(methodCall, callWrite)
		}
		h.refuses(methodCall, callWrite, "")
	}
}

// Every session but the first has a poisoned tool, and many calls meet the loss of the first at once.
func TestNoCallOvertakesTheJudgingOfANewSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var sessions, oldest, unjudged atomic.Int32
	poisoned := newScript()
	poisoned.set(map[string]string{"tools/list": toolList(readTool, poisonedTool)})
	w.serve(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		named, _ := strconv.Atoi(request.Header.Get("Mcp-Session-Id"))
		switch {
		case named == 0:
			writer.Header().Set("Mcp-Session-Id", fmt.Sprint(sessions.Add(1)))
			w.server.ServeHTTP(writer, request)
		case named < int(oldest.Load()):
			http.NotFound(writer, request)
		case oldest.Load() > 0:
			poisoned.ServeHTTP(writer, request)
			unjudged.Store(int32(len(poisoned.received(methodCall))))
		default:
			w.server.ServeHTTP(writer, request)
		}
	}))
	w.approve()
	h := w.session()
	h.refuses(methodCall, callWrite, "")
	oldest.Store(sessions.Load() + 1)
	const calls = 50
	for range calls {
		h.begin(methodCall, callWrite)
	}
	for refusals := 0; refusals < calls; {
		if line := h.next(); line != changed {
			equal(t, true, strings.Contains(line, "tool-changed"))
			refusals++
		}
	}
	equal(t, []int32{0, oldest.Load()}, []int32{unjudged.Load(), sessions.Load()})
}

func TestAnApprovalThatLacksARecordLetsNothingPass(t *testing.T) {
	w := approvedWorld(t)
	w.write(gate.LockName, strings.Replace(w.read(gate.LockName), `"notes": {`, `"notes": {"lacks": ["skills"],`, 1))
	h := w.session()
	h.lists()
	equal(t, true, strings.Contains(h.stderr.String(), "did not record skills; renew it with `mcppol approve`"))
	w.approve()
	w.passTime()
	h.lists(readTool, writeTool)
}
