package pattern

import (
	"encoding/binary"
	"slices"
)

// term is a condition on the rest of the text. Equal terms are built once.
type term struct {
	identity
	id    int
	parts []*term
}

type identity struct {
	op op
	// A pending term holds if node matches next, and then holds of what is left.
	// done counts the parts of a sequence, or the turns of a repeat, that are past.
	node *node
	done int
	then *term
	// partIDs spells out the parts of a conjunction or a disjunction.
	partIDs string
}

type op uint8

const (
	pending op = iota
	conjunction
	disjunction
	negation // of then
)

var (
	always = &term{identity: identity{op: conjunction}, id: -1}
	never  = &term{identity: identity{op: disjunction}, id: -2}
)

func truth(holds bool) *term {
	if holds {
		return always
	}
	return never
}

// terms builds terms.
type terms map[identity]*term

func (ts terms) make(id identity, parts []*term) *term {
	t := ts[id]
	if t == nil {
		t = &term{identity: id, id: len(ts), parts: parts}
		ts[id] = t
	}
	return t
}

func (ts terms) pending(n *node, done int, then *term) *term {
	finished := n.kind == sequence && done == len(n.parts) || n.kind == repeat && done == n.most
	if finished {
		return then
	}
	if n.kind == repeat && n.most == endless {
		// Turns beyond the least are all alike.
		done = min(done, n.least)
	}
	return ts.make(identity{op: pending, node: n, done: done, then: then}, nil)
}

func (ts terms) not(t *term) *term {
	switch {
	case t == always:
		return never
	case t == never:
		return always
	case t.op == negation:
		return t.then
	}
	return ts.make(identity{op: negation, then: t}, nil)
}

func (ts terms) and(parts ...*term) *term { return ts.join(always, never, parts) }
func (ts terms) or(parts ...*term) *term  { return ts.join(never, always, parts) }

// join builds a conjunction or a disjunction. It is neutral if it has no parts, and decisive if any part is.
func (ts terms) join(neutral, decisive *term, parts []*term) *term {
	var flat []*term
	for _, part := range parts {
		switch {
		case part == decisive:
			return decisive
		case part.op == neutral.op:
			flat = append(flat, part.parts...)
		default:
			flat = append(flat, part)
		}
	}
	slices.SortFunc(flat, func(x, y *term) int { return x.id - y.id })
	flat = slices.Compact(flat)
	switch len(flat) {
	case 0:
		return neutral
	case 1:
		return flat[0]
	}
	var ids []byte
	for _, part := range flat {
		ids = binary.AppendVarint(ids, int64(part.id))
	}
	return ts.make(identity{op: neutral.op, partIDs: string(ids)}, flat)
}
