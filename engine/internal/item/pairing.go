package item

import (
	"cmp"
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

// paired returns the entries of one list, in order of name.
func (s *server) paired(l *schemas.ListKind) []*entry {
	entries, done := s.entries[l]
	if !done {
		entries = s.pair(l)
		s.entries[l] = entries
	}
	return entries
}

// namesakes are the definitions of one name, on each side.
type namesakes [sides][]*definition

func (s *server) pair(l *schemas.ListKind) (entries []*entry) {
	named := map[string]*namesakes{}
	for side, surface := range s.surfaces {
		if surface.State != schemas.Read {
			continue
		}
		for _, d := range surface.definitions(l) {
			if named[d.Name] == nil {
				named[d.Name] = new(namesakes)
			}
			named[d.Name][side] = append(named[d.Name][side], d)
		}
	}
	for _, name := range form.SortedNames(named) {
		entries = append(entries, s.group(l, name, named[name])...)
	}
	return entries
}

// group returns an entry for each live definition of a name, or one entry if there is none.
func (s *server) group(l *schemas.ListKind, name string, definitions *namesakes) []*entry {
	live := definitions[Live]
	slices.SortFunc(live, byContent)
	group := make([]*entry, max(1, len(live)))
	for i := range group {
		group[i] = &entry{server: s, list: l, name: name, count: len(live)}
	}
	for i, d := range live {
		group[i].sides[Live] = d
	}
	match(group, Declared, definitions[Declared])
	match(group, Approved, definitions[Approved])
	return group
}

// byContent orders definitions that read the same by what they hide, so that they pair up whichever is served first.
func byContent(a, b *definition) int {
	return cmp.Or(cmp.Compare(a.text(), b.text()), cmp.Compare(a.Masked, b.Masked))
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
	for _, d := range slices.SortedStableFunc(slices.Values(candidates), byContent) {
		unmatched[d.text()] = append(unmatched[d.text()], d)
	}
	for _, e := range group {
		key := e.sides[Live].text()
		if equals := unmatched[key]; len(equals) > 0 {
			e.sides[side] = equals[0]
			unmatched[key] = equals[1:]
		}
	}
	var left []*definition
	for _, key := range form.SortedNames(unmatched) {
		left = append(left, unmatched[key]...)
	}
	for _, e := range group {
		switch {
		case e.sides[side] != nil:
		case len(left) > 0:
			e.sides[side] = left[0]
			left = left[1:]
		default:
			e.sides[side] = candidates[0]
			e.surplus[side] = true
		}
	}
}
