// Package form is the normal form of JSON Schema that the argument items and
// the prover share. A schema becomes a [Set] of JSON values: a conjunction, a
// complement, or one constraint. Equal sets are built once, so two spellings
// of a schema usually compare equal with ==.
package form

import (
	"encoding/binary"
	"math/big"
	"regexp"
	"slices"
)

// Type is a JSON type. Integers are numbers that are multiples of 1.
type Type uint8

// The types, in the order in which they make the plainest witness.
const (
	String Type = iota
	Number
	Boolean
	Null
	Array
	Object
	typeCount
)

// Types lists every type.
var Types = [typeCount]Type{String, Number, Boolean, Null, Array, Object}

// Op is the kind of a [Node].
type Op uint8

// The ops. From MinSize on, each constrains values of the node's type On, and
// holds for all others.
const (
	All    Op = iota // every one of Parts
	Ref              // Sub, which refers back to this node
	Is               // of type On
	Enum             // one of Values
	Opaque           // a keyword that is not understood, told apart by Name

	MinSize // at least N characters, items or properties
	MaxSize
	Minimum // at least Bound, or more if Exclusive
	Maximum
	MultipleOf  // of Bound
	Pattern     // matches Regexp, written as Name
	Format      // Name, which some validators assert and others ignore
	Unique      // no two items are equal
	Item        // item N, if there is one, is in Sub
	ItemsFrom   // items from N on are in Sub
	MinContains // at least N items are in Sub
	MaxContains
	Required   // has the property Name
	Property   // the property Name, if there is one, is in Sub
	Properties // properties whose names are in Names are in Sub; Name is the keyword behind it
)

// Node is a conjunction or a constraint. Nodes come from a [Builder].
type Node struct {
	Constraint
	Parts  []Set
	Values []any
	Bound  *big.Rat
	Regexp *regexp.Regexp

	id   int
	keys []string // the sorted keys of Values
}

// Constraint is what identifies a node.
type Constraint struct {
	Op         Op
	On         Type
	Exclusive  bool
	N          int
	Name       string
	Sub, Names Set
}

// Set is a set of JSON values: those that satisfy a node, or all the others.
type Set struct {
	*Node
	Negated bool
}

// Anything and Nothing are the schemas true and false.
var (
	Anything = Set{Node: &Node{}}
	Nothing  = Anything.Not()
)

// Not returns the complement.
func (s Set) Not() Set { return Set{s.Node, !s.Negated} }

// Unfold returns the set that a Ref, or its complement, stands for.
func (s Set) Unfold() Set { return Set{s.Sub.Node, s.Sub.Negated != s.Negated} }

// Typed reports whether the node constrains one type and lets all others pass.
func (n *Node) Typed() bool { return n.Op >= MinSize }

// Builder makes sets. Only sets from one builder can be combined.
type Builder struct {
	nodes    map[identity]*Node
	outlines map[Set]*Outline
	count    int
	// HasFormats reports whether any set mentions a format.
	HasFormats bool
}

// NewBuilder returns an empty builder.
func NewBuilder() *Builder {
	return &Builder{nodes: make(map[identity]*Node, 100), outlines: map[Set]*Outline{}}
}

// Make returns the set for a constraint that needs no parts, values, bound or regexp.
func (b *Builder) Make(c Constraint) Set {
	switch c.Op {
	case Format:
		b.HasFormats = true
	case MinSize, MinContains:
		if c.N <= 0 {
			return Anything
		}
	case Item, ItemsFrom, Property, Properties:
		if c.Sub == Anything || c.Names == Nothing {
			return Anything
		}
	}
	id := identity{c.Name, [4]int{int(c.Op)<<8 | int(c.On)<<1, c.N, c.Sub.code(), c.Names.code()}}
	if c.Exclusive {
		id.rest[0] |= 1
	}
	node := b.nodes[id]
	if node == nil {
		node = b.newNode(c)
		b.nodes[id] = node
	}
	return Set{Node: node}
}

// identity is a Constraint packed so that it hashes quickly.
type identity struct {
	name string
	rest [4]int
}

// code numbers the sets of one builder.
func (s Set) code() int {
	switch {
	case s.Node == nil:
		return -1
	case s.Negated:
		return 2*s.id + 1
	}
	return 2 * s.id
}

func (b *Builder) newNode(c Constraint) *Node {
	b.count++
	return &Node{Constraint: c, id: b.count}
}

// And returns the intersection.
func (b *Builder) And(sets ...Set) Set {
	var partsRoom [16]Set
	parts := partsRoom[:0]
	for _, s := range sets {
		switch {
		case s == Nothing:
			return Nothing
		case s.Op == All && !s.Negated:
			parts = append(parts, s.Parts...)
		default:
			parts = append(parts, s)
		}
	}
	slices.SortFunc(parts, func(x, y Set) int { return x.code() - y.code() })
	parts = slices.Compact(parts)
	switch len(parts) {
	case 0:
		return Anything
	case 1:
		return parts[0]
	}
	var keyRoom [64]byte
	key := keyRoom[:0]
	for i, part := range parts {
		if i > 0 && part.Node == parts[i-1].Node {
			return Nothing
		}
		key = binary.AppendVarint(key, int64(part.code()))
	}
	set := b.Make(Constraint{Op: All, Name: string(key)})
	if set.Parts == nil {
		set.Parts = slices.Clone(parts)
	}
	return set
}

// Or returns the union.
func (b *Builder) Or(sets ...Set) Set {
	complements := make([]Set, len(sets))
	for i, s := range sets {
		complements[i] = s.Not()
	}
	return b.And(complements...).Not()
}

// Minus returns what is in x and not in y.
func (b *Builder) Minus(x, y Set) Set {
	if x == y {
		return Nothing
	}
	return b.And(x, y.Not())
}

// Branches returns the alternatives of a union, which is a negated conjunction.
func (s Set) Branches() []Set {
	branches := make([]Set, len(s.Parts))
	for i, part := range s.Parts {
		branches[i] = part.Not()
	}
	return branches
}

// Is returns every value of a type.
func (b *Builder) Is(t Type) Set { return b.Make(Constraint{Op: Is, On: t}) }

// Required returns the values that have a property if they are objects.
func (b *Builder) Required(name string) Set {
	return b.Make(Constraint{Op: Required, On: Object, Name: name})
}

// Property returns the values whose property, if they have it, is in sub.
func (b *Builder) Property(name string, sub Set) Set {
	return b.Make(Constraint{Op: Property, On: Object, Name: name, Sub: sub})
}

// Properties returns the values whose properties are in sub wherever their names are in names.
func (b *Builder) Properties(keyword string, names, sub Set) Set {
	return b.Make(Constraint{Op: Properties, On: Object, Name: keyword, Names: names, Sub: sub})
}

// OnArray returns an array constraint with a position or count n.
func (b *Builder) OnArray(op Op, n int, sub Set) Set {
	return b.Make(Constraint{Op: op, On: Array, N: n, Sub: sub})
}
