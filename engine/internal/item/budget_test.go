package item

import (
	"strings"
	"testing"

	"mcppol.dev/mcppol/schemas"
)

func TestCountValues(t *testing.T) {
	for text, want := range map[string][2]int{
		`1`: {1, 0}, `{}`: {1, 1}, `[{},{}]`: {3, 2}, `{"a":[1,2],"b":{}}`: {5, 2}, `["a,[{","\",\\",[]]`: {4, 0},
	} {
		if values, objects := countValues(text); [2]int{values, objects} != want {
			t.Errorf("%s has %d values and %d objects, want %d", text, values, objects, want)
		}
	}
}

func TestDenseDefinitionsAreRefusedOnlyOnceTheyAreLookedInto(t *testing.T) {
	listing := func(branch string, count int, other string) schemas.Surface {
		schema := `{` + other + `"examples":[` + strings.Repeat(branch+",", count) + branch + `]}`
		tool := schemas.Definition{Name: "run", JSON: `{"name":"run","inputSchema":` + schema + `}`}
		return schemas.Surface{State: schemas.Read, Tools: &schemas.List{Items: []schemas.Definition{tool}}}
	}
	for _, c := range []struct {
		name, value, change string
		count               int
		refused             bool
	}{
		{name: "dense and changed", value: `1`, count: freeValues, change: `"minProperties":1,`, refused: true},
		{name: "dense objects", value: `{}`, count: freeObjects, change: `"minProperties":1,`, refused: true},
		{name: "as many numbers", value: `1`, count: freeObjects, change: `"minProperties":1,`},
		{name: "dense and unchanged", value: `{}`, count: freeValues},
		{name: "as long as real values", value: `"an example value"`, count: freeValues, change: `"minProperties":1,`},
		{name: "as long as real objects", value: `{"type":"string"}`, count: freeObjects, change: `"minProperties":1,`},
	} {
		facts := &schemas.Server{Declared: listing(c.value, c.count, ""), Live: listing(c.value, c.count, c.change)}
		target := Server(schemas.Target{Server: facts})
		target.Items(KindNamed("arg"), Declared)
		if err := target.Err(); (err != nil) != c.refused {
			t.Errorf("%s: got the error %v", c.name, err)
		}
	}
}
