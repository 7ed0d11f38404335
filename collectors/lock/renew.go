package lock

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/schemas"
)

// served returns an approval, as yet without a version, for each distinct definition that the listings have in a section.
// It also reports whether any of them states the section.
func (s section) served(listings []schemas.Surface) (served []*approval, stated bool, _ error) {
	type identity struct {
		hash, masked string
		// repeat tells apart the copies of a definition that one listing has twice.
		repeat int
	}
	known := map[identity]*approval{}
	shownIn := map[*approval]int{}
	for _, listing := range listings {
		definitions, has := s.definitions(&listing)
		stated = stated || has
		repeats := map[identity]int{}
		for _, d := range definitions {
			if s.key() == "serverInfo" {
				d.JSON = withoutRelease(d.JSON)
			}
			f, err := fingerprintOf(d.JSON)
			if err != nil {
				return nil, false, fmt.Errorf("%q: %w", d.Name, err)
			}
			first := identity{hash: f.hashes.Definition, masked: d.Masked}
			id := first
			id.repeat = repeats[first]
			repeats[first]++
			if known[id] == nil {
				known[id] = &approval{Name: d.Name, Protocol: d.Protocol, Masked: d.Masked, Hashes: f.hashes, Definition: excerpt{text: f.canonical}}
				served = append(served, known[id])
			}
			known[id].Views = append(known[id].Views, listing.Views...)
			shownIn[known[id]]++
		}
	}
	for _, a := range served {
		slices.Sort(a.Views)
		if shownIn[a] == len(listings) {
			a.Views = nil
		}
	}
	return served, stated, nil
}

func (s section) definitions(listing *schemas.Surface) (_ []schemas.Definition, stated bool) {
	if s.list != nil {
		list := *s.list.Of(listing)
		if list == nil {
			return nil, slices.Contains(listing.Unanswered, string(s.list.Method))
		}
		return list.Items, true
	}
	if single := *s.single(listing); single.JSON != "" {
		return []schemas.Definition{single}, true
	}
	return nil, true
}

// withoutRelease takes from serverInfo what every release changes: its version, and the hashes in its _meta.
func withoutRelease(info string) string {
	var members map[string]jsontext.Value
	if json.Unmarshal([]byte(info), &members) != nil {
		return info
	}
	delete(members, "version")
	delete(members, "_meta")
	text, _ := json.Marshal(members) // The members were just read as JSON.
	return string(text)
}

// renewSome replaces the approvals of the names in only, or all if that is nil, and returns them in order.
func renewSome(earlier, served []*approval, only []string) []*approval {
	var kept []*approval
	if only != nil {
		chosen := func(a *approval) bool { return slices.Contains(only, a.Name) }
		kept = slices.DeleteFunc(slices.Clone(earlier), chosen)
		served = slices.DeleteFunc(served, func(a *approval) bool { return !chosen(a) })
	}
	return inOrder(slices.Concat(kept, renew(earlier, served)))
}

func inOrder(all []*approval) []*approval {
	slices.SortStableFunc(all, func(a, b *approval) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Hashes.Definition, b.Hashes.Definition), slices.Compare(a.Views, b.Views))
	})
	return all
}

// renew gives each served approval its version. An unchanged definition keeps its own, and a changed one gets the next of its name.
func renew(earlier, served []*approval) []*approval {
	unused := map[string][]*approval{}
	latest := map[string]int{}
	for _, a := range earlier {
		unused[a.Name] = append(unused[a.Name], a)
		latest[a.Name] = max(latest[a.Name], a.Version)
	}
	// Equal definitions are paired first, so that one that is merely excused takes no other's approval.
	for _, unchanged := range []func(was, is *approval) bool{equal, equalInItsRevision} {
		for _, a := range served {
			i := slices.IndexFunc(unused[a.Name], func(was *approval) bool { return a.Version == 0 && unchanged(was, a) })
			if i < 0 {
				continue
			}
			views := a.Views
			*a = *unused[a.Name][i]
			a.Views = views
			unused[a.Name] = slices.Delete(unused[a.Name], i, i+1)
		}
	}
	for _, a := range served {
		if a.Version == 0 {
			a.Version = latest[a.Name] + 1
		}
	}
	return served
}

func equal(was, is *approval) bool { return was.Hashes == is.Hashes && was.Masked == is.Masked }

// equalInItsRevision reports whether a definition is the approved one, less the fields that its revision does not define.
// The approval is then kept, since it pins more.
func equalInItsRevision(was, is *approval) bool {
	if was.Protocol == is.Protocol || was.Masked != is.Masked {
		return false
	}
	approved, live, err := schemas.Comparable(was.definition(), is.definition())
	return err == nil && approved == live && live == is.Definition.text
}
