package policy

import (
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"
)

// CUE finds values of different types unequal, and says nothing. A rule that
// compares them could never fire. Where both are fields or literals, that is refused here, with a
// better message than a failed example can give.

var comparisons = []token.Token{token.EQL, token.NEQ, token.LSS, token.LEQ, token.GTR, token.GEQ, token.MAT, token.NMAT}

func (in *inspector) checkComparison(node ast.Node) {
	switch node := node.(type) {
	case *ast.BasicLit:
		if node.Kind == token.STRING && strings.HasPrefix(strings.TrimLeft(node.Value, "#"), "'") {
			in.refuse(node, "single quotes make bytes, which never equal a string; use double quotes")
		}
	case *ast.CallExpr:
		function := functionOf(node)
		if strings.HasPrefix(function, "regexp.") && function != "regexp.QuoteMeta" && len(node.Args) > 0 {
			in.checkPattern(node.Args[0])
		}
		if function == "list.Contains" && len(node.Args) == 2 {
			in.checkAlike(node, in.typeOf(node.Args[0], 0).element, in.typeOf(node.Args[1], 0))
		}
	case *ast.BinaryExpr:
		left, right := in.typeOf(node.X, 0), in.typeOf(node.Y, 0)
		switch {
		case node.Op == token.MAT || node.Op == token.NMAT:
			in.checkPattern(node.Y)
			in.checkAlike(node, left, &shape{kind: "string"})
		case slices.Contains(comparisons, node.Op):
			in.checkAlike(node, left, right)
		case node.Op == token.AND && left.kind == "bool" && right.kind == "bool":
			in.refuse(node, "& fails wherever its sides differ; did you mean &&?")
		}
	}
}

func (in *inspector) checkAlike(at ast.Node, a, b *shape) {
	if a == nil || b == nil || a.kind == "" || b.kind == "" {
		return
	}
	if len(a.values) < len(b.values) {
		a, b = b, a
	}
	switch {
	case a.kind != b.kind && (a.kind == "list" || b.kind == "list"):
		in.refuse(at, "this compares a list with something else, which it never equals; use list.Contains or len")
	case a.kind != b.kind:
		in.refuse(at, "this compares a %s with a %s, which it never equals", a.kind, b.kind)
	case len(a.values) > 1 && len(b.values) == 1 && !slices.Contains(a.values, b.values[0]):
		in.refuse(at, "this field is never %q: it is one of %q", b.values[0], a.values)
	}
}

// typeOf returns what is plain about an expression's value. Its kind is "" where nothing is.
func (in *inspector) typeOf(expr ast.Expr, aliases int) *shape {
	if ref := in.resolve(expr, 0); ref != nil {
		return ref.shape
	}
	switch expr := expr.(type) {
	case *ast.ParenExpr:
		return in.typeOf(expr.X, aliases)
	case *ast.BasicLit:
		return literalShape(expr)
	case *ast.Interpolation:
		return &shape{kind: "string"}
	case *ast.ListLit:
		return &shape{kind: "list"}
	case *ast.BinaryExpr:
		if expr.Op == token.LAND || expr.Op == token.LOR || slices.Contains(comparisons, expr.Op) {
			return &shape{kind: "bool"}
		}
	case *ast.Ident:
		if target := meaning(expr); target != nil && aliases < maxAliases {
			return in.typeOf(target, aliases+1)
		}
	}
	return &shape{}
}

func literalShape(written *ast.BasicLit) *shape {
	kinds := map[token.Token]string{token.TRUE: "bool", token.FALSE: "bool", token.INT: "number", token.FLOAT: "number", token.NULL: "null"}
	if text, err := literal.Unquote(written.Value); written.Kind == token.STRING && err == nil {
		return &shape{kind: "string", values: []string{text}}
	}
	return &shape{kind: kinds[written.Kind]}
}
