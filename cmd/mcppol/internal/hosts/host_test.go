package hosts

import (
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/schemas"
)

func TestEveryHostFollowsTheSchema(t *testing.T) {
	schema, err := os.ReadFile("schema.cue")
	if err != nil {
		t.Fatal(err)
	}
	profile, err := schemas.FS.ReadFile("profile.cue")
	if err != nil {
		t.Fatal(err)
	}
	ctx := cuecontext.New()
	definition := ctx.CompileString(string(profile) + string(schema) + "#Host: profile?: #Profile").LookupPath(cue.ParsePath("#Host"))
	files, _ := known.ReadDir("known")
	for _, file := range files {
		value := ctx.CompileBytes(source(strings.TrimSuffix(file.Name(), ".cue")))
		if err := value.Unify(definition).Validate(cue.Concrete(true)); err != nil {
			t.Errorf("%s: %v", file.Name(), err)
		}
		evaluated := &host{Name: strings.TrimSuffix(file.Name(), ".cue")}
		data, _ := value.MarshalJSON()
		if err := json.Unmarshal(data, evaluated); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(evaluated, named(evaluated.Name)); diff != "" {
			t.Errorf("%s must be plain literals, with each field written once: %s", file.Name(), diff)
		}
	}
	if len(everyHost()) != len(files) {
		t.Errorf("%d hosts were loaded from %d files", len(everyHost()), len(files))
	}
}

func TestNamesAreListedWithoutParsing(t *testing.T) {
	for _, h := range everyHost() {
		listed := []bool{slices.Contains(ProfileNames(), h.Name), slices.Contains(ViewNames(), h.Name), slices.Contains(WriterNames(), h.Name)}
		if diff := cmp.Diff([]bool{h.Profile != nil, h.Handshake != nil, len(h.Files) > 0}, listed); diff != "" {
			t.Error(h.Name, diff)
		}
		if _, found := ProfileOf(h.Name); found != (h.Profile != nil) {
			t.Errorf("%s: a profile was found: %v", h.Name, found)
		}
	}
}

// example returns a path that a glob matches.
func example(glob string) string {
	return strings.NewReplacer("**", "a/b", "*", "x").Replace(glob)
}

func TestEveryPathIsRecognisedAsItsHosts(t *testing.T) {
	for _, h := range everyHost() {
		for i, kind := range h.Files {
			for _, glob := range slices.Concat(kind.Project, kind.Names, kind.User) {
				if _, err := path.Match(glob, ""); err != nil {
					t.Errorf("%s: %s: %v", h.Name, glob, err)
				}
				file := example(glob)
				if start, rest, _ := strings.Cut(file, "/"); strings.HasPrefix(start, "$") && start != "$APP" {
					t.Setenv(start[1:], "/moved/"+start[1:])
					file = path.Join("/moved", start[1:], rest)
				}
				readers, _ := recognise(file)
				isThis := func(r reader) bool { return r.kind == &h.Files[i] }
				if !slices.ContainsFunc(readers, isThis) || !kind.Guest && !isThis(readers[0]) && readers[0].kind.Sections[0] == kind.Sections[0] {
					t.Errorf("%s is not chiefly read by %s", file, h.Name)
				}
			}
		}
	}
}

func viewNames(views []collectors.View) []string {
	var names []string
	for _, view := range views {
		if view.Launch != nil {
			view.Name += " in " + view.Launch.Dir
		}
		names = append(names, view.Name)
	}
	return names
}

func TestViews(t *testing.T) {
	views, err := Views([]string{"zed", "all", "zed"})
	want := []string{"zed", "claude-desktop", "claude", "codex", "copilot", "cursor", "gemini", "opencode", "vscode", "mcppol"}
	if diff := cmp.Diff(want, viewNames(views)); diff != "" || err != nil {
		t.Fatal(err, diff)
	}
	zed := collectors.View{Name: "zed", ClientInfo: []byte(`{"name":"Zed","version":"0.1.0"}`), Capabilities: []byte(`{}`), Revision: "2025-11-25"}
	if diff := cmp.Diff([]collectors.View{zed, {Name: "mcppol"}}, []collectors.View{views[0], views[9]}); diff != "" {
		t.Error(diff)
	}
	for _, typo := range []string{"Claude", "kiro", ""} {
		if _, err := Views([]string{"all", typo}); err == nil || !strings.Contains(err.Error(), "vscode, zed, mcppol, all") {
			t.Errorf("%q: %v", typo, err)
		}
	}
}

func TestAnotherHandshakeKeepsWhatIsStarted(t *testing.T) {
	here := &schemas.Launch{Dir: "here"}
	wanted := []collectors.View{{Name: "zed"}, {Name: "vscode"}}
	for _, c := range []struct {
		current, wanted []collectors.View
		want            []string
	}{
		{nil, wanted, []string{"zed", "vscode"}},
		{[]collectors.View{{Name: "claude"}}, nil, []string{"claude"}},
		{[]collectors.View{{Name: "claude"}, {Name: "cursor"}}, wanted, []string{"zed", "vscode"}},
		{[]collectors.View{{Name: "vscode", Launch: here}}, wanted, []string{"zed in here", "vscode in here"}},
		{[]collectors.View{{Name: "claude", Launch: here}, {Name: "vscode"}}, wanted, []string{"claude in here", "vscode", "zed in here"}},
	} {
		if diff := cmp.Diff(c.want, viewNames(Relist(c.current, c.wanted))); diff != "" {
			t.Error(diff)
		}
	}
}

func BenchmarkLoadHosts(b *testing.B) {
	for b.Loop() {
		loadHosts()
	}
}

func BenchmarkListNames(b *testing.B) {
	for b.Loop() {
		ProfileNames()
		ViewNames()
	}
}
