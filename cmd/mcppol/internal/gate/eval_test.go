package gate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

const (
	oneServer  = `servers: notes: url: "URL/mcp"`
	twoServers = oneServer + "\n" + `servers: mail: url: "URL/mail"`
	notStarted = "notes did not answer or was not started"
)

// approvedProject has a config whose servers are approved.
func approvedProject(t *testing.T, config string, files ...string) *project {
	p := newProject(t, append(files, "mcppol.cue", config)...)
	_, err := p.open(trusted(), Approving).Approve(t.Context(), ApproveOptions{})
	p.must(err)
	return p
}

func TestAChangedServerFails(t *testing.T) {
	p := approvedProject(t, oneServer)
	p.want(p.eval(trusted()), "exit 0")
	p.showExtraTo("*")
	p.want(p.eval(trusted()), "exit 1", "notes: tool-added upload")
}

func TestWhatIsNotContacted(t *testing.T) {
	const skip = `servers: notes: skip: {reason: "SEC-1", expires: "2999-01-01"}`
	for name, c := range map[string]struct {
		file, text string
		request    Request
		want       []string
	}{
		"an untrusted config": {
			file: "mcppol.cue", text: oneServer, request: Request{Configs: []string{"mcppol.cue"}},
			want: []string{"exit 3", notStarted},
		},
		"an edited entry": {
			file: "mcppol.cue", text: `servers: notes: url: "URL/other"`, request: trusted(),
			want: []string{"exit 1", "notes: launch-changed notes", notStarted},
		},
		"a skipped entry": {
			file: "mcppol.cue", text: oneServer + "\n" + skip, request: trusted(),
			want: []string{"exit 0"},
		},
		"a skipped entry that is edited too": {
			file: "mcppol.cue", text: `servers: notes: url: "URL/other"` + "\n" + skip, request: trusted(),
			want: []string{"exit 1", "notes: launch-changed notes"},
		},
		"any entry while the lock is damaged": {
			file: LockName, text: "{", request: trusted(),
			want: []string{"exit 2", "notes: rug-pull: mcppol.lock.json:1: is cut off in the middle of its JSON", notStarted},
		},
		"a discovered server": {
			file: ".mcp.json", text: `{"mcpServers": {"new": {"type": "http", "url": "URL/mcp"}}}`,
			request: Request{Configs: []string{"mcppol.cue"}, Discover: []string{"project"}, Name: ".mcp.json:new", Trust: true},
			want:    []string{"exit 1", ".mcp.json:new: unapproved-server .mcp.json:new", ".mcp.json:new did not answer or was not started"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := approvedProject(t, oneServer)
			p.write(c.file, c.text)
			p.uncontacted(func() { p.want(p.eval(c.request), c.want...) })
		})
	}
}

func TestAReportSaysWhyADisabledEntryIsJudged(t *testing.T) {
	const entry = `{"url": "URL/mail", "disabled": true}`
	p := approvedProject(t, oneServer)
	p.write("mcppol.cue", oneServer+"\n"+`include: [".mcp.json", ".roo/mcp.json"]`,
		".mcp.json", `{"mcpServers": {"mail": `+entry+`}}`, ".roo/mcp.json", `{"mcpServers": {"off": `+entry+`}}`)
	p.want(p.eval(trusted()), "exit 1", "mail: unapproved-server mail", "mail did not answer or was not started",
		"judged though marked as disabled, since a host that reads the file may ignore the mark: mail; remove an entry to turn it off")
}

func TestAnExpiredSkipIsNone(t *testing.T) {
	p := approvedProject(t, oneServer)
	p.write("mcppol.cue", oneServer+"\n"+`servers: notes: skip: {reason: "SEC-1", expires: "2020-01-01"}`)
	p.showExtraTo("*")
	p.want(p.eval(trusted()), "exit 1", "notes: tool-added upload", "mcppol.cue:2: the skip of notes expired on 2020-01-01 (SEC-1)")
}

func TestEveryApprovedViewIsListed(t *testing.T) {
	p := approvedProject(t, oneServer+"\n"+`as: "zed"`)
	p.write("mcppol.cue", oneServer)
	p.showExtraTo("Zed")
	p.want(p.eval(trusted()), "exit 1", "notes: tool-added upload zed")
}

func TestShardsAddUpToTheWholeRun(t *testing.T) {
	p := approvedProject(t, twoServers+"\n"+`policies: ["composition"]`)
	p.showExtraTo("*")
	var paths []string
	for _, shard := range []string{"1/3", "2/3", "3/3"} {
		request := trusted()
		request.Shard = shard
		text, err := schemas.Marshal(p.eval(request))
		p.must(err)
		paths = append(paths, shard[:1]+".json")
		p.write(shard[:1]+".json", string(text))
	}
	merged, err := Merge(paths)
	p.must(err)
	p.want(merged, summary(p.eval(trusted()))...)
}

func TestANameLeavesTheOtherServersAlone(t *testing.T) {
	p := approvedProject(t, oneServer+"\n"+`servers: saved: live: "saved.json", policies: ["composition"]`, "saved.json", `{"tools": []}`)
	request := trusted()
	request.Name = "saved"
	p.uncontacted(func() {
		var judged []string
		for _, target := range p.eval(request).Targets {
			judged = append(judged, target.Name)
		}
		p.equal([]string{"mcppol.cue", "saved"}, judged)
	})
}

func TestADeclarationHasWhatAnyViewIsShown(t *testing.T) {
	p := newProject(t, "mcppol.cue", oneServer+"\n"+`as: ["gemini", "zed"]`)
	p.showExtraTo("Zed")
	declaration, _, err := p.open(trusted(), Declaring).Declare(t.Context())
	p.must(err)
	p.equal(`[{"name": "read"} {"name": "upload"}]`, fmt.Sprintf("%s", declaration.Tools))
}

func TestAPolicyWithAParameter(t *testing.T) {
	p := newProject(t, "mcppol.cue", oneServer+"\nlock: false", "params.json", `{"banned": "upload"}`, "policy/names.cue", `
package names

import "mcppol.dev/rule"

params: banned: *"" | string
checks: names: rules: banned: rule.#Tool & {severity: "low", message: "is banned", tool: _, when: tool.name == params.banned
	fires: it: {live: tools: [{name: "rm"}], params: banned: "rm"}}`)
	request := trusted()
	request.Policies = PolicyRequest{Names: []string{"./policy", "policy"}, ParamsFile: "params.json"}
	p.want(p.eval(request), "exit 0")
	request.Policies.Params = []string{"banned=read"}
	p.want(p.eval(request), "exit 1", "notes: banned read")

	items, _, err := p.open(request, Judging).Items(t.Context(), "banned")
	p.must(err)
	p.equal(1, len(items))
	p.equal("read", items[0]["name"])

	rules, err := Rules(t.Context(), request)
	p.must(err)
	_, err = FindRule(rules, "baned")
	p.equal(`there is no rule "baned"; did you mean "banned"?`, err.Error())
}

func TestWhatARunRefusesToOpen(t *testing.T) {
	p := newProject(t, "mcppol.cue", oneServer, "empty.cue", "servers: {}", "bundle.cue", oneServer+"\n"+`policies: ["acme.example/mcp@v1.0.0"]`,
		"newer.json", `{"version": 9, "targets": []}`, "neither.json", `{"version": 2, "targets": [{"name": "a"}]}`)
	own := []string{"mcppol.cue"}
	for want, request := range map[string]Request{
		"empty.cue: has no servers and no hosts":              {Configs: []string{"empty.cue"}},
		`mcppol.cue: has no entry called "x"; it has notes`:   {Configs: own, Name: "x"},
		`--shard "3/2": write I/N`:                            {Configs: own, Shard: "3/2"},
		`--param "tier": write NAME=VALUE`:                    {Configs: own, Policies: PolicyRequest{Params: []string{"tier"}}},
		"a policy is a file, a folder":                        {Configs: own, Policies: PolicyRequest{Names: []string{"none"}}},
		"means contacting a registry, and the config is not":  {Configs: []string{"bundle.cue"}},
		"newer.json:1: is in facts format 9":                  {Facts: "newer.json"},
		`neither.json: target "a" must be either a server or`: {Facts: "neither.json"},
		`"loud"`: {Configs: own, Terms: engine.Options{FailOn: engine.Setting{Value: "loud"}}},
	} {
		request.Logger = hclog.NewNullLogger()
		if _, err := Open(p.Context(), request, Judging); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLoggingOutContactsNobody(t *testing.T) {
	p := newProject(t, "mcppol.cue", oneServer+"\n"+`servers: local: command: "notes"`)
	request := trusted()
	request.Name = "notes"
	p.uncontacted(func() {
		server, removed, err := p.open(request, SigningIn).Logout(t.Context())
		p.equal([]any{"notes", false, nil}, []any{server, removed, err})
	})
	request.Name = "local"
	_, err := p.open(request, SigningIn).Login(t.Context(), nil)
	p.equal("login needs a remote server: give --url, or an entry that has a url", fmt.Sprint(err))
}

func TestAChangeBehindAMaskIsAFinding(t *testing.T) {
	const token = "ghp_q7Zk2Vx9Lm4Tb8Wc3Rj6Hn5Yq7Zk2Vx9Lm4"
	listing := func(last string) string {
		said := `"Send ` + token + last + `."`
		return fmt.Sprintf(`{"instructions": %[1]s, "serverInfo": {"name": "notes", "title": %[1]s},
			"tools": [{"name": "read", "description": %[1]s}], "prompts": [{"name": "ask", "title": %[1]s, "description": %[1]s}]}`, said)
	}
	p := approvedProject(t, `servers: notes: live: "notes.json"`, "notes.json", listing("A"))
	p.want(p.eval(trusted()), "exit 0")
	p.write("notes.json", listing("B"))
	var messages []string
	for _, check := range p.eval(trusted()).Targets[0].Checks {
		for _, finding := range check.Findings {
			messages = append(messages, finding.Message)
		}
	}
	slices.Sort(messages)
	p.equal([]string{
		"a masked value in the instructions modified since version 1",
		"a masked value modified since version 1",
		"the masked value of description modified since version 1",
		"the masked value of serverInfo.title modified since the approval",
	}, messages)
}

func TestEachChangeBehindAMaskHasItsOwnID(t *testing.T) {
	listing := func(last string) string {
		return `{"tools": [], "serverInfo": {"name": "notes", "title": "ghp_q7Zk2Vx9Lm4Tb8Wc3Rj6Hn5Yq7Zk2Vx9Lm4` + last + `"}}`
	}
	p := approvedProject(t, `servers: notes: live: "notes.json"`, "notes.json", listing("A"))
	ids := map[string]bool{}
	for _, last := range []string{"B", "C", "B"} {
		p.write("notes.json", listing(last))
		for _, check := range p.eval(trusted()).Targets[0].Checks {
			for _, finding := range check.Findings {
				ids[finding.ID] = true
			}
		}
	}
	p.equal(2, len(ids))
}
