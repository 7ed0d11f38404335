package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"mcppol.dev/mcppol/engine"
)

const folder = "dossier privé/"

// everyKindOfFile writes one of each file that mcppol reads, and returns the arguments that read it.
func everyKindOfFile(s *sandbox) map[string][]string {
	for name, text := range map[string]string{
		"live.json":     "{\"tools\": [\n{\"name\": \"résumé\"},\n{\"name\": \"run\", \"inputSchema\": {\"properties\": {\"command\": {}}}}]}\n",
		"declared.json": "{\"tools\": [\n{\"name\": \"résumé\"}]}\n",
		"mcppol.cue":    "// é\ndiscover: false\nservers: a: {live: \"live.json\", declared: \"declared.json\"}\n",
		"mcppol.yaml":   "# é\ndiscover: false\nservers:\n  a:\n    live: live.json\n    declared: declared.json\n",
		"mcp.json":      "{\n// é\n\"mcpServers\": {\"a\": {\"command\": \"sh\", \"args\": [\"-c\", \"server $CHOSEN\"], \"envFile\": \"vars.env\"}}}\n",
		"vars.env":      "CHOSEN=fixed\n# é\n",
		"config.toml":   "[mcp_servers.a]\n# é\ncommand = \"server\"\nargs = [\"fixed\"]\n",
		"profile.cue":   "// é\ncommand: [\"host\", \"minimal\", \"launch\", \"{config}\"]\n",
	} {
		s.write(folder+name, text)
	}
	live := []string{"--name", "a", "--live", folder + "live.json"}
	s.must(0, "policy", "init", folder+"policy")
	s.must(0, "approve", "--name", "a", "--live", folder+"declared.json", "--lock", folder+"lock.json")
	s.must(0, "collect", "--config", folder+"mcppol.cue", "--output", folder+"facts.json")
	s.must(1, "eval", "--config", folder+"mcppol.cue", "--output", folder+"report.json")
	config := func(name string) []string { return []string{"eval", "--trust-config", "--config", folder + name} }
	unlocked := func(name string) []string {
		s.write(folder+name+".cue", `lock: false, discover: false, include: ["`+name+`"]`)
		return config(name + ".cue")
	}
	return map[string][]string{
		"live.json": config("mcppol.cue"), "declared.json": config("mcppol.cue"), "mcppol.cue": config("mcppol.cue"), "mcppol.yaml": config("mcppol.yaml"),
		"mcp.json": unlocked("mcp.json"), "vars.env": unlocked("mcp.json"), "config.toml": unlocked("config.toml"),
		"profile.cue":               {"eval", "--host", folder + "profile.cue"},
		"lock.json":                 append([]string{"eval", "--lock", folder + "lock.json"}, live...),
		"policy/rules.cue":          append([]string{"eval", "--policy", folder + "policy"}, live...),
		"policy/cue.mod/module.cue": append([]string{"eval", "--policy", folder + "policy"}, live...),
		"facts.json":                {"eval", "--facts", folder + "facts.json"},
		"report.json":               {"merge", folder + "report.json"},
	}
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	for name, args := range everyKindOfFile(s) {
		clean, want := s.read(folder+name), s.run(args...)
		if want.status == 2 {
			t.Fatalf("%s: %+v", name, want)
		}
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
		for variant, text := range map[string]string{"BOM": "\ufeff" + clean, "CRLF": crlf, "CR": strings.ReplaceAll(clean, "\n", "\r"), "UTF-16LE": little, "UTF-16BE": big} {
			s.write(folder+name, text)
			if diff := cmp.Diff(want, s.run(args...), cmp.AllowUnexported(result{})); diff != "" {
				t.Errorf("%s as %s: %s", name, variant, diff)
			}
		}
		s.write(folder+name, clean)
	}
}

func TestBadFilesNameTheirCause(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	for name, args := range everyKindOfFile(s) {
		clean := s.read(folder + name)
		bad := map[string]string{"caf\xe9": ":1: is not UTF-8"}
		if strings.HasSuffix(name, ".json") {
			bad[""], bad[clean[:len(clean)-8]], bad["<!doctype html>\n<title>Sign in</title>"] = ":1: is empty", `:\d+: .*cut off`, ":1: is HTML"
		}
		if name == "live.json" || name == "declared.json" {
			bad["{\n\"tools\": 5}"], bad[`{"mcpServers": {}}`], bad[`{"tools": [{}]}`] = `:2: "tools" must be a list`, ":1: is the wrong kind of file", `:1: an entry of "tools" has no "name"`
		}
		for text, cause := range bad {
			s.write(folder+name, text)
			if r := s.run(args...); r.status != 2 || !regexp.MustCompile(regexp.QuoteMeta(name)+cause).MatchString(r.stdout+r.stderr) {
				t.Errorf("%s as %.30q: %+v", name, text, r)
			}
		}
		s.write(folder+name, clean)
	}
}

func TestBundlesAndLimits(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	zipped := func(manifest string) string {
		var archive bytes.Buffer
		writer := zip.NewWriter(&archive)
		entry, _ := writer.Create("manifest.json")
		if _, err := io.WriteString(entry, manifest); errors.Join(err, writer.Close()) != nil {
			t.Fatal(err)
		}
		return archive.String()
	}
	s.write("live.json", `{"tools": [{"name": "read"}]}`)
	s.write("signed.mcpb", zipped(`{"manifest_version": "0.3", "tools": []}`)+"MCPB_SIG_V1 a signature follows")
	if diff := cmp.Diff([]string{"undeclared-tool read"}, summarise(s.check(divergence, "--live", "live.json", "--declared", "signed.mcpb").Findings)); diff != "" {
		t.Error(diff)
	}
	for text, cause := range map[string]string{
		zipped(strings.Repeat(" ", 65<<20)): "manifest.json: is over the limit of 64 MiB",
		zipped("{}")[:40]:                   "is not a usable .mcpb bundle",
		strings.Repeat(" ", 65<<20):         "is over the limit of 64 MiB",
		strings.Repeat("[", 1<<20):          "deeper than the limit of 512 levels",
		fmt.Sprintf(`{"tools": [%s"z"]}`, strings.Repeat(`"a",`, 100_000)): "more than the limit of 100000 entries",
	} {
		s.write("declared", text)
		if got := s.check(divergence, "--live", "live.json", "--declared", "declared"); got.Verdict != engine.Error || !strings.Contains(got.Reason, cause) {
			t.Errorf("want %q, got %s: %s", cause, got.Verdict, got.Reason)
		}
	}
}
