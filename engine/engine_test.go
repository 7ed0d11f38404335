package engine

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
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
	report := evaluate(t, bundle, facts(schemas.Target{Name: "s", Server: server}), Options{})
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
		if written, err := schemas.Marshal(evaluate(t, bundle, &facts, Options{})); err != nil || !json.Valid(written) {
			t.Error(err)
		}
	})
}
