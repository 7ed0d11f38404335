// Package tree takes the digests of local files, so that no change to them goes unseen.
package tree

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"unicode/utf8"
)

// Digests adds an entry to digests for the file at root, or for each file under
// that folder. Keys start with name and have forward slashes.
//
// An entry says what decides how the file runs, and nothing that differs between two checkouts:
//
//	sha256:HEX    a file, with LF for each CRLF if it is text
//	link to KEY   a symbolic link to something that has entries of its own
//	broken link, special file, empty folder
//
// A link that leads elsewhere stands for what it leads to. Inside a folder,
// whatever [IsClutter] is left out, as is each path for which skip returns true.
func Digests(ctx context.Context, digests map[string]string, root, name string, skip func(path string) bool) error {
	resolved, err := RealPath(root)
	if err != nil {
		return err
	}
	w := walker{digests: digests, skip: skip, roots: map[string]string{resolved: name}}
	if err := w.add(ctx, resolved, name); err != nil {
		return err
	}
	// Only a whole pin is recorded as empty, since git keeps no empty folders.
	if w.entries == 0 {
		w.record(name, "empty folder")
	}
	return nil
}

// RealPath returns the absolute path of a file, without symbolic links.
func RealPath(path string) (string, error) {
	if filepath.IsAbs(path) {
		return filepath.EvalSymlinks(path)
	}
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	// Joining would take each .. out as text, which leads elsewhere than the system goes after a link.
	return filepath.EvalSymlinks(here + string(filepath.Separator) + path)
}

type walker struct {
	digests map[string]string
	entries int
	skip    func(path string) bool
	// roots holds the key of each real path at which a walk began.
	roots map[string]string
}

func (w *walker) record(key, digest string) {
	if !utf8.ValidString(key) {
		// JSON would give two such names the same spelling.
		key = strconv.QuoteToASCII(key)
	}
	w.digests[key] = digest
	w.entries++
}

func (w *walker) add(ctx context.Context, file, key string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := os.Lstat(file)
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		return w.addLink(ctx, file, key)
	case info.IsDir():
		return w.addFolder(ctx, file, key)
	case !info.Mode().IsRegular():
		// Opening a pipe could wait for ever.
		w.record(key, "special file")
		return nil
	}
	digest, err := fileDigest(ctx, file)
	if err != nil {
		return err
	}
	w.record(key, digest)
	return nil
}

func (w *walker) addFolder(ctx context.Context, folder, key string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		file := filepath.Join(folder, entry.Name())
		if IsClutter(entry.Name()) || w.skip(file) {
			continue
		}
		if err := w.add(ctx, file, path.Join(key, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// IsClutter reports whether a name is one that tools leave in any folder.
func IsClutter(name string) bool {
	return slices.Contains([]string{".git", ".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__"}, name)
}

func (w *walker) addLink(ctx context.Context, link, key string) error {
	target, err := filepath.EvalSymlinks(link)
	if os.IsPermission(err) {
		return err
	}
	if err != nil {
		w.record(key, "broken link")
		return nil //nolint:nilerr // Nothing can be run through it, and a target that appears is a change.
	}
	if targetKey, covered := w.keyOf(target); covered {
		w.record(key, "link to "+strconv.QuoteToASCII(targetKey))
		return nil
	}
	w.roots[target] = key
	return w.add(ctx, target, key)
}

// keyOf returns the key of a real path that one of the walks covers.
func (w *walker) keyOf(resolved string) (key string, covered bool) {
	for {
		if root, ok := w.roots[resolved]; ok {
			return path.Join(root, key), true
		}
		parent := filepath.Dir(resolved)
		if parent == resolved || IsClutter(filepath.Base(resolved)) || w.skip(resolved) {
			return "", false
		}
		key = path.Join(filepath.Base(resolved), key)
		resolved = parent
	}
}

func fileDigest(ctx context.Context, name string) (string, error) {
	file, err := os.Open(name) //nolint:gosec // The user pins it.
	if err != nil {
		return "", err
	}
	defer file.Close()
	// Closing the file ends the copy of a huge one.
	stop := context.AfterFunc(ctx, func() { _ = file.Close() })
	defer stop()

	hash := sha256.New()
	content := bufio.NewReaderSize(file, 64<<10)
	// Git takes a file for text, and may give it other line ends, unless its start has a NUL.
	start, _ := content.Peek(8000)
	if bytes.IndexByte(start, 0) >= 0 {
		_, err = io.Copy(hash, content)
	} else {
		err = copyWithLF(hash, content)
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), err
}

func copyWithLF(to hash.Hash, from *bufio.Reader) error {
	for {
		chunk, err := from.ReadSlice('\r')
		chunk, endsInCR := bytes.CutSuffix(chunk, []byte("\r"))
		to.Write(chunk)
		if next, _ := from.Peek(1); endsInCR && string(next) != "\n" {
			to.Write([]byte("\r"))
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// Upwards returns a folder and each one above it.
func Upwards(folder string) []string {
	folders := []string{folder}
	for filepath.Dir(folder) != folder {
		folder = filepath.Dir(folder)
		folders = append(folders, folder)
	}
	return folders
}
