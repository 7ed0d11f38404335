package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/token"
)

// parameterPath returns [a, b] for params.a.b, where params is the package's own, or else nil.
func parameterPath(node ast.Node) []string {
	from, name := selection(node)
	if from == nil {
		return nil
	}
	if outer := parameterPath(from); outer != nil {
		return append(outer, name)
	}
	if ident, ok := from.(*ast.Ident); ok && isParams(ident) {
		return []string{name}
	}
	return nil
}

// isParams reports whether an identifier names the top-level `params`, which has no scope if it is in another file.
func isParams(ident *ast.Ident) bool {
	_, atTop := ident.Scope.(*ast.File)
	return ident.Name == "params" && (atTop || ident.Scope == nil)
}

// selection takes apart x.name or x["name"]. It returns nil for anything else, and for a hidden field or a definition.
func selection(node ast.Node) (from ast.Expr, name string) {
	switch node := node.(type) {
	case *ast.SelectorExpr:
		name, isIdent, _ := ast.LabelName(node.Sel)
		if !isIdent || !strings.HasPrefix(name, "_") && !strings.HasPrefix(name, "#") {
			return node.X, name
		}
	case *ast.IndexExpr:
		if text, ok := node.Index.(*ast.BasicLit); ok && text.Kind == token.STRING {
			name, _, _ := ast.LabelName(text)
			return node.X, name
		}
	}
	return nil, ""
}

// mayRead reports whether the package names a parameter, or uses `params` in some other way than as a template, `params & {…}`.
func (p *pkg) mayRead(name string) (reads bool) {
	understood := map[ast.Node]bool{}
	p.walk(func(node ast.Node) {
		reads = reads || slices.Equal(parameterPath(node), []string{name})
		switch node := node.(type) {
		case *ast.SelectorExpr:
			understood[node.X], understood[node.Sel] = true, true
		case *ast.Field:
			understood[node.Label] = true
		case *ast.BinaryExpr:
			understood[node.X], understood[node.Y] = node.Op == token.AND, node.Op == token.AND
		case *ast.Ident:
			reads = reads || isParams(node) && !understood[node]
		}
	})
	return reads
}

// at returns the parameter at a path, or the part of one.
func (declared parameters) at(path []string) (value cue.Value, found bool) {
	if len(path) == 0 {
		return cue.Value{}, false
	}
	value, found = declared[path[0]]
	for _, name := range path[1:] {
		if !found {
			break
		}
		value = field(value, name)
		found = value.Exists()
	}
	return value, found
}

// checkParameterUses refuses a parameter that is not declared, and a comparison with a value that one can never have.
func (p *pkg) checkParameterUses(declared parameters) error {
	var problems []error
	p.walk(func(node ast.Node) {
		problems = append(problems, declared.checkName(node))
		if comparison, ok := node.(*ast.BinaryExpr); ok && (comparison.Op == token.EQL || comparison.Op == token.NEQ) {
			problems = append(problems, declared.checkValue(comparison.X, comparison.Y), declared.checkValue(comparison.Y, comparison.X))
		}
	})
	return joinDistinct(problems)
}

func (declared parameters) checkName(use ast.Node) error {
	path := parameterPath(use)
	if path == nil {
		return nil
	}
	name := path[len(path)-1]
	known := slices.Sorted(maps.Keys(declared))
	if len(path) > 1 {
		outer, found := declared.at(path[:len(path)-1])
		if !found {
			return nil
		}
		known = slices.Sorted(maps.Keys(maps.Collect(members(outer))))
		if len(known) == 0 {
			// It is a table whose keys come with its value.
			return nil
		}
	}
	if slices.Contains(known, name) {
		return nil
	}
	return problemAt(use.Pos(), "there is no parameter %q%s", strings.Join(path, "."), Suggest(name, known))
}

func (declared parameters) checkValue(use, other ast.Expr) error {
	path := parameterPath(use)
	written, isLiteral := other.(*ast.BasicLit)
	param, isParam := declared.at(path)
	// A constant is a switch that its author edits, and may be compared with anything.
	if !isLiteral || !isParam || param.IsConcrete() {
		return nil
	}
	if param.Unify(cuecontext.New().BuildExpr(written)).Validate() == nil {
		return nil
	}
	return problemAt(other.Pos(), "the parameter %q is never %s: it is %v", strings.Join(path, "."), written.Value, param)
}

// checkKeys refuses a field of a value that its parameter does not name, which would leave the intended one at its default.
func checkKeys(declared, value cue.Value) error {
	var known []string
	fields, _ := declared.Fields(cue.Optional(true), cue.Patterns(true))
	for fields != nil && fields.Next() {
		if fields.Selector().ConstraintType() == cue.PatternConstraint {
			return nil
		}
		name := fields.Selector().Unquoted()
		known = append(known, name)
		if err := checkKeys(fields.Value(), field(value, name)); err != nil {
			return err
		}
	}
	// The fields of a default say nothing of the other values.
	_, hasDefault := declared.Default()
	endsInEllipsis := declared.LookupPath(cue.MakePath(cue.AnyString)).Exists()
	if hasDefault || endsInEllipsis || len(known) == 0 {
		return nil
	}
	for name := range members(value) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("has no field %q%s", name, Suggest(name, known))
		}
	}
	return nil
}
