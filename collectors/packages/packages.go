// Package packages finds all the code that a runner such as npx, uvx or docker would fetch, and installs it into a store.
//
// The ecosystem's own tool resolves and installs, under the user's own settings. Only [Store.Install] can run
// any of a package's code, and only its install scripts.
package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// Call is one call of a runner, and what is needed to do its work for it.
type Call struct {
	// Fetches are its packages, the one that it runs first.
	Fetches []runner.Fetch
	// Launched is the program whose command line makes the call.
	Launched proc.Spec
	// Patience is how long a registry may be silent.
	Patience time.Duration
	// Redactor is taught each credential that is read, before that is used.
	Redactor *secret.Redactor
	// AwaitCore is called before a helper program starts, and Progress with news of a download.
	AwaitCore func(context.Context) (release func())
	Progress  func(text string)
}

// Resolved is all the code of one call. An image has only a release.
type Resolved struct {
	Releases, Dependencies []schemas.Release
	Tree                   schemas.Tree
	// Uncertain says why the runner itself may choose otherwise.
	Uncertain string
	// cache holds what the resolver downloaded, which saves the installer from asking again. It may be "".
	cache string
}

// ErrDependenciesFloat comes with the releases of a call whose dependencies are only chosen as it starts.
var ErrDependenciesFloat = errors.New("its dependencies are only chosen when it is built")

// downloadLimit bounds all of one resolution or install. A registry that is silent ends either much sooner.
const downloadLimit = 20 * time.Minute

// Resolve returns the code that the call would fetch now. It leaves files in scratch, which must last until any install is done.
// If earlier is a tree of the same call, the result is for the same versions of Python where it can be.
func (c Call) Resolve(ctx context.Context, scratch string, earlier schemas.Tree) (Resolved, error) {
	t := c.newTool()
	for _, fetch := range c.Fetches {
		if fetch.Unparsed != "" {
			return Resolved{}, errors.New(fetch.Unparsed)
		}
	}
	ctx, done := t.download(ctx, "resolving "+t.Name)
	defer done()
	switch {
	case t.Ecosystem == runner.OCI:
		release, err := t.resolveImage(ctx)
		return Resolved{Releases: []schemas.Release{release}}, err
	case slices.ContainsFunc(c.Fetches, func(f runner.Fetch) bool { return strings.Contains(f.Name, ":") }):
		return t.outsideRegistry()
	case t.Ecosystem == runner.NPM:
		return t.resolveNPM(ctx, scratch)
	}
	return t.resolvePython(ctx, scratch, earlier.Python)
}

// outsideRegistry handles a call that names a path, a URL or a git repository.
func (t *tool) outsideRegistry() (Resolved, error) {
	var resolved Resolved
	for _, fetch := range t.Fetches {
		path, isLocal := strings.CutPrefix(fetch.Name, "file:")
		switch {
		case isLocal && len(t.Fetches) == 1:
			path = t.path(t.expand(strings.TrimPrefix(path, "//")))
			// npm links a folder, which brings its own node_modules.
			return Resolved{}, &Copy{Path: path, Floats: t.Ecosystem != runner.NPM || !isFolder(path)}
		case !fetch.Pinned || !strings.Contains(fetch.Name, ":"):
			return Resolved{}, errors.New("it comes from no registry, and is not a whole git commit by itself")
		}
		release := schemas.Release{Ecosystem: fetch.Ecosystem, Name: fetch.Name, Version: fetch.Version, Digest: "git:" + fetch.Version}
		resolved.Releases = append(resolved.Releases, release)
	}
	return resolved, ErrDependenciesFloat
}

// Approved returns the part of some code that one of its trees installs.
func Approved(code schemas.Code, tree schemas.Tree) Resolved {
	placed := map[string]bool{}
	for _, place := range tree.Places {
		placed[place.Release] = true
	}
	isElsewhere := func(r schemas.Release) bool { return r.Ecosystem != tree.Ecosystem || !placed[r.ID()] }
	return Resolved{
		Releases:     slices.DeleteFunc(slices.Clone(code.Releases), isElsewhere),
		Dependencies: slices.DeleteFunc(slices.Clone(code.Dependencies), isElsewhere),
		Tree:         tree,
	}
}

// byID returns every release of the tree.
func (r Resolved) byID() map[string]schemas.Release {
	releases := map[string]schemas.Release{}
	for _, release := range slices.Concat(r.Releases, r.Dependencies) {
		releases[release.ID()] = release
	}
	return releases
}

// divide sets the releases and the dependencies. Each release keeps the position of the package that names it.
func (r *Resolved) divide(all map[string]schemas.Release, named []string) {
	for _, id := range named {
		if release, left := all[id]; left {
			r.Releases = append(r.Releases, release)
			delete(all, id)
		}
	}
	for _, release := range all {
		r.Dependencies = append(r.Dependencies, release)
	}
	slices.SortFunc(r.Dependencies, ByName)
}

// ByName orders releases.
func ByName(a, b schemas.Release) int {
	return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Version, b.Version), strings.Compare(a.Digest, b.Digest))
}

// otherRunner says why the tree of one tool may not be that of another.
func otherRunner(runner, resolver string) string {
	return fmt.Sprintf("%s may choose other releases than %s, which resolved them", runner, resolver)
}

// readOptional returns the text of a configuration file, or "" if there is none.
func readOptional(path string) (string, error) {
	file, err := os.Open(path) //nolint:gosec // The runner would read it too.
	if os.IsNotExist(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := schemas.ReadText(path, file)
	return string(text), err
}

// writeFiles makes a folder with files of these names and contents.
func writeFiles(folder string, files map[string]string) error {
	err := os.MkdirAll(folder, 0o700)
	for name, text := range files {
		err = cmp.Or(err, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
