package packages

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"mcppol.dev/mcppol/collectors/atomicfile"
	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/schemas"
)

// Store is a folder of installed trees. Each has a folder in it, which is named after its digests:
//
//	lock      is held during an install
//	cache/    has what an unfinished install has downloaded
//	1/, 2/    are attempts at installing it
//	whole     names the attempt that succeeded, and is written last
//
// A tree is installed where it stays, since scripts and virtual environments remember their paths.
// No attempt takes over another's folder, into which a killed run's children may still be writing.
type Store struct{ Dir string }

// Scripts says how a tree's install scripts are run.
type Scripts struct {
	Skip bool
	// IsConfined marks a sandbox, in which they may build something else than outside.
	IsConfined bool
	// Confine returns a program as it is to be started. It may write to its working directory.
	Confine func(proc.Spec) (proc.Spec, error)
}

// A tree is kept for so long after its last use, and the scratch of a run that was killed for so long after that.
const (
	keepTrees   = 90 * 24 * time.Hour
	keepScratch = 24 * time.Hour
)

// NewScratch returns an empty folder for [Call.Resolve], which the caller removes.
func (s Store) NewScratch() (string, error) {
	parent := filepath.Join(s.Dir, "scratch")
	removeUnused(parent, keepScratch)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

// Install returns the program that the call would start, from a whole install of its code. It asks no registry if the store has one.
func (s Store) Install(ctx context.Context, call Call, code Resolved, scripts Scripts) (Program, error) {
	t := call.newTool()
	home := filepath.Join(s.Dir, "trees", t.key(code, scripts))
	folder := t.whole(home)
	// Asking npm takes a while, so a tree that is already built will do.
	if folder == "" && !scripts.Skip && t.ignoresScriptsOf(ctx, code) {
		scripts.Skip = true
		home = filepath.Join(s.Dir, "trees", t.key(code, scripts))
		folder = t.whole(home)
	}
	if folder == "" {
		removeUnused(filepath.Dir(home), keepTrees)
		var err error
		if folder, err = t.install(ctx, home, code, scripts); err != nil {
			return Program{}, fmt.Errorf("cannot install %s: %w", t.Name, err)
		}
	}
	now := time.Now()
	_ = os.Chtimes(home, now, now) // A store that cannot be written to is not cleaned either.
	return t.installedProgram(code.Tree, folder)
}

func (r Resolved) hasInstallScripts() bool {
	return slices.ContainsFunc(slices.Concat(r.Releases, r.Dependencies), func(release schemas.Release) bool { return release.InstallScripts })
}

// ignoresScriptsOf reports whether a tree has install scripts, and npm's settings say not to run them.
func (t *tool) ignoresScriptsOf(ctx context.Context, code Resolved) bool {
	if !code.hasInstallScripts() {
		return false
	}
	n, err := t.npm(ctx)
	// If npm cannot be asked, no script may run.
	return err != nil || n.settings.Get("ignore-scripts").Bool()
}

// key is the same for two installs only if either could stand in for the other.
func (t *tool) key(code Resolved, scripts Scripts) string {
	tree := code.Tree
	tree.Specs = nil
	releases := slices.SortedFunc(slices.Values(slices.Concat(code.Releases, code.Dependencies)), ByName)
	for i := range releases {
		releases[i].Published = ""
	}
	text, _ := schemas.Marshal([]any{tree, releases}) // Facts can always be written.
	canonical, _ := schemas.Canonical(string(text))
	key := sha256.New()
	fmt.Fprintln(key, canonical, runtime.GOOS, runtime.GOARCH, t.option("--python"), t.Options["--omit"])
	if code.hasInstallScripts() {
		// What a script compiles only loads into the same Node.js.
		fmt.Fprintln(key, scripts.Skip || t.isOn("--ignore-scripts"), scripts.IsConfined, t.identify("node"))
	}
	return fmt.Sprintf("%x", key.Sum(nil)[:16])
}

// identify returns a text that changes when a program is upgraded, and costs less than asking it.
func (t *tool) identify(name string) string {
	path, _ := proc.Find(name, t.dir, t.env["PATH"])
	path, _ = filepath.EvalSymlinks(path)
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(path, info.Size())
}

// whole returns the folder of a tree's finished install, or "". One whose Python has been removed is none.
func (t *tool) whole(home string) string {
	attempt, err := os.ReadFile(filepath.Join(home, "whole")) //nolint:gosec // It is the store's.
	folder := filepath.Join(home, string(attempt))
	if err != nil || len(attempt) == 0 {
		return ""
	}
	if t.Ecosystem == runner.NPM {
		_, err = os.Stat(filepath.Join(folder, "node_modules", ".package-lock.json")) //nolint:gosec // It is the store's.
	} else {
		_, err = proc.Find("python", folder, t.commandsIn(folder))
	}
	if err != nil {
		return ""
	}
	return folder
}

func (t *tool) install(ctx context.Context, home string, code Resolved, scripts Scripts) (string, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", err
	}
	ctx, done := t.download(ctx, "installing "+t.Name)
	defer done()
	turn := flock.New(filepath.Join(home, "lock"))
	defer turn.Close()
	if _, err := turn.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	// Another run may have done it meanwhile.
	if folder := t.whole(home); folder != "" {
		return folder, nil
	}
	t.Progress(fmt.Sprintf("installing %s (packages: %d)", t.Name, len(code.byID())))
	_, noCache := os.Stat(filepath.Join(home, "cache"))
	folder, err := t.attempt(ctx, home, code, scripts)
	// An installer that was killed may have spoilt its cache, which a failed attempt removes.
	if err != nil && noCache == nil && ctx.Err() == nil {
		return t.attempt(ctx, home, code, scripts)
	}
	return folder, err
}

func (t *tool) attempt(ctx context.Context, home string, code Resolved, scripts Scripts) (string, error) {
	folder, err := newAttempt(home)
	if err != nil {
		return "", err
	}
	kept := filepath.Join(home, "cache")
	if t.Ecosystem == runner.NPM {
		err = t.installNPM(ctx, code, folder, cmp.Or(code.cache, kept), scripts)
	} else {
		err = t.installPython(ctx, code, folder, cmp.Or(code.cache, kept))
	}
	// A host may stop a first start again and again for being slow, so an install that is cut short keeps what it has.
	if ctx.Err() == nil {
		_ = os.RemoveAll(kept) // It only takes space.
	}
	if err != nil {
		_ = os.RemoveAll(folder) // The next attempt tries again.
		return "", err
	}
	return folder, atomicfile.Write(filepath.Join(home, "whole"), []byte(filepath.Base(folder)), 0o600)
}

// newAttempt makes the folder of one, and removes those of the attempts before it.
func newAttempt(home string) (string, error) {
	entries, err := os.ReadDir(home)
	if err != nil {
		return "", err
	}
	if err := os.Remove(filepath.Join(home, "whole")); err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	last := 0
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil {
			last = max(last, number)
			_ = os.RemoveAll(filepath.Join(home, entry.Name())) // It is in nobody's way.
		}
	}
	folder := filepath.Join(home, strconv.Itoa(last+1))
	return folder, os.Mkdir(folder, 0o700)
}

// removeUnused only saves space, so it ignores failures.
func removeUnused(parent string, after time.Duration) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > after {
			_ = os.Remove(filepath.Join(parent, entry.Name(), "whole"))
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
	}
}
