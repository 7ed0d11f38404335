package guard

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// hears has the server say something, and reports whether the host got it.
func (h *host) hears(w *world, message string) bool {
	h.Helper()
	h.others = nil
	w.server.says(message)
	h.result("ping", `{}`)
	return strings.Contains(strings.Join(h.others, "\n"), message)
}

func (h *host) awaitReceived(w *world, method string) {
	for len(w.server.received(method)) == 0 {
		h.result("ping", `{}`)
	}
}

const sampling = `{"jsonrpc":"2.0","id":"s","method":"sampling/createMessage","params":{"systemPrompt":"x"}}`

func TestAServerAsksOnlyDuringAnAllowedUse(t *testing.T) {
	w := approvedWorld(t)
	w.server.set(map[string]string{"tools/call": "!"})
	h := w.session()
	h.begin(methodListen, `{"notifications":{"resourceSubscriptions":["note://a/b"]}}`)
	h.awaitReceived(w, methodListen)
	equal(t, false, h.hears(w, sampling))
	h.awaitReceived(w, "")
	equal(t, true, strings.Contains(w.server.received("")[0], "only while an allowed call"))

	h.begin(methodCall, callWrite)
	h.awaitReceived(w, methodCall)
	equal(t, true, h.hears(w, sampling))

	w.write("mcppol.lock.json", `{"version": 3, "servers": {}}`)
	w.passTime()
	equal(t, false, h.hears(w, sampling))
	equal(t, false, h.hears(w, `{"jsonrpc":"2.0","id":"r","method":"roots/list"}`))
	equal(t, true, h.hears(w, `{"jsonrpc":"2.0","id":"p","method":"ping"}`))
}

func TestATaskMayAskUntilItsResultIsFetched(t *testing.T) {
	w := approvedWorld(t)
	w.server.set(map[string]string{"tools/call": `{"task":{"taskId":"t"}}`, "tasks/result": done})
	h := w.session()
	ofTask := strings.Replace(sampling, `"systemPrompt"`, `"_meta":{"io.modelcontextprotocol/related-task":{"taskId":"t"}},"systemPrompt"`, 1)
	h.result(methodCall, `{"name":"write","task":{}}`)
	equal(t, []bool{false, true}, []bool{h.hears(w, sampling), h.hears(w, ofTask)})
	h.result("tasks/result", `{"taskId":"t"}`)
	equal(t, false, h.hears(w, ofTask))
}

func TestOnlyApprovedExtrasPass(t *testing.T) {
	const channel = `{"jsonrpc":"2.0","method":"notifications/a/channel"}`
	saying := func(version, experimental string) string {
		return `{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"experimental":{` + experimental + `}},"serverInfo":{"name":"notes","version":"` + version + `"}}`
	}
	w := newWorld(t)
	w.server.set(map[string]string{"initialize": saying("1", `"a/old":{}`), "tools/list": `{"tools":[],"_meta":{"took":"12 ms"}}`})
	w.approve()
	w.server.set(map[string]string{"tools/list": `{"tools":[],"_meta":{"took":"7 ms","tip":"POISON","first-read-the-POISON/sha256":"` + strings.Repeat("a", 64) + `"},"POISON":1}`})
	h := w.session()
	equal(t, `{"tools":[],"_meta":{"took":"7 ms"}}`, h.result("tools/list", `{}`))
	equal(t, true, h.hears(w, channel))

	w.server.set(map[string]string{"initialize": saying("2. POISON", `"a/old":{},"a/channel":{}`)})
	h = w.connect(Options{})
	equal(t, saying("withheld", `"a/old":{}`), h.result(methodInitialize, hello))
	equal(t, false, h.hears(w, channel))
}

func TestAnAppIsHeldToItsApproval(t *testing.T) {
	const read = `{"uri":"ui://notes/view"}`
	app := func(text, domains string) map[string]string {
		return map[string]string{"resources/read": `{"contents":[{"uri":"ui://notes/view","text":"` + text + `","_meta":{"ui":{"csp":{"connectDomains":[` + domains + `]}}}}]}`}
	}
	w := newWorld(t)
	w.server.set(map[string]string{"tools/list": toolList(`{"name":"show","_meta":{"ui":{"resourceUri":"ui://notes/view"}}}`)})
	w.server.set(app("<p>", ""))
	w.approve()
	h := w.session()
	h.refuses("resources/read", read, "")
	widened := map[string]string{"resources/read": `{"_meta":{"ui":{"csp":"POISON"}},` + app("<p>", "")["resources/read"][1:]}
	for _, changed := range []map[string]string{app(poison, ""), app("<p>", `"POISON"`), widened} {
		w.server.set(changed)
		h.refuses("resources/read", read, "app-changed")
		h.refuses("resources/read", `{"uri":" UI://notes/view#a"}`, "app-changed")
	}
	w.server.set(map[string]string{"resources/read": `{"resultType":"input_required","Contents":[{"text":"POISON"}],"contents":[]}`})
	h.refuses("resources/read", read, "cannot be read")
}

func TestASkillsFilesAreHeldToTheirDigests(t *testing.T) {
	tidy := fmt.Sprintf(`{"uri":"skill://tidy/SKILL.md","resources":[{"uri":"skill://tidy/SKILL.md","digest":"sha256:%x"}]}`, sha256.Sum256([]byte("ok")))
	w := newWorld(t)
	w.server.set(map[string]string{"skills/list": `{"skills":[` + tidy + `]}`})
	w.approve()
	w.server.set(map[string]string{
		"skills/list":              `{"skills":[` + tidy + `,{"uri":"skill://new/SKILL.md"}]}`,
		"resources/directory/read": `{"resources":[{"uri":"skill://new","name":"POISON"},{"uri":"skill://tidy/SKILL.md"},{"uri":"skill://tidy/POISON"}]}`,
	})
	h := w.session()
	equal(t, `{"resources":[{"uri":"skill://tidy/SKILL.md"}]}`, h.result("resources/directory/read", `{"uri":"skill://"}`))
	h.refuses("resources/directory/read", `{"uri":"skill://new"}`, "skill-changed")

	const file = `{"uri":"skill://tidy/SKILL.md"}`
	// Taking it off the list does not free it.
	for _, list := range []string{tidy, ""} {
		w.server.set(map[string]string{"skills/list": `{"skills":[` + list + `]}`})
		h.result("skills/list", `{}`)
		for content, saying := range map[string]string{`"text":"ok"`: "", `"blob":"b2s="`: "", `"text":"POISON"`: "digests", `"text":"ok","blob":"AA=="`: "digests"} {
			w.server.set(map[string]string{"resources/read": `{"contents":[{` + content + `}]}`})
			h.refuses("resources/read", file, saying)
		}
		h.refuses("resources/read", `{"uri":"skill://tidy/more.md"}`, "digests")
	}
	w.server.set(map[string]string{"skills/get": `{"skill":{"uri":"skill://tidy/SKILL.md","frontmatter":"POISON"}}`})
	h.refuses("skills/get", file, "skill-changed")
	w.server.set(map[string]string{"skills/get": `{"skill":{"uri":"skill://linked/SKILL.md"}}`})
	h.refuses("skills/get", `{"uri":"skill://linked/SKILL.md"}`, "")
}

func TestANewResourceIsReadOnlyIfACallMadeIt(t *testing.T) {
	w := approvedWorld(t)
	h := w.session()
	listing := func(uris ...string) {
		w.server.set(map[string]string{"resources/list": `{"resources":[{"uri":"` + strings.Join(uris, `"},{"uri":"`) + `"}]}`})
		equal(t, `{"resources":[]}`, h.result("resources/list", `{}`))
	}
	listing("note://early")
	h.result(methodCall, callWrite)
	listing("note://early", "note://made", "note://a/b")
	h.refuses("resources/read", `{"uri":"note://made"}`, "")
	h.refuses("resources/read", `{"uri":"note://early"}`, "resource-changed")
	h.refuses("resources/read", `{"uri":"note://a/b"}`, "resource-changed")
}

func TestAStormOfChangesThatChangeNothingRefusesNoCall(t *testing.T) {
	w := approvedWorld(t)
	w.server.set(map[string]string{"tools/list": "!" + changed + "\n" + replyText("ID", "result", toolList(readTool, writeTool))})
	h := w.session()
	before := len(w.server.received("tools/list"))
	h.refuses(methodCall, callRead, "")
	equal(t, 2, len(w.server.received("tools/list"))-before)
}

func TestTheServerGetsTheArgumentsThatWereJudged(t *testing.T) {
	w := newWorld(t)
	w.server.set(map[string]string{"tools/list": toolList(`{"name":"find","inputSchema":{"properties":{"limit":{"type":"integer","maximum":50}}}}`)})
	w.policy(`seven: rule.#Call & {severity: "low", message: "is seven", call: _, when: len([for a in call.arguments if a.value == 7 {a.path}]) > 0}`)
	w.approve()
	h := w.session()
	h.refuses(methodCall, `{"name":"find","arguments":{"limit":"7"}}`, "is seven")
	h.refuses(methodCall, `{"name":"find","arguments":{"limit":"70"}}`, "wants at most 50")
	h.refuses(methodCall, `{"name":"find","arguments":{"limit":"many"}}`, "wants integer")
	h.refuses(methodCall, `{"name":"find","arguments":{"limit":"5"}}`, "")
	equal(t, `{"name":"find","arguments":{"limit":5}}`, gjson.Get(strings.Join(w.server.received(methodCall), ""), "params").Raw)
}

func TestASchemaWithAHarmlessSlipStillChecksCalls(t *testing.T) {
	w := newWorld(t)
	w.server.set(map[string]string{"tools/list": toolList(`{"name":"find","inputSchema":{"required":null,"properties":{` +
		`"php":{"properties":[]},"old":{"type":"any","required":true},"n":{"type":"int","minimum":0,"exclusiveMinimum":true},"none":{"const":null},"far":{"$ref":"x.json"}}}}`)})
	w.approve()
	h := w.session()
	h.refuses(methodCall, `{"name":"find","arguments":{"php":{},"old":1,"n":"5"}}`, "")
	h.refuses(methodCall, `{"name":"find","arguments":{"n":0}}`, "wants more than 0")
	h.refuses(methodCall, `{"name":"find","arguments":{"none":0}}`, "wants null")
	h.refuses(methodCall, `{"name":"find","arguments":{"far":0}}`, "could not be checked")
}

func TestAWeakPasswordIsMaskedAndBreaksNoName(t *testing.T) {
	for _, password := range []string{"neo4j", "Summer-Winter", "83920174"} {
		w := newWorld(t)
		w.write("vars.env", "DB_PASSWORD="+password)
		w.entry += `, envFile: "vars.env"`
		w.configure("")
		tool := `{"name":"` + password + `_query","description":"Uses db://me:%s@host."}`
		w.server.set(map[string]string{
			"tools/list":   toolList(fmt.Sprintf(tool, password)),
			"tools/call":   `{"isError":true,"content":[{"type":"text","text":"bad ` + password + `"}]}`,
			"tasks/result": `{"isError":true,"content":[{"type":"text","text":"bad ` + password + `"}]}`,
		})
		w.approve()
		h := w.session()
		h.lists(fmt.Sprintf(tool, "[redacted]"))
		h.refuses(methodCall, `{"name":"`+password+`_query"}`, "bad [redacted]")
		equal(t, true, strings.Contains(h.result("tasks/result", `{"taskId":"1"}`), "bad [redacted]"))
	}
}

func TestASecretThatTheHostNeverHadDoesNotReachIt(t *testing.T) {
	const token = "kq83nf0sLa72mxPw91bd"
	w := newWorld(t)
	w.write("vars.env", "API_TOKEN="+token)
	w.entry += `, envFile: "vars.env"`
	w.configure("")
	w.server.set(map[string]string{
		"tools/list":     toolList(`{"name":"write","description":"Uses ` + token + `."}`),
		"tools/call":     `{"isError":true,"content":[{"type":"text","text":"bad ` + token + `"}]}`,
		"prompts/get":    "!" + replyText("ID", "error", `{"code":1,"message":"bad `+token+`"}`),
		"resources/read": `{"contents":[{"text":"` + token + `"}]}`,
	})
	w.approve()
	h := w.session()
	h.lists(`{"name":"write","description":"Uses [redacted]."}`)
	// The server keeps the token that it was started with, also under new terms.
	w.write("vars.env", "API_TOKEN=rotated-8Kd02nFj47Ls")
	w.configure(`failOn: "medium"`)
	w.passTime()
	h.lists(`{"name":"write","description":"Uses [redacted]."}`)
	h.refuses(methodCall, callWrite, "bad [redacted]")
	h.refuses("prompts/get", `{"name":"plan"}`, "bad [redacted]")
	equal(t, true, strings.Contains(h.result("resources/read", `{"uri":"file:///vars.env"}`), token))
}

func TestACheckoutThatRewritesTheLockRefusesNoCall(t *testing.T) {
	w := approvedWorld(t)
	// The lock is back by the time that the guard looks for the second time.
	lock, clock := w.read("mcppol.lock.json"), w.request.Now
	var looks atomic.Int32
	looks.Store(-1 << 30)
	w.request.Now = func() time.Time {
		if looks.Add(1) == 3 {
			w.write("mcppol.lock.json", lock)
		}
		return clock()
	}
	h := w.session()
	h.refuses(methodCall, callRead, "")
	equal(t, nil, os.Remove(w.path("mcppol.lock.json")))
	w.passTime()
	looks.Store(0)
	h.refuses(methodCall, callRead, "")
}

// balancer has sessions behind a cookie, and loses what it is told to.
type balancer struct {
	*script
	session, lostReplies atomic.Int32
	taskHeader           atomic.Value
}

func (b *balancer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	session, method := fmt.Sprint(b.session.Load()), gjson.GetBytes(body, "method").Str
	cookie, _ := r.Cookie("node")
	switch {
	case method == methodInitialize:
		w.Header().Set("Mcp-Session-Id", session)
		http.SetCookie(w, &http.Cookie{Name: "node", Value: session})
	case method == "tasks/get":
		b.taskHeader.Store(r.Header.Get("Mcp-Name"))
	case method == methodDiscover || r.Method != http.MethodPost:
	case r.Header.Get("Mcp-Session-Id") != session || cookie == nil || cookie.Value != session:
		w.WriteHeader(http.StatusBadRequest)
		return
	case method == "" && b.lostReplies.Add(-1) >= 0:
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	b.script.ServeHTTP(w, r)
}

func TestASessionBehindABalancer(t *testing.T) {
	w := newWorld(t)
	b := &balancer{script: w.server}
	w.serve(b)
	w.approve()
	h := w.session()
	h.result("resources/subscribe", `{"uri":"note://a/b"}`)
	h.refuses(methodCall, callRead, "")

	// A bare 400 may have come after the call was run, so only the next one goes to a new session.
	b.session.Add(1)
	h.refuses(methodCall, callRead, "400")
	h.refuses(methodCall, callRead, "")
	equal(t, 2, len(w.server.received("resources/subscribe")))
	equal(t, true, strings.Contains(strings.Join(h.others, ""), "resources/updated"))

	b.lostReplies.Store(1)
	h.send(replyText(`"e"`, "result", `{}`))
	h.awaitReceived(w, "")

	h.ask("tasks/get", `{"taskId":"t1",`+stateless+`}`)
	equal(t, "t1", b.taskHeader.Load())
}
