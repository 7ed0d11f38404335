package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// inspector reads policy syntax before it is evaluated. It refuses whatever
// would let a mistake pass in silence, and notes which item fields are read.
type inspector struct {
	// bodies are the struct literals that make up rules. Each is given a marker
	// field, so that an evaluated rule tells which of them it was unified from.
	bodies []*ast.StructLit
	// items maps the declarations of items, as identifiers resolve to them, to their kinds.
	items        map[ast.Node]string
	keepExamples bool
	problems     []error
}

const markerPrefix = "#mcppolBody"

func (in *inspector) refuse(at ast.Node, format string, args ...any) {
	problem := problemAt(at.Pos(), format, args...)
	if !slices.ContainsFunc(in.problems, func(seen error) bool { return seen.Error() == problem.Error() }) {
		in.problems = append(in.problems, problem)
	}
}

func problemAt(pos token.Pos, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", pos.Filename(), pos.Line(), fmt.Sprintf(format, args...))
}

func (in *inspector) inspect(file *ast.File) error {
	in.problems = nil
	examples := map[ast.Node]bool{}
	ast.Walk(file, func(node ast.Node) bool {
		if body, ok := node.(*ast.StructLit); ok && isBody(body) {
			in.admit(body, examples)
		}
		return !examples[node]
	}, nil)
	ast.Walk(file, func(node ast.Node) bool {
		if expr, ok := node.(ast.Expr); ok {
			in.resolve(expr, 0)
		}
		return true
	}, nil)
	ast.Walk(file, func(node ast.Node) bool {
		in.checkConstruct(node)
		in.checkComparison(node)
		return true
	}, nil)
	return errors.Join(in.problems...)
}

func fieldsOf(body *ast.StructLit) (fields []*ast.Field) {
	for _, decl := range body.Elts {
		if field, ok := decl.(*ast.Field); ok {
			fields = append(fields, field)
		}
	}
	return fields
}

func isBody(body *ast.StructLit) bool {
	return slices.ContainsFunc(fieldsOf(body), func(field *ast.Field) bool {
		return label(field) == "when" || itemDefinitions[label(field)] != "" && isTop(field.Value)
	})
}

func isTop(expr ast.Expr) bool {
	ident, ok := expr.(*ast.Ident)
	return ok && ident.Name == "_"
}

func (in *inspector) admit(body *ast.StructLit, examples map[ast.Node]bool) {
	for _, field := range fieldsOf(body) {
		switch name := label(field); {
		case name == "fires" || name == "quiet":
			examples[field] = true
		case itemDefinitions[name] != "":
			if in.items[field], in.items[field.Value] = name, name; !isTop(field.Value) {
				in.refuse(field, "a rule may not constrain its item: write `%s: _`, and put the condition in `when`", name)
			}
		}
	}
	if !in.keepExamples {
		// They would otherwise be evaluated again with every item.
		body.Elts = slices.DeleteFunc(body.Elts, func(decl ast.Decl) bool { return examples[decl] })
	}
	body.Elts = append(body.Elts, &ast.Field{Label: ast.NewIdent(markerPrefix + strconv.Itoa(len(in.bodies))), Value: ast.NewBool(true)})
	in.bodies = append(in.bodies, body)
}

// checkConstruct refuses the parts of CUE that swallow errors or reach outside the policy.
func (in *inspector) checkConstruct(node ast.Node) {
	const swallows = "would hide a mistake instead of reporting it"
	switch node := node.(type) {
	case *ast.Attribute:
		if name, _ := node.Split(); name == "embed" || name == "extern" || name == "experiment" {
			in.refuse(node, "@%s is not allowed: a policy is plain CUE, and reads no file", name)
		}
	case *ast.BottomLit:
		in.refuse(node, "_|_ %s; every field of an item always exists, so test one such as `present` or `hasEnum`", swallows)
	case *ast.SelectorExpr:
		from, _ := node.X.(*ast.Ident)
		name, _, _ := ast.LabelName(node.Sel)
		if from == nil || shapes()[name] != nil {
			return
		}
		if imported, ok := from.Node.(*ast.ImportSpec); ok && strings.Trim(imported.Path.Value, `"`) == rulePackage {
			in.refuse(node, "%s has no %s%s", rulePackage, name, Suggest(name, slices.Sorted(maps.Keys(shapes()))))
		}
	case *ast.CallExpr:
		if name, ok := node.Fun.(*ast.Ident); ok && name.Node == nil && slices.Contains([]string{"or", "matchN", "matchIf"}, name.Name) {
			in.refuse(node, "%s() %s; use || or list.Contains", name.Name, swallows)
		}
	case *ast.Field:
		if name := label(node); name == "when" || name == "given" {
			ast.Walk(node.Value, func(inner ast.Node) bool {
				if unary, ok := inner.(*ast.UnaryExpr); ok && unary.Op == token.MUL {
					in.refuse(inner, "`%s` may not have a default, which %s", name, swallows)
				}
				return true
			}, nil)
		}
	case *ast.BinaryExpr:
		if node.Op == token.OR && !isPlainChoice(node) {
			in.refuse(node, "a disjunction (|) or default over anything but strings and numbers %s; did you mean ||?", swallows)
		}
	}
}

func isPlainChoice(expr ast.Expr) bool {
	switch expr := expr.(type) {
	case *ast.BinaryExpr:
		return expr.Op == token.OR && isPlainChoice(expr.X) && isPlainChoice(expr.Y)
	case *ast.UnaryExpr:
		return isPlainChoice(expr.X)
	case *ast.BasicLit:
		return expr.Kind != token.TRUE && expr.Kind != token.FALSE
	case *ast.Ident:
		return expr.Node == nil && slices.Contains([]string{"string", "int", "number", "float"}, expr.Name)
	}
	return false
}
