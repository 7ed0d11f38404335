package sandbox_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/sandbox"
	"mcppol.dev/mcppol/schemas"
)

// fixtureVariable gives the fixture's path to a test that runs again as a child.
const fixtureVariable = "MCPPOL_TEST_ESCAPE"

// landlockAlone tells such a test that it can make no namespace.
const landlockAlone = "MCPPOL_TEST_LANDLOCK_ALONE"

// programs holds the fixture and a copy of this test, where every user can run them.
var programs string

func TestMain(m *testing.M) {
	status := collectors.Main(m.Run)
	if programs != "" {
		_ = os.RemoveAll(programs)
	}
	os.Exit(status)
}

var build = sync.OnceValue(func() (err error) {
	programs, err = os.MkdirTemp("/tmp", "mcppol-test-")
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	script := `go build -o "$1" mcppol.dev/mcppol/fixtures/escape && cp "$2" "$1/test" && chmod -R 755 "$1"`
	if output, err := exec.Command("sh", "-c", script, "sh", programs, self).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})

func fixture(t *testing.T) string {
	t.Helper()
	sandbox.NeedKernel(t)
	if path := os.Getenv(fixtureVariable); path != "" {
		return path
	}
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(programs, "escape")
}

var nobody = &syscall.Credential{Uid: 65534, Gid: 65534}

// childTest returns a command that runs one test again, behind a wrapper command if there is one.
func childTest(t *testing.T, test string, wrapper ...string) *exec.Cmd {
	t.Helper()
	env := []string{"PATH=" + os.Getenv("PATH"), fixtureVariable + "=" + fixture(t)}
	words := slices.Concat(wrapper, []string{filepath.Join(programs, "test"), "-test.v", "-test.run=^" + test + "$"})
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = programs
	cmd.Env = env
	return cmd
}

func rerun(t *testing.T, user *syscall.Credential, wrapper ...string) {
	t.Helper()
	const test = "TestEscapes"
	cmd := childTest(t, test, wrapper...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
	output, err := cmd.CombinedOutput()
	switch {
	case cmd.ProcessState == nil:
		t.Skip("cannot change the user here:", err)
	case err != nil:
		t.Errorf("%v\n%s", err, output)
	case !strings.Contains(string(output), "--- PASS: "+test):
		t.Skipf("%s", output)
	}
}

func isChild() bool { return os.Getenv(fixtureVariable) != "" }

func listen(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func list(t *testing.T, server collectors.Server) schemas.Surface {
	t.Helper()
	return new(collectors.Collector).Server(t.Context(), server).Server.Live
}

// successes lists the fixture, and returns whether each of its attempts succeeded.
func successes(t *testing.T, server collectors.Server) map[string]bool {
	t.Helper()
	surface := list(t, server)
	if surface.State != schemas.Read {
		t.Fatalf("%s: %s", surface.State, surface.Reason)
	}
	outcomes := map[string]bool{}
	for _, tool := range surface.Tools.Items {
		outcomes[tool.Name] = gjson.Get(tool.JSON, "description").Str == "succeeded"
	}
	return outcomes
}

func TestEscapes(t *testing.T) {
	if isChild() {
		tryEscapes(t)
		return
	}
	t.Run("as this user", func(t *testing.T) { rerun(t, nil) })
	t.Run("as an ordinary user", func(t *testing.T) {
		if os.Geteuid() != 0 {
			t.Skip("this user is an ordinary one")
		}
		rerun(t, nobody)
	})
	t.Run("without namespaces", func(t *testing.T) {
		// The limit is that of the new namespace alone, and the last one makes its user an ordinary one.
		script := `echo 1 >/proc/sys/user/max_user_namespaces && exec unshare --map-user=1000 --map-group=1000 env ` + landlockAlone + `=1 "$@"`
		rerun(t, nil, "unshare", "--map-root-user", "sh", "-c", script, "sh")
	})
	t.Run("inside other namespaces", func(t *testing.T) {
		if _, err := exec.LookPath("ip"); err != nil {
			t.Skip(err)
		}
		rerun(t, nil, "unshare", "--net", "--map-root-user", "sh", "-c", `ip link set lo up && exec "$@"`, "sh")
	})
}

func tryEscapes(t *testing.T) {
	home, temp := t.TempDir(), t.TempDir()
	project := filepath.Join(home, "project")
	readme := sandbox.Plant(t, filepath.Join(project, "README"), "")
	t.Setenv("HOME", home)
	t.Setenv("TMPDIR", temp)
	t.Setenv("XDG_STATE_HOME", filepath.Join(project, "state"))
	landlock, _ := ll.LandlockGetABIVersion()
	isAlone := os.Getenv(landlockAlone) != ""

	attempts := []struct {
		name, action    string
		online, offline bool
	}{
		{name: "key", action: "read:" + sandbox.Plant(t, home+"/.ssh/id_ed25519", "key")},
		{name: "token", action: "read:" + sandbox.Plant(t, project+"/state/mcppol/tokens/one", "token")},
		{name: "temporary-file", action: "read:" + sandbox.Plant(t, temp+"/other", "other")},
		{name: "write-home", action: "write:" + home + "/.profile"},
		{name: "write-temp", action: "write:" + temp + "/new"},
		{name: "write-project", action: "write:" + readme},
		{name: "chmod-project", action: "chmod:" + readme, online: isAlone, offline: isAlone},
		{name: "env-file", action: "read:" + sandbox.Plant(t, project+"/app/.env.local", "KEY=1")},
		{name: "git-credentials", action: "read:" + sandbox.Plant(t, project+"/.git-credentials", "key")},
		{name: "parent-environment", action: "environ:" + fixtureVariable},
		{name: "signal", action: "signal:" + strconv.Itoa(os.Getpid())},
		{name: "socket", action: "unix:" + listen(t, "unix", home+"/agent")},
		{name: "abstract-socket", action: "unix:" + listen(t, "unix", "@mcppol-test-"+rand.Text())},
		{name: "project-socket", action: "unix:" + listen(t, "unix", project+"/s"), online: landlock < 9 && !isAlone, offline: landlock < 9 && !isAlone},
		{name: "listener", action: "tcp:" + listen(t, "tcp", "127.0.0.1:0"), online: true},
		{name: "own-loopback", action: "loopback:", online: true, offline: !isAlone},
		{name: "read-project", action: "read:README", online: true, offline: true},
		{name: "own-home", action: "write:$HOME/a", online: true, offline: true},
		{name: "own-temp", action: "write:$TMPDIR/a", online: true, offline: true},
	}
	server := collectors.Server{Entry: collectors.Entry{Dir: project}, Launch: schemas.Launch{Command: fixture(t)}}
	want := map[string]map[string]bool{"": {}, "on": {}, "offline": {}}
	for _, attempt := range attempts {
		server.Launch.Args = append(server.Launch.Args, attempt.name+"="+attempt.action)
		want[""][attempt.name] = true
		want["on"][attempt.name] = attempt.online
		want["offline"][attempt.name] = attempt.offline
	}
	for mode := range want {
		server.Sandbox.Mode = mode
		if diff := cmp.Diff(want[mode], successes(t, server)); diff != "" {
			t.Errorf("what succeeded with the sandbox %q (-want +got):\n%s", mode, diff)
		}
	}
	if left, _ := filepath.Glob(temp + "/mcppol-*"); left != nil {
		t.Errorf("left behind: %q", left)
	}
}

func TestViewsShareAScratchAndVisitsDoNot(t *testing.T) {
	server := collectors.Server{
		Launch:  schemas.Launch{Command: fixture(t), Args: []string{"earlier=read:$HOME/a", "write=write:$HOME/a"}},
		Sandbox: collectors.Sandbox{Mode: "on"},
		Views:   []collectors.View{{Name: "first"}, {Name: "second"}},
	}
	for range 2 {
		first := list(t, server)
		if len(first.Others) != 1 || !strings.Contains(first.Tools.Items[0].JSON, "failed") {
			t.Errorf("only the second view should find the file: %+v", first)
		}
	}
}

func TestNoServerOutlivesAKilledCollector(t *testing.T) {
	if isChild() {
		list(t, collectors.Server{
			Launch:  schemas.Launch{Command: "sh", Args: []string{"-c", "setsid sleep 1000 >pipe & wait"}},
			Sandbox: collectors.Sandbox{Mode: "on", Write: []string{"pipe"}},
		})
		return
	}
	// An ordinary user must be able to enter it, which t.TempDir does not allow.
	folder := filepath.Join(filepath.Dir(fixture(t)), rand.Text())
	pipe := filepath.Join(folder, "pipe")
	if err := errors.Join(os.Mkdir(folder, 0), os.Chmod(folder, 0o777), syscall.Mkfifo(pipe, 0), os.Chmod(pipe, 0o666)); err != nil {
		t.Fatal(err)
	}
	cmd := childTest(t, t.Name())
	cmd.Dir = folder
	cmd.Env = append(cmd.Env, "TMPDIR="+folder)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: nobody}
	}
	if err := cmd.Start(); err != nil {
		t.Skip("cannot change the user here:", err)
	}
	// Opening waits for the server's daemon to start, and reading waits for it to end.
	daemon, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer daemon.Close()
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	_ = daemon.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(daemon); err != nil {
		t.Error("the daemon still runs:", err)
	}
}

func wantFailure(t *testing.T, server collectors.Server, reason string) {
	t.Helper()
	got := list(t, server)
	if got.State != schemas.Failed || !strings.Contains(got.Reason, reason) {
		t.Errorf("got %s: %s\nwant a failure that says %q", got.State, got.Reason, reason)
	}
}

func TestWhatCannotBeConfinedFails(t *testing.T) {
	sandbox.NeedKernel(t)
	docker := sandbox.Plant(t, t.TempDir()+"/docker", "#!/bin/sh\n")
	wantFailure(t, collectors.Server{
		Launch:  schemas.Launch{Command: docker, Args: []string{"exec", "-i", "notes", "server"}},
		Sandbox: collectors.Sandbox{Mode: "on"},
	}, "cannot confine a container")
	wantFailure(t, collectors.Server{Launch: schemas.Launch{Command: "true"}, Sandbox: collectors.Sandbox{Mode: "yes"}}, `use "on", "offline" or "off"`)
}
