package hosts

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts/hoststest"
)

const commentedEntries = `{
    // local
    "a": {
      "command": "npx", // the runner
      "args": [
        "-y", // no questions
        "notes@^1.2.0"
      ],
      "env": {"TOKEN": "${TOKEN}"}, /* kept, */
      "excludeTools": ["drop"],
    },
    "b": {"command": "notes"},
    "c": {
      "type": "http",
      // the address,
      "url": "https://notes.example/mcp?a=1&b=2",
      "headers": {
        // who we are
        "X-Api_Key": "${KEY}"
      }
    },
    "d": {"url": "https://notes.example/mcp"}
  }`

var samples = map[string]string{
	".gemini/settings.json": `{"theme": "dark", "mcpServers": {"a": {"httpUrl": "https://a.example", "trust": true}, "b": {"args": ["x"], "command": "n"}}}`,
	".zed/settings.json":    `{"context_servers": {"a": {"command": {"path": "n", "args": ["x"]}}, "b": {"command": {"path": "n"}}, "c": {"url": "https://a.example", "headers": {"A": "b"}}}}`,
	"opencode.jsonc": `{"mcp": { // ours
		"a": {"type": "local", "command": ["n", "{env:X}"]},
		"b": {"type": "remote", "url": "https://a.example", "headers": {"A": "{env:X}"}, "enabled": true}}}`,
	".codex/config.toml": `model = "x" # ours

[mcp_servers.a] # first
command = 'C:\tools\n.exe' # a path
args = [
  "x", # one
]

[mcp_servers."b.c"]
  url = "https://a.example" # there
  bearer_token_env_var = "TOKEN"

[mcp_servers."b.c".http_headers]
# who
X-Team = "a"

[mcp_servers."b.c".env_http_headers]
"X-Key" = "KEY"

[mcp_servers]
d = { command = "n" }
e = { url = "https://a.example", http_headers = { A = "b" } }
f.command = "n"
`,
}

// eachKind calls do with a path and a section of every kind of file that a host has.
func eachKind(do func(h *host, path, section string)) {
	for _, h := range everyHost() {
		for _, kind := range h.Files {
			if names := slices.Concat(kind.Project, kind.Names); len(names) > 0 && len(kind.Sections) > 0 && !kind.Guest && !kind.Shipped && !strings.HasSuffix(names[0], ".md") {
				do(h, strings.ReplaceAll(names[0], "*", "a"), kind.Sections[0])
			}
		}
	}
}

// roundTrip wraps every server of a file, and unwraps each again.
func roundTrip(t *testing.T, path, text string) (wrapped, unwrapped string, _ error) {
	t.Helper()
	path = filepath.Join(t.TempDir(), path)
	_, before, err := serversIn(path, []byte(text))
	edited := []byte(text)
	for i := 0; i < len(before) && err == nil; i++ {
		edited, err = Wrap(path, edited, before[i].Name)
	}
	if err != nil {
		return "", "", err
	}
	wrapped = string(edited)
	_, after, _ := serversIn(path, edited)
	for i, s := range before {
		if diff := cmp.Diff([]any{s.Launch, s.Views, s.Dir, true}, []any{after[i].Launch, after[i].Views, after[i].Dir, after[i].Guarded}); diff != "" {
			t.Errorf("%s: %s", path, diff)
		}
		if edited, err = Unwrap(path, edited, s.Name); err != nil {
			t.Fatalf("%v\n%s", err, wrapped)
		}
	}
	return wrapped, string(edited), nil
}

func TestUninstallGivesEveryHostsFileBack(t *testing.T) {
	all := maps.Clone(samples)
	eachKind(func(h *host, path, section string) {
		if !slices.Contains([]string{"codex", "opencode"}, h.Name) && all[path] == "" {
			all[path] = strings.Replace(hoststest.Config(path, section, map[string]any{}), "{}", commentedEntries, 1)
		}
	})
	for path, text := range all {
		for _, text := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			wrapped, got, err := roundTrip(t, path, text)
			if diff := cmp.Diff(text, got); diff != "" || strings.Count(wrapped, "\r\n") != 0 && strings.Count(wrapped, "\r\n") != strings.Count(wrapped, "\n") {
				t.Errorf("%s: %v\n%s\n%s", path, err, diff, wrapped)
			}
		}
	}
}

func TestWrappingChangesNoApproval(t *testing.T) {
	seed, wrappedCount := uint64(0), 0
	eachKind(func(h *host, path, section string) {
		entries := hoststest.Entries("https://a.example/mcp", len(h.Entry.Argv) > 0)
		delete(entries[1], "headersHelper")
		delete(entries[0], "cwd")
		for _, entry := range entries {
			seed++
			for _, edit := range hoststest.Edits(entry, seed) {
				if _, _, err := roundTrip(t, path, hoststest.Config(path, section, map[string]any{"a": edit})); err == nil {
					wrappedCount++
				}
			}
		}
	})
	if wrappedCount < 1500 {
		t.Errorf("only %d entries could be wrapped", wrappedCount)
	}
}

func TestOnlyItsOwnGuardMakesAnEntryGuarded(t *testing.T) {
	for line, want := range map[string]string{
		`mcppol guard --entry .mcp.json --name a -- n`:           "guarded",
		`mcppol guard --entry .mcp.json --name b -- n`:           "miswrapped",
		`mcppol guard --entry sub/.mcp.json --name a -- n`:       "miswrapped",
		`./mcppol guard --entry .mcp.json --name a -- n`:         "miswrapped",
		`mcppol guard --user --entry .mcp.json --name a -- n`:    "miswrapped",
		`mcppol guard --entry .mcp.json --name a --observe -- n`: "",
		`mcppol guard --entry .mcp.json --name a --url u --lock`: "",
		`mcppol guard --entry .mcp.json --name a x --`:           "",
	} {
		words := strings.Fields(line)
		text := hoststest.Config("", "mcpServers", map[string]any{"a": map[string]any{"command": words[0], "args": words[1:]}})
		_, servers, _ := serversIn(".mcp.json", []byte(text))
		got := map[bool]string{true: "guarded"}[servers[0].Guarded] + map[bool]string{true: "miswrapped"}[errors.Is(servers[0].Err, ErrMiswrapped)]
		if got != want || want == "" && servers[0].Launch.Command != "mcppol" {
			t.Errorf("%s: %q, and runs %s", line, got, servers[0].Launch.Command)
		}
	}
}

func TestAReferenceGetsTheValueThatItsHostGave(t *testing.T) {
	_, servers, _ := serversIn(".vscode/mcp.json", []byte(`{"servers": {"a": {"command": "n", "args": ["${input:a}:${input:b}", "-p=${input:b}"], "env": {"T_KEY": "x ${input:key}"}}}}`))
	t.Setenv("T_KEY", "x 1\n2")
	want := map[string]string{"${input:a}": "a", "${input:b}": "b:c", "${input:key}": "1\n2"}
	if diff := cmp.Diff(want, servers[0].Given([]string{"n", "a:b:c", "-p=b:c"})); diff != "" {
		t.Error(diff)
	}
}

func FuzzAgent(f *testing.F) {
	f.Add("---\ndescription: a: b\nmcpServers:\n  - a\n  - b: {command: c, args: [1]}\n---\n")
	f.Fuzz(func(_ *testing.T, text string) { _, _, _ = serversIn(".claude/agents/a.md", []byte(text)) })
}

func FuzzWrap(f *testing.F) {
	f.Add(`{"mcpServers": `+commentedEntries+`}`, false)
	f.Add(samples[".codex/config.toml"], true)
	f.Fuzz(func(_ *testing.T, text string, isTOML bool) {
		path := map[bool]string{true: ".codex/config.toml", false: ".mcp.json"}[isTOML]
		_, servers, _ := serversIn(path, []byte(text))
		for _, s := range servers {
			_, _ = Wrap(path, []byte(text), s.Name)
		}
	})
}
