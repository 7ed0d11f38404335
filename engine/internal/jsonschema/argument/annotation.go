package argument

import (
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// The keywords that change what a call does, though not whether it is accepted.
const (
	DefaultKeyword = "default"
	HeaderKeyword  = "x-mcp-header"
)

// Annotations returns the distinct values that a side gives a keyword at the place, in order of their JSON.
func (v View) Annotations(keyword string) []any {
	var values []any
	for _, source := range v.Sources {
		if value, stated := source.Keywords()[keyword]; stated {
			values = append(values, value)
		}
	}
	return form.Distinct(values)
}

func (v View) states(keyword string) bool {
	return slices.ContainsFunc(v.Sources, func(source *form.Source) bool {
		_, stated := source.Keywords()[keyword]
		return stated
	})
}

// AnnotationChanged reports whether a keyword such as "default" came, went or
// changed at a place, or moved between the branches of a union around it.
// A property that came or went has a difference of its own, and not this one.
func (a *Argument) AnnotationChanged(base Side, keyword string) bool {
	stated := a.Views[base].states(keyword) || a.Views[Live].states(keyword)
	if !stated || a.Views[base].bare || !a.onBothSides(base) {
		return false
	}
	was, is := a.byBranch(base, keyword), a.byBranch(Live, keyword)
	if len(was) == 0 || len(is) == 0 {
		return true
	}
	alternatives := map[string]bool{}
	for _, values := range was {
		alternatives[values] = true
	}
	for branch, values := range is {
		earlier, known := was[branch]
		if known && earlier != values {
			return true
		}
		// A branch that cannot be recognised could be any of the earlier ones.
		if !known && (len(alternatives) > 1 || !alternatives[values]) {
			return true
		}
	}
	return false
}

// onBothSides reports whether base and live both have the place, or could have without a new property.
func (a *Argument) onBothSides(base Side) bool {
	if a.Role == Property || a.Role == Root {
		return a.Views[base].Present && a.Views[Live].Present
	}
	return a.Inside(base) && a.Inside(Live)
}

// byBranch returns the JSON of a keyword's values at the place, for each branch that leads there.
// The order of the values is kept, since a reader takes the first or the last.
func (a *Argument) byBranch(side Side, keyword string) map[string]string {
	texts := map[string]string{}
	for branch, sources := range a.branches(side) {
		var values []string
		for _, source := range sources {
			if value, stated := source.Keywords()[keyword]; stated {
				values = append(values, form.Key(value))
			}
		}
		texts[branch] = strings.Join(slices.Compact(values), "\n")
	}
	return texts
}

// maxBranches bounds the branches that are told apart at one place. Nested unions multiply them.
const maxBranches = 1000

// branches groups a side's sources at the place by the branches of the unions around it.
func (a *Argument) branches(side Side) map[string][]*form.Source {
	if a.grouped[side] != nil {
		return a.grouped[side]
	}
	if a.Parent == nil {
		return map[string][]*form.Source{"": a.Views[side].Sources}
	}
	groups := map[string][]*form.Source{}
	for outer, sources := range a.Parent.branches(side) {
		isUnion := len(listings(sources)) > 1
		for _, source := range sources {
			offered := a.offeredBy(source)
			if len(offered) == 0 {
				continue
			}
			branch := outer
			if isUnion {
				branch += "/" + listing{source}.traits(nil).signature()
			}
			groups[branch] = append(groups[branch], inPlace(offered...)...)
		}
	}
	if len(groups) > maxBranches {
		groups = map[string][]*form.Source{"": a.Views[side].Sources}
	}
	a.grouped[side] = groups
	return groups
}

// offeredBy returns the subschemas that one of the parent's sources gives for the place.
func (a *Argument) offeredBy(source *form.Source) []*form.Source {
	if a.Role == Property {
		if child := source.Child("properties").Child(a.Name); child != nil {
			return []*form.Source{child}
		}
		return nil
	}
	var offered []*form.Source
	for step, child := range stepsFrom(source) {
		if step == a.Step {
			offered = append(offered, child)
		}
	}
	return offered
}

func (a *Argument) annotationChanges(base Side) []Difference {
	var changes []Difference
	if a.AnnotationChanged(base, DefaultKeyword) {
		changes = append(changes, a.annotationChange(base, KindDefault, DefaultKeyword))
	}
	if a.AnnotationChanged(base, HeaderKeyword) {
		changes = append(changes, a.annotationChange(base, KindHeader, HeaderKeyword))
	}
	return changes
}

func (a *Argument) annotationChange(base Side, kind Kind, keyword string) Difference {
	show := func(view View) string {
		members := map[string]any{}
		if values := view.Annotations(keyword); len(values) > 0 {
			members[keyword] = oneOrAll(values)
		}
		return form.Encode(members)
	}
	return Difference{Kind: kind, Before: show(a.Views[base]), After: show(a.Views[Live])}
}
