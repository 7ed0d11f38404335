package config

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func discover(t *testing.T, c *Config, trusted bool, scopes ...string) {
	t.Helper()
	for _, scope := range scopes {
		if err := c.Discover(scope, trusted); err != nil {
			t.Fatal(err)
		}
	}
}

const projectFiles = `
-- mcppol.cue --
include: ["./.mcp.json"]
sandbox: "on"
-- .mcp.json --
{"mcpServers": {"a": {"type": "stdio", "command": "c"}}}
-- app/.vscode/mcp.json --
{"servers": {"a": {"command": "c"}}}
-- .vscode/settings.json --
{"editor.tabSize": 2, "editor.tabSize": 4
-- .zed/settings.json --
{"context_servers": {}}
-- .cursor/mcp.json --
{"\u006dcp\u0053ervers":
-- node_modules/x/.mcp.json --
{"mcpServers": {"a": {"command": "c"}}}
`

func TestDiscoverProject(t *testing.T) {
	plant(t, projectFiles)
	c := load(t, "mcppol.cue", false)
	discover(t, c, false, "project", "project")
	wantServers(t, c,
		"a {command:c,fields:{type:stdio},settings:{mcppol:sandbox:on}} as:claude as:copilot as:vscode untrusted on",
		".cursor/mcp.json {} discovered untrusted on ERROR .cursor/mcp.json:2: is cut off in the middle of its JSON; it may hold servers, and it is not judged",
		"app/.vscode/mcp.json:a {command:c,settings:{mcppol:sandbox:on}} as:vscode discovered untrusted on")
	if !c.Incomplete {
		t.Error("a config could not be read, and the fleet counts as complete")
	}
	if diff := cmp.Diff([][]string{{".mcp.json"}, {"mcppol.cue"}}, [][]string{HostConfigsIn("."), Defaults()}); diff != "" {
		t.Error(diff)
	}
	if c.Discover("everything", true) == nil {
		t.Error("an unknown scope was taken")
	}
}

func TestALaunchIsTheSameHoweverItsFileIsReached(t *testing.T) {
	plant(t, projectFiles)
	var discovered Config
	discover(t, &discovered, true, "project")
	given, included := load(t, ".mcp.json", true).Servers[0], load(t, "mcppol.cue", true).Servers[0]
	// The config that includes it adds its sandbox.
	included.Launch.Settings = nil
	if diff := cmp.Diff(given.Launch, included.Launch) + cmp.Diff(given.Launch, discovered.Servers[1].Launch); diff != "" {
		t.Error(diff)
	}
}

func TestDiscoverUser(t *testing.T) {
	plant(t, `
-- home/.claude.json --
{"mcpServers": {"a": {"command": "c"}}, "projects": {"/p": {"mcpServers": {"b": {"command": "c"}}}, "/q": {"mcpServers": {}}}}
-- home/.codex/config.toml --
model = "m"
-- home/.gemini/settings.json --
{"mcpServers": {"g": {"command": "c"}}}
`)
	var c Config
	discover(t, &c, false, "user", "project")
	wantServers(t, &c,
		"~/.claude.json:a {command:c} as:claude discovered untrusted",
		"~/.claude.json:/p:b {command:c} as:claude discovered untrusted",
		"~/.gemini/settings.json:g {command:c} as:gemini discovered untrusted")
}

func TestDiscoveryFollowsLinksAsAHostWould(t *testing.T) {
	plant(t, `
-- outside.json --
{"mcpServers": {"secret": {"command": "c"}}}
-- repo/mcppol.cue --
include: [".roo/mcp.json"]
-- repo/.roo/mcp.json --
{"mcpServers": {"a": {"command": "c", "disabled": true}}}
`)
	t.Chdir("repo")
	for link, target := range map[string]string{".cursor": ".roo", ".mcp.json": "../outside.json", "opencode.json": "nowhere", "loop": "."} {
		if err := os.Symlink(target, link); err != nil {
			t.Skip(err)
		}
	}
	c := load(t, "mcppol.cue", false)
	discover(t, c, false, "project")
	wantServers(t, c,
		"a {command:c,fields:{disabled:true}} off untrusted",
		".cursor/mcp.json:a {command:c,fields:{disabled:true}} as:cursor discovered untrusted",
		".mcp.json {} discovered untrusted ERROR .mcp.json is outside the config's folder, and the config is not trusted; pass --trust-config; it may hold servers, and it is not judged")
}
