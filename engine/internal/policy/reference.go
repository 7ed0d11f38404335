package policy

import (
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"

	"mcppol.dev/mcppol/engine/internal/item"
)

// reference is a part of an item.
type reference struct {
	kind *item.Kind
	// path names the fields on the way to it, and passes through lists.
	path  []string
	shape *shape
	// spelling is how a message writes it.
	spelling string
	// inList marks a list's element, or a part of one.
	inList bool
	// insideOpen marks a part of a value of any type. Its path and shape are those of the whole value.
	insideOpen bool
}

// maxAliases bounds a chain of aliases, which may be a cycle.
const maxAliases = 50

// resolve returns the part of an item that expr names, through any aliases, or nil.
func (in *inspector) resolve(expr ast.Expr, aliases int) *reference {
	switch expr := expr.(type) {
	case *ast.ParenExpr:
		return in.resolve(expr.X, aliases)
	case *ast.SelectorExpr:
		name, _, _ := ast.LabelName(expr.Sel)
		return in.selectField(in.resolve(expr.X, aliases), name, expr.Sel)
	case *ast.IndexExpr:
		outer := in.resolve(expr.X, aliases)
		if text, ok := expr.Index.(*ast.BasicLit); ok && text.Kind == token.STRING {
			name, _ := literal.Unquote(text.Value)
			return in.selectField(outer, name, text)
		}
		return outer.element()
	case *ast.ListLit:
		// A list that is filtered from one of the item's holds the same kind of element.
		if element := in.resolve(yielded(expr), aliases); element != nil && element.inList {
			filtered := *element
			filtered.shape = &shape{kind: "list", element: element.shape}
			filtered.spelling = strings.TrimSuffix(element.spelling, "[]")
			return &filtered
		}
	case *ast.Ident:
		if kind := in.items[expr.Node]; kind != nil {
			return &reference{kind: kind, shape: shapes()[kind.Schema()], spelling: kind.Name}
		}
		if loop, ok := expr.Scope.(*ast.ForClause); ok && aliases < maxAliases && loop.Value.Name == expr.Name {
			return in.resolve(loop.Source, aliases+1).element()
		}
		if target := meaning(expr); target != nil && aliases < maxAliases {
			return in.resolve(target, aliases+1)
		}
	}
	return nil
}

// yielded returns x for a list of the form [for … {x}], or nil.
func yielded(list *ast.ListLit) ast.Expr {
	if len(list.Elts) != 1 {
		return nil
	}
	if loop, ok := list.Elts[0].(*ast.Comprehension); ok {
		if body, ok := loop.Value.(*ast.StructLit); ok && len(body.Elts) == 1 {
			if embedded, ok := body.Elts[0].(*ast.EmbedDecl); ok {
				return embedded.Expr
			}
		}
	}
	return nil
}

// meaning returns the expression that an identifier stands for, if that is in the same file.
func meaning(ident *ast.Ident) ast.Expr {
	switch node := ident.Node.(type) {
	case *ast.LetClause:
		return node.Expr
	case *ast.Field:
		return node.Value
	case ast.Expr:
		if _, inLoop := ident.Scope.(*ast.ForClause); !inLoop {
			return node
		}
	}
	return nil
}

func (r *reference) element() *reference {
	if r == nil || r.shape.element == nil {
		return nil
	}
	return &reference{kind: r.kind, path: r.path, shape: r.shape.element, spelling: r.spelling + "[]", inList: true}
}

func (in *inspector) selectField(outer *reference, name string, at ast.Node) *reference {
	if outer == nil {
		return nil
	}
	if outer.shape.open {
		inside := *outer
		inside.insideOpen = true
		return &inside
	}
	field := outer.shape.fields[name]
	if field == nil {
		in.refuse(at, "%s has no field %q%s", outer.spelling, name, outer.shape.hint(name))
		return nil
	}
	return &reference{
		kind:     outer.kind,
		path:     append(slices.Clip(outer.path), name),
		shape:    field,
		spelling: outer.spelling + "." + name,
		inList:   outer.inList,
	}
}

func (s *shape) hint(name string) string {
	if live := s.fields["live"]; live != nil && live.fields[name] != nil {
		return Suggest("live."+name, []string{"live." + name})
	}
	if near := Suggest(name, s.names); near != "" || len(s.names) == 0 {
		return near
	}
	return "; it has " + strings.Join(s.names, ", ")
}
