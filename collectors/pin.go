package collectors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"mcppol.dev/mcppol/collectors/tree"
)

// pinnedFiles returns the digest of each file that the server's Pin covers, and the name of each pin.
func (s *source) pinnedFiles(ctx context.Context) (_ map[string]string, roots []string, _ error) {
	if len(s.entry.Pin) == 0 {
		return nil, nil, nil
	}
	approved := pathsOf(s.approved.ApprovedCode().Files)
	files := map[string]string{}
	for _, pin := range s.entry.Pin {
		if _, err := os.Lstat(s.pinPath(pin)); err != nil && s.entry.Skip != nil {
			continue
		}
		own := map[string]string{}
		name := s.pinName(pin, approved)
		roots = append(roots, rootName(s.pinPath(pin), name))
		err := tree.Digests(ctx, own, s.pinPath(pin), name, s.isLock())
		if err == nil {
			err = addFiles(files, own)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("pin %s: %w", pin, cmp.Or(context.Cause(ctx), err))
		}
	}
	return files, roots, nil
}

// isLock returns a test for the lock, which cannot hold its own digest.
func (s *source) isLock() func(path string) bool {
	lock, err := os.Stat(s.collector.Lock.Path())
	return func(path string) bool {
		file, _ := os.Stat(path)
		return err == nil && os.SameFile(lock, file)
	}
}

// rootName ends the name of a folder in a slash.
func rootName(path, name string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return name + "/"
	}
	return name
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
