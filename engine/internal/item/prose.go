package item

import (
	"cmp"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

// prose is one string or key that a server shows, wherever it stands.
type prose struct {
	defaults
	server *server
	// holder is the item in which it stands, and in says what that is.
	holder         Item
	in, path, text string
}

func (s *server) prose() (items []Item) {
	add := func(holder Item, in, root string, value any) {
		leaves(value, root, func(path string, leaf any, _ bool) {
			if text, isText := leaf.(string); isText {
				items = append(items, prose{server: s, holder: holder, in: in, path: path, text: text})
			}
		})
	}
	live := s.surfaces[Live]
	add(s, "instructions", "/instructions", live.instructions.decoded())
	add(s, "serverInfo", "/serverInfo", live.info.decoded())
	for _, l := range schemas.PinnedKinds {
		for _, e := range s.paired(l) {
			add(e, l.Item, "", e.decoded(Live))
		}
	}
	// A definition that cannot be read has no texts, and must not pass for that.
	s.err = cmp.Or(s.err, live.fault())
	return items
}

func (p prose) Subject() string { return p.holder.Subject() }
func (p prose) Path() string    { return p.path }

// At gives the text itself for its own path, where a key and its value both stand.
func (p prose) At(side Side, path string) (string, schemas.Location) {
	value, at := p.holder.At(side, path)
	if side == Live && path == p.path {
		value = form.Encode(p.text)
	}
	return value, at
}

// Identity tells a tool from a prompt of the same name.
func (p prose) Identity(_ Side, subject, expected, actual string) []string {
	return []string{p.in, subject, expected, actual}
}

func (p prose) Field(name string) any {
	switch name {
	case "text":
		return p.text
	case "path":
		return p.path
	case "within":
		return p.in
	case "name":
		return p.Subject()
	}
	return p.server
}
