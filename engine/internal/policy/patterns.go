package policy

import (
	"regexp"
	"strings"

	"cuelang.org/go/cue/ast"
)

// backspace matches \b in a quoted string, unless its backslash is itself escaped.
var backspace = regexp.MustCompile(`(^|[^\\])(\\\\)*\\b`)

// checkPattern looks at every piece of text that a pattern is made of, as far as this file shows them.
func (in *inspector) checkPattern(pattern ast.Expr) {
	seen := map[ast.Node]bool{}
	var look func(ast.Node) bool
	look = func(node ast.Node) bool {
		if node == nil || seen[node] {
			return false
		}
		seen[node] = true
		switch node := node.(type) {
		case *ast.Interpolation:
			// Its pieces of text have no quotes of their own.
			return !strings.HasPrefix(node.Elts[0].(*ast.BasicLit).Value, "#") //nolint:forcetypeassert // It begins with text.
		case *ast.BasicLit:
			if !strings.HasPrefix(node.Value, "#") && backspace.MatchString(node.Value) {
				in.refuse(pattern, `\b in a quoted string is a backspace, and no word boundary; write the pattern as #"…"#`)
			}
		case *ast.Ident:
			if source := sourceOf(node); source != nil && in.resolve(node, 0) == nil {
				ast.Walk(source, look, nil)
			}
		}
		return true
	}
	ast.Walk(pattern, look, nil)
}

// sourceOf returns what a name stands for, or the list that it loops over.
func sourceOf(name *ast.Ident) ast.Expr {
	if loop, ok := name.Scope.(*ast.ForClause); ok {
		return loop.Source
	}
	return meaning(name)
}
