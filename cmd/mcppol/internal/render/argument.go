package render

import (
	"cmp"
	"strings"

	"mcppol.dev/mcppol/engine"
)

// argumentPoints has one point for each part of a finding that allows more, or may.
func (e entry) argumentPoints(full bool) []point {
	var points []point
	witnessed := false
	isRemoved := map[string]bool{}
	for _, part := range e.Parts {
		isRemoved[part.Name] = isRemoved[part.Name] || part.Kind == "removed"
	}
	for _, part := range e.Parts {
		if !allowsMore(part) {
			continue
		}
		p := point{entry: e, topic: aboutArguments, rows: []row{partRow(part)}}
		if part.Kind == "optional" && isRemoved[part.Name] {
			p.rows[0] = labelled("removed", part.Name+", which was required")
		}
		// The witness is a whole call, and so differs between tools that changed alike.
		p.key = part.Kind + p.rows[0].text()
		p.rows[0].risk = risk{takesMore, "takes more: " + part.Name}
		if runsCode().MatchString(part.Name) && part.Kind != "optional" {
			p.rows[0].risk = risk{freeCode, "takes more free-form " + part.Name}
		}
		p.rows = append(p.rows, witnessRows(part.Witness, full)...)
		if part.Kind == "default" || part.Kind == "header" {
			p.topic, p.rows[0].risk = aboutDefaults, risk{otherDefault, "has another " + part.Kind + ": " + part.Name}
		}
		witnessed = witnessed || part.Witness != ""
		points = append(points, p)
	}
	if len(points) > 0 && !witnessed {
		points[0].rows = append(points[0].rows, witnessRows(string(e.Witness), full)...)
	}
	return points
}

func allowsLess(part engine.Part) bool { return part.Kind == "narrower" || part.Kind == "removed" }

func allowsMore(part engine.Part) bool {
	return !allowsLess(part) && part.Kind != "new" && part.Kind != "claim"
}

// argumentRows shows every changed argument of one finding.
func (e entry) argumentRows(full bool) []row {
	var rows []row
	for _, p := range e.argumentPoints(full) {
		rows = append(rows, p.rows...)
	}
	if len(rows) == 0 && !e.routine() {
		return nil
	}
	return append(rows, e.narrowedRows()...)
}

func (e entry) narrowedRows() []row {
	var rows []row
	for _, part := range e.Parts {
		if allowsLess(part) {
			rows = append(rows, partRow(part))
		}
	}
	return rows
}

func partRow(part engine.Part) row {
	label := Line(part.Kind)
	before, after := spaced(part.Before), spaced(part.After)
	holder, isTheRest := strings.CutSuffix(part.Name, "*")
	switch {
	case part.Kind == "optional":
		return labelled(label, part.Name+" is no longer required")
	case part.Kind == "wider" && isTheRest && part.Before == `{"not":{}}` && part.After == "{}":
		return labelled(label, cmp.Or(strings.TrimSuffix(holder, "."), "the call")+" may now have any member, listed or not")
	case before == after:
		return labelled(label, part.Name)
	case before == "" || after == "":
		return labelled(label, part.Name+": "+before+after)
	}
	changed := labelled(label, part.Name+": "+before+" → "+after)
	changed.sides = &sides{name: part.Name, before: before, after: after}
	return changed
}
