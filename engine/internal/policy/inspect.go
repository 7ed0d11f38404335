package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"mcppol.dev/mcppol/engine/internal/item"
)

// inspector reads policy syntax before it is evaluated. It refuses whatever
// would let a mistake pass in silence, and notes which item fields are read.
type inspector struct {
	// bodies are the struct literals that may make up rules. Each is given a marker
	// field, so that an evaluated rule tells which of them it was unified from.
	bodies []*ast.StructLit
	// items maps the declarations of items, as identifiers resolve to them, to their kinds.
	items        map[ast.Node]*item.Kind
	keepExamples bool
	// allowed holds constructs that are refused elsewhere, such as the _|_ of a look-up in a table.
	allowed map[ast.Node]bool
	// setAside holds the examples that must return to their rules in the file being inspected.
	setAside map[*ast.StructLit]*ast.Comprehension
	// versions holds, by file name, what tells a file from another of that name.
	versions map[string]string
	// topLevel holds, by name, the values of the top-level fields in the package being inspected.
	topLevel map[string][]ast.Expr
	problems []error
}

func newInspector(keepExamples bool) inspector {
	return inspector{
		items:        map[ast.Node]*item.Kind{},
		keepExamples: keepExamples,
		allowed:      map[ast.Node]bool{},
		setAside:     map[*ast.StructLit]*ast.Comprehension{},
		versions:     map[string]string{},
	}
}

const markerPrefix = "#mcppolBody"

func (in *inspector) refuse(at ast.Node, format string, args ...any) {
	in.problems = append(in.problems, problemAt(at.Pos(), format, args...))
}

func problemAt(pos token.Pos, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", pos.Filename(), pos.Line(), fmt.Sprintf(format, args...))
}

// walk visits every node under root, parents first.
func walk(root ast.Node, visit func(ast.Node)) {
	ast.Walk(root, func(node ast.Node) bool {
		visit(node)
		return true
	}, nil)
}

func (in *inspector) inspectPackage(files []*ast.File) error {
	in.topLevel = map[string][]ast.Expr{}
	for _, file := range files {
		for _, field := range fieldsOf(&ast.StructLit{Elts: file.Decls}) {
			in.topLevel[label(field)] = append(in.topLevel[label(field)], field.Value)
		}
	}
	var problems []error
	for _, file := range files {
		problems = append(problems, in.inspect(file))
	}
	return errors.Join(problems...)
}

func (in *inspector) inspect(file *ast.File) error {
	in.problems = nil
	examples := map[ast.Node]bool{}
	ast.Walk(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.StructLit:
			in.admit(node, examples)
		case *ast.BinaryExpr:
			in.declareNamedItem(node)
		}
		return !examples[node]
	}, nil)
	walk(file, in.checkReference)
	walk(file, func(node ast.Node) {
		in.checkConstruct(node)
		in.checkComparison(node)
	})
	in.addSafeguards(file)
	repeatDefaults(file)
	for body, unevaluated := range in.setAside {
		body.Elts = append(body.Elts, unevaluated)
	}
	clear(in.setAside)
	return joinDistinct(in.problems)
}

// checkReference refuses a field that an item lacks.
func (in *inspector) checkReference(node ast.Node) {
	expr, _ := node.(ast.Expr)
	in.resolve(expr, 0)
}

// setAsideExamples takes them out of a rule, where they would be evaluated again with every item. CUE refuses
// a `let` or an import that nothing uses, so examples that use one come back, after the inspection, under `if false`.
func (in *inspector) setAsideExamples(body *ast.StructLit, examples map[ast.Node]bool) {
	taken := &ast.StructLit{}
	body.Elts = slices.DeleteFunc(body.Elts, func(decl ast.Decl) bool {
		if examples[decl] {
			taken.Elts = append(taken.Elts, decl)
		}
		return examples[decl]
	})
	ast.Walk(taken, func(node ast.Node) bool {
		ident, ok := node.(*ast.Ident)
		if !ok {
			return true
		}
		switch ident.Node.(type) {
		case *ast.LetClause, *ast.ImportSpec:
			never := &ast.Comprehension{Clauses: []ast.Clause{&ast.IfClause{Condition: ast.NewBool(false)}}, Value: taken}
			in.setAside[body] = never
			in.allowed[never] = true
		}
		return true
	}, nil)
}

func fieldsOf(body *ast.StructLit) (fields []*ast.Field) {
	for _, decl := range body.Elts {
		if field, ok := decl.(*ast.Field); ok {
			fields = append(fields, field)
		}
	}
	return fields
}

// isBody reports whether a struct is surely part of a rule.
func isBody(body *ast.StructLit) bool {
	return slices.ContainsFunc(fieldsOf(body), func(field *ast.Field) bool {
		kind := item.KindNamed(label(field))
		return label(field) == "when" || kind != nil && kind.Reserved && isTop(field.Value)
	})
}

func isTop(expr ast.Expr) bool {
	ident, ok := expr.(*ast.Ident)
	return ok && ident.Name == "_"
}

// mayJoinRule reports whether a struct could add to a rule a field that depends on the item.
func mayJoinRule(body *ast.StructLit) bool {
	return slices.ContainsFunc(fieldsOf(body), func(field *ast.Field) bool {
		name, isIdent := field.Label.(*ast.Ident)
		isHelper := isIdent && (strings.HasPrefix(name.Name, "_") || strings.HasPrefix(name.Name, "#"))
		return isHelper || label(field) == "given" || item.KindNamed(label(field)) != nil && isTop(field.Value)
	})
}

func (in *inspector) admit(body *ast.StructLit, examples map[ast.Node]bool) {
	if !isBody(body) {
		if mayJoinRule(body) {
			in.mark(body)
		}
		return
	}
	for _, field := range fieldsOf(body) {
		name := label(field)
		if name == "fires" || name == "quiet" {
			examples[field] = true
		}
		if kind := item.KindNamed(name); kind != nil && kind.Reserved {
			in.declareItem(body, kind)
		}
	}
	if !in.keepExamples {
		in.setAsideExamples(body, examples)
	}
	in.mark(body)
}

func (in *inspector) mark(body *ast.StructLit) {
	marker := ast.NewIdent(markerPrefix + strconv.Itoa(len(in.bodies)))
	body.Elts = append(body.Elts, &ast.Field{Label: marker, Value: ast.NewBool(true)})
	in.bodies = append(in.bodies, body)
}

// declareItem takes a struct's field of a kind's name for an item of that kind, and reports whether that is news.
func (in *inspector) declareItem(body *ast.StructLit, kind *item.Kind) (isNew bool) {
	for _, field := range fieldsOf(body) {
		if label(field) != kind.Name || in.items[field] != nil {
			continue
		}
		isNew = true
		in.items[field] = kind
		in.items[field.Value] = kind
		if !isTop(field.Value) {
			in.refuse(field, "a rule may not constrain its item: write `%s: _`, and put the condition in `when`", kind.Name)
		}
	}
	return isNew
}

// declareNamedItem handles rule.#Config & {config: _} and the like, where the syntax shows the kind.
func (in *inspector) declareNamedItem(unified *ast.BinaryExpr) {
	body, isStruct := unified.Y.(*ast.StructLit)
	for _, kind := range item.Kinds {
		if isStruct && !kind.Reserved && kind.Rule == ruleDefinition(unified.X) {
			in.declareItem(body, kind)
		}
	}
}

// declareLateItem checks the parts of a rule whose field `config`, or the like, only evaluation has shown to be its item.
func (in *inspector) declareLateItem(bodies []*ast.StructLit, kind *item.Kind) error {
	in.problems = nil
	for _, body := range bodies {
		if !kind.Reserved && in.declareItem(body, kind) {
			walk(body, in.checkReference)
			walk(body, in.checkComparison)
		}
	}
	return joinDistinct(in.problems)
}
