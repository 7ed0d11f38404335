package item

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

func listOf(definitions ...string) *schemas.List {
	list := &schemas.List{}
	for _, text := range definitions {
		var named struct{ Name string }
		_ = json.Unmarshal([]byte(text), &named) // One without a name is called "".
		list.Items = append(list.Items, schemas.Definition{Name: named.Name, JSON: text, Line: 1})
	}
	return list
}

func listing(tools ...string) schemas.Surface {
	return schemas.Surface{State: schemas.Read, Source: "file", Tools: listOf(tools...)}
}

func serverOf(facts schemas.Server) Target {
	return Of(schemas.Target{Name: "notes", Config: "mcp.json", Server: &facts})
}

func itemsOf(target Target, kind string) []Item { return target.Items(KindNamed(kind), Live) }

func records(from Fields, name string) []Record {
	found, _ := from.Field(name).([]Record)
	return found
}

// fieldAt follows a path such as servers.0.name, and returns the JSON of what is there.
func fieldAt(from Fields, path string) string {
	var value any = from
	for step := range strings.SplitSeq(path, ".") {
		index, _ := strconv.Atoi(step)
		switch outer := value.(type) {
		case Fields:
			value = outer.Field(step)
		case []Fields:
			value = outer[index]
		case []Record:
			value = outer[index]
		}
	}
	text, _ := json.Marshal(value)
	return string(text)
}

func wantFields(t *testing.T, from Fields, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for path := range want {
		got[path] = fieldAt(from, path)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAServersSides(t *testing.T) {
	live := listing(`{"name":"save","inputSchema":{}}`, `{"name":"read","annotations":{"readOnlyHint":true}}`)
	live.ServerInfo.JSON, live.Version.JSON, live.Instructions.JSON = `{"name":"Notes"}`, `2`, `"Be brief."`
	live.Hashes = []schemas.Definition{{JSON: `"SHA256:AB"`}, {JSON: `"ab"`}}
	live.Views, live.Others = []string{"zed"}, []schemas.Surface{{Views: []string{"claude"}}}
	wantFields(t, serverOf(schemas.Server{Live: live, Declared: schemas.Surface{State: schemas.Absent, Reason: "there is none"}}), map[string]string{
		"name": `"notes"`, "fromConfig": `true`, "config": `"mcp.json"`, "disabled": `false`, "views": `["claude","zed"]`,
		"declared.present": `false`, "declared.reason": `"there is none"`, "declared.listsTools": `false`,
		"live.name": `"Notes"`, "live.version": `"2"`, "live.instructions": `"Be brief."`, "live.hashes": `["ab"]`, "live.source": `"file"`,
		"live.tools": `["read","save"]`, "live.toolCount": `2`, "live.listsPrompts": `false`, "live.toolsGenerated": `false`,
		"live.statesSchemas": `true`, "live.statesHints": `true`, "live.statesScopes": `false`,
		"lock.inUse": `false`, "lock.format": `0`, "code.known": `false`, "auth.known": `false`, "auth.issuer": `""`,
	})
}

func TestALaunchAgainstItsApproval(t *testing.T) {
	approved := listing()
	approved.Launch = schemas.Definition{Version: 3, JSON: `{"command":"npx","env":{"KEY":"[redacted]"},"fields":{"trust":false},"masked":{"/env/KEY":"one"}}`}
	approved.Code.JSON = `{"releases":[{"name":"notes","version":"1.0.0","digest":"a"}],"files":{"same":"1","gone":"2"}}`
	approved.Auth.JSON = `{"demanded":true,"issuer":"https://id.example"}`
	server := serverOf(schemas.Server{
		Approved: approved,
		Packages: []schemas.Package{{Ecosystem: "npm", Name: "notes", Version: "2.0.0", Pinned: true}},
		Launch: schemas.Launch{
			Command: "npx", Args: []string{"notes@2.0.0"}, Env: map[string]string{"KEY": "[redacted]"},
			Fields: map[string]json.RawMessage{"trust": []byte("true")}, Masked: map[string]string{"/env/KEY": "two"}, Credentials: []string{"/env/KEY"},
		},
		Code: &schemas.Code{Releases: []schemas.Release{{Name: "notes", Version: "2.0.0", Digest: "b"}}, Files: map[string]string{"same": "1"}},
	})
	wantFields(t, server, map[string]string{
		"launch.transport": `"stdio"`, "launch.args": `["notes@2.0.0"]`, "launch.package.pinned": `true`, "launch.packages.0.name": `"notes"`,
		"launch.env":         `[{"name":"KEY","value":"[redacted]"}]`,
		"launch.fields":      `[{"path":"/trust","value":true}]`,
		"launch.credentials": `[{"name":"KEY","part":"env","path":"/env/KEY"}]`,
		"launchChanges": `[{"how":"modified","masked":false,"name":"trust","part":"fields","path":"/fields/trust"},` +
			`{"how":"modified","masked":true,"name":"KEY","part":"env","path":"/env/KEY"}]`,
		"packageChanges":    `[{"approved":"1.0.0 a","how":"modified","live":"2.0.0 b","name":"notes"}]`,
		"fileChanges.count": `1`, "fileChanges.files": `["gone removed"]`, "fileChanges.approved": `{"gone":"2"}`, "fileChanges.live": `{}`,
		"code.releases.0.digest": `"b"`, "lock.code.fileCount": `2`, "lock.auth.issuer": `"https://id.example"`,
		"lock.hasEntry": `true`, "lock.launchVersion": `3`, "lock.launch.command": `"npx"`,
	})
	if diff := cmp.Diff([]string{"s", "e", "a", "two"}, server.Identity(Approved, "s", "e", "a")); diff != "" {
		t.Error("a finding's identity lacks what is now hidden:", diff)
	}
}

func TestCodeIsAbsentUntilItIsLookedAt(t *testing.T) {
	npx := []schemas.Package{{Ecosystem: "npm", Name: "notes"}}
	for _, c := range []struct {
		server schemas.Server
		want   schemas.State
	}{
		{schemas.Server{Launch: schemas.Launch{Command: "./notes"}}, schemas.Absent},
		{schemas.Server{Launch: schemas.Launch{Command: "./notes"}, Code: &schemas.Code{}}, schemas.Read},
		{schemas.Server{Launch: schemas.Launch{URL: "https://notes.example"}}, schemas.Read},
		{schemas.Server{Packages: npx}, schemas.Absent},
		{schemas.Server{Packages: npx, Code: &schemas.Code{Unresolved: "no answer"}}, schemas.Absent},
		{schemas.Server{Packages: npx, Code: &schemas.Code{}}, schemas.Read},
	} {
		if got := serverOf(c.server).Source(Code).State; got != c.want {
			t.Errorf("%+v: %s", c.server, got)
		}
	}
}

func TestAnAddressIsEmptyUnlessItsHostIsPlain(t *testing.T) {
	for url, want := range map[string]string{
		"https://ours.example:443/mcp":         "https://ours.example false",
		"http://ours.example:443/mcp":          "http://ours.example:443 false",
		"https://Ours.example:8443/mcp":        "https://ours.example:8443 false",
		"https://ours.example@theirs.example":  "https://theirs.example false",
		"http://[::1]/mcp":                     "http://[::1] true",
		`https://theirs.example\@ours.example`: " false",
		"https://${HOST}/mcp":                  " false",
	} {
		if parts := address(url); fmt.Sprint(parts["origin"], " ", parts["loopback"]) != want {
			t.Errorf("%s: %v", url, parts)
		}
	}
}

func TestPlacesHaveTheirValuesAndLines(t *testing.T) {
	live, approved := listing("{\"name\":\"read\",\n\"a\":[1,\n{\"b\":2.0}]}"), listing()
	live.ServerInfo = schemas.Definition{JSON: `{"title":"T"}`, Line: 7}
	live.Instructions = schemas.Definition{JSON: `"Hi"`, Line: 8}
	approved.Launch = schemas.Definition{JSON: "{\n\"command\":\"old\"}", Line: 4}
	server := serverOf(schemas.Server{Live: live, Approved: approved, Launch: schemas.Launch{Command: "new"}})
	tool := itemsOf(server, "tool")[0]
	for _, c := range []struct {
		item       Item
		side       Side
		path, want string
	}{
		{tool, Live, "/a/1/b", "2 file:3"},
		{tool, Live, "/a/9", " file:2"},
		{tool, Approved, "", " file"},
		{server, Live, "/serverInfo/title", `"T" file:7`},
		{server, Live, "/instructions", `"Hi" file:8`},
		{server, Live, "/launch/command", `"new" `},
		{server, Approved, "/launch/command", `"old" file:5`},
	} {
		if value, at := c.item.At(c.side, c.path); value+" "+at.String() != c.want {
			t.Errorf("%s: got %s at %s, want %s", c.path, value, at, c.want)
		}
	}
}

func TestProseIsEveryStringAndKey(t *testing.T) {
	live := listing(`{"name":"read"}`)
	live.Prompts, live.Instructions.JSON = listOf(`{"name":"sum"}`), `"Hi"`
	var got []string
	for _, it := range itemsOf(serverOf(schemas.Server{Live: live, Approved: listing(`{"name":"gone"}`)}), "prose") {
		value, _ := it.At(Live, it.Path())
		got = append(got, fmt.Sprintln(it.Field("within"), it.Field("name"), it.Field("path"), it.Field("text"), value))
	}
	want := `instructions notes /instructions Hi "Hi"
tool read /name name "name"
tool read /name read "read"
prompt sum /name name "name"
prompt sum /name sum "sum"
`
	if diff := cmp.Diff(want, strings.Join(got, "")); diff != "" {
		t.Error(diff)
	}
}

func TestAHostsCanaries(t *testing.T) {
	host := Of(schemas.Target{Name: "editor", Host: &schemas.Host{
		State: schemas.Read, Reported: true,
		Canaries: []schemas.Canary{{Name: "TOKEN", Nonce: "n1"}, {Name: "X9", Nonce: "n2", RandomName: true}},
		Child:    []schemas.Variable{{Name: "COPY", Minted: []string{"n1"}}},
	}})
	canaries := itemsOf(host, "canary")
	wantFields(t, canaries[0], map[string]string{"nonce": `"n1"`, "host.name": `"editor"`, "host.child": `[{"minted":["n1"],"name":"COPY"}]`})
	var identities [][]string
	for _, it := range canaries {
		value, _ := it.At(Live, "")
		identities = append(identities, it.Identity(Live, it.Subject(), "", value))
	}
	if diff := cmp.Diff([][]string{{"TOKEN"}, nil}, identities); diff != "" {
		t.Error("an identity has something that is new in each run:", diff)
	}
}
