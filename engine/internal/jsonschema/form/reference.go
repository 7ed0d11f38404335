package form

import (
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/schemas"
)

// index holds what $id and $anchor name in one document.
type index struct {
	// named gives the source at each address, or nil where unequal sources claim it.
	named map[string]*Source
	// addresses gives the address of the root and of each subschema with an $id.
	addresses map[*Source]*url.URL
	// claimsAddress notes an id under the spelling of any draft.
	claimsAddress bool
}

// Target returns what the source's $ref points to, or nil if that is not a
// place in the same document. Nothing is ever fetched.
func (s *Source) Target() *Source {
	if !s.resolved {
		s.resolved = true
		if ref, isText := s.Keywords()["$ref"].(string); isText {
			s.target = s.doc.indexed().resolve(s, ref)
		}
	}
	return s.target
}

// refersAway reports whether the source's $ref surely leads out of the document, whatever the draft.
func (s *Source) refersAway() bool {
	ref, _ := s.Keywords()["$ref"].(string)
	return strings.Contains(ref, "://") && !s.doc.indexed().claimsAddress
}

func (d *Document) indexed() *index {
	if d.index == nil {
		// Relative ids need some address to be relative to.
		address := &url.URL{Scheme: "mcppol", Host: "schema", Path: "/"}
		d.index = &index{
			named:     map[string]*Source{address.String(): d.Root},
			addresses: map[*Source]*url.URL{d.Root: address},
		}
		d.index.add(d.Root, address)
	}
	return d.index
}

func (x *index) resolve(from *Source, ref string) *Source {
	location, fragment, _ := strings.Cut(ref, "#")
	fragment, err := url.PathUnescape(fragment)
	if err != nil {
		return nil
	}
	resource := from
	for x.addresses[resource] == nil {
		resource = resource.parent
	}
	address := x.addresses[resource]
	if location != "" {
		address, err = address.Parse(location)
		if err != nil {
			return nil
		}
		resource = x.named[address.String()]
	}
	pointer := jsontext.Pointer(fragment)
	if !pointer.IsValid() {
		return x.named[address.String()+"#"+fragment]
	}
	for token := range pointer.Tokens() {
		resource = resource.Child(token)
	}
	return resource
}

// add indexes a subschema, or a list of them, and all that is inside.
func (x *index) add(s *Source, base *url.URL) {
	if kind := TypeOf(s.Value); kind != Object && kind != Array {
		return
	}
	base = x.addNames(s, base)
	for _, child := range s.Children() {
		switch {
		case slices.Contains([]string{"enum", "const", "default", "examples", "required"}, child.token):
			// These hold data, in which $id means nothing.
		case schemas.HoldsNamedSubschemas(child.token):
			for _, member := range child.Children() {
				x.add(member, base)
			}
		default:
			x.add(child, base)
		}
	}
}

// addNames indexes one subschema's id and anchors, and returns the address that references inside it are relative to.
func (x *index) addNames(s *Source, base *url.URL) *url.URL {
	if s.has("$id") || s.has("id") {
		x.claimsAddress = true
	}
	location, fragment, _ := strings.Cut(s.id(), "#")
	if location != "" {
		if address, err := base.Parse(location); err == nil {
			base = address
			x.addresses[s] = address
			x.name(address.String(), s)
		}
	}
	anchor, _ := s.Keywords()["$anchor"].(string)
	dynamicAnchor, _ := s.Keywords()["$dynamicAnchor"].(string)
	for _, name := range []string{fragment, anchor, dynamicAnchor} {
		if name != "" {
			x.name(base.String()+"#"+name, s)
		}
	}
	return base
}

// name lets equal subschemas share an address, as TypeBox writes a type out again wherever it is used.
func (x *index) name(address string, s *Source) {
	earlier, taken := x.named[address]
	switch {
	case !taken:
		x.named[address] = s
	case earlier != nil && Key(earlier.Value) != Key(s.Value):
		x.named[address] = nil
	}
}

// id returns the source's $id, which draft 4 spells id.
func (s *Source) id() string {
	keyword := "$id"
	if s.doc.draft == 4 {
		keyword = "id"
	}
	id, _ := s.Keywords()[keyword].(string)
	if id != "" && s.parent != nil && s.hasOldRef() && !s.doc.takes(RefSiblings) {
		return ""
	}
	return id
}
