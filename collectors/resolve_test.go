//go:build unix

package collectors

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/schemas"
)

// codeProject returns a folder with empty programs at the given paths, which is also the home folder.
func codeProject(t *testing.T, paths ...string) string {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CACHE_HOME", "")
	for _, path := range paths {
		path = filepath.Join(dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// twoReleases is a Python index with the versions 1.0 and 2.0 of every package.
func twoReleases(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, version := range []string{"1.0", "2.0"} {
			fmt.Fprintf(w, `<a href="%s-%s.tar.gz#sha256=%064d">`, filepath.Base(r.URL.Path), version, 0)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// identified returns a resolved server's code, and the program that it would start for a launch.
func identified(t *testing.T, v Collection, launch schemas.Launch) (*schemas.Code, proc.Spec) {
	t.Helper()
	t.Cleanup(v.Close)
	code := v.Facts().Server.Code
	program, err := v.program(launch)
	if err != nil {
		t.Fatal(err)
	}
	program, err = v.atResolvedRelease(program)
	if err != nil {
		t.Fatal(err)
	}
	return code, program
}

func TestAGuardStartsTheApprovedRelease(t *testing.T) {
	dir := codeProject(t, "uvx", "docker")
	digest := "sha256:" + strings.Repeat("a", 64)
	approved := `{"releases": [{"ecosystem": "pypi", "name": "notes", "version": "1.0"},
		{"ecosystem": "oci", "name": "127.0.0.1:1/notes", "version": "latest", "digest": "` + digest + `"}]}`
	for line, want := range map[string]string{
		"./uvx --with extra notes":       "--with extra==2.0 notes@1.0",
		"./uvx notes@2.0":                "notes@2.0",
		"./docker run 127.0.0.1:1/notes": "run 127.0.0.1:1/notes@" + digest,
	} {
		words := strings.Fields(line)
		launch := schemas.Launch{Command: words[0], Args: words[1:], Env: map[string]string{"UV_INDEX_URL": twoReleases(t)}}
		v := new(Collector).Describe(Server{Entry: Entry{Dir: dir}, Launch: launch})
		v.approved.Code.JSON = approved
		code, program := identified(t, v.ResolveApproved(t.Context()), launch)
		if got := strings.Join(program.Args, " "); got != want || code.Unresolved != "" {
			t.Errorf("%s: starts %q, want %q; %s", line, got, want, code.Unresolved)
		}
	}
}

func TestEveryViewsPackageIsResolved(t *testing.T) {
	env := map[string]string{"UV_INDEX_URL": twoReleases(t)}
	launch := schemas.Launch{Command: "./uvx", Args: []string{"notes"}, Env: env}
	other := schemas.Launch{Command: "./uvx", Args: []string{"notes<2"}, Env: env}
	server := Server{Entry: Entry{Dir: codeProject(t, "uvx")}, Launch: launch, Views: []View{{Launch: &launch}, {Launch: &other}}}
	v := new(Collector).Describe(server).Resolve(t.Context())
	code, program := identified(t, v, other)
	if len(code.Releases) != 2 || code.Releases[0].Version != "2.0" || program.Args[0] != "notes@1.0" {
		t.Errorf("resolved %+v, and starts %q", code, program.Args)
	}
	if !strings.Contains(program.Env["UV_CACHE_DIR"], "mcppol/releases") {
		t.Errorf("its cache is %q", program.Env["UV_CACHE_DIR"])
	}
	if _, err := v.atResolvedRelease(proc.Spec{Command: "uvx", Args: []string{"unseen"}}); err == nil {
		t.Error("a package that was never resolved would be started")
	}
}

func TestAnUnresolvedPackageSaysWhyWithoutCredentials(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	for spec, want := range map[string]string{
		"notes": "notes: its registry gave no answer in 50ms",
		"git+https://me:hunter22@git.invalid/notes": "git+https://[redacted]@git.invalid/notes: no registry holds it, and it names no whole git commit",
	} {
		launch := schemas.Launch{Command: "./uvx", Args: []string{"-i", silent.URL, spec}}
		collector := &Collector{Timeout: 50 * time.Millisecond}
		code, program := identified(t, collector.Describe(Server{Entry: Entry{Dir: codeProject(t, "uvx")}, Launch: launch}).Resolve(t.Context()), launch)
		if diff := cmp.Diff(&schemas.Code{Unresolved: want}, code); diff != "" || !cmp.Equal(program.Args, launch.Args) {
			t.Errorf("starts %q: %s", program.Args, diff)
		}
	}
}

func TestPinnedFiles(t *testing.T) {
	dir := codeProject(t, "uvx", "src/main.py", "src/lock.json", "lib/util")
	launch := schemas.Launch{Command: "./uvx", Args: []string{"--from", "./src", "notes"}}
	entry := Entry{Dir: dir, Config: filepath.Join(dir, "mcppol.json")}
	collector := &Collector{Lock: ReadLock(filepath.Join(dir, "src/lock.json"), nil)}

	v := collector.Describe(Server{Entry: entry, Launch: launch, Pin: []string{"./src/", filepath.Join(dir, "lib")}}).Resolve(t.Context())
	code, program := identified(t, v, launch)
	const emptyProgram = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855 executable"
	if diff := cmp.Diff(&schemas.Code{Files: map[string]string{"src/main.py": emptyProgram, "lib/util": emptyProgram}}, code); diff != "" {
		t.Error(diff)
	}
	if program.Env["PYTHONDONTWRITEBYTECODE"] == "" {
		t.Error("Python would write into the pinned folder")
	}

	code, _ = identified(t, collector.Describe(Server{Entry: entry, Launch: launch, Pin: []string{"lib"}}).Resolve(t.Context()), launch)
	if !strings.Contains(code.Unresolved, "name that path in pin") {
		t.Errorf("a local package outside the pins gave %+v", code)
	}
	err := collector.Describe(Server{Entry: entry, Launch: launch, Pin: []string{"gone"}}).Resolve(t.Context()).whyStopped()
	if !strings.Contains(fmt.Sprint(err), "pin gone: ") {
		t.Errorf("a missing pin gave %v", err)
	}
}
