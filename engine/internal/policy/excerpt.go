package policy

import (
	"errors"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/format"
)

// excerptRoot is the field of an excerpt that stands for the rule.
const excerptRoot = "excerpt"

// excerpt returns a CUE file that stands alone. It has some fields of a rule of this package, and only what they refer to.
// CUE's own exporter cannot do this: it moves references out of the loops that they belong to.
func (p *pkg) excerpt(r *Rule, fields ...string) (string, error) {
	e := &excerpter{bodies: r.bodies, taken: map[ast.Node]bool{}}
	for _, body := range r.bodies {
		e.inRule = append(e.inRule, body.Elts...)
	}
	for _, file := range p.files {
		e.inPackage = append(e.inPackage, file.Decls...)
	}
	for _, name := range fields {
		e.take(e.inRule, name)
	}
	file := &ast.File{}
	for _, path := range e.imports {
		file.Decls = append(file.Decls, &ast.ImportDecl{Specs: []*ast.ImportSpec{ast.NewImport(nil, path)}})
	}
	file.Decls = append(file.Decls, e.takenOf(e.inPackage)...)
	file.Decls = append(file.Decls, &ast.Field{Label: ast.NewIdent(excerptRoot), Value: &ast.StructLit{Elts: e.takenOf(e.inRule)}})
	text, err := format.Node(file)
	if err := errors.Join(e.problem, err); err != nil {
		return "", err
	}
	return string(text), cuecontext.New().CompileBytes(text).Validate()
}

type excerpter struct {
	bodies            []*ast.StructLit
	inRule, inPackage []ast.Decl
	// taken holds the declarations that are needed, and every node inside them.
	taken   map[ast.Node]bool
	imports []string
	problem error
}

// take adds the declarations of a name, and all that they refer to.
func (e *excerpter) take(from []ast.Decl, name string) {
	for _, decl := range from {
		if declaredName(decl) != name || e.taken[decl] {
			continue
		}
		walk(decl, func(node ast.Node) {
			e.taken[node] = true
			if ident, ok := node.(*ast.Ident); ok {
				e.follow(ident)
			}
		})
	}
}

func (e *excerpter) follow(ident *ast.Ident) {
	spec, isImport := ident.Node.(*ast.ImportSpec)
	_, inFile := ident.Scope.(*ast.File)
	body, _ := ident.Scope.(*ast.StructLit)
	switch {
	case isImport:
		e.addImport(spec)
	case inFile, ident.Scope == nil && strings.ContainsAny(ident.Name[:1], "_#"):
		// A helper in another file of the package has no scope.
		e.take(e.inPackage, ident.Name)
	case slices.Contains(e.bodies, body):
		e.take(e.inRule, ident.Name)
	case ident.Scope != nil && !e.taken[ident.Scope]:
		e.problem = problemAt(ident.Pos(), "%s belongs to neither the rule nor the top level of its package", ident.Name)
	}
}

func (e *excerpter) addImport(spec *ast.ImportSpec) {
	if path := strings.Trim(spec.Path.Value, `"`); !slices.Contains(e.imports, path) {
		e.imports = append(e.imports, path)
	}
}

func (e *excerpter) takenOf(decls []ast.Decl) []ast.Decl {
	return slices.DeleteFunc(slices.Clone(decls), func(decl ast.Decl) bool { return !e.taken[decl] })
}

// declaredName returns the name of a field or a `let`, or "".
func declaredName(decl ast.Decl) string {
	switch decl := decl.(type) {
	case *ast.Field:
		return label(decl)
	case *ast.LetClause:
		return decl.Ident.Name
	}
	return ""
}
