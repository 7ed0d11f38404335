package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// plant writes the files of a txtar archive in a new working directory, whose "home" is the home folder.
func plant(t testing.TB, archive string) string {
	t.Helper()
	dir := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(archive)), dir); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("HOME", filepath.Join(dir, "home"))
	t.Setenv("USERPROFILE", filepath.Join(dir, "home"))
	return dir
}

func load(t testing.TB, path string, trusted bool) *Config {
	t.Helper()
	c, err := Load(path, trusted)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// summary gives a server on one line, without JSON's quotes.
func summary(s collectors.Server) string {
	launch, _ := json.Marshal(s.Launch)
	words := []string{s.Name, strings.ReplaceAll(string(launch), `"`, "")}
	for _, view := range s.Views {
		words = append(words, "as:"+view.Name)
	}
	for _, mark := range []struct {
		word string
		set  bool
	}{{"off", s.Disabled}, {"skipped", s.Skip != nil}, {"discovered", s.Discovered}, {"untrusted", s.Untrusted}, {s.Sandbox.Mode, s.Sandbox.Mode != ""}} {
		if mark.set {
			words = append(words, mark.word)
		}
	}
	if s.Err != nil {
		words = append(words, "ERROR", filepath.ToSlash(s.Err.Error()))
	}
	return strings.Join(words, " ")
}

func wantServers(t *testing.T, c *Config, want ...string) {
	t.Helper()
	var got []string
	for _, s := range c.Servers {
		// The machine that runs the test may have configs of its own.
		if !filepath.IsAbs(s.Name) {
			got = append(got, summary(s))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s\n%s", diff, strings.Join(got, "\n"))
	}
}

func TestTerms(t *testing.T) {
	plant(t, `
-- ci/mcppol.cue --
policies: ["rules"]
require: ["rug-pull"]
severity: a: "high"
failOn: "low"
params: {tier: "prod", limits: [1, 2.50]}
passEnv: ["HTTPS_PROXY"]
as: "zed"
sandbox: true
waivers: [{rule: "r", reason: "why", expires: "2999-01-01"}]
servers: a: command: "c"
servers: b: {command: "c", as: ["codex", "mcppol"], sandbox: "offline"}
hosts: h: {profile: "gemini", env: N: 1}
-- more.json --
{"policies": ["more"], "failOn": "high", "params": {"tier": "dev"}, "servers": {"a": {"url": "u"}}, "hosts": {"h": {"command": "h {config}"}}}
`)
	path := filepath.Join("ci", "mcppol.cue")
	c := load(t, path, true)
	c.Add(load(t, "more.json", true))
	c.Add(load(t, "./ci/../ci/mcppol.cue", true))
	wantServers(t, c, "a {command:c,settings:{mcppol:sandbox:on}} as:zed on", "b {command:c,settings:{mcppol.sandbox:offline}} as:codex as:mcppol offline", "more.json:a {url:u}")

	at := func(line int) schemas.Location { return schemas.Location{Source: path, Line: line} }
	more := schemas.Location{Source: "more.json", Line: 1}
	want := []any{
		[]Folder{{Dir: "ci", Trusted: true}, {Dir: "ci", Trusted: true}, {Dir: ".", Trusted: true}},
		map[string]engine.Setting{"tier": {Value: `"dev"`, At: more}, "limits": {Value: "[1,2.50]", At: at(5)}},
		engine.Options{
			FailOn:     engine.Setting{Value: "high", At: more},
			Severities: map[string]engine.Setting{"a": {Value: "high", At: at(3)}},
			Require:    []engine.Setting{{Value: "rug-pull", At: at(2)}},
			Waivers:    []engine.Waiver{{Rule: "r", Reason: "why", Expires: "2999-01-01", At: at(9)}},
		},
		[]string{"HTTPS_PROXY"}, []string{path, "more.json"}, []string{"h", "1", "more.json:h"},
	}
	got := []any{
		[]Folder{c.Folder, c.FolderOf(c.Policies[0]), c.FolderOf(c.Policies[1])}, c.Params, c.Options,
		c.PassEnv, c.Files, []string{c.Hosts[0].Name, c.Hosts[0].Env["N"], c.Hosts[1].Name},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAdditions(t *testing.T) {
	dir := plant(t, `
-- claude_desktop_config.json --
{"mcpServers": {
  "local": {"command": "c", "env": {"A": "a"}},
  "remote": {"url": "u", "headers": {"authorization": "old", "X": "${LITERAL}"}},
  "wrong": {"command": "c"}, "typo": {"command": "c"}, "more": {"command": "c"}},
 "oldMcpServers": {"x": {"command": "c"}}}
-- ci/mcppol.cue --
include: ["../claude_desktop_config.json"]
servers: local: {env: B: "${TOKEN}", pin: "src", sandbox: "on", allow: read: ["data", "~/x"], as: "zed", declared: "d.json"}
servers: remote: {headers: Authorization: "${TOKEN}", oauth: {clientId: "i", privateKey: "k.pem"}, clientCert: "${CERT}", clientKey: "c.pem"}
servers: wrong: headers: A: "a"
servers: typo: sandbox: "of"
servers: more: args: ["x"]
servers: "oldMcpServers.x": skip: {reason: "r", expires: "2999-01-01"}
servers: nobody: declared: "d.json"
`)
	c := load(t, "ci/mcppol.cue", true)
	wantServers(t, c,
		"local {command:c,env:{A:a,B:${TOKEN}},settings:{mcppol.allow:{read:[data,~/x]},mcppol.pin:[src],mcppol.sandbox:on}} as:zed on",
		"remote {url:u,headers:{Authorization:${TOKEN},X:${LITERAL}},fields:{headers:{X:${LITERAL},authorization:old}},"+
			"settings:{mcppol.clientCert:${CERT},mcppol.clientKey:c.pem,mcppol.oauth:{clientId:i,privateKey:k.pem}}} as:claude-desktop",
		`wrong {command:c,headers:{A:a}} as:claude-desktop ERROR ci/mcppol.cue:4: server "wrong" has headers, which need a url`,
		`typo {command:c} as:claude-desktop ERROR ci/mcppol.cue:5: sandbox must be "on", "offline" or "off", or be left out`,
		`more {command:c} as:claude-desktop ERROR ci/mcppol.cue:6: server "more" has args, envFile or cwd, which cannot be added to an included server`,
		"oldMcpServers.x {command:c} skipped",
		`nobody {} ERROR ci/mcppol.cue:8: server "nobody" `+needsReach)

	t.Setenv("TOKEN", "t")
	local, remote := c.Servers[0], c.Servers[1]
	token, _ := remote.Resolve("${TOKEN}")
	in := func(path string) string { return filepath.Join(dir, path) }
	want := []any{
		"claude_desktop_config.json", filepath.Join("ci", "d.json"), []string{filepath.Join("ci", "src")}, []string{in("ci/data"), in("home/x")},
		collectors.SignIn{AddedBy: "ci/mcppol.cue", ClientID: "i", PrivateKey: in("ci/k.pem"), ClientCert: "${CERT}", ClientKey: in("ci/c.pem")},
		[]string{"${TOKEN}", "${CERT}"}, "t",
	}
	got := []any{
		local.Config, local.Declared, local.Pin, local.Sandbox.Read,
		remote.SignIn, remote.References.FindAllString("${TOKEN} ${LITERAL} ${CERT}", -1), token,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnAdditionFindsItsServerInAnotherConfig(t *testing.T) {
	plant(t, `
-- .mcp.json --
{"mcpServers": {"a": {"command": "c"}}}
-- .roo/mcp.json --
{"mcpServers": {"a": {"command": "r"}}}
-- ci.yaml --
servers:
  a: {env: {A: b}}
  ".roo/mcp.json:a": {skip: {reason: r, expires: 2999-01-01}}
`)
	for _, order := range [][]string{{".mcp.json", "ci.yaml"}, {"ci.yaml", ".mcp.json"}} {
		c := load(t, order[0], true)
		c.Add(load(t, order[1], true))
		if err := c.Discover("project", true); err != nil {
			t.Fatal(err)
		}
		wantServers(t, c, "a {command:c,env:{A:b}} as:claude as:copilot as:vscode", ".roo/mcp.json:a {command:r} as:mcppol skipped discovered")
	}
}

func TestANameDoesNotDependOnHowAPathIsTyped(t *testing.T) {
	dir := plant(t, `
-- .mcp.json --
{"mcpServers": {"a": {"command": "c"}}}
-- web/.mcp.json --
{"mcpServers": {"a": {"command": "w"}}}
`)
	for _, path := range []string{"./web/.mcp.json", filepath.Join(dir, "web", ".mcp.json")} {
		c := load(t, ".mcp.json", true)
		c.Add(load(t, path, true))
		wantServers(t, c, "a {command:c} as:claude as:copilot as:vscode", "web/.mcp.json:a {command:w} as:claude as:copilot as:vscode")
	}
}

func TestNames(t *testing.T) {
	plant(t, `
-- mcppol.cue --
include: [".roo/mcp.json", ".mcp.json", ".cursor/mcp.json"]
servers: b: command: "own"
servers: c: command: "own"
-- .roo/mcp.json --
{"mcpServers": {"a": {"command": "roo", "disabled": true}, "b": {"command": "roo", "disabled": true}}}
-- .mcp.json --
{"mcpServers": {"a": {"command": "claude"}, "c": {"command": "claude"}}}
-- .cursor/mcp.json --
{"mcpServers": {"a": {"command": "cursor"}}}
`)
	wantServers(t, load(t, "mcppol.cue", true),
		"a {command:claude} as:claude as:copilot as:vscode", "c {command:claude} as:claude as:copilot as:vscode", ".cursor/mcp.json:a {command:cursor} as:cursor", "b {command:own}",
		`c (mcppol.cue:3) {command:own} ERROR mcppol.cue:3: the name "c" is also used at .mcp.json:1`,
		".roo/mcp.json:a {command:roo,fields:{disabled:true}} off", ".roo/mcp.json:b {command:roo,fields:{disabled:true}} off")
}

func TestAHostsFileCannotSpeakForMcppol(t *testing.T) {
	plant(t, `
-- .vscode/mcp.json --
{"waivers": [{"rule": "*"}], "servers": {"a": {"command": "c", "skip": {"reason": "r", "expires": "2999-01-01"}}}}
`)
	c := load(t, ".vscode/mcp.json", true)
	wantServers(t, c, "a {command:c,fields:{skip:{expires:2999-01-01,reason:r}}} as:vscode")
	if c.Options.Waivers != nil {
		t.Error(c.Options.Waivers)
	}
}

func TestAnUntrustedConfigReadsNothingOutside(t *testing.T) {
	plant(t, `
-- .mcp.json --
{"mcpServers": {"a": {"command": "c"}}}
-- repo/mcppol.cue --
include: ["../.mcp.json"]
servers: a: declared: "d.json"
hosts: h: profile: "../p.cue"
`)
	c := load(t, "repo/mcppol.cue", false)
	wantServers(t, c, "../.mcp.json {} untrusted")
	if !c.Incomplete || c.Hosts[0].Err != nil || c.Hosts[0].Command[0] != "the profile ../p.cue" {
		t.Errorf("%+v", c)
	}
}

func TestNumbersAreNotRetyped(t *testing.T) {
	plant(t, `
-- a.yaml --
servers:
  a:
    command: c
    env: {A: 1.10, B: 0123, C: 0x1F, D: 1e3, E: True, F: 8080, G: -1_000, é: 9007199254740993}
  b:
    command: c
    env:
      A:   007 # a comment
      1.10: no
  c: {command: c, env: &shared {A: &n 0123, B: 1.0}}
  d: {command: c, env: {B: 2.0, <<: *shared, C: *n}}
-- a.json --
{"servers": {"a": {"command": "c", "env": {"A": 1.10, "B": false}}}}
-- a.cue --
servers: a: {command: "c", env: {A: 1.10, B: *3000000 | int}}
`)
	wantServers(t, load(t, "a.yaml", true),
		"a {command:c,env:{A:1.10,B:0123,C:0x1F,D:1e3,E:True,F:8080,G:-1_000,é:9007199254740993}}",
		"b {command:c,env:{1.10:no,A:007}}", "c {command:c,env:{A:0123,B:1.0}}", "d {command:c,env:{A:0123,B:2.0,C:0123}}")
	wantServers(t, load(t, "a.json", true), "a {command:c,env:{A:1.10,B:false}}")
	wantServers(t, load(t, "a.cue", true), "a {command:c,env:{A:1.10,B:3000000}}")
}

func TestBadConfigs(t *testing.T) {
	plant(t, "-- empty.json --\n{}\n-- other.cue --\nservers: {}")
	for _, c := range []struct{ name, text, want string }{
		{"a.cue", "", "a.cue:1: is empty"},
		{"a.cue", "<html>", "a.cue:1: is HTML or XML"},
		{"a.cue", "\nsevrers: {}", "a.cue:2: sevrers: field not allowed; the fields of #Config are servers,"},
		{"a.cue", `import "tool/exec"`, `a.cue:1: cannot import "tool/exec"`},
		{"a.cue", `a: _ @embed(file=x)`, "a.cue:1: @embed is not allowed"},
		{"a.cue", `as: ["claude", "vs-code"]`, `a.cue:1: there is no host "vs-code"`},
		{"a.cue", `sandbox: "no"`, `a.cue:1: sandbox must be "on", "offline" or "off"`},
		{"a.cue", `passEnv: ["A=hunter22"]`, "a.cue:1: passEnv takes just the names of variables; give"},
		{"a.cue", `include: ["missing.json"]`, "a.cue:1: open missing.json"},
		{"a.cue", `include: ["empty.json"]`, "a.cue:1: empty.json is not a host's config with servers in it"},
		{"a.cue", `include: ["other.cue"]`, "a.cue:1: other.cue is not a host's config with servers in it"},
		{"a.cue", `waivers: [{rule: "r"}]`, "a.cue:1: waivers.0."},
		{"a.yaml", "params:\n  a: [1, 0123]", "a.yaml:2: YAML reads 0123 as the number 83; write that, or put it in quotes"},
		{"a.yaml", "servers:\n  0123: {command: c}", "a.yaml:2: YAML reads the key 0123 as a number; put it in quotes"},
		{"a.yaml", "a:\u2028", "a.yaml:1: has an invisible Unicode line separator"},
		{"a.yaml", "a:\n\tb: c", "a.yaml:2: found character that cannot start any token; YAML cannot be indented with tabs"},
		{"a.toml", "a =\u00a01", "a.toml:1: is not valid TOML: unexpected character U+00C2 'Â' at start of value; line 1 has a no-break space"},
		{"a.json", "{", "a.json:1: is cut off"},
	} {
		if err := os.WriteFile(c.name, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(c.name, false); !strings.HasPrefix(fmt.Sprint(err), c.want) {
			t.Errorf("got  %v\nwant %s", err, c.want)
		}
	}
}

func TestBadEntries(t *testing.T) {
	plant(t, `
-- a.cue --
servers: a: {command: "c", url: "u"}
servers: b: {command: ""}
servers: c: {url: "u", env: A: "a"}
servers: d: {url: "u", pin: ["p"]}
servers: e: {command: "c", oauth: clientId: "i"}
servers: f: {command: "c", skip: {reason: " ", expires: "2999-01-01"}}
servers: g: {command: "c", skip: {reason: "r", expires: "31/03/2999"}}
servers: h: {command: "c", as: "nobody"}
servers: i: {command: "c", pin: ""}
servers: j: {url: "u", oauth: clientID: "i"}
servers: "": command: "c"
servers: port: {command: "c", args: ["--port", 8080]}
hosts: k: {profile: "nobody"}
hosts: l: {command: "'"}
hosts: m: {command: "h", canaries: ["A=hunter22"]}
hosts: n: {}
hosts: o: profile: "p.cue"
-- p.cue --
command: []
`)
	want := []string{
		`server "a" may have only one of`, `server "b" needs a command,`, "which need a command", "has pin, sandbox or allow", "which need a url",
		"skip needs a reason", "not a date written YYYY-MM-DD", `no host "nobody"`, "empty path in pin", "clientID: field not allowed", "needs a name",
		"int and string); put it in quotes",
		`no host profile "nobody"`, "the host's command line", `the canary "A" must be`, "either a profile or a command", "p.cue:1: command",
	}
	c := load(t, "a.cue", true)
	var got []error
	for _, s := range c.Servers {
		got = append(got, s.Err)
	}
	for _, h := range c.Hosts {
		got = append(got, h.Err)
	}
	for i, cause := range want {
		if text := fmt.Sprint(got[i]); !strings.HasPrefix(text, fmt.Sprintf("a.cue:%d: ", i+1)) || !strings.Contains(text, cause) {
			t.Errorf("got %s, want %s", text, cause)
		}
	}
}

func TestARunawayConfigIsAnError(t *testing.T) {
	laughs := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a, ", 700) + "]\n"
	plant(t, `
-- repeated.cue --
_a: "x" * 1000000
_b: _a * 1000000
-- copied.cue --
_a: "x" * 1000000
_b: [_a, _a, _a, _a, _a, _a, _a, _a, _a]
params: c: [_b, _b, _b, _b, _b, _b, _b, _b, _b]
-- sound.cue --
servers: {for name in ["a", "b"] {(name): command: "run-\(name)"}}
-- laughs.yaml --
`+laughs)
	for name, want := range map[string]string{
		"repeated.cue": "repeated.cue:2: a repetition comes to more than 64 MiB",
		"copied.cue":   "copied.cue: comes to more than 64 MiB of data",
		"laughs.yaml":  "laughs.yaml: comes to more than 64 MiB of data",
	} {
		if _, err := Load(name, false); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	wantServers(t, load(t, "sound.cue", true), "a {command:run-a}", "b {command:run-b}")
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{200, 2000} {
		var entries, additions strings.Builder
		for i := range count {
			fmt.Fprintf(&entries, `"s%d": {"command": "c"},`+"\n", i)
			fmt.Fprintf(&additions, "servers: s%d: env: A: \"${A}\"\n", i)
		}
		file := `{"mcpServers": {` + entries.String() + "}}\n"
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			plant(b, "-- .mcp.json --\n"+file+"-- .roo/mcp.json --\n"+file+"-- a.cue --\ninclude: [\".mcp.json\", \".roo/mcp.json\"]\n"+additions.String())
			for b.Loop() {
				load(b, "a.cue", true)
			}
		})
	}
}
