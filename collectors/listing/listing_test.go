package listing

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/collectors/jsontree"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

func parse(t *testing.T, text string) jsontree.Value {
	t.Helper()
	root, err := jsontree.Parse("file", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestListKeepsEntriesAsWritten(t *testing.T) {
	got, err := List(schemas.Tools, parse(t, "[\n{ \"name\" : \"a\",\n \"n\": 1.0 },\n\"b\"]"), "2025-06-18", true)
	want := &schemas.List{Line: 1, Items: []schemas.Definition{
		{Name: "a", JSON: "{ \"name\" : \"a\",\n \"n\": 1.0 }", Line: 2, Protocol: "2025-06-18"},
		{Name: "b", JSON: `{"name":"b"}`, Line: 4, Protocol: "2025-06-18"},
	}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestBadListsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{}`:              `"tools" must be a list, and is missing`,
		`{"tools":["a"]}`: `an entry of "tools" has no "name"`,
		`{"tools":[{"name":"a","N\u0061me":"b"}]}`:                              `the key "Name" differs`,
		`{"tools":[{"name":"a","inputSchema":{"Required":[]}}]}`:                `the key "Required" differs`,
		`{"tools":[` + strings.Repeat(`{"name":"a"},`, MaxItems) + `0]}`:        "more than the limit of 100000 entries",
		`{"tools":[{"name":"a","x":[` + strings.Repeat("0,", 500_000) + `0]}]}`: "more than the limit of 500000 JSON keys and values",
	} {
		_, err := List(schemas.Tools, parse(t, text).Get("tools"), "", false)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

func TestArgumentsMayHaveAnyCase(t *testing.T) {
	list, err := List(schemas.Tools, parse(t, `[{"name":"a","inputSchema":{"properties":{"Name":{}}}}]`), "", false)
	if err != nil || len(list.Items) != 1 {
		t.Error(list, err)
	}
}

func TestEvidenceIsOfTheRedactedResult(t *testing.T) {
	redactor := new(secret.Redactor)
	redactor.Learn("a-credential", "[redacted]")
	clean, err := Redacted(parse(t, `"a-cr\u0065dential"`), redactor)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(Exchange("m", "ok", `"[redacted]"`, true), Exchange("m", "ok", clean.Raw(), true)); diff != "" {
		t.Error(diff)
	}
	want := schemas.Exchange{Request: "m", Status: "ok", SHA256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}
	if diff := cmp.Diff(want, Exchange("m", "ok", "abc", false)); diff != "" {
		t.Error(diff)
	}
}
