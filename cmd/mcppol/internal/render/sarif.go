package render

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

type object = map[string]any

// maxResults is GitHub's limit for one run.
const maxResults = 25_000

var (
	securitySeverity = map[string]string{"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0"}
	levels           = map[string]string{"critical": "error", "high": "error", "medium": "warning", "low": "note"}
	// SARIF text may hold links, as [text](target).
	unlinked = strings.NewReplacer("](", `\](`)
)

func sarifText(text string) object { return object{"text": unlinked.Replace(text)} }

// sarif follows what GitHub code scanning demands. It opens an alert for a suppressed result, so waived findings are left out.
func sarif(r *engine.Report, options Options) ([]byte, error) {
	rules, results, notifications := []object{}, []object{}, []object{}
	for _, rule := range r.Rules {
		details := cmp.Or(rule.Details, rule.Summary)
		rules = append(rules, object{
			"id": rule.ID, "shortDescription": sarifText(shorten(Line(rule.Summary), 1000)), "fullDescription": sarifText(shorten(Line(details), 1000)),
			"help": sarifText(Line(strings.TrimSpace(details + " " + rule.Remedy))), "defaultConfiguration": object{"level": levels[rule.Severity]},
			"properties": object{"security-severity": securitySeverity[rule.Severity], "tags": []string{"security", rule.Check}},
		})
	}
	repository := findRepository()
	for _, e := range slices.DeleteFunc(entries(r), func(e entry) bool { return e.Waiver != nil }) {
		if len(results) == maxResults {
			break
		}
		message := append([]string{e.Title() + ": " + Line(e.Message)}, lines(e.Rows(false), unpainted)...)
		results = append(results, object{
			"ruleId": e.Rule, "level": levels[e.Severity], "message": sarifText(strings.Join(message, "\n")),
			"locations": []object{repository.anchor(e, options.Anchor)}, "partialFingerprints": object{"primaryLocationLineHash": e.ID},
		})
	}
	notify := func(level, text string) {
		notifications = append(notifications, object{"level": level, "message": sarifText(Line(text))})
	}
	successful := len(r.Gaps()) == 0
	for _, t := range r.Targets {
		for _, c := range t.Checks {
			if level := map[engine.Verdict]string{engine.Error: "error", engine.Skip: "warning"}[c.Verdict]; level != "" {
				notify(level, t.Name+": "+c.ID+" is "+string(c.Verdict)+": "+c.Reason)
				successful = successful && c.Verdict != engine.Error
			}
		}
	}
	for _, remark := range remarks(r) {
		notify("note", remark)
	}
	return schemas.Marshal(object{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []object{{
		"tool":        object{"driver": object{"name": "mcppol", "version": options.Version, "rules": rules}},
		"invocations": []object{{"executionSuccessful": successful, "exitCode": r.ExitStatus(), "toolExecutionNotifications": notifications}},
		"results":     results,
	}}})
}

// repository finds the paths that files have in the repository around the working directory.
type repository struct {
	root  string
	paths map[string]string
}

func findRepository() *repository {
	start, _ := os.Getwd()
	start, _ = filepath.EvalSymlinks(start)
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return &repository{dir, map[string]string{}}
		}
	}
	return &repository{start, map[string]string{}}
}

// path returns "" for anything but a regular file in the repository.
func (r *repository) path(source string) string {
	if _, known := r.paths[source]; !known {
		absolute, _ := filepath.Abs(source)
		resolved, _ := filepath.EvalSymlinks(absolute)
		inside, err := filepath.Rel(r.root, resolved)
		if r.paths[source] = ""; err == nil && filepath.IsLocal(inside) {
			if info, err := os.Stat(resolved); err == nil && info.Mode().IsRegular() {
				r.paths[source] = filepath.ToSlash(inside)
			}
		}
	}
	return r.paths[source]
}

var workflow = regexp.MustCompile(`\.github/workflows/[^@]+`)

// anchor prefers the side that a pull request can have changed, since GitHub shows alerts only on changed lines.
func (r *repository) anchor(e entry, fallback string) object {
	candidates := []schemas.Location{e.ExpectedAt, e.ActualAt, e.Target.Origin, {Source: fallback}}
	if e.ActualAt == e.Target.Origin {
		candidates[0], candidates[1] = candidates[1], candidates[0]
	}
	for _, name := range []string{workflow.FindString(os.Getenv("GITHUB_WORKFLOW_REF")), "mcppol.cue", "mcppol.lock.json", "README.md"} {
		candidates = append(candidates, schemas.Location{Source: filepath.Join(r.root, name)})
	}
	path, line := "mcppol.cue", 1
	if i := slices.IndexFunc(candidates, func(at schemas.Location) bool { return r.path(at.Source) != "" }); i >= 0 {
		path, line = r.path(candidates[i].Source), max(1, candidates[i].Line)
	}
	return object{"physicalLocation": object{
		"artifactLocation": object{"uri": (&url.URL{Path: path}).String()},
		"region":           object{"startLine": line, "endLine": line, "startColumn": 1, "endColumn": 2},
	}}
}
