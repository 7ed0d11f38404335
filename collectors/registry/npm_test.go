package registry

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

// withNPM has a stand-in for npm, which answers each command from a file.
func withNPM(t *testing.T) *machine {
	t.Helper()
	m := newMachine(t)
	m.write("bin/npm", "#!/bin/sh\n. HOME/$1")
	m.write("config", `echo '{"registry": "'${npm_config_registry:-http://r.invalid/}'", "prefix": "HOME/global", "package": []}'`)
	m.write("pack", `echo '[{"version": "1.2.0", "integrity": "sha512-new", "shasum": "5a"}]'`)
	m.write("prefix", "exit 1")
	return m
}

func TestNPM(t *testing.T) {
	m := withNPM(t)
	m.write(".npmrc", "//r.invalid/:_authToken = \"home-token\"\r\n")
	m.write("project/.npmrc", "//r.invalid/:_auth=dXNlcjpodW50ZXIy")
	answer := m.expect("npx --registry http://me:url-secret@flag.invalid ours@npm:notes@^1", "1.2.0")
	want := schemas.Release{Ecosystem: "npm", Name: "notes", Version: "1.2.0", Digest: "sha512-new"}
	if diff := cmp.Diff(want, answer.Release); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]string{"npm_config_registry": "http://flag.invalid"}, answer.Addresses); diff != "" {
		t.Error(diff)
	}
	m.expectLearnt("home-token", "hunter2", "url-secret")

	for dist, same := range map[string]bool{
		`{"integrity": "sha512-new"}`: true, `[{"shasum": "5a"}]`: true, `{"integrity": "sha512-other", "shasum": "5a"}`: false, ``: false,
	} {
		m.write("view", "echo '"+dist+"'")
		if _, err := Cache(t.Context(), t.TempDir(), []Answer{answer}); (err == nil) != same {
			t.Errorf("the description %s gave %v", dist, err)
		}
	}
}

func TestWhatNPMAnswers(t *testing.T) {
	for _, test := range []struct{ command, script, want string }{
		{"pack", `echo '{"notes": {"version": "2.0.0", "integrity": "sha512-x"}}'`, "2.0.0"},
		{"pack", `echo '[{"version": "npm:other@1.0.0", "integrity": "sha512-x"}]'`, `!gives "npm:other@1.0.0" as its version`},
		{"pack", `echo '[]'`, "!no digest"},
		{"pack", `echo '{"error": {"summary": "Not Found"}}'; exit 1`, "!npm: Not Found"},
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

func TestCopiesThatNPXPrefers(t *testing.T) {
	const old, same = `{"name": "notes", "version": "1.0.0"}`, `{"name": "notes", "version": "1.2.0"}`
	for _, test := range []struct{ file, text, line, want string }{
		{"project/node_modules/notes/package.json", old, "npx notes", "!run from HOME/project/node_modules,"},
		{"project/node_modules/notes/package.json", old, "npx notes@^1", "!run from"},
		{"project/node_modules/notes/package.json", old, "npx notes@latest", "1.2.0"},
		{"project/node_modules/notes/package.json", old, "npx notes@1.2.0", "1.2.0"},
		{"project/node_modules/notes/package.json", same, "pnpm dlx notes", "1.2.0"},
		{"node_modules/@a/b/node_modules/alias/package.json", same, "npx notes@latest", "!run from HOME/node_modules,"},
		{"other/node_modules/notes/package.json", same, "npx --prefix ../other notes@1.2.0", "!run from"},
		{"project/node_modules/.bin/notes", "", "bunx notes", "!run from"},
		{"project/package.json", `{"bin": {"notes": "x.js"}}`, "npx notes", "!run from HOME/project,"},
		{"bin/notes", "", "bunx notes", "!run from HOME/bin/notes"},
		{"bin/notes", "", "npx notes", "1.2.0"},
		{"global/bin/notes", "", "npx notes", "!run from HOME/global/bin/notes"},
		{"global/lib/node_modules/notes/package.json", same, "npx notes@1.2.0", "!run from"},
		{"project/.yarnrc.yml", "npmRegistryServer: http://y.invalid", "yarn dlx notes", "!may choose its registry"},
		{"project/.yarnrc.yml", "nodeLinker: pnp", "yarn dlx notes", "1.2.0"},
	} {
		m := withNPM(t)
		m.write(test.file, test.text)
		m.expect(test.line, test.want)
	}
}

func TestAHelperEndsWithItsLookup(t *testing.T) {
	m := withNPM(t)
	m.write("pack", ": >HOME/started; exec /bin/sleep 600")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for !exists(filepath.Join(m.home, "started")) && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		cancel()
	}()
	if _, err := m.resolve(ctx, "npx notes"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
