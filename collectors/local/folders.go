package local

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/collectors/tree"
)

// ownFolder returns the package that holds a script's folder, or else that folder. It is "" if that holds much else.
func (f *Finder) ownFolder(folder string) string {
	for _, above := range tree.Upwards(folder) {
		if f.isShared(above) {
			break
		}
		if hasManifest(above) {
			return above
		}
	}
	// A host's settings stand in such a folder as .claude.
	if name := filepath.Base(folder); f.isShared(folder) || strings.HasPrefix(name, ".") || slices.Contains(commonFolders, name) {
		return ""
	}
	return folder
}

// commonFolders are where people keep scripts that have nothing to do with each other.
var commonFolders = []string{"bin", "scripts", "Desktop", "Documents", "Downloads"}

func (f *Finder) isShared(folder string) bool {
	return holds(folder, f.Config) || holds(folder, f.Env["HOME"]) || holds(folder, f.Env["USERPROFILE"]) || holds(folder, os.TempDir())
}

// holds reports whether a path is a folder or lies under it.
func holds(folder, path string) bool {
	return path != "" && slices.Contains(tree.Upwards(path), folder)
}

// addFolder adds one, and whatever its files import from outside it.
func (f *Finder) addFolder(folder string, p place) {
	if !f.isNew(folder) {
		return
	}
	f.add(folder, p)
	// Taking the digests reports what cannot be read.
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, _ error) error {
		switch path := filepath.Join(folder, name); {
		case entry == nil || name == ".":
		case entry.IsDir() && f.LeavesOut(path):
			return fs.SkipDir
		case entry.Type().IsRegular():
			f.followImports(path, p)
		}
		return nil
	})
}

// LeavesOut reports whether something inside a folder that was found is no part of its code.
func (f *Finder) LeavesOut(path string) bool {
	name := filepath.Base(path)
	if languageOf(path) != nil && !strings.HasPrefix(name, ".") {
		return false
	}
	// A folder among the arguments may hold code as well as data.
	if isFolder(path) {
		return notCode().MatchString(name) || isFile(filepath.Join(path, "pyvenv.cfg")) || isFile(filepath.Join(path, "CACHEDIR.TAG"))
	}
	for _, named := range tree.Upwards(path) {
		if named != path && f.scanned[named] {
			break
		}
		if f.data[named] {
			return true
		}
	}
	return notCode().MatchString(name)
}

// notCode matches hidden files, dependencies, a README and its like, and what running or editing a program leaves.
var notCode = lazy.Regexp(`^\.|^node_modules$|^(README|CHANGELOG|LICEN[CS]E)(\.(md|txt|rst))?$|~$|\.(log|pid|tmp|bak|swp|egg-info|tsbuildinfo|jsonl|csv|(db|sqlite3?)(-\w+)?)$`)
