package argument

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

func decode(t testing.TB, schema string) any {
	t.Helper()
	canonical, err := schemas.Canonical(schema)
	if err != nil {
		t.Fatal(err)
	}
	value, err := form.Decode(canonical)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func pair(t testing.TB, declared, live string) *Tree {
	t.Helper()
	tree, err := Pair(Schemas{Declared: decode(t, declared), Live: decode(t, live)}, false)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func asArgument(schema string) string {
	return `{"type":"object","properties":{"x":` + schema + `}}`
}

// whole compares the schemas with none of the exception for new arguments.
func (t *Tree) whole() Proof { return t.searchCalls(t.root(), Declared, form.Anything) }

// worst is the worst proof at any place, and whether live offers a new argument.
func (t *Tree) worst() (worst Proof, added bool) {
	for _, a := range t.Arguments {
		value, omission := t.Proofs(a, Declared)
		for _, p := range []Proof{value, omission} {
			if p.Outcome > worst.Outcome {
				worst = p
			}
		}
		added = added || a.added(Declared) || a.Spread(Declared)
	}
	return worst, added
}

func TestLabelledPairs(t *testing.T) {
	data, err := os.ReadFile("../../../../../shared/corpus/schema-pairs.jsonl")
	if err != nil {
		t.Skip("the shared corpus is not beside this checkout")
	}
	type tally struct{ all, decided, wider, witnessed, excepted int }
	tallies := map[string]*tally{"all": {}, "jsonsubschema": {}, "containment": {}}
	for line := range strings.Lines(string(data)) {
		var p struct {
			Source         string
			Declared, Live json.RawMessage
			Wider          bool
		}
		if err := json.Unmarshal([]byte(line), &p); err != nil {
			t.Fatal(err)
		}
		tree := pair(t, asArgument(string(p.Declared)), asArgument(string(p.Live)))
		placed, added := tree.worst()
		whole := tree.whole()
		excepted := p.Wider && placed.Outcome == NoWider && added
		for _, got := range []Proof{whole, placed} {
			if got.Outcome != Undecided && (got.Outcome == Wider) != p.Wider && (got == whole || !excepted) {
				t.Errorf("got %v for %s", got, line)
			}
		}
		if placed.Outcome == Undecided {
			t.Logf("undecided: %s", line)
		}
		suite, _, _ := strings.Cut(p.Source, "/")
		for _, n := range []*tally{tallies["all"], tallies[suite]} {
			for counter, holds := range map[*int]bool{
				&n.all: true, &n.decided: placed.Outcome != Undecided, &n.wider: p.Wider, &n.witnessed: placed.Witness != "", &n.excepted: excepted,
			} {
				if holds {
					*counter++
				}
			}
		}
	}
	all, sub := tallies["all"], tallies["jsonsubschema"]
	t.Logf("all: %+v; jsonsubschema: %+v", *all, *sub)
	if all.decided != all.all || all.witnessed+all.excepted != all.wider {
		t.Error("some pair is undecided, or is wider with neither a witness nor a new argument")
	}
}
