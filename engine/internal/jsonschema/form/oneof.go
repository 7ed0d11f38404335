package form

import "slices"

// maxRivalries bounds oneOf, whose expansion sets each branch against those that it may overlap.
const maxRivalries = 256 * 256

// oneOf returns the values that are in exactly one of the sets. It returns false if that is too large to spell out.
// Most real branches are told apart by a constant, and those need not be set against each other.
func (b *Builder) oneOf(sets []Set, onlyObjects bool) (Set, bool) {
	tags := discriminate(sets, onlyObjects)
	var everyone, untagged []int
	tagged := map[string][]int{}
	for i := range sets {
		everyone = append(everyone, i)
		if tags[i] == nil {
			untagged = append(untagged, i)
		}
		for _, tag := range tags[i] {
			tagged[tag] = append(tagged[tag], i)
		}
	}
	alone := make([]Set, len(sets))
	rivalries := 0
	for i, set := range sets {
		rivals := everyone
		if tags[i] != nil {
			rivals = slices.Clone(untagged)
			for _, tag := range tags[i] {
				if len(tagged[tag]) > 1 {
					rivals = append(rivals, tagged[tag]...)
				}
			}
		}
		rivalries += len(rivals)
		if rivalries > maxRivalries {
			return Anything, false
		}
		parts := []Set{set}
		for _, rival := range rivals {
			if rival != i {
				parts = append(parts, sets[rival].Not())
			}
		}
		alone[i] = b.And(parts...)
	}
	return b.Or(alone...), true
}

// discriminate picks the place at which the sets list the most constants, and returns each set's constants there.
func discriminate(sets []Set, onlyObjects bool) [][]string {
	all := make([]map[string][]string, len(sets))
	distinct := map[string]map[string]bool{}
	for i, set := range sets {
		all[i] = constants(set, onlyObjects)
		for place, keys := range all[i] {
			if distinct[place] == nil {
				distinct[place] = map[string]bool{}
			}
			for _, key := range keys {
				distinct[place][key] = true
			}
		}
	}
	best := ""
	for _, place := range SortedNames(distinct) {
		if len(distinct[place]) > len(distinct[best]) {
			best = place
		}
	}
	tags := make([][]string, len(sets))
	for i := range sets {
		tags[i] = all[i][best]
	}
	return tags
}

// constants returns the values to which a set plainly confines itself, under "", and each required property, under ".name".
func constants(s Set, onlyObjects bool) map[string][]string {
	found, required := map[string][]string{}, map[string]bool{}
	parts := asserted(s)
	for _, part := range parts {
		switch {
		case part.Op == Enum:
			found[""] = part.keys
		case part.Op == Required:
			required[part.Name] = true
		case part.Op == Is && part.On == Object:
			onlyObjects = true
		}
	}
	for _, part := range parts {
		if onlyObjects && part.Op == Property && required[part.Name] {
			for _, inner := range asserted(part.Sub) {
				if inner.Op == Enum {
					found["."+part.Name] = inner.keys
				}
			}
		}
	}
	return found
}

// asserted returns the parts of a conjunction that are not negated.
func asserted(s Set) []Set {
	return slices.DeleteFunc(slices.Clone(s.Conjuncts()), func(part Set) bool { return part.Negated })
}
