package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts/hoststest"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// hostFiles has a config of each host, and the place of its servers.
var hostFiles = map[string]string{
	".mcp.json": "mcpServers", ".claude.json": "mcpServers", "claude_desktop_config.json": "mcpServers",
	".cursor/mcp.json": "mcpServers", ".vscode/mcp.json": "servers", "a.code-workspace": "settings/mcp/servers",
	".devcontainer/devcontainer.json": "customizations/vscode/mcp/servers", ".github/mcp.json": "mcpServers",
	".codex/config.toml": "mcp_servers", ".gemini/settings.json": "mcpServers", ".qwen/settings.json": "mcpServers",
	".zed/settings.json": "context_servers", "opencode.json": "mcp", "mcp_config.json": "mcpServers",
	".kiro/settings/mcp.json": "powers/mcpServers", ".roo/mcp.json": "mcpServers", "cline_mcp_settings.json": "mcpServers",
	".amp/settings.json": "amp.mcpServers", ".devin/mcp_config.json": "mcpServers", ".agents/mcp_config.json": "mcpServers",
	".junie/mcp/mcp.json": "mcpServers", ".vs/mcp.json": "servers", ".amazonq/default.json": "mcpServers", ".trae/mcp.json": "mcpServers",
	".claude-plugin/plugin.json": "mcpServers",
}

// The reader's own test tries every edit for every host. Here they are dealt out among the hosts, and judged in one run.
func TestNoEditToAnApprovedEntryPasses(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	url := serve(t, s.command("server", "-http", "fixed"))
	paths := slices.Sorted(maps.Keys(hostFiles))
	include, _ := json.Marshal(paths)
	s.write("mcppol.cue", "include: "+string(include))

	edited := map[string]map[string]any{}
	for turn, path := range paths {
		originals := map[string]any{}
		edited[path] = map[string]any{}
		for i, entry := range hoststest.Entries(url, path == "opencode.json") {
			name := fmt.Sprintf("%s#%d", path, i)
			originals[name] = entry
			edits := hoststest.Edits(entry, uint64(turn))
			for n, edit := range slices.Sorted(maps.Keys(edits)) {
				if n%len(paths) == turn {
					edited[path][name+" "+edit] = edits[edit]
				}
			}
		}
		s.write(path, hoststest.Config(path, hostFiles[path], originals))
		// One unedited copy shows that an approval still holds under another name.
		edited[path][path+"#1 control"] = originals[path+"#1"]
	}
	s.must(0, "approve", "--trust-config")

	var lock struct {
		Version int                        `json:"version"`
		Servers map[string]json.RawMessage `json:"servers"`
	}
	if err := json.Unmarshal([]byte(s.read("mcppol.lock.json")), &lock); err != nil {
		t.Fatal(err)
	}
	count := 0
	for path, entries := range edited {
		s.write(path, hoststest.Config(path, hostFiles[path], entries))
		for name := range entries {
			original, _, _ := strings.Cut(name, " ")
			lock.Servers[name] = lock.Servers[original]
			count++
		}
	}
	text, _ := json.Marshal(lock)
	s.write("mcppol.lock.json", string(text))

	var report engine.Report
	if err := schemas.Unmarshal("the report", []byte(s.run("eval", "--trust-config", "--format", "json").stdout), &report); err != nil {
		t.Fatal(err)
	}
	if len(report.Targets) != count {
		t.Fatalf("%d targets from %d entries", len(report.Targets), count)
	}
	for _, target := range report.Targets {
		fails := slices.ContainsFunc(target.Checks, func(c engine.Check) bool {
			changed := slices.ContainsFunc(c.Findings, func(f engine.Finding) bool { return f.Rule == "launch-changed" })
			return changed || c.Verdict == engine.Error
		})
		// An edit that turns a server off leaves nothing to run.
		if fails == strings.HasSuffix(target.Name, " control") && !target.Disabled {
			t.Errorf("%s: %+v", target.Name, target.Checks)
		}
	}
}
