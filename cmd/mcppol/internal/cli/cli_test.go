package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
)

// inFolder moves the test to a new folder. It takes the names and contents of files in turn.
func inFolder(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	writeFiles(t, files...)
}

func writeFiles(t *testing.T, files ...string) {
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(files[i], []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// exits runs a command line, in which a word written as a pair of quotes is empty.
func exits(t *testing.T, status int, line string) (stdout, stderr string) {
	t.Helper()
	args := strings.Fields(line)
	for i := range args {
		args[i] = strings.Trim(args[i], "'")
	}
	var out, errs bytes.Buffer
	if got := run(t.Context(), args, &out, &errs); got != status {
		t.Errorf("%s: exit status %d, want %d\n%s%s", line, got, status, &out, &errs)
	}
	return out.String(), errs.String()
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// prints compares the last line of a command's standard output.
func prints(t *testing.T, status int, line, want string) {
	t.Helper()
	stdout, _ := exits(t, status, line)
	lines := strings.Split(strings.TrimSpace(stdout), "\n")
	same(t, want, lines[len(lines)-1])
}

// printsJSON compares a part of a command's standard output, chosen by a gjson path.
func printsJSON(t *testing.T, status int, line, path, want string) {
	t.Helper()
	stdout, _ := exits(t, status, line)
	if !gjson.Valid(stdout) {
		t.Errorf("%s: printed more than JSON:\n%s", line, stdout)
	}
	same(t, want, gjson.Get(stdout, path+"|@ugly").Raw)
}

const (
	reading   = `{"tools": [{"name": "read"}]}`
	uploading = `{"tools": [{"name": "read"}, {"name": "upload"}]}`
	rulesHit  = "targets.#.checks.#.findings.#.rule|@flatten:{\"deep\":true}"
)

func TestAnUpgradeIsCaughtReviewedAndApproved(t *testing.T) {
	inFolder(t, "mcppol.cue", `servers: notes: live: "notes.json"`, "notes.json", reading)
	prints(t, 1, "approve --dry-run", "this was a dry run, so mcppol.lock.json is as it was")
	prints(t, 0, "approve --lock old.json", "approved 1 server in old.json")
	prints(t, 0, "approve", "approved 1 server in mcppol.lock.json")
	prints(t, 0, "approve", "nothing has changed in 1 server, so mcppol.lock.json is as it was")
	exits(t, 0, "eval --require rug-pull")
	exits(t, 0, "diff old.json")

	writeFiles(t, "notes.json", uploading)
	printsJSON(t, 1, "eval --format json", rulesHit, `["tool-added"]`)
	exits(t, 0, "eval --fail-on critical")
	prints(t, 0, "approve --tool read", "the tools named have not changed in 1 server, so mcppol.lock.json is as it was")
	printsJSON(t, 0, "approve --format json", rulesHit, `["tool-added"]`)
	printsJSON(t, 1, "diff old.json mcppol.lock.json --format json", rulesHit, `["tool-added"]`)
	exits(t, 0, "eval")
}

func TestADryRunThatLacksAServerIsAnError(t *testing.T) {
	inFolder(t, "mcppol.cue", `servers: notes: live: "notes.json", servers: local: command: "notes"`, "notes.json", reading)
	const untrusted = "mcppol: local: the config is not trusted; with --trust-config mcppol would run notes\n"
	_, stderr := exits(t, statusError, "approve --dry-run")
	same(t, untrusted, stderr)
	_, stderr = exits(t, statusUnmeasured, "approve")
	same(t, untrusted, stderr)
	_, stderr = exits(t, statusUnmeasured, "declare --name local")
	same(t, untrusted, stderr)
}

func TestFactsAndReportsAreJudgedLaterAsAtOnce(t *testing.T) {
	inFolder(t, "old.json", reading, "new.json", uploading)
	exits(t, 0, "declare --live old.json -o declared.json")
	exits(t, 0, "collect --live new.json --declared declared.json -o facts.json")
	atOnce, _ := exits(t, 1, "eval --live new.json --declared declared.json -o json=report.json")
	later, _ := exits(t, 1, "eval --facts facts.json")
	merged, _ := exits(t, 1, "merge report.json")
	same(t, []string{atOnce, atOnce}, []string{later, merged})
}

func TestProgressInALogIsALineNowAndThen(t *testing.T) {
	var log strings.Builder
	p := newProgress(&log, 3, false)
	for _, name := range []string{"a", "b", "c"} {
		if name == "b" {
			p.said = p.said.Add(-time.Minute)
		}
		p.done(engine.Target{Name: name})
	}
	same(t, "[2/3] b\n", log.String())
}

func TestWritingAPolicy(t *testing.T) {
	inFolder(t, "notes.json", reading)
	prints(t, 0, "policy init own", "next: mcppol policy test own")
	prints(t, 0, "policy test own", "1 rule passed, 0 failed")
	printsJSON(t, 0, "policy items tool --live notes.json", "#.name", `["read"]`)

	writeFiles(t, "bare.cue", `import "mcppol.dev/rule"

checks: own: rules: bare: rule.#Tool & {severity: "low", message: "m", tool: _, when: tool.name == "x"}`)
	prints(t, 1, "policy test bare.cue", "0 rules passed, 1 failed")
	_, stderr := exits(t, 1, "policy publish bare.cue v1.0.0")
	same(t, "mcppol: not published, since a rule failed its examples\n", stderr)

	for line, want := range map[string]string{"policy list --policy bare.cue": "  bare ", "explain tool-added": "A tool has appeared since the approval."} {
		if stdout, _ := exits(t, 0, line); !strings.Contains(stdout, want) {
			t.Errorf("%s: %q is not in\n%s", line, want, stdout)
		}
	}
}

func TestLoggingOutOfAServerThatWasNeverSignedInTo(t *testing.T) {
	inFolder(t)
	prints(t, 0, "logout --url http://127.0.0.1:1/mcp", "there was no stored token for http://127.0.0.1:1/mcp")
}

func TestNoFlagIsIgnored(t *testing.T) {
	inFolder(t, ".mcp.json", `{"mcpServers": {"notes": {"command": "notes"}}}`, "notes.json", reading, "facts.json", `{"version": 2, "targets": [{"name": "a", "disabled": true}]}`)
	for line, want := range map[string]string{
		"eval notes":                                        "a server's command goes after --, as in `mcppol eval -- node server.js`, and a config after --config",
		"login https://notes.example":                       "a server's address goes after --url, as in `mcppol login --url https://notes.example/mcp`",
		"eval --sandbox offline -- notes":                   "write --sandbox=offline, with an equals sign",
		"eval --sandbox-read . -- notes":                    "--sandbox-read and --sandbox-write confine nothing by themselves; add --sandbox",
		"eval --live notes.json --config x":                 "give one target, and not both --live and --config",
		"eval --lock '' --live notes.json":                  "the value after --lock is empty",
		"eval --config ''":                                  "the value after --config is empty",
		"eval -- ''":                                        "the value after -- is empty",
		"eval --label '' --live notes.json":                 "the value after --label is empty",
		"eval --header a:b -- notes":                        "--header needs --url",
		"eval --as zed --facts facts.json":                  "--as needs a server to list",
		"eval --jobs 0 --live notes.json":                   "--jobs and --timeout must be more than 0",
		"eval --pass-env A=b -- notes":                      "--pass-env needs just the NAME of a variable of mcppol's own",
		"eval --sandbox=no -- notes":                        "--sandbox=no: write --sandbox, --sandbox=offline or --sandbox=off",
		"eval --url x --header a":                           "--header needs 'Name: value'",
		"eval --url x --oauth-client-id ${NOT_SET}":         "--oauth-client-id needs the variable NOT_SET, which is not set",
		"eval --host-cmd editor --env NAME":                 "--env needs NAME=value; a server may also be given just a NAME of mcppol's own environment",
		"eval --live notes.json -o a -o ./a":                "two formats would go to the same place; give each its own --output FORMAT=FILE",
		"eval --lve notes.json":                             "unknown flag: --lve; see `mcppol eval --help`",
		"version --log-level loud":                          `--log-level "loud": use debug, info, warn, error or off`,
		"approve --prune --live notes.json":                 "--prune needs a config that can be read whole, to tell which servers are gone",
		"approve --live notes.json -o notes.json":           "--output notes.json: would replace notes.json, which this run reads; choose another file",
		"collect --facts facts.json --name a -o facts.json": "--output facts.json: would replace facts.json, which this run reads; choose another file",
		"diff":                    "name the old lock or --base GIT_REF, and then at most the new lock",
		"diff --base ''":          "the value after --base is empty",
		"policy items":            "name a rule, or a kind of item such as tool or arg",
		"login --live notes.json": "login needs a remote server: give --url, or an entry that has a url",
		"eval": "no target was given, and there is no mcppol.cue here; `mcppol init` writes one\n" +
			"mcppol: to see what its servers would run: mcppol eval --config .mcp.json\n" +
			"mcppol: to start them too: mcppol eval --config .mcp.json --trust-config",
	} {
		stdout, stderr := exits(t, statusError, line)
		same(t, "mcppol: "+want+"\n", stdout+stderr)
	}
}

func TestWhereEachFormatGoes(t *testing.T) {
	for _, c := range []struct{ formats, outputs, want string }{
		{want: "text=-"},
		{formats: "json", want: "json=-"},
		{outputs: "r.sarif r.cdx.json r.log", want: "sarif=r.sarif cyclonedx=r.cdx.json text=r.log"},
		{outputs: "html=page", want: "html=page text=-"},
		{outputs: "json=-", want: "json=-"},
		{formats: "junit markdown", outputs: "a=b.txt", want: "junit=a=b.txt markdown=-"},
	} {
		flags := outputFlags{formats: strings.Fields(c.formats), outputs: strings.Fields(c.outputs)}
		if err := flags.parse(); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, d := range flags.destinations {
			got = append(got, d.format+"="+d.path)
		}
		same(t, c.want, strings.Join(got, " "))
	}
}

func TestServerFlags(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	flags := serverFlags{as: []string{"claude,zed", "codex"}, signIn: collectors.SignIn{ClientSecret: "${SECRET}"}}
	got, err := flags.settings()
	if err != nil {
		t.Fatal(err)
	}
	same(t, gate.ServerSettings{As: []string{"claude", "zed", "codex"}, SignIn: collectors.SignIn{ClientSecret: "hunter2"}}, got)
}

func TestAnInterruptedRunReportsNothing(t *testing.T) {
	inFolder(t, "notes.json", reading)
	ctx, interrupt := context.WithCancelCause(t.Context())
	interrupt(errors.New("interrupted"))
	var output bytes.Buffer
	status := run(ctx, []string{"approve", "--live", "notes.json"}, &output, &output)
	_, err := os.Stat(gate.LockName)
	same(t, []any{statusError, "mcppol: interrupted\n", true}, []any{status, output.String(), errors.Is(err, os.ErrNotExist)})
}

func TestPrintedGuardsKeepTheFlagsThatWereGiven(t *testing.T) {
	inFolder(t, "mcppol.cue", `servers: notes: command: "notes"`)
	config, _ := filepath.Abs("mcppol.cue")
	want := fmt.Sprintf(`["guard","--config",%q,"--policy","hardening","--trust-config","--name","notes"]`, config)
	printsJSON(t, 0, "guard --print claude --trust-config --policy hardening", "mcpServers.notes.args", want)
}

func TestAConfigThatNobodyNamedDoesNotHideTheRules(t *testing.T) {
	inFolder(t, "mcppol.cue", `servers: notes: command: "notes"`)
	want, _ := exits(t, 0, "policy list")
	writeFiles(t, "mcppol.cue", `servers: notes: command: "notes", policies: ["missing"]`)
	got, stderr := exits(t, 0, "policy list")
	same(t, want, got)
	same(t, true, strings.Contains(stderr, "the policies of mcppol.cue are left out"))
	exits(t, statusError, "policy list --config mcppol.cue")
}
