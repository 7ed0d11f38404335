package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"mcppol.dev/mcppol/cmd/mcppol/internal/checkout"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/schemas"
)

// Folder is where a config lives. Unless it is trusted, nothing outside it is read on the config's word.
type Folder struct {
	Dir     string
	Trusted bool
}

// Path resolves a path that the config gives.
func (f Folder) Path(written string) string {
	if written == "" || filepath.IsAbs(written) {
		return written
	}
	return filepath.Join(f.Dir, written)
}

// Open opens a resolved path.
func (f Folder) Open(path string) (io.ReadCloser, error) { return f.open(path) }

func (f Folder) open(path string) (fs.File, error) {
	if f.Trusted {
		return os.Open(path) //nolint:gosec // The user vouches for it.
	}
	dir := f.Dir
	if filepath.IsAbs(path) {
		dir, _ = filepath.Abs(dir)
	}
	outside := fmt.Errorf("%s is outside the config's folder, and %w; pass --trust-config", path, collectors.ErrUntrusted)
	inside, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(inside) {
		return nil, outside
	}
	file, err := os.OpenInRoot(dir, inside)
	if err == nil {
		return file, nil
	}
	// The os package does not export its error for a link that leads out. It is the one that the system did not give.
	cause, fromSystem := errors.AsType[syscall.Errno](err)
	if !fromSystem {
		return nil, outside
	}
	return nil, &fs.PathError{Op: "open", Path: path, Err: cause}
}

// Tree returns the files under a resolved path.
func (f Folder) Tree(dir string) fs.FS { return tree{folder: f, dir: dir} }

type tree struct {
	folder Folder
	dir    string
}

func (t tree) Open(name string) (fs.File, error) {
	return t.folder.open(filepath.Join(t.dir, filepath.FromSlash(name)))
}

// ReadText reads the text file at a resolved path.
func (f Folder) ReadText(path string) ([]byte, error) { return Opener(f.Open).ReadText(path) }

// readSettings is a [hosts.BesideReader].
func (f Folder) readSettings(path string, isPersonal bool) ([]byte, error) {
	if !Exists(path) {
		return nil, fs.ErrNotExist
	}
	if isPersonal && !checkout.IsCommitted(path) {
		return nil, fs.ErrNotExist
	}
	return f.ReadText(path)
}

// Opener opens files.
type Opener func(path string) (io.ReadCloser, error)

// ReadText reads a text file.
func (open Opener) ReadText(path string) ([]byte, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return schemas.ReadText(path, file)
}

// Anywhere reads what the user names on the command line.
var Anywhere = Folder{Dir: ".", Trusted: true}

// PathFrom rewrites a path that starts from one folder, as a server that runs in dir would write it.
func PathFrom(dir, folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	between, err := filepath.Rel(realFolder(dir), realFolder(folder))
	if err != nil {
		between = realFolder(folder)
	}
	if between == "." {
		return path
	}
	// Joining would take each .. out as text, which leads elsewhere than the system goes after a link.
	return between + string(filepath.Separator) + path
}

// realFolder returns a folder's absolute path without links, or as it is if there is no such folder.
func realFolder(folder string) string {
	if !filepath.IsAbs(folder) {
		here, _ := os.Getwd() // Without one, nothing could be read either.
		folder = here + string(filepath.Separator) + folder
	}
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return filepath.Clean(folder)
	}
	return resolved
}
