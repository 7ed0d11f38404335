package item

import (
	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

// definition is one JSON value of the facts. Most are only ever digested. One that a rule
// looks into is made canonical and decoded once, and every field is read from that.
// A nil definition is not stated.
type definition struct {
	schemas.Definition
	// written locates places in the source, and canonical gives their values.
	written, canonical *span
	value              any
	err                error
	surveyed           *survey
}

func newDefinition(d schemas.Definition) *definition {
	if d.JSON == "" {
		return nil
	}
	return &definition{Definition: d}
}

func (d *definition) survey() survey {
	if d == nil {
		return survey{}
	}
	if d.surveyed == nil {
		d.surveyed = new(surveyOf(d.JSON))
	}
	return *d.surveyed
}

// sameTokens reports whether two definitions differ in nothing but space and the order of keys.
func sameTokens(a, b *definition) bool {
	return a.JSON == b.JSON || a.survey().digest == b.survey().digest
}

// text returns the canonical form, which is "" if there is none.
func (d *definition) text() string {
	if d == nil {
		return ""
	}
	if d.canonical == nil {
		d.canonical = new(span)
		d.canonical.text, d.err = schemas.Canonical(d.JSON)
	}
	return d.canonical.text
}

func (d *definition) decoded() any {
	if d.text() == "" {
		return nil
	}
	if d.value == nil {
		d.value, d.err = form.Decode(d.text())
	}
	return d.value
}

func (d *definition) members() map[string]any {
	members, _ := d.decoded().(map[string]any)
	return members
}

// words returns a string's contents, and any other value but null as JSON.
func (d *definition) words() string {
	switch value := d.decoded().(type) {
	case nil:
		return ""
	case string:
		return value
	}
	return d.text()
}

// at returns the canonical JSON at a pointer, or "".
func (d *definition) at(pointer string) string {
	if d.text() == "" {
		return ""
	}
	if place, found := d.canonical.descend(pointer); found {
		return place.text
	}
	return ""
}

// line returns the line of the source that is nearest to a pointer, or 0.
func (d *definition) line(pointer string) int {
	if d == nil || d.Line == 0 {
		return 0
	}
	if d.written == nil {
		d.written = &span{text: d.JSON}
	}
	nearest, _ := d.written.descend(pointer)
	return d.Line + nearest.breaks
}

// locate returns a place in what a surface was read from. method names it if that is no file.
func locate(surface *schemas.Surface, method string, line int) schemas.Location {
	switch {
	case surface.State != schemas.Read && surface.State != schemas.Unlisted:
		return schemas.Location{}
	case surface.Source == "":
		return schemas.Location{Source: method}
	}
	return schemas.Location{Source: surface.Source, Line: line}
}
