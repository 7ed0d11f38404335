package policy

import (
	"cmp"
	"encoding/hex"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// CUE drops a default that fails, so `*_lists.dneied | [...string]` is the empty list. Each default
// is therefore repeated in a definition beside its parameter, where a fault in it shows.

func repeatDefaults(file *ast.File) {
	for _, block := range parameterBlocks(file) {
		body, ok := block.(*ast.StructLit)
		if !ok {
			continue
		}
		for _, parameter := range fieldsOf(body) {
			if value := defaultOf(parameter.Value); value != nil && label(parameter) != "" {
				body.Elts = append(body.Elts, &ast.Field{Label: ast.NewIdent(defaultName(label(parameter))), Value: value})
			}
		}
	}
}

func defaultName(parameter string) string {
	return "#mcppolDefault" + hex.EncodeToString([]byte(parameter))
}

// defaultOf returns x for `*x | y`, unless x is written out and so cannot fail.
func defaultOf(choice ast.Expr) ast.Expr {
	switch choice := choice.(type) {
	case *ast.UnaryExpr:
		if choice.Op == token.MUL && !isLiteral(choice.X) && !isListOfLiterals(choice.X) {
			return choice.X
		}
	case *ast.BinaryExpr:
		if choice.Op == token.OR {
			return cmp.Or(defaultOf(choice.X), defaultOf(choice.Y))
		}
	}
	return nil
}

// checkDefault reports a fault in the default of one of a package's parameters.
func checkDefault(root cue.Value, parameter string) error {
	repeated := root.LookupPath(cue.MakePath(cue.Str("params"), cue.Def(defaultName(parameter))))
	if !repeated.Exists() {
		return nil
	}
	return describe(repeated.Validate(cue.Concrete(true)))
}
