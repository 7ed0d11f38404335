package policy

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
	cuejson "cuelang.org/go/encoding/json"

	"mcppol.dev/mcppol/engine/internal/item"
)

// reads is a tree of the item fields that an expression depends on. Only those
// are computed, handed to CUE and remembered. A field that the analysis missed
// is not supplied, so evaluation fails rather than errs.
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
		i, r.inner = len(r.inner), append(r.inner, &reads{name: path[0]})
	}
	r.inner[i].add(path[1:])
}

// readsOf returns every part of the item that the named field of a rule refers
// to, directly or through the rule's other fields.
func (in *inspector) readsOf(bodies []*ast.StructLit, name string) (found []*reference) {
	visited := map[ast.Node]bool{}
	var visit func(node ast.Node) bool
	follow := func(node ast.Node) {
		if !visited[node] {
			visited[node] = true
			ast.Walk(node, visit, nil)
		}
	}
	followField := func(name string) {
		for _, value := range valuesOf(bodies, name) {
			follow(value)
		}
	}
	visit = func(node ast.Node) bool {
		expr, _ := node.(ast.Expr)
		if ref := in.resolve(expr, 0); ref != nil {
			// Inside a list there may still be an index or a filter to follow.
			if found = append(found, ref); !ref.inList {
				return false
			}
		}
		if ident, ok := node.(*ast.Ident); ok {
			if scope, ok := ident.Scope.(*ast.StructLit); ok && slices.Contains(bodies, scope) {
				followField(ident.Name)
			}
			if target := meaning(ident); target != nil {
				follow(target)
			}
		}
		return true
	}
	followField(name)
	return found
}

func valuesOf(bodies []*ast.StructLit, name string) (values []ast.Expr) {
	for _, body := range bodies {
		for _, field := range fieldsOf(body) {
			if label(field) == name {
				values = append(values, field.Value)
			}
		}
	}
	return values
}

// leaves returns the paths that must be supplied for the reference. A whole struct means all its fields.
func (r *reference) leaves() [][]string {
	if r.inList {
		return [][]string{r.path}
	}
	return r.shape.leaves(r.path)
}

// values returns the fields read.
func (r *reads) values(from item.Fields) map[string]any {
	values := make(map[string]any, len(r.inner))
	for _, field := range r.inner {
		values[field.name] = plain(from.Field(field.name), field)
	}
	return values
}

// plain replaces nil slices, which CUE would take for null.
func plain(value any, field *reads) any {
	switch value := value.(type) {
	case []string:
		return append([]string{}, value...)
	case []item.Record:
		records := make([]map[string]any, len(value))
		for i, record := range value {
			records[i] = make(map[string]any, len(record))
			for name, member := range record {
				records[i][name] = plain(member, nil)
			}
		}
		return records
	case item.Fields:
		return field.values(value)
	}
	return value
}

// syntax turns what values returns into CUE, more cheaply than CUE's own encoder does. Only our own field names become labels.
func syntax(value any) ast.Expr {
	switch value := value.(type) {
	case bool:
		return ast.NewBool(value)
	case int:
		return ast.NewLit(token.INT, strconv.Itoa(value))
	case string:
		return ast.NewString(value)
	case []string:
		return listOf(value)
	case []map[string]any:
		return listOf(value)
	case map[string]any:
		fields := &ast.StructLit{Elts: make([]ast.Decl, 0, len(value))}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			fields.Elts = append(fields.Elts, &ast.Field{Label: ast.NewString(name), Value: syntax(value[name])})
		}
		return fields
	case json.RawMessage:
		if expr, err := cuejson.Extract("item", value); err == nil {
			return expr
		}
	}
	return &ast.BottomLit{}
}

func listOf[T any](values []T) ast.Expr {
	list := &ast.ListLit{Elts: make([]ast.Expr, len(values))}
	for i, value := range values {
		list.Elts[i] = syntax(value)
	}
	return list
}

// appendKey appends bytes that two items share only if the fields read are equal.
func (r *reads) appendKey(key []byte, from item.Fields) []byte {
	for _, field := range r.inner {
		value := from.Field(field.name)
		if inner, ok := value.(item.Fields); ok {
			key = field.appendKey(key, inner)
		} else {
			key = appendValue(key, value)
		}
	}
	return key
}

func appendValue(key []byte, value any) []byte {
	switch value := value.(type) {
	case bool:
		return strconv.AppendBool(key, value)
	case int:
		return binary.AppendVarint(append(key, 'i'), int64(value))
	case string:
		return append(binary.AppendUvarint(append(key, 's'), uint64(len(value))), value...)
	case json.RawMessage:
		return append(binary.AppendUvarint(append(key, 'j'), uint64(len(value))), value...)
	case []string:
		for _, element := range value {
			key = appendValue(key, element)
		}
		return append(key, ']')
	case []item.Record:
		if len(value) == 0 {
			return append(key, ']')
		}
	}
	return fmt.Appendf(key, "%#v", value)
}
