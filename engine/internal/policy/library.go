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

// results gives the kind of value that the functions return which rules most often compare.
var results = map[string]string{
	"len": "number", "strings.Count": "number", "strings.Index": "number", "strings.LastIndex": "number",

	"strings.Split": "list", "strings.SplitN": "list", "strings.SplitAfter": "list", "strings.Fields": "list",
	"regexp.FindAll": "list", "regexp.FindSubmatch": "list", "regexp.FindAllSubmatch": "list",
	"list.Concat": "list", "list.Take": "list", "list.Drop": "list", "list.Slice": "list", "list.SortStrings": "list",

	"strings.ToLower": "string", "strings.ToUpper": "string", "strings.Join": "string", "strings.Replace": "string",
	"strings.Trim": "string", "strings.TrimSpace": "string", "strings.TrimPrefix": "string", "strings.TrimSuffix": "string",
	"regexp.Find": "string", "regexp.ReplaceAll": "string",
}

func resultOf(call *ast.CallExpr) *shape {
	return &shape{kind: results[functionOf(call)], inferred: true}
}
