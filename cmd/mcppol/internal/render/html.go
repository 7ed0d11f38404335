package render

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/engine"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// pageData is what page.html is filled with.
type pageData struct {
	Report                 *engine.Report
	Outcome, Tone, Version string
	NextSteps, Remarks     []string
	Filters                []pageFilter
	Targets                []targetRow
	Highlights             []highlight
	Sections               []section
	Packages               []packageRow

	Style      template.CSS
	Script     template.JS
	ScriptHash string
}

// targetRow is a target in the table at the top.
type targetRow struct {
	standing
	Name, Command string
	Clauses       []clause
	Packages      []string
	NewTools      []card
	Facets        facets
}

// page writes one self-contained HTML file. Its security policy lets nothing load, and only our own script run.
func page(r *engine.Report, options Options) ([]byte, error) {
	helpers := template.FuncMap{"line": Line, "columns": columnsOf, "definition": definitionOf, "visibleLines": visibleLines, "facets": facetsOf}
	view, err := template.New("page").Funcs(helpers).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	l := layOut(r, bySubject)
	sections := pageSections(r, l)
	scriptSum := sha256.Sum256([]byte(pageScript))
	data := pageData{
		Report:     r,
		Outcome:    outcome(r),
		Tone:       toneOf(r),
		Version:    options.Version,
		NextSteps:  nextSteps(r),
		Remarks:    remarks(r),
		Filters:    filtersOf(r, sections),
		Targets:    targetRows(r, l, sections),
		Highlights: highlightsOf(sections),
		Sections:   sections,
		Packages:   packageRowsOf(r),
		Style:      template.CSS(pageStyle), //nolint:gosec // It is our own file.
		Script:     template.JS(pageScript), //nolint:gosec // It is our own file.
		ScriptHash: base64.StdEncoding.EncodeToString(scriptSum[:]),
	}
	var out bytes.Buffer
	if err := view.Execute(&out, data); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// toneOf names the heading's colour. A first approval is neither good news nor bad.
func toneOf(r *engine.Report) string {
	switch {
	case passesUnmeasured(r):
		return "exit3"
	case strings.HasPrefix(outcome(r), "NEW"):
		return ""
	}
	return fmt.Sprint("exit", r.ExitStatus())
}

// nextSteps returns the commonest remedies of what fails a run.
func nextSteps(r *engine.Report) (steps []string) {
	const most = 2
	for _, e := range entries(r) {
		if r.Review == nil && r.Gate.Fails(e.Finding) {
			steps = append(steps, Line(cmp.Or(e.Remedy, "put it right, or waive it; `mcppol explain "+e.Rule+"` says more")))
		}
	}
	steps = distinct(steps)
	return steps[:min(len(steps), most)]
}

// targetRows lists the servers that changed and the targets that failed before those that simply pass.
func targetRows(r *engine.Report, l layout, sections []section) []targetRow {
	changes, newTools := map[*engine.Target][]clause{}, map[*engine.Target][]card{}
	var notable, removed, passing []targetRow
	for _, server := range l.Servers {
		if changes[server.target] = server.Clauses; server.target == nil {
			removed = append(removed, targetRow{Name: server.Name, Clauses: server.Clauses, Facets: facets{"target": {server.Name}}})
		}
	}
	for _, s := range sections {
		for _, c := range s.Cards {
			if c.topic == aboutNewTool {
				newTools[c.Target] = append(newTools[c.Target], c)
			}
		}
	}
	for i := range r.Targets {
		t := &r.Targets[i]
		row := targetRow{standing: standingOf(r, t, false), Name: Line(t.Title()), Command: Line(commandLine(t)), Clauses: changes[t], NewTools: newTools[t], Facets: facets{}}
		row.Facets.addTarget(t)
		for _, p := range t.Packages {
			row.Packages = append(row.Packages, Line(describePackage(p)))
		}
		if row.Clauses != nil {
			row.Passed = nil
		}
		if simplyPasses(t) && row.Clauses == nil {
			passing = append(passing, row)
		} else {
			notable = append(notable, row)
		}
	}
	return slices.Concat(notable, removed, passing)
}

// pageSections gives the routine changes their rows, since a page can fold them away.
func pageSections(r *engine.Report, l layout) []section {
	reviewed := map[*engine.Finding]bool{}
	for n, s := range l.Sections {
		for i, c := range s.Cards {
			for _, member := range c.Members {
				reviewed[member.Finding] = true
			}
			if s.Routine {
				s.Cards[i].Rows = slices.Concat(c.viewRows(), routineRows(c), c.excuseRows())
				s.Cards[i].isRoutine = true
				// What fails a run is not folded away, however harmless.
				l.Sections[n].Routine = l.Sections[n].Routine && (r.Review != nil || c.Severity == "" || !r.Gate.Fails(c.Finding))
			}
		}
	}
	others := section{Title: "Findings"}
	for _, e := range l.Findings {
		others.Cards = append(others.Cards, findingCard(e, true))
	}
	observed := section{Title: "Observations", Routine: true}
	for _, e := range observations(r) {
		if !reviewed[e.Finding] {
			observed.Cards = append(observed.Cards, findingCard(e, true))
		}
	}
	all := append(slices.Clone(l.Sections), others, observed)
	// An address stays the same from one run to the next, as a finding's id does.
	taken := map[string]int{}
	for _, s := range all {
		for i, c := range s.Cards {
			anchor := "f-" + url.QueryEscape(c.ID)
			if taken[anchor]++; taken[anchor] > 1 {
				anchor += fmt.Sprint("-", taken[anchor])
			}
			s.Cards[i].Anchor = anchor
		}
	}
	return slices.DeleteFunc(all, func(s section) bool { return len(s.Cards) == 0 })
}

// routineRows shows each distinct change of a card's members once.
func routineRows(c card) []row {
	var rows []row
	for _, member := range c.Members {
		rows = append(rows, member.harmlessRows()...)
	}
	var once []row
	for _, same := range groupBy(rows, row.text) {
		once = append(once, same[0])
	}
	return once
}

// columns is a row's two sides, each with what the other lacks marked. Their spans are not yet made visible.
type columns struct {
	// Name holds the steps of a place, between which a line may break.
	Name          []string
	Before, After []span
}

// columnsOf returns nil for a row that is not about a change.
func columnsOf(r row) *columns {
	if r.sides == nil {
		return nil
	}
	c := new(columns)
	if r.sides.name != "" {
		c.Name = strings.Split(Line(strings.TrimSuffix(r.sides.name, ".description")), ".")
	}
	compared := []span{{Text: r.sides.after}}
	if r.sides.before != "" {
		compared = folded(compareWords(r.sides.before, r.sides.after, wordOfProse()))
	}
	// Where text was only added, the new side says it all.
	hasLoss := slices.ContainsFunc(compared, func(s span) bool { return s.Mark == deleted })
	for _, s := range compared {
		if s.Mark != inserted && hasLoss {
			c.Before = append(c.Before, s)
		}
		if s.Mark != deleted {
			c.After = append(c.After, s)
		}
	}
	return c
}

// folded marks the middle of each long stretch of unchanged text, which a page shows on request.
func folded(compared []span) (spans []span) {
	const context, shortest = 80, 320
	for _, s := range compared {
		text := []rune(s.Text)
		if s.Mark != "" || len(text) < shortest {
			spans = append(spans, s)
			continue
		}
		start, end := context, len(text)-context
		for start > 0 && text[start] != ' ' {
			start--
		}
		for end < len(text) && text[end-1] != ' ' {
			end++
		}
		spans = append(spans, span{Text: string(text[:start])}, span{Mark: "fold", Text: string(text[start:end])}, span{Text: string(text[end:])})
	}
	return spans
}

// definitionOf returns the indented JSON of the new tool that a card introduces, or "".
func definitionOf(c card) string {
	if c.topic != aboutNewTool {
		return ""
	}
	// Indenting a deeply nested value multiplies its size.
	const deepest = 40
	depth := 0
	for decoder := jsontext.NewDecoder(bytes.NewReader(c.Actual)); depth <= deepest; depth = max(depth, decoder.StackDepth()) {
		if _, err := decoder.ReadToken(); err != nil {
			break
		}
	}
	definition := jsontext.Value(slices.Clone(c.Actual))
	if depth > deepest || definition.Indent(jsontext.WithIndent("  ")) != nil {
		return spaced(string(c.Actual))
	}
	return string(definition)
}

// visibleLines splits a text at its line breaks, which a page can show as they are.
func visibleLines(text string) []string {
	all := strings.Split(text, "\n")
	for i := range all {
		all[i] = Line(all[i])
	}
	return all
}
