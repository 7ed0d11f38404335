//go:build unix

package collectors

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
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

// started returns a resolved server's code, and the program that it would start for a launch.
func started(t *testing.T, v Collection, launch schemas.Launch) (schemas.Code, proc.Spec) {
	t.Helper()
	t.Cleanup(v.Close)
	program, err := v.program(launch)
	if err == nil {
		program, _, err = (&dialer{Collection: v}).withoutRunners(t.Context(), program)
	}
	if err := errors.Join(err, v.keepBytecodeApart(program.Env)); err != nil {
		t.Fatal(err)
	}
	code := *v.Facts().Server.Code
	code.Observed = ""
	return code, program
}

func TestAGuardedServerStartsItsApprovedImage(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	launch := schemas.Launch{Command: "./docker", Args: []string{"run", "127.0.0.1:1/notes"}}
	v := new(Collector).Describe(Server{Entry: Entry{Dir: codeProject(t, "docker")}, Launch: launch, Guarded: true})
	v.approved.Code.JSON = `{"releases": [{"ecosystem": "oci", "name": "127.0.0.1:1/notes", "version": "latest", "digest": "` + digest + `"}]}`
	code, program := started(t, v.Resolve(t.Context()), launch)
	if got := strings.Join(program.Args, " "); got != "run 127.0.0.1:1/notes@"+digest || code.Unresolved != "" {
		t.Errorf("it starts %q; %s", got, code.Unresolved)
	}
}

func TestEveryViewsPackageIsResolved(t *testing.T) {
	image := func(letter string) *schemas.Launch {
		return &schemas.Launch{Command: "./docker", Args: []string{"run", "notes@sha256:" + strings.Repeat(letter, 64)}}
	}
	server := Server{Entry: Entry{Dir: codeProject(t, "docker")}, Launch: *image("a"), Views: []View{{Launch: image("a")}, {Launch: image("b")}}}
	v := new(Collector).Describe(server).Resolve(t.Context())
	if code, _ := started(t, v, *image("b")); len(code.Releases) != 2 {
		t.Errorf("resolved %+v", code)
	}
	if _, _, err := (&dialer{Collection: v}).withoutRunners(t.Context(), proc.Spec{Command: "uvx", Args: []string{"unseen"}}); err == nil {
		t.Error("a package that was never resolved would be started")
	}
}

func TestAnUnresolvedPackageSaysWhyWithoutCredentials(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	for line, want := range map[string]string{
		"./docker run " + strings.TrimPrefix(silent.URL, "http://") + "/notes": "its registry gave no answer in 50ms",
		"./uvx git+https://me:hunter22@git.invalid/notes":                      "git+https://[redacted]@git.invalid/notes: it comes from no registry",
	} {
		words := strings.Fields(line)
		launch := schemas.Launch{Command: words[0], Args: words[1:]}
		collector := &Collector{Timeout: 50 * time.Millisecond}
		code, program := started(t, collector.Describe(Server{Entry: Entry{Dir: codeProject(t, "uvx", "docker")}, Launch: launch}).Resolve(t.Context()), launch)
		if !strings.Contains(code.Unresolved, want) || !cmp.Equal(program.Args, launch.Args) {
			t.Errorf("starts %q: %s", program.Args, code.Unresolved)
		}
	}
}

const emptyFile = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

func TestPinnedFiles(t *testing.T) {
	dir := codeProject(t, "serve", "src/main.py", "src/lock.json", "lib/util")
	launch := schemas.Launch{Command: "./serve"}
	entry := Entry{Dir: dir, Config: filepath.Join(dir, "mcppol.json")}
	collector := &Collector{Lock: ReadLock(filepath.Join(dir, "src/lock.json"), nil)}

	v := collector.Describe(Server{Entry: entry, Launch: launch, Pin: []string{"./src/", filepath.Join(dir, "lib")}}).Resolve(t.Context())
	code, program := started(t, v, launch)
	want := schemas.Code{
		Files: map[string]string{"src/main.py": emptyFile, "lib/util": emptyFile}, Local: map[string]string{"serve": emptyFile},
		Roots: []string{"lib/", "serve", "src/"},
	}
	if diff := cmp.Diff(want, code); diff != "" {
		t.Error(diff)
	}
	if program.Env["PYTHONPYCACHEPREFIX"] == "" {
		t.Error("Python would load compiled files that are not pinned")
	}
	err := collector.Describe(Server{Entry: entry, Launch: launch, Pin: []string{"gone"}}).Resolve(t.Context()).whyStopped()
	if !strings.Contains(fmt.Sprint(err), "pin gone: ") {
		t.Errorf("a missing pin gave %v", err)
	}
}

func TestLocalCodeHasTheSameNameOnEveryMachine(t *testing.T) {
	home := codeProject(t, "work/project/a.sh", "work/beside.sh", "tools/b.sh", "elsewhere/c.sh")
	folders := map[string]string{"${project}": home + "/work/project", "${SERVERS}": home + "/elsewhere"}
	entry := Entry{
		Dir: folders["${project}"], Config: home + "/work/project/.mcp.json",
		References: regexp.MustCompile(`\$\{\w+\}`), Resolve: func(reference string) (string, error) { return folders[reference], nil },
	}
	launch := schemas.Launch{Command: "sh", Args: []string{"${project}/a.sh", "../beside.sh", home + "/tools/b.sh", "${SERVERS}/c.sh"}}
	code, _ := started(t, new(Collector).Describe(Server{Entry: entry, Launch: launch}).Resolve(t.Context()), launch)
	if diff := cmp.Diff([]string{"${SERVERS}/", "../beside.sh", "a.sh", "~/tools/"}, code.Roots); diff != "" {
		t.Error(diff)
	}
}
