package argument

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/engine/internal/form"
)

// Role says how a place sits in its parent.
type Role string

// The roles.
const (
	Root     Role = "root"
	Property Role = "property"
	Index    Role = "index"
	Items    Role = "items"
	Pattern  Role = "pattern"
	Others   Role = "others"
)

// Step leads from a place to one inside it.
type Step struct {
	Role Role
	// Name is the property's name, or the pattern.
	Name  string
	index int
}

func (s Step) compare(other Step) int {
	return cmp.Or(cmp.Compare(other.Role, s.Role), cmp.Compare(s.Name, other.Name), cmp.Compare(s.index, other.index))
}

func (s Step) container() form.Type {
	if s.Role == Index || s.Role == Items {
		return form.Array
	}
	return form.Object
}

func (s Step) pointer() jsontext.Pointer {
	switch s.Role {
	case Property:
		return jsontext.Pointer("/properties").AppendToken(s.Name)
	case Pattern:
		return jsontext.Pointer("/patternProperties").AppendToken(s.Name)
	case Index:
		return jsontext.Pointer("/prefixItems/" + strconv.Itoa(s.index))
	case Items:
		return "/items"
	}
	return "/additionalProperties"
}

func (s Step) label() string {
	switch s.Role {
	case Property:
		return "." + s.Name
	case Pattern:
		return "./" + s.Name + "/"
	case Index:
		return "[" + strconv.Itoa(s.index) + "]"
	case Items:
		return "[]"
	}
	return ".*"
}

// stepsFrom yields the subschemas that a source gives for the parts of a value.
func stepsFrom(s *form.Source) iter.Seq2[Step, *form.Source] {
	return func(yield func(Step, *form.Source) bool) {
		more := !s.OnlyRefers()
		offer := func(step Step, child *form.Source) { more = more && (child == nil || yield(step, child)) }
		for _, child := range s.Child("properties").Children() {
			// A property whose schema is false is forbidden, not offered.
			if child.Value != false {
				offer(Step{Role: Property, Name: child.Token()}, child)
			}
		}
		for _, child := range s.Child("patternProperties").Children() {
			offer(Step{Role: Pattern, Name: child.Token()}, child)
		}
		offer(Step{Role: Others}, s.Child("additionalProperties"))
		offer(Step{Role: Others}, s.Child("unevaluatedProperties"))
		prefix, rest := s.Tuple()
		for i, child := range prefix {
			offer(Step{Role: Index, index: i}, child)
		}
		for _, child := range []*form.Source{rest, s.Child("unevaluatedItems"), s.Child("contains")} {
			offer(Step{Role: Items}, child)
		}
	}
}

// projection is what a set asks of each place inside its values.
type projection map[Step]form.Set

func (p projection) at(step Step) form.Set {
	if set, ok := p[step]; ok {
		return set
	}
	return form.Anything
}

// project intersects over a conjunction and unites over a union. A property
// takes its set from the branches that list it, and any other place from every
// branch that could hold it.
func (t *Tree) project(s form.Set, known map[form.Set]projection) projection {
	if p, ok := known[s]; ok {
		return p
	}
	known[s] = nil
	gathered := map[Step][]form.Set{}
	parts, combine := s.Parts, t.b.And
	switch {
	case s.Op == form.Ref && !s.Negated:
		parts = []form.Set{s.Sub}
	case s.Op == form.All && s.Negated:
		parts, combine = s.Branches(), t.b.Or
	case s.Op != form.All:
		parts = []form.Set{s}
	}
	for _, part := range parts {
		if step, ok := stepOf(part); ok {
			gathered[step] = append(gathered[step], part.Sub)
		} else if part.Op == form.All || part.Op == form.Ref {
			for step, set := range t.project(part, known) {
				gathered[step] = append(gathered[step], set)
			}
		}
	}
	steps := make([]Step, 0, len(gathered))
	for step := range gathered {
		steps = append(steps, step)
	}
	// Sets are numbered as they are built, and witnesses follow the numbering.
	slices.SortFunc(steps, Step.compare)
	p := make(projection, len(steps))
	for _, step := range steps {
		if s.Op != form.All || !s.Negated || step.Role == Property || len(gathered[step]) >= t.countAdmitting(parts, step.container()) {
			p[step] = combine(gathered[step]...)
		}
	}
	known[s] = p
	return p
}

func (t *Tree) countAdmitting(sets []form.Set, container form.Type) (n int) {
	for _, s := range sets {
		if t.b.Outline(s).Admits.Has(container) {
			n++
		}
	}
	return n
}

// stepOf returns the place that a constraint governs.
func stepOf(s form.Set) (Step, bool) {
	pattern, isPattern := strings.CutPrefix(s.Name, "patternProperties/")
	switch {
	case s.Negated:
	case s.Op == form.Property:
		return Step{Role: Property, Name: s.Name}, true
	case s.Op == form.Item:
		return Step{Role: Index, index: s.N}, true
	case s.Op == form.ItemsFrom:
		return Step{Role: Items}, true
	case s.Op == form.Properties && isPattern:
		return Step{Role: Pattern, Name: pattern}, true
	case s.Op == form.Properties && s.Name != "propertyNames":
		return Step{Role: Others}, true
	}
	return Step{}, false
}

// holding returns the values of a's parent that have, at a's place, something in set.
func (t *Tree) holding(a *Argument, set form.Set) form.Set {
	switch a.Role {
	case Property:
		return t.b.Property(a.Name, set.Not()).Not()
	case Index:
		return t.b.OnArray(form.Item, a.index, set.Not()).Not()
	case Pattern:
		return t.b.Properties("", t.b.Pattern(a.Name), set.Not()).Not()
	}
	from := 0
	var names []string
	var listed []form.Set
	for _, sibling := range a.Parent.children {
		switch sibling.Role {
		case Index:
			from = max(from, sibling.index+1)
		case Property:
			names = append(names, sibling.Name)
		case Pattern:
			listed = append(listed, t.b.Pattern(sibling.Name))
		}
	}
	if a.Role == Items {
		return t.b.OnArray(form.ItemsFrom, from, set.Not()).Not()
	}
	return t.b.Properties("", t.b.Or(append(listed, t.b.Names(names))...).Not(), set.Not()).Not()
}
