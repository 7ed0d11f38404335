package form

import (
	"cmp"
	"crypto/sha256"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Document is one JSON Schema document and the set of values that it accepts.
type Document struct {
	Root *Source
	// Draft is 4, 6, 7, 2019 or 2020. A dialect that is not known is read as 2020, to pair its arguments.
	Draft int
	// Referenced lists the targets of its references.
	Referenced []*Source
	// HasOpaque notes a keyword that is not understood, and HasOpaqueRef one with a reference that is not among them.
	HasOpaque, HasOpaqueRef bool
	// OldTuples notes an "items" list, which only drafts before 2020 define.
	OldTuples bool

	builder        *Builder
	unknownDialect bool
	// rebased notes an inner $id, below which local references mean something else.
	rebased bool
	digest  string
}

// Source is a JSON value at one place in a document, usually a subschema.
type Source struct {
	Value any

	doc      *Document
	parent   *Source
	token    string
	children map[string]*Source

	set      Set
	reading  bool
	backEdge *Node
	targeted bool
}

var drafts = map[string]int{
	"json-schema.org/draft-04/schema":      4,
	"json-schema.org/draft-06/schema":      6,
	"json-schema.org/draft-07/schema":      7,
	"json-schema.org/draft/2019-09/schema": 2019,
	"json-schema.org/draft/2020-12/schema": 2020,
	"json-schema.org/schema":               2020,
}

// Read takes a decoded schema. Whatever it does not understand becomes an
// Opaque node, so reading never fails and never guesses.
func (b *Builder) Read(schema any) *Document {
	doc := &Document{builder: b, Draft: 2020}
	doc.Root = &Source{Value: schema, doc: doc}
	if dialect, stated := doc.Root.Keywords()["$schema"]; stated {
		address, _ := dialect.(string)
		_, address, _ = strings.Cut(strings.TrimSuffix(address, "#"), "://")
		doc.Draft, doc.unknownDialect = cmp.Or(drafts[address], doc.Draft), drafts[address] == 0
	}
	doc.rebased = hasInnerID(schema, doc.Draft, true)
	return doc
}

// Set returns the values that the document accepts. Nothing is known of them in an unknown dialect.
func (d *Document) Set() Set {
	if d.unknownDialect {
		return d.Root.opaque("$schema", d.Root.Value)
	}
	return d.Root.Set()
}

func hasInnerID(v any, draft int, root bool) bool {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			if hasInnerID(item, draft, false) {
				return true
			}
		}
	case map[string]any:
		for name, member := range v {
			id, isText := member.(string)
			if isText && !root && (name == "$id" || name == "id" && draft == 4) && !strings.HasPrefix(id, "#") || hasInnerID(member, draft, false) {
				return true
			}
		}
	}
	return false
}

// Keywords returns the source's members, or nil if it is not an object.
func (s *Source) Keywords() map[string]any {
	keywords, _ := s.Value.(map[string]any)
	return keywords
}

// Child returns the member or element with this name or index, or nil.
func (s *Source) Child(token string) *Source {
	if s == nil {
		return nil
	}
	if child := s.children[token]; child != nil {
		return child
	}
	value, found := s.Keywords()[token]
	if list, isList := s.Value.([]any); isList {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(list) && token == strconv.Itoa(i) {
			value, found = list[i], true
		}
	}
	if !found {
		return nil
	}
	if s.children == nil {
		s.children = map[string]*Source{}
	}
	s.children[token] = &Source{Value: value, doc: s.doc, parent: s, token: token}
	return s.children[token]
}

// Children returns the members of an object in order of name, or the elements of an array.
func (s *Source) Children() []*Source {
	if s == nil {
		return nil
	}
	var children []*Source
	list, _ := s.Value.([]any)
	for i := range list {
		children = append(children, s.Child(strconv.Itoa(i)))
	}
	for _, name := range SortedNames(s.Keywords()) {
		children = append(children, s.Child(name))
	}
	return children
}

// Token returns the name or index under which its parent holds the source.
func (s *Source) Token() string { return s.token }

// Pointer returns the source's place in its document.
func (s *Source) Pointer() jsontext.Pointer {
	if s.parent == nil {
		return ""
	}
	return s.parent.Pointer().AppendToken(s.token)
}

// Target returns what the source's $ref points to, or nil if that is not a
// place in the same document. Nothing is ever fetched.
func (s *Source) Target() *Source {
	ref, _ := s.Keywords()["$ref"].(string)
	fragment, local := strings.CutPrefix(ref, "#")
	fragment, err := url.PathUnescape(fragment)
	if !local || err != nil || s.doc.rebased || !jsontext.Pointer(fragment).IsValid() {
		return nil
	}
	target := s.doc.Root
	for token := range jsontext.Pointer(fragment).Tokens() {
		target = target.Child(token)
	}
	if target != nil && !target.targeted {
		target.targeted = true
		s.doc.Referenced = append(s.doc.Referenced, target)
	}
	return target
}

// OnlyRefers reports whether the source has a $ref that, in its draft, silences its other keywords.
func (s *Source) OnlyRefers() bool {
	_, refers := s.Keywords()["$ref"]
	return refers && s.doc.Draft <= 7
}

// Tuple returns the schemas of an array's first items, and that of the rest.
func (s *Source) Tuple() (prefix []*Source, rest *Source) {
	if _, old := s.Keywords()["items"].([]any); old {
		s.doc.OldTuples = true
		return s.Child("items").Children(), s.Child("additionalItems")
	}
	if s.doc.Draft >= 2020 {
		prefix = s.Child("prefixItems").Children()
	}
	return prefix, s.Child("items")
}

// Set returns the values that the subschema accepts.
func (s *Source) Set() Set {
	switch {
	case s.reading:
		if s.backEdge == nil {
			s.backEdge = s.doc.builder.newNode(Constraint{Op: Ref})
		}
		return Set{Node: s.backEdge}
	case s.set.Node == nil:
		s.reading = true
		s.set = s.read()
		if s.reading = false; s.backEdge != nil {
			s.backEdge.Sub = s.set
		}
	}
	return s.set
}

// opaque stands for a keyword that is not understood. Two are the same only if
// they are written alike and, where they may lean on their surroundings, sit in the same document.
func (s *Source) opaque(keyword string, value any) Set {
	name := keyword + ":" + Encode(value)
	ref, _ := value.(string)
	remote := keyword == "$ref" && strings.Contains(ref, "://") && s.doc.Root.Child("$id") == nil && !s.doc.rebased
	refers := strings.Contains(name, "$ref") || strings.Contains(name, "$dynamicRef") || strings.Contains(name, "$recursiveRef")
	s.doc.HasOpaque, s.doc.HasOpaqueRef = true, s.doc.HasOpaqueRef || refers
	if refers && !remote || strings.HasPrefix(keyword, "unevaluated") {
		if s.doc.digest == "" {
			sum := sha256.Sum256([]byte(Encode(s.doc.Root.Value)))
			s.doc.digest = string(sum[:])
		}
		name += s.doc.digest + string(s.Pointer())
	}
	return s.doc.builder.Make(Constraint{Op: Opaque, Name: name})
}
