package checkout

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mcppol.dev/mcppol/cmd/mcppol/internal/state"
	"mcppol.dev/mcppol/collectors/git"
)

// project is a checkout, and the state of the one user who works in it.
type project struct {
	*testing.T
	root  string
	state state.Folder
}

func newProject(t *testing.T) project {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	p := project{t, t.TempDir(), state.Folder(t.TempDir())}
	p.git("init")
	return p
}

func (p project) git(args ...string) {
	p.Helper()
	own := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}
	if _, err := git.Run(p.Context(), p.root, "", append(own, args...)...); err != nil {
		p.Fatal(err)
	}
}

func (p project) path(name string) string { return filepath.Join(p.root, name) }

func (p project) write(name, text string) {
	p.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(p.path(name)), 0o700), os.WriteFile(p.path(name), []byte(text), 0o600)); err != nil {
		p.Fatal(err)
	}
}

// publish commits a file, as if it were then fetched from a remote's branch.
func (p project) publish(branch, name, text string) {
	p.Helper()
	p.write(name, text)
	p.git("add", name)
	p.git("commit", "--allow-empty", "--message", name)
	p.git("update-ref", "refs/remotes/"+branch, "HEAD")
}

func (p project) versions() *Versions { return New(p.Context(), p.state) }

func (p project) accept(name string) {
	p.Helper()
	if err := p.versions().Accept(p.path(name)); err != nil {
		p.Fatal(err)
	}
}

func (p project) counts(name, want string) {
	p.Helper()
	var text []byte
	file, err := p.versions().Open(p.path(name))
	if err == nil {
		text, err = io.ReadAll(file)
		err = errors.Join(err, file.Close())
	}
	if err != nil || string(text) != want {
		p.Errorf("%s reads %q, and not %q: %v", name, text, want, err)
	}
}

func TestAnAcceptanceHoldsForOneDifference(t *testing.T) {
	p := newProject(t)
	p.publish("origin/main", "a.cue", "reviewed")
	p.write("a.cue", "own")
	p.counts("a.cue", "reviewed")
	p.accept("a.cue")
	p.counts("a.cue", "own")

	p.write("a.cue", "a colleague's")
	p.counts("a.cue", "reviewed")

	p.publish("origin/main", "a.cue", "newer")
	p.write("a.cue", "own")
	p.counts("a.cue", "newer")
}

func TestOnlyTheDefaultBranchOfUpstreamOrOriginVouches(t *testing.T) {
	p := newProject(t)
	p.publish("colleague/main", "b.cue", "a colleague's")
	p.publish("origin/feature", "b.cue", "unmerged")
	versions := p.versions()
	if versions.Has(p.path("b.cue")) || !strings.Contains(versions.SetAside(), "no default branch") {
		t.Errorf("a file counts that no default branch has: %q", versions.SetAside())
	}
	p.publish("upstream/main", "b.cue", "reviewed")
	p.publish("origin/main", "b.cue", "the fork's")
	p.counts("b.cue", "reviewed")
}

func TestWithMainAndMasterOnlyTheRemoteSaysWhichVouches(t *testing.T) {
	p := newProject(t)
	p.publish("origin/master", "a.cue", "reviewed")
	p.publish("origin/main", "a.cue", "a colleague's")
	if versions := p.versions(); versions.Has(p.path("a.cue")) || !strings.Contains(versions.SetAside(), "git remote set-head") {
		t.Error(versions.SetAside())
	}
	p.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/master")
	p.counts("a.cue", "reviewed")
}

func TestOtherLineEndsSetNothingAside(t *testing.T) {
	p := newProject(t)
	p.publish("origin/main", "a.cue", "a: 1\n")
	p.write("a.cue", "a: 1\r\n")
	if versions := p.versions(); !versions.Has(p.path("a.cue")) || versions.SetAside() != "" {
		t.Error(versions.SetAside())
	}
}

func TestABranchNeitherAddsNorRemovesAPolicy(t *testing.T) {
	p := newProject(t)
	p.publish("origin/main", "policy/deny.cue", "reviewed")
	p.git("mv", "policy/deny.cue", "policy/allow.cue")
	tree, err := p.versions().Tree(p.path("policy"))
	if err != nil {
		t.Fatal(err)
	}
	if names, err := fs.Glob(tree, "*"); err != nil || strings.Join(names, " ") != "deny.cue" {
		t.Error(names, err)
	}
}

func TestOnlyATrackedFileIsCommitted(t *testing.T) {
	p := newProject(t)
	p.publish("origin/main", "a.json", "")
	p.write("b.json", "")
	for name, want := range map[string]bool{"a.json": true, "b.json": false, "*.json": false} {
		if IsCommitted(p.path(name)) != want {
			t.Errorf("%s is committed: %t", name, !want)
		}
	}
}
