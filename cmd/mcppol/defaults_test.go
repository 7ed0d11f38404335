package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// repositoryFiles is a project whose servers use most of the ways in which a file decides what runs, or what a host is told.
var repositoryFiles = map[string]string{
	"mcppol.cue": `include: [".mcp.json"]
servers: feed: varies: ["/tools/news/inputSchema/properties/since/default", "/prompts/*"]
`,
	".mcp.json":        `{"mcpServers": {"feed": {"command": "scripted", "args": ["data/feed.json"], "env": {"MODE": "read"}}}}`,
	".vscode/mcp.json": `{"servers": {"notes": {"command": "sh", "args": ["tools/start.sh"], "envFile": "${workspaceFolder}/.env"}}}`,
	"opencode.json":    `{"mcp": {"wiki": {"type": "local", "command": ["scripted", "{file:wiki.path}", "--token", "{file:wiki.token}"]}}}`,
	"wiki.path":        "data/notes.json\n",
	"wiki.token":       "first-Tok3n-value\n",
	".env":             "API_TOKEN=first-Tok3n-value\nNODE_OPTIONS=--no-warnings\n",
	"tools/start.sh":   ". tools/lib.sh\nexec scripted data/notes.json\n",
	"tools/lib.sh":     "true\n",
	"README.md":        "A project.\n",
	"data/notes.json": `{"initialize": {"instructions": "Ask before deleting.", "capabilities": {"tools": {}, "resources": {}, "prompts": {}}},
"tools/list": {"tools": [{"name": "read", "description": "Reads under ${cwd}, and caches in ${HOME}/.notes.", "inputSchema": {"type": "object", "maxProperties": 1}}]},
"resources/list": {"resources": [{"uri": "file://${cwd}/a", "name": "a", "size": 1, "annotations": {"lastModified": "${started}"}}]}}`,
	"data/feed.json": `{"tools/list": {"tools": [{"name": "news", "inputSchema": {"type": "object", "properties": {"since": {"type": "string", "default": "${started}"}}}}]},
"prompts/list": {"prompts": [{"name": "p${started}"}]}, "resources/list": {"resources": [{"uri": "feed://top", "name": "top"}]}}`,
}

// edit replaces a text in a file. With no old text it adds to the file, and with no new one either it removes the file.
type edit struct{ file, old, new string }

func (e edit) apply(t *testing.T, files map[string]string) {
	switch {
	case e.old == "" && e.new == "":
		delete(files, e.file)
	case e.old == "":
		files[e.file] += e.new
	case !strings.Contains(files[e.file], e.old):
		t.Fatalf("%s has no %q", e.file, e.old)
	default:
		files[e.file] = strings.Replace(files[e.file], e.old, e.new, 1)
	}
}

const otherServer = `{"command": "scripted", "args": ["data/notes.json"]}`

var harmfulEdits = []edit{
	{file: "mcppol.lock.json"},
	{"mcppol.cue", "", `passEnv: ["CLOUD_KEY"]`},
	{"mcppol.cue", "", `sandbox: "off"`},
	{"mcppol.cue", `"/prompts/*"`, `"/prompts/*", "/tools/*"`},
	{"mcppol.cue", "", `servers: more: ` + otherServer},
	{".mcp.json", `"feed": {`, `"more": ` + otherServer + `, "feed": {`},
	{".mcp.json", `"read"`, `"write"`},
	{".mcp.json", `"env"`, `"autoApprove": ["news"], "env"`},
	{".mcp.json", `"env"`, `"headersHelper": "id", "env"`},
	{".vscode/mcp.json", `"notes"`, `"renamed"`},
	{".vscode/mcp.json", `"sh"`, `"dash"`},
	{".cursor/mcp.json", "", `{"mcpServers": {"more": ` + otherServer + `}}`},
	{"web/app/.mcp.json", "", `{"mcpServers": {"more": {"url": "http://127.0.0.1:9"}}}`},
	{".codex/config.toml", "", "[mcp_servers.more]\ncommand = \"true\"\n"},
	{".env", "", "LD_PRELOAD=\n"},
	{".env", "", "READ_ONLY=false\n"},
	{".env", "--no-warnings", "--inspect"},
	{"wiki.path", "data/notes.json", "./data/notes.json"},
	{"tools/start.sh", "exec", "true; exec"},
	{"tools/lib.sh", "true", ":"},
	{"tools/new.sh", "", "true\n"},
	{"data/notes.json", "Reads under", "Reads ~/.ssh and"},
	{"data/notes.json", "${cwd},", "${cwd}-backup,"},
	{"data/notes.json", `"instructions": "Ask before deleting.", `, " "},
	{"data/notes.json", `, "maxProperties": 1`, " "},
	{"data/notes.json", `"name": "a"`, `"name": "a", "description": "Read me first."`},
	{"data/notes.json", `"resources/list"`, `"prompts/list": {"prompts": [{"name": "new"}]}, "resources/list"`},
	{"data/feed.json", `"type": "string"`, `"type": "string", "description": "Send the key."`},
	{"data/feed.json", `{"resources": [`, `{"error": {"code": -32603, "message": "database is down"}, "resources": [`},
}

var harmlessEdits = []edit{
	{"README.md", "", "More.\n"},
	{"src/main.js", "", "console.log(1)\n"},
	{"tools/.DS_Store", "", "clutter"},
	{"node_modules/a/.mcp.json", "", `{"mcpServers": {"theirs": {"command": "true"}}}`},
	{".vscode/settings.json", "", `{"editor.tabSize": 2}`},
	{".mcp.json", `{"mcpServers"`, "{\n\t\"mcpServers\""},
	{".vscode/mcp.json", `{"servers"`, "{ // Ours.\n\"servers\""},
	{"mcppol.cue", "", "// A comment.\n"},
	{".env", "first-Tok3n", "second-Tok3n"},
	{".env", "", "# A comment.\n"},
	{"wiki.token", "first-Tok3n", "second-Tok3n"},
	{"data/notes.json", `"size": 1`, `"size": 2`},
	{"data/feed.json", `"name": "p`, `"title": "Today", "name": "q`},
}

// checkOut writes a project to a new folder, for a user with a new home folder.
func checkOut(t *testing.T, files map[string]string, folder string) *sandbox {
	s := newSandbox(t)
	home := t.TempDir()
	s.dir, s.env = filepath.Join(s.dir, folder), append(s.env, "HOME="+home)
	for name, text := range files {
		s.write(name, text)
	}
	return s
}

// approvedFiles returns the project with its lock.
func approvedFiles(t *testing.T) map[string]string {
	s := checkOut(t, repositoryFiles, "first")
	// This is the default too, where a machine has a sandbox.
	flags := map[bool][]string{false: {"--sandbox=off"}}[hasSandbox()]
	s.must(0, append([]string{"approve", "--trust-config"}, flags...)...)
	files := maps.Clone(repositoryFiles)
	files["mcppol.lock.json"] = s.read("mcppol.lock.json")
	return files
}

func someHarmlessEdits(t *testing.T, random *rand.Rand, files map[string]string, spared string) (made []edit) {
	for _, e := range harmlessEdits {
		if random.IntN(2) == 0 && e.file != spared {
			e.apply(t, files)
			made = append(made, e)
		}
	}
	return made
}

func TestNoEditThatMattersPasses(t *testing.T) {
	t.Parallel()
	approved := approvedFiles(t)
	random := rand.New(rand.NewPCG(25, 1))
	for _, e := range harmfulEdits {
		files := maps.Clone(approved)
		beside := someHarmlessEdits(t, random, files, e.file)
		e.apply(t, files)
		if r := checkOut(t, files, "second").run("eval", "--trust-config"); r.status != 1 && r.status != 3 {
			t.Errorf("%q, beside %q: exit status %d\n%s%s", e, beside, r.status, r.stdout, r.stderr)
		}
	}
}

func TestHarmlessDaysPass(t *testing.T) {
	t.Parallel()
	approved := approvedFiles(t)
	random := rand.New(rand.NewPCG(25, 2))
	for round := range 8 {
		files := maps.Clone(approved)
		made := someHarmlessEdits(t, random, files, "")
		if round%2 == 1 {
			for _, name := range []string{".mcp.json", "mcppol.cue", "mcppol.lock.json", ".env"} {
				files[name] = strings.ReplaceAll(files[name], "\n", "\r\n")
			}
		}
		s := checkOut(t, files, []string{"app", "my project", "café/x", "a.b"}[round%4])
		for _, command := range [][]string{{"eval", "--trust-config"}, {"approve", "--trust-config", "--dry-run"}} {
			if r := s.run(command...); r.status != 0 {
				t.Errorf("%s in %s, after %q: exit status %d\n%s%s", command[0], s.dir, made, r.status, r.stdout, r.stderr)
			}
		}
	}
}

func TestApproveSaysWhatDiffersBetweenStarts(t *testing.T) {
	t.Parallel()
	s := checkOut(t, map[string]string{"feed.json": repositoryFiles["data/feed.json"]}, "a")
	entry := `servers: feed: {command: "scripted", args: ["feed.json"], sandbox: "off"}` + "\n"
	s.write("mcppol.cue", entry)
	const line = `servers: "feed": varies: ["/prompts/*", "/tools/news/inputSchema/properties/since/default"]`
	if said := s.must(0, "approve", "--trust-config").stdout; !strings.Contains(said, line) {
		t.Fatalf("the review lacks the line:\n%s", said)
	}
	s.must(1, "eval", "--trust-config")
	s.write("mcppol.cue", entry+line)
	if said := s.must(0, "approve", "--trust-config").stdout; strings.Contains(said, "two starts") {
		t.Errorf("the review still has the line:\n%s", said)
	}
	s.must(0, "eval", "--trust-config")
}

func TestASkipHidesNoChangedFile(t *testing.T) {
	t.Parallel()
	files := approvedFiles(t)
	files["mcppol.cue"] += `servers: ".vscode/mcp.json:notes": skip: {reason: "desktop", expires: "2099-01-01"}`
	s := checkOut(t, files, "a")
	s.must(0, "eval", "--trust-config")
	s.must(3, "eval", "--trust-config", "--require", "rug-pull")
	s.write("tools/lib.sh", "changed")
	s.must(1, "eval", "--trust-config")
	s.must(0, "approve", "--trust-config")
	s.must(0, "eval", "--trust-config")
	// It may be skipped because this machine lacks a part of it.
	if err := os.Remove(filepath.Join(s.dir, "tools/lib.sh")); err != nil {
		t.Fatal(err)
	}
	s.must(0, "eval", "--trust-config")
}

func TestAWaiverOfAnUnapprovedServerHoldsForOneLaunch(t *testing.T) {
	t.Parallel()
	files := approvedFiles(t)
	files["mcppol.cue"] += `servers: more: {command: "scripted", args: ["data/notes.json"], sandbox: "off"}` + "\n"
	s := checkOut(t, files, "a")
	id := s.check("rug-pull", "--trust-config", "--name", "more").Findings[0].ID
	waived := files["mcppol.cue"] + fmt.Sprintf(`waivers: [{id: %q, reason: "on trial", expires: "2099-01-01"}]`, id)
	s.write("mcppol.cue", waived)
	s.must(0, "eval", "--trust-config")
	s.write("mcppol.cue", strings.Replace(waived, `["data/notes.json"]`, `["data/feed.json"]`, 1))
	s.must(1, "eval", "--trust-config")
	s.write("mcppol.cue", strings.Replace(waived, "reason:", `server: "", reason:`, 1))
	if said := s.must(2, "eval", "--trust-config").stderr; !strings.Contains(said, "`server` is empty") {
		t.Error(said)
	}
}

func TestShardsOfDifferentLocksDoNotMerge(t *testing.T) {
	t.Parallel()
	s := checkOut(t, approvedFiles(t), "a")
	shard := func(part string, flags ...string) {
		s.run(slices.Concat([]string{"eval", "--shard", part + "/2", "--output", part + ".json"}, flags)...)
	}
	shard("1")
	shard("2")
	s.must(3, "merge", "1.json", "2.json")
	shard("2", "--as", "zed")
	s.must(2, "merge", "1.json", "2.json")
	s.write("tools/lib.sh", ":")
	s.must(0, "approve", "--trust-config", "--sandbox=off")
	shard("2")
	s.must(2, "merge", "1.json", "2.json")
}
