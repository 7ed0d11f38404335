package gate

import (
	"os"
	"strings"
	"testing"

	"mcppol.dev/mcppol/schemas"
)

func TestSavedFactsAreHeldToTodaysConfig(t *testing.T) {
	const withKey = `servers: notes: {url: "URL/mcp", headers: "X-Api-Key": `
	for name, c := range map[string]struct {
		collected, today string
		want             []string
	}{
		"the same": {collected: withKey + `"approved"}`, today: withKey + `"approved"}`, want: []string{"exit 0"}},
		"another masked value today": {
			collected: withKey + `"approved"}`, today: withKey + `"another"}`,
			want: []string{"exit 1", "notes: launch-changed notes", notStarted},
		},
		"another masked value at the time": {
			collected: withKey + `"another"}` + "\n" + `waivers: [{rule: "launch-changed", reason: "SEC-1", expires: "2999-01-01"}]`,
			today:     withKey + `"approved"}`,
			want:      []string{"exit 3", notStarted},
		},
		"a skip that has since been removed": {
			collected: withKey + `"approved", skip: {reason: "SEC-1", expires: "2999-01-01"}}`, today: withKey + `"approved"}`,
			want: []string{"exit 3", notStarted},
		},
		"a declaration that has since been named": {
			collected: withKey + `"approved"}`, today: withKey + `"approved", declared: "URL/declared.json"}`,
			want: []string{"exit 2", "notes: manifest-divergence: facts.json was collected without the declaration that its entry names; collect the facts again"},
		},
		"a host that has since been added": {
			collected: withKey + `"approved"}`, today: withKey + `"approved"}` + "\n" + `hosts: editor: command: "editor {config}"`,
			want: []string{"exit 3", "editor did not answer or was not started"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := approvedProject(t, withKey+`"approved"}`)
			p.write("mcppol.cue", c.collected)
			saved := p.collect(trusted())
			p.write("mcppol.cue", c.today)
			saved.Trust = true
			p.uncontacted(func() { p.want(p.eval(saved), c.want...) })
		})
	}
}

func TestSavedFactsAreHeldToTodaysLock(t *testing.T) {
	p := approvedProject(t, oneServer)
	ours := p.read(LockName)
	p.showExtraTo("*")
	p.approve(trusted(), ApproveOptions{})
	p.collect(trusted())
	p.write(LockName, ours)
	p.want(p.eval(Request{Facts: "facts.json"}), "exit 1", "notes: tool-added upload")
}

func TestSavedFactsAreHeldToTodaysDeclaration(t *testing.T) {
	const read = `{"name": "read", "inputSchema": {"type": "object", "properties": {"key": {"enum": ["ghp_q7Zk2Vx9Lm4Tb8Wc3Rj6Hn5Yq7Zk2Vx9Lm4T"]}}}}`
	const both = `{"tools": [` + read + `, {"name": "upload"}]}`
	p := newProject(t, "mcppol.cue", `servers: notes: {live: "notes.json", declared: "declared.json"}`, "notes.json", both, "declared.json", both)
	saved := p.collect(trusted())
	p.want(p.eval(saved), "exit 0")
	p.write("declared.json", `{"tools": [`+read+`]}`)
	p.want(p.eval(saved), "exit 1", "notes: undeclared-tool upload")
	p.want(p.eval(Request{Facts: saved.Facts}), "exit 0")
}

func TestDigestsWithAnotherSaltAreNotCompared(t *testing.T) {
	const want = "notes: rug-pull: facts.json was collected without today's approval, so what it masks cannot be compared; collect the facts again"
	for _, config := range []string{`servers: notes: {url: "URL/mcp", headers: "X-Api-Key": "hunter2"}`, `servers: notes: live: "notes.json"`} {
		p := newProject(t, "mcppol.cue", config,
			"notes.json", `{"tools": [{"name": "read", "description": "Send ghp_q7Zk2Vx9Lm4Tb8Wc3Rj6Hn5Yq7Zk2Vx9Lm4T."}]}`)
		saved := p.collect(trusted())
		p.approve(trusted(), ApproveOptions{})
		p.want(p.eval(saved), "exit 2", want)
		p.want(p.eval(Request{Facts: saved.Facts}), "exit 2", want)
		p.want(p.eval(p.collect(trusted())), "exit 0")
	}
}

func TestSavedFactsDoNotStandForAViewThatTheyLack(t *testing.T) {
	p := newProject(t, "mcppol.cue", oneServer)
	saved := p.collect(trusted())
	request := trusted()
	request.Servers.As = []string{"mcppol", "zed"}
	p.approve(request, ApproveOptions{})

	const lack = "facts.json has no such listing, and the lock approves one; collect the facts again"
	p.want(p.eval(saved), "exit 2", "notes: manifest-divergence: as zed: "+lack, "notes: rug-pull: as zed: "+lack)
	p.equal([]Problem{{Text: "notes, as zed: " + lack, Silent: true}}, p.approve(saved, ApproveOptions{}).Problems)
}

func TestSavedFactsDoNotStandForAViewThatTheConfigNames(t *testing.T) {
	const (
		include = `include: [".mcp.json"]`
		lack    = "as zed: facts.json has no such listing, and the config asks for one; collect the facts again"
	)
	for _, c := range []struct{ config, addition string }{
		{oneServer + "\ndiscover: false", `as: "zed"`},
		{include, `as: "zed"`},
		{include, `servers: notes: as: "zed"`},
	} {
		p := newProject(t, "mcppol.cue", c.config, ".mcp.json", `{"mcpServers": {"notes": {"url": "URL/mcp"}}}`)
		request := trusted()
		request.Servers.As = []string{"gemini"}
		p.approve(request, ApproveOptions{})
		saved := p.collect(request)
		p.want(p.eval(saved), "exit 0")

		p.write("mcppol.cue", c.config+"\n"+c.addition)
		p.want(p.eval(saved), "exit 2", "notes: manifest-divergence: "+lack, "notes: rug-pull: "+lack)
	}
}

func TestSavedFactsDoNotStandForFilesThatTheyDidNotPin(t *testing.T) {
	const facts = `{"version": 2, "targets": [{"name": "notes", "server": {"launch": {"command": "notes"},
		"declared": {"state": "absent"}, "approved": {"state": "absent"}, "live": {"state": "read", "views": ["mcppol"]}`
	p := newProject(t, "pinned.json", facts+`, "code": {"files": {"main.js": "a digest"}}}}]}`, "unpinned.json", facts+"}}]}")
	p.approve(Request{Facts: "pinned.json"}, ApproveOptions{})
	p.want(p.eval(Request{Facts: "pinned.json"}), "exit 0")
	p.want(p.eval(Request{Facts: "unpinned.json"}), "exit 1", "notes: package-changed notes")
}

func TestSavedFactsDoNotStandForAnotherHost(t *testing.T) {
	p := newProject(t, "facts.json", `{"version": 2, "targets": [{"name": "editor", "host": {"state": "read", "command": "other {config}", "reported": true}}]}`,
		"mcppol.cue", `hosts: editor: command: "editor {config}"`)
	report := p.eval(Request{Facts: "facts.json", Configs: []string{"mcppol.cue"}})
	p.equal("the facts in facts.json were collected from another entry of this name", report.Targets[0].Unreached)
}

func TestWhatIsApprovedFromSavedFactsPassesLive(t *testing.T) {
	p := newProject(t, "mcppol.cue", `servers: notes: {live: "notes.json"}, servers: keyed: {url: "URL/mcp", headers: "X-Api-Key": "hunter2"}`,
		"notes.json", `{"tools": [{"name": "read", "description": "Send ghp_q7Zk2Vx9Lm4Tb8Wc3Rj6Hn5Yq7Zk2Vx9Lm4T."}]}`)
	p.approve(p.collect(trusted()), ApproveOptions{})
	p.must(os.Remove("facts.json"))
	p.want(p.eval(trusted()), "exit 0")
}

func TestFactsOfFormat1AreMaskedAsToday(t *testing.T) {
	const password = "q7Zk2Vx9Lm4Tb8Wc"
	p := newProject(t, "mcppol.cue", `servers: notes: {command: "notes", env: DBPASS: "`+password+`"}`,
		LockName, lockOf(1, approval("launch", `{"command":"notes","env":{"DBPASS":"`+password+`"}}`), approval("instructions", `"Say `+password+`"`)),
		"facts.json", `{"version": 1, "targets": [{"name": "notes", "origin": {"source": "mcppol.cue", "line": 1}, "server": {
			"launch": {"command": "notes", "env": {"DBPASS": "`+password+`"}}, "declared": {"state": "absent"}, "approved": {"state": "absent"},
			"live": {"state": "read", "instructions": {"json": "Say `+password+`"}}}}]}`)
	for _, configs := range [][]string{nil, {"mcppol.cue"}} {
		report := p.eval(Request{Facts: "facts.json", Configs: configs})
		p.want(report, "exit 3", lacksRecords)
		text, err := schemas.Marshal(report)
		p.must(err)
		p.equal(false, strings.Contains(string(text), password))
	}
	p.approve(Request{Facts: "facts.json"}, ApproveOptions{})
	p.equal(false, strings.Contains(p.read(LockName), password))
}
