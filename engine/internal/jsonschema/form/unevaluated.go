package form

import "slices"

// cover is what a subschema evaluates, provided that the value is in `when`.
type cover struct {
	when Set
	// what holds the names of evaluated properties, or the items that "contains" evaluates.
	what Set
	// prefix counts the leading items that are evaluated.
	prefix int
}

// Each conditional cover doubles the expansion, and references can multiply the subschemas visited.
const (
	maxConditions = 8
	maxVisits     = 200
)

// unevaluated rewrites unevaluatedProperties or unevaluatedItems as a union:
// some of the neighbouring subschemas hold, and what they leave over is in the keyword's set.
func (s *Source) unevaluated(keyword string) Set {
	b := s.doc.builder
	c := coverage{keyword: keyword, owner: s}
	c.gather(s, Anything)
	always := cover{when: Anything, what: Nothing}
	var conditional []cover
	for _, next := range c.covers {
		if next.when == Anything {
			always = always.with(b, next)
		} else {
			conditional = append(conditional, next)
		}
	}
	if c.incomplete || len(conditional) > maxConditions {
		return s.opaque(keyword, s.Keywords()[keyword])
	}
	var branches []Set
	for chosen := range 1 << len(conditional) {
		total := always
		for i, next := range conditional {
			if chosen&(1<<i) != 0 {
				total = total.with(b, next)
			}
		}
		branches = append(branches, b.And(total.when, s.leftOver(keyword, total)))
	}
	return b.Or(branches...)
}

// leftOver returns the values whose parts outside a cover are in the keyword's set.
func (s *Source) leftOver(keyword string, c cover) Set {
	b := s.doc.builder
	if keyword == "unevaluatedItems" {
		return b.OnArray(ItemsFrom, c.prefix, b.Or(c.what, s.setOf(keyword)))
	}
	return b.Properties(keyword, c.what.Not(), s.setOf(keyword))
}

func (c cover) with(b *Builder, other cover) cover {
	return cover{when: b.And(c.when, other.when), what: b.Or(c.what, other.what), prefix: max(c.prefix, other.prefix)}
}

type coverage struct {
	keyword    string
	owner      *Source
	covers     []cover
	visits     int
	incomplete bool
}

// gather adds the covers of s and of the subschemas that apply in its place.
func (c *coverage) gather(s *Source, when Set) {
	if c.incomplete || s == nil || s.Keywords() == nil {
		return
	}
	c.visits++
	leadsNowhere := s.has("$ref") && s.Target() == nil
	if c.visits > maxVisits || leadsNowhere || s.has("$dynamicRef") || s.has("$recursiveRef") {
		c.incomplete = true
		return
	}
	if own := c.own(s, when); own.what != Nothing || own.prefix > 0 {
		c.covers = append(c.covers, own)
	}
	b := s.doc.builder
	c.gather(s.Target(), when)
	for _, part := range s.Child("allOf").Children() {
		c.gather(part, when)
	}
	for _, branch := range slices.Concat(s.Child("anyOf").Children(), s.Child("oneOf").Children()) {
		c.gather(branch, b.And(when, branch.Set()))
	}
	for _, dependent := range s.Child("dependentSchemas").Children() {
		c.gather(dependent, b.And(when, b.Is(Object), b.Required(dependent.token)))
	}
	if test := s.Child("if"); test != nil {
		passed := b.And(when, test.Set())
		c.gather(test, passed)
		c.gather(s.Child("then"), passed)
		c.gather(s.Child("else"), b.Minus(when, test.Set()))
	}
}

// own returns what the keywords of s itself evaluate.
func (c *coverage) own(s *Source, when Set) cover {
	everything := cover{when: when, what: Anything}
	if s != c.owner && s.has(c.keyword) {
		return everything
	}
	if c.keyword == "unevaluatedProperties" {
		if s.has("additionalProperties") {
			return everything
		}
		return cover{when: when, what: s.listedNames()}
	}
	prefix, rest := s.Tuple()
	if rest != nil {
		return everything
	}
	own := cover{when: when, what: Nothing, prefix: len(prefix)}
	if s.has("contains") && s.doc.draft >= 2020 {
		own.what = s.setOf("contains")
	}
	return own
}
