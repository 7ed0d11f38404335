package policy

import (
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"

	"mcppol.dev/mcppol/engine/internal/item"
)

// reads is a tree of the item fields that an expression depends on. Only those
// are computed, handed to CUE and remembered.
type reads struct {
	name  string
	inner []*reads
}

func (r *reads) add(path []string) {
	if len(path) == 0 {
		return
	}
	i := slices.IndexFunc(r.inner, func(inner *reads) bool { return inner.name == path[0] })
	if i < 0 {
		i = len(r.inner)
		r.inner = append(r.inner, &reads{name: path[0]})
	}
	r.inner[i].add(path[1:])
}

// leaves returns the paths from which add would build the tree again, each joined by dots.
func (r *reads) leaves() (paths []string) {
	for _, field := range r.inner {
		if len(field.inner) == 0 {
			paths = append(paths, field.name)
		}
		for _, rest := range field.leaves() {
			paths = append(paths, field.name+"."+rest)
		}
	}
	return paths
}

func readsOf(leaves []string) (r reads) {
	for _, path := range leaves {
		r.add(strings.Split(path, "."))
	}
	return r
}

// equals reports whether two trees name the same fields, in any order.
func (r *reads) equals(other *reads) bool {
	if r.name != other.name || len(r.inner) != len(other.inner) {
		return false
	}
	for _, field := range r.inner {
		if !slices.ContainsFunc(other.inner, field.equals) {
			return false
		}
	}
	return true
}

// usage is what one field of a rule reads of its item.
type usage struct {
	paths [][]string
	// asksIfLive is set if it names live.present itself, and does not just take the whole side.
	asksIfLive bool
}

// usageOf returns what the named field of a rule refers to, directly or through the rule's other fields.
func (in *inspector) usageOf(kind *item.Kind, bodies []*ast.StructLit, name string) usage {
	finder := &readFinder{inspector: in, kind: kind, bodies: bodies, visited: map[ast.Node]bool{}, counted: map[ast.Expr]bool{}}
	finder.followField(name)
	return finder.usage
}

type readFinder struct {
	*inspector
	kind    *item.Kind
	bodies  []*ast.StructLit
	visited map[ast.Node]bool
	// counted holds the lists that are only looped over or measured. That reads none of their elements' fields.
	counted map[ast.Expr]bool
	usage
}

func (f *readFinder) followField(name string) {
	for _, value := range valuesOf(f.bodies, name) {
		f.follow(value)
	}
}

func (f *readFinder) follow(node ast.Node) {
	if !f.visited[node] {
		f.visited[node] = true
		ast.Walk(node, f.visit, nil)
	}
}

func (f *readFinder) visit(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.ForClause:
		// The loop's variables are declared here, and not read.
		f.counted[node.Source] = true
		f.follow(node.Source)
		return false
	case *ast.CallExpr:
		if function, ok := node.Fun.(*ast.Ident); ok && function.Name == "len" && function.Node == nil && len(node.Args) == 1 {
			f.counted[node.Args[0]] = true
		}
	}
	expr, _ := node.(ast.Expr)
	ref := f.resolve(expr, 0)
	// A helper's argument may be called `server` in a tool rule. What it is given is read where it is given.
	if ref == nil || ref.kind != f.kind {
		f.followName(expr)
		return true
	}
	if slices.Equal(ref.path, []string{"live", "present"}) {
		f.asksIfLive = true
	}
	if f.counted[expr] && ref.shape.kind == "list" {
		f.paths = append(f.paths, ref.path)
	} else {
		f.paths = append(f.paths, ref.shape.leaves(ref.path)...)
	}
	if !ref.inList {
		return false
	}
	// On the way into a list there may be an index or a filter, which reads more.
	root := selectedFrom(expr)
	f.followName(root)
	if root != expr {
		if _, isName := root.(*ast.Ident); !isName {
			f.follow(root)
		}
	}
	return root == expr
}

// selectedFrom returns x for x.a.b.
func selectedFrom(expr ast.Expr) ast.Expr {
	for {
		selector, ok := expr.(*ast.SelectorExpr)
		if !ok {
			return expr
		}
		expr = selector.X
	}
}

// followName goes on to what an identifier stands for.
func (f *readFinder) followName(expr ast.Expr) {
	ident, ok := expr.(*ast.Ident)
	if !ok {
		return
	}
	if scope, ok := ident.Scope.(*ast.StructLit); ok && slices.Contains(f.bodies, scope) {
		f.followField(ident.Name)
	}
	if target := meaning(ident); target != nil {
		f.follow(target)
	}
}

func fieldsNamed(bodies []*ast.StructLit, name string) (fields []*ast.Field) {
	for _, body := range bodies {
		for _, field := range fieldsOf(body) {
			if label(field) == name {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

func valuesOf(bodies []*ast.StructLit, name string) (values []ast.Expr) {
	for _, field := range fieldsNamed(bodies, name) {
		values = append(values, field.Value)
	}
	return values
}
