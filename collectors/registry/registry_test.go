package registry

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/schemas"
)

// machine is a home folder with a project and a folder of stand-in programs.
type machine struct {
	*testing.T
	home    string
	env     map[string]string
	learnt  []string
	symbols *strings.Replacer
}

// newMachine replaces each symbol, in files, variables and command lines, by the text after it.
func newMachine(t *testing.T, symbols ...string) *machine {
	t.Helper()
	home := t.TempDir()
	m := &machine{T: t, home: home, symbols: strings.NewReplacer(append(symbols, "HOME/", home+"/")...)}
	// No real runner is on this PATH, so none can reach a real registry.
	m.env = map[string]string{"HOME": home, "PATH": home + "/bin"}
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

// resolve looks up the first package of a shell's command line.
func (m *machine) resolve(ctx context.Context, line string) (Answer, error) {
	launch := schemas.Launch{Command: "sh", Args: []string{"-c", m.symbols.Replace(line)}, Env: m.env}
	return Resolve(ctx, Request{
		Fetch:     runner.Find(append([]string{launch.Command}, launch.Args...), launch.Env)[0],
		Launched:  proc.Spec{Dir: filepath.Join(m.home, "project"), Env: m.env},
		Learn:     func(credential string) { m.learnt = append(m.learnt, credential) },
		AwaitCore: func(context.Context) func() { return func() {} },
	})
}

// expect demands a version, or after "!" a part of an error.
func (m *machine) expect(line, want string) Answer {
	m.Helper()
	answer, err := m.resolve(m.Context(), line)
	cause, fails := strings.CutPrefix(m.symbols.Replace(want), "!")
	if fails && (err == nil || !strings.Contains(err.Error(), cause)) || !fails && (err != nil || answer.Version != want) {
		m.Errorf("%s: got %q and %v, want %s", line, answer.Version, err, want)
	}
	return answer
}

func (m *machine) expectLearnt(credentials ...string) {
	m.Helper()
	for _, credential := range credentials {
		if !slices.Contains(m.learnt, credential) {
			m.Errorf("%q is not among the credentials learnt, %q", credential, m.learnt)
		}
	}
}

func TestWhatNoRegistryHolds(t *testing.T) {
	commit := strings.Repeat("ab", 20)
	m := newMachine(t)
	m.expect("npx team/notes#"+commit, commit)
	m.expect("npx team/notes#main", "!no whole git commit")
	m.expect("cd sub && npx ./server", "!run from HOME/project/sub/server")
	m.expect("uvx --from ~/server serve", "!run from HOME/server")
	m.expect("npx --odd notes", "!the flag --odd is unknown")
	m.expect("NPM_CONFIG_CACHE=old npx notes", "!sets NPM_CONFIG_CACHE")
}

func TestEachReleaseHasItsOwnCache(t *testing.T) {
	root := t.TempDir()
	seeds := 0
	cache := func(digest string, seedErr error) (string, error) {
		seed := func(context.Context, string) error { seeds++; return seedErr }
		return Cache(t.Context(), root, []Answer{{Release: schemas.Release{Version: "1.0.0", Digest: digest}, seed: seed}})
	}
	first, _ := cache("a", nil)
	if again, _ := cache("a", nil); again != first || seeds != 1 {
		t.Errorf("the same release got %s and %s, seeded %d times", first, again, seeds)
	}
	long := time.Now().Add(-keepFor - time.Hour)
	if err := os.Chtimes(first, long, long); err != nil {
		t.Fatal(err)
	}
	other, _ := cache("b", nil)
	if _, err := cache("c", os.ErrInvalid); !errors.Is(err, os.ErrInvalid) {
		t.Errorf("a failed seed gave %v", err)
	}
	left, _ := filepath.Glob(filepath.Join(root, "*"))
	if other == first || !slices.Equal(left, []string{other}) {
		t.Errorf("%s was long unused and %s is new, and there are %s", first, other, left)
	}
}

func TestVariablesForTheRunner(t *testing.T) {
	env := map[string]string{"NPM_CONFIG_CACHE": "old", "NPM_CONFIG_REGISTRY": "own"}
	answer := Answer{tool: "npm", Addresses: map[string]string{"npm_config_registry": "found", "npm_config_@s:registry": "scoped"}}
	answer.UseCache(env, "new")
	answer.UseAddresses(env)
	want := map[string]string{
		"npm_config_cache": "new", "npm_config_prefer_offline": "true", "NPM_CONFIG_REGISTRY": "own", "npm_config_@s:registry": "scoped",
	}
	if diff := cmp.Diff(want, env); diff != "" {
		t.Error(diff)
	}
}
