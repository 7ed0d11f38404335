package policy

import (
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// CUE's library finds an element equal to nothing if it cannot be computed, or if it was made beside a `let`.
// The operator == fails on the first and is right about the second, so a list that the package computes is
// searched with that. It takes several times as long, so other lists are left to the library.

func (in *inspector) guardSearch(call *ast.CallExpr) {
	switch function := functionOf(call); {
	case function == "list.Contains" && len(call.Args) == 2 && in.isComputedList(call.Args[0]):
		call.Args = []ast.Expr{matchesOf(call.Args[0], call.Args[1]), ast.NewBool(true)}
	case function == "list.UniqueItems" && len(call.Args) == 1 && in.isComputedList(call.Args[0]):
		call.Args[0] = checked(call.Args[0], func(list ast.Expr) ast.Expr {
			failsUnlessConcrete := ast.NewBinExpr(token.EQL, list, list)
			return choose(failsUnlessConcrete, list, ast.NewList())
		})
	}
}

// matchesOf writes [for w in [wanted] for e in list if [e] == [w] {true}]. Inside lists, values of any two kinds can be compared.
func matchesOf(list, wanted ast.Expr) ast.Expr {
	naming, named := loopOver("mcppolWanted", ast.NewList(wanted))
	each, element := loopOver("mcppolElement", list)
	isMatch := ast.NewBinExpr(token.EQL, ast.NewList(element), ast.NewList(named))
	return ast.NewList(yielding(ast.NewBool(true), naming, each, &ast.IfClause{Condition: isMatch}))
}

// isComputedList reports whether the package makes a list of elements that are not all written out.
func (in *inspector) isComputedList(list ast.Expr) bool {
	isList := func(part ast.Expr) bool { return in.typeOf(part, 0).kind == "list" }
	return !in.isPlainList(list) && slices.ContainsFunc(in.partsOf(list, 0), isList)
}

// isPlainList reports whether a list is a parameter, is written out, comes from a function on text,
// or is made of an item's fields whose names have been checked.
func (in *inspector) isPlainList(list ast.Expr) bool {
	if ref := in.resolve(list, 0); ref != nil {
		return !ref.insideOpen
	}
	return parameterPath(unaliased(list)) != nil || isMadeFromText(list) || slices.ContainsFunc(in.partsOf(list, 0), isListOfLiterals)
}

// partsOf returns expressions of the package that a value is unified from. Long tables often have a file of their own.
func (in *inspector) partsOf(expr ast.Expr, depth int) (parts []ast.Expr) {
	const deepest = 8
	var inner []ast.Expr
	switch expr := unaliased(expr).(type) {
	case *ast.Ident:
		if expr.Node == nil {
			inner = in.topLevel[expr.Name]
		}
	case *ast.BinaryExpr:
		if expr.Op == token.AND {
			inner = []ast.Expr{expr.X, expr.Y}
		}
	case *ast.SelectorExpr:
		name, _, _ := ast.LabelName(expr.Sel)
		for _, holder := range in.partsOf(expr.X, depth) {
			if body, ok := holder.(*ast.StructLit); ok {
				inner = append(inner, valuesOf([]*ast.StructLit{body}, name)...)
			}
		}
	default:
		return []ast.Expr{expr}
	}
	for _, value := range inner {
		if depth < deepest {
			parts = append(parts, in.partsOf(value, depth+1)...)
		}
	}
	return parts
}

func isListOfLiterals(list ast.Expr) bool {
	written, ok := unaliased(list).(*ast.ListLit)
	return ok && !slices.ContainsFunc(written.Elts, func(element ast.Expr) bool { return !isLiteral(element) })
}

func isMadeFromText(list ast.Expr) bool {
	call, isCall := unaliased(list).(*ast.CallExpr)
	return isCall && (strings.HasPrefix(functionOf(call), "strings.") || strings.HasPrefix(functionOf(call), "regexp."))
}
