package item

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/engine/internal/argument"
	"mcppol.dev/mcppol/engine/internal/form"
	"mcppol.dev/mcppol/schemas"
)

// list is one of MCP's four lists.
type list struct {
	kind, method string
	of           func(*schemas.Surface) *schemas.List
}

const templatesMethod = "resources/templates/list"

var lists = []*list{
	{"tool", "tools/list", func(s *schemas.Surface) *schemas.List { return s.Tools }},
	{"resource", "resources/list", func(s *schemas.Surface) *schemas.List { return s.Resources }},
	{"resource", templatesMethod, func(s *schemas.Surface) *schemas.List { return s.Templates }},
	{"prompt", "prompts/list", func(s *schemas.Surface) *schemas.List { return s.Prompts }},
}

// entry is a tool, resource, template or prompt, across the sides.
type entry struct {
	defaults
	server *server
	list   *list
	name   string
	count  int
	sides  [sides]*definition
	// surplus marks a live definition for whose name a side has fewer definitions.
	surplus [sides]bool
	differs [sides]*bool

	changes    []Record
	rewordings []string
	tree       *argument.Tree
	places     []Item
}

// paired returns the entries of one kind, in order of name.
func (s *server) paired(kind string) []*entry {
	if kind == "arg" {
		kind = "tool"
	}
	if _, done := s.entries[kind]; !done {
		s.entries[kind] = nil
		for _, l := range lists {
			if l.kind == kind {
				s.entries[kind] = append(s.entries[kind], s.pair(l)...)
			}
		}
	}
	return s.entries[kind]
}

func (s *server) pair(l *list) (entries []*entry) {
	named := map[string]*[sides][]*definition{}
	for side, surface := range s.surfaces {
		if stated := l.of(surface); stated != nil && surface.State == schemas.Read {
			for _, d := range stated.Items {
				if named[d.Name] == nil {
					named[d.Name] = new([sides][]*definition)
				}
				named[d.Name][side] = append(named[d.Name][side], &definition{Definition: d})
			}
		}
	}
	for _, name := range form.SortedNames(named) {
		live := named[name][Live]
		group := make([]*entry, max(1, len(live)))
		for i := range group {
			group[i] = &entry{server: s, list: l, name: name, count: len(live)}
		}
		slices.SortFunc(live, func(a, b *definition) int { return cmp.Compare(group[0].canonical(a), group[0].canonical(b)) })
		for i, d := range live {
			group[i].sides[Live] = d
		}
		match(group, Declared, named[name][Declared])
		match(group, Approved, named[name][Approved])
		entries = append(entries, group...)
	}
	return entries
}

// match gives each live definition of one name its counterpart: an equal one if
// there is one, so that a second tool cannot hide behind the first.
func match(group []*entry, side Side, candidates []*definition) {
	if len(candidates) == 0 {
		return
	}
	if len(group) == 1 && len(candidates) == 1 {
		group[0].sides[side] = candidates[0]
		return
	}
	unmatched := map[string][]*definition{}
	for _, d := range candidates {
		unmatched[group[0].canonical(d)] = append(unmatched[group[0].canonical(d)], d)
	}
	for _, e := range group {
		if key := e.canonical(e.sides[Live]); len(unmatched[key]) > 0 {
			e.sides[side], unmatched[key] = unmatched[key][0], unmatched[key][1:]
		}
	}
	var left []*definition
	for _, key := range form.SortedNames(unmatched) {
		left = append(left, unmatched[key]...)
	}
	for _, e := range group {
		if e.sides[side] == nil && len(left) > 0 {
			e.sides[side], left = left[0], left[1:]
		} else if e.sides[side] == nil {
			e.sides[side], e.surplus[side] = candidates[0], true
		}
	}
}

func (e *entry) fail(err error) {
	if err != nil && e.server.err == nil {
		e.server.err = fmt.Errorf("%s %q: %w", e.list.kind, e.name, err)
	}
}

func (e *entry) canonical(d *definition) string {
	if d == nil {
		return ""
	}
	if d.canonical == "" {
		var err error
		d.canonical, err = schemas.Canonical(d.JSON)
		e.fail(err)
	}
	return d.canonical
}

// decoded returns a side's members, which is none if it does not have the entry.
func (e *entry) decoded(side Side) map[string]any {
	d := e.sides[side]
	if d == nil {
		return nil
	}
	if d.members == nil {
		value, err := form.Decode(e.canonical(d))
		e.fail(err)
		d.members, _ = value.(map[string]any)
	}
	return d.members
}

func (e *entry) Subject() string { return e.name }
func (e *entry) IsLive() bool    { return e.sides[Live] != nil }

// Stated counts a list that a lock lacks as empty: nothing in it was approved.
func (e *entry) Stated(side Side) bool {
	return side == Approved || e.list.of(e.server.surfaces[side]) != nil
}

func (e *entry) Differs(side Side) bool {
	base, live := e.sides[side], e.sides[Live]
	if base == nil || live == nil || e.surplus[side] {
		return true
	}
	if e.differs[side] == nil {
		e.differs[side] = new(!sameTokens(base.JSON, live.JSON) && e.canonical(base) != e.canonical(live))
	}
	return *e.differs[side]
}

func (e *entry) At(side Side, path string) (string, schemas.Location) {
	at, found := descend(e.canonical(e.sides[side]), path)
	if !found {
		at.Raw = ""
	}
	return at.Raw, e.locate(side, path)
}

func (e *entry) locate(side Side, path string) schemas.Location {
	surface := e.server.surfaces[side]
	var d schemas.Definition
	if e.sides[side] != nil {
		d = e.sides[side].Definition
	} else if stated := e.list.of(surface); stated != nil {
		d.Line = stated.Line
	}
	return locate(surface, e.list.method, d, path)
}

func (e *entry) Field(name string) any {
	switch name {
	case "name", "uri":
		return e.name
	case "isTemplate":
		return e.list.method == templatesMethod
	case "server":
		return e.server
	case "count":
		return e.count
	case "changes":
		return e.sinceApproval()
	case "reworded":
		return e.reworded()
	case "outputChanged":
		return !equal(e.decoded(Declared)["outputSchema"], e.decoded(Live)["outputSchema"])
	case "unreviewed":
		return e.unreviewed()
	}
	return entrySide{e, SideNamed[name]}
}

func appendToken(pointer, token string) string {
	return string(jsontext.Pointer(pointer).AppendToken(token))
}
