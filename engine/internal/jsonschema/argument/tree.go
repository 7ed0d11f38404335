package argument

import (
	"fmt"
	"slices"
	"strconv"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// maxArguments bounds the places of one tool.
const maxArguments = 50_000

// Tree is every place of one tool, outermost first. It is not safe for concurrent use.
type Tree struct {
	Arguments []*Argument

	b         *form.Builder
	documents [Sides]*form.Document
	// readings are the same schemas as other validators read them, where that differs.
	readings []*Tree

	projections map[form.Set]projection
	search      *searcher
	validators  [Sides]*Validator
	proved      [Sides]bool
	// confirmed remembers the validator's verdicts, and checking counts its work.
	confirmed map[claim]bool
	checking  int
	// size measures the schemas, for budgets that grow with them.
	size int
}

// Schemas holds each side's decoded input schema, or nil where it states none.
type Schemas [Sides]any

// Pair walks the schemas together. If shallow, the declared side describes top-level arguments only.
func Pair(schemas Schemas, shallow bool) (*Tree, error) {
	t, err := pairAs(form.NewBuilder(), schemas, shallow, form.Common)
	if err != nil {
		return nil, err
	}
	for _, reading := range t.otherReadings() {
		other, err := pairAs(t.b, schemas, shallow, reading)
		if err != nil {
			return nil, err
		}
		t.addReading(other)
	}
	return t, nil
}

func pairAs(b *form.Builder, schemas Schemas, shallow bool, reading form.Reading) (*Tree, error) {
	root := &Argument{Step: Step{Role: Root}}
	t := &Tree{Arguments: []*Argument{root}, b: b, projections: map[form.Set]projection{}}
	for side, schema := range schemas {
		if schema == nil {
			continue
		}
		doc := b.Read(schema, reading)
		t.documents[side] = doc
		// A call's arguments are an object whether or not the schema says so.
		root.Views[side] = View{Present: true, Set: b.And(b.Is(form.Object), doc.Set()), Sources: inPlace(doc.Root)}
	}
	if err := t.expandAll(shallow); err != nil {
		return nil, err
	}
	t.size = b.Size()
	t.search = newSearcher(b)
	for _, base := range t.bases() {
		t.markSpread(base)
		for _, a := range t.Arguments {
			a.Views[base].bare = shallow && base == Declared
			a.against[base].differs = a.differs(base)
		}
	}
	return t, nil
}

func (t *Tree) root() *Argument { return t.Arguments[0] }

// bases returns the sides that the live one can be compared with.
func (t *Tree) bases() (sides []Side) {
	for side := range Live {
		if t.compares(side) {
			sides = append(sides, side)
		}
	}
	return sides
}

func (t *Tree) compares(base Side) bool { return t.documents[base] != nil && t.documents[Live] != nil }

func (a *Argument) differs(base Side) bool {
	was, is := &a.Views[base], &a.Views[Live]
	if was.Present != is.Present || was.Required != is.Required || was.Set != is.Set {
		return true
	}
	return a.against[base].spread != NoWider || a.AnnotationChanged(base, DefaultKeyword) || a.AnnotationChanged(base, HeaderKeyword)
}

// expandAll adds the places inside the root, breadth first.
func (t *Tree) expandAll(shallow bool) error {
	expanded := map[string]*Argument{}
	numbers := map[*form.Source]int{}
	for i := 0; i < len(t.Arguments); i++ {
		a := t.Arguments[i]
		if !a.hasInside() {
			continue
		}
		identity := t.identity(a, numbers)
		a.repeats = expanded[identity]
		if a.repeats == nil {
			expanded[identity] = a
			t.expand(a, shallow && a.Depth > 0)
		}
		if len(t.Arguments) > maxArguments {
			return fmt.Errorf("its input schema has more than the limit of %d arguments", maxArguments)
		}
	}
	return nil
}

func (a *Argument) hasInside() bool {
	for side := range a.Views {
		if slices.ContainsFunc(a.Views[side].Sources, offersSteps) {
			return true
		}
	}
	return false
}

// identity is equal for places that have the same places inside them, as references make many do.
func (t *Tree) identity(a *Argument, numbers map[*form.Source]int) string {
	const containers = 1<<form.Array | 1<<form.Object
	var identity []byte
	for side := range Sides {
		for _, source := range a.Views[side].Sources {
			if !offersSteps(source) {
				continue
			}
			if numbers[source] == 0 {
				numbers[source] = len(numbers) + 1
			}
			identity = append(strconv.AppendInt(identity, int64(numbers[source]), 10), ',')
		}
		admitted := t.outline(a, side).Admits & containers
		identity = strconv.AppendBool(identity, a.Views[side].Present)
		identity = append(identity, byte(admitted))
	}
	return string(identity)
}

func (t *Tree) expand(a *Argument, shallow bool) {
	children := map[Step]*Argument{}
	for side := range Sides {
		for _, source := range a.Views[side].Sources {
			for step, offered := range stepsFrom(source) {
				child := children[step]
				if child == nil {
					child = &Argument{Step: step, Parent: a, Depth: a.Depth + 1}
					children[step] = child
					a.children = append(a.children, child)
				}
				child.Views[side].Sources = append(child.Views[side].Sources, offered)
			}
		}
	}
	slices.SortFunc(a.children, func(x, y *Argument) int { return x.compare(y.Step) })
	for side := range Sides {
		t.describeChildren(a, side, shallow && side == Declared)
	}
	t.Arguments = append(t.Arguments, a.children...)
}

// describeChildren fills in one side's views of the places directly inside a.
func (t *Tree) describeChildren(a *Argument, side Side, unstated bool) {
	parent := a.Views[side]
	if !parent.Present || unstated {
		for _, child := range a.children {
			child.Views[side] = View{unstated: parent.Present || parent.unstated}
		}
		return
	}
	if a.Parent == nil && t.documents[side].UnknownDialect {
		// Even in an unknown dialect, the keywords say which arguments a model is offered.
		parent.Set = t.b.And(t.b.Is(form.Object), t.documents[side].Root.Set())
	}
	outline := t.b.Outline(parent.Set)
	projected := t.project(parent.Set)
	for _, child := range a.children {
		view := &child.Views[side]
		view.Sources = inPlace(view.Sources...)
		offered := child.Role != Property || len(view.Sources) > 0
		view.Present = offered && outline.Admits.Has(child.container())
		view.Required = view.Present && child.Role == Property && outline.Requires(child.Name)
		view.Set = projected.at(child.Step)
	}
}

var (
	branchLists    = []string{"allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies"}
	branchKeywords = []string{"then", "else"}
)

// inPlace returns the sources with every subschema that describes the same value.
// What stands beside a $ref counts in every draft, since a model is shown it.
func inPlace(sources ...*form.Source) []*form.Source {
	if len(sources) == 0 || len(sources) == 1 && sources[0].IsLeaf() {
		return sources
	}
	var all []*form.Source
	seen := map[*form.Source]bool{}
	var visit func(s *form.Source)
	visit = func(s *form.Source) {
		if s == nil || seen[s] {
			return
		}
		seen[s] = true
		all = append(all, s)
		visit(s.Target())
		for _, keyword := range branchLists {
			for _, branch := range s.Child(keyword).Children() {
				visit(branch)
			}
		}
		for _, keyword := range branchKeywords {
			visit(s.Child(keyword))
		}
	}
	for _, s := range sources {
		visit(s)
	}
	return all
}

// Outline returns a side's keywords at a place.
func (t *Tree) Outline(a *Argument, side Side) *form.Outline {
	if len(t.readings) > 0 {
		// The proofs decide which reading is shown.
		t.prove(Declared)
	}
	if shown := a.Views[side].outline; shown != nil {
		return shown
	}
	return t.outline(a, side)
}

// outline is Outline under the tree's own reading.
func (t *Tree) outline(a *Argument, side Side) *form.Outline {
	if !a.Views[side].Present {
		return t.b.Outline(form.Nothing)
	}
	return t.b.Outline(a.Views[side].Set)
}
