package policy

import (
	"strconv"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// Some faults show only when a rule runs, where CUE would swallow them or Go would die of them.
// The expressions that can have one are rewritten to test for it.

const notATable = "this looks a key up in a list or a string, which never has it; use list.Contains"

// addSafeguards rewrites a file's inner expressions before the outer ones, so that it never meets what it has added.
func (in *inspector) addSafeguards(file *ast.File) {
	ast.Walk(file, nil, func(node ast.Node) {
		in.guardSizes(node)
		switch node := node.(type) {
		case *ast.BinaryExpr:
			if lookup := lookupIn(node); lookup != nil {
				guardLookup(node, lookup.X, lookup.Index)
			}
		case *ast.CallExpr:
			in.guardSearch(node)
		}
	})
}

// guardLookup leaves `table[key] != _|_` one error to swallow, which is that the table lacks the key.
func guardLookup(comparison *ast.BinaryExpr, table, key ast.Expr) {
	hasKey := succeeds(&ast.IndexExpr{X: table, Index: key})
	if hasComputedEntries(table) {
		// An entry that fails would pass for one that is missing, so the keys are searched, which is slower.
		hasKey = searchKeys(table, key)
	}
	isList := succeeds(&ast.IndexExpr{X: table, Index: number(0)})
	isText := succeeds(ast.NewBinExpr(token.MAT, table, ast.NewString("")))
	tableIsSound := ast.NewBinExpr(token.GEQ, length(table), number(0))
	keyIsText := ast.NewBinExpr(token.MAT, key, ast.NewString(""))
	comparison.X = hasKey
	// The comparison keeps its operator. In place of _|_ stands what is false, unless it fails.
	isSound := failIf(table, ast.NewBinExpr(token.LOR, isList, isText), notATable, ast.NewBinExpr(token.LAND, tableIsSound, keyIsText))
	comparison.Y = &ast.UnaryExpr{Op: token.NOT, X: isSound}
}

// hasComputedEntries reports whether a table is written out in this file, with a value that refers to something.
func hasComputedEntries(table ast.Expr) (computed bool) {
	name, _ := table.(*ast.Ident)
	if name == nil || meaning(name) == nil {
		return false
	}
	walk(meaning(name), func(node ast.Node) {
		if entry, ok := node.(*ast.Field); ok {
			walk(entry.Value, func(inner ast.Node) {
				_, refers := inner.(*ast.SelectorExpr)
				computed = computed || refers
			})
		}
	})
	return computed
}

// searchKeys asks whether any of a table's keys equals one.
func searchKeys(table, key ast.Expr) ast.Expr {
	loop := &ast.ForClause{Key: ast.NewIdent("mcppolKey"), Value: ast.NewIdent("_"), Source: table}
	current := &ast.Ident{Name: loop.Key.Name, Scope: loop, Node: loop.Key}
	return everHolds(loop, &ast.IfClause{Condition: ast.NewBinExpr(token.EQL, current, key)})
}

// everHolds writes len([CLAUSES {true}]) > 0.
func everHolds(clauses ...ast.Clause) ast.Expr {
	return ast.NewBinExpr(token.GTR, length(ast.NewList(yielding(ast.NewBool(true), clauses...))), number(0))
}

// The names that begin with __ are CUE's own, whatever a policy defines.

func length(of ast.Expr) ast.Expr { return ast.NewCall(ast.NewIdent("__len"), of) }

// checked writes [for v in [value] {check(v)}][0]. A check that held the value itself several times would double at each nested call.
func checked(value ast.Expr, check func(named ast.Expr) ast.Expr) ast.Expr {
	naming, named := loopOver("mcppolValue", ast.NewList(value))
	return firstOf(yielding(check(named), naming))
}

func loopOver(name string, source ast.Expr) (loop *ast.ForClause, element ast.Expr) {
	loop = &ast.ForClause{Value: ast.NewIdent(name), Source: source}
	return loop, &ast.Ident{Name: name, Scope: loop, Node: loop.Value}
}

func failIf(at ast.Node, condition ast.Expr, message string, otherwise ast.Expr) ast.Expr {
	fail := &ast.Ident{Name: "__error", NamePos: at.Pos()}
	return choose(condition, ast.NewCall(fail, ast.NewString(message)), otherwise)
}

// choose writes [if condition {then}, otherwise][0].
func choose(condition, then, otherwise ast.Expr) ast.Expr {
	return firstOf(yielding(then, &ast.IfClause{Condition: condition}), otherwise)
}

func firstOf(elements ...ast.Expr) ast.Expr {
	return &ast.IndexExpr{X: ast.NewList(elements...), Index: number(0)}
}

// yielding writes CLAUSES {value}, as an element of a list.
func yielding(value ast.Expr, clauses ...ast.Clause) ast.Expr {
	return &ast.Comprehension{Clauses: clauses, Value: &ast.StructLit{Elts: []ast.Decl{&ast.EmbedDecl{Expr: value}}}}
}

func succeeds(expr ast.Expr) ast.Expr { return ast.NewBinExpr(token.NEQ, expr, &ast.BottomLit{}) }

func number(n int64) ast.Expr { return ast.NewLit(token.INT, strconv.FormatInt(n, 10)) }
