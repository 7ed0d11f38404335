package policy

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/schemas"
)

const secondFile = "-- q.cue --\npackage org\n"

// treeOf makes a policy of a txtar archive. What stands before its first file is p.cue, and imports mcppol.dev/rule if it needs to.
func treeOf(name, text string) Tree {
	archive := txtar.Parse([]byte(text))
	main := string(archive.Comment)
	if strings.Contains(main, "rule.#") && !strings.Contains(main, "mcppol.dev/rule") {
		main = "import \"mcppol.dev/rule\"\n" + main
	}
	if strings.Contains(text, secondFile) && !strings.HasPrefix(main, "package") {
		main = "package org\n" + main
	}
	files := fstest.MapFS{}
	if main != "" {
		files["p.cue"] = &fstest.MapFile{Data: []byte(main)}
	}
	for _, file := range archive.Files {
		files[file.Name] = &fstest.MapFile{Data: file.Data}
	}
	return Tree{FS: files, Name: name}
}

// ruleOver puts the body of a rule on line 3.
func ruleOver(kind, body string) string {
	return "checks: c: rules: r: rule." + kind + " & {severity: \"low\", message: *\"m\" | string\n" + body + "\n}\n"
}

func argumentRule(body string) string {
	return "checks: c: rules: r: rule.#Argument & {severity: \"low\", message: \"m\", arg: _\n" + body + "\n}\n"
}

func toolRule(body string) string {
	return "checks: c: rules: r: rule.#Tool & {severity: \"low\", message: \"is \\(tool.name)\", tool: _\n" + body + "\n}\n"
}

func loadRule(t *testing.T, text string, options Options) *Rule {
	t.Helper()
	policy, err := Load(treeOf("org", text), options)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return policy.Checks[0].Rules[0]
}

// serving returns a server whose one tool has a name, which is its description and its package's name too.
func serving(name string) schemas.Target {
	tool := schemas.Definition{Name: name, JSON: `{"description":"` + name + `"}`}
	return schemas.Target{Name: "s", Server: &schemas.Server{
		Launch:   schemas.Launch{Command: "npx", Args: []string{name}},
		Packages: []schemas.Package{{Ecosystem: "npm", Name: name}},
		Live:     schemas.Surface{State: schemas.Read, Tools: &schemas.List{Items: []schemas.Definition{tool}}},
	}}
}

func hitsOn(t *testing.T, r *Rule, name string) ([]Hit, error) {
	target := item.Server(serving(name))
	if r.Kind.Of == item.Configs {
		target = item.Config("mcp.json", []schemas.Target{serving(name)})
	}
	return r.Eval(t.Context(), target.Items(r.Kind, item.Live)[0], Deadline{Duration: time.Minute})
}

// outcomes says "fires", "quiet" or "fails" for each name in turn.
func outcomes(t *testing.T, r *Rule, names ...string) string {
	var words []string
	for _, name := range names {
		hits, err := hitsOn(t, r, name)
		switch {
		case err != nil:
			t.Log(err)
			words = append(words, "fails")
		case len(hits) > 0:
			words = append(words, "fires")
		default:
			words = append(words, "quiet")
		}
	}
	return strings.Join(words, " ")
}
