package collectors

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/tree"
)

// pinnedFiles returns the digest of each file that the server's Pin covers, or nil.
func (s *source) pinnedFiles(ctx context.Context) (map[string]string, error) {
	if len(s.entry.Pin) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()

	// A lock cannot hold its own digest.
	lock, _ := os.Stat(s.collector.Lock.Path())
	isLock := func(file fs.FileInfo) bool { return lock != nil && os.SameFile(lock, file) }

	approved := pathsOf(s.approved.ApprovedCode().Files)
	files := map[string]string{}
	for _, pin := range s.entry.Pin {
		own := map[string]string{}
		err := tree.Digests(ctx, own, s.pinPath(pin), s.pinName(pin, approved), isLock)
		if err == nil {
			err = addFiles(files, own)
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("pin %s was not read within %s", pin, s.timeout)
		}
		if err != nil {
			return nil, fmt.Errorf("pin %s: %w", pin, err)
		}
	}
	return files, nil
}

// addFiles refuses two files of one name, since one would hide a change to the other.
func addFiles(to, from map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(from)) {
		if earlier, taken := to[name]; taken && earlier != from[name] {
			return fmt.Errorf("another pin has another file that is also called %s; name both from the same folder", name)
		}
		to[name] = from[name]
	}
	return nil
}

// pinPath is where the system finds a pin. It is not cleaned, since a .. after a link leads to the parent of the link's target.
func (s *source) pinPath(pin string) string { return under(s.entry.Dir, pin) }

func under(folder, path string) string {
	if filepath.IsAbs(path) || folder == "" {
		return path
	}
	return folder + string(filepath.Separator) + path
}

// pinName is what the lock calls a pin: whatever the approval calls that file, or else its path as every checkout spells it.
func (s *source) pinName(pin string, approved map[string]bool) string {
	root := s.entry.PinRoot
	if s.entry.Config != "" {
		root = s.entry.Dir
	}
	// A config's relative path already starts from there.
	name := filepath.Clean(pin)
	if s.entry.Config == "" || filepath.IsAbs(pin) {
		name = pathFrom(root, s.pinPath(pin), filepath.IsAbs(pin))
	}
	name = filepath.ToSlash(name)
	if approved[name] {
		return name
	}
	pinned, _ := os.Stat(s.pinPath(pin)) // Reading it reports one that is not there.
	for _, other := range slices.Sorted(maps.Keys(approved)) {
		if file, err := os.Stat(under(root, filepath.FromSlash(other))); err == nil && os.SameFile(file, pinned) {
			return other
		}
	}
	return name
}

// pathFrom returns a path as seen from a folder. An absolute one that leads out of it stays so, as it is no part of the checkout.
func pathFrom(folder, path string, isAbsolute bool) string {
	// The last part stays as it is, so that a link keeps its own name.
	parent, last := filepath.Split(path)
	from, fromErr := tree.RealPath(folder)
	to, toErr := tree.RealPath(parent)
	relative, err := filepath.Rel(from, filepath.Join(to, last))
	if errors.Join(fromErr, toErr, err) != nil || isAbsolute && !filepath.IsLocal(relative) {
		return filepath.Clean(path)
	}
	return relative
}

// pathsOf returns the names of some files, and of the folders that they are in.
func pathsOf(files map[string]string) map[string]bool {
	paths := map[string]bool{}
	for name := range files {
		for ; !paths[name]; name = path.Dir(name) {
			paths[name] = true
		}
	}
	return paths
}

// isPinned reports whether a pin covers a path.
func (s *source) isPinned(path string) bool {
	path, err := tree.RealPath(path)
	if err != nil {
		return false
	}
	for _, pin := range s.entry.Pin {
		root, err := tree.RealPath(s.pinPath(pin))
		if err != nil {
			continue
		}
		if relative, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(relative) {
			return true
		}
	}
	return false
}

func pinsPython(files map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(files)), func(name string) bool { return strings.HasSuffix(name, ".py") })
}
