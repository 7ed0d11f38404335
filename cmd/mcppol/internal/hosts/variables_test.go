package hosts

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

// expand resolves a text as a collector would, with any error in the reference's place.
func expand(s *Server, text string) string {
	references := s.Variables.References()
	if references == nil {
		return text
	}
	return references.ReplaceAllStringFunc(text, func(written string) string {
		value, err := s.Variables.Resolver(s.Origin, s.Dir)(written)
		if err != nil {
			return "<" + err.Error() + ">"
		}
		return value
	})
}

func onlyServer(t *testing.T, path, text string) *Server {
	t.Helper()
	servers, err := read(path, text)
	if err != nil || len(servers) != 1 || servers[0].Err != nil {
		t.Fatalf("%s: %v %+v\n%s", path, err, servers, text)
	}
	return servers[0]
}

func TestEachHostHasItsOwnVariables(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for name, value := range map[string]string{"V": "v", "EMPTY": "", "MCPPOL_INPUT_API_KEY": "k", "HOME": dir, "USERPROFILE": dir} {
		t.Setenv(name, value)
	}
	if err := os.WriteFile("token", []byte("t\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ path, section, text, want string }{
		{".mcp.json", "mcpServers", "${V} $V ${U:-d} [${EMPTY:-d}] ${CLAUDE_PLUGIN_ROOT}", "v $V d [] " + dir},
		{".mcp.json", "mcpServers", "${U}", "<.mcp.json:1: ${U} needs the variable U, which is not set>"},
		{"any.json", "mcpServers", "${V} ${env:V} ${EMPTY:-d} $V", "v v d $V"},
		{"claude_desktop_config.json", "mcpServers", "${V} $V", "${V} $V"},
		{".gemini/settings.json", "mcpServers", "${V} $V ${env:V}", "v v ${env:V}"},
		{".github/mcp.json", "mcpServers", "${V} $V", "v v"},
		{".vscode/mcp.json", "servers", "${V} ${env:V} ${input:api-key} ${userHome}${/}${workspaceFolderBasename}", "${V} v k " + filepath.Join(dir, filepath.Base(dir))},
		{"opencode.json", "mcp", "${V} {env:V} {file:token} {file:~/token}", "${V} v t t"},
	} {
		s := onlyServer(t, c.path, `{"`+c.section+`": {"a": {"url": "u"}}}`)
		if got := expand(s, c.text); got != c.want {
			t.Errorf("%s: got %q, want %q", c.path, got, c.want)
		}
	}
	passed := &Server{Variables: Only([]string{"${V}"})}
	if got := expand(passed, "${V} ${EMPTY}"); got != "v ${EMPTY}" {
		t.Errorf("got %q", got)
	}
}

func TestAnAdditionsReferencesWorkBesideTheHostsLiterals(t *testing.T) {
	t.Setenv("V", "v")
	t.Setenv("W", "w")
	s := onlyServer(t, "claude_desktop_config.json", `{"mcpServers": {"a": {"command": "sh", "args": ["${V} ${mcppol:V} ${U}"], "env": {"A": "a"}}}}`)
	adopt := s.Adopter()
	s.Extend(map[string]string{"A": adopt("${V} ${W} ${U:-d}")}, nil)
	got := []string{expand(s, s.Launch.Args[0]), s.Launch.Env["A"], expand(s, s.Launch.Env["A"]), string(s.Launch.Fields["env"])}
	want := []string{"${V} ${mcppol:V} ${U}", "${mcppol:mcppol:V} ${W} ${U:-d}", "v w d", `{"A":"a"}`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhatIsWrittenForAHostIsReadBack(t *testing.T) {
	t.Setenv("TOKEN", "t")
	for _, name := range WriterNames() {
		h := named(name)
		launch := schemas.Launch{Command: "mcppol", Args: []string{"guard", `a "b"`}, Env: map[string]string{"TOKEN": "${TOKEN}", "MODE": "m"}}
		if !slices.Contains(slices.Collect(maps.Values(h.Variables)), meansEnv) && h.Entry.PassedEnv == "" {
			launch.Env["TOKEN"] = "t"
		}
		text, err := Write(name, map[string]schemas.Launch{"a.b": launch}, nil)
		if err != nil {
			t.Fatal(name, err)
		}
		s := onlyServer(t, example(append(h.Files[0].Project, h.Files[0].Names...)[0]), string(text))
		got := append([]string{s.Name, expand(s, s.Launch.Env["TOKEN"]), s.Launch.Env["MODE"], s.Launch.Command}, s.Launch.Args...)
		if diff := cmp.Diff([]string{"a.b", "t", "m", "mcppol", "guard", `a "b"`}, got); diff != "" {
			t.Error(name, diff)
		}
	}
}

func TestWhatAHostCannotSayIsNotWritten(t *testing.T) {
	for _, c := range []struct {
		host   string
		launch schemas.Launch
		want   string
	}{
		{"inspector", schemas.Launch{}, `there is no host "inspector" to write a config for: use one of amazon-q,`},
		{"claude", schemas.Launch{URL: "u"}, "only a server with a command"},
		{"claude", schemas.Launch{Command: "c", Dir: "d"}, "Claude Code takes no cwd in an entry"},
		{"zed", schemas.Launch{Command: "${A}"}, "Zed has no way to say ${A}"},
		{"vscode", schemas.Launch{Command: "${A:-hunter22}", EnvFile: "e"}, "VS Code has no way to say ${A}, or to give it a default"},
		{"gemini", schemas.Launch{Command: "$A"}, "Gemini CLI would take some of its literal text for a variable"},
	} {
		if _, err := Write(c.host, map[string]schemas.Launch{"a": c.launch}, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
