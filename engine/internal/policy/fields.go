package policy

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
	"github.com/agnivade/levenshtein"

	"mcppol.dev/mcppol/schemas"
)

// shape is the type of an item or of one of its fields, as far as selectors and comparisons need it.
type shape struct {
	// kind is "string", "number", "bool", "null", "list" or "struct". values lists the strings that it may be, if they are few.
	kind    string
	values  []string
	names   []string
	fields  map[string]*shape
	element *shape
	// open marks a value of any type, inside which nothing can be checked.
	open bool
}

var itemDefinitions = map[string]string{
	"server": "#ServerItem", "tool": "#ToolItem", "arg": "#ArgumentItem", "resource": "#ResourceItem",
	"prompt": "#PromptItem", "host": "#HostItem", "canary": "#CanaryItem",
}

// shapes holds the definitions of mcppol.dev/rule. They are read from its
// syntax, since evaluating them would slow every start.
var shapes = sync.OnceValue(func() map[string]*shape {
	definitions := map[string]ast.Expr{}
	for _, name := range []string{"rule.cue", "items.cue"} {
		for _, decl := range ruleFile(name).Decls {
			if field, ok := decl.(*ast.Field); ok {
				definitions[label(field)] = field.Value
			}
		}
	}
	all := map[string]*shape{}
	for name, expr := range definitions {
		all[name] = shapeOf(expr, definitions)
	}
	return all
})

func ruleFile(name string) *ast.File {
	text, err := schemas.FS.ReadFile("rule/" + name)
	if err != nil {
		panic(err)
	}
	file, err := parser.ParseFile(rulePackage+"/"+name, text)
	if err != nil {
		panic(err)
	}
	return file
}

// openRuleFile returns mcppol.dev/rule with #Rule left open. Unifying with its
// fields would add a third to every evaluation, so they are checked in Go, once.
func openRuleFile() *ast.File {
	file := ruleFile("rule.cue")
	for _, decl := range file.Decls {
		field, _ := decl.(*ast.Field)
		if field == nil {
			continue
		}
		if body, ok := field.Value.(*ast.StructLit); ok && len(fieldsOf(body)) > 0 && label(fieldsOf(body)[0]) == "#item" {
			body.Elts = append(body.Elts[1:], &ast.Ellipsis{})
		}
	}
	return file
}

var basicKinds = map[string]string{"string": "string", "int": "number", "number": "number", "bool": "bool"}

func shapeOf(expr ast.Expr, definitions map[string]ast.Expr) *shape {
	switch expr := expr.(type) {
	case *ast.Ident:
		if definition, ok := definitions[expr.Name]; ok {
			return shapeOf(definition, definitions)
		}
		return &shape{kind: basicKinds[expr.Name], open: expr.Name == "_"}
	case *ast.ParenExpr:
		return shapeOf(expr.X, definitions)
	case *ast.BasicLit:
		return literalShape(expr)
	case *ast.BinaryExpr:
		first, second := shapeOf(expr.X, definitions), shapeOf(expr.Y, definitions)
		return &shape{kind: first.kind, values: slices.Concat(first.values, second.values)}
	case *ast.ListLit:
		if rest, ok := expr.Elts[0].(*ast.Ellipsis); ok {
			return &shape{kind: "list", element: shapeOf(rest.Type, definitions)}
		}
	case *ast.StructLit:
		s := &shape{kind: "struct", fields: map[string]*shape{}}
		for _, decl := range expr.Elts {
			switch decl := decl.(type) {
			case *ast.Field:
				s.add(label(decl), shapeOf(decl.Value, definitions))
			case *ast.EmbedDecl:
				embedded := shapeOf(decl.Expr, definitions)
				for _, name := range embedded.names {
					s.add(name, embedded.fields[name])
				}
			}
		}
		return s
	}
	return &shape{}
}

func (s *shape) add(name string, field *shape) {
	s.names, s.fields[name] = append(s.names, name), field
}

// leaves returns the path of every field under s that is not itself a struct.
func (s *shape) leaves(path []string) (paths [][]string) {
	if s.fields == nil {
		return [][]string{path}
	}
	for _, name := range s.names {
		paths = append(paths, s.fields[name].leaves(append(slices.Clip(path), name))...)
	}
	return paths
}

func label(field *ast.Field) string {
	name, _, _ := ast.LabelName(field.Label)
	return name
}

// Suggest returns "; did you mean …?" if one of known is close to name.
func Suggest(name string, known []string) string {
	best, limit := "", max(2, len(name)/3)+1
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < limit {
			best, limit = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
