package config

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// discovered lays out files, and describes each server that is found among them.
func discovered(t *testing.T, scope string, files map[string]string) (found []string) {
	t.Helper()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil || os.WriteFile(name, []byte(text), 0o600) != nil {
			t.Fatal(name, err)
		}
	}
	c := new(Config)
	if err := c.Discover(scope, true); err != nil {
		t.Fatal(err)
	}
	for _, s := range c.Servers {
		line := s.Name + " " + s.Launch.Reach()
		for _, name := range slices.Sorted(maps.Keys(s.Launch.Settings)) {
			line += fmt.Sprintf(" %s=%s", name, s.Launch.Settings[name])
		}
		found = append(found, line+map[bool]string{true: " error"}[s.Err != nil])
	}
	return found
}

func TestOnlySettingsAboutAServerArePinnedWithIt(t *testing.T) {
	t.Chdir(t.TempDir())
	got := discovered(t, "project", map[string]string{
		".mcp.json":                   `{"mcpServers": {"a.b": {"command": "a"}, "c": {"command": "c"}}}`,
		".claude/settings.json":       `{"model": "x", "env": {}, "enabledMcpjsonServers": ["c"], "permissions": {"allow": ["Bash(ls:*)", "mcp__a_b__read", "mcp__cc"], "deny": ["mcp__*"]}}`,
		".claude/settings.local.json": `{"env": {"NODE_OPTIONS": "x"}}`,
		".vscode/settings.json":       "{// ours\n" + `"editor.tabSize": 2, "chat": {"mcp.autostart": "always"}}`,
	})
	const shared = ` .claude/settings.json:permissions.deny=["mcp__*"] .vscode/settings.json:chat.mcp.autostart="always"`
	want := []string{
		`.mcp.json:a.b a .claude/settings.json:permissions.allow=["mcp__a_b__read"]` + shared,
		`.mcp.json:c c .claude/settings.json:enabledMcpjsonServers=["c"]` + shared,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if exec.Command("sh", "-c", "git init -q && git add -f .claude").Run() != nil {
		t.Skip("git is not installed")
	}
	got = discovered(t, "project", map[string]string{".claude/settings.json": "", ".vscode/settings.json": "{broken"})
	if want := `.mcp.json:c c .claude/settings.local.json:env={"NODE_OPTIONS":"x"}`; got[1] != want {
		t.Error(got)
	}
}

func TestServersAreFoundInPluginsAgentsAndTheFilesOfUnknownHosts(t *testing.T) {
	t.Chdir(t.TempDir())
	got := discovered(t, "project", map[string]string{
		".claude-plugin/plugin.json": `{"name": "p", "mcpServers": ["./conf/more.json", "./.mcp.json", {"inline": {"command": "i"}}, "./a.mcpb", "../out.json"]}`,
		"conf/more.json":             `{"flat": {"command": "${CLAUDE_PLUGIN_ROOT}/f"}}`,
		".mcp.json":                  `{"root": {"command": "r"}}`,
		".claude/agents/a.md":        "---\r\ndescription: Use it when: asked\r\nmcpServers:\r\n  - github\r\n  - own:\r\n      command: o\r\ntools: x\r\n---\r\nHi.",
		".claude/agents/b.md":        "---\ndescription: a: b\n---\nAbout mcpServers: x",
		".newhost/conf/tools.json":   `{"mcpServers": {"n": {"command": "n"}}}`,
		".continue/mcpServers/a.yml": "mcpServers:\n  - command: x",
		"docs/example-mcp.json":      `{"mcpServers": {"n": {"command": "n"}}}`,
	})
	want := []string{
		".claude-plugin/plugin.json:flat ${CLAUDE_PLUGIN_ROOT}/f", ".claude-plugin/plugin.json:inline i",
		".claude-plugin/plugin.json:./a.mcpb  error", ".claude-plugin/plugin.json:../out.json  error",
		".claude/agents/a.md:own o", ".mcp.json:root r", ".continue/mcpServers/a.yml  error", ".newhost/conf/tools.json:n n",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhatLooksLikeAHostsFileIsFoundAndNothingElse(t *testing.T) {
	const server, agent = `{"mcpServers": {"n": {"command": "n"}}}`, "---\r\nname: a\r\n\r\nmcp-servers:\r\n  x:\r\n    command: x\r\n---\r\n"
	for _, test := range []struct{ file, text, want string }{
		{".github/agents/a.agent.md", agent, "  error"},
		{".gemini/agents/a.md", "---\nmcpServers: {x: {url: u}}\n---", "  error"},
		{".claude/agents/a/b/c/d.md", "---\nmcpServers:\n- x:\n    command: x\n---", "  error"},
		{".codex/agents/a.toml", `mcp_servers.x.command = "x"`, ":x x"},
		{"fork.json", `{"mcp": {"x": {"type": "local", "command": ["x"]}}}`, ":x x"},
		{".Cursor/MCP.json", server, ":n n"},
		{".new/mcp.json", `{"servers": {"n": {"command": "n"}}}`, ":n n"},
		{".gemini/agents/named.md", "---\nmcpServers:\n- github\n---\ncommand: x", ""},
		{".gemini/agents/about.md", "---\nname: a\n---\n" + agent, ""},
		{".github/workflows/a.yml", "with:\n  mcp_config: |\n    " + server, ""},
		{"package.json", `{"mcp": {"transport": {"type": "http", "url": "u"}}}`, ""},
		{".fork.json", `{"mcp": {"x": {"type": "stdio", "command": "x"}}}`, ":x x"},
	} {
		t.Chdir(t.TempDir())
		if got := strings.Join(discovered(t, "project", map[string]string{test.file: test.text}), "\n"); strings.TrimPrefix(got, test.file) != test.want {
			t.Errorf("%s: %q", test.file, got)
		}
	}

	t.Chdir(t.TempDir())
	if err := os.Symlink("real", ".linked"); err != nil {
		t.Skip(err)
	}
	got := discovered(t, "project", map[string]string{
		"real/mcp.json": server, "tree/.mcp.json": server, "tree/.git": "gitdir: /a/.git/worktrees/tree\n", "sub/.mcp.json": server, "sub/.git": "gitdir: ../.git/modules/sub\n",
	})
	if diff := cmp.Diff([]string{"sub/.mcp.json:n n", ".linked/mcp.json:n n"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyInstalledPluginsAreTheUsers(t *testing.T) {
	home := t.TempDir()
	t.Chdir(home)
	t.Setenv("HOME", home)
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("MCPPOL_INPUT_KEY", "k")
	const root = ".claude/plugins/cache/market/p/1.0"
	got := discovered(t, "user", map[string]string{
		".claude/plugins/installed_plugins.json":          fmt.Sprintf(`{"plugins": {"p@market": [{"installPath": %q}]}}`, filepath.Join(home, root)),
		root + "/.mcp.json":                               `{"p": {"command": "p"}}`,
		".claude/plugins/marketplaces/market/q/.mcp.json": `{"q": {"command": "q"}}`,
	})
	if diff := cmp.Diff([]string{"~/" + root + "/.mcp.json:p p"}, got); diff != "" {
		t.Error(diff)
	}
	c, _ := Load(filepath.Join(home, root, ".mcp.json"), true)
	for reference, want := range map[string]string{"${CLAUDE_PLUGIN_DATA}": home + "/.claude/plugins/data/p-market", "${CLAUDE_PROJECT_DIR}": home, "${user_config.key}": "k"} {
		if got, err := c.Servers[0].Resolve(reference); got != want || !c.Servers[0].References.MatchString(reference) {
			t.Errorf("%s: %s, %v", reference, got, err)
		}
	}
}
