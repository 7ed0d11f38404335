package argument

import (
	"cmp"
	"iter"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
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
	if s.Role != other.Role {
		return cmp.Compare(other.Role, s.Role)
	}
	return cmp.Or(strings.Compare(s.Name, other.Name), s.index-other.index)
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
		if s.IsLeaf() {
			return
		}
		for _, child := range s.Child("properties").Children() {
			// A property whose schema is false is forbidden, not offered.
			if child.Value != false && !yield(Step{Role: Property, Name: child.Token()}, child) {
				return
			}
		}
		for _, child := range s.Child("patternProperties").Children() {
			if !yield(Step{Role: Pattern, Name: child.Token()}, child) {
				return
			}
		}
		prefix, rest := s.Tuple()
		if len(prefix) == 0 {
			// A model is shown these even in a draft that ignores them.
			prefix = s.Child("prefixItems").Children()
		}
		for i, child := range prefix {
			if !yield(Step{Role: Index, index: i}, child) {
				return
			}
		}
		for _, child := range []*form.Source{s.Child("additionalProperties"), s.Child("unevaluatedProperties")} {
			if child != nil && !yield(Step{Role: Others}, child) {
				return
			}
		}
		for _, child := range []*form.Source{rest, s.Child("unevaluatedItems"), s.Child("contains")} {
			if child != nil && !yield(Step{Role: Items}, child) {
				return
			}
		}
	}
}

func offersSteps(s *form.Source) bool {
	for range stepsFrom(s) {
		return true
	}
	return false
}
