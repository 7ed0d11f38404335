package policy

import (
	"strings"

	"cuelang.org/go/cue/ast"
)

// functionOf returns the function of CUE's own that a call is of, such as "len" or "math/bits.Lsh", or "".
func functionOf(call *ast.CallExpr) string {
	function := unaliased(call.Fun)
	if name, ok := function.(*ast.Ident); ok && name.Node == nil {
		return name.Name
	}
	selected, name := selection(function)
	from, _ := unaliased(selected).(*ast.Ident)
	if from == nil {
		return ""
	}
	if imported, ok := from.Node.(*ast.ImportSpec); ok {
		return strings.Trim(imported.Path.Value, `"`) + "." + name
	}
	return ""
}

// unaliased returns what an expression stands for, behind any brackets and names of the same file.
func unaliased(expr ast.Expr) ast.Expr {
	for range maxAliases {
		switch named := expr.(type) {
		case *ast.ParenExpr:
			expr = named.X
		case *ast.Ident:
			if meaning(named) == nil {
				return expr
			}
			expr = meaning(named)
		default:
			return expr
		}
	}
	return expr
}
