package policy

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	cuejson "cuelang.org/go/encoding/json"

	"mcppol.dev/mcppol/engine/internal/item"
)

// values returns the fields read.
func (r *reads) values(from item.Fields) map[string]any {
	values := make(map[string]any, len(r.inner))
	for _, field := range r.inner {
		values[field.name] = field.plain(from.Field(field.name))
	}
	return values
}

// plain returns the part of a field's value that is read, with no nil slice, which CUE would take for null.
func (r *reads) plain(value any) any {
	switch value := value.(type) {
	case []string:
		return append([]string{}, value...)
	case []item.Record:
		return valuesOfEach(r, value)
	case []item.Fields:
		return valuesOfEach(r, value)
	case item.Fields:
		return r.values(value)
	}
	return value
}

func valuesOfEach[T item.Fields](r *reads, elements []T) []map[string]any {
	records := make([]map[string]any, len(elements))
	for i, element := range elements {
		records[i] = r.values(element)
	}
	return records
}

// longList is the length from which a list that is written as syntax costs more than encoding does.
const longList = 200

// encode turns what values returns into something that CUE can be filled with.
//
// CUE takes quadratic time over a list that it evaluates, and shares one that it has encoded itself. Only lists of strings
// are encoded: a field that an encoded struct lacks fails the whole rule, even where the question at hand does not read it.
func encode(values map[string]any) any {
	long := takeLongLists(values, nil)
	if len(long) == 0 {
		return syntax(values)
	}
	ctx := cuecontext.New()
	filled := ctx.BuildExpr(syntax(values))
	for _, list := range long {
		filled = filled.FillPath(cue.MakePath(list.path...), ctx.Encode(list.elements))
	}
	return filled
}

type placedList struct {
	path     []cue.Selector
	elements []string
}

// takeLongLists removes the long lists of strings from a struct and the structs in it.
func takeLongLists(values map[string]any, path []cue.Selector) (long []placedList) {
	for name, value := range values {
		switch value := value.(type) {
		case map[string]any:
			long = append(long, takeLongLists(value, append(slices.Clip(path), cue.Str(name)))...)
		case []string:
			if len(value) >= longList {
				long = append(long, placedList{path: append(slices.Clip(path), cue.Str(name)), elements: value})
				delete(values, name)
			}
		}
	}
	return long
}

// syntax turns what values returns into CUE, more cheaply than CUE's own encoder does. Only our own field names become labels.
func syntax(value any) ast.Expr {
	switch value := value.(type) {
	case bool:
		return ast.NewBool(value)
	case int:
		return number(int64(value))
	case string:
		return ast.NewString(value)
	case []string:
		return listOf(value)
	case []map[string]any:
		return listOf(value)
	case map[string]any:
		fields := &ast.StructLit{Elts: make([]ast.Decl, 0, len(value))}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			fields.Elts = append(fields.Elts, &ast.Field{Label: ast.NewIdent(name), Value: syntax(value[name])})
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
		key = field.appendValue(key, from.Field(field.name))
	}
	return key
}

func (r *reads) appendValue(key []byte, value any) []byte {
	switch value := value.(type) {
	case bool:
		return strconv.AppendBool(key, value)
	case int:
		return binary.AppendVarint(append(key, 'i'), int64(value))
	case string:
		return appendText(append(key, 's'), value)
	case json.RawMessage:
		return appendText(append(key, 'j'), string(value))
	case []string:
		for _, element := range value {
			key = appendText(append(key, 's'), element)
		}
	case []item.Record:
		for _, element := range value {
			key = r.appendKey(append(key, '{'), element)
		}
	case []item.Fields:
		for _, element := range value {
			key = r.appendKey(append(key, '{'), element)
		}
	case item.Fields:
		return r.appendKey(key, value)
	}
	return append(key, ']')
}

func appendText(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

// copied is a field of an item that a finding repeats.
type copied struct {
	path []string
	// whole reads all that is inside the field.
	whole reads
}

// json returns the field's value as JSON.
func (c *copied) json(from item.Fields) string {
	var value any = from
	for _, name := range c.path {
		fields, _ := value.(item.Fields) // A path that is copied leads through structs only.
		value = fields.Field(name)
	}
	text, _ := json.Marshal(c.whole.plain(value))
	return string(text)
}

// Describe returns every field of an item, short of the items that it points to.
func Describe(kind *item.Kind, it item.Fields) map[string]any {
	var all reads
	for _, path := range shapes()[kind.Schema()].leaves(nil) {
		pointsToItem := len(path) > 1 && item.KindNamed(path[0]) != nil
		if !pointsToItem || len(path) == 2 && path[1] == "name" {
			all.add(path)
		}
	}
	return all.values(it)
}
