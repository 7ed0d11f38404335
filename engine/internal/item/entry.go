package item

import (
	"fmt"
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/argument"
	"mcppol.dev/mcppol/schemas"
)

// entry is a tool, resource, template, prompt or skill, across the sides.
type entry struct {
	defaults
	server *server
	list   *schemas.ListKind
	name   string
	// count is how many live definitions have its name.
	count int
	sides [sides]*definition
	// surplus marks a live definition for whose name a side has fewer definitions.
	surplus [sides]bool

	// The rest is remembered once it has been computed.
	differs    [sides]*bool
	changes    []Record
	rewordings []string
	tree       *argument.Tree
}

func (e *entry) fail(err error) {
	if err != nil && e.server.err == nil {
		e.server.err = fmt.Errorf("%s %q: %w", e.list.Item, e.name, err)
	}
}

// canonical returns a side's canonical form, which is "" if it does not have the entry.
func (e *entry) canonical(side Side) string {
	d := e.sides[side]
	if d == nil {
		return ""
	}
	text := d.text()
	e.fail(d.err)
	return text
}

// decoded returns a side's members, which is none if it does not have the entry.
func (e *entry) decoded(side Side) map[string]any {
	d := e.sides[side]
	if d == nil {
		return nil
	}
	if err := e.server.budget.admit(d); err != nil {
		e.fail(err)
		return nil
	}
	members := d.members()
	e.fail(d.err)
	return members
}

func (e *entry) Subject() string { return e.name }
func (e *entry) IsLive() bool    { return e.sides[Live] != nil }

// Stated counts a list that a lock lacks as empty: nothing in it was approved.
func (e *entry) Stated(side Side) bool {
	return side == Approved || e.list.In(e.server.surfaces[side].Surface) != nil
}

func (e *entry) Differs(side Side) bool {
	base, live := e.sides[side], e.sides[Live]
	if base == nil || live == nil || e.surplus[side] {
		return true
	}
	if side == Approved && e.hidesAnotherValue() {
		return true
	}
	if e.differs[side] == nil {
		same := sameTokens(base, live) || e.canonical(side) == e.canonical(Live)
		e.differs[side] = new(!same)
	}
	return *e.differs[side]
}

// hidesAnotherValue reports whether what is masked in the live definition is not what was approved.
func (e *entry) hidesAnotherValue() bool {
	return e.server.maskDiffers(e.sides[Approved], e.sides[Live])
}

// Identity adds what is masked, so that a waiver for one hidden value does not cover the next.
func (e *entry) Identity(base Side, subject, expected, actual string) []string {
	identity := []string{subject, expected, actual}
	// Unless the approval has a digest, the live one has a salt that is new in each run.
	if base == Approved && e.hidesAnotherValue() && e.sides[Approved].Masked != "" {
		identity = append(identity, e.sides[Approved].Masked, e.sides[Live].Masked)
	}
	return identity
}

func (e *entry) At(side Side, path string) (string, schemas.Location) {
	e.canonical(side)
	return e.sides[side].at(path), e.locate(side, path)
}

// locate returns where a side has a path, or else where it has the list that lacks the entry.
func (e *entry) locate(side Side, path string) schemas.Location {
	surface := e.server.surfaces[side].Surface
	line := e.sides[side].line(path)
	if stated := e.list.In(surface); e.sides[side] == nil && stated != nil {
		line = stated.Line
	}
	return locate(surface, string(e.list.Method), line)
}

func (e *entry) Field(name string) any {
	switch name {
	case "name", "uri":
		return e.name
	case "isTemplate":
		return e.list == schemas.Templates
	case "server":
		return e.server
	case "count":
		return e.count
	case "views":
		return e.views()
	case "changes":
		return e.sinceApproval()
	case "reworded":
		return e.reworded()
	case "gainedScopes":
		return gainedScopes(e.sides[Declared], e.sides[Live])
	case "outputChanged":
		return !equal(e.decoded(Declared)["outputSchema"], e.decoded(Live)["outputSchema"])
	case "unreviewed":
		return e.unreviewed()
	}
	if side, known := SideNamed[name]; known {
		return entrySide{e, side}
	}
	return nil
}

// views names those that were shown this very definition.
func (e *entry) views() []string {
	if !e.IsLive() {
		return nil
	}
	views := slices.Clone(e.server.surfaces[Live].Views)
	for _, other := range e.server.otherListings() {
		if other.has(e.list, e.sides[Live]) {
			views = append(views, other.Views...)
		}
	}
	slices.Sort(views)
	return views
}
