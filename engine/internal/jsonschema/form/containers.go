package form

// PatternKeyword begins the Name of a Properties node that comes from patternProperties. The pattern follows it.
const PatternKeyword = "patternProperties/"

func (s *Source) items() Set {
	b := s.doc.builder
	prefix, rest := s.Tuple()
	var parts []Set
	for i, item := range prefix {
		parts = append(parts, b.OnArray(Item, i, item.Set()))
	}
	if rest != nil {
		parts = append(parts, b.OnArray(ItemsFrom, len(prefix), rest.Set()))
	}
	return b.And(parts...)
}

func (s *Source) contains() Set {
	b := s.doc.builder
	least := b.OnArray(MinContains, 1, s.setOf("contains"))
	if s.applies("minContains") {
		least = s.containsCount(MinContains, "minContains")
	}
	if s.applies("maxContains") {
		return b.And(least, s.containsCount(MaxContains, "maxContains"))
	}
	return least
}

func (s *Source) containsCount(op Op, keyword string) Set {
	n, understood := Count(s.Keywords()[keyword])
	if !understood {
		return s.notUnderstood(keyword, s.Value)
	}
	return s.doc.builder.OnArray(op, n, s.setOf("contains"))
}

func (b *Builder) allRequired(value any) (Set, bool) {
	names, isList := value.([]any)
	parts := make([]Set, len(names))
	for i, entry := range names {
		name, isText := entry.(string)
		if !isText {
			return Anything, false
		}
		parts[i] = b.Required(name)
	}
	return b.And(parts...), isList
}

func (s *Source) properties(keyword string) (Set, bool) {
	b, value := s.doc.builder, s.Child(keyword)
	switch keyword {
	case "additionalProperties":
		return b.Properties(keyword, s.listedNames().Not(), value.Set()), true
	case "propertyNames":
		return b.Properties(keyword, value.Set().Not(), Nothing), true
	}
	parts := make([]Set, 0, len(value.Children()))
	for _, member := range value.Children() {
		if keyword == "properties" {
			parts = append(parts, b.Property(member.token, member.Set()))
		} else {
			parts = append(parts, b.Properties(PatternKeyword+member.token, b.Pattern(member.token), member.Set()))
		}
	}
	return b.And(parts...), value.Keywords() != nil
}

// listedNames returns the names that properties and patternProperties cover.
func (s *Source) listedNames() Set {
	b := s.doc.builder
	listed, _ := s.Keywords()["properties"].(map[string]any)
	names := []Set{b.Names(SortedNames(listed))}
	for _, pattern := range s.Child("patternProperties").Children() {
		names = append(names, b.Pattern(pattern.token))
	}
	return b.Or(names...)
}

func (s *Source) dependencies(keyword string) (Set, bool) {
	b := s.doc.builder
	var parts []Set
	for _, dependency := range s.Child(keyword).Children() {
		then, isList := b.allRequired(dependency.Value)
		if !isList {
			then = dependency.Set()
		}
		present := b.And(b.Is(Object), b.Required(dependency.token))
		parts = append(parts, b.Or(present.Not(), then))
	}
	return b.And(parts...), s.Child(keyword).Keywords() != nil
}
