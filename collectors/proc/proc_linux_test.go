package proc

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func shell(t *testing.T, script string, spec Spec) *Process {
	t.Helper()
	spec.Command, spec.Args = "/bin/sh", []string{"-c", script}
	process, err := Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(process.Stop)
	return process
}

func firstLine(process *Process) string {
	line, _ := bufio.NewReader(process.Stdout).ReadString('\n')
	return strings.TrimSpace(line)
}

// awaitEnd fails the test unless a process ends soon. A zombie has ended.
func awaitEnd(t *testing.T, pid string) {
	t.Helper()
	for range 1000 {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		if err != nil || strings.Contains(string(stat), ") Z ") {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
	t.Errorf("process %s is still running", pid)
}

func TestProgramGetsOnlyItsEnvironment(t *testing.T) {
	t.Setenv("OURS", "leaked")
	process := shell(t, `echo "$OURS|$GIVEN"`, Spec{Env: map[string]string{"GIVEN": "1"}})
	if got := firstLine(process); got != "|1" {
		t.Error(got)
	}
}

func TestDismissedProgramEndsByItself(t *testing.T) {
	process := shell(t, `read line; sleep 0.05; echo tidied >&2; exit 3`, Spec{})
	process.Dismiss(t.Context())
	process.Stop()
	if process.Status() != "exit status 3" || process.Tail() != "tidied" {
		t.Error(process.Status(), process.Tail())
	}
}

func TestStopKillsTheWholeFamily(t *testing.T) {
	// The first child has left the group, and the second the tree as well.
	script := `trap "" TERM; setsid sleep 60 & echo $! $(setsid sleep 60 >/dev/null 2>&1 & echo $!); wait`
	sweep := Adopt()
	defer sweep()
	process := shell(t, script, Spec{Env: map[string]string{"MARK": "of-this-test"}, Mark: "of-this-test"})
	pids := strings.Fields(firstLine(process))
	if len(pids) != 2 || !process.Lingering() {
		t.Fatal(pids)
	}
	process.Stop()
	awaitEnd(t, pids[0])
	awaitEnd(t, pids[1])
}

func TestSweepKillsDaemons(t *testing.T) {
	sweep := Adopt()
	process := shell(t, `setsid sleep 60 >/dev/null 2>&1 & echo $!`, Spec{})
	pid := firstLine(process)
	<-process.Exited
	sweep()
	awaitEnd(t, pid)
}

func TestUnreadInputIsSeen(t *testing.T) {
	for script, want := range map[string]bool{"echo; sleep 60": true, "read line; echo; sleep 60": false} {
		process := shell(t, script, Spec{})
		_, _ = io.WriteString(process.Stdin, "a request\n")
		firstLine(process)
		if process.HasUnreadInput() != want {
			t.Error(script)
		}
	}
}

func TestTailHoldsOnlyWholeLines(t *testing.T) {
	process := shell(t, `printf '%020000d\nlast\n' 0`, Spec{MergeOutput: true})
	<-process.Exited
	if got := process.Tail(); got != "last" {
		t.Errorf("%.40s", got)
	}
}

func TestStartMayBeReplaced(t *testing.T) {
	refusal := errors.New("no sandbox")
	if _, err := Start(Spec{Command: "/bin/sh", Start: func(*exec.Cmd) error { return refusal }}); !errors.Is(err, refusal) {
		t.Error(err)
	}
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "program")
	if err := os.WriteFile(program, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ command, path, want string }{
		{"program", "/missing:" + dir, program},
		{"./program", "", program},
		{"program", "/missing", ""},
	} {
		got, err := Find(c.command, dir, c.path)
		if got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%+v: got %q and %v", c, got, err)
		}
	}
}
