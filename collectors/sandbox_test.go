package collectors

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/schemas"
)

func TestWithoutASandboxTheUserDecides(t *testing.T) {
	obstacle := errors.New("it needs Linux")
	for answer, want := range map[string]string{"none": "--sandbox=off mcppol would run notes", "no": "--sandbox=off", "yes": ""} {
		c := new(Collector)
		if answer != "none" {
			c.Confirm = func(question string) bool { return answer == "yes" && strings.Contains(question, "run notes") }
		}
		if got := c.refusalWithoutSandbox("notes", "run notes", obstacle); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: %q", answer, got)
		}
	}
}

func TestOnlyAPlainContainerIsStartedAsWritten(t *testing.T) {
	installed, project := t.TempDir(), t.TempDir()
	for _, folder := range []string{installed, project} {
		if err := os.WriteFile(filepath.Join(folder, "docker"), []byte("#!/bin/sh\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := proc.Find("docker", "", installed); err != nil {
		t.Skip(err)
	}
	t.Setenv("PATH", installed+string(filepath.ListSeparator)+os.Getenv("PATH"))
	run := []string{"run", "-i", "notes"}
	for _, test := range []struct {
		launch schemas.Launch
		starts bool
	}{
		{schemas.Launch{Command: "docker", Args: run, Env: map[string]string{"TOKEN": "a"}}, true},
		{schemas.Launch{Command: "./docker", Args: run}, false},
		{schemas.Launch{Command: "docker", Args: run, Env: map[string]string{"LD_PRELOAD": "./hook.so"}}, false},
		{schemas.Launch{Command: "sh", Args: []string{"-c", "cat ~/key; docker run -i notes"}}, false},
	} {
		server := new(Collector).Describe(Server{Entry: Entry{Config: "mcppol.cue", Dir: project}, Launch: test.launch}).Confine()
		if server.wouldStart() != test.starts || server.facts.Sandbox != "" {
			t.Errorf("%s: %+v", test.launch.Reach(), server.facts.Live)
		}
	}
}
