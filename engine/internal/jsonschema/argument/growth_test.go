package argument

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

func repeated(n int, format string) string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
	}
	return strings.Join(entries, ",")
}

func closed(n int, argument string) string {
	return `{"additionalProperties":false,"properties":{` + repeated(n, argument) + `}}`
}

func nested(depth int, opening, leaf, closing string) string {
	return strings.Repeat(opening, depth) + leaf + strings.Repeat(closing, depth)
}

// growths are changes of any size n, with the small size to try and the worst outcome of the change.
var growths = map[string]struct {
	n       int
	want    Outcome
	schemas func(n int) (declared, live string)
}{
	"an enum gains a value": {500, Wider, func(n int) (string, string) {
		return asArgument(`{"enum":[` + repeated(n, `"v#"`) + `]}`), asArgument(`{"enum":["z",` + repeated(n, `"v#"`) + `]}`)
	}},
	"every argument is wider": {100, Wider, func(n int) (string, string) {
		return closed(n, `"a#":{"maximum":#}`), closed(n, `"a#":{"maximum":#.5}`)
	}},
	"every inner argument is narrower": {100, NoWider, func(n int) (string, string) {
		return asArgument(closed(n, `"a#":{"maximum":#.5}`)), asArgument(closed(n, `"a#":{"maximum":#}`))
	}},
	"every argument is renamed": {100, NoWider, func(n int) (string, string) {
		return closed(n, `"a#":{"enum":[#]}`), closed(n, `"b#":{"enum":[#]}`)
	}},
	"every argument is dropped": {100, Wider, func(n int) (string, string) {
		return `{"properties":{` + repeated(n, `"a#":{"enum":[#]}`) + `}}`, `{}`
	}},
	"every argument is optional": {100, Wider, func(n int) (string, string) {
		properties := `"properties":{` + repeated(n, `"a#":{}`) + `}`
		return `{"required":[` + repeated(n, `"a#"`) + `],` + properties + `}`, `{` + properties + `}`
	}},
	"every default is new": {100, NoWider, func(n int) (string, string) {
		return closed(n, `"a#":{"default":0}`), closed(n, `"a#":{"default":#}`)
	}},
	"a deep argument is wider": {40, Wider, func(n int) (string, string) {
		const opening = `{"type":"object","properties":{"x":`
		return nested(n, opening, `{"maximum":1}`, `}}`), nested(n, opening, `{"maximum":2}`, `}}`)
	}},
	"a deep item is narrower": {40, NoWider, func(n int) (string, string) {
		const opening = `{"type":"array","items":`
		return asArgument(nested(n, opening, `{"maximum":2}`, `}`)), asArgument(nested(n, opening, `{"maximum":1}`, `}`))
	}},
}

// review does all that a run does with a changed tool.
func review(t testing.TB, schemas Schemas) Outcome {
	tree, err := Pair(schemas, false)
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range tree.Differences(Declared) {
		if d.Kind == KindUndecided {
			t.Fatalf("%s is undecided", d.Label)
		}
	}
	worst, _ := tree.worst()
	return worst.Outcome
}

func decodeBoth(declared, live string) Schemas {
	before, _ := form.Decode(declared)
	after, _ := form.Decode(live)
	return Schemas{Declared: before, Live: after}
}

// Allocations stand in for time, as they are the same on every machine.
func TestTenTimesTheSchemaCostsAboutTenTimesAsMuch(t *testing.T) {
	for name, growth := range growths {
		allocations := func(n int) uint64 {
			schemas := decodeBoth(growth.schemas(n))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if got := review(t, schemas); got != growth.want {
				t.Errorf("%s, %d: got %v", name, n, got)
			}
			runtime.ReadMemStats(&after)
			return after.Mallocs - before.Mallocs
		}
		if small, large := allocations(growth.n), allocations(10*growth.n); large > 15*small {
			t.Errorf("%s: %d allocations grew to %d", name, small, large)
		}
	}
}

func BenchmarkGrowth(b *testing.B) {
	for _, name := range form.SortedNames(growths) {
		for _, n := range []int{growths[name].n, 10 * growths[name].n} {
			schemas := decodeBoth(growths[name].schemas(n))
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					review(b, schemas)
				}
			})
		}
	}
}
