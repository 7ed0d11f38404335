package policy

import (
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/schemas"
)

// Items are total: whatever is stated or not, Go supplies every documented field with its documented type.
func TestItemsMatchTheirSchema(t *testing.T) {
	surface := func(definition string) schemas.Surface {
		list := &schemas.List{Items: []schemas.Definition{{Name: "n", JSON: definition}, {Name: definition, JSON: `{}`}}}
		return schemas.Surface{State: schemas.Read, Tools: list, Resources: list, Prompts: list}
	}
	server := item.Server(schemas.Target{Server: &schemas.Server{
		Launch:   schemas.Launch{Command: "c", Env: map[string]string{"A": "b"}},
		Approved: surface(`{"description":"d","inputSchema":{"properties":{"gone":{}}}}`),
		Live:     surface(`{"n":1e999999,"inputSchema":{"properties":{"a":{"enum":[-1,"\u0000",{}],"minimum":-0.5,"maxLength":3,"items":{}}}}}`),
	}})
	host := item.Host(schemas.Target{Host: &schemas.Host{Canaries: []schemas.Canary{{}}, Child: []schemas.Variable{{}}}})
	ctx := cuecontext.New()
	schema := ctx.BuildFile(ruleFile("items.cue"))
	for kind, definition := range itemDefinitions {
		target := map[bool]item.Target{false: server, true: host}[(&Rule{Kind: kind}).ForHosts()]
		var all reads
		for _, path := range shapes()[definition].leaves(nil) {
			all.add(path)
		}
		items := target.Items(kind, item.Live)
		if len(items) == 0 {
			t.Error("there is no", kind)
		}
		for _, it := range items {
			data := ctx.BuildFile(&ast.File{Decls: []ast.Decl{&ast.EmbedDecl{Expr: syntax(all.values(it))}}})
			if err := schema.LookupPath(cue.ParsePath(definition)).Unify(data).Validate(cue.Concrete(true)); err != nil {
				t.Errorf("%s: %v", kind, err)
			}
		}
	}
}
