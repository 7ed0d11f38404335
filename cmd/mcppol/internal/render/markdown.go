package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine"
)

// A GitHub comment holds 65,536 characters. The sections share a little less.
const tableBudget, findingsBudget, remarksBudget = 18_000, 42_000, 3_000

// active matches whatever Markdown, HTML or GitHub's own linking would act on.
var active = regexp.MustCompile("[&<>\\[\\]`|*@\\\\~$#]|:/|\\b_|_\\b|(?i:www)\\.")

func inert(text string) string {
	return active.ReplaceAllStringFunc(text, func(match string) string {
		return fmt.Sprintf("%s&#%d;", match[:len(match)-1], match[len(match)-1])
	})
}

func code(text string) string { return "<code>" + inert(shorten(text, 200)) + "</code>" }

func markdown(r *engine.Report, _ Options) ([]byte, error) {
	var out strings.Builder
	fmt.Fprintf(&out, "## mcppol: %s\n\n", inert(Line(outcome(r))))

	all := entries(r)
	fit(&out, len(all), findingsBudget, "finding", func(i int) string { return "<pre>" + inert(shorten(all[i].block(), 2*longText)) + "</pre>\n\n" })

	// What passes goes last, so that it is what gets cut.
	targets := slices.Clone(r.Targets)
	slices.SortStableFunc(targets, func(a, b engine.Target) int {
		order := map[bool]int{true: 1}
		return order[simplyPasses(&a)] - order[simplyPasses(&b)]
	})
	out.WriteString("| Target | Check | Verdict | Grounds |\n|---|---|---|---|\n")
	fit(&out, len(targets), tableBudget, "target", func(i int) string {
		t, rows := targets[i], ""
		if t.Disabled {
			return fmt.Sprintf("| %s | | disabled | |\n", code(Line(t.Name)))
		}
		for _, c := range t.Checks {
			why := Line(strings.Join(append([]string{grounds(c)}, c.Notes...), "; "))
			rows += fmt.Sprintf("| %s | %s | %s | %s |\n", code(Line(t.Name)), inert(Line(c.ID)), c.Verdict, inert(shorten(why, 400)))
		}
		return rows
	})
	out.WriteString("\n")
	notes := remarks(r)
	fit(&out, len(notes), remarksBudget, "remark", func(i int) string { return "- " + inert(shorten(notes[i], 400)) + "\n" })
	return []byte(out.String()), nil
}

// fit writes pieces until the budget is spent, and then says how many are left out.
func fit(out *strings.Builder, count, budget int, what string, piece func(int) string) {
	for i := range count {
		text := piece(i)
		if budget -= len(text); budget < 0 {
			fmt.Fprintf(out, "\n*Shortened to fit: the other formats have %s more.*\n\n", Count(count-i, what))
			return
		}
		out.WriteString(text)
	}
}
