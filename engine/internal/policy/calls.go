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
		}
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
