package prove

import "regexp/syntax"

// compile returns the automaton of the strings that contain a match.
func compile(pattern string) (*syntax.Prog, error) {
	tree, err := syntax.Parse(`(?s:.*)(?:`+pattern+`)(?s:.*)`, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return syntax.Compile(tree.Simplify())
}

// closure follows the moves that read nothing, between the letters before and
// after (-1 at either end), and returns the instructions where they stop.
func closure(program *syntax.Prog, state []uint32, before, after rune) []uint32 {
	context := syntax.EmptyOpContext(before, after)
	visited := make([]bool, len(program.Inst))
	var stops []uint32
	var visit func(pc uint32)
	visit = func(pc uint32) {
		if visited[pc] {
			return
		}
		visited[pc] = true
		switch inst := &program.Inst[pc]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			visit(inst.Out)
			visit(inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			visit(inst.Out)
		case syntax.InstEmptyWidth:
			if inst.Arg&^uint32(context) == 0 {
				visit(inst.Out)
			}
		default:
			stops = append(stops, pc)
		}
	}
	for _, pc := range state {
		visit(pc)
	}
	return stops
}

func consumes(inst *syntax.Inst, letter rune) bool {
	switch inst.Op {
	case syntax.InstRune, syntax.InstRune1:
		return inst.MatchRune(letter)
	case syntax.InstRuneAnyNotNL:
		return letter != '\n'
	}
	return inst.Op == syntax.InstRuneAny
}
