package hosts

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// plant makes empty files in a new working directory, and returns it.
func plant(t *testing.T, files ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "[odd]")
	for _, file := range files {
		path := filepath.Join(dir, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	return dir
}

func TestProjectFilesAreFound(t *testing.T) {
	want := []string{".devcontainer/go/devcontainer.json", ".mcp.json", "a.code-workspace", "app/.kiro/settings/mcp.json"}
	plant(t, append([]string{"mcp.json", "Cargo.toml", "node_modules/x/.mcp.json", ".git/.mcp.json", ".vscode/launch.json"}, want...)...)
	var got []string
	failures := Walk(".", func(dir string, entries []fs.DirEntry) {
		for _, file := range ProjectFiles(dir, entries) {
			got = append(got, filepath.ToSlash(file))
		}
	})
	if diff := cmp.Diff(want, got); diff != "" || len(failures) > 0 {
		t.Error(failures, diff)
	}
}

func TestUserFilesAreFound(t *testing.T) {
	want := []string{".claude.json", ".config/Code - Insiders/User/mcp.json", "moved/work.config.toml", "named.json"}
	home := plant(t, append([]string{".claude/plugins/a/b/.mcp.json", "project/.mcp.json"}, want...)...)
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("CODEX_HOME", filepath.Join(home, "moved"))
	t.Setenv("OPENCODE_CONFIG", filepath.Join(home, "named.json"))
	var got []string
	for _, file := range UserFiles() {
		if inHome, found := strings.CutPrefix(file, home+string(filepath.Separator)); found && IsKnown(file) {
			got = append(got, filepath.ToSlash(inHome))
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
