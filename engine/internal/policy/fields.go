package policy

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"

	"mcppol.dev/mcppol/engine/internal/item"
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

	// needs and always are a field's @needs and @always, which schemas/rule/items.cue explains.
	needs  []item.Side
	always bool
}

// shapes holds the definitions of mcppol.dev/rule. They are read from its
// syntax, since evaluating them would slow every start.
var shapes = sync.OnceValue(func() map[string]*shape {
	reader := shapeReader{definitions: map[string]ast.Expr{}, read: map[string]*shape{}}
	paths, _ := fs.Glob(schemas.FS, "rule/*.cue")
	for _, name := range paths {
		for _, decl := range ruleFile(path.Base(name)).Decls {
			if field, ok := decl.(*ast.Field); ok && strings.HasPrefix(label(field), "#") {
				reader.definitions[label(field)] = field.Value
			}
		}
	}
	for name := range reader.definitions {
		reader.definition(name)
	}
	return reader.read
})

// ruleFile parses one file of mcppol.dev/rule. They are part of the program, so a fault in one is a bug.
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
		field, ok := decl.(*ast.Field)
		if !ok || !slices.ContainsFunc(item.Kinds, func(k *item.Kind) bool { return k.Rule == label(field) }) {
			continue
		}
		if body, ok := field.Value.(*ast.StructLit); ok {
			withoutRule := body.Elts[1:]
			body.Elts = append(withoutRule, &ast.Ellipsis{}) //nolint:gocritic // The first element is dropped on purpose.
		}
	}
	return file
}

var basicKinds = map[string]string{"string": "string", "int": "number", "number": "number", "bool": "bool"}

// shapeReader turns definitions into shapes, each once.
type shapeReader struct {
	definitions map[string]ast.Expr
	read        map[string]*shape
}

func (r shapeReader) definition(name string) *shape {
	if r.read[name] == nil {
		r.read[name] = r.shapeOf(r.definitions[name])
	}
	return r.read[name]
}

func (r shapeReader) shapeOf(expr ast.Expr) *shape {
	switch expr := expr.(type) {
	case *ast.Ident:
		if r.definitions[expr.Name] != nil {
			return r.definition(expr.Name)
		}
		return &shape{kind: basicKinds[expr.Name], open: expr.Name == "_"}
	case *ast.ParenExpr:
		return r.shapeOf(expr.X)
	case *ast.BasicLit:
		return literalShape(expr)
	case *ast.BinaryExpr:
		first, second := r.shapeOf(expr.X), r.shapeOf(expr.Y)
		return &shape{kind: first.kind, values: slices.Concat(first.values, second.values)}
	case *ast.ListLit:
		if rest, ok := expr.Elts[0].(*ast.Ellipsis); ok {
			return &shape{kind: "list", element: r.shapeOf(rest.Type)}
		}
	case *ast.StructLit:
		return r.structShape(expr)
	}
	return &shape{}
}

func (r shapeReader) structShape(body *ast.StructLit) *shape {
	s := &shape{kind: "struct", fields: map[string]*shape{}}
	for _, decl := range body.Elts {
		switch decl := decl.(type) {
		case *ast.Field:
			s.add(label(decl), r.fieldShape(decl))
		case *ast.EmbedDecl:
			embedded := r.shapeOf(decl.Expr)
			for _, name := range embedded.names {
				s.add(name, embedded.fields[name])
			}
		}
	}
	return s
}

// fieldShape returns the field's type with the field's own attributes. The type may be shared, so it is copied.
func (r shapeReader) fieldShape(field *ast.Field) *shape {
	own := *r.shapeOf(field.Value)
	for _, attribute := range field.Attrs {
		switch name, body := attribute.Split(); name {
		case "always":
			own.always = true
		case "needs":
			for source := range strings.SplitSeq(body, ",") {
				own.needs = append(own.needs, item.SourceNamed[source])
			}
		}
	}
	return &own
}

func (s *shape) add(name string, field *shape) {
	s.names = append(s.names, name)
	s.fields[name] = field
}

// record returns the struct that s is, or is a list of, or nil.
func (s *shape) record() *shape {
	if s.element != nil {
		s = s.element
	}
	if s.fields == nil {
		return nil
	}
	return s
}

// leaves returns the path of every field under s that has no fields itself. Paths pass through lists.
func (s *shape) leaves(path []string) (paths [][]string) {
	record := s.record()
	if record == nil {
		return [][]string{path}
	}
	for _, name := range record.names {
		paths = append(paths, record.fields[name].leaves(append(slices.Clip(path), name))...)
	}
	return paths
}

// sources returns those that lie behind the field at a path, and whether the field can be read without them.
func (s *shape) sources(path []string) (sources []item.Side, always bool) {
	for _, name := range path {
		s = s.record().fields[name]
		sources = append(sources, s.needs...)
	}
	return sources, s.always
}

func label(field *ast.Field) string {
	name, _, _ := ast.LabelName(field.Label)
	return name
}
