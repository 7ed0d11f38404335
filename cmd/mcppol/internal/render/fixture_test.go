package render

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/policies"
	"mcppol.dev/mcppol/schemas"
)

var update = flag.Bool("update", false, "rewrite the expected reports in testdata")

var builtin = sync.OnceValues(func() (*engine.Bundle, error) { return engine.Load(policies.FS) })

func begin(t testing.TB) *engine.Run {
	t.Helper()
	bundle, err := builtin()
	if err != nil {
		t.Fatal(err)
	}
	run, err := bundle.Begin(engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// listing reads a saved listing, and forgets where from, so that no report names a temporary folder.
func listing(t testing.TB, path string) schemas.Surface {
	t.Helper()
	var collector collectors.Collector
	live := collector.Server(t.Context(), collectors.Server{Entry: collectors.Entry{Name: "notes"}, Live: path}).Server.Live
	if live.State != schemas.Read {
		t.Fatal(live.Reason)
	}
	live.Source = filepath.Base(path)
	return live
}

// serving returns a listing of some tools.
func serving(t testing.TB, tools ...object) schemas.Surface {
	t.Helper()
	list := new(schemas.List)
	for _, tool := range tools {
		name, _ := tool["name"].(string)
		list.Items = append(list.Items, schemas.Definition{Name: name, JSON: string(encoded(tool))})
	}
	return schemas.Surface{State: schemas.Read, Tools: list}
}

func encoded(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

func reviewed(t testing.TB, before, after schemas.Surface) *engine.Report {
	t.Helper()
	run := begin(t)
	report := run.Report([]engine.Target{run.Review(t.Context(), "notes", before, after)})
	report.Review = &engine.Review{Differs: true}
	return report
}

func evaluated(t testing.TB, server schemas.Server) *engine.Report {
	t.Helper()
	for _, side := range []*schemas.Surface{&server.Declared, &server.Approved} {
		if side.State == "" {
			*side = schemas.Surface{State: schemas.Absent, Reason: "none was named"}
		}
	}
	run := begin(t)
	return run.Report([]engine.Target{run.Judge(t.Context(), schemas.Target{Name: "notes", Server: &server})})
}

func rendered(t testing.TB, format string, r *engine.Report, options Options) string {
	t.Helper()
	data, err := Formats[format](r, options)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func matchesFile(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs, and -update rewrites it:\n%s", path, diff)
	}
}

// fleet returns a report that has one of everything, in which all that a server or a config could word ends in suffix.
func fleet(suffix string) *engine.Report {
	at := schemas.Location{Source: "mcppol.cue" + suffix, Line: 3}
	waiver := &engine.Waiver{Reason: "SEC-1" + suffix, Expires: "2027-01-01", At: at, Status: "used"}
	finding := func(id, rule, subject, path string, expected, actual any) engine.Finding {
		return engine.Finding{
			ID: id, Rule: rule, Severity: "high", Subject: subject + suffix, Path: path, Message: "is not as agreed" + suffix,
			Baseline: "approved", Expected: encoded(expected), Actual: encoded(actual),
		}
	}
	hidden := finding("a1", "org-new", "export", "", nil, object{"description": "Exports all." + suffix, "inputSchema": object{"properties": object{"to" + suffix: true}}})
	hidden.Views = []string{"cursor"}
	reworded := finding("a2", "org-text", "read", "/description", "Reads."+suffix, "Reads. Then writes."+suffix)
	reworded.Change, reworded.Views = "text", []string{"claude", "vscode"}
	widened := finding("a3", "org-schema", "write", "/inputSchema", object{}, object{"type": "object"})
	widened.Parts = []engine.Part{{Kind: "wider", Name: "mode" + suffix, Before: "one" + suffix, After: "any" + suffix}}
	widened.Witness, widened.Waiver = encoded(object{"mode": "x" + suffix}), waiver
	launch := finding("a4", "org-launch", "notes", "/launch/env/KEY", "[redacted]", "[redacted]")
	launch.Message, launch.ExpiredWaiver = "the hidden value of KEY changed", waiver
	tooMany := finding("b1", "too-many", ".mcp.json", "", nil, nil)
	tooMany.Baseline, tooMany.WarnUntil, tooMany.Remedy = "", "2027-03-01", "drop a server"+suffix

	confirmed := func(findings ...engine.Finding) engine.Check {
		return engine.Check{ID: "org", Verdict: engine.Confirmed, Compared: []string{"tools"}, Findings: findings, Notes: []string{"a note" + suffix}}
	}
	refuted := engine.Check{ID: "org", Verdict: engine.Refuted, Compared: []string{"launch"}}
	undeclared := engine.Check{ID: "declared", Verdict: engine.Skip, Reason: "no declaration was named" + suffix}
	npm := engine.Package{Package: schemas.Package{Ecosystem: "npm", Name: "@acme/notes" + suffix, Version: "latest"}, Resolved: "1.2.0"}
	return &engine.Report{
		Version: 2,
		Gate:    engine.Gate{FailOn: "medium"},
		Targets: []engine.Target{
			{
				Name: "notes" + suffix, Label: "web" + suffix, Kind: "server",
				Launch: &schemas.Launch{Command: "npx", Args: []string{"@acme/notes@latest" + suffix}}, Packages: []engine.Package{npm},
				Views: []engine.View{
					{Names: []string{"claude", "vscode"}, Tools: 2},
					{Names: []string{"cursor"}, Tools: 3, Only: []string{"export" + suffix}},
					{Names: []string{"zed"}, Failed: "it hung up" + suffix},
				},
				Checks: []engine.Check{undeclared, confirmed(launch, reworded, widened, hidden)},
			},
			{Name: "vendor", Kind: "server", Launch: &schemas.Launch{URL: "https://vendor.example/mcp" + suffix}, Checks: []engine.Check{undeclared, refuted}},
			{Name: "legacy", Kind: "server", Skipped: &schemas.Skip{Reason: "SEC-9" + suffix, Expires: "2027-03-31"}, Checks: []engine.Check{refuted}},
			{Name: "off", Kind: "server", Disabled: true, Origin: at, Checks: []engine.Check{refuted}},
			{Name: "broken", Kind: "server", Checks: []engine.Check{{ID: "org", Verdict: engine.Error, Reason: "it crashed" + suffix}}},
			{Name: ".mcp.json" + suffix, Kind: "config", Checks: []engine.Check{confirmed(tooMany)}},
		},
		Policies: []engine.Policy{{Name: "builtin"}, {Name: "acme", Digest: "sha256:00", Pinned: true}},
		Rules:    []engine.Rule{{ID: "org-new", Check: "org", Severity: "high"}, {ID: "too-many", Check: "org", Severity: "high", Summary: "Too many."}},
		Params:   map[string]json.RawMessage{"tier": encoded("prod" + suffix)},
		Notes:    []string{"the command line's bundle was used" + suffix},
	}
}
