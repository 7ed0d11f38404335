package pattern

// Automaton follows regular patterns one letter at a time. A state is a
// condition on the rest of the text, and reading a letter gives its derivative:
// the condition on what is left after that. A look-ahead is then a conjunction,
// and a counted repeat is a counter that is never unrolled.
type Automaton struct {
	terms
	spend   func(steps int) bool
	derived map[derivation]*term
	depth   int
	// looksBehind is set if some pattern does.
	looksBehind bool
}

// State is what the text read so far leaves to be asked of the rest.
type State struct {
	rest *term
	// before is the last letter, or one that the patterns cannot tell from it.
	before Letter
}

// Dead reports whether it is plain that no text leads on from the state to acceptance.
func (s State) Dead() bool { return s.rest == never }

// position is the place between two letters.
type position struct{ before, letter Letter }

type derivation struct {
	of *term
	at position
}

// NewAutomaton returns an automaton that asks spend for its steps. Once spend refuses, its answers mean nothing.
func NewAutomaton(spend func(steps int) bool) *Automaton {
	return &Automaton{terms: terms{}, spend: spend, derived: map[derivation]*term{}}
}

// anyText lets a match begin anywhere.
var anyText = &node{kind: repeat, most: endless, sub: &node{kind: oneLetter, class: &class{negated: true}}}

// Start returns the state that accepts the texts that contain a match for all of matching and none of failing.
func (a *Automaton) Start(matching, failing []*Pattern) State {
	var parts []*term
	for _, p := range matching {
		parts = append(parts, a.contains(p))
	}
	for _, p := range failing {
		parts = append(parts, a.not(a.contains(p)))
	}
	return State{rest: a.and(parts...), before: Letter{Rune: edge}}
}

func (a *Automaton) contains(p *Pattern) *term {
	a.looksBehind = a.looksBehind || p.looksBehind
	here := a.pending(p.root, 0, always)
	if p.root.kind == sequence && len(p.root.parts) > 0 && p.root.parts[0].kind == textStart {
		return here
	}
	return a.pending(anyText, 0, here)
}

// Next returns the state after one more letter.
func (a *Automaton) Next(s State, letter Letter) State {
	rest := a.derive(s.rest, position{before: s.before, letter: letter})
	switch {
	case a.looksBehind:
		return State{rest: rest, before: letter}
	case isWord(letter.Rune):
		return State{rest: rest, before: Letter{Rune: 'a'}}
	}
	return State{rest: rest, before: Letter{Rune: ' '}}
}

// Accepts reports whether the text may end in this state.
func (a *Automaton) Accepts(s State) bool {
	return a.derive(s.rest, position{before: s.before, letter: Letter{Rune: edge}}) == always
}

// derive returns what t asks of the text after the next letter. At the end of the text it is always or never.
func (a *Automaton) derive(t *term, at position) *term {
	if t == always || t == never {
		return t
	}
	if known := a.derived[derivation{t, at}]; known != nil {
		return known
	}
	if a.depth > maxRecursion {
		a.spend(maxCount)
	}
	if !a.spend(1 + len(t.parts)/4) {
		return never
	}
	a.depth++
	result := a.deriveOp(t, at)
	a.depth--
	a.derived[derivation{t, at}] = result
	return result
}

func (a *Automaton) deriveOp(t *term, at position) *term {
	switch t.op {
	case negation:
		return a.not(a.derive(t.then, at))
	case pending:
		read := a.read(t.node, t.done, t.then, at)
		skipped := a.skip(t.node, t.done, at)
		if skipped == never {
			return read
		}
		return a.or(read, a.and(skipped, a.derive(t.then, at)))
	}
	parts := make([]*term, len(t.parts))
	for i, part := range t.parts {
		parts[i] = a.derive(part, at)
	}
	if t.op == conjunction {
		return a.and(parts...)
	}
	return a.or(parts...)
}

// read returns what is asked of the later text if n itself reads the next letter.
func (a *Automaton) read(n *node, done int, then *term, at position) *term {
	switch n.kind {
	case oneLetter:
		if at.letter.Rune != edge && n.class.has(at.letter) {
			return then
		}
	case capture:
		return a.read(n.sub, 0, then, at)
	case choice:
		a.spend(len(n.parts) / 4)
		ways := make([]*term, len(n.parts))
		for i, part := range n.parts {
			ways[i] = a.read(part, 0, then, at)
		}
		return a.or(ways...)
	case sequence, repeat:
		return a.readInTurn(n, done, then, at)
	}
	return never
}

// readInTurn lets any part of a sequence, or turn of a repeat, read the letter if those before it can read nothing.
func (a *Automaton) readInTurn(n *node, done int, then *term, at position) *term {
	end := len(n.parts)
	if n.kind == repeat {
		// An optional turn that reads nothing changes nothing.
		end = min(n.most, max(n.least, done)+1)
	}
	var ways []*term
	skipped := always
	for i := done; i < end && skipped != never; i++ {
		if i > done && !a.spend(1) {
			break
		}
		part := n.sub
		if n.kind == sequence {
			part = n.parts[i]
		}
		ways = append(ways, a.and(skipped, a.read(part, 0, a.pending(n, i+1, then), at)))
		skipped = a.and(skipped, a.skip(part, 0, at))
	}
	return a.or(ways...)
}

// skip returns what is asked of the later text if n matches here without reading a letter.
func (a *Automaton) skip(n *node, done int, at position) *term {
	switch n.kind {
	case oneLetter:
		return never
	case capture:
		return a.skip(n.sub, 0, at)
	case repeat:
		if done >= n.least {
			return always
		}
		return a.skip(n.sub, 0, at)
	case sequence:
		all := always
		for i := done; i < len(n.parts) && all != never; i++ {
			if i > done {
				a.spend(1)
			}
			all = a.and(all, a.skip(n.parts[i], 0, at))
		}
		return all
	case choice:
		a.spend(len(n.parts) / 4)
		ways := make([]*term, len(n.parts))
		for i, part := range n.parts {
			ways[i] = a.skip(part, 0, at)
		}
		return a.or(ways...)
	case lookAhead:
		seen := a.derive(a.pending(n.sub, 0, always), at)
		if n.negated {
			return a.not(seen)
		}
		return seen
	case lookBehind:
		seen := at.before.Rune != edge && n.sub.class.has(at.before)
		return truth(seen != n.negated)
	}
	return truth(n.holdsBetween(at.before.Rune, at.letter.Rune))
}
