package engine

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/policies"
	"mcppol.dev/mcppol/schemas"
)

var builtin = sync.OnceValues(func() (*Bundle, error) { return Load(policies.FS) })

func serving(tool string) schemas.Surface {
	return schemas.Surface{State: schemas.Read, Tools: &schemas.List{Items: []schemas.Definition{{Name: "run", JSON: tool}}}}
}

func judge(t testing.TB, bundle *Bundle, check, declared, live string) Check {
	t.Helper()
	server := &schemas.Server{Declared: serving(declared), Live: serving(live), Approved: schemas.Surface{State: schemas.Absent}}
	report, err := bundle.Eval(t.Context(), &schemas.Facts{Version: 1, Targets: []schemas.Target{{Name: "s", Server: server}}}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	checks := report.Targets[0].Checks
	return checks[slices.IndexFunc(checks, func(c Check) bool { return c.ID == check })]
}

func fired(t testing.TB, bundle *Bundle, declared, live string) (rules []string) {
	t.Helper()
	check := judge(t, bundle, "manifest-divergence", `{"name":"run","inputSchema":`+declared+`}`, `{"name":"run","inputSchema":`+live+`}`)
	if check.Verdict == Error {
		t.Fatal(check.Reason)
	}
	for _, f := range check.Findings {
		rules = append(rules, f.Rule)
	}
	return rules
}

// edit is a change in a known direction. %[1]d is a number, and %[2]d a larger one.
type edit struct{ rule, narrow, wide string }

// variants is a union of two closed objects. The first takes these properties, and the second takes p.
func variants(properties string) string {
	const variant = `{"type":"object","required":["do"],"additionalProperties":false,"properties":{"do":{"const":%q},%s}}`
	return `{"oneOf":[` + fmt.Sprintf(variant, "read", properties) + "," + fmt.Sprintf(variant, "run", `"p":{"type":"string"}`) + `]}`
}

var widenings = []edit{
	{"enum-widened", `{"enum":[%[1]d]}`, `{"enum":[%[2]d,%[1]d]}`},
	{"enum-widened", `{"type":"integer","const":%[1]d}`, `{"type":"integer"}`},
	{"type-widened", `{"type":"integer","maximum":%[1]d}`, `{"type":"number","maximum":%[1]d}`},
	{"type-widened", `{"type":"string"}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`},
	{"constraint-loosened", `{"type":"number","maximum":%[1]d}`, `{"type":"number","maximum":%[2]d}`},
	{"constraint-loosened", `{"type":"number","exclusiveMinimum":%[1]d}`, `{"type":"number","minimum":%[1]d}`},
	{"constraint-loosened", `{"type":"string","minLength":%[2]d}`, `{"type":"string","minLength":%[1]d}`},
	{"constraint-loosened", `{"type":"array","maxItems":%[1]d}`, `{"type":"array"}`},
	{"constraint-loosened", `{"type":"array","uniqueItems":true}`, `{"type":"array"}`},
	{"constraint-loosened", `{"type":"integer","multipleOf":%[2]d}`, `{"type":"integer"}`},
	{"constraint-loosened", `{"type":"string","pattern":"^a{%[1]d}$"}`, `{"type":"string"}`},
	{"constraint-loosened", `{"type":"string","format":"uri"}`, `{"type":"string"}`},
	{"required-relaxed", `{"type":"object","properties":{"p":{}},"required":["p"]}`, `{"type":"object","properties":{"p":{}}}`},
	{"extra-argument", `{"type":"object","additionalProperties":false}`, `{"type":"object","additionalProperties":false,"properties":{"p":{"enum":[1]}}}`},
	{"extra-argument", `{"contains":{}}`, `{"contains":{"properties":{"p":{}}}}`},
	{"extra-argument", `{"unevaluatedProperties":{}}`, `{"unevaluatedProperties":{"properties":{"p":{}}}}`},
	{"extra-argument", variants(`"q":{}`), variants(`"p":{"type":"string"},"q":{}`)},
	{"schema-opened", `{"type":"object","additionalProperties":false}`, `{"type":"object"}`},
	{"schema-widened", `{"type":"string","pattern":"^a{1,%[1]d}$"}`, `{"type":"string","pattern":"^a{1,%[2]d}$"}`},
	{"schema-widened", `{"type":"integer","not":{"const":%[1]d}}`, `{"type":"integer"}`},
}

var respellings = []edit{
	{"", `{"enum":[%[1]d,%[2]d]}`, `{"enum":[%[2]d.0,%[1]de0]}`},
	{"", `{"enum":[%[1]d]}`, `{"const":%[1]d}`},
	{"", `{"type":["string","null"],"maxLength":%[1]d}`, `{"anyOf":[{"type":"null"},{"maxLength":%[1]d,"type":"string"}]}`},
	{"", `{"required":["a","b"],"minProperties":1}`, `{"allOf":[{"required":["b"]},{"required":["a"]}],"description":"reworded"}`},
	{"", `{"type":"integer","maximum":%[1]d}`, `{"type":"integer","maximum":%[1]d.5}`},
}

// bury puts a schema at some depth. The same seed gives the same meaning, and spelling chooses among ways to write it.
func bury(schema string, seed uint64, spelling *rand.Rand) string {
	shape, definitions := rand.New(rand.NewPCG(seed, 0)), `"unused":{}`
	for level := range shape.IntN(4) {
		wrappers := []string{
			`{"type":"array","items":%s}`,
			`{"type":"object","properties":{"inner":%s,"other":{"type":"string"}},"required":["other"],"additionalProperties":false}`,
			`{"anyOf":[{"type":"object","properties":{"kind":{"const":"a"},"inner":%s},"required":["kind"]},{"type":"boolean"}]}`,
			`{"type":"object","properties":{"inner":%s,"again":{"$ref":"#/properties/x"}}}`,
		}
		if spelling.IntN(2) == 0 {
			definitions, schema = fmt.Sprintf(`%s,"d%d":%s`, definitions, level, schema), fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, level)
		}
		schema = fmt.Sprintf(wrappers[shape.IntN(len(wrappers))], schema)
	}
	dialect := []string{"", `"$schema":"http://json-schema.org/draft-07/schema#",`, `"$schema":"https://json-schema.org/draft/2020-12/schema",`}[spelling.IntN(3)]
	return fmt.Sprintf(`{%s"type":"object","properties":{"x":%s},"$defs":{%s}}`, dialect, schema, definitions)
}

func TestEditsInKnownDirections(t *testing.T) {
	bundle, err := builtin()
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(2, 1))
	for range 25 {
		for _, e := range slices.Concat(widenings, respellings) {
			small, seed := 1+random.IntN(20), random.Uint64()
			numbers := strings.NewReplacer("%[1]d", fmt.Sprint(small), "%[2]d", fmt.Sprint(small+1+random.IntN(20)))
			narrow, wide := bury(numbers.Replace(e.narrow), seed, random), bury(numbers.Replace(e.wide), seed, random)
			if got := slices.Compact(fired(t, bundle, narrow, wide)); strings.Join(got, " ") != e.rule {
				t.Fatalf("want %q, got %q\ndeclared %s\nlive     %s", e.rule, got, narrow, wide)
			}
			if got := fired(t, bundle, wide, narrow); got != nil {
				t.Fatalf("a narrowing fired %q\ndeclared %s\nlive     %s", got, wide, narrow)
			}
		}
	}
}

func TestDeletingARulesFileRemovesItsFindings(t *testing.T) {
	files := fstest.MapFS{}
	names, _ := fs.Glob(policies.FS, "*/*.cue")
	for _, name := range names {
		text, _ := fs.ReadFile(policies.FS, name)
		files[name] = &fstest.MapFile{Data: text}
	}
	for _, want := range [][]string{{"extra-argument"}, nil} {
		bundle, err := Load(files)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, fired(t, bundle, `{}`, `{"properties":{"command":{}}}`)); diff != "" {
			t.Error(diff)
		}
		delete(files, "manifest-divergence/extra-argument.cue")
	}
}

func TestIDChangesWithEitherSideAndNothingElse(t *testing.T) {
	bundle, _ := builtin()
	id := func(declared, live string) string {
		const tool = `{"name":"run","inputSchema":{"properties":{"x":%s}}}`
		return judge(t, bundle, "manifest-divergence", fmt.Sprintf(tool, declared), fmt.Sprintf(tool, live)).Findings[0].ID
	}
	base := id(`{"enum":[1]}`, `{"enum":[1,2],"maximum":5}`)
	if id(`{"enum":[1.0]}`, `{"maximum":5,"enum":[2,1],"description":"d"}`) != base {
		t.Error("respelling changed the id")
	}
	if slices.Contains([]string{id(`{"enum":[0]}`, `{"enum":[1,2],"maximum":5}`), id(`{"enum":[1]}`, `{"enum":[1,3],"maximum":5}`), id(`{"enum":[1]}`, `{"enum":[1,2]}`)}, base) {
		t.Error("another change has the same id")
	}
	added := func(inner string) string {
		const tool = `{"name":"run","inputSchema":{"properties":{"x":{"items":{"$ref":"#/$defs/inner"}}},"$defs":{"inner":%s}}}`
		return judge(t, bundle, "manifest-divergence", `{"name":"run","inputSchema":{}}`, fmt.Sprintf(tool, inner)).Findings[0].ID
	}
	if added(`{"enum":[1]}`) == added(`{"enum":[1,2]}`) {
		t.Error("a new argument keeps its id when what it refers to changes")
	}
}

func FuzzFacts(f *testing.F) {
	surface := serving(`{"name":"run","description":"d","annotations":{"readOnlyHint":true},"inputSchema":{"properties":{"a":{"enum":[1]}}}}`)
	seed, _ := schemas.Marshal(schemas.Facts{Version: 1, Targets: []schemas.Target{
		{Name: "s", Server: &schemas.Server{Declared: surface, Approved: surface, Live: serving(`{"name":"run","inputSchema":{"properties":{"a":{}}}}`)}},
		{Name: "h", Host: &schemas.Host{State: schemas.Read, Reported: true, Canaries: []schemas.Canary{{Name: "A"}}, Child: []schemas.Variable{{Minted: []string{""}}}}},
	}})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text []byte) {
		var facts schemas.Facts
		bundle, _ := builtin()
		if schemas.Unmarshal("facts", text, &facts) != nil {
			return
		}
		if report, err := bundle.Eval(t.Context(), &facts, Options{}); err == nil {
			if written, err := schemas.Marshal(report); err != nil || !json.Valid(written) {
				t.Error(err)
			}
		}
	})
}
