package prove

import (
	"maps"
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// members is an object under construction, as the set that each property's value comes from.
type members map[string]form.Set

type objectSearch struct {
	*Prover
	least, most int
	// named holds what Property constraints ask of each name that a literal mentions.
	named members
	// rules are the Properties constraints. demands are the negated ones: each asks for a property that breaks it.
	rules, demands []form.Set
}

// solveObject starts from the required properties, finds a property for each
// demand, backtracking if need be, and then pads the object to its least size.
func (p *Prover) solveObject(literals []form.Set) Result {
	s := objectSearch{Prover: p, named: members{}}
	s.least, s.most = sizes(literals)
	var required []string
	for _, l := range literals {
		switch {
		case l.Op == form.Required && l.Negated:
			s.constrain(l.Name, form.Nothing)
		case l.Op == form.Required:
			required = append(required, l.Name)
		case l.Op == form.Property && l.Negated:
			required = append(required, l.Name)
			s.constrain(l.Name, l.Sub.Not())
		case l.Op == form.Property:
			s.constrain(l.Name, l.Sub)
		case l.Op == form.Properties && l.Negated:
			s.demands = append(s.demands, l)
		case l.Op == form.Properties:
			s.rules = append(s.rules, l)
		}
	}
	if s.least > s.most {
		return empty
	}
	object := members{}
	for _, name := range required {
		object[name] = s.allowed(name)
		if p.find(object[name]).Outcome == Empty {
			return empty
		}
	}
	return s.meet(object, s.demands)
}

func (s *objectSearch) constrain(name string, set form.Set) {
	if earlier, ok := s.named[name]; ok {
		set = s.b.And(earlier, set)
	}
	s.named[name] = set
}

// allowed returns the values that a property of this name may have.
func (s *objectSearch) allowed(name string) form.Set {
	var parts []form.Set
	if set, ok := s.named[name]; ok {
		parts = append(parts, set)
	}
	for _, rule := range s.rules {
		if !s.holds(rule.Names.Not(), name) {
			parts = append(parts, rule.Sub)
		}
	}
	return s.b.And(parts...)
}

// meet gives the object a property for each demand.
func (s *objectSearch) meet(object members, demands []form.Set) Result {
	if len(object) > s.most {
		return empty
	}
	if len(demands) == 0 {
		return s.pad(object)
	}
	demand := demands[0]
	names, result := s.candidates(object, demand.Names)
	for _, name := range names {
		if !s.holds(demand.Names, name) {
			continue
		}
		set, has := object[name]
		if !has {
			set = s.allowed(name)
		}
		set = s.b.Minus(set, demand.Sub)
		if s.find(set).Outcome == Empty {
			continue
		}
		next := maps.Clone(object)
		next[name] = set
		result = better(result, s.meet(next, demands[1:]))
		if result.Outcome == Found || !s.spend(len(next)) {
			break
		}
	}
	return result
}

// candidates returns every name in use or mentioned, and one new name from
// within for each way in which the rules and demands can treat a name.
// doubt is Unknown if there may be other ways, and otherwise Empty.
func (s *objectSearch) candidates(object members, within form.Set) (names []string, doubt Result) {
	mentioned := maps.Clone(s.named)
	maps.Copy(mentioned, object)
	names = form.SortedNames(mentioned)
	s.spend(len(names))
	var split func(region form.Set, by []form.Set)
	split = func(region form.Set, by []form.Set) {
		name := s.find(region)
		switch {
		case name.Outcome != Found:
			doubt = better(doubt, name)
		case len(by) == 0:
			text, _ := name.Value.(string)
			names = append(names, text)
		case s.spend(1):
			split(s.b.Minus(region, by[0].Names), by[1:])
			split(s.b.And(region, by[0].Names), by[1:])
		}
	}
	unmentioned := s.b.And(s.b.Is(form.String), within, s.b.Names(names).Not())
	split(unmentioned, slices.Concat(s.rules, s.demands))
	return names, doubt
}

// pad adds properties until the object is large enough, and picks the values.
func (s *objectSearch) pad(object members) Result {
	for len(object) < s.least {
		names, doubt := s.candidates(object, form.Anything)
		i := slices.IndexFunc(names, func(name string) bool {
			_, has := object[name]
			return !has && s.find(s.allowed(name)).Outcome != Empty
		})
		if i < 0 || !s.spend(1) {
			return doubt
		}
		object[names[i]] = s.allowed(names[i])
	}
	value := make(map[string]any, len(object))
	for _, name := range form.SortedNames(object) {
		member := s.find(object[name])
		if member.Outcome != Found {
			return member
		}
		value[name] = member.Value
	}
	return found(value)
}
