package collectors

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/tree"
)

// pinnedFiles returns the digest of each file that the server's Pin covers, or nil.
func (v *visit) pinnedFiles(ctx context.Context) (map[string]string, error) {
	if len(v.spec.Pin) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, v.options.Timeout)
	defer cancel()

	// A lock cannot hold its own digest.
	var lock fs.FileInfo
	if v.Lock != nil {
		lock, _ = os.Stat(v.Lock.path)
	}
	isLock := func(file fs.FileInfo) bool { return lock != nil && os.SameFile(lock, file) }

	files := map[string]string{}
	for _, pin := range v.spec.Pin {
		own := map[string]string{}
		err := tree.Digests(ctx, own, v.inDir(pin), v.pinName(pin), isLock)
		if err == nil {
			err = addFiles(files, own)
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("pin %s was not read within %s", pin, v.options.Timeout)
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

// pinName is a pin's path as every checkout spells it: relative to the entry's config, or else to its PinRoot.
// Only an absolute path that leads elsewhere stays as it was given.
func (v *visit) pinName(pin string) string {
	name := filepath.ToSlash(filepath.Clean(pin))
	root := v.spec.PinRoot
	if v.target.Config != "" {
		if !filepath.IsAbs(pin) {
			return name
		}
		root = filepath.Dir(v.target.Config)
	}
	// Without a working directory there is no relative path, and the pin stays as it was given.
	root, _ = filepath.Abs(root)
	path, _ := filepath.Abs(v.inDir(pin))
	if relative, err := filepath.Rel(root, path); err == nil && (filepath.IsLocal(relative) || !filepath.IsAbs(pin)) {
		return filepath.ToSlash(relative)
	}
	return name
}

// isPinned reports whether a pin covers a path.
func (v *visit) isPinned(path string) bool {
	path, err := tree.RealPath(path)
	if err != nil {
		return false
	}
	for _, pin := range v.spec.Pin {
		root, err := tree.RealPath(v.inDir(pin))
		if err != nil {
			continue
		}
		if relative, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(relative) {
			return true
		}
	}
	return false
}

func (v *visit) pinsPython() bool {
	if v.facts.Code == nil {
		return false
	}
	for name := range v.facts.Code.Files {
		if strings.HasSuffix(name, ".py") {
			return true
		}
	}
	return false
}
