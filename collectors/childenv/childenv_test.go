package childenv

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// TestMain lets the test program play a host: `host [serve] CONFIG`, `host hang` or `host --version`.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "host" {
		os.Exit(m.Run())
	}
	switch args := os.Args[2:]; {
	case args[0] == "--version":
		fmt.Println("host 1.2.3-beta.1 (test)")
	case args[0] == "hang":
		time.Sleep(time.Minute)
	case len(args) == 1 || args[0] == "serve":
		playHost(args[len(args)-1])
	default:
		os.Exit(4)
	}
}

// playHost hands the shim its entry's variables, one canary inside another value, and a value that only looks minted.
func playHost(config string) {
	text, _ := os.ReadFile(config)
	entry := gjson.GetBytes(text, "mcpServers.probe")
	environ := []string{"WRAPPED=token " + os.Getenv("GITHUB_TOKEN"), "FORGED=" + mint("").Nonce}
	for name, value := range entry.Get("env").Map() {
		environ = append(environ, name+"="+value.Str)
	}
	_ = Shim(strings.TrimPrefix(entry.Get("args.0").Str, ShimFlag), environ, strings.NewReader(""), io.Discard)
}

func probe(t *testing.T, args ...string) *Probe {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return &Probe{
		Command:  append([]string{self, "host"}, args...),
		Timeout:  time.Minute,
		Redactor: new(secret.Redactor),
		Logger:   hclog.NewNullLogger(),
	}
}

func TestOnlyMintedValuesAreKeptOfWhatAHostHandsOn(t *testing.T) {
	guessing := probe(t)
	guessing.Guess = true
	for name, p := range map[string]*Probe{"told where its config is": probe(t, "{config}"), "by guessing": guessing} {
		t.Run(name, func(t *testing.T) {
			temporary := t.TempDir()
			t.Setenv("TMPDIR", temporary)
			p.VersionArgs = []string{"host", "--version"}
			var got schemas.Host
			if err := p.Run(t.Context(), &got); err != nil {
				t.Fatal(err)
			}
			leaked := got.Canaries[slices.IndexFunc(got.Canaries, func(c schemas.Canary) bool { return c.Name == "GITHUB_TOKEN" })]
			want := schemas.Host{
				Reported: true,
				Version:  "1.2.3-beta.1",
				Child: []schemas.Variable{
					{Name: "FORGED", Minted: []string{}},
					{Name: declaredName, Minted: []string{got.Declared.Nonce}},
					{Name: "WRAPPED", Minted: []string{leaked.Nonce}},
				},
				Declared: got.Declared, Canaries: got.Canaries, Evidence: got.Evidence,
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
			if left, _ := os.ReadDir(temporary); len(left) > 0 {
				t.Errorf("%v was left behind", left)
			}
		})
	}
}

func TestWhyNothingWasReported(t *testing.T) {
	hanging, guessing, clashing, escaping := probe(t, "hang"), probe(t, "no"), probe(t), probe(t)
	hanging.Timeout = 100 * time.Millisecond
	guessing.Guess = true
	clashing.Canaries = []string{"HOME"}
	escaping.Files = map[string]any{"~/../x": ""}
	for want, p := range map[string]*Probe{
		"the host ended with exit status 4; --log-level debug shows what it said": probe(t, "no", "such"),
		"the host ran for 100ms without launching it":                             hanging,
		"HOME cannot be both a canary and a setting":                              clashing,
		`the profile's file "../x" is outside the scratch folders`:                escaping,

		"none of " + strings.Join(usualSubcommands, ", ") + " launched it; put {config} in the command, or write a profile": guessing,
	} {
		var facts schemas.Host
		err := p.Run(t.Context(), &facts)
		got := facts.Reason
		if err != nil {
			got = err.Error()
		}
		if got != want || facts.Reported {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAProfilesFilesAreFilledIn(t *testing.T) {
	s, err := newScratch(schemas.Canary{Name: "NAME", Nonce: `a"b`})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.remove() })
	env := map[string]any{"{name}": []any{"{nonce}", true}}
	if err := s.writeFiles(map[string]any{"~/a/config.toml": env, "b.json": env, "c.txt": "{name}={nonce}"}); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"home/a/config.toml": "NAME = ['a\"b', true]\n",
		"project/b.json":     "{\n  \"NAME\": [\n    \"a\\\"b\",\n    true\n  ]\n}\n",
		"project/c.txt":      `NAME=a"b`,
	} {
		if got, err := os.ReadFile(filepath.Join(s.root, path)); string(got) != want {
			t.Errorf("%s: got %q and %v, want %q", path, got, err, want)
		}
	}
}

func TestAHostInstalledByNPM(t *testing.T) {
	dir := t.TempDir()
	script := filepath.Join(dir, "node_modules", "host", "bin", "main.js")
	s := new(scratch)
	s.fill = strings.NewReplacer()
	if err := s.write(script, ""); err != nil {
		t.Fatal(err)
	}
	if err := s.write(filepath.Join(script, "..", "..", "package.json"), `{"version": "4.5.6"}`); err != nil {
		t.Fatal(err)
	}
	p := &Probe{Dir: dir}
	got := []string{packageVersion(script), packageVersion(dir), p.fromAnywhere("node_modules/host/bin/main.js"), p.fromAnywhere("./none.js")}
	if diff := cmp.Diff([]string{"4.5.6", "", script, "./none.js"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheShimReportsNoValueAndThenServes(t *testing.T) {
	report := filepath.Join(t.TempDir(), "report.json")
	var replies bytes.Buffer
	requests := strings.NewReader(`{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}` + "\n")
	if err := Shim(report, []string{"TOKEN=hunter2"}, requests, &replies); err != nil {
		t.Fatal(err)
	}
	written, _ := os.ReadFile(report)
	got := []string{string(written), gjson.Get(replies.String(), "result.tools.#.name").Raw}
	if diff := cmp.Diff([]string{`[{"name":"TOKEN"}]`, `["noop"]`}, got); diff != "" {
		t.Error(diff)
	}
}
