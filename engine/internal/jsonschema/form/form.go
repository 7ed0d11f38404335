// Package form is the normal form of JSON Schema that the argument items and
// the prover share. A schema becomes a [Set] of JSON values: a conjunction, a
// complement, or one constraint. Equal sets are built once, so two spellings
// of a schema usually compare equal with ==.
package form

import (
	"math/big"

	"mcppol.dev/mcppol/engine/internal/jsonschema/pattern"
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
	Regexp *pattern.Pattern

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
func (s Set) Not() Set { return Set{Node: s.Node, Negated: !s.Negated} }

// Unfold returns the set that a Ref, or its complement, stands for.
func (s Set) Unfold() Set { return s.Signed(s.Sub) }

// Typed reports whether the node constrains one type and lets all others pass.
func (n *Node) Typed() bool { return n.Op >= MinSize }

// Signed returns inner, or its complement if s is negated.
func (s Set) Signed(inner Set) Set {
	if s.Negated {
		return inner.Not()
	}
	return inner
}

// IsConjunction reports whether s is the intersection of its Parts.
func (s Set) IsConjunction() bool { return s.Op == All && !s.Negated }

// IsUnion reports whether s is a union, which is a negated conjunction.
func (s Set) IsUnion() bool { return s.Op == All && s.Negated }

// Asserts reports whether s is one constraint of this kind, and not its complement.
func (s Set) Asserts(op Op) bool { return s.Op == op && !s.Negated }

// Branches returns the alternatives of a union.
func (s Set) Branches() []Set {
	branches := make([]Set, len(s.Parts))
	for i, part := range s.Parts {
		branches[i] = part.Not()
	}
	return branches
}

// Conjuncts returns the sets of which s is the intersection. The result must not be changed.
func (s Set) Conjuncts() []Set {
	if s.IsConjunction() {
		return s.Parts
	}
	return []Set{s}
}
