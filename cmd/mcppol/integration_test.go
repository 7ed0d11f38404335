package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/engine"
)

// installed returns a path among the npm packages that .ci/run installs.
func installed(t testing.TB, path string) string {
	t.Helper()
	root := os.Getenv("MCPPOL_TEST_PACKAGES")
	if root == "" {
		t.Skip("MCPPOL_TEST_PACKAGES is not set; .ci/run installs the packages and sets it")
	}
	return filepath.Join(root, "node_modules", path)
}

func TestRealFilesystemServer(t *testing.T) {
	server, s := installed(t, "@modelcontextprotocol/server-filesystem/dist/index.js"), newSandbox(t)
	got := s.check(divergence, "--declared", surface(t, "filesystem/2026.1.14"), "--", "node", server, s.dir)
	if diff := cmp.Diff([]string{"hint-loosened move_file /annotations/destructiveHint"}, summarise(got.Findings)); diff != "" {
		t.Error(got.Reason, diff)
	}
}

func TestRealEverythingShowsVSCodeMoreTools(t *testing.T) {
	server, s := installed(t, ".bin/mcp-server-everything"), newSandbox(t)
	toolsShownTo := func(host string) int64 {
		return gjson.Get(s.must(0, "declare", "--as", host, "--", server).stdout, "tools.#").Int()
	}
	if vscode, zed := toolsShownTo("vscode"), toolsShownTo("zed"); vscode != 19 || zed >= vscode {
		t.Errorf("VS Code is shown %d tools and Zed %d; want 19, and fewer", vscode, zed)
	}
}

func TestRealTypeScriptSDK(t *testing.T) {
	sdk, s := installed(t, "@modelcontextprotocol/sdk/dist/cjs/client"), newSandbox(t)
	s.write("host.cjs", `
		const { Client } = require(process.argv[2] + "/index.js");
		const { StdioClientTransport } = require(process.argv[2] + "/stdio.js");
		new Client({ name: "host", version: "1" }).connect(new StdioClientTransport(require(process.argv[3]).mcpServers.probe));`)
	if got := s.check("env-inheritance", "--host-cmd", "node host.cjs "+sdk+" {config}"); got.Verdict != engine.Refuted {
		t.Errorf("%+v", got)
	}
}

func TestRealGeminiLeaksPlainNames(t *testing.T) {
	commands, s := installed(t, ".bin"), newSandbox(t)
	s.env[0] = strings.Replace(s.env[0], "=", "="+commands+string(filepath.ListSeparator), 1)
	got := s.check("env-inheritance", "--host", "gemini")
	if len(got.Findings) != 2 || got.Findings[0].Subject != "KUBECONFIG" || !strings.HasPrefix(got.Findings[1].Subject, "RANDOM_") {
		t.Errorf("%+v", got)
	}
}
