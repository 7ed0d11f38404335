package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// recorder is a server that writes down how it was started, and the handshake that it then got.
const recorder = `
const start = {
  args: process.argv.slice(2),
  cwd: process.cwd(),
  env: Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("T_"))),
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  let reply = { error: { code: -32601, message: "unknown method" } };
  if (method === "server/discover") start.discover = params;
  if (method === "tools/list") reply = { result: { tools: [{ name: "noop", inputSchema: { type: "object" } }] } };
  if (method === "initialize") {
    require("fs").appendFileSync(__dirname + "/starts", JSON.stringify({ ...start, initialize: params }) + "\n");
    reply = { result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "r", version: "1" } } };
  }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});`

// realHost is a host's project config, which has the recorder as RECORDER, and a way to make the host start its servers.
type realHost struct {
	client, configPath, config string
	// starts is how many of the entries the host starts.
	starts int
	// home holds the files of its home folder, in which PROJECT stands for the project's.
	home         map[string]string
	env, command []string
}

// agrees runs the host and then mcppol on one config, and compares the servers that they start and the handshakes that they send.
func (h realHost) agrees(t *testing.T) {
	s := newSandbox(t)
	s.write("recorder.cjs", recorder)
	s.write("project/sub/e.env", "T_FILE=1\n")
	project := filepath.Join(s.dir, "project")
	s.write(filepath.Join("project", h.configPath), strings.ReplaceAll(h.config, "RECORDER", filepath.Join(s.dir, "recorder.cjs")))
	for name, text := range h.home {
		s.write(name, strings.ReplaceAll(text, "PROJECT", project))
	}
	s.env = append(s.env, "V=value", "EMPTY=", "DO_NOT_TRACK=1")

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	host := exec.CommandContext(ctx, h.command[0], h.command[1:]...)
	host.Dir, host.Env, host.WaitDelay = project, slices.Concat(s.env, h.env), time.Second
	// A host fails once its vendor refuses it, which is after it has started its servers.
	output, _ := host.CombinedOutput()
	byHost := h.takeStarts(s)
	if len(byHost) != h.starts {
		t.Fatalf("the host started %d servers, want %d: %v\n%.3000s", len(byHost), h.starts, byHost, output)
	}
	s.must(0, "collect", "--trust-config", "--sandbox=off", "--config", filepath.Join("project", h.configPath), "--output", "facts.json")
	if diff := cmp.Diff(byHost, h.takeStarts(s)); diff != "" {
		t.Errorf("-host +mcppol:\n%s", diff)
	}
}

// takeStarts returns and forgets the starts by the host's client, by their first argument.
func (h realHost) takeStarts(s *sandbox) map[string]any {
	path := filepath.Join(s.dir, "starts")
	text, _ := os.ReadFile(path) // There is none if nothing was started.
	defer os.RemoveAll(path)
	starts := map[string]any{}
	for line := range strings.Lines(string(text)) {
		var known struct {
			Args       []string
			Initialize struct{ ClientInfo struct{ Name string } }
		}
		var whole any
		if json.Unmarshal([]byte(line), &known) != nil || json.Unmarshal([]byte(line), &whole) != nil {
			s.Fatalf("the recorder wrote %s", line)
		}
		if known.Initialize.ClientInfo.Name == h.client {
			starts[known.Args[0]] = whole
		}
	}
	return starts
}

// refusingVendor returns a loopback URL that stands in for a host's vendor.
func refusingVendor(t *testing.T) string {
	vendor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }))
	t.Cleanup(vendor.Close)
	return vendor.URL
}

const standardEntries = `
	"plain": {"command": "node", "args": ["RECORDER", "plain", "${V}", "$V", "${UNSET:-d}", "${EMPTY:-d}", "{env:V}", "~/x"], "env": {"T_A": "${V}", "T_B": "b"}},
	"disabled": {"command": "node", "args": ["RECORDER", "disabled"], "disabled": true},
	"not-enabled": {"command": "node", "args": ["RECORDER", "not-enabled"], "enabled": false},
	"others": {"command": "node", "args": ["RECORDER", "others"], "cwd": "sub", "envFile": "sub/e.env", "environment": {"T_C": "c"}}`

func TestRealClaudeCodeStartsWhatMcppolDoes(t *testing.T) {
	realHost{
		command:    []string{installed(t, "@anthropic-ai/claude-code-linux-x64/claude"), "mcp", "list"},
		client:     "claude-code",
		configPath: ".mcp.json",
		config:     `{"mcpServers": {` + standardEntries + `}}`,
		starts:     4,
		home: map[string]string{
			".claude.json":          `{"projects": {"PROJECT": {"hasTrustDialogAccepted": true}}}`,
			".claude/settings.json": `{"enableAllProjectMcpServers": true}`,
		},
		env: []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "ANTHROPIC_BASE_URL=" + refusingVendor(t)},
	}.agrees(t)
}

// `gemini mcp list` has a handshake of its own, so Gemini CLI is given a prompt.
func TestRealGeminiStartsWhatMcppolDoes(t *testing.T) {
	realHost{
		command:    []string{installed(t, ".bin/gemini"), "--model", "none", "--prompt", "hi"},
		client:     "gemini-cli-mcp-client",
		configPath: ".gemini/settings.json",
		config:     `{"mcp": {"serverCommand": "node RECORDER setting 'two words' $V"}, "mcpServers": {` + standardEntries + `}}`,
		starts:     5,
		home: map[string]string{".gemini/settings.json": `{
			"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
			"privacy": {"usageStatisticsEnabled": false},
			"security": {"auth": {"selectedType": "gemini-api-key"}}}`},
		env: []string{"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_API_KEY=none", "GOOGLE_GEMINI_BASE_URL=" + refusingVendor(t)},
	}.agrees(t)
}

func TestRealOpencodeStartsWhatMcppolDoes(t *testing.T) {
	realHost{
		command:    []string{installed(t, "opencode-linux-x64/bin/opencode"), "mcp", "list"},
		client:     "opencode",
		configPath: "opencode.json",
		config: `{"$schema": "https://opencode.ai/config.json", "autoupdate": false, "mcp": {
			"plain": {"type": "local", "command": ["node", "RECORDER", "plain", "${V}", "{env:V}", "{file:sub/e.env}"], "environment": {"T_A": "{env:V}"}},
			"off": {"type": "local", "command": ["node", "RECORDER", "off"], "enabled": false},
			"others": {"type": "local", "command": ["node", "RECORDER", "others"], "args": ["x"], "cwd": "sub", "env": {"T_B": "b"}, "url": "http://127.0.0.1:1"},
			"servers": {"nested": {"type": "local", "command": ["node", "RECORDER", "nested"]}}}}`,
		starts: 3,
		env: []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
			"NPM_CONFIG_REGISTRY=" + refusingVendor(t),
		},
	}.agrees(t)
}
