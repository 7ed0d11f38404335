package item

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

// difference is one place at which two decoded values differ.
type difference struct {
	path []string
	// how is "added", "removed", "modified" or "duplicated".
	how           string
	before, after any
}

func (d difference) pointer() string {
	var pointer strings.Builder
	for _, token := range d.path {
		pointer.WriteString(appendToken("", token))
	}
	return pointer.String()
}

// isText reports whether the place is a description or a title.
func (d difference) isText() bool {
	if len(d.path) == 0 {
		return false
	}
	_, wasString := d.before.(string)
	_, isString := d.after.(string)
	name := d.path[len(d.path)-1]
	return (wasString || isString) && (name == "description" || name == "title")
}

// allLevels is the depth at which differences descends all the way.
const allLevels = -1

// differences lists, in order of path, where two values differ. It descends at most depth levels below path.
func differences(path []string, before, after any, depth int) []difference {
	comparison := comparison{path: slices.Clone(path)}
	comparison.compare(before, after, depth)
	slices.SortFunc(comparison.found, func(a, b difference) int { return slices.Compare(a.path, b.path) })
	return comparison.found
}

// comparison visits each value once, so that deep nesting costs no more than its size.
type comparison struct {
	path  []string
	found []difference
}

func (c *comparison) compare(before, after any, depth int) {
	was, is := asObjects(before, after)
	if depth == 0 || was == nil || is == nil {
		if !equal(before, after) {
			c.note("modified", before, after)
		}
		return
	}
	outer := len(c.path)
	for name, value := range was {
		c.path = append(c.path[:outer], name)
		if other, kept := is[name]; kept {
			c.compare(value, other, depth-1)
		} else {
			c.note("removed", value, nil)
		}
	}
	for name, value := range is {
		if _, had := was[name]; !had {
			c.path = append(c.path[:outer], name)
			c.note("added", nil, value)
		}
	}
}

func (c *comparison) note(how string, before, after any) {
	c.found = append(c.found, difference{path: slices.Clone(c.path), how: how, before: before, after: after})
}

// equal compares values decoded from canonical JSON.
func equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		other, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, other, equal)
	case []any:
		other, ok := b.([]any)
		return ok && slices.EqualFunc(a, other, equal)
	}
	return a == b
}

// asObjects returns two values in a form that can be compared member by member, or nil for one that has none.
// Lists have such a form if they are lists of objects and equally long, as a union's branches usually are.
func asObjects(before, after any) (was, is map[string]any) {
	first, _ := before.([]any)
	second, _ := after.([]any)
	equallyLong := len(first) == len(second)
	return asObject(before, equallyLong), asObject(after, equallyLong)
}

func asObject(value any, listsToo bool) map[string]any {
	if object, isObject := value.(map[string]any); isObject {
		if object == nil {
			return map[string]any{}
		}
		return object
	}
	list, _ := value.([]any)
	if !listsToo || len(list) == 0 || form.TypeOf(list[0]) != form.Object {
		return nil
	}
	byIndex := make(map[string]any, len(list))
	for i, element := range list {
		byIndex[strconv.Itoa(i)] = element
	}
	return byIndex
}
