package policy

import (
	"cmp"
	"encoding/hex"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// CUE drops a default that fails, so `*_lists.dneied | [...string]` is the empty list. Each default
// is therefore repeated in a definition beside its parameter, where a fault in it shows.

func repeatDefaults(file *ast.File) {
	var bodies []*ast.StructLit
	for _, block := range parameterBlocks(file) {
		walk(block, func(node ast.Node) {
			if body, ok := node.(*ast.StructLit); ok {
				bodies = append(bodies, body)
			}
		})
	}
	for _, body := range bodies {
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
	case *ast.ParenExpr:
		return defaultOf(choice.X)
	case *ast.BinaryExpr:
		if choice.Op == token.OR || choice.Op == token.AND {
			return cmp.Or(defaultOf(choice.X), defaultOf(choice.Y))
		}
	}
	return nil
}

// droppedDefault returns a default that the other declarations of a value rule out, unless one of them sets the value outright.
func droppedDefault(value cue.Value) (dropped cue.Value) {
	op, declarations := value.Expr()
	if op != cue.AndOp {
		return cue.Value{}
	}
	for _, declaration := range declarations {
		preferred, hasDefault := declaration.Default()
		isClosedList := declaration.Kind() == cue.ListKind && declaration.Len().IsConcrete()
		if isClosedList || !hasDefault && declaration.IsConcrete() && declaration.Kind() != cue.ListKind {
			return cue.Value{}
		}
		if hasDefault && declaration.Kind() != cue.ListKind && value.Unify(preferred).Validate() != nil {
			dropped = preferred
		}
	}
	return dropped
}

// checkDefault reports a fault in the default of a struct's field, or of any field inside that.
func checkDefault(holder cue.Value, name string) error {
	value := field(holder, name)
	if repeated := holder.LookupPath(cue.MakePath(cue.Def(defaultName(name)))); repeated.Exists() {
		// One that waits for a value, as in a template, is not at fault.
		if err := repeated.Validate(cue.Concrete(true)); err != nil && strings.Contains(causeOf(err), "undefined field") {
			return problemAt(value.Pos(), "the default of %q cannot be computed: %s", name, causeOf(err))
		}
	}
	if dropped := droppedDefault(value); dropped.Exists() {
		return problemAt(value.Pos(), "the default of %q is %s, which its other constraints forbid", name, oneLine(dropped))
	}
	for inner := range members(value) {
		if err := checkDefault(value, inner); err != nil {
			return err
		}
	}
	return nil
}
