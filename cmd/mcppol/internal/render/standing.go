package render

import (
	"io/fs"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/policies"
)

// The words for a target or a check. The report's own, such as REFUTED, are for programs.
const (
	passes     = "pass"
	fails      = "fail"
	inError    = "error"
	unmeasured = "not measured"
)

// wordFor says how a check stands. One whose findings are all excused passes.
func wordFor(r *engine.Report, c engine.Check) string {
	switch {
	case c.Verdict == engine.Error:
		return inError
	case slices.ContainsFunc(c.Findings, func(f engine.Finding) bool { return r.Gate.Fails(&f) }):
		return fails
	case c.Verdict == engine.Skip || len(c.Gaps) > 0:
		return unmeasured
	}
	return passes
}

// standing is how one or several targets fared, in a word, and what there is to say beyond that.
type standing struct {
	Word string
	// Passed names the checks of which there is nothing more to say.
	Passed, Details []string
	Targets         []*engine.Target
}

// Who names the targets, or counts them if they are many.
func (s standing) Who() string {
	const mostNamed = 8
	var names []string
	for _, t := range s.Targets[:min(len(s.Targets), mostNamed)] {
		names = append(names, t.Title())
	}
	if len(s.Targets) > mostNamed {
		names = append(names, "and "+Count(len(s.Targets)-mostNamed, "other"))
	}
	return Line(strings.Join(names, ", "))
}

// standingOf leaves out, unless full, what was compared, and a built-in check that had nothing to go on and was not missed.
func standingOf(r *engine.Report, t *engine.Target, full bool) standing {
	s := standing{Targets: []*engine.Target{t}, Details: circumstances(t, full)}
	words := map[string]bool{}
	isMeasured := slices.ContainsFunc(t.Checks, func(c engine.Check) bool { return c.Verdict != engine.Skip })
	isMissed := len(r.GapsOf(t)) > 0 || !isMeasured
	var shown []engine.Check
	for _, c := range t.Checks {
		word := wordFor(r, c)
		words[word] = true
		_, err := fs.Stat(policies.FS, c.ID)
		switch isUnasked := c.Verdict == engine.Skip && err == nil && !isMissed && len(c.Notes) == 0; {
		case r.Review != nil && word != inError, isUnasked && !full:
		case c.Verdict == engine.Refuted && !full && c.Unmeasured == "" && len(c.Notes) == 0:
			s.Passed = append(s.Passed, Line(c.ID))
		default:
			shown = append(shown, c)
		}
	}
	for _, same := range groupBy(shown, func(c engine.Check) string { return wordFor(r, c) + grounds(c) + strings.Join(c.Notes, "\n") }) {
		var ids []string
		for _, c := range same {
			ids = append(ids, c.ID)
		}
		s.Details = append(s.Details, Line(strings.Join(ids, ", "))+": "+wordFor(r, same[0])+": "+grounds(same[0]))
		for _, note := range same[0].Notes {
			s.Details = append(s.Details, Line(note))
		}
	}
	switch {
	case words[inError]:
		s.Word = inError
	case r.Review != nil:
	case words[fails]:
		s.Word = fails
	case t.Disabled:
		s.Word = "disabled"
	case t.Skipped != nil:
		s.Word = "skipped"
	case isMissed:
		s.Word = unmeasured
	default:
		s.Word = passes
	}
	return s
}

// standingsOf gives once what several targets have in common, unless they simply pass. A review lists only what there is to say.
func standingsOf(r *engine.Report, full bool) (all []standing) {
	for i := range r.Targets {
		if s := standingOf(r, &r.Targets[i], full); r.Review == nil || len(s.Details) > 0 {
			all = append(all, s)
		}
	}
	var joined []standing
	for _, same := range groupBy(all, func(s standing) string {
		if s.Details == nil || full || s.Word == fails {
			return "\n" + s.Targets[0].Kind + s.Who()
		}
		return s.Word + strings.Join(slices.Concat(s.Passed, s.Details), "\n")
	}) {
		for _, s := range same[1:] {
			same[0].Targets = append(same[0].Targets, s.Targets...)
		}
		joined = append(joined, same[0])
	}
	return joined
}
