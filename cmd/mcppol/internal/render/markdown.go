package render

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine"
)

// A GitHub comment holds 65,536 characters. These budgets are in bytes, and leave room for headings and notices.
const (
	commentBudget = 61_000
	tableBudget   = 9_000
	remarksBudget = 3_000
	// openBelow is the size up to which a section starts unfolded.
	openBelow = 12_000
)

// comment writes the parts of a Markdown report.
type comment struct {
	Options
	report *engine.Report
}

func markdown(r *engine.Report, options Options) ([]byte, error) {
	m := &comment{Options: options, report: r}
	l := layOut(r, bySubject)
	sections := l.Sections
	if len(l.Findings) > 0 {
		others := section{Title: "Findings"}
		for _, e := range l.Findings {
			others.Cards = append(others.Cards, findingCard(e, options.Full))
		}
		sections = append(sections, others)
	}

	opening := "## mcppol: " + inert(outcome(r)) + "\n\n" + m.serverTable(l.Servers) + highlightList(l.highlights())
	ending := m.verdictTable() + m.remarks()
	room := m.budget(commentBudget) - len(opening) - len(ending)
	tools := newToolList(sections, room)
	return []byte(opening + tools + m.sections(sections, room-len(tools)) + ending), nil
}

func (m *comment) budget(usual int) int {
	if m.Full {
		return math.MaxInt32
	}
	return usual
}

// fit joins pieces until the budget is spent, and then says how many are left out.
func fit(pieces []string, budget int, what string) string {
	var out strings.Builder
	for i, piece := range pieces {
		if out.Len()+len(piece) > budget {
			fmt.Fprintf(&out, "\n\n*Shortened to fit: the other formats have %s.*\n", Count(len(pieces)-i, "more "+what))
			break
		}
		out.WriteString(piece)
	}
	return out.String()
}

func (m *comment) serverTable(servers []serverLine) string {
	if len(servers) == 0 {
		return ""
	}
	var rows []string
	for _, s := range servers {
		rows = append(rows, fmt.Sprintf("| %s | %s |\n", shortCode(s.Name), inert(s.summary())))
	}
	return "| Server | What changed |\n|---|---|\n" + fit(rows, m.budget(tableBudget), "server") + "\n"
}

// newToolList names them all before any room is spent on detail.
func newToolList(sections []section, room int) string {
	var tools []entry
	for _, s := range sections {
		for _, c := range s.Cards {
			if c.topic == aboutNewTool {
				tools = append(tools, c.entry)
			}
		}
	}
	if len(tools) == 0 {
		return ""
	}
	return fmt.Sprintf("<details><summary><b>New tools</b> (%d)</summary>\n%s\n\n</details>\n\n", len(tools), fit(subjectLists(tools), room, "new tool"))
}

func highlightList(highlights []highlight) string {
	if len(highlights) == 0 {
		return ""
	}
	var list strings.Builder
	for i, h := range highlights {
		fmt.Fprintf(&list, "%d. %s: %s\n", i+1, code(h.Title), code(h.Why))
	}
	return "### Read first\n" + list.String() + "\n"
}

// nameList returns a list item that names one target's subjects, with a piece for each.
func nameList(ofTarget []entry) []string {
	subjects := newCard(ofTarget, nil).Subjects
	pieces := make([]string, len(subjects))
	for i, subject := range subjects {
		pieces[i] = ", " + nameCode(subject)
	}
	pieces[0] = "\n- **" + nameCode(ofTarget[0].Target.Title()) + "**:" + strings.TrimPrefix(pieces[0], ",")
	return pieces
}

// sections shares the room: each section may take an equal part of what the smaller ones leave.
func (m *comment) sections(sections []section, room int) string {
	items := make([][]string, len(sections))
	sizes := make([]int, len(sections))
	for i, s := range sections {
		for _, c := range s.Cards {
			item := m.item(c, s.Routine)
			items[i] = append(items[i], item)
			sizes[i] += len(item)
		}
	}
	share := room
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		share = room / (len(sizes) - i)
		if size > share {
			break
		}
		room -= size
	}
	var out strings.Builder
	for i, s := range sections {
		body := strings.Join(items[i], "")
		if sizes[i] > share {
			body = shortened(s.Cards, items[i], share)
		}
		state := ""
		if !s.Routine && len(body) < openBelow {
			state = " open"
		}
		fmt.Fprintf(&out, "<details%s><summary><b>%s</b> (%d)</summary>\n\n%s\n</details>\n\n", state, s.Title, len(s.Cards), body)
	}
	return out.String()
}

// shortened keeps the first items that leave room to name what the others are about.
func shortened(cards []card, items []string, room int) string {
	var everyone []entry
	for _, c := range cards {
		everyone = append(everyone, c.Members...)
	}
	forNames := min(room*2/3, len(strings.Join(subjectLists(everyone), "")))
	var out strings.Builder
	var leftOut []entry
	count := 0
	for i, item := range items {
		if out.Len()+len(item) <= room-forNames {
			out.WriteString(item)
			continue
		}
		leftOut = append(leftOut, cards[i].Members...)
		count++
	}
	fmt.Fprintf(&out, "\n**Shortened to fit: %d of these %d are left out.** The HTML and text reports have them. They are about:\n", count, len(items))
	out.WriteString(fit(subjectLists(leftOut), room-out.Len(), "name"))
	return out.String() + "\n"
}

func subjectLists(all []entry) []string {
	var pieces []string
	for _, ofTarget := range groupBy(all, func(e entry) *engine.Target { return e.Target }) {
		pieces = append(pieces, nameList(ofTarget)...)
	}
	return pieces
}

// item writes a card as an item of a list, with its rows as a list inside it.
func (m *comment) item(c card, routine bool) string {
	var out strings.Builder
	if out.WriteString("- "); !c.Calm {
		fmt.Fprintf(&out, "**%s** %s ", inert(c.Standing()), inert(Line(c.Rule)))
	}
	out.WriteString(shortCode(c.Heading()))
	if c.Summary != "" {
		out.WriteString(": " + code(shorten(c.Summary, longText)))
	}
	if m.report.Review == nil && len(c.Members) == 1 && c.Severity != "" && c.ID != "" {
		out.WriteString(" <sub>id " + inert(Line(c.ID)) + "</sub>")
	}
	rows := c.Rows
	if routine {
		rows = slices.Concat(c.viewRows(), c.excuseRows())
	}
	for _, r := range rows {
		out.WriteString("\n  - " + markdownRow(r))
	}
	if len(c.Subjects) > 1 {
		names := make([]string, len(c.Subjects))
		for i, subject := range c.Subjects {
			names[i] = nameCode(subject)
		}
		out.WriteString("\n  - in " + strings.Join(names, ", "))
	}
	if c.ShowsRemedy() {
		out.WriteString("\n  - fix: " + code(Line(c.Remedy)))
	}
	return out.String() + "\n"
}

func (m *comment) verdictTable() string {
	const longestDetail = 400
	// What passes goes last, so that it is what gets cut.
	var rows, passing []string
	for _, s := range standingsOf(m.report, m.Full) {
		var said []string
		if len(s.Passed) > 0 {
			said = append(said, inert(strings.Join(s.Passed, ", "))+": "+passes)
		}
		for _, detail := range s.Details {
			said = append(said, code(shorten(detail, longestDetail)))
		}
		row := fmt.Sprintf("| %s | %s | %s |\n", shortCode(s.Who()), s.Word, strings.Join(said, "<br>"))
		if s.Word == passes {
			passing = append(passing, row)
		} else {
			rows = append(rows, row)
		}
	}
	if rows = append(rows, passing...); len(rows) == 0 {
		return ""
	}
	return "| Target | Result | Grounds |\n|---|---|---|\n" + fit(rows, m.budget(tableBudget), "target") + "\n"
}

func (m *comment) remarks() string {
	var items []string
	for _, remark := range remarks(m.report) {
		items = append(items, "- "+code(shorten(remark, 400))+"\n")
	}
	return fit(items, m.budget(remarksBudget), "remark")
}
