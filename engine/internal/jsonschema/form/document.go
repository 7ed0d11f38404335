package form

import (
	"crypto/sha256"
	"strings"
)

// Reading says which of the liberties that common validators take with the drafts are taken. Zero is the drafts' own text.
type Reading uint8

// The liberties.
const (
	// Nullable lets "nullable": true add null to "type", as in OpenAPI.
	Nullable Reading = 1 << iota
	// RefSiblings applies the keywords beside a $ref, which drafts up to 7 ignore.
	RefSiblings
	// Dependencies applies "dependencies", which drafts after 7 no longer have.
	Dependencies
	// LaterKeywords applies keywords that are newer than the draft in $schema.
	LaterKeywords
)

// Common is the reading of Ajv, which the TypeScript SDK of MCP validates with.
const Common = Nullable | RefSiblings | Dependencies

// Document is one JSON Schema document under one reading.
type Document struct {
	Root *Source
	// Disputed holds the liberties that make a difference to what has been read so far.
	Disputed Reading
	// UnknownDialect is set if $schema names no known draft. The keywords are then read as draft 2020, to pair arguments.
	UnknownDialect bool

	builder *Builder
	reading Reading
	// draft is 4, 6, 7, 2019 or 2020.
	draft  int
	index  *index
	digest string
}

const latestDraft = 2020

var drafts = map[string]int{
	"json-schema.org/draft-04/schema":      4,
	"json-schema.org/draft-06/schema":      6,
	"json-schema.org/draft-07/schema":      7,
	"json-schema.org/draft/2019-09/schema": 2019,
	"json-schema.org/draft/2020-12/schema": 2020,
	"json-schema.org/schema":               2020,
}

// draftNamed returns the draft that a value of $schema names, or 0.
func draftNamed(dialect any) int {
	address, _ := dialect.(string)
	_, address, _ = strings.Cut(address, "://")
	return drafts[strings.TrimSuffix(address, "#")]
}

// Read takes a decoded schema. Whatever it does not understand becomes an
// Opaque node, so reading never fails and never guesses.
func (b *Builder) Read(schema any, reading Reading) *Document {
	doc := &Document{builder: b, reading: reading, draft: latestDraft}
	doc.Root = &Source{Value: schema, doc: doc}
	dialect, stated := doc.Root.Keywords()["$schema"]
	if draft := draftNamed(dialect); draft != 0 {
		doc.draft = draft
	} else {
		doc.UnknownDialect = stated
	}
	return doc
}

// Set returns the values that the document accepts. Nothing is known of them in an unknown dialect.
func (d *Document) Set() Set {
	if d.UnknownDialect {
		return d.Root.opaque("$schema", d.Root.Value)
	}
	return d.Root.Set()
}

// takes reports whether the reading takes a liberty, and notes that it mattered.
func (d *Document) takes(liberty Reading) bool {
	d.Disputed |= liberty
	return d.reading&liberty != 0
}

// introduced gives the first draft of the keywords that older drafts ignore.
var introduced = map[string]int{
	"const": 6, "contains": 6, "propertyNames": 6, "if": 7,
	"dependentRequired": 2019, "dependentSchemas": 2019, "unevaluatedItems": 2019, "unevaluatedProperties": 2019,
	"minContains": 2019, "maxContains": 2019, "$recursiveRef": 2019, "$dynamicRef": 2020, "prefixItems": 2020,
}

// applies reports whether the source has a keyword, and its draft and reading give it a meaning.
func (s *Source) applies(keyword string) bool {
	doc := s.doc
	switch {
	case !s.has(keyword):
		return false
	case keyword != "$ref" && s.hasOldRef() && doc.reading&RefSiblings == 0:
		return false
	case (keyword == "required" || keyword == "properties") && s.Keywords()[keyword] == nil:
		// This is how Go and Java write an empty list or map.
		return false
	case keyword == "nullable":
		return s.Keywords()[keyword] == true && doc.takes(Nullable)
	case keyword == "dependencies":
		return doc.draft <= 7 || doc.takes(Dependencies)
	}
	return doc.draft == latestDraft || doc.draft >= introduced[keyword] || doc.takes(LaterKeywords)
}

// hasOldRef reports whether the source has a $ref that, by the text of its draft, silences its other keywords.
func (s *Source) hasOldRef() bool { return s.doc.draft <= 7 && s.has("$ref") }

// opaque stands for a keyword that is not understood. Two are the same only if
// they are written alike and, where they may lean on their surroundings, sit at one place in equal documents.
func (s *Source) opaque(keyword string, value any) Set {
	name := keyword + ":" + Encode(value)
	mayRefer := strings.Contains(name, "$ref") || strings.Contains(name, "$dynamicRef") || strings.Contains(name, "$recursiveRef")
	if keyword == "$ref" && s.refersAway() {
		mayRefer = false
	}
	if mayRefer || strings.HasPrefix(keyword, "unevaluated") {
		name += s.doc.fingerprint() + string(s.Pointer())
	}
	return s.doc.builder.Make(Constraint{Op: Opaque, Name: name})
}

func (d *Document) fingerprint() string {
	if d.digest == "" {
		sum := sha256.Sum256([]byte(Encode(d.Root.Value)))
		d.digest = string(sum[:])
	}
	return d.digest
}
