package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"
	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/policies"
	"mcppol.dev/mcppol/schemas"
)

var update = flag.Bool("update", false, "rewrite docs/reference.md")

func TestReferenceIsCurrent(t *testing.T) {
	want := "# Reference\n\nThis page is [generated](development.md#tests) from the CUE in `policies` and `schemas/rule`.\n" +
		"\n## Rules\n\n`mcppol explain RULE` adds a rule's remedy and examples.\n" + ruleTables(t) +
		"\n## Policies\n\nA rule is one of these definitions of `mcppol.dev/rule`. Each is a [`#Rule`](#rule) with an item.\n" + kindTable(t) +
		definitionTables(t, "rule/rule.cue", "rule/version.cue") +
		"\n## Items\n\nEvery field is always there, and is `false`, `0`, `\"\"` or `[]` where nothing is stated.\n" +
		definitionTables(t, "rule/items.cue", "rule/argument.cue", "rule/change.cue", "rule/launch.cue", "rule/config.cue")
	path := filepath.Join(repository, "docs/reference.md")
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want, newSandbox(t).read(path)); diff != "" {
		t.Errorf("docs/reference.md is stale; run `go test ./cmd/mcppol -run Reference -update`\n%s", diff)
	}
}

func row(cells ...string) string {
	return "| " + strings.ReplaceAll(strings.NewReplacer("|", `\|`, "<", "&lt;").Replace(strings.Join(cells, "\x00")), "\x00", " | ") + " |\n"
}

func ruleTables(t *testing.T) (text string) {
	// A rule of `restrict` exists only while its parameter is set.
	params := []engine.Param{
		{Name: "allowedPackages", Value: `["npm:a"]`}, {Name: "deniedVersions", Value: `["npm:a@1.0.0"]`},
		{Name: "deniedTools", Value: `["a"]`}, {Name: "minReleaseAgeDays", Value: "1"},
	}
	packs := policies.Packs()
	bundle, err := engine.LoadWith(params, policies.FS, packs["hardening"], packs["composition"], packs["restrict"])
	if err != nil {
		t.Fatal(err)
	}
	rules, err := bundle.Rules()
	if err != nil {
		t.Fatal(err)
	}
	for i, r := range rules {
		if i == 0 || r.Check != rules[i-1].Check {
			text += "\n### " + r.Check + "\n\n| Rule | Severity | Fires when | Notes |\n|---|---|---|---|\n"
		}
		text += row("`"+r.ID+"`", r.Severity, r.Summary, r.Details)
	}
	return text
}

// definitionTables has a table for each definition that is more than an alias of #Rule.
func definitionTables(t *testing.T, names ...string) (text string) {
	for _, name := range names {
		text += fileTables(t, name)
	}
	return text
}

func kindTable(t *testing.T) string {
	source, err := schemas.FS.ReadFile("rule/rule.cue")
	if err != nil {
		t.Fatal(err)
	}
	text := "\n| Definition | Its item is called | Fields |\n|---|---|---|\n"
	for _, kind := range regexp.MustCompile(`(?m)^#(\w+): \{#Rule, #item: "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		text += row("`#"+kind[1]+"`", "`"+kind[2]+"`", fmt.Sprintf("[`#%sItem`](#%sitem)", kind[1], strings.ToLower(kind[1])))
	}
	return text
}

func fileTables(t *testing.T, name string) (text string) {
	source, _ := schemas.FS.ReadFile(name)
	file, err := parser.ParseFile(name, source, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	for _, decl := range file.Decls {
		definition, ok := decl.(*ast.Field)
		if !ok || !strings.HasPrefix(syntax(t, definition.Label), "#") || strings.Contains(syntax(t, definition.Value), "#item") {
			continue
		}
		about, rows := comment(definition), ""
		body, _ := definition.Value.(*ast.StructLit)
		for _, member := range body.Elts {
			switch member := member.(type) {
			case *ast.EmbedDecl:
				about += " It has the fields of " + typeOf(t, member.Expr) + " too."
			case *ast.Field:
				rows += row("`"+strings.Trim(syntax(t, member.Label), `"`)+"`", typeOf(t, member.Value), comment(member))
			}
		}
		heading := strings.TrimSpace("### " + strings.TrimPrefix(syntax(t, definition.Label), "#") + "\n\n" + strings.TrimSpace(about))
		text += "\n" + heading + "\n\n| Field | Type | Meaning |\n|---|---|---|\n" + rows
	}
	return text
}

func typeOf(t *testing.T, expr ast.Expr) string {
	written := syntax(t, expr)
	if condition, ok := expr.(*ast.BinaryExpr); ok && condition.Op == token.LAND {
		written = "bool"
	}
	if _, name, refers := strings.Cut(strings.TrimRight(written, "]} "), "#"); refers {
		return fmt.Sprintf("[`%s`](#%s)", written, strings.ToLower(name))
	}
	return "`" + written + "`"
}

func syntax(t *testing.T, node ast.Node) string {
	text, err := format.Node(node)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(string(text)), " ")
}

func comment(node ast.Node) (text string) {
	for _, group := range ast.Comments(node) {
		text += group.Text()
	}
	return strings.Join(strings.Fields(text), " ")
}
