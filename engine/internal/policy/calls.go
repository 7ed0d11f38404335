package policy

import (
	"maps"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// A helper is called as (#Helper & {argument: x}).result. CUE does not check that such a call fits the helper.

// ruleDefinition returns X for rule.X, where rule is the import of mcppol.dev/rule.
func ruleDefinition(expr ast.Expr) string {
	selector, ok := expr.(*ast.SelectorExpr)
	if !ok {
		return ""
	}
	from, _ := selector.X.(*ast.Ident)
	if from == nil {
		return ""
	}
	imported, ok := from.Node.(*ast.ImportSpec)
	if !ok || strings.Trim(imported.Path.Value, `"`) != rulePackage {
		return ""
	}
	name, _, _ := ast.LabelName(selector.Sel)
	return name
}

// checkRuleSelector refuses a name that mcppol.dev/rule lacks, and one that its helper lacks in (rule.#Helper & {…}).name.
func (in *inspector) checkRuleSelector(selector *ast.SelectorExpr) {
	if name := ruleDefinition(selector); name != "" && shapes()[name] == nil {
		in.refuse(selector, "%s has no %s%s", rulePackage, name, Suggest(name, slices.Sorted(maps.Keys(shapes()))))
	}
	if parenthesised, ok := selector.X.(*ast.ParenExpr); ok {
		if applied, ok := parenthesised.X.(*ast.BinaryExpr); ok {
			name, _, _ := ast.LabelName(selector.Sel)
			in.checkHelperField(applied.X, name, selector)
		}
	}
}

func (in *inspector) checkHelperArguments(applied *ast.BinaryExpr) {
	if arguments, ok := applied.Y.(*ast.StructLit); ok && applied.Op == token.AND {
		for _, argument := range fieldsOf(arguments) {
			in.checkHelperField(applied.X, label(argument), argument)
			in.checkNotItself(argument, arguments)
		}
	}
}

// checkNotItself refuses {x: x}, in which the second x is the first and passes nothing. Where
// the struct mentions x again, that is a way to write `x: _`.
func (in *inspector) checkNotItself(argument *ast.Field, arguments *ast.StructLit) {
	value, _ := argument.Value.(*ast.Ident)
	if value == nil || value.Scope != arguments || value.Name != label(argument) {
		return
	}
	mentions := 0
	walk(arguments, func(node ast.Node) {
		if ident, ok := node.(*ast.Ident); ok && ident != argument.Label && ident.Name == value.Name {
			mentions++
		}
	})
	if mentions == 1 {
		in.refuse(argument, "`%[1]s: %[1]s` refers to itself, and passes nothing; give the outer %[1]s another name", value.Name)
	}
}

// helpers are the definitions of mcppol.dev/rule that compute something.
var helpers = []string{"#AtLeast"}

func (in *inspector) checkHelperField(helper ast.Expr, field string, at ast.Node) {
	name := ruleDefinition(helper)
	if slices.Contains(helpers, name) && shapes()[name].fields[field] == nil {
		in.refuse(at, "rule.%s has no field %q%s", name, field, shapes()[name].hint(field))
	}
}

// checkOwnHelperCall refuses an argument that a helper of the package lacks, if the helper would then use a default
// and so hide the mistake. Without a default, the rule fails of itself.
func (in *inspector) checkOwnHelperCall(selector *ast.SelectorExpr) {
	call, _ := unaliased(selector.X).(*ast.BinaryExpr)
	if call == nil || call.Op != token.AND {
		return
	}
	helper, _ := call.X.(*ast.Ident)
	arguments, _ := call.Y.(*ast.StructLit)
	if helper == nil || arguments == nil {
		return
	}
	var known []string
	usesDefault := false
	for _, parameter := range in.closedFieldsOf(helper) {
		known = append(known, label(parameter))
		isGiven := len(fieldsNamed([]*ast.StructLit{arguments}, label(parameter))) > 0
		usesDefault = usesDefault || hasDefault(parameter.Value) && !isGiven
	}
	for _, argument := range fieldsOf(arguments) {
		name := label(argument)
		isUnknown := name != "" && isRegular(argument) && !slices.Contains(known, name)
		if isUnknown && usesDefault {
			in.refuse(argument, "%s has no field %q%s", helper.Name, name, Suggest(name, known))
		}
	}
}

// closedFieldsOf returns the fields of a top-level definition, or nil if it may have others than those that are written out.
func (in *inspector) closedFieldsOf(name *ast.Ident) (fields []*ast.Field) {
	_, inThisFile := name.Scope.(*ast.File)
	isTopLevel := inThisFile || name.Node == nil
	if !isTopLevel || !strings.HasPrefix(strings.TrimPrefix(name.Name, "_"), "#") {
		return nil
	}
	for _, part := range in.topLevel[name.Name] {
		body, _ := part.(*ast.StructLit)
		if body == nil || slices.ContainsFunc(body.Elts, mayAddFields) {
			return nil
		}
		fields = append(fields, fieldsOf(body)...)
	}
	return fields
}

// mayAddFields reports whether a declaration is a pattern, an embedding, a loop, `...` or the like.
func mayAddFields(decl ast.Decl) bool {
	switch decl := decl.(type) {
	case *ast.Field:
		return label(decl) == ""
	case *ast.LetClause, *ast.Attribute, *ast.CommentGroup:
		return false
	}
	return true
}

// hasDefault reports whether a value is a choice with a default, or an open list, whose default is to be empty.
func hasDefault(value ast.Expr) bool {
	switch value := value.(type) {
	case *ast.UnaryExpr:
		return value.Op == token.MUL
	case *ast.ParenExpr:
		return hasDefault(value.X)
	case *ast.BinaryExpr:
		return (value.Op == token.OR || value.Op == token.AND) && (hasDefault(value.X) || hasDefault(value.Y))
	case *ast.ListLit:
		return slices.ContainsFunc(value.Elts, func(element ast.Expr) bool {
			_, isRest := element.(*ast.Ellipsis)
			return isRest
		})
	}
	return false
}
