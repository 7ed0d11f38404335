package render

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// mostIDs is how many findings may share a card and still be listed with their ids.
const mostIDs = 6

func (p *printer) grouping() grouping {
	switch {
	case p.Full:
		return byFinding
	case p.givesIDs():
		return keepingIDs
	}
	return bySubject
}

// givesIDs reports whether the reader may need ids. They are for waivers, and two locks are compared without those.
func (p *printer) givesIDs() bool { return p.report.Review == nil || p.Full }

func (p *printer) review(l layout) {
	if len(l.Servers) == 0 {
		return
	}
	const widestAligned = 24
	width := 0
	for _, server := range l.Servers {
		width = max(width, min(utf8.RuneCountInString(server.Name), widestAligned))
	}
	for _, server := range l.Servers {
		padded := server.Name + strings.Repeat(" ", max(0, width-utf8.RuneCountInString(server.Name)))
		p.line("%s  %s", p.paint("bold", padded), server.summary())
	}
	for i, h := range l.highlights() {
		if i == 0 {
			p.line("\n%s", p.paint("heading", "Read first"))
		}
		p.line("%2d. %s  %s", i+1, p.paint("bold", h.Title), h.Why)
	}
	var remedies []string
	isFolded := false
	for _, s := range l.Sections {
		p.line("\n%s", p.paint("heading", s.Title))
		for _, c := range s.Cards {
			p.card(c, s.Routine, p.Full || len(s.Cards) <= foldAbove)
			isFolded = isFolded || s.Routine || p.givesIDs() && len(c.Members) > mostIDs
			if c.Remedy != "" && c.Waiver == nil && p.report.Review == nil {
				remedies = append(remedies, Line(c.Remedy))
			}
		}
	}
	p.line("")
	if isFolded && !p.Full {
		p.line("%s", p.paint("faint", "--full shows each change by itself, with its id."))
	}
	for _, remedy := range distinct(remedies) {
		p.line("fix: %s", remedy)
	}
	if isFolded && !p.Full || len(remedies) > 0 {
		p.line("")
	}
}

func (p *printer) card(c card, routine, showsWhere bool) {
	if c.Calm {
		p.line("%s", p.paint("bold", c.Heading()))
		p.rows("  ", c.Rows...)
		return
	}
	heading := p.heading(c.entry, c.Heading())
	hasIDs := p.givesIDs() && c.Severity != "" && c.ID != ""
	isAlone := len(c.Members) == 1
	switch {
	case isAlone && hasIDs && !p.identified[c.Finding]:
		p.identified[c.Finding] = true
		p.line("%s  %s", heading, p.id(c.entry))
		p.line("  %s", c.Summary)
		if showsWhere && c.ExpectedAt.Line > 0 && !isNull(c.Expected) && !c.isAboutLaunch() {
			p.rows("  ", labelled("approved", "at "+c.ExpectedAt.String()))
		}
	case c.Summary != "":
		p.line("%s  %s", heading, c.Summary)
	default:
		p.line("%s", heading)
	}
	if routine && !p.Full {
		p.rows("  ", slices.Concat(c.viewRows(), c.excuseRows())...)
	} else {
		p.rows("  ", c.Rows...)
	}
	if !isAlone {
		p.members(c, hasIDs)
	}
}

// members names all that a card is about. Only a list of observations is cut short.
func (p *printer) members(c card, hasIDs bool) {
	const mostObserved = 12
	names := c.Subjects
	switch {
	case c.Severity == "" && len(names) > mostObserved && !p.Observations:
		rest := "and " + Count(len(names)-mostObserved, "other") + " that --observations lists"
		names = append(slices.Clone(names[:mostObserved]), rest)
	case hasIDs && len(c.Members) <= mostIDs:
		names = nil
		for _, member := range c.Members {
			names = append(names, member.Subject+" (id "+member.ID+")")
		}
	case len(names) == 1:
		return
	}
	p.rows("  ", listed("in", names))
}
