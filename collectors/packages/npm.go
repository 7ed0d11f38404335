package packages

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/schemas"
)

// harmlessly keeps npm from running anything. A registry can give a folder or a git
// repository as a tarball's address, and npm 10 then prepares it despite --ignore-scripts.
var harmlessly = []string{"--ignore-scripts", "--script-shell=" + os.DevNull, "--git=" + os.DevNull}

// plainly undoes the settings with which a project or a user would change what is written, and where.
var plainly = []string{
	"--json", "--global=false", "--location=project", "--dry-run=false", "--package-lock", "--lockfile-version=3", "--save",
	"--omit-lockfile-registry-resolved", "--install-strategy=hoisted", "--bin-links",
}

// placing are the members of a package-lock.json's entry from which npm works out what goes where.
var placing = []string{
	"dependencies", "optionalDependencies", "peerDependencies", "peerDependenciesMeta", "bundleDependencies",
	"optional", "peer", "inBundle", "hasShrinkwrap", "os", "cpu", "libc", "bin", "resolved",
}

// inFolder runs npm on a folder of mcppol's, with the settings of the runner's project.
func (n *npm) inFolder(ctx context.Context, folder, cache string, args ...string) error {
	own := filepath.Join(folder, ".npmrc")
	if err := lend(filepath.Join(n.project, ".npmrc"), own); err != nil {
		return err
	}
	defer func() { _ = os.Remove(own) }()
	flags := []string{
		// --prefix would move the global settings too.
		"--prefix=" + folder, "--globalconfig=" + n.settings.Get("globalconfig").Str, "--cache=" + cache,
		fmt.Sprint("--fetch-timeout=", n.Patience.Milliseconds()), "--fetch-retry-mintimeout=250", "--fetch-retry-maxtimeout=2000",
	}
	_, err := n.ask(ctx, n.dir, slices.Concat(args, flags, plainly, harmlessly)...)
	return err
}

// lend shows a file at another path. It may hold a token, of which a kill must leave no copy, but on Windows a link needs a privilege.
func lend(file, to string) error {
	if runtime.GOOS != "windows" {
		return os.Symlink(file, to)
	}
	text, err := readOptional(file)
	return cmp.Or(err, os.WriteFile(to, []byte(text), 0o600))
}

// resolveNPM has npm write a lock file, for which it chooses versions just as npx does.
func (t *tool) resolveNPM(ctx context.Context, scratch string) (Resolved, error) {
	if err := t.checkNotInProject(""); err != nil {
		return Resolved{}, err
	}
	n, err := t.npm(ctx)
	if err == nil {
		err = cmp.Or(n.checkNotGlobal(""), n.checkRunsItsPackage())
	}
	folder := filepath.Join(scratch, "project")
	if err := cmp.Or(err, writeFiles(folder, map[string]string{"package.json": "{}"})); err != nil {
		return Resolved{}, err
	}
	args := []string{"install", "--package-lock-only", "--save-prod"}
	for _, fetch := range t.Fetches {
		args = append(args, fetch.Requirement)
	}
	// The cache is new. With one that knows the package, npm would answer from it when the registry is down.
	cache := filepath.Join(scratch, "cache")
	if err := n.inFolder(ctx, folder, cache, args...); err != nil {
		return Resolved{}, err
	}
	lock, err := readOptional(filepath.Join(folder, "package-lock.json"))
	if err != nil {
		return Resolved{}, err
	}
	resolved, err := readNPMLock(gjson.Get(lock, "packages").Map(), t.Fetches, publicationTimes(cache))
	if err != nil {
		return Resolved{}, err
	}
	resolved.cache, resolved.Tree.LegacyPeers = cache, n.settings.Get("legacy-peer-deps").Bool()
	if t.Tool != "npm" {
		resolved.Uncertain = otherRunner(t.Tool, "npm")
	}
	// Which version a tag stands for is only known now.
	version := resolved.Releases[0].Version
	return resolved, cmp.Or(t.checkNotInProject(version), n.checkNotGlobal(version))
}

// readNPMLock takes a package-lock.json's entries by their paths.
func readNPMLock(entries map[string]gjson.Result, fetches []runner.Fetch, published map[string]string) (Resolved, error) {
	resolved := Resolved{Tree: schemas.Tree{Ecosystem: runner.NPM}}
	releases, ids := map[string]schemas.Release{}, map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[path]
		place := schemas.Place{Path: path, Entry: map[string]json.RawMessage{}}
		for _, member := range placing {
			if value := entry.Get(member); value.Exists() {
				place.Entry[member] = json.RawMessage(entry.Get(member + "|@ugly").Raw)
			}
		}
		if path != "" {
			release := schemas.Release{
				Ecosystem: runner.NPM, Name: cmp.Or(entry.Get("name").Str, folderName(path)), Version: entry.Get("version").Str,
				Digest: entry.Get("integrity").Str, InstallScripts: entry.Get("hasInstallScript").Bool(),
			}
			place.Release, ids[path], release.Published = release.ID(), release.ID(), published[release.ID()]
			if err := addNPMRelease(releases, release, entry); err != nil {
				return Resolved{}, err
			}
		}
		resolved.Tree.Places = append(resolved.Tree.Places, place)
	}
	var named []string
	for _, fetch := range fetches {
		id := ids[pathOf(fetch)]
		if releases[id].Name != fetch.Name {
			return Resolved{}, fmt.Errorf("npm did not resolve %s", fetch.Name)
		}
		named = append(named, id)
	}
	resolved.divide(releases, named)
	return resolved, nil
}

// addNPMRelease refuses one that no digest covers.
func addNPMRelease(releases map[string]schemas.Release, release schemas.Release, entry gjson.Result) error {
	earlier := releases[release.ID()]
	switch address := entry.Get("resolved").Str; {
	case entry.Get("inBundle").Bool() && release.Digest == "":
		release.Digest = earlier.Digest
	case address != "" && !strings.HasPrefix(address, "http"):
		return fmt.Errorf("its dependency %s comes from %s, which has no digest", release.Name, address)
	case release.Digest == "":
		return fmt.Errorf("the registry gives no digest for %s", release.ID())
	case earlier.Digest != "" && earlier.Digest != release.Digest:
		return fmt.Errorf("it has two different packages that are called %s", release.ID())
	}
	release.InstallScripts = release.InstallScripts || earlier.InstallScripts
	releases[release.ID()] = release
	return nil
}

// folderName returns the name under which a package is installed at a path.
func folderName(path string) string {
	const modules = "node_modules/"
	return strings.TrimPrefix(path[max(0, strings.LastIndex(path, modules)):], modules)
}

// pathOf returns where npm puts a package that a call names, which for an alias is not under its own name.
func pathOf(fetch runner.Fetch) string {
	name, _, _ := strings.Cut(fetch.Requirement[1:], "@")
	return "node_modules/" + fetch.Requirement[:1] + name
}

// publicationTimes returns them by release, from the registry's descriptions that npm has just cached. Asking npm would take a process for each.
func publicationTimes(cache string) map[string]string {
	times := map[string]string{}
	files := os.DirFS(cache)
	paths, _ := fs.Glob(files, "_cacache/content-*/*/*/*/*") // The pattern is valid.
	for _, path := range paths {
		text, _ := fs.ReadFile(files, path) // A release that has no time says so.
		name := gjson.GetBytes(text, "name").Str
		for version, time := range gjson.GetBytes(text, "time").ForEach {
			times[name+"@"+version.Str] = time.Str
		}
	}
	return times
}
