package policy

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/schemas"
)

// richServer states as much as it can on every side, and differently on each, so that every field has something to lose.
func richServer(name string) schemas.Target {
	surface := func(protocol, definition string) schemas.Surface {
		list := &schemas.List{Generated: true, Items: []schemas.Definition{
			{Name: "read_note", JSON: definition, Protocol: protocol, Version: 1},
			{Name: name + "_only", JSON: `{"description":"Call b_only or a_only first."}`},
			{Name: map[string]string{"a": "sum", "b": "surn"}[name], JSON: `{}`},
		}}
		text := func(value string) schemas.Definition {
			return schemas.Definition{JSON: value, Version: 1, Masked: protocol}
		}
		return schemas.Surface{
			State: schemas.Read, Source: "file", Format: "listing", Protocol: protocol, SelfPublished: true, Views: []string{"claude"},
			ServerInfo: text(`{"name":"` + protocol + `"}`), Version: text(`"1"`), Instructions: text(`"Be brief."`), Hashes: []schemas.Definition{text(`"aa"`)},
			Tools: list, Resources: list, Templates: list, Prompts: list, Skills: list, Apps: list, Extras: list, Unanswered: []string{"x/list"}, PackageVersions: []string{"1"},
		}
	}
	approved := surface("2025-06-18", `{"description":"approved","annotations":{"readOnlyHint":true},"inputSchema":{"properties":{"a":{"maximum":1},"gone":{}}}}`)
	approved.Launch = schemas.Definition{Version: 1, JSON: `{"command":"npx","args":["a@1.0.0"],"fields":{"trust":false}}`}
	approved.Code = schemas.Definition{JSON: `{"releases":[{"ecosystem":"npm","name":"a","version":"1.0.0","digest":"d"}],"files":{"f":"1"}}`}
	approved.Auth = schemas.Definition{JSON: `{"demanded":true,"issuer":"https://old.example","requested":["a"],"granted":["a"]}`}
	return schemas.Target{Name: name, Config: "mcp.json", Server: &schemas.Server{
		Launch: schemas.Launch{
			Command: "npx", Args: []string{"a"}, Env: map[string]string{"A": "b"}, URL: "https://a.example/mcp",
			Fields: map[string]json.RawMessage{"trust": []byte("true")}, Credentials: []string{"/env/A"},
		},
		Code:     &schemas.Code{Releases: []schemas.Release{{Ecosystem: "npm", Name: "a", Version: "2.0.0", Digest: "e"}}, Files: map[string]string{"f": "2"}},
		Auth:     &schemas.Auth{Demanded: true, Issuer: "https://new.example", Requested: []string{"b"}, Granted: []string{"b"}},
		Approved: approved,
		Declared: surface("2024-11-05", `{"description":"declared","scopes":["a"],"outputSchema":{},"inputSchema":{"required":["a"],"properties":{"a":{"enum":[7]}}}}`),
		Live: surface("2025-11-25", `{"n":1e999999,"description":"live","execution":{"taskSupport":"forbidden"},
			"inputSchema":{"properties":{"a":{"enum":[-1,"\u0000",{}],"minimum":-0.5,"maxLength":3,"items":{}}}}}`),
	}}
}

// itemsWith returns the items of a kind, from facts that change may have taken something from.
func itemsWith(t *testing.T, kind *item.Kind, change func(*schemas.Server)) []item.Item {
	a, b := richServer("a"), richServer("b")
	change(a.Server)
	change(b.Server)
	var target item.Target
	switch kind.Of {
	case item.Servers:
		target = item.Server(a)
	case item.Configs:
		target = item.Config("mcp.json", []schemas.Target{a, b})
	case item.Hosts:
		target = item.Host(schemas.Target{Host: &schemas.Host{Canaries: []schemas.Canary{{}}, Child: []schemas.Variable{{}}}})
	case item.Calls:
		var err error
		if target, err = item.NewCaller(a).Call("read_note", `{"a":[1,"b"]}`); err != nil {
			t.Fatal(err)
		}
	}
	return slices.DeleteFunc(target.Items(kind, item.Live), func(it item.Item) bool { return !it.IsLive() })
}

var absences = map[string]func(*schemas.Server){
	"declared": func(s *schemas.Server) { s.Declared = schemas.Surface{State: schemas.Absent} },
	"approved": func(s *schemas.Server) { s.Approved = schemas.Surface{State: schemas.Absent} },
	"live":     func(s *schemas.Server) { s.Live, s.Auth = schemas.Surface{State: schemas.Absent}, nil },
	"code":     func(s *schemas.Server) { s.Code = nil },
}

// unearned holds the fields that are documented as empty while a source is missing, and that only make rules fire.
var unearned = map[string]string{"packageChanges": "code", "fileChanges": "code"}

// A field that reads differently without a source, and does not say that it needs it, would let a rule pass unmeasured.
func TestEveryFieldDeclaresWhatItNeeds(t *testing.T) {
	for _, kind := range item.Kinds {
		schema := shapes()[kind.Schema()]
		for source, remove := range absences {
			if source == "live" && kind.NeedsLive {
				continue
			}
			with, without := itemsWith(t, kind, func(*schemas.Server) {}), itemsWith(t, kind, remove)
			for _, path := range schema.leaves(nil) {
				needed, _ := schema.sources(path)
				exempt := slices.ContainsFunc(path, func(name string) bool { return unearned[name] == source })
				if valuesAt(with, path) != valuesAt(without, path) && !slices.Contains(needed, item.SourceNamed[source]) && !exempt {
					t.Errorf("%s.%s changes without %s, and does not declare that it needs it", kind.Name, strings.Join(path, "."), source)
				}
			}
		}
	}
}

func valuesAt(items []item.Item, path []string) string {
	var one reads
	one.add(path)
	var text string
	for _, it := range items {
		text += fmt.Sprint(it.Subject(), it.Path(), one.values(it))
	}
	return text
}

// Items are total: whatever is stated or not, Go supplies every documented field with its documented type.
func TestItemsMatchTheirSchema(t *testing.T) {
	source := ""
	names, _ := fs.Glob(schemas.FS, "rule/*.cue")
	for _, name := range names {
		if text, _ := schemas.FS.ReadFile(name); name != "rule/version.cue" {
			source += strings.Replace(string(text), "package rule", "", 1)
		}
	}
	ctx := cuecontext.New()
	schema := ctx.CompileString(source)
	for _, kind := range item.Kinds {
		var all reads
		for _, path := range shapes()[kind.Schema()].leaves(nil) {
			all.add(path)
		}
		items := itemsWith(t, kind, func(*schemas.Server) {})
		if len(items) == 0 {
			t.Error("there is no", kind.Name)
		}
		bare := itemsWith(t, kind, func(s *schemas.Server) { *s = schemas.Server{Live: s.Live} })
		for _, it := range slices.Concat(items[:min(3, len(items))], bare[:1]) {
			data := ctx.BuildFile(&ast.File{Decls: []ast.Decl{&ast.EmbedDecl{Expr: syntax(all.values(it))}}})
			if err := schema.LookupPath(cue.ParsePath(kind.Schema())).Unify(data).Validate(cue.Concrete(true)); err != nil {
				t.Errorf("%s: %v", kind.Name, err)
			}
		}
	}
}
