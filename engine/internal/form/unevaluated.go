package form

// cover is what a subschema evaluates, provided that the value is in `when`.
type cover struct {
	when Set
	// what holds the names of evaluated properties, or the items that "contains" evaluates.
	what   Set
	prefix int
}

// Each conditional cover doubles the expansion, and references can multiply the subschemas visited.
const maxConditions, maxVisits = 8, 200

// unevaluated rewrites unevaluatedProperties or unevaluatedItems as a union:
// some of the neighbouring subschemas hold, and what they leave over is in the keyword's set.
func (s *Source) unevaluated(keyword string) (Set, bool) {
	b := s.doc.builder
	c := coverage{keyword: keyword, owner: s}
	if !c.gather(s, Anything) {
		return Anything, false
	}
	always := cover{when: Anything, what: Nothing}
	var conditional []cover
	for _, next := range c.covers {
		if next.when == Anything {
			always = always.with(b, next)
		} else {
			conditional = append(conditional, next)
		}
	}
	if len(conditional) > maxConditions {
		return Anything, false
	}
	var branches []Set
	for chosen := range 1 << len(conditional) {
		total := always
		for i, next := range conditional {
			if chosen>>i&1 == 1 {
				total = total.with(b, next)
			}
		}
		rest := b.Properties(keyword, total.what.Not(), s.setOr(keyword))
		if keyword == "unevaluatedItems" {
			rest = b.OnArray(ItemsFrom, total.prefix, b.Or(total.what, s.setOr(keyword)))
		}
		branches = append(branches, b.And(total.when, rest))
	}
	return b.Or(branches...), true
}

func (c cover) with(b *Builder, other cover) cover {
	return cover{b.And(c.when, other.when), b.Or(c.what, other.what), max(c.prefix, other.prefix)}
}

type coverage struct {
	keyword string
	owner   *Source
	covers  []cover
	visits  int
}

// gather adds the covers of s and of the subschemas that apply in its place.
func (c *coverage) gather(s *Source, when Set) bool {
	if s == nil || s.Keywords() == nil {
		return true
	}
	if c.visits++; c.visits > maxVisits || s.Child("$dynamicRef") != nil || s.Child("$recursiveRef") != nil {
		return false
	}
	if own := c.own(s, when); own.what != Nothing || own.prefix > 0 {
		c.covers = append(c.covers, own)
	}
	b := s.doc.builder
	ok := s.Child("$ref") == nil || s.Target() != nil && c.gather(s.Target(), when)
	for _, part := range s.Child("allOf").Children() {
		ok = ok && c.gather(part, when)
	}
	for _, branch := range append(s.Child("anyOf").Children(), s.Child("oneOf").Children()...) {
		ok = ok && c.gather(branch, b.And(when, branch.Set()))
	}
	for _, dependent := range s.Child("dependentSchemas").Children() {
		ok = ok && c.gather(dependent, b.And(when, b.Is(Object), b.Required(dependent.token)))
	}
	if test := s.Child("if"); test != nil {
		passed, failed := b.And(when, test.Set()), b.And(when, test.Set().Not())
		ok = ok && c.gather(test, passed) && c.gather(s.Child("then"), passed) && c.gather(s.Child("else"), failed)
	}
	return ok
}

func (c *coverage) own(s *Source, when Set) cover {
	everything := cover{when: when, what: Anything}
	if s != c.owner && s.Child(c.keyword) != nil {
		return everything
	}
	if c.keyword == "unevaluatedProperties" {
		if s.Child("additionalProperties") != nil {
			return everything
		}
		return cover{when: when, what: s.listedNames()}
	}
	prefix, rest := s.Tuple()
	if rest != nil {
		return everything
	}
	own := cover{when: when, what: Nothing, prefix: len(prefix)}
	if contains := s.Child("contains"); contains != nil && s.doc.Draft >= 2020 {
		own.what = contains.Set()
	}
	return own
}
