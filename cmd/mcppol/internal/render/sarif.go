package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

type object = map[string]any

// GitHub's limits on one run's results, and on a rule's descriptions.
const (
	maxResults     = 25_000
	maxDescription = 1000
)

var (
	securitySeverity = map[string]string{"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0"}
	levels           = map[string]string{"critical": "error", "high": "error", "medium": "warning", "low": "note"}
)

// sarifText keeps a text from holding links, which SARIF writes as [text](target).
func sarifText(text string) object { return object{"text": strings.ReplaceAll(text, "](", `\](`)} }

// sarif follows what GitHub code scanning demands.
func sarif(r *engine.Report, options Options) ([]byte, error) {
	// GitHub opens an alert even for a suppressed result, so waived findings are left out.
	findings := slices.DeleteFunc(entries(r), func(e entry) bool { return e.Waiver != nil })
	rules := r.Rules
	if unmeasured := unmeasuredEntries(r); len(unmeasured) > 0 {
		findings, rules = append(unmeasured, findings...), append(slices.Clone(rules), notMeasured)
	}
	notifications := sarifNotifications(r)
	if len(findings) > maxResults {
		notifications = append(notifications, notification("warning", fmt.Sprintf("only the first %d of %d findings are given", maxResults, len(findings))))
		findings = findings[:maxResults]
	}
	run := object{
		"tool": object{"driver": object{"name": "mcppol", "version": options.Version, "rules": sarifRules(rules, findings)}},
		"invocations": []object{{
			// GitHub refuses a whole upload that says false. A target that failed is a result of its own.
			"executionSuccessful":        true,
			"exitCode":                   r.ExitStatus(),
			"toolExecutionNotifications": notifications,
		}},
		"results": sarifResults(findings, options.Anchor),
	}
	return schemas.Marshal(object{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []object{run}})
}

// notMeasured stands in for the findings that a run could not make. An upload closes every alert that it lacks, so without this a broken server would look mended.
var notMeasured = engine.Rule{
	ID: "not-measured", Check: "mcppol", Severity: "high", Summary: "A target could not be judged.",
	Details: "Its earlier alerts may be closed although nothing has shown that they are fixed.",
}

// unmeasuredEntries has one for each target that is in error or has a gap.
func unmeasuredEntries(r *engine.Report) (all []entry) {
	for i := range r.Targets {
		t := &r.Targets[i]
		reasons := r.GapsOf(t)
		for _, c := range t.Checks {
			if c.Verdict == engine.Error {
				reasons = append(reasons, c.Reason)
			}
		}
		if len(reasons) > 0 {
			finding := engine.Finding{ID: notMeasured.ID + "/" + t.Name, Rule: notMeasured.ID, Severity: notMeasured.Severity, Subject: t.Name, Message: strings.Join(distinct(reasons), "; ")}
			all = append(all, entry{Target: t, Finding: &finding})
		}
	}
	return all
}

func sarifRules(rules []engine.Rule, findings []entry) []object {
	warns := map[string]bool{}
	for _, e := range findings {
		warns[e.Rule] = warns[e.Rule] || e.WarnUntil != ""
	}
	described := []object{}
	for _, rule := range rules {
		summary := cmp.Or(rule.Summary, rule.ID)
		details := cmp.Or(rule.Details, summary)
		level := levels[rule.Severity]
		properties := object{"security-severity": securitySeverity[rule.Severity], "tags": distinct([]string{"security", rule.Check})}
		if warns[rule.ID] {
			// GitHub fails a pull request by this score, whatever a result's level.
			delete(properties, "security-severity")
			level = "note"
		}
		described = append(described, object{
			"id":                   rule.ID,
			"shortDescription":     sarifText(shorten(Line(summary), maxDescription)),
			"fullDescription":      sarifText(shorten(Line(details), maxDescription)),
			"help":                 sarifText(Line(strings.TrimSpace(details + " " + rule.Remedy))),
			"defaultConfiguration": object{"level": level},
			"properties":           properties,
		})
	}
	return described
}

func sarifResults(findings []entry, anchor string) []object {
	results := []object{}
	repository := findRepository(anchor)
	for _, e := range findings {
		level := levels[e.Severity]
		if e.WarnUntil != "" {
			level = "note"
		}
		// The same finding in two repositories has one id.
		fingerprint := strings.TrimPrefix(e.Target.Label+"/"+e.ID, "/")
		message := append([]string{e.Title() + ": " + Line(e.Message)}, lines(e.evidence(false), unpainted)...)
		results = append(results, object{
			"ruleId":              e.Rule,
			"level":               level,
			"message":             sarifText(strings.Join(message, "\n")),
			"locations":           []object{repository.locate(e)},
			"partialFingerprints": object{"primaryLocationLineHash": fingerprint},
		})
	}
	return results
}

func sarifNotifications(r *engine.Report) []object {
	all := []object{}
	for i := range r.Targets {
		t := &r.Targets[i]
		for _, c := range t.Checks {
			text := fmt.Sprintf("%s: %s is %s: %s", t.Title(), c.ID, c.Verdict, c.Reason)
			switch c.Verdict {
			case engine.Error:
				all = append(all, notification("error", text))
			case engine.Skip:
				all = append(all, notification("warning", text))
			}
		}
		for _, circumstance := range circumstances(t, true) {
			all = append(all, notification("note", t.Title()+": "+circumstance))
		}
	}
	for _, remark := range remarks(r) {
		all = append(all, notification("note", remark))
	}
	return all
}

func notification(level, text string) object {
	return object{"level": level, "message": sarifText(Line(text))}
}
