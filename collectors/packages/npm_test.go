//go:build unix

package packages

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/schemas"
)

const (
	notesEntry = `"node_modules/notes": {"version": "1.2.0", "integrity": "sha512-n", "license": "MIT", "bin": {"notes": "a.js", "other": "b.js"}}`
	padEntry   = `"node_modules/notes/node_modules/alias": {"name": "pad", "version": "2.0.0", "integrity": "sha512-p", "hasInstallScript": true}`
)

// withNPM has a stand-in for npm, which answers each command from a file.
func withNPM(t *testing.T) *machine {
	t.Helper()
	m := newMachine(t)
	m.write("bin/npm", "#!/bin/sh\nPATH=/usr/bin:/bin\nfor arg; do case $arg in --prefix=*) folder=${arg#*=};; esac; done\necho $1 >>HOME/commands\n. HOME/$1")
	m.write("prefix", "pwd")
	m.write("config", `echo '{"prefix": "HOME/global", "package": []}'`)
	m.write("install", "cp HOME/lock $folder/package-lock.json")
	m.write("ci", "cd $folder; mkdir -p node_modules/.bin node_modules/notes/node_modules/alias; cp HOME/lock node_modules/.package-lock.json\n"+
		"cp HOME/prefix node_modules/.bin/notes; cp HOME/prefix node_modules/.bin/other")
	m.write("rebuild", "")
	m.locks(notesEntry, padEntry)
	return m
}

func (m *machine) locks(entries ...string) {
	m.write("lock", `{"packages": {`+strings.Join(entries, ",")+`}}`)
}

func TestNPM(t *testing.T) {
	m := withNPM(t)
	t.Setenv("NAMED", "named-token")
	m.write(".npmrc", "//r.invalid/:_authToken = \"home-token\"\r\n//s.invalid/:_authToken=${NAMED}")
	m.write("project/.npmrc", "//r.invalid/:_auth=dXNlcjpodW50ZXIy")
	resolved := m.expect("npx --registry http://me:url-secret@flag.invalid notes@^1", "1.2.0")
	want := []schemas.Release{
		{Ecosystem: "npm", Name: "notes", Version: "1.2.0", Digest: "sha512-n"},
		{Ecosystem: "npm", Name: "pad", Version: "2.0.0", Digest: "sha512-p", InstallScripts: true},
	}
	if diff := cmp.Diff(want, slices.Concat(resolved.Releases, resolved.Dependencies)); diff != "" {
		t.Error(diff)
	}
	m.expectLearnt("home-token", "hunter2", "named-token")

	files, err := npmProject(resolved)
	if want := `{"lockfileVersion": 3, "requires": true, "packages": {` + strings.Replace(notesEntry, `"license": "MIT",`, "", 1) + "," + padEntry + `}}`; !schemas.SameJSON(files["package-lock.json"], want) {
		t.Errorf("it would install %s: %v", files, err)
	}
	resolved.Tree.Places[1].Release = "unreviewed@1.0.0"
	if _, err := npmProject(resolved); err == nil {
		t.Error("a release that no review shows would be installed")
	}
}

func TestWhatNPMAnswers(t *testing.T) {
	lock := func(entry string) string {
		return `echo '{"packages": {` + notesEntry + `, "node_modules/pad": {"version": "1.0.0"` + entry + `}}}' >$folder/package-lock.json`
	}
	for _, test := range []struct{ command, script, want string }{
		{"install", lock(`, "inBundle": true`), "1.2.0"},
		{"install", lock(`, "resolved": "https://a.invalid/pad.tgz", "integrity": "sha512-p"`), "1.2.0"},
		{"install", lock(``), "!no digest for pad@1.0.0"},
		{"install", lock(`, "resolved": "git+ssh://a.invalid/pad#0", "integrity": "sha512-p"`), "!pad comes from git+ssh"},
		{"install", `echo '{"packages": {}}' >$folder/package-lock.json`, "!did not resolve notes"},
		{"install", `echo '{"error": {"code": "E404", "summary": "Not Found"}}'; exit 1`, "!npm: E404 Not Found"},
		{"config", `echo broken >&2; exit 3`, "!npm ended with exit status 3: broken"},
		{"config", `echo '{"package": ["theirs"]}'`, "!sets package"},
		{"config", `echo '{"script-shell": "./theirs"}'`, "!sets script-shell"},
		{"config", `echo '{"node-options": "--require ./theirs"}'`, "!sets node-options"},
		{"config", `echo '{"script-shell": "/bin/bash", "node-options": "--no-warnings"}'`, "1.2.0"},
		{"config", `echo '{"yes": false}'`, "!fetch nothing"},
	} {
		m := withNPM(t)
		m.write(test.command, test.script)
		m.expect("npx notes", test.want)
	}
}

func TestCopiesThatARunnerPrefers(t *testing.T) {
	const old, same = `{"name": "notes", "version": "1.0.0", "bin": "a.js"}`, `{"name": "notes", "version": "1.2.0", "bin": "a.js"}`
	for _, test := range []struct{ file, text, line, want string }{
		{"project/node_modules/notes/package.json", old, "npx notes@^1", "!run from HOME/project/node_modules/notes,"},
		{"project/node_modules/notes/package.json", old, "npx notes@^1.1", "1.2.0"},
		{"project/node_modules/notes/package.json", old, "npx notes@latest", "1.2.0"},
		{"project/node_modules/notes/package.json", old, "npx notes@1.2.0", "1.2.0"},
		{"project/node_modules/notes/package.json", old, "npx -p notes -p pad notes", "!only some of its packages"},
		{"project/node_modules/notes/package.json", same, "pnpm dlx notes", "1.2.0"},
		{"project/node_modules/@a/b/node_modules/alias/package.json", same, "npx notes@latest", "!run from HOME/project/node_modules/@a"},
		{"project/package.json", same, "npx notes@latest", "1.2.0"},
		{"project/package.json", same, "npx notes@^1", "!run from HOME/project,"},
		{"project/README", "", "bunx notes", "!run from HOME/project/node_modules/.bin/notes"},
		{"other/package.json", `{"bin": {"notes": "x.js"}}`, "npx --prefix ../other notes", "!run from HOME/other,"},
		{"bin/notes", "", "cd ..; bunx notes", "!run from HOME/bin/notes"},
		{"bin/notes", "", "cd ..; npx notes", "1.2.0"},
		{"global/bin/notes", "", "cd ..; npx notes", "!run from HOME/global/bin/notes"},
		{"global/lib/node_modules/notes/package.json", same, "npx notes@1.2.0", "!run from HOME/global/lib"},
		{"project/.yarnrc.yml", "npmRegistryServer: http://y.invalid", "yarn dlx notes", "!may choose its registry"},
		{"project/.yarnrc.yml", "nodeLinker: pnp", "yarn dlx notes", "1.2.0"},
		{"project/README", "", "npm_config_registry=http://a.invalid pnpm dlx notes", "!only some versions of pnpm"},
		{".local/share/uv/tools/notes/lib/python3.12/site-packages/notes-1.0.dist-info/METADATA", "", "uvx notes==1.0", "!run from HOME/.local/share/uv/tools/notes"},
		{".local/share/uv/tools/notes/lib/python3.12/site-packages/notes-1.0.dist-info/METADATA", "", "uvx notes@2.0", "!uv is needed"},
	} {
		m := withNPM(t)
		m.write("project/node_modules/.bin/notes", "")
		m.write(test.file, test.text)
		m.expect(test.line, test.want)
	}
}

var unconfined = Scripts{Confine: func(program proc.Spec) (proc.Spec, error) { return program, nil }}

// commands returns those that npm has been given since it was last called, but for those that only ask.
func (m *machine) commands() string {
	text, _ := os.ReadFile(filepath.Join(m.home, "commands"))
	m.write("commands", "")
	return strings.Join(slices.DeleteFunc(strings.Fields(string(text)), func(c string) bool { return c == "prefix" || c == "config" }), " ")
}

func TestATreeIsInstalledOnce(t *testing.T) {
	m := withNPM(t)
	store, code := Store{Dir: t.TempDir()}, m.expect("npx notes", "1.2.0")
	m.commands()
	for _, step := range []struct {
		line              string
		scripts           Scripts
		commands, program string
	}{
		{"npx notes", unconfined, "ci rebuild", "notes"},
		{"npx -p notes other", unconfined, "", "other"},
		{"npx notes", Scripts{Skip: true}, "ci", "notes"},
	} {
		program, err := store.Install(t.Context(), m.call(step.line), code, step.scripts)
		if err != nil {
			t.Fatal(err)
		}
		commands := filepath.Join(program.Folder, "node_modules", ".bin")
		got := []string{m.commands(), program.Line[0], program.Env["PATH"]}
		if diff := cmp.Diff([]string{step.commands, filepath.Join(commands, step.program), commands + ":" + m.env["PATH"]}, got); diff != "" {
			t.Errorf("%s: %s", step.line, diff)
		}
	}
}

func TestAnInstallThatFailsLeavesNothingToStart(t *testing.T) {
	m := withNPM(t)
	store, code := Store{Dir: t.TempDir()}, m.expect("npx notes", "1.2.0")
	install := func(ctx context.Context) error {
		_, err := store.Install(ctx, m.call("npx notes"), code, unconfined)
		return err
	}
	m.locks(notesEntry, strings.Replace(padEntry, "sha512-p", "sha512-other", 1))
	if err := install(t.Context()); err == nil || !strings.Contains(err.Error(), "not in the tree") || m.commands() != "install ci" {
		t.Errorf("other content gave %v", err)
	}

	m.locks(notesEntry, padEntry)
	m.write("rebuild", ": >HOME/started; exec sleep 600")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for !exists(filepath.Join(m.home, "started")) && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		cancel()
	}()
	if err := install(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupt gave %v", err)
	}
	m.write("rebuild", "")
	if err := install(t.Context()); err != nil || m.commands() != "ci rebuild ci rebuild" {
		t.Errorf("the next install gave %v", err)
	}
}

func TestATreeThatIsLongUnusedIsRemoved(t *testing.T) {
	m := withNPM(t)
	store, code := Store{Dir: t.TempDir()}, m.expect("npx notes", "1.2.0")
	old, _ := store.Install(t.Context(), m.call("npx notes"), code, unconfined)
	long := time.Now().Add(-keepTrees - time.Hour)
	if err := os.Chtimes(filepath.Dir(old.Folder), long, long); err != nil {
		t.Fatal(err)
	}
	if other, _ := store.Install(t.Context(), m.call("npx notes"), code, Scripts{Skip: true}); exists(old.Folder) || !exists(other.Folder) {
		t.Errorf("%s is old, and %s new", old.Folder, other.Folder)
	}
}
