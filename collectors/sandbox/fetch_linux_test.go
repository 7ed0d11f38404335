package sandbox

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"mcppol.dev/mcppol/collectors/proc"
)

// recorder stands in for a runner. It notes each call, and whether that had the test's network, and prints all the notes.
const recorder = `#!/bin/sh
network=offline
[ "$(readlink /proc/self/ns/net)" = "$OUTSIDE" ] && network=online
echo "$network ${0##*/} $*;" >>~/calls
cat ~/calls
`

func TestOfflineRunnersFetchFirst(t *testing.T) {
	m := newMachine(t)
	commands := m.home + "/runners/bin"
	for _, name := range []string{"npx", "npm", "uvx", "uv", "bunx"} {
		Plant(t, commands+"/"+name, recorder)
	}
	outside, err := os.Readlink("/proc/self/ns/net")
	if err != nil {
		t.Fatal(err)
	}
	nothing, err := proc.Find("true", "/", "/usr/bin:/bin")
	if err != nil {
		t.Fatal(err)
	}
	noScripts := " --ignore-scripts --script-shell=" + nothing + " --no-audit --allow-git=none --git=" + nothing + " -- "
	install := "online uv pip install --no-build --system --project=" + tempInside + " --target=" + tempInside + "/fetched "
	for launch, want := range map[string]string{
		"npx -y --script-shell sh notes@1 --port 1":   "online npx --yes=true" + noScripts + "notes@1;",
		"npm exec --package a --package b -- notes":   "online npm exec --package=a --package=b" + noScripts + "true;",
		"uvx -i file:///i --with b notes@1.0 --port":  install + "--index-url=file:///i -- notes==1.0 b;",
		"uv tool run --no-index --from notes[cli] go": install + "--no-index -- notes[cli];",
		"uvx notes@latest":                            install + "-- notes;",
		"npx --not-a-flag notes":                      "",
		"bunx notes":                                  "",
	} {
		box := m.box(Options{Offline: true})
		words := strings.Fields(launch)
		program := m.command(box, commands+"/"+words[0], words[1:]...)
		program.Env["OUTSIDE"] = outside
		run := " offline " + launch + ";"
		m.expect(m.output(box, program), strings.TrimSpace(want+run))
		// Once the server has run, nothing gets the network again.
		m.expect(m.output(box, program), strings.TrimSpace(want+run+run))
	}
}

func TestACacheFlagGetsTheScratchCache(t *testing.T) {
	m := newMachine(t)
	box := m.box(Options{})
	npx := Plant(t, m.project+"/npx", "#!/bin/sh\necho \"$@\"")
	m.expect(m.output(box, m.command(box, npx, "--cache", m.home, "notes@1.0.0")), "--cache "+cacheInside+" notes@1.0.0")
}

func TestAFetchThatFailsOrIsInterruptedStopsTheStart(t *testing.T) {
	m := newMachine(t)
	box := m.box(Options{Offline: true})
	npx := Plant(t, m.project+"/npx", "#!/bin/sh\necho not found; exit 1")
	_, err := m.start(box, m.command(box, npx, "notes"))
	if err == nil || !strings.HasPrefix(err.Error(), "cannot fetch notes before the network is taken away: exit status 1: not found") {
		t.Errorf("got %v", err)
	}

	Plant(t, npx, "#!/bin/sh\nsleep 1000")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := box.Confine(ctx, m.command(box, npx, "notes")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzShebang(f *testing.F) {
	for _, seed := range []string{"", "#!", "#!/bin/sh -e\n", "#! /usr/bin/env -S A=1 node --flag\r\n", "#!env", "\x7fELF"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, command := range parseShebang(line) {
			if command == "" || !strings.HasPrefix(line, "#!") || !strings.Contains(line, command) {
				t.Errorf("%q does not name %q", line, command)
			}
		}
	})
}
