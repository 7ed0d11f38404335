package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// repository is the root of the checkout, and bin holds mcppol and the fixtures as real programs.
var repository, bin string

// buildFlags gains -race when the tests have it.
var buildFlags []string

func TestMain(m *testing.M) {
	repository, _ = filepath.Abs("../..")
	bin, _ = os.MkdirTemp("", "mcppol-test-")
	status := m.Run()
	_ = os.RemoveAll(bin)
	os.Exit(status)
}

var build = sync.OnceValue(func() error {
	for _, args := range [][]string{append(buildFlags, "./cmd/mcppol"), {"./fixtures/server", "./fixtures/host", "./fixtures/rogue", "./fixtures/partial", "./fixtures/protected", "./fixtures/scripted"}} {
		cmd := exec.Command("go", append([]string{"build", "-o", bin}, args...)...)
		cmd.Dir = repository
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
	}
	return nil
})

func program(t testing.TB, name string) string {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(bin, name)
}

// sandbox is a folder to run mcppol in, with an environment of its own.
type sandbox struct {
	testing.TB
	dir string
	env []string
}

func newSandbox(t testing.TB) *sandbox {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Dir(program(t, "mcppol")) + string(filepath.ListSeparator) + os.Getenv("PATH")
	return &sandbox{t, dir, []string{"PATH=" + path, "HOME=" + dir, "GORACE=atexit_sleep_ms=0 halt_on_error=1"}}
}

func (s *sandbox) write(name, text string) {
	s.Helper()
	path := filepath.Join(s.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		s.Fatal(err)
	}
}

func (s *sandbox) read(name string) string {
	s.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(s.dir, name)
	}
	text, err := os.ReadFile(name)
	if err != nil {
		s.Fatal(err)
	}
	return string(text)
}

func (s *sandbox) command(name string, args ...string) *exec.Cmd {
	if !strings.Contains(name, "/") {
		name = program(s, name)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

type result struct {
	status         int
	stdout, stderr string
}

func (s *sandbox) run(args ...string) result {
	s.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command("mcppol", args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.Fatal(err)
	}
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// must runs mcppol, and demands an exit status.
func (s *sandbox) must(status int, args ...string) result {
	s.Helper()
	r := s.run(args...)
	if r.status != status {
		s.Fatalf("mcppol %q: exit status %d, want %d\n%.3000s\n%.3000s", args, r.status, status, r.stdout, r.stderr)
	}
	return r
}

// check evaluates one target, and returns one of its checks.
func (s *sandbox) check(id string, args ...string) engine.Check {
	s.Helper()
	r := s.run(append([]string{"eval", "--format", "json"}, args...)...)
	var report engine.Report
	if err := schemas.Unmarshal("the report", []byte(r.stdout), &report); err != nil {
		s.Fatalf("%v\n%s", err, r.stderr)
	}
	if r.status != report.ExitStatus() {
		s.Errorf("exit status %d, and the report says %d", r.status, report.ExitStatus())
	}
	for _, c := range report.Targets[0].Checks {
		if c.ID == id {
			return c
		}
	}
	s.Fatalf("no check %s in %s", id, r.stdout)
	return engine.Check{}
}

// serve starts a fixture that prints its URL, and returns that.
func serve(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(cmd.Process.Kill(), cmd.Wait()) })
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(url)
}

func summarise(findings []engine.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, strings.TrimSpace(f.Rule+" "+f.Subject+" "+f.Path))
	}
	return lines
}
