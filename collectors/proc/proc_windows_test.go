package proc

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestMain(m *testing.M) {
	switch os.Getenv("PART") {
	case "":
		os.Exit(m.Run())
	case "echo":
		_ = json.NewEncoder(os.Stdout).Encode(os.Args[1:])
	case "parent":
		child := exec.Command(os.Args[0])
		child.Env, child.Stdout = append(os.Environ(), "PART=child"), os.Stdout
		_ = child.Start()
	case "child":
		_, _ = os.Stdout.WriteString("x")
		time.Sleep(time.Hour)
	}
}

func play(t *testing.T, part, command string, args ...string) *Process {
	p, err := Start(Spec{Command: command, Args: args, Env: map[string]string{"PART": part, "SYSTEMROOT": os.Getenv("SYSTEMROOT")}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p
}

func TestAShimGetsItsArgumentsWhole(t *testing.T) {
	self, _ := os.Executable()
	shim := filepath.Join(t.TempDir(), "a shim.cmd")
	if err := os.WriteFile(shim, []byte(`@"`+self+`" %*`+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	want := []string{"https://a.example/?x=1&y=2", "pkg@^1.2.0", "two words", `C:\a folder\`, "", "a|b>c", "(x)", "-y"}
	var got []string
	p := play(t, "echo", shim, want...)
	err := json.NewDecoder(p.Stdout).Decode(&got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff, err, p.Tail())
	}
}

func TestAnOrphanEndsWithItsJob(t *testing.T) {
	self, _ := os.Executable()
	p := play(t, "parent", self)
	if _, err := p.Stdout.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	<-p.Exited
	p.callOffWatchdog()
	p.callOffWatchdog = func() {}
	// The orphan holds the pipe open for as long as it lives.
	if _, err := io.ReadAll(p.Stdout); err != nil {
		t.Error(err)
	}
}
