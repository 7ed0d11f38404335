// Package item pairs one target's facts into the small items that rules judge.
// Fields are computed when a rule reads them, so an unchanged tool costs little
// more than one pass over its text. The CUE files in schemas/rule document the fields.
package item

import (
	"encoding/json"

	"mcppol.dev/mcppol/engine/internal/jsonschema/argument"
	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

// Side is one account of a server.
type Side = argument.Side

// The sides.
const (
	Declared = argument.Declared
	Approved = argument.Approved
	Live     = argument.Live
	sides    = argument.Sides
	// Code is no account of a listing, but a rule can need it as it needs a side: it is what a launch resolves to.
	Code = sides
)

// SideNamed maps the names of the sides in items to the sides.
var SideNamed = map[string]Side{"declared": Declared, "approved": Approved, "live": Live}

// SourceNamed maps the names in a field's @needs to the sources.
var SourceNamed = map[string]Side{"declared": Declared, "approved": Approved, "live": Live, "code": Code}

// Fields is a struct of an item. A field is a string, bool, int, []string,
// json.RawMessage, Fields, []Fields or []Record.
type Fields interface{ Field(name string) any }

// Record is a struct whose fields are all at hand.
type Record map[string]any

// Field returns one of them.
func (r Record) Field(name string) any { return r[name] }

// Item is one thing that a rule judges.
type Item interface {
	Fields
	// Subject and Path are the defaults of a finding about it.
	Subject() string
	Path() string
	IsLive() bool
	// Stated reports whether a side says anything about items like this one.
	Stated(Side) bool
	// Differs reports whether a side and the live one may differ.
	Differs(Side) bool
	// At returns canonical JSON for what a side has at a path, or "", and the nearest place to look.
	At(side Side, path string) (string, schemas.Location)
	// Identity returns what tells one finding from another, given its subject and values.
	Identity(base Side, subject, expected, actual string) []string
}

// Target yields the items of one thing that gets verdicts. It is not safe for concurrent use.
type Target interface {
	Item
	Kind() *TargetKind
	// Source says how far the collectors got with one side.
	Source(Side) Source
	// Lists reports whether the live side states the list that items of a kind come from. A saved listing may not.
	Lists(*Kind) bool
	// Items returns those of one kind. If base is not Live, some that equal that side may be left out.
	Items(kind *Kind, base Side) []Item
	// Err returns the first fault met in computing items or their fields.
	Err() error
}

// Source is the state of one side's facts, and the evidence for them.
type Source struct {
	State    schemas.State
	Reason   string
	Evidence []schemas.Exchange
}

// Of returns the items of a server or a host, or nil for a target that is neither or both.
func Of(target schemas.Target) Target {
	switch {
	case target.Server != nil && target.Host == nil:
		return Server(target)
	case target.Host != nil && target.Server == nil:
		return Host(target)
	}
	return nil
}

// defaults is what most items share.
type defaults struct{}

func (defaults) Path() string      { return "" }
func (defaults) IsLive() bool      { return true }
func (defaults) Stated(Side) bool  { return true }
func (defaults) Differs(Side) bool { return true }

func (defaults) Identity(_ Side, subject, expected, actual string) []string {
	return []string{subject, expected, actual}
}

// exact hands JSON to CUE. A number that CUE would silently misread goes as a string.
func exact(value any) json.RawMessage {
	if !form.InRange(value) {
		value = form.Encode(value)
	}
	return json.RawMessage(form.Encode(value))
}
