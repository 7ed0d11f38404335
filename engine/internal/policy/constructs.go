package policy

import (
	"slices"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// checkConstruct refuses _|_, which swallows errors, and what reaches outside the policy.
func (in *inspector) checkConstruct(node ast.Node) {
	if in.allowed[node] {
		return
	}
	switch node := node.(type) {
	case *ast.Attribute:
		if name, _ := node.Split(); name == "embed" || name == "extern" || name == "experiment" {
			in.refuse(node, "@%s is not allowed: a policy is plain CUE, and reads no file", name)
		}
	case *ast.BottomLit:
		in.refuse(node, "_|_ would hide a mistake instead of reporting it, except in `table[key] != _|_` on a table of your own, "+
			"`call.input.NAME != _|_` and `(field.value & string) != _|_` on a loop's variable; "+
			"every field of an item always exists, so test one such as `present` or `hasEnum`")
	case *ast.SelectorExpr:
		in.checkRuleSelector(node)
	case *ast.BinaryExpr:
		in.allowLookup(node)
		in.allowTypeTest(node)
		in.allowPresenceTest(node)
		in.checkHelperArguments(node)
	}
}

// allowPresenceTest admits `call.input.path != _|_`. What is inside a value of any type may really be missing.
func (in *inspector) allowPresenceTest(comparison *ast.BinaryExpr) {
	if ref := in.resolve(comparison.X, 0); comparesWithBottom(comparison) && ref != nil && ref.insideOpen {
		in.allowed[comparison.Y] = true
	}
}

// allowLookup admits `table[key] != _|_` on a table of the policy's own. safeguards.go sees that it swallows no other error.
func (in *inspector) allowLookup(comparison *ast.BinaryExpr) {
	lookup := lookupIn(comparison)
	if lookup == nil || in.resolve(lookup.X, 0) != nil {
		return
	}
	if _, isNamed := selectedFrom(lookup.X).(*ast.Ident); !isNamed {
		return
	}
	in.allowed[comparison.Y] = true
	if in.typeOf(lookup.X, 0).kind == "list" {
		in.refuse(lookup, "%s", notATable)
	}
	if kind := in.typeOf(lookup.Index, 0).kind; kind != "" && kind != "string" {
		in.refuse(lookup, "a table's key is a string, and this is a %s", kind)
	}
}

// allowTypeTest admits `(field.value & string) != _|_`, where field ranges over an item's list and its value may be of any type.
// Such a value is always there, so only its type can fail the test.
func (in *inspector) allowTypeTest(comparison *ast.BinaryExpr) {
	operand, _ := comparison.X.(*ast.ParenExpr)
	if operand == nil || !comparesWithBottom(comparison) {
		return
	}
	test, _ := operand.X.(*ast.BinaryExpr)
	if test == nil || test.Op != token.AND || !isScalarType(test.Y) {
		return
	}
	value, _ := test.X.(*ast.SelectorExpr)
	if value == nil || !in.typeOf(value, 0).open {
		return
	}
	holder, _ := value.X.(*ast.Ident)
	if holder != nil && meaning(holder) == nil && !in.typeOf(holder, 0).open {
		in.allowed[comparison.Y] = true
	}
}

func isScalarType(expr ast.Expr) bool {
	name, _ := expr.(*ast.Ident)
	return name != nil && name.Node == nil && slices.Contains([]string{"string", "bool", "int", "number", "float"}, name.Name)
}

func comparesWithBottom(comparison *ast.BinaryExpr) bool {
	_, isBottom := comparison.Y.(*ast.BottomLit)
	return isBottom && (comparison.Op == token.NEQ || comparison.Op == token.EQL)
}

// lookupIn returns table[key] for `table[key] != _|_` or `table[key] == _|_`, or nil.
func lookupIn(comparison *ast.BinaryExpr) *ast.IndexExpr {
	if !comparesWithBottom(comparison) {
		return nil
	}
	lookup, _ := comparison.X.(*ast.IndexExpr)
	return lookup
}
