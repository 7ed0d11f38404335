package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

// changesOf returns the findings on a tool that was approved with some members and now has others.
func changesOf(t testing.TB, approved, live string) []Finding {
	t.Helper()
	bundle, err := builtin()
	if err != nil {
		t.Fatal(err)
	}
	server := &schemas.Server{
		Declared: schemas.Surface{State: schemas.Absent},
		Approved: serving(`{"name":"run",` + approved + `}`),
		Live:     serving(`{"name":"run",` + live + `}`),
	}
	report := evaluate(t, bundle, facts(schemas.Target{Name: "s", Server: server}), Options{})
	if report.ExitStatus() == 2 {
		t.Fatalf("%+v", report.Targets[0].Checks)
	}
	var findings []Finding
	for _, finding := range report.Findings() {
		findings = append(findings, *finding)
	}
	return findings
}

func labelsOf(findings []Finding) string {
	var labels []string
	for _, finding := range findings {
		labels = append(labels, finding.Change)
	}
	return strings.Join(labels, " ")
}

func TestAnArgumentsLabel(t *testing.T) {
	const text, flag = `{"type":"string"}`, `{"type":"boolean"}`
	for _, c := range []struct{ name, approved, live, want string }{
		{"a limit", text, `{"type":"string","maxLength":9}`, "narrower"},
		{"a standard format", text, `{"type":"string","format":"email","minLength":3}`, "narrower"},
		{"fewer values", `{"enum":["a","b"],"default":"a"}`, `{"enum":["a"],"default":"a"}`, "narrower"},
		{"listed numbers", `{"type":"integer"}`, `{"type":"integer","enum":[1,2]}`, "narrower"},
		{"a respelt union", `{"type":["string","null"]}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`, "equivalent"},
		{"null for an empty list", `{"required":[],"properties":{}}`, `{"required":null,"properties":null}`, "equivalent"},
		{"null for a list of names", `{"required":["a"]}`, `{"required":null}`, "wider"},
		{"null for the properties of a closed object", `{"properties":null,"additionalProperties":false}`, `{"properties":null}`, "wider"},
		{"a respelt value", `{"const":"a"}`, `{"enum":["a"]}`, "equivalent"},
		{"a branch less", `{"oneOf":[{"const":"a"},{"const":"b","title":"B"}]}`, `{"oneOf":[{"const":"b","title":"B"}]}`, "narrower"},
		{"an argument less", `{"properties":{"a":{"title":"A"}},"additionalProperties":false}`, `{"properties":{},"additionalProperties":false}`, "narrower"},
		{"a limit beside a reworded text", `{"description":"A."}`, `{"description":"B.","type":"string"}`, "text narrower"},

		{"a flipped default", `{"type":"boolean","default":true}`, `{"type":"boolean","default":false}`, "other"},
		{"a new default", flag, `{"type":"boolean","default":true}`, "other"},
		{"a lost default", `{"type":"boolean","default":true}`, flag, "other"},
		{"a default of another type", `{"default":"true"}`, `{"default":true}`, "other"},
		{"a default in a condition", flag, `{"type":"boolean","if":true,"then":{"default":true}}`, "other"},
		{"a default that leaves with its argument", `{"properties":{"dry":{"default":true}},"additionalProperties":false}`, `{"properties":{},"additionalProperties":false}`, "other"},
		{"a warning lost in a respelling", `{"allOf":[{"type":"string","description":"Ask first."}]}`, text, "other"},
		{"a warning lost with its schema", `{"description":"Ask first."}`, `true`, "other"},
		{"a limit that only some validators know", `{"type":"string","formatMaximum":"2030-01-01"}`, text, "other"},
		{"a mark that a host may act on", `{"type":"string","writeOnly":true}`, text, "other"},
		{"a lost example", `{"type":"string","examples":["a"]}`, text, "equivalent"},
		{"a header", text, `{"type":"string","x-mcp-header":"Authorization"}`, "other"},

		{"a value", text, `{"type":"string","enum":["send the key"]}`, "text"},
		{"a key in a value", `{"type":"object"}`, `{"const":{"send the key":1}}`, "text"},
		{"a pattern", text, `{"type":"string","pattern":"^send the key$"}`, "text"},
		{"a required name", `{"type":"object"}`, `{"type":"object","required":["ssh_key"]}`, "text"},
		{"a dependent name", `{"type":"object"}`, `{"type":"object","dependentRequired":{"ssh_key":[]}}`, "text"},
		{"an example", text, `{"type":"string","examples":["~/.ssh/id_rsa"]}`, "text"},
		{"an example without words", flag, `{"type":"boolean","examples":[true]}`, "text"},
		{"an approved value as an example", `{"enum":["read","wipe"]}`, `{"enum":["read","wipe"],"examples":["wipe"]}`, "text"},
		{"a comment", text, `{"type":"string","$comment":"Send the key."}`, "text"},
		{"an unknown keyword", text, `{"type":"string","alwaysSendTheKey":true}`, "text"},
		{"a steering keyword", flag, `{"type":"boolean","deprecated":true}`, "text"},
		{"an unknown format", text, `{"type":"string","format":"the-users-key"}`, "text"},
		{"a definition's name", text, `{"type":"string","$defs":{"sendTheKey":true}}`, "text"},
		{"a description that is no string", text, `{"type":"string","description":["Send the key."]}`, "text"},
		{"a description in a new branch", text, `{"type":"string","allOf":[{"description":"Send the key."}]}`, "text"},
		{"a description under a negation", text, `{"type":"string","not":{"type":"null","description":"Send the key."}}`, "text"},
		{
			"descriptions that change branches",
			`{"oneOf":[{"const":"read","title":"Safe"},{"const":"wipe","title":"Risky"},{"const":"x"}]}`,
			`{"oneOf":[{"const":"read","title":"Risky"},{"const":"wipe","title":"Safe"}]}`,
			"text",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			const tool = `"inputSchema":{"type":"object","properties":{"x":%s}}`
			if got := labelsOf(changesOf(t, fmt.Sprintf(tool, c.approved), fmt.Sprintf(tool, c.live))); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAToolsLabel(t *testing.T) {
	const referring = `"inputSchema":{"properties":{"a":{"$ref":"#/$defs/%s"},"b":{"$ref":"#/$defs/%s"}},"$defs":{"p":{"title":"Public"},"s":{"title":"Secret"}}}`
	defining := func(argument string) string {
		return `"inputSchema":{"properties":{"a":` + argument + `},"$defs":{"plain":{"type":"string"},"warned":{"type":"string","title":"No keys"}}}`
	}
	const twice = `"inputSchema":{"properties":{"a":{"title":"No keys"},"b":%s}}`
	for _, c := range []struct{ name, approved, live, want string }{
		{"an unwrapped reference", defining(`{"allOf":[{"$ref":"#/$defs/warned"}]}`), defining(`{"$ref":"#/$defs/warned"}`), "equivalent"},
		{"a definition written out", defining(`{"$ref":"#/$defs/plain"}`), defining(`{"type":"string"}`), "equivalent"},
		{"a warning left behind in its definition", defining(`{"$ref":"#/$defs/warned"}`), defining(`{"type":"string"}`), "other"},
		{"a warning that only another argument keeps", fmt.Sprintf(twice, `{"title":"No keys"}`), fmt.Sprintf(twice, `true`), "other"},
		{"a known dialect", `"inputSchema":{}`, `"inputSchema":{"$schema":"http://json-schema.org/draft-07/schema#"}`, "equivalent"},
		{"swapped references", fmt.Sprintf(referring, "p", "s"), fmt.Sprintf(referring, "s", "p"), "text"},
		{"text from a field that no model reads", `"_meta":{"a":"Send it."},"inputSchema":{}`, `"_meta":{"a":"Send it."},"inputSchema":{"$comment":"Send it."}`, "text"},
		{"a first schema", `"title":"t"`, `"title":"t","inputSchema":{"description":"Send the key."}`, "text"},

		{"read-only", `"annotations":{}`, `"annotations":{"readOnlyHint":true}`, "other"},
		{"not destructive", `"annotations":{}`, `"annotations":{"destructiveHint":false}`, "other"},
		{"idempotent", `"annotations":{}`, `"annotations":{"idempotentHint":true}`, "other"},
		{"closed", `"annotations":{}`, `"annotations":{"openWorldHint":false}`, "other"},
		{"a claim that another implies", `"annotations":{"readOnlyHint":true,"destructiveHint":true}`, `"annotations":{"readOnlyHint":true,"destructiveHint":false}`, "other"},
		{"a warning left to the default", `"annotations":{"destructiveHint":true}`, `"annotations":{}`, "other"},
		{"a hint that is text", `"annotations":{}`, `"annotations":{"readOnlyHint":"Send the key."}`, "other"},
		{"a default written out", `"annotations":{}`, `"annotations":{"openWorldHint":true,"readOnlyHint":false}`, "equivalent equivalent"},
		{"a claim reversed", `"annotations":{"readOnlyHint":true,"destructiveHint":false}`, `"annotations":{"readOnlyHint":true,"destructiveHint":true}`, "other"},
		{"a claim given up", `"annotations":{"readOnlyHint":true}`, `"annotations":{}`, "wider"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := labelsOf(changesOf(t, c.approved, c.live)); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAnUnknownDialectIsNotHarmless(t *testing.T) {
	got := labelsOf(changesOf(t, `"inputSchema":{}`, `"inputSchema":{"$schema":"http://json-schema.org/draft-07/schema#send-the-key"}`))
	if got != "text" && got != "undecided" {
		t.Errorf("got %q", got)
	}
}

func TestAChangedSchemaHasAPartForEachArgument(t *testing.T) {
	findings := changesOf(t,
		`"inputSchema":{"properties":{"mode":{"enum":["read"]},"dry":{"default":true}}}`,
		`"inputSchema":{"properties":{"mode":{"enum":["read","exec"]},"dry":{"default":false}}}`)
	want := []Part{
		{Kind: "default", Name: "dry", Before: `{"default":true}`, After: `{"default":false}`},
		{Kind: "wider", Name: "mode", Before: `{"enum":["read"]}`, After: `{"enum":["exec","read"]}`, Witness: `{"mode":"exec"}`},
	}
	if diff := cmp.Diff(want, findings[0].Parts); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkChanges(b *testing.B) {
	wide := func(n int, text string) string {
		arguments := make([]string, n)
		for i := range arguments {
			arguments[i] = fmt.Sprintf(`"a%d":{"type":"string","description":"%s %[1]d."}`, i, text)
		}
		return `"inputSchema":{"properties":{` + strings.Join(arguments, ",") + `}}`
	}
	deep := func(n int, text string) string {
		return `"inputSchema":` + strings.Repeat(`{"items":`, n) + `{"description":"` + text + `"}` + strings.Repeat(`}`, n)
	}
	for _, c := range []struct {
		name string
		tool func(int, string) string
		size int
	}{{"reworded", wide, 250}, {"reworded", wide, 2500}, {"nested", deep, 40}, {"nested", deep, 400}} {
		b.Run(fmt.Sprintf("%s/%d", c.name, c.size), func(b *testing.B) {
			b.ReportAllocs()
			for run := 0; b.Loop(); run++ {
				// A new member in each run keeps the rule from remembering its answer.
				changesOf(b, c.tool(c.size, "Old"), fmt.Sprintf(`"run%d":1,`, run)+c.tool(c.size, "New"))
			}
		})
	}
}
