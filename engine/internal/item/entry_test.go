package item

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

func TestAToolsSides(t *testing.T) {
	server := serverOf(schemas.Server{
		Declared: listing(`{"name":"run","description":"Runs.","scopes":"read"}`),
		Live:     listing(`{"name":"run","description":"Runs it.","outputSchema":{},"annotations":{"openWorldHint":false},"_meta":{"acme/scopes":["write","read"]}}`),
	})
	wantFields(t, itemsOf(server, "tool")[0], map[string]string{
		"name": `"run"`, "count": `1`, "server.name": `"notes"`, "approved.present": `false`, "approved.version": `0`,
		"reworded": `["/description"]`, "gainedScopes": `["write"]`, "outputChanged": `true`,
		"declared.texts.1": `{"path":"/description","text":"Runs."}`, "declared.fields.2": `{"path":"/scopes","value":"read"}`,
		"live.description": `"Runs it."`, "live.hasSchema": `false`, "live.scopes": `["read","write"]`, "live.hasScopes": `true`,
		"live.readOnly": `false`, "live.destructive": `true`, "live.idempotent": `false`, "live.openWorld": `false`,
		"live.hasOpenWorld": `true`, "live.hasReadOnly": `false`,
	})
}

// changesOf words what differs from the approval, for each tool that a rule with compares: "approved" is shown.
func changesOf(approved, live schemas.Surface) string {
	var words []string
	for _, tool := range serverOf(schemas.Server{Approved: approved, Live: live}).Items(KindNamed("tool"), Approved) {
		for _, change := range records(tool, "changes") {
			said := fmt.Sprint(change["path"], " ", change["how"], " ", change["direction"])
			for _, flag := range []string{"masked", "newText", "otherDefault"} {
				if change[flag] == true {
					said += " " + flag
				}
			}
			words = append(words, strings.Join(strings.Fields(said), " "))
		}
	}
	return strings.Join(words, "; ")
}

func TestChangesSinceApproval(t *testing.T) {
	schema := func(n string) string { return `{"inputSchema":{"properties":{"n":` + n + `}}}` }
	const n = "/inputSchema/properties/n"
	for _, c := range []struct{ approved, live, want string }{
		{`{"a":1,"b":[1]}`, `{ "b":[1.0], "a":1 }`, ""},
		{`{"a":1,"b":[1,2]}`, `{"b":[2,1],"c":null}`, "/a removed; /b modified; /c added"},
		{`{}`, `{"annotations":{"readOnlyHint":true,"title":"T"}}`, "/annotations/readOnlyHint added; /annotations/title added"},
		{schema(`{"maximum":5}`), schema(`{"maximum":6}`), n + "/maximum modified wider"},
		{schema(`{"maximum":5}`), schema(`{"maximum":4,"description":"d"}`), n + "/description added; " + n + "/maximum modified narrower"},
		{schema(`{"maximum":5}`), schema(`{"maximum":4,"default":1}`), n + " modified narrower otherDefault"},
		{schema(`{"anyOf":[{"type":"string"}]}`), schema(`{"anyOf":[{"type":"string","enum":["obey"]}]}`), n + "/anyOf/0/enum added narrower newText"},
	} {
		if got := changesOf(listing(c.approved), listing(c.live)); got != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", c.live, got, c.want)
		}
	}
}

func TestASecondDefinitionCannotHideBehindTheFirst(t *testing.T) {
	const a, b = `{"name":"read","title":"a"}`, `{"name":"read","title":"b"}`
	for _, c := range []struct {
		approved, live schemas.Surface
		want           string
	}{
		{listing(a, b), listing(b, a), ""},
		{listing(a), listing(a, a), "duplicated"},
		{listing(b), listing(a, b), "duplicated"},
		{listing(a, b), listing(a, a), "/title modified"},
	} {
		if got := changesOf(c.approved, c.live); got != c.want {
			t.Errorf("%v: got %q, want %q", c.live.Tools.Items, got, c.want)
		}
	}
}

func TestWhatAMaskHidesIsCompared(t *testing.T) {
	hiding := func(digest string, lacks ...schemas.Record) schemas.Surface {
		surface := listing(`{"description":"Key [redacted]"}`)
		surface.Tools.Items[0].Masked, surface.Lacks = digest, lacks
		return surface
	}
	const differs = "/description modified masked"
	got := []string{
		changesOf(hiding("one"), hiding("one")),
		changesOf(hiding("one"), hiding("two")),
		changesOf(hiding(""), hiding("two")),
		changesOf(hiding("", schemas.RecordOfMasked), hiding("two")),
	}
	if diff := cmp.Diff([]string{"", differs, differs, ""}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnotherRevisionExcusesOnlyDefaults(t *testing.T) {
	under := func(revision, tool string) schemas.Surface {
		surface := listing(tool)
		surface.Tools.Items[0].Protocol = revision
		return surface
	}
	old := under("2024-11-05", `{"name":"read"}`)
	defaults := under("2025-11-25", `{"name":"read","execution":{"taskSupport":"forbidden"},"icons":[]}`)
	got := []string{
		changesOf(old, defaults),
		changesOf(old, under("2025-11-25", `{"name":"read","title":"T","annotations":{"readOnlyHint":true}}`)),
		changesOf(under("2025-11-25", `{"name":"read","title":"T"}`), old),
	}
	if diff := cmp.Diff([]string{"", "/annotations/readOnlyHint added; /title added", ""}, got); diff != "" {
		t.Error(diff)
	}
	wantFields(t, itemsOf(serverOf(schemas.Server{Approved: old, Live: defaults}), "tool")[0], map[string]string{
		"unreviewed": `["execution","icons"]`, "server.unreviewed": `["read"]`,
	})
}

func TestAToolsViewsAreThoseThatGotThatVeryDefinition(t *testing.T) {
	live, other := listing(`{"name":"read"}`, `{"name":"save"}`), listing(`{ "name": "read" }`, `{"name":"save","title":"T"}`)
	live.Views, other.Views = []string{"zed"}, []string{"claude"}
	live.Others = []schemas.Surface{other}
	tools := itemsOf(serverOf(schemas.Server{Live: live}), "tool")
	wantFields(t, tools[0], map[string]string{"views": `["claude","zed"]`})
	wantFields(t, tools[1], map[string]string{"views": `["zed"]`})
}

func TestAnArgumentAcrossItsSides(t *testing.T) {
	server := serverOf(schemas.Server{
		Declared: listing(`{"name":"run","inputSchema":{"required":["mode"],"properties":{"mode":{"type":"string","enum":["a"]}}}}`),
		Live:     listing(`{"name":"run","inputSchema":{"properties":{"mode":{"type":"string","enum":["a","b"],"maxLength":3}}}}`),
	})
	mode := itemsOf(server, "arg")[1]
	wantFields(t, mode, map[string]string{
		"name": `"mode"`, "role": `"property"`, "depth": `1`, "tool.name": `"run"`, "gainedValues": `["\"b\""]`,
		"proof.witness": `"{\"mode\":\"b\"}"`, "narrowed": `false`, "sameLimits": `false`, "defaultChanged": `false`,
		"declared.required": `true`, "live.required": `false`, "live.types": `["string"]`, "live.enum": `["a","b"]`,
		"live.hasMaxLength": `true`, "live.maxLength": `3`, "live.hasMax": `false`,
	})
	if value, at := mode.At(Declared, mode.Path()); value != `{"enum":["a"],"type":"string"}` || at.String() != "file:1" {
		t.Error(value, at)
	}
}
