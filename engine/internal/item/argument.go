package item

import (
	"encoding/json"
	"slices"

	"mcppol.dev/mcppol/engine/internal/argument"
	"mcppol.dev/mcppol/engine/internal/form"
	"mcppol.dev/mcppol/schemas"
)

// arguments returns the places in a live tool's input schema.
func (e *entry) arguments() []Item {
	if e.tree != nil || e.server.err != nil {
		return e.places
	}
	var stated argument.Schemas
	for side := range sides {
		// A tool that was served without a schema takes anything. One declared without it says nothing.
		if stated[side] = e.decoded(side)["inputSchema"]; stated[side] == nil && side != Declared && e.sides[side] != nil {
			stated[side] = true
		}
	}
	tree, err := argument.Pair(stated, e.server.surfaces[Declared].Shallow)
	if e.fail(err); err != nil {
		return nil
	}
	e.tree = tree
	for _, a := range tree.Arguments {
		e.places = append(e.places, place{e, a})
	}
	return e.places
}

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
			identity = append(append(identity, inner.Label()), ownKeywords(inner.Views[Live])...)
		}
	}
	return identity
}

func ownKeywords(view argument.View) (texts []string) {
	for _, source := range view.Sources {
		for _, keyword := range form.SortedNames(source.Keywords()) {
			if !slices.Contains([]string{"description", "title", "default", "examples", "properties", "items", "$defs", "definitions", "$schema"}, keyword) {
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
	case "proof":
		value, _ := p.tool.tree.Proofs(p.Argument, Declared)
		return proof(value)
	case "omission":
		_, omission := p.tool.tree.Proofs(p.Argument, Declared)
		return proof(omission)
	case "sameLimits":
		return p.tool.tree.Outline(p.Views[Declared]).SameLimits(p.tool.tree.Outline(p.Views[Live]))
	case "narrowed":
		return p.tool.tree.Narrowed(p.Argument, Declared)
	}
	view := &p.Views[SideNamed[name]]
	return placeSide{view, p.tool.tree.Outline(*view)}
}

type proof argument.Proof

func (p proof) Field(name string) any {
	if name == "witness" {
		return p.Witness
	}
	return p.Outcome.String()
}

type placeSide struct {
	view    *argument.View
	outline *form.Outline
}

func (s placeSide) Field(name string) any {
	o := s.outline
	switch name {
	case "present":
		return s.view.Present
	case "required":
		return s.view.Required
	case "description":
		return s.view.Description()
	case "types":
		return s.types()
	case "hasEnum":
		return len(o.Values) > 0 && !slices.ContainsFunc(form.Types[:], func(t form.Type) bool { return t != form.Null && o.Free.Has(t) })
	case "enum":
		return exact(append([]any{}, o.Values...))
	case "enumJSON":
		texts := make([]string, len(o.Values))
		for i, v := range o.Values {
			texts[i] = form.Encode(v)
		}
		return texts
	case "multipleOf":
		return o.Multiples
	case "patterns":
		return o.Patterns
	case "formats":
		return o.Formats
	case "uniqueItems":
		return o.Unique
	case "opaque":
		return o.Opaque
	case "constrained":
		return s.view.Constrained()
	case "acceptsAnything":
		return s.view.Present && s.view.Set == form.Anything
	}
	return s.bound(name)
}

func (s placeSide) bound(name string) any {
	o := s.outline
	switch name {
	case "hasMin", "min", "minExclusive":
		return numericBound(o.Min, name == "hasMin", name == "min")
	case "hasMax", "max", "maxExclusive":
		return numericBound(o.Max, name == "hasMax", name == "max")
	case "minLength", "minItems", "minProperties":
		return o.MinSize[sizedType[name[len("min"):]]]
	case "maxLength", "maxItems", "maxProperties":
		return o.MaxSize[sizedType[name[len("max"):]]] % form.Unbounded
	case "hasMaxLength", "hasMaxItems", "hasMaxProperties":
		return o.MaxSize[sizedType[name[len("hasMax"):]]] != form.Unbounded
	}
	return nil
}

var sizedType = map[string]form.Type{"Length": form.String, "Items": form.Array, "Properties": form.Object}

func numericBound(n *form.Node, presence, value bool) any {
	switch {
	case presence:
		return n != nil
	case value && n == nil:
		return 0
	case value:
		return json.RawMessage(n.Name)
	}
	return n != nil && n.Exclusive
}

func (s placeSide) types() (names []string) {
	for t, name := range []string{form.String: "string", form.Number: "number", form.Boolean: "boolean", form.Null: "null", form.Array: "array", form.Object: "object"} {
		if name == "number" && slices.Contains(s.outline.Multiples, "1") {
			name = "integer"
		}
		if s.outline.Admits.Has(form.Type(t)) {
			names = append(names, name)
		}
	}
	return names
}
