package sandbox

import (
	"bufio"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"
)

func TestExitStatusAndStandardErrorShow(t *testing.T) {
	m := newMachine(t)
	box := m.box(Options{Offline: true})
	for script, want := range map[string]string{
		"echo broken >/dev/stderr; exit 7":   "exit status 7: broken",
		"(true &); echo hit >&2; kill -9 $$": "exit status 137: hit",
	} {
		process := m.mustStart(box, m.shell(box, script))
		<-process.Exited
		m.expect(process.Status()+": "+process.Tail(), want)
	}
}

func TestEndOfInputAndOfOutputPassThrough(t *testing.T) {
	m := newMachine(t)
	box := m.box(Options{})
	process := m.mustStart(box, m.shell(box, "exec >&-; cat >&2; echo ended >&2"))
	// This returns while the program still runs.
	_, _ = io.ReadAll(process.Stdout)
	_, _ = io.WriteString(process.Stdin, "input ")
	_ = process.Stdin.Close()
	<-process.Exited
	m.expect(process.Tail(), "input ended")
}

func TestStopAsksFirstAndLeavesNoDaemon(t *testing.T) {
	m := newMachine(t)
	box := m.box(Options{})
	process := m.mustStart(box, m.shell(box, `trap 'echo asked >&2; exit' TERM; setsid sleep 100 & echo ready; wait`))
	output := bufio.NewReader(process.Stdout)
	if _, err := output.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	process.Stop()
	m.expect(process.Tail(), "asked")

	// The daemon holds standard output, which ends only if it is killed.
	m.expect(m.output(box, m.shell(box, "setsid sleep 1000 & echo left")), "left")
}

func TestTheProgramHasNoPrivilegeAndNoOpenFileOfOurs(t *testing.T) {
	m := newMachine(t)
	// Without O_CLOEXEC, as if mcppol's own parent had left it open.
	leaked, err := unix.Open(m.home+"/.ssh/key", unix.O_RDONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(leaked)
	box := m.box(Options{})
	script := `grep -E '^(Cap|NoNewPrivs)' /proc/self/status | grep -v '0\{16\}'; cat /proc/1/environ; ls /proc/$$/fd; id -u`
	m.expect(m.output(box, m.shell(box, script)), "NoNewPrivs: 1 0 1 2 "+strconv.Itoa(os.Geteuid()))
}

func TestVariablesReachTheProgramAndNotTheConfiningStep(t *testing.T) {
	m := newMachine(t)
	box := m.box(Options{})
	program := m.command(box, "/usr/bin/env")
	program.Env["GODEBUG"] = "inittrace=1"
	program.Env["XDG_CACHE_HOME"] = m.home + "/.cache"
	program.Env["NPM_CONFIG_CACHE"] = m.home + "/.npm"
	process := m.mustStart(box, program)
	printed, _ := io.ReadAll(process.Stdout)
	<-process.Exited
	want := []string{
		"GODEBUG=inittrace=1", "HOME=" + homeInside, "PATH=/usr/bin:/bin", "TMPDIR=" + tempInside,
		"UV_CACHE_DIR=" + homeInside + "/.cache/packages", "npm_config_cache=" + homeInside + "/.cache/packages", "npm_config_update_notifier=false", "",
	}
	m.expect(string(printed)+process.Tail(), strings.Join(want, "\n"))
}

func TestAFailedSetUpIsAnErrorOfTheStart(t *testing.T) {
	m := newMachine(t)
	box := m.box(Options{})
	_, err := m.start(box, m.command(box, Plant(t, m.project+"/server", "#!/no/such/interpreter\n")))
	if err == nil || !strings.Contains(err.Error(), "cannot run "+m.project+"/server inside it: no such file") {
		t.Errorf("got %v", err)
	}
}

func TestAContainerBehindAShellIsRefused(t *testing.T) {
	m := newMachine(t)
	box := m.box(Options{})
	_, err := box.Confine(m.shell(box, "exec podman run -i notes"), Needs{})
	if err == nil || !strings.Contains(err.Error(), "which podman starts outside it") {
		t.Errorf("got %v", err)
	}
}

func TestOldKernelsAreRefused(t *testing.T) {
	original := canEnforce
	t.Cleanup(func() { canEnforce = original })
	for _, test := range []struct {
		kernel landlock.Config
		want   string
	}{
		{want: "Linux 5.19"},
		{kernel: landlock.V1, want: "Linux 5.19"},
		{kernel: landlock.V2, want: "accepted"},
		{kernel: landlock.V6, want: "accepted"},
	} {
		canEnforce = func(config landlock.Config) bool {
			return config.HandledAccessFS&^test.kernel.HandledAccessFS == 0 && config.Scoped&^test.kernel.Scoped == 0
		}
		got := "accepted"
		if err := checkKernel(); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func BenchmarkStart(b *testing.B) {
	m := newMachine(b)
	box := m.box(Options{})
	for b.Loop() {
		m.output(box, m.command(box, "/bin/true"))
	}
}
