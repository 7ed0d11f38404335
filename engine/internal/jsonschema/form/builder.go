package form

import (
	"encoding/binary"
	"encoding/json"
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/pattern"
)

// Builder makes sets. Only sets from one builder can be combined.
type Builder struct {
	// HasFormats reports whether any set mentions a format.
	HasFormats bool

	nodes    map[identity]*Node
	outlines map[Set]*Outline
	types    [typeCount]Set
	// count is the number of nodes, and listed that of the values in enums.
	count, listed int
}

// NewBuilder returns an empty builder.
func NewBuilder() *Builder {
	b := &Builder{nodes: map[identity]*Node{}, outlines: map[Set]*Outline{}}
	for _, t := range Types {
		b.types[t] = Set{Node: b.newNode(Constraint{Op: Is, On: t})}
	}
	return b
}

// Size measures all that has been built so far.
func (b *Builder) Size() int { return b.count + b.listed }

// identity is a Constraint packed so that it hashes quickly.
type identity struct {
	name string
	rest [4]int
}

func (c Constraint) identity() identity {
	kind := int(c.Op)<<8 | int(c.On)<<1
	if c.Exclusive {
		kind |= 1
	}
	return identity{name: c.Name, rest: [4]int{kind, c.N, c.Sub.code(), c.Names.code()}}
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

// vacuous reports whether every value plainly satisfies the constraint.
func (c Constraint) vacuous() bool {
	switch c.Op {
	case MinSize, MinContains:
		return c.N <= 0
	case Item, ItemsFrom, Property, Properties:
		return c.Sub == Anything || c.Names == Nothing
	}
	return false
}

// Make returns the set for a constraint that no other method makes.
func (b *Builder) Make(c Constraint) Set {
	if c.vacuous() {
		return Anything
	}
	if c.Op == Format {
		b.HasFormats = true
	}
	id := c.identity()
	node := b.nodes[id]
	if node == nil {
		node = b.newNode(c)
		b.nodes[id] = node
	}
	return Set{Node: node}
}

func (b *Builder) newNode(c Constraint) *Node {
	b.count++
	return &Node{Constraint: c, id: b.count}
}

// And returns the intersection.
func (b *Builder) And(sets ...Set) Set {
	if len(sets) == 1 {
		return sets[0]
	}
	parts := make([]Set, 0, 16)
	for _, s := range sets {
		if s == Nothing {
			return Nothing
		}
		parts = append(parts, s.Conjuncts()...)
	}
	slices.SortFunc(parts, func(x, y Set) int { return x.code() - y.code() })
	parts = slices.Compact(parts)
	switch len(parts) {
	case 0:
		return Anything
	case 1:
		return parts[0]
	}
	key := make([]byte, 0, 64)
	for i, part := range parts {
		// A set and its complement sort next to each other.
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
	complements := make([]Set, 0, 8)
	for _, s := range sets {
		complements = append(complements, s.Not())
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

// Is returns every value of a type.
func (b *Builder) Is(t Type) Set { return b.types[t] }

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

func (b *Builder) bound(op Op, number json.Number, exclusive bool) Set {
	set := b.Make(Constraint{Op: op, On: Number, Name: string(number), Exclusive: exclusive})
	if set.Bound == nil {
		set.Bound = Rat(number)
	}
	return set
}

// opaquePattern begins the name of an Opaque node that stands for a pattern.
const opaquePattern = "pattern "

// Pattern returns the values that match a pattern if they are strings. One that cannot be read is opaque.
func (b *Builder) Pattern(text string) Set {
	set := b.Make(Constraint{Op: Pattern, On: String, Name: text})
	if set.Regexp != nil {
		return set
	}
	parsed, err := pattern.Parse(text)
	if err != nil {
		return b.Or(b.Is(String).Not(), b.Make(Constraint{Op: Opaque, Name: opaquePattern + text}))
	}
	set.Regexp = parsed
	return set
}
