package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine"
)

// statusWords holds the word for each exit status.
var statusWords = []string{"PASS", "FAIL", "ERROR", "NOT MEASURED"}

// outcome sums a report up in one line.
func outcome(r *engine.Report) string {
	if r.Review != nil {
		return reviewOutcome(r)
	}
	counts := map[string]int{"in error": countVerdicts(r, engine.Error)}
	tolerated := "below " + Line(r.Gate.FailOn)
	for _, f := range r.Findings() {
		switch {
		case f.Waiver != nil:
			counts["waived"]++
		case f.WarnUntil != "":
			counts["only warned of"]++
		case r.Gate.Fails(f):
			counts[f.Severity]++
		default:
			counts[tolerated]++
		}
	}
	var clauses []string
	for _, what := range slices.Concat([]string{"in error"}, severities, []string{tolerated, "only warned of", "waived"}) {
		if counts[what] > 0 {
			clauses = append(clauses, fmt.Sprintf("%d %s", counts[what], what))
		}
	}
	found := cmp.Or(strings.Join(clauses, ", "), "no findings")
	status := r.ExitStatus()
	word := statusWords[status]
	if passesUnmeasured(r) {
		word = "NOTHING MEASURED"
	}
	return fmt.Sprintf("%s: %s in %s (exit status %d)", word, found, Count(len(r.Targets), "target"), status)
}

// passesUnmeasured reports whether a run passes only because skips are allowed.
func passesUnmeasured(r *engine.Report) bool {
	return r.Review == nil && r.ExitStatus() == 0 && countVerdicts(r, engine.Refuted)+countVerdicts(r, engine.Confirmed) == 0 && countVerdicts(r, engine.Skip) > 0
}

// reviewOutcome names no exit status, since `approve` prints a review and succeeds.
func reviewOutcome(r *engine.Report) string {
	if failures := countVerdicts(r, engine.Error); failures > 0 {
		return "ERROR: the review is incomplete, with " + Count(failures, "check") + " in error"
	}
	if !r.Review.Differs {
		return "SAME: there is nothing to review"
	}
	isAdded := addedServers(r)
	changed := 0
	for _, t := range r.Targets {
		hasChanges := slices.ContainsFunc(t.Checks, func(c engine.Check) bool { return len(c.Findings)+len(c.Observations) > 0 })
		if hasChanges && !isAdded[t.Name] {
			changed++
		}
	}
	var clauses []string
	say := func(n int, how string) {
		if n > 0 {
			clauses = append(clauses, Count(n, "server")+" "+how)
		}
	}
	say(changed, "changed")
	say(len(r.Review.Added), "added")
	say(len(r.Review.Removed), "removed")
	if len(clauses) == 1 && len(r.Review.Added) > 0 {
		return "NEW: " + clauses[0]
	}
	return "DIFFERENT: " + cmp.Or(strings.Join(clauses, ", "), "the locks differ, but not in what a server runs or says")
}

func countVerdicts(r *engine.Report, verdict engine.Verdict) int {
	count := 0
	for _, t := range r.Targets {
		for _, c := range t.Checks {
			if c.Verdict == verdict {
				count++
			}
		}
	}
	return count
}

// grounds says in one line why a check has its verdict.
func grounds(c engine.Check) string {
	var parts []string
	if c.Reason != "" {
		parts = append(parts, c.Reason)
	}
	if len(c.Findings) > 0 {
		parts = append(parts, Count(len(c.Findings), "finding"))
	}
	if len(c.Compared) > 0 {
		parts = append(parts, "compared "+strings.Join(c.Compared, ", "))
	}
	if c.Unmeasured != "" {
		parts = append(parts, "not all was measured: "+c.Unmeasured)
	}
	return Line(strings.Join(parts, "; "))
}

// remarks returns what an auditor should know beyond the verdicts.
func remarks(r *engine.Report) []string {
	var all []string
	for _, gap := range sharedGaps(r) {
		all = append(all, "not measured: "+gap)
	}
	for _, note := range r.Notes {
		all = append(all, "note: "+note)
	}
	for _, w := range r.Waivers {
		// A review judges only some rules, so it cannot tell that a waiver is unused.
		if w.Status != "used" && r.Review == nil {
			all = append(all, fmt.Sprintf("%s waiver: %s (%s, until %s)", w.Status, w.At, w.Reason, w.Expires))
		}
	}
	// The first policy is always the built-in checks.
	for _, p := range r.Policies[min(1, len(r.Policies)):] {
		remark := "policy: " + p.Name + " " + p.Digest
		if p.Pinned {
			remark += " (pinned)"
		}
		all = append(all, remark)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		all = append(all, "parameter: "+name+" = "+spaced(string(r.Params[name])))
	}
	if r.Shard != nil {
		all = append(all, fmt.Sprintf("shard %d/%d: `mcppol merge` joins them", r.Shard.Index, r.Shard.Count))
	}
	for i := range all {
		all[i] = Line(all[i])
	}
	return all
}

// sharedGaps says once what is said of several targets, with all their names.
func sharedGaps(r *engine.Report) (gaps []string) {
	type gap struct {
		// around is the text before and after the target's name.
		around [2]string
		target *engine.Target
	}
	var named []gap
	isNamed := map[string]bool{}
	for i := range r.Targets {
		t := &r.Targets[i]
		for _, text := range r.GapsOf(t) {
			if after, is := strings.CutPrefix(text, t.Title()); is && strings.IndexAny(after, ": ") == 0 {
				named, isNamed[text] = append(named, gap{[2]string{"", after}, t}), true
			} else if before, is := strings.CutSuffix(text, " "+t.Title()); is {
				named, isNamed[text] = append(named, gap{[2]string{before + " ", ""}, t}), true
			}
		}
	}
	for _, same := range groupBy(named, func(g gap) [2]string { return g.around }) {
		var all standing
		for _, g := range same {
			all.Targets = append(all.Targets, g.target)
		}
		gaps = append(gaps, same[0].around[0]+all.Who()+same[0].around[1])
	}
	return append(gaps, slices.DeleteFunc(r.Gaps(), func(text string) bool { return isNamed[text] })...)
}
