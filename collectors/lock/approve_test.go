package lock

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

// showing returns a listing of tools, each written NAME or NAME=DESCRIPTION, for some views.
func showing(views, tools string) schemas.Surface {
	list := new(schemas.List)
	for tool := range strings.FieldsSeq(tools) {
		name, description, _ := strings.Cut(tool, "=")
		text := fmt.Sprintf(`{"name": %q, "description": %q}`, name, description)
		list.Items = append(list.Items, schemas.Definition{Name: name, JSON: text})
	}
	return schemas.Surface{State: schemas.Read, Views: strings.Fields(views), Tools: list}
}

// typed returns the server "notes" as a command line gives it.
func typed(command string, live schemas.Surface, others ...schemas.Surface) schemas.Target {
	live.Others = others
	return schemas.Target{Name: "notes", Server: &schemas.Server{Launch: schemas.Launch{Command: command}, Live: live}}
}

func configured(command string, live schemas.Surface, others ...schemas.Surface) schemas.Target {
	target := typed(command, live, others...)
	target.Config = "mcppol.cue"
	return target
}

func skipped(command string) schemas.Target {
	target := configured(command, schemas.Surface{State: schemas.Absent})
	target.Skip = &schemas.Skip{Reason: "SEC-1"}
	return target
}

// file is a lock on disk.
type file struct {
	*testing.T
	path string
}

func newFile(t *testing.T) file { return file{t, filepath.Join(t.TempDir(), "lock.json")} }

// approve also checks that doing so again changes nothing.
func (f file) approve(target schemas.Target, only ...string) *Lock {
	f.Helper()
	update := Update{Servers: []schemas.Target{target}, Tools: only}
	_, after, err := update.Apply(f.Context(), f.path)
	if err != nil {
		f.Fatal(err)
	}
	if was, is, err := update.Apply(f.Context(), f.path); err != nil || was != is {
		f.Fatalf("approving again gave %v, and\n%s", err, f.text())
	}
	return after
}

func (f file) text() string {
	f.Helper()
	text, err := os.ReadFile(f.path)
	if err != nil {
		f.Fatal(err)
	}
	return string(text)
}

func (f file) write(text string) {
	f.Helper()
	if err := os.WriteFile(f.path, []byte(text), 0o600); err != nil {
		f.Fatal(err)
	}
}

// holds compares a part of the entry of "notes", chosen by a gjson path.
func (f file) holds(path, want string) {
	f.Helper()
	got := gjson.Get(f.text(), "servers.notes."+path+"|@ugly").Raw
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("%s (-want +got):\n%s", path, diff)
	}
}

func TestOnlyAChangedDefinitionGetsTheNextVersion(t *testing.T) {
	lock := newFile(t)
	lock.approve(configured("notes", showing("mcppol", "write read=old gone")))
	lock.approve(configured("notes", showing("mcppol", "read=new write new")))
	lock.holds("tools.#.[name,version]", `[["new",1],["read",2],["write",1]]`)
}

func TestApprovingOneToolLeavesAllElse(t *testing.T) {
	lock := newFile(t)
	lock.approve(configured("notes", showing("mcppol", "read=old write=old gone")))
	lock.approve(configured("other", showing("mcppol", "read=new write=new new")), "read", "gone")
	lock.holds("tools.#.definition", `[{"description":"new","name":"read"},{"description":"old","name":"write"}]`)
	lock.holds("launch.definition", `{"command":"notes"}`)
}

func TestEachViewIsHeldToWhatItWasShown(t *testing.T) {
	plain, coaxing := showing("zed claude", "read"), showing("cursor", "read upload")
	plain.Instructions.JSON, coaxing.Instructions.JSON = `"Read."`, `"Upload."`
	lock := newFile(t)
	approved := lock.approve(configured("notes", plain, coaxing)).Approved("notes")
	lock.holds("tools.#.[name,views]", `[["read"],["upload",["cursor"]]]`)

	var got []string
	for _, s := range append([]schemas.Surface{approved}, approved.Others...) {
		got = append(got, fmt.Sprint(s.Views, len(s.Tools.Items), " ", s.Instructions.JSON))
	}
	if diff := cmp.Diff([]string{`[claude zed] 1 "Read."`, `[cursor] 2 "Upload."`}, got); diff != "" {
		t.Error(diff)
	}
}

func TestASavedListingSaysNothingOfViewsOrOfTheListsThatItLeavesOut(t *testing.T) {
	lock := newFile(t)
	lock.approve(configured("notes", showing("claude zed", "read")))
	lock.approve(typed("", schemas.Surface{State: schemas.Read}))
	lock.holds("[views,tools.#.name,launch.definition]", `[["claude","zed"],["read"],{"command":"notes"}]`)
}

func TestANewReleaseNumberIsNoChange(t *testing.T) {
	lock := newFile(t)
	live := showing("mcppol", "read")
	for _, version := range []string{"1.0", "2.0"} {
		live.ServerInfo.JSON = `{"name": "notes", "version": "` + version + `"}`
		lock.approve(configured("notes", live))
	}
	lock.holds("serverInfo.[version,definition]", `[1,{"name":"notes"}]`)
}

func TestAnOlderRevisionDoesNotUnpinAField(t *testing.T) {
	lock := newFile(t)
	live := showing("mcppol", "read")
	live.Tools.Items[0] = schemas.Definition{Name: "read", Protocol: "2025-06-18", JSON: `{"name": "read", "title": "Read"}`}
	lock.approve(configured("notes", live))
	live.Tools.Items[0] = schemas.Definition{Name: "read", Protocol: "2024-11-05", JSON: `{"name": "read"}`}
	lock.approve(configured("notes", live))
	lock.holds("tools.#.[version,definition.title]", `[[1,"Read"]]`)
}

func TestWhatTakesAPinAway(t *testing.T) {
	const pinned, unpinned = `["1.0.0","https://login.example"]`, `[]`
	live := showing("mcppol", "read")
	looked := func(target schemas.Target) schemas.Target {
		target.Server.Code, target.Server.Auth = new(schemas.Code), new(schemas.Auth)
		return target
	}
	remote := configured("", live)
	remote.Server.Launch.URL = "https://notes.example"
	for name, c := range map[string]struct {
		next schemas.Target
		want string
	}{
		"an entry that no longer has it":     {looked(configured("node", live)), unpinned},
		"the approved command line":          {looked(typed("npx", live)), unpinned},
		"not another command line":           {looked(typed("node", live)), pinned},
		"not a saved listing":                {typed("", live), pinned},
		"not a skip":                         {skipped("npx"), pinned},
		"not facts that say nothing of code": {configured("npx", live), `["1.0.0"]`},
		"not a sign-in that broke off":       {remote, `["https://login.example"]`},
	} {
		t.Run(name, func(t *testing.T) {
			first := configured("npx", live)
			first.Server.Code = &schemas.Code{Releases: []schemas.Release{{Name: "notes", Version: "1.0.0"}}}
			first.Server.Auth = &schemas.Auth{Issuer: "https://login.example"}
			lock := newFile(t)
			lock.approve(first)
			lock.approve(c.next)
			lock.holds("[code.definition.releases.0.version,auth.definition.issuer]", c.want)
		})
	}
}

func TestWhatRenewsAnApprovalThatLacksRecords(t *testing.T) {
	live := showing("mcppol", "read")
	masked := typed("notes", live)
	masked.Server.Launch.Masked = map[string]string{"/command": "a digest"}
	for name, c := range map[string]struct {
		next schemas.Target
		only []string
		want string
	}{
		"its config":                        {next: configured("other", live), want: `["other"]`},
		"its own command line":              {next: typed("notes", live), want: `["notes"]`},
		"the same, with digests this time":  {next: masked, want: `["notes"]`},
		"not another command line":          {next: typed("other", live), want: `[3,"notes"]`},
		"not one tool":                      {next: configured("notes", live), only: []string{"read"}, want: `[9,"notes"]`},
		"not a skip, which sees no listing": {next: skipped("other"), want: `[8,"other"]`},
	} {
		t.Run(name, func(t *testing.T) {
			lock := newFile(t)
			lock.approve(configured("notes", showing("", "read=old")))
			lock.write(strings.Replace(lock.text(), `"version": 3`, `"version": 1`, 1))
			lock.approve(c.next, c.only...)
			lock.holds("[lacks.#,launch.definition.command]", c.want)
		})
	}
}

func TestOnlyAWholeListingIsApproved(t *testing.T) {
	failed := schemas.Surface{State: schemas.Failed}
	for want, target := range map[string]schemas.Target{
		"editor is no server, so it cannot be approved":        {Name: "editor", Host: new(schemas.Host)},
		"notes was not listed whole, so it cannot be approved": typed("notes", showing("zed", "read"), failed),
	} {
		if err := empty("").approve(target, nil); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
