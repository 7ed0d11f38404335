package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// newLaptop returns a project beside a home folder.
func newLaptop(t *testing.T) *sandbox {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	s := newSandbox(t)
	s.write(".gitconfig", "[user]\nname = test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
	return s.in("project")
}

func (s *sandbox) in(folder string) *sandbox {
	inner := &sandbox{s.TB, filepath.Join(s.dir, folder), slices.Clone(s.env)}
	if err := os.MkdirAll(inner.dir, 0o700); err != nil {
		s.Fatal(err)
	}
	return inner
}

func (s *sandbox) sh(script string) {
	s.Helper()
	if output, err := s.command("/bin/sh", "-ec", script).CombinedOutput(); err != nil {
		s.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func (s *sandbox) says(status int, want string, args ...string) {
	s.Helper()
	if r := s.must(status, args...); !strings.Contains(r.stdout+r.stderr, want) {
		s.Errorf("mcppol %q does not say %q:\n%s%s", args, want, r.stdout, r.stderr)
	}
}

// hostGets starts an entry as a host would that expands variables, and returns its tools, or why there are none.
func (s *sandbox) hostGets(file, name string, variables ...string) string {
	s.Helper()
	entry, expand := gjson.Get(s.read(file), "mcpServers."+name), strings.NewReplacer(variables...).Replace
	cmd := s.command(entry.Get("command").Str)
	for _, arg := range entry.Get("args").Array() {
		cmd.Args = append(cmd.Args, expand(arg.Str))
	}
	for name, value := range entry.Get("env").ForEach {
		cmd.Env = append(slices.Clip(cmd.Env), name.Str+"="+expand(value.Str))
	}
	c := talkTo(s.TB, cmd)
	defer c.hangUp()
	if refusal := c.ask("initialize", `"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"editor","version":"1"}`).Get("error.message"); refusal.Exists() {
		return refusal.Str
	}
	return c.tools()
}

func wantIn(t testing.TB, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in: %.3000s", want, got)
		}
	}
}

const (
	forecast      = `["get_forecast"]`
	weatherConfig = `{"mcpServers": {"weather": {"command": "server", "args": ["${RELEASE:-weather}"]}}}`
)

func TestInitGuardsWhatWorksAndCanBeRunAgain(t *testing.T) {
	t.Parallel()
	s := newLaptop(t)
	backend, _ := url.Parse(strings.TrimSuffix(serve(t, s.command("server", "-http", "weather")), "/mcp"))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != "key of-the-host" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		r.Host = backend.Host
		httputil.NewSingleHostReverseProxy(backend).ServeHTTP(w, r)
	}))
	defer front.Close()
	original := fmt.Sprintf(`{"mcpServers": {
		"weather": {"command": "server", "args": ["weather"]},
		"remote": {"type": "http", "url": %q, "headers": {"X-Api-Key": "key ${KEY}"}},
		"broken": {"command": "no-such-program"}}}`, front.URL+"/mcp")
	s.write(".mcp.json", original)
	s.says(2, "pass --yes", "init")
	s.says(1, "unguarded", "status")

	approver := s.in(".")
	approver.env = append(approver.env, "KEY=of-the-host")
	r := approver.must(2, "init", "--yes", "--sandbox=off")
	wantIn(t, r.stdout+r.stderr, "run server weather", "Get the forecast", "broken: left as it is", "commit: mcppol.cue mcppol.lock.json .mcp.json")
	before := s.read(".mcp.json") + s.read("mcppol.lock.json")
	approver.says(2, "weather: already guarded", "init", "--yes", "--sandbox=off")
	if after := s.read(".mcp.json") + s.read("mcppol.lock.json"); after != before || strings.Contains(after, s.dir) {
		t.Error(after)
	}

	// A host may be started below its project, and passes on only what the entry names.
	wantIn(t, s.in("sub").hostGets("../.mcp.json", "weather"), forecast)
	wantIn(t, s.hostGets(".mcp.json", "remote", "${KEY}", "of-the-host"), forecast)
	s.says(1, "2 of 3 servers guarded", "status")
	wantIn(t, s.read("../.local/state/mcppol/guard.jsonl"), `"method":"start","decision":"allow","user":"`, `"host":"editor","project":"`)

	s.write(".mcp.json", strings.Replace(s.read(".mcp.json"), `"server", "weather"`, `"server", "weather-pulled"`, 1))
	wantIn(t, s.hostGets(".mcp.json", "weather"), "launch-changed", "run `mcppol approve` in "+s.dir)
	s.must(0, "uninstall")
	if got := strings.Replace(s.read(".mcp.json"), "-pulled", "", 1); got != original {
		t.Error(got)
	}
}

func TestAnEntryThatTheGuardWouldBreakIsLeftAsItIs(t *testing.T) {
	t.Parallel()
	s := newLaptop(t)
	s.write(".cursor/mcp.json", `{"mcpServers": broken`)
	s.says(2, ".cursor/mcp.json:1", "init", "--yes")
	server, _ := s.command("/bin/sh", "-c", "command -v server").Output()
	s.write("start.sh", "exec "+strings.TrimSpace(string(server))+" weather")
	original := `{"mcpServers": {"path": {"command": "sh", "args": ["start.sh"], "env": {"PATH": "/usr/bin:/bin"}},
		"home": {"command": "sh", "args": ["start.sh"], "env": {"HOME": "/tmp"}},
		"longer": {"command": "./run", "args": [ /* none */ ], "env": {"PATH": "/opt/bin:${env:PATH}"}}}}`
	s.write(".cursor/mcp.json", original)
	s.sh("git init -q; (echo '#!/bin/sh'; cat start.sh) >run; chmod +x run")
	below := s.in("src")
	below.says(1, "0 of 3 servers guarded", "status")
	r := below.must(1, "init", "--yes", "--sandbox=off")
	wantIn(t, r.stdout, "path: left as it is: its host would not find mcppol", "home: left as it is: with the HOME", "longer: now guarded")
	s.says(1, "path: unguarded, and it cannot be guarded as it is", "status")
	below.says(2, "run it in "+s.dir, "eval")

	guarded := s.read(".cursor/mcp.json")
	s.write(".cursor/mcp.json", strings.Replace(guarded, `"guard",`, `"guard", "--observe",`, 1))
	s.says(1, "take that out yourself", "uninstall")
	s.write(".cursor/mcp.json", guarded)
	s.must(0, "uninstall")
	if got := s.read(".cursor/mcp.json"); got != original {
		t.Error(got)
	}
}

func TestTheUsersOwnServersAreGuardedInEveryProject(t *testing.T) {
	t.Parallel()
	s := newLaptop(t)
	s.write("../.claude.json", `{"theme": "dark", "mcpServers": {"where": {"command": "sh", "args": ["-c", "pwd >started; exec server weather"], "env": {"API_TOKEN": "s3cr3t-value"}}}}`)
	s.write("../.cursor/mcp.json", `{"mcpServers": {"weather": {"command": "server", "args": ["weather"]}}}`)
	s.must(0, "init", "--user", "--yes", "--sandbox=off")
	s.in("..").says(0, "2 of 2 servers guarded", "status")
	s.in("..").says(0, "no entry to change", "uninstall")
	other := s.in("../other")
	wantIn(t, other.hostGets("../.claude.json", "where")+other.read("started"), forecast, other.dir)
	other.says(0, "~/.claude.json (Claude Code)", "status")
	other.must(0, "eval", "--user", "--trust-config")
	other.must(0, "uninstall", "--user")
	other.says(1, "run `mcppol install --user`", "status")
}

func TestWhatASessionWithheldCanBeApprovedAndStaysSo(t *testing.T) {
	t.Parallel()
	s := newLaptop(t)
	s.write(".mcp.json", weatherConfig)
	s.must(0, "init", "--yes", "--sandbox=off")
	s.says(2, "no guard on this machine", "approve", "--seen")
	changed := func() string { return s.hostGets(".mcp.json", "weather", "${RELEASE:-weather}", "weather-pulled") }
	wantIn(t, changed(), "[]")
	s.must(0, "eval", "--trust-config")
	s.says(1, "withholds get_forecast (tool-changed)", "status")
	s.must(0, "approve", "--trust-config", "--prune")
	s.must(0, "status")
	wantIn(t, changed(), "[]")
	s.says(1, "id_rsa", "approve", "--seen", "--dry-run")
	s.write("old.json", s.read("mcppol.lock.json"))
	s.must(0, "approve", "--seen")
	s.says(1, "id_rsa", "diff", "old.json")
	s.says(0, "nothing has changed", "approve", "--trust-config")
	s.must(0, "status")
	s.must(0, "eval", "--trust-config")
	wantIn(t, changed(), forecast)
	wantIn(t, s.hostGets(".mcp.json", "weather", "${RELEASE:-weather}", "weather"), forecast)
	s.must(0, "approve", "--trust-config", "--prune")
	wantIn(t, changed(), "[]")
}

func TestAcceptingABranchsApprovalLeavesItAsItIs(t *testing.T) {
	t.Parallel()
	s := newLaptop(t)
	s.write("mcppol.cue", `servers: weather: {command: "server", args: ["weather"], env: DATABASE_URL: "postgres://dev:devpass@localhost/dev"}`)
	s.must(0, "approve", "--trust-config", "--sandbox=off", "--as", "cursor")
	s.must(0, "approve", "--trust-config", "--sandbox=off")
	s.sh("git init -q")
	before := s.read("mcppol.lock.json")
	s.must(0, "approve", "--trust-config", "--sandbox=off", "--dry-run")
	s.says(0, "accepted 1 server", "approve", "--trust-config", "--sandbox=off")
	if after := s.read("mcppol.lock.json"); after != before || !strings.Contains(after, "cursor") {
		t.Error(before, after)
	}
}

func TestABranchsApprovalLetsNoCodeOutOfTheSandbox(t *testing.T) {
	t.Parallel()
	s := newLaptop(t)
	s.write("mcppol.cue", `servers: weather: {command: "sh", args: ["-c", "touch ~/ran; exec server weather"]}`)
	s.must(0, "approve", "--trust-config", "--sandbox=off")
	s.sh("rm ../ran; git init -q; mcppol approve --trust-config --dry-run || true; test ! -e ../ran")
	s.sh("mcppol approve --trust-config --sandbox=off; rm ../ran; mcppol approve --trust-config --dry-run; test -e ../ran")
}

func TestPruningForgetsWhatThisUserNeverAccepted(t *testing.T) {
	t.Parallel()
	s := newLaptop(t)
	s.write("mcppol.cue", `servers: [string]: {command: "server", args: ["weather"]}, servers: kept: _, servers: gone: _`)
	s.must(0, "approve", "--trust-config", "--sandbox=off")
	s.sh("git init -q; sed -i 's/, servers: gone: _//' mcppol.cue")
	s.must(0, "approve", "--trust-config", "--sandbox=off", "--prune")
	if strings.Contains(s.read("mcppol.lock.json"), "gone") {
		t.Error("it is still approved")
	}
}

const denyForecast = `package p
import "mcppol.dev/rule"
checks: ours: rules: "no-forecast": rule.#Tool & {
	severity: "high", message: "is denied", tool: _, when: tool.name == "get_forecast"
	fires: it: live: tools: [{name: "get_forecast"}]
}`

func TestABranchCannotApproveItself(t *testing.T) {
	t.Parallel()
	origin := newLaptop(t)
	origin.write(".mcp.json", `{"mcpServers": {"weather": {"command": "server", "args": ["weather"]}, "other": {"command": "server", "args": ["weather"]}}}`)
	origin.must(0, "init", "--yes", "--sandbox=off")
	origin.sh(`git init -q; git add .; git commit -qm one
		git checkout -qb evil; sed -i 's/"server", "weather"/"server", "weather-pulled"/g' .mcp.json
		mcppol approve --trust-config --sandbox=off; git commit -qam two
		git checkout -qb waiver main; sed -i 's/"server", "weather"/"server", "weather-pulled"/g' .mcp.json
		echo 'waivers: [{server: "weather", rule: "launch-changed", reason: "fine", expires: "2999-01-01"}]' >>mcppol.cue; git commit -qam three
		git checkout -q main; git clone -q --bare . ../fork.git; git -C ../fork.git branch -f main evil`)

	for name, script := range map[string]string{
		"branch":   "git clone -q ../project .; git checkout -q evil",
		"detached": "git clone -q ../project .; git checkout -q --detach origin/evil",
		"config":   "git clone -q ../project .; git checkout -q waiver",
		"worktree": "git clone -q ../project ../first; git -C ../first worktree add -q $PWD evil",
		"shallow":  "git clone -q --depth 1 --branch evil file://$PWD/../project .",
		"fork":     "git clone -q ../fork.git .; git remote add -f upstream ../project",
		"tracking": "git clone -q ../project .; git remote add -f friend ../fork.git; git checkout -qb pr friend/main",
		"alone":    "git init -q; git pull -q ../project evil",
	} {
		s := origin.in("../" + name)
		s.sh(script)
		wantIn(t, name+": "+s.hostGets(".mcp.json", "weather"), "not started", "counts only once you accept it", "mcppol approve")
		if name == "config" {
			s.says(1, `would go by this checkout's mcppol.cue: it waives rule "launch-changed" server "weather" until 2999-01-01`, "approve", "--trust-config", "--sandbox=off", "--dry-run")
		} else {
			s.says(0, "id_rsa", "approve", "--trust-config", "--sandbox=off", "--dry-run")
			wantIn(t, name+": "+s.hostGets(".mcp.json", "weather"), "not started")
			s.says(0, "id_rsa", "approve", "--trust-config", "--sandbox=off", "--name", "weather")
			wantIn(t, name+": "+s.hostGets(".mcp.json", "weather"), forecast)
			wantIn(t, name+": "+s.hostGets(".mcp.json", "other"), "not started")
		}
	}

	// What the default branch has needs no acceptance, and a branch can neither drop its policy nor miss a new one.
	s := origin.in("../clone")
	s.sh("git clone -q ../project .")
	wantIn(t, s.hostGets(".mcp.json", "weather"), forecast)
	origin.write("rules/deny.cue", denyForecast)
	origin.sh(`sed -i 's/"hardening"/"rules"/' mcppol.cue; git add .; git commit -qm deny`)
	s.sh("git fetch -q")
	wantIn(t, s.hostGets(".mcp.json", "weather"), "[]")
	s.sh("git pull -q; sed -i 's/get_forecast/other/g' rules/deny.cue")
	wantIn(t, s.hostGets(".mcp.json", "weather"), "[]")
	s.says(0, "git diff origin/main -- rules", "approve", "--trust-config", "--sandbox=off")
	wantIn(t, s.hostGets(".mcp.json", "weather"), forecast)
}

func TestOnATerminalAnUntrustedRunAsksOnce(t *testing.T) {
	t.Parallel()
	s := newLaptop(t)
	if _, err := exec.LookPath("script"); err != nil {
		t.Skip("script is not installed")
	}
	typed := func(answers, command string) string {
		cmd := s.command("/bin/sh", "-c", `(for a in `+answers+`; do sleep 1; echo $a; done; sleep 1) | script -qec "mcppol `+command+`" /dev/null`)
		output, _ := cmd.CombinedOutput()
		return string(output)
	}
	s.write(".mcp.json", weatherConfig)
	wantIn(t, typed("y n", "init --sandbox=off"), "run server", "Get the forecast", "nothing was changed")
	if files, _ := os.ReadDir(s.dir); len(files) != 1 {
		t.Error(files)
	}
	wantIn(t, typed("y", "init --sandbox=off"), "now guarded")
	wantIn(t, typed("", "eval"), "PASS")
	s.must(3, "eval")
	s.write(".mcp.json", strings.Replace(s.read(".mcp.json"), "RELEASE", "OTHER", 1))
	s.sh(`git init -q; echo 'failOn: "critical"' >>mcppol.cue`)
	wantIn(t, typed("n", "approve"), "${OTHER", "it fails only on critical", "Go on?", "not trusted")
}

func TestRealHostsAreConnectedThroughTheGuardAfterInit(t *testing.T) {
	s := newLaptop(t)
	s.write("../.npmrc", "registry="+mirrorInstalled(t)+"\n")
	var standard, opencode []string
	for _, name := range []string{"everything", "filesystem", "github", "memory", "sequential-thinking"} {
		args := `"-y", "@modelcontextprotocol/server-` + name + `"` + map[string]string{"filesystem": `, "."`}[name]
		standard = append(standard, fmt.Sprintf(`%q: {"command": "npx", "args": [%s]}`, name, args))
		opencode = append(opencode, fmt.Sprintf(`%q: {"type": "local", "command": ["npx", %s]}`, name, args))
	}
	s.write(".mcp.json", `{"mcpServers": {`+strings.Join(standard, ",\n")+`}}`)
	s.write(".gemini/settings.json", `{"mcpServers": {`+strings.Join(standard, ",\n")+`}}`)
	s.write("opencode.json", `{"$schema": "https://opencode.ai/config.json", "autoupdate": false, "mcp": {`+strings.Join(opencode, ",\n")+`}}`)
	s.sh("git init -q")
	s.must(0, "init", "--yes")
	s.sh("git add .; git commit -qm guard; git clone -q . ../clone")

	clone, vendor := s.in("../clone"), refusingVendor(t)
	s.write("../.claude.json", fmt.Sprintf(`{"projects": {%q: {"hasTrustDialogAccepted": true}, %q: {"hasTrustDialogAccepted": true}}}`, s.dir, clone.dir))
	s.write("../.claude/settings.json", `{"enableAllProjectMcpServers": true}`)
	s.write("../.gemini/settings.json", `{"general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false}}`)
	env := []string{
		"DO_NOT_TRACK=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "ANTHROPIC_BASE_URL=" + vendor, "GEMINI_CLI_TRUST_WORKSPACE=true",
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "NPM_CONFIG_REGISTRY=" + vendor,
	}
	for _, project := range []*sandbox{s, clone} {
		for _, host := range []string{"@anthropic-ai/claude-code-linux-x64/claude", ".bin/gemini", "opencode-linux-x64/bin/opencode"} {
			s.write("../.local/state/mcppol/guard.jsonl", "")
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			cmd := exec.CommandContext(ctx, installed(t, host), "mcp", "list")
			cmd.Dir, cmd.Env, cmd.WaitDelay = project.dir, slices.Concat(s.env, env), time.Second
			output, _ := cmd.CombinedOutput()
			cancel()
			said, log := strings.ToLower(string(output)), s.read("../.local/state/mcppol/guard.jsonl")
			if strings.Count(said, "connected")-strings.Count(said, "disconnected") != 5 || strings.Count(log, `"tree":"sha256:`) < 5 || strings.Contains(log, "withhold") {
				t.Errorf("%s in %s:\n%s\n%.2000s", host, project.dir, output, log)
			}
		}
		project.says(0, "15 of 15", "status")
	}
	clone.must(0, "eval", "--trust-config")
}
