package item

import (
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/argument"
	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

// appendArguments adds the places that may differ from base, or all if that is Live.
// The root is always among them, since it tells whether a side states a schema at all.
func (e *entry) appendArguments(items []Item, base Side) []Item {
	for _, a := range e.arguments() {
		if base == Live || a.Parent == nil || a.Differs(base) {
			items = append(items, place{tool: e, Argument: a})
		}
	}
	return items
}

// arguments returns the places in a live tool's input schema.
func (e *entry) arguments() []*argument.Argument {
	if e.tree != nil {
		return e.tree.Arguments
	}
	if e.server.err != nil {
		return nil
	}
	var stated argument.Schemas
	for side := range sides {
		stated[side] = e.decoded(side)["inputSchema"]
		// A tool that was served without a schema takes anything. One declared without it says nothing.
		if stated[side] == nil && side != Declared && e.sides[side] != nil {
			stated[side] = true
		}
	}
	if e.server.err != nil {
		return nil
	}
	tree, err := argument.Pair(stated, e.server.surfaces[Declared].Shallow)
	if err != nil {
		e.fail(err)
		return nil
	}
	e.tree = tree
	return tree.Arguments
}

// place is the item of an #Argument rule.
type place struct {
	tool *entry
	*argument.Argument
}

func (p place) Subject() string       { return p.tool.name }
func (p place) Path() string          { return string(p.Argument.Path()) }
func (p place) IsLive() bool          { return p.Views[Live].Present }
func (p place) Stated(side Side) bool { return p.tool.tree.Arguments[0].Views[side].Present }

// At follows references for the place itself, whose path may not exist as written.
func (p place) At(side Side, path string) (string, schemas.Location) {
	if path != p.Path() {
		return p.tool.At(side, path)
	}
	nearest := p.Argument
	for nearest.Parent != nil && len(nearest.Views[side].Sources) == 0 {
		nearest = nearest.Parent
	}
	sources := nearest.Views[side].Sources
	if len(sources) == 0 {
		return "", p.tool.locate(side, path)
	}
	source := sources[0]
	if source.Target() != nil {
		source = source.Target()
	}
	at := p.tool.locate(side, "/inputSchema"+string(source.Pointer()))
	if nearest != p.Argument {
		return "", at
	}
	return form.Encode(source.Value), at
}

// Identity adds the place's own keywords, so that a waiver for one change does not cover the next.
// What is inside a new place has no finding of its own, so it counts too.
func (p place) Identity(base Side, subject, expected, actual string) []string {
	identity := slices.Concat([]string{subject, expected, actual}, ownKeywords(p.Views[base]), ownKeywords(p.Views[Live]))
	if !p.Views[base].Present {
		for _, inner := range p.Within()[1:] {
			identity = append(identity, inner.Label())
			identity = append(identity, ownKeywords(inner.Views[Live])...)
		}
	}
	return identity
}

// outsideIdentity lists the keywords that only annotate a place, or that hold other places.
var outsideIdentity = []string{
	"description", "title", "default", "examples", "properties", "items", "$defs", "definitions", "$schema",
}

func ownKeywords(view argument.View) (texts []string) {
	for _, source := range view.Sources {
		for _, keyword := range form.SortedNames(source.Keywords()) {
			if !slices.Contains(outsideIdentity, keyword) {
				texts = append(texts, keyword, form.Encode(source.Keywords()[keyword]))
			}
		}
	}
	return append(texts, "")
}

func (p place) Field(name string) any {
	switch name {
	case "name":
		if p.Role != argument.Property {
			return ""
		}
		return p.Name
	case "label":
		return p.Label()
	case "role":
		return string(p.Role)
	case "depth":
		return p.Depth
	case "tool":
		return p.tool
	case "insideDeclared":
		return p.Stated(Declared) && p.Inside(Declared)
	case "insideLive":
		return p.Inside(Live)
	case "inNewBranch":
		return p.Spread(Declared)
	case "dropped":
		return p.Dropped(Declared)
	case "proof":
		value, _ := p.tool.tree.Proofs(p.Argument, Declared)
		return proof(value)
	case "omission":
		_, omission := p.tool.tree.Proofs(p.Argument, Declared)
		return proof(omission)
	case "sameLimits":
		return p.outline(Declared).SameLimits(p.outline(Live))
	case "narrowed":
		return p.tool.tree.Narrowed(p.Argument, Declared)
	case "gainedValues":
		return p.gainedValues()
	case "defaultChanged":
		return p.AnnotationChanged(Declared, argument.DefaultKeyword)
	case "headerChanged":
		return p.AnnotationChanged(Declared, argument.HeaderKeyword)
	}
	if side, known := SideNamed[name]; known {
		return placeSide{place: p, side: side}
	}
	return nil
}

func (p place) outline(side Side) *form.Outline { return p.tool.tree.Outline(p.Argument, side) }

// gainedValues returns the values that live lists and declared does not, if declared lists any.
func (p place) gainedValues() []string {
	before := p.outline(Declared).Values
	if len(before) == 0 {
		return nil
	}
	declared := make(map[string]bool, len(before))
	for _, value := range before {
		declared[form.Encode(value)] = true
	}
	return slices.DeleteFunc(encodeEach(p.outline(Live).Values), func(text string) bool { return declared[text] })
}

func encodeEach(values []any) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = form.Encode(value)
	}
	return texts
}

type proof argument.Proof

func (p proof) Field(name string) any {
	if name == "witness" {
		return p.Witness
	}
	return p.Outcome.String()
}
