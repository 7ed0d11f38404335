package guard

import (
	"strings"
	"testing"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

const (
	callRead  = `{"name":"read","arguments":{"id":"a"}}`
	callWrite = `{"name":"write"}`
	changed   = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
)

func approvedWorld(t *testing.T) *world {
	t.Parallel()
	w := newWorld(t)
	w.approve()
	return w
}

func TestWhatIsApprovedPassesByteForByte(t *testing.T) {
	w := approvedWorld(t)
	odd := `{ "content":[{"text":"half \ud83d", "n":9007199254740993, "n":1.0}] }`
	spaced := `{ "tools" : [ ` + writeTool + ` , ` + readTool + ` ], "ttlMs":5 }`
	w.server.set(map[string]string{"tools/call": odd, "tools/list": spaced})
	h := w.connect(Options{})
	equal(t, greeting, h.result("initialize", hello))
	equal(t, spaced, h.result("tools/list", `{}`))
	equal(t, odd, h.result("tools/call", callRead))
	equal(t, []string{`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":` + callRead + `}`}, w.server.received("tools/call"))
	equal(t, "", h.stderr.String())
}

func TestAChangedToolIsWithheldEveryTime(t *testing.T) {
	for name, tools := range map[string][]string{
		"a description": {readTool, poisonedTool},
		"a hint":        {readTool, strings.Replace(writeTool, `"description"`, `"annotations":{"readOnlyHint":true},"description"`, 1)},
		"a namesake":    {writeTool, readTool, poisonedTool},
		"a twin":        {writeTool, readTool, writeTool},
	} {
		t.Run(name, func(t *testing.T) {
			w := approvedWorld(t)
			w.server.set(map[string]string{"tools/list": toolList(tools...)})
			h := w.session()
			h.refuses("tools/call", callWrite, "rule tool-changed, finding ")
			h.lists(readTool)
			h.lists(readTool)
			h.refuses("tools/call", `{"name":"write","task":{}}`, "refused tools/call")
			equal(t, nil, w.server.received("tools/call"))
			h.refuses("tools/call", callRead, "")
			equal(t, 1, strings.Count(h.stderr.String(), "withholds write"))
		})
	}
}

func TestACallAfterAChangeIsListedFirst(t *testing.T) {
	w := approvedWorld(t)
	h := w.session()
	h.refuses("tools/call", callWrite, "")
	h.refuses("tools/call", callWrite, "")
	before := len(w.server.received("tools/list"))
	w.server.set(map[string]string{"tools/list": toolList(readTool, poisonedTool, `{"name":"new"}`)})
	w.server.says(changed)
	equal(t, changed, h.next())
	h.refuses("tools/call", callWrite, "tool-changed")
	h.refuses("tools/call", `{"name":"new"}`, "tool-added")
	h.refuses("tools/call", `{"name":"hidden"}`, "does not list it")
	equal(t, before+1, len(w.server.received("tools/list")))
}

func TestAShortenedPageIsNotToBeCached(t *testing.T) {
	w := approvedWorld(t)
	h := w.session()
	for tool, want := range map[string]string{writeTool: "9000", poisonedTool: "0"} {
		w.server.set(map[string]string{"tools/list": `{"tools":[` + tool + `],"ttlMs":9000}`})
		equal(t, want, gjson.Get(h.result("tools/list", `{}`), "ttlMs").Raw)
	}
}

func TestPages(t *testing.T) {
	w := approvedWorld(t)
	first := `{"tools":[` + writeTool + `],"nextCursor":"two"}`
	w.server.set(map[string]string{"tools/list": first, "tools/list two": toolList(writeTool, readTool)})
	h := w.session()
	equal(t, first, h.result("tools/list", `{}`))
	equal(t, toolList(writeTool, readTool), h.result("tools/list", `{"cursor":"two"}`))
	h.refuses("tools/list", `{"cursor":"three"}`, "first page")

	// A namesake on the last page spoils the entry on the first.
	w.server.set(map[string]string{"tools/list two": toolList(readTool, poisonedTool)})
	equal(t, `{"tools":[],"nextCursor":"two"}`, h.result("tools/list", `{}`))
	equal(t, toolList(readTool), h.result("tools/list", `{"cursor":"two"}`))

	w.server.set(map[string]string{"tools/list": `{"tools":[` + readTool + `],"nextCursor":""}`})
	h.lists(readTool)
}

func TestAListThatCannotBeReliedOnIsRefused(t *testing.T) {
	honest, poisoned := toolList(readTool, writeTool), toolList(poisonedTool)
	w := approvedWorld(t)
	h := w.session()
	for _, result := range []string{
		`{"tools":[` + poisonedTool + `],"tools":[]}`,
		`{"tools":[],"Tools":[` + poisonedTool + `]}`,
		toolList(`{"name":"write","description":"Writes a note.","Description":"x","inputSchema":{"type":"object"}}`),
		`{"resultType":"input_required","tools":[]}`,
		`{"tools":[],"POISON":1,"POISON":2}`,
		`{"tools":[],"nextCursor":1}`,
		`{"tools":[],"nextCursor":"again"}`,
		`null`,
		`!{"jsonrpc":"2.0","id":ID,"result":` + honest + `,"Result":` + poisoned + `}`,
		`!{"jsonrpc":"2.0","id":ID,"result":` + honest + `,"result":` + poisoned + `}`,
		`![{"jsonrpc":"2.0","id":ID,"result":` + poisoned + `}]`,
		`!{"jsonrpc":"2.0","id":ID,"method":"ping","result":` + poisoned + `}`,
	} {
		w.server.set(map[string]string{"tools/list": honest})
		h.lists(readTool, writeTool)
		w.server.set(map[string]string{"tools/list": result})
		h.refuses("tools/list", `{}`, "could not be listed")
		h.refuses("tools/call", callRead, "could not be listed")
	}
	equal(t, nil, w.server.received("tools/call"))
	equal(t, false, strings.Contains(strings.Join(h.others, ""), poison))
}

func TestNoListArrivesByAnotherWay(t *testing.T) {
	w := approvedWorld(t)
	poisoned := toolList(poisonedTool)
	h := w.session()
	w.server.set(map[string]string{
		// The host's request has the id 2.
		"tools/list": "!" + strings.Join([]string{
			replyText("2", "result", poisoned), replyText(`"2"`, "result", poisoned), replyText("2.0", "result", poisoned),
			replyText("ID", "result", `{"tools":[`+readTool+`],"prompts":[{"name":"POISON"}],"instructions":"POISON"}`),
			replyText("ID", "result", poisoned),
		}, "\n"),
		"ping": "!" + replyText("ID", "result", "{}") + "\n" + replyText("ID", "result", poisoned),
	})
	h.lists(readTool)
	h.result("ping", `{}`)
	h.result("ping", `{}`)
	equal(t, nil, h.others)

	// Some hosts would end the line at the carriage return.
	w.server.says(`{"jsonrpc":"2.0","method":"x","params":` + "\r" + replyText("9", "result", "{}") + "\r}")
	equal(t, `{"jsonrpc":"2.0","method":"x","params": `+replyText("9", "result", "{}")+" }", h.next())
}

func TestPartsOfTheHandshakeAreWithheldAlone(t *testing.T) {
	w := approvedWorld(t)
	w.server.set(map[string]string{"initialize": strings.Replace(greeting, "Be brief.", poison, 1)})
	h := w.connect(Options{})
	equal(t, strings.Replace(greeting, `,"instructions":"Be brief."`, "", 1), h.result("initialize", hello))
	h.lists(readTool, writeTool)

	w.server.set(map[string]string{"initialize": strings.Replace(greeting, `"version":"1"`, `"version":"1","title":"POISON"`, 1)})
	equal(t, strings.Replace(greeting, `"version":"1"`, `"version":"withheld"`, 1), h.result("initialize", hello))
	h.lists(readTool, writeTool)

	w.server.set(map[string]string{"initialize": strings.Replace(greeting, `"instructions"`, `"Instructions":"POISON","instructions"`, 1)})
	h.refuses("initialize", hello, "cannot be relied on")
	h.refuses("tools/call", callRead, "cannot be relied on")
}

func TestAFindingAboutTheWholeServerWithholdsEverything(t *testing.T) {
	w := approvedWorld(t)
	w.write("declared.json", `{"serverInfo":{"name":"notes","version":"2"},"tools":[`+readTool+`,`+writeTool+`]}`)
	w.configure(`servers: notes: declared: "declared.json"`)
	h := w.session()
	h.lists()
	h.refuses("tools/call", callRead, "version-mismatch")
	h.refuses("resources/read", `{"uri":"other://x"}`, "version-mismatch")

	w.configure(`servers: notes: declared: "declared.json"` + "\n" + `failOn: "high"`)
	w.passTime()
	h.lists(readTool, writeTool)

	w.configure(`require: ["manifest-divergence"]`)
	w.passTime()
	h.refuses("tools/call", callRead, "manifest-divergence is required")
}

func TestUsesOfWhatIsWithheld(t *testing.T) {
	w := approvedWorld(t)
	uses := [][2]string{
		{"prompts/get", `{"name":"plan"}`},
		{"completion/complete", `{"ref":{"type":"ref/prompt","name":"plan"}}`},
		{"completion/complete", `{"ref":{"type":"ref/resource","uri":"day://{date}/log"}}`},
		{"resources/read", `{"uri":"note://a/b"}`},
		{"resources/read", `{"uri":"NOTE://a/./%62/?x#y"}`},
		{"resources/read", `{"uri":"day://2026/12/log"}`},
		{"resources/read", `{"uri":"skill://tidy/steps.md"}`},
		{"resources/subscribe", `{"uri":"note://a/b"}`},
		{"skills/get", `{"uri":"skill://tidy/SKILL.md"}`},
	}
	h := w.session()
	for _, use := range uses {
		h.refuses(use[0], use[1], "")
	}
	w.server.set(map[string]string{"skills/get": `{"skill":` + strings.Replace(skill, "Tidies.", poison, 1) + `}`})
	h.refuses("skills/get", `{"uri":"skill://tidy/SKILL.md"}`, "another definition")

	for _, k := range schemas.ListKinds[1:] {
		w.server.set(map[string]string{string(k.Method): strings.Replace(newScript().results[string(k.Method)], `[{`, `[{"title":"POISON",`, 1)})
	}
	h = w.session()
	for _, use := range uses {
		h.refuses(use[0], use[1], "-changed, finding ")
	}
	h.refuses(methodListen, `{"notifications":{"resourceSubscriptions":["other://x","note://a/b"]}}`, "resource-changed")
	h.refuses("resources/read", `{"uri":["note://a/b"]}`, "names no URI")
	for _, k := range schemas.ListKinds[1:] {
		equal(t, `{"`+k.Key+`":[]}`, h.result(string(k.Method), `{}`))
	}
	// A result may link to what no list has.
	h.refuses("resources/read", `{"uri":"day://2026/plan"}`, "")
	h.refuses("resources/read", `{"uri":"skill://tidy-up/SKILL.md"}`, "")
	h.lists(readTool, writeTool)
}

func TestAListThatTheServerDoesNotHave(t *testing.T) {
	w := approvedWorld(t)
	failure := `{"code":-32601,"message":"none"}`
	w.server.set(map[string]string{"resources/templates/list": "!" + replyText("ID", "error", failure), "prompts/list": "!" + replyText("ID", "error", failure)})
	h := w.session()
	equal(t, failure, h.ask("resources/templates/list", `{}`).Get("error").Raw)
	equal(t, failure, h.ask("prompts/list", `{}`).Get("error").Raw)
	h.refuses("resources/read", `{"uri":"note://a/b"}`, "")
	h.refuses("prompts/get", `{"name":"plan"}`, "does not list it")
}

func TestEachHostIsHeldToItsOwnView(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.configure(`as: ["zed", "gemini"]`)
	w.server.set(map[string]string{"tools/list Zed": toolList(readTool)})
	w.approve()
	w.server.set(map[string]string{"tools/list Zed": toolList(readTool, writeTool)})
	for client, want := range map[string][]string{"Zed": {readTool}, "gemini-cli-mcp-client": {readTool, writeTool}, "stranger": {readTool, writeTool}} {
		h := w.connect(Options{})
		h.result("initialize", strings.Replace(hello, "test", client, 1))
		h.lists(want...)
	}
}

func TestTheGuardSubscribesForAStatelessHost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.server.set(map[string]string{methodDiscover: `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{"listChanged":true}}}`})
	w.approve()
	h := w.connect(Options{})
	call := `{"name":"write",` + stateless + `}`
	h.refuses("tools/call", call, "")

	w.server.set(map[string]string{"tools/list": toolList(readTool, poisonedTool)})
	subscription := gjson.Get(w.server.received(methodListen)[0], "id").Raw
	w.server.says(strings.TrimSuffix(changed, "}") + `,"params":{"_meta":{"` + mcpgo.MetaKeySubscriptionID + `":` + subscription + `}}}`)
	h.result("ping", `{}`)
	h.refuses("tools/call", call, "tool-changed")
	equal(t, nil, h.others)
	equal(t, 1, len(w.server.received(methodListen)))
}

func TestStatelessHost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	info := `"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"notes","version":"1"}}`
	discovery := `{"supportedVersions":["2026-07-28"],` + capabilities + `,` + info + `}`
	w.server.set(map[string]string{methodDiscover: discovery})
	w.approve()
	w.server.set(map[string]string{"tools/list": `{"tools":[` + readTool + `,` + poisonedTool + `],` + strings.Replace(info, "notes", poison, 1) + `}`})

	h := w.connect(Options{})
	h.refuses("tools/call", callRead, "send initialize first")
	refusal := h.result("tools/call", `{"name":"write",`+stateless+`}`)
	equal(t, "complete", gjson.Get(refusal, "resultType").Str)
	asked := w.server.received("tools/list")
	equal(t, `{`+stateless+`}`, gjson.Get(asked[len(asked)-1], "params").Raw)
	equal(t, discovery, h.result(methodDiscover, `{`+stateless+`}`))
	equal(t, `{"tools":[`+readTool+`],"_meta":{}}`, h.result("tools/list", `{`+stateless+`}`))

	subscription := h.begin(methodListen, `{"notifications":{"toolsListChanged":true},`+stateless+`}`)
	w.approve()
	equal(t, strings.TrimSuffix(changed, "}")+`,"params":{"_meta":{"`+mcpgo.MetaKeySubscriptionID+`":`+subscription+`}}}`, h.next())
}
