package form

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Source is a JSON value at one place in a document, usually a subschema.
type Source struct {
	Value any

	doc    *Document
	parent *Source
	token  string
	// A subschema is asked for a few of its members by name, and a list or a map of subschemas for all of them.
	// So children holds those asked for so far, until complete says that it holds all, in order.
	children []*Source
	complete bool

	// names lists the keywords that may demand something, once surveyed is set.
	names                       []string
	surveyed, mayHaveSubschemas bool

	set     Set
	reading bool
	// backEdge stands for the set wherever it is referred to from inside itself.
	backEdge *Node
	// unclear lists the keywords to which no meaning could be given.
	unclear []string

	target   *Source
	resolved bool
}

// fewChildren is the most children that are searched one by one.
const fewChildren = 12

// Keywords returns the source's members, or nil if it is not an object.
func (s *Source) Keywords() map[string]any {
	keywords, _ := s.Value.(map[string]any)
	return keywords
}

// known returns, in order, the keywords of a subschema that are not plainly annotations.
func (s *Source) known() []string {
	if s.surveyed {
		return s.names
	}
	s.surveyed = true
	s.names = make([]string, 0, len(s.Keywords()))
	for name := range s.Keywords() {
		switch name {
		case "description", "title", "default", "examples":
			continue
		case "type", "enum", "const", "format", "pattern", "minimum", "maximum", "minLength", "maxLength":
		default:
			s.mayHaveSubschemas = true
		}
		s.names = append(s.names, name)
	}
	slices.Sort(s.names)
	return s.names
}

// IsLeaf reports whether a subschema plainly has no other in it. Most have none, and need not be searched for one.
func (s *Source) IsLeaf() bool {
	s.known()
	return !s.mayHaveSubschemas
}

func (s *Source) has(keyword string) bool {
	_, has := s.Keywords()[keyword]
	return has
}

// Child returns the member or element with this name or index, or nil.
func (s *Source) Child(token string) *Source {
	if s == nil {
		return nil
	}
	if list, isList := s.Value.([]any); isList {
		i, err := strconv.Atoi(token)
		if err != nil || i < 0 || i >= len(list) || token != strconv.Itoa(i) {
			return nil
		}
		return s.Children()[i]
	}
	value, found := s.Keywords()[token]
	if !found {
		return nil
	}
	if len(s.children) >= fewChildren {
		byToken := func(child *Source, token string) int { return strings.Compare(child.token, token) }
		i, _ := slices.BinarySearchFunc(s.Children(), token, byToken)
		return s.children[i]
	}
	if child := s.made(token); child != nil {
		return child
	}
	child := &Source{Value: value, doc: s.doc, parent: s, token: token}
	s.children = append(s.children, child)
	return child
}

func (s *Source) made(token string) *Source {
	for _, child := range s.children {
		if child.token == token {
			return child
		}
	}
	return nil
}

// Children returns the members of an object in order of name, or the elements of an array.
// The result must not be changed.
func (s *Source) Children() []*Source {
	if s == nil {
		return nil
	}
	if s.complete {
		return s.children
	}
	list, _ := s.Value.([]any)
	children := make([]*Source, 0, len(list)+len(s.Keywords()))
	for i, value := range list {
		children = append(children, &Source{Value: value, doc: s.doc, parent: s, token: strconv.Itoa(i)})
	}
	for _, name := range SortedNames(s.Keywords()) {
		child := s.made(name)
		if child == nil {
			child = &Source{Value: s.Keywords()[name], doc: s.doc, parent: s, token: name}
		}
		children = append(children, child)
	}
	s.children, s.complete = children, true
	return children
}

// Token returns the name or index under which its parent holds the source.
func (s *Source) Token() string { return s.token }

// Pointer returns the source's place in its document.
func (s *Source) Pointer() jsontext.Pointer {
	var tokens []string
	for ; s.parent != nil; s = s.parent {
		tokens = append(tokens, string(jsontext.Pointer("").AppendToken(s.token)))
	}
	slices.Reverse(tokens)
	return jsontext.Pointer(strings.Join(tokens, ""))
}

// Tuple returns the schemas of an array's first items, and that of the rest.
func (s *Source) Tuple() (prefix []*Source, rest *Source) {
	if _, old := s.Keywords()["items"].([]any); old {
		return s.Child("items").Children(), s.Child("additionalItems")
	}
	if s.applies("prefixItems") {
		prefix = s.Child("prefixItems").Children()
	}
	return prefix, s.Child("items")
}

// Set returns the values that the subschema accepts.
func (s *Source) Set() Set {
	if s.reading {
		if s.backEdge == nil {
			s.backEdge = s.doc.builder.newNode(Constraint{Op: Ref})
		}
		return Set{Node: s.backEdge}
	}
	if s.set.Node == nil {
		s.reading = true
		s.set = s.read()
		s.reading = false
		if s.backEdge != nil {
			s.backEdge.Sub = s.set
		}
	}
	return s.set
}

// setOf returns the set of a keyword's subschema, which is anything if absent.
func (s *Source) setOf(keyword string) Set {
	if child := s.Child(keyword); child != nil {
		return child.Set()
	}
	return Anything
}
