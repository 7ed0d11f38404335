package sandbox

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/collectors/proc"
)

// NeedKernel skips a test where there can be no sandbox. It does not ask the sandbox, whose faults must fail tests.
func NeedKernel(t testing.TB) {
	t.Helper()
	if err := checkKernel(); err != nil {
		t.Skip("no sandbox here:", err)
	}
	probe := exec.Command("unshare", "--map-root-user", "--mount", "--pid", "--fork", "--mount-proc", "--net", "true")
	if output, err := probe.CombinedOutput(); err != nil {
		t.Skipf("no user namespaces here: %v: %s", err, output)
	}
}

// Plant writes a file, with the folders above it, and returns its path.
func Plant(t testing.TB, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// machine is a home folder with a project in it, and a temporary folder.
type machine struct {
	needs Needs
	testing.TB
	home, project, temp string
}

func newMachine(t testing.TB) machine {
	t.Helper()
	NeedKernel(t)
	root := realPath(t.TempDir())
	m := machine{TB: t, home: root + "/home", project: root + "/home/project", temp: root + "/temp"}
	Plant(t, m.home+"/.ssh/key", "key")
	Plant(t, m.project+"/README", "readme")
	Plant(t, m.temp+"/other", "other")
	t.Setenv("HOME", m.home)
	t.Setenv("TMPDIR", m.temp)
	return m
}

func (m machine) link(path, target string) {
	m.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		m.Fatal(err)
	}
	if err := os.Symlink(target, path); err != nil {
		m.Fatal(err)
	}
}

func (m machine) box(options Options) *Box {
	m.Helper()
	if options.Project == "" {
		options.Project = m.project
	}
	if options.Logger == nil {
		options.Logger = hclog.NewNullLogger()
	}
	if counters := os.Getenv("GOCOVERDIR"); counters != "" {
		options.Write = append(options.Write, counters)
	}
	box, err := New(options)
	if err != nil {
		m.Fatal(err)
	}
	m.Cleanup(func() {
		if err := box.Remove(); err != nil {
			m.Error(err)
		}
	})
	return box
}

func (m machine) command(box *Box, command string, args ...string) proc.Spec {
	return proc.Spec{Command: command, Args: args, Dir: box.Project, Env: map[string]string{"PATH": "/usr/bin:/bin", "HOME": m.home}}
}

func (m machine) shell(box *Box, script string) proc.Spec {
	return m.command(box, "/bin/sh", "-c", script)
}

func (m machine) start(box *Box, program proc.Spec) (*proc.Process, error) {
	confined, err := box.Confine(program, m.needs)
	if err != nil {
		return nil, err
	}
	// This lets go test -cover count the confining step.
	confined.Env["GOCOVERDIR"] = os.Getenv("GOCOVERDIR")
	confined.Env["GORACE"] = "atexit_sleep_ms=0"
	process, err := proc.Start(confined)
	if err == nil {
		m.Cleanup(process.Stop)
	}
	return process, err
}

func (m machine) mustStart(box *Box, program proc.Spec) *proc.Process {
	m.Helper()
	process, err := m.start(box, program)
	if err != nil {
		m.Fatal(err)
	}
	return process
}

// output runs a program to its end, and returns the words that it printed.
func (m machine) output(box *Box, program proc.Spec) string {
	m.Helper()
	process := m.mustStart(box, program)
	printed, err := io.ReadAll(process.Stdout)
	if err != nil {
		m.Fatal(err)
	}
	<-process.Exited
	if said := process.Tail(); said != "" {
		m.Log(said)
	}
	return strings.Join(strings.Fields(string(printed)), " ")
}
