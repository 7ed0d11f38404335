package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

var (
	today  = time.Date(2027, 3, 1, 23, 59, 0, 0, time.UTC)
	absent = schemas.Surface{State: schemas.Absent, Reason: "it is not there"}
)

func at(source string, line int) schemas.Location {
	return schemas.Location{Source: source, Line: line}
}

// offering returns a listing of tools, each written NAME or NAME=DESCRIPTION.
func offering(tools ...string) schemas.Surface {
	list := &schemas.List{}
	for _, tool := range tools {
		name, description, _ := strings.Cut(tool, "=")
		list.Items = append(list.Items, schemas.Definition{Name: name, JSON: fmt.Sprintf(`{"name":%q,"description":%q}`, name, description)})
	}
	return schemas.Surface{State: schemas.Read, Tools: list}
}

// listed returns a server of the config mcp.json that has neither a declaration nor an approval.
func listed(name string, tools ...string) schemas.Target {
	return schemas.Target{Name: name, Config: "mcp.json", Server: &schemas.Server{Live: offering(tools...), Declared: absent, Approved: absent}}
}

func unreached(name string) schemas.Target {
	target := listed(name)
	target.Server.Live = absent
	return target
}

func facts(targets ...schemas.Target) *schemas.Facts {
	return &schemas.Facts{Version: schemas.Format, Targets: targets}
}

func builtins(t testing.TB) *Bundle {
	t.Helper()
	bundle, err := builtin()
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func begin(t testing.TB, bundle *Bundle) *Run {
	t.Helper()
	run, err := bundle.Begin(Options{})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func evaluate(t testing.TB, bundle *Bundle, document *schemas.Facts, options Options) *Report {
	t.Helper()
	run, err := bundle.Begin(options)
	if err != nil {
		t.Fatal(err)
	}
	var targets []Target
	for _, target := range document.Targets {
		targets = append(targets, run.Judge(t.Context(), target))
	}
	if bundle.JudgesConfigs() {
		for _, config := range ConfigsOf(document) {
			targets = append(targets, run.JudgeConfig(t.Context(), config))
		}
	}
	return run.Report(targets)
}

// outlineOf has a line for each verdict, finding, waiver and gap of a report, and ends with its exit status.
func outlineOf(report *Report) (lines []string) {
	for _, target := range report.Targets {
		for _, check := range target.Checks {
			lines = append(lines, strings.TrimSpace(fmt.Sprint(target.Title(), " ", check.ID, " ", check.Verdict, " ", check.Reason)))
			for _, f := range check.Findings {
				lines = append(lines, outlineOfFinding(f))
			}
		}
	}
	for _, w := range report.Waivers {
		lines = append(lines, "waiver "+w.Reason+": "+w.Status)
	}
	lines = append(lines, report.Gaps()...)
	return append(lines, fmt.Sprint("exit ", report.ExitStatus()))
}

func outlineOfFinding(f Finding) string {
	line := "- " + f.Rule + " " + f.Subject
	if f.Views != nil {
		line += " as " + strings.Join(f.Views, ", ")
	}
	if f.Waiver != nil {
		line += ", waived: " + f.Waiver.Reason
	}
	if f.ExpiredWaiver != nil {
		line += ", once waived: " + f.ExpiredWaiver.Reason
	}
	if f.WarnUntil != "" {
		line += ", warns until " + f.WarnUntil
	}
	return line
}

func wantOutline(t *testing.T, report *Report, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, outlineOf(report)); diff != "" {
		t.Error(diff)
	}
}
