// Package item pairs one target's facts into the small items that rules judge.
// Fields are computed when a rule reads them, so an unchanged tool costs little
// more than its canonical form. schemas/rule/items.cue documents the fields.
package item

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/engine/internal/argument"
	"mcppol.dev/mcppol/engine/internal/form"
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
)

// SideNamed maps the names of the sides in items to the sides.
var SideNamed = map[string]Side{"declared": Declared, "approved": Approved, "live": Live}

// Fields is a struct of an item. A field is a string, bool, int, []string,
// json.RawMessage, []Record or Fields.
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

// Target yields the items of a server or host.
type Target interface {
	Item
	// Items returns those of one kind. If base is not Live, some that equal that side may be left out.
	Items(kind string, base Side) []Item
	// Err returns the first fault met in computing items or their fields.
	Err() error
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

// descend follows a JSON pointer as far as it leads, and reports whether that was all the way.
func descend(text, pointer string) (gjson.Result, bool) {
	at := gjson.Parse(text)
	for token := range jsontext.Pointer(pointer).Tokens() {
		found := false
		if at.Type != gjson.JSON {
			return at, false
		}
		for key, value := range at.ForEach {
			if found = key.Type == gjson.String && key.Str == token || key.Type == gjson.Number && strconv.Itoa(int(key.Num)) == token; found {
				at = value
				break
			}
		}
		if !found {
			return at, false
		}
	}
	return at, text != ""
}

// locate returns where a place inside a definition was read. method names it if there is no file.
func locate(surface *schemas.Surface, method string, d schemas.Definition, pointer string) schemas.Location {
	switch {
	case surface.State != schemas.Read && surface.State != schemas.Unlisted:
		return schemas.Location{}
	case surface.Source == "":
		return schemas.Location{Source: method}
	case d.Line == 0:
		return schemas.Location{Source: surface.Source}
	}
	at, _ := descend(d.JSON, pointer)
	return schemas.Location{Source: surface.Source, Line: d.Line + strings.Count(d.JSON[:min(at.Index, len(d.JSON))], "\n")}
}

// exact hands JSON to CUE. A number that CUE would silently misread goes as a string.
func exact(value any) json.RawMessage {
	if text := form.Encode(value); !form.InRange(value) {
		value = text
	}
	return json.RawMessage(form.Encode(value))
}
