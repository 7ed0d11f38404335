//go:build unix

package packages

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// machine is a home folder with a project and a folder of stand-in programs. The tests in cmd/mcppol use the real ones.
type machine struct {
	*testing.T
	home     string
	env      map[string]string
	redactor *secret.Redactor
	symbols  *strings.Replacer
}

// newMachine replaces each symbol, in files, variables and command lines, by the text after it.
func newMachine(t *testing.T, symbols ...string) *machine {
	t.Helper()
	home := t.TempDir()
	m := &machine{T: t, home: home, redactor: new(secret.Redactor), symbols: strings.NewReplacer(append(symbols, "HOME/", home+"/")...)}
	// No real runner is on this PATH, so none can reach a real registry.
	m.env = map[string]string{"HOME": home, "PATH": home + "/bin", "XDG_CONFIG_HOME": "", "XDG_DATA_HOME": ""}
	m.write("project/README", "")
	return m
}

func (m *machine) write(name, text string) {
	m.Helper()
	path := filepath.Join(m.home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(m.symbols.Replace(text)), 0o700)); err != nil {
		m.Fatal(err)
	}
}

// call returns the first of a shell's command line.
func (m *machine) call(line string) Call {
	return Call{
		Fetches:  runner.Calls([]string{"sh", "-c", m.symbols.Replace(line)}, m.env)[0],
		Launched: proc.Spec{Dir: filepath.Join(m.home, "project"), Env: m.env},
		Patience: time.Minute, Redactor: m.redactor,
		AwaitCore: func(context.Context) func() { return func() {} }, Progress: func(string) {},
	}
}

// expect demands a version, or after "!" a part of an error.
func (m *machine) expect(line, want string) Resolved {
	m.Helper()
	resolved, err := m.call(line).Resolve(m.Context(), m.TempDir(), schemas.Tree{})
	cause, fails := strings.CutPrefix(m.symbols.Replace(want), "!")
	if fails && (err == nil || !strings.Contains(err.Error(), cause)) || !fails && (err != nil || resolved.Releases[0].Version != want) {
		m.Errorf("%s: got %v and %v, want %s", line, resolved.Releases, err, want)
	}
	return resolved
}

func (m *machine) expectLearnt(credentials ...string) {
	m.Helper()
	for _, credential := range credentials {
		if m.redactor.Known(credential) == credential {
			m.Errorf("%q was not learnt", credential)
		}
	}
}

func TestWhatNoRegistryHolds(t *testing.T) {
	commit := strings.Repeat("ab", 20)
	m := newMachine(t)
	if resolved := m.expect("npx team/notes#"+commit, "!dependencies are only chosen"); resolved.Releases[0].Digest != "git:"+commit {
		t.Error(resolved)
	}
	m.expect("npx team/notes#main", "!not a whole git commit")
	m.expect("cd sub && npx ./server", "!run from HOME/project/sub/server")
	m.expect("uvx --from ~/server serve", "!run from HOME/server")
	m.expect("npx --odd notes", "!the flag --odd is unknown")
}

func TestWhichVariablesAResolverGets(t *testing.T) {
	t.Setenv("NPM_CONFIG_REGISTRY", "http://own.invalid")
	t.Setenv("UV_INDEX", "team=https://me:index-password@own.invalid")
	t.Setenv("CLOUD_KEY", "none-of-its-business")
	m := newMachine(t)
	m.env["NODE_OPTIONS"], m.env["npm_config_registry"] = "--require ./theirs", "http://entry.invalid"
	env := m.call("npx notes").newTool().env
	for name, want := range map[string]string{
		"npm_config_registry": "http://entry.invalid", "NPM_CONFIG_REGISTRY": "", "UV_INDEX": os.Getenv("UV_INDEX"), "CLOUD_KEY": "", "NODE_OPTIONS": "",
	} {
		if env[name] != want {
			t.Errorf("%s is %q, want %q", name, env[name], want)
		}
	}
	m.expectLearnt("index-password")
	if npm, uv := m.call("npx notes").WithheldVariable(), m.call("uvx notes").WithheldVariable(); npm != "" || uv != "UV_INDEX" {
		t.Errorf("npx would lack %q, and uvx %q", npm, uv)
	}
}
