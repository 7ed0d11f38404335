package manifest

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/collectors/listing"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

var reader = Reader{Redactor: new(secret.Redactor)}

// summary gives a surface's format, its versions and hashes, and the names in each list that it states.
func summary(surface schemas.Surface, err error) string {
	if err != nil {
		return err.Error()
	}
	parts := []string{surface.Format}
	if surface.Version.JSON != "" {
		parts = append(parts, "version "+surface.Version.JSON)
	}
	if surface.PackageVersions != nil {
		parts = append(parts, fmt.Sprint("packages ", surface.PackageVersions))
	}
	for _, hash := range surface.Hashes {
		parts = append(parts, "hash "+hash.JSON)
	}
	for _, kind := range schemas.ListKinds {
		list := *kind.Of(&surface)
		if list == nil {
			continue
		}
		var names []string
		for _, item := range list.Items {
			names = append(names, item.Name)
		}
		if list.Generated {
			names = append(names, "...")
		}
		parts = append(parts, fmt.Sprint(kind.Key, " ", names))
	}
	return strings.Join(parts, ", ")
}

func TestDeclarations(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{`{"tools":[{"name":"a"}],"skills":[{"uri":"skill://s"}]}`, "listing, tools [a], skills [skill://s]"},
		{`{"jsonrpc":"2.0","result":{"skills":[]}}`, "listing, skills []"},
		{`{"tools":["a"],"result":{"tools":["b"]}}`, "listing, tools [a]"},
		{
			`{"name":"n","version":"1.0.0-1","packages":[{"version":"1.0.0","fileSha256":"ab"},{"identifier":"r/i:v0.9.0"},{"version":"1.0.0"}]}`,
			`server.json, version "1.0.0-1", packages [0.9.0 1.0.0], hash "ab"`,
		},
		{
			`{"servers":[{"server":{"name":"n","version_detail":{"version":"2"},"tools":null,"resources":["r"]}}]}`,
			`server.json, version "2", resources [r], resourceTemplates []`,
		},
		{
			`{"name":"n","version":"9","_meta":{"io.modelcontextprotocol.registry/publisher-provided":{"io.github.stacklok":` +
				`{"i:1.2.3":{"tools":["a","b"],"tool_definitions":[{"name":"b"}]}}}}}`,
			`ToolHive server.json, version "1.2.3", tools [b a]`,
		},
		{
			`{"manifest_version":"0.3","tools":["a"],"tools_generated":true,"prompts":[],` +
				`"_meta":{"com.microsoft.windows":{"static_responses":{"tools/list":{"tools":[{"name":"b"}]}}}}}`,
			"MCPB manifest, tools [b a ...], prompts []",
		},
		{`{"$schema":"x/server-card","skills":[{"id":"not MCP's"}],"capabilities":{"tools":{"listChanged":true,"a":{"description":""}}}}`, "server card, tools [a]"},
		{`{"tools":["dynamic"],"resources":[],"resourceTemplates":"dynamic"}`, "server card, resources []"},
		{`{"name":"n","capabilities":{"tools":["a"]}}`, "server.json, tools [a]"},
		{`[]`, "Docker tools.json"},

		{`{"name":"n","scripts":{}}`, "file:1: is the wrong kind of file: it is an npm package.json, which declares nothing about a server"},
		{`{"mcpServers":{}}`, `file:1: is the wrong kind of file: expected a JSON object with "tools" or "serverInfo"`},
		{"{\"jsonrpc\":\"2.0\",\n\"error\":{\"message\":\"no\"}}", "file:2: is a saved error, and not a listing: no"},
		{`{"tools":[],"nextCursor":""}`, "file:1: is one page of a longer list; `mcppol declare` saves every page"},
		{`{"tools":[],"resultType":"input_required"}`, "file:1: is not a complete result"},
		{`{"skills":[{"name":"a"}]}`, `file:1: an entry of "skills" has no "uri"`},
		{`{"jsonrpc":"2.0","result":{"tools":[]},"Result":{}}`, `file:1: the key "Result" differs from "result" only by case, so clients disagree on what it means`},
		{"{\"tools\":[],\n\"tools\":[]}", `file:2: has the duplicate key "tools", which readers resolve differently`},
		{"PK\x03\x04", "file: is not a usable .mcpb bundle: zip: not a valid zip file"},
	} {
		if got := summary(reader.Declaration("file", strings.NewReader(c.text))); got != c.want {
			t.Errorf("%s\ngot  %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestListingIsRedactedAndKeepsItsLines(t *testing.T) {
	careful := Reader{Redactor: new(secret.Redactor), KeepReplies: true}
	careful.Redactor.Learn("a-credential", "[redacted]")
	got, err := careful.Listing("file", strings.NewReader("{\"resultType\": \"complete\", \"tools\":\r\n[\r\n{\"name\": \"a-credential\"}]}"))
	if err == nil {
		err = careful.Redactor.Seal(t.Context(), &got)
	}
	tool := schemas.Definition{Name: "[redacted]", JSON: `{"name": "[redacted]"}`, Line: 3, Protocol: "2026-07-28"}
	want := schemas.Surface{
		State: schemas.Read, Source: "file", Format: "listing", Protocol: "2026-07-28",
		Tools:    &schemas.List{Line: 2, Items: []schemas.Definition{tool}},
		Evidence: []schemas.Exchange{listing.Exchange("read file", "ok", "{\"resultType\": \"complete\", \"tools\":\n[\n"+tool.JSON+"]}", true)},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestDockerArgumentsBecomeASchema(t *testing.T) {
	got, err := reader.Declaration("file", strings.NewReader(`[{"name":"a","arguments":[{"name":"x","type":"string"},{"name":"y","optional":true}]}]`))
	if err != nil || !got.Shallow {
		t.Fatal(got, err)
	}
	canonical, _ := schemas.Canonical(got.Tools.Items[0].JSON)
	if !strings.Contains(canonical, `"inputSchema":{"properties":{"x":{"type":"string"},"y":{}},"required":["x"],"type":"object"}`) {
		t.Error(canonical)
	}
}

func TestBundle(t *testing.T) {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	entry, _ := writer.Create("manifest.json")
	fmt.Fprint(entry, `{"dxt_version":"0.1","tools":["a"]}`)
	_ = writer.Close()
	surface, err := reader.Declaration("file", &archive)
	if got := summary(surface, err); got != "MCPB manifest, tools [a]" || surface.Source != "file!manifest.json" {
		t.Error(got, surface.Source)
	}
}

func TestDiscoverPrefersACardWithTools(t *testing.T) {
	documents := map[string]string{
		"/.well-known/mcp/server.json": `{"name":"n"}`,
		"/.well-known/ai-catalog.json": `{"entries":[{"type":"application/mcp-server-card+json","url":"/card"},{"url":"/other"}]}`,
		"/card":                        `{"$schema":"server-card","tools":["a"]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, found := documents[r.URL.Path]
		if !found {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, text)
	}))
	defer server.Close()
	address, _ := url.Parse(server.URL + "/mcp")
	surface, found := reader.Discover(t.Context(), server.Client(), address)
	if got := summary(surface, nil); got != "server card, tools [a]" || !found || !surface.SelfPublished || surface.Evidence[0].Request != "GET "+server.URL+"/card" {
		t.Errorf("%s: %+v", got, surface)
	}
	if got := summary(reader.Fetch(t.Context(), server.Client(), "name", server.URL+"/none")); got != "name: answered with HTTP 404, and no document" {
		t.Error(got)
	}
}

// BenchmarkListing sets the reader beside the least that any strict reader must do.
func BenchmarkListing(b *testing.B) {
	argument := `{"type":"string","description":"The name of the folder in which to look, relative to the workspace.","maxLength":200}`
	tool := `{"name":"search","description":"` + strings.Repeat("Finds the notes that match a query. ", 6) + `",` +
		`"inputSchema":{"type":"object","properties":{` + strings.ReplaceAll(`"a":_,"b":_,"c":_,"d":_,"e":_,"f":_`, "_", argument) +
		`},"required":["a","b"],"additionalProperties":false},"annotations":{"readOnlyHint":true,"openWorldHint":false}}`
	data := []byte(`{"tools":[` + strings.Repeat(tool+",\n", 29) + tool + "]}")
	b.Run("read", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		b.ReportAllocs()
		for b.Loop() {
			if _, err := reader.Listing("file", bytes.NewReader(data)); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("validate", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			jsontext.Value(data).IsValid()
		}
	})
}
