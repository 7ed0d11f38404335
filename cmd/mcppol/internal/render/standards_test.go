package render

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	gosarif "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// shipped returns a file of a module that we depend on.
func shipped(t *testing.T, module, file string) string {
	t.Helper()
	folder, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(folder)), file))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// validator compiles the schema at one address, from texts by their addresses.
func validator(t *testing.T, address string, texts map[string]string) func(document string) error {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for name, text := range texts {
		parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		if err := compiler.AddResource(name, parsed); err != nil {
			t.Fatal(err)
		}
	}
	schema, err := compiler.Compile(address)
	if err != nil {
		t.Fatal(err)
	}
	return func(document string) error {
		parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
		if err != nil {
			return err
		}
		return schema.Validate(parsed)
	}
}

func TestSARIFConformsToItsSchema(t *testing.T) {
	// The module's own validator checks its structs, which would hide a key that they drop. Its schema is one raw string.
	source := shipped(t, "github.com/owenrumney/go-sarif/v3", "pkg/report/v210/sarif/schema.go")
	schema := source[strings.Index(source, "`")+1 : strings.LastIndex(source, "`")]
	validate := validator(t, "sarif.json", map[string]string{"sarif.json": schema})
	upgrade := reviewed(t, listing(t, "testdata/old.json"), listing(t, "testdata/new.json"))
	for _, folder := range []string{".", t.TempDir()} {
		t.Chdir(folder)
		for _, report := range []*engine.Report{fleet(""), fleet("](\u202e <x>"), upgrade, {}} {
			document := rendered(t, "sarif", report, Options{Version: "v1"})
			if err := validate(document); err != nil {
				t.Error(err)
			}
			if _, err := gosarif.FromString(document); err != nil {
				t.Error(err)
			}
		}
	}
	if validate(strings.Replace(rendered(t, "sarif", upgrade, Options{}), `"ruleId"`, `"rule_id"`, 1)) == nil {
		t.Error("the schema accepts an unknown key")
	}
}

func TestSARIFIsUploadedDespiteAnError(t *testing.T) {
	run := gjson.Get(rendered(t, "sarif", fleet(""), Options{}), "runs.0")
	for path, want := range map[string]string{
		"invocations.0.[executionSuccessful,exitCode]":                             `[true,2]`,
		`invocations.0.toolExecutionNotifications.#(level=="error")#.message.text`: `["broken: org is ERROR: it crashed"]`,
		"results.#.[ruleId,level]":                                                 `[["not-measured","error"],["org-new","error"],["org-text","error"],["org-launch","error"],["too-many","note"]]`,
		"tool.driver.rules.#.properties.security-severity":                         `["8.0","8.0"]`,
	} {
		if diff := cmp.Diff(want, run.Get(path).Raw); diff != "" {
			t.Error(path, diff)
		}
	}
}

func TestSARIFNamesOnlyFilesThatExist(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("GITHUB_WORKFLOW_REF", "acme/web/.github/workflows/gate.yml@refs/heads/main")
	// Each file is preferred to those before it.
	for _, c := range []struct{ file, want string }{
		{".git/HEAD", ""},
		{"src/main.go", "src/main.go"},
		{"README.md", "README.md"},
		{".github/workflows/gate.yml", ".github/workflows/gate.yml"},
		{"my anchor", "my%20anchor"},
	} {
		if err := os.MkdirAll(filepath.Dir(c.file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(c.file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		document := rendered(t, "sarif", fleet(""), Options{Anchor: "my anchor"})
		if got := gjson.Get(document, "runs.0.results.0.locations.0.physicalLocation.artifactLocation.uri").Str; got != c.want {
			t.Errorf("with %s: got %q", c.file, got)
		}
	}
}

func TestCycloneDX(t *testing.T) {
	const module, base = "github.com/CycloneDX/cyclonedx-go", "http://cyclonedx.org/schema/"
	validate := validator(t, base+"bom-1.6.schema.json", map[string]string{
		base + "bom-1.6.schema.json":  shipped(t, module, "schema/bom-1.6.schema.json"),
		base + "spdx.schema.json":     shipped(t, module, "schema/spdx.schema.json"),
		base + "jsf-0.82.schema.json": shipped(t, module, "schema/jsf-0.82.schemax.json"),
	})
	report := new(engine.Report)
	add := func(name string, launch schemas.Launch, resolved, digest string) {
		target := engine.Target{Name: name, Label: "web", Launch: &launch}
		for _, p := range runner.Packages(launch) {
			target.Packages = append(target.Packages, engine.Package{Package: p, Resolved: resolved, Digest: digest})
		}
		report.Targets = append(report.Targets, target)
	}
	running := func(line string) schemas.Launch {
		words := strings.Fields(line)
		return schemas.Launch{Command: words[0], Args: words[1:]}
	}
	sha256, sha512 := "sha256:"+strings.Repeat("ab", 32), "sha512-"+strings.Repeat("A", 86)+"=="
	add("latest", running("npx @acme/notes@latest"), "1.2.0", sha512)
	add("exact", running("npx @acme/notes@1.2.0"), "1.2.0", sha512)
	add("range", running("npx notes@^1"), "", "")
	add("python", running("uvx Notes_Server==2.0"), "", "")
	add("image", running("docker run mcp/notes:3"), "3", sha256)
	add("git", running("npx github:acme/notes"), "", "")
	add("local", running("node server.js"), "", "")
	add("remote", schemas.Launch{URL: "https://vendor.example/mcp?key=${KEY}"}, "", "")
	add("again", schemas.Launch{URL: "https://vendor.example/mcp?key=${KEY}"}, "", "")
	add("variable", schemas.Launch{URL: "${NOTES_URL}"}, "", "")

	for _, r := range []*engine.Report{report, fleet(" \u202e[redacted]"), {}} {
		if err := validate(rendered(t, "cyclonedx", r, Options{Version: "v1"})); err != nil {
			t.Error(err)
		}
	}
	matchesFile(t, "inventory.json", rendered(t, "cyclonedx", report, Options{Version: "v1"}))
}

func TestAPackageURLLeavesOutAMaskedUser(t *testing.T) {
	p := engine.Package{Package: schemas.Package{Ecosystem: "pypi", Name: "notes", Registry: "https://[redacted]@r.example/simple"}}
	if got, want := packageURL(p, "1.0"), "pkg:pypi/notes@1.0?repository_url=https:%2F%2Fr.example%2Fsimple"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
