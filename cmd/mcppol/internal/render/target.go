package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcppol.dev/mcppol/engine"
)

// circumstances says why a target was left alone, and who was shown what.
func circumstances(t *engine.Target, full bool) []string {
	var all []string
	if t.Kind == "config" {
		all = append(all, "the servers of this config, judged together")
	}
	if t.Disabled {
		all = append(all, "disabled at "+t.Origin.String()+", and left alone")
	}
	if t.Skipped != nil {
		all = append(all, "skipped until "+t.Skipped.Expires+": "+t.Skipped.Reason)
	}
	for _, view := range t.Views {
		// Views that differ as they were approved to are no news.
		if full || view.Failed != "" || len(t.Views) > 1 && !simplyPasses(t) {
			all = append(all, describeView(view))
		}
	}
	for i := range all {
		all[i] = Line(all[i])
	}
	return all
}

func describeView(view engine.View) string {
	text := "as " + strings.Join(view.Names, ", ") + ": "
	if view.Failed != "" {
		return text + "no listing: " + view.Failed
	}
	text += Count(view.Tools, "tool")
	if len(view.Only) > 0 {
		text += "; other views lack or differ in " + shorten(strings.Join(view.Only, ", "), longText/4)
	}
	return text
}

func hasVerdict(t *engine.Target, verdict engine.Verdict) bool {
	return slices.ContainsFunc(t.Checks, func(c engine.Check) bool { return c.Verdict == verdict })
}

func simplyPasses(t *engine.Target) bool {
	isOrdinary := t.Unreached == "" && t.Skipped == nil && !t.Disabled
	return isOrdinary && hasVerdict(t, engine.Refuted) && !hasVerdict(t, engine.Confirmed) && !hasVerdict(t, engine.Error)
}

// commandLine says how a server is started or reached, or is "".
func commandLine(t *engine.Target) string {
	if t.Launch == nil {
		return ""
	}
	if t.Launch.Command == "" {
		return t.Launch.URL
	}
	words := append([]string{t.Launch.Command}, t.Launch.Args...)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, ` "'`) {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

// describePackage gives a package as its runner would name it, at the version that it resolved to if that is known.
func describePackage(p engine.Package) string {
	if p.Name == "" {
		return "a package that could not be identified: " + p.Unparsed
	}
	text := p.Name
	if version := cmp.Or(p.Resolved, p.Version); version != "" {
		text += "@" + version
	}
	notes := []string{p.Ecosystem}
	if p.Registry != "" {
		notes = append(notes, "from "+p.Registry)
	}
	if !p.Pinned {
		notes = append(notes, "version not fixed")
	}
	return fmt.Sprintf("%s (%s)", text, strings.Join(notes, ", "))
}
