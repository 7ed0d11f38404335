package schemas

import (
	"cmp"
	"iter"
	"slices"
)

// SeenView is no host. It names the approved listing that also has what was approved from real sessions.
const SeenView = "seen"

// With returns a listing in which another's definitions have taken the place of those of their names.
func (s Surface) With(other Surface) Surface {
	s.Instructions, s.ServerInfo = cmp.Or(other.Instructions, s.Instructions), cmp.Or(other.ServerInfo, s.ServerInfo)
	for _, kind := range PinnedKinds {
		added := kind.In(&other)
		if added == nil {
			continue
		}
		replaced := map[string]bool{}
		for _, d := range added.Items {
			replaced[d.Name] = true
		}
		list := *cmp.Or(kind.In(&s), added)
		list.Items = append(slices.DeleteFunc(slices.Clone(list.Items), func(d Definition) bool { return replaced[d.Name] }), added.Items...)
		*kind.Of(&s) = &list
	}
	return s
}

// Definitions yields each of a listing's after its part, which is its list's method, or "instructions" or "serverInfo".
func (s Surface) Definitions() iter.Seq2[string, Definition] {
	return func(yield func(string, Definition) bool) {
		wanted := true
		s.Only(func(part string, d Definition) bool {
			wanted = wanted && (d.JSON == "" || yield(part, d))
			return false
		})
	}
}

// Only returns the definitions of a listing for which keep holds.
func (s Surface) Only(keep func(part string, d Definition) bool) (kept Surface) {
	if keep("instructions", s.Instructions) {
		kept.Instructions = s.Instructions
	}
	if keep("serverInfo", s.ServerInfo) {
		kept.ServerInfo = s.ServerInfo
	}
	for _, kind := range PinnedKinds {
		if list := kind.In(&s); list != nil {
			items := slices.DeleteFunc(slices.Clone(list.Items), func(d Definition) bool { return !keep(string(kind.Method), d) })
			if len(items) > 0 {
				*kind.Of(&kept) = &List{Items: items}
			}
		}
	}
	return kept
}
