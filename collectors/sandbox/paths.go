package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is how many symbolic links Linux follows in one path.
const maxLinks = 40

// follow resolves a path, and also returns the links on the way, which must exist inside for the path to work there.
func follow(path string) (target string, links []mount, err error) {
	path, err = filepath.Abs(path)
	if err != nil {
		return "", nil, err
	}
	target = "/"
	rest := strings.Split(path, "/")
	for len(rest) > 0 {
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		info, err := os.Lstat(next) //nolint:gosec // Following any path is its job.
		if err != nil {
			return "", nil, err
		}
		if info.Mode().Type() != fs.ModeSymlink {
			target = next
			continue
		}
		if len(links) == maxLinks {
			return "", nil, errors.New("too many levels of symbolic links")
		}
		text, err := os.Readlink(next)
		if err != nil {
			return "", nil, err
		}
		links = append(links, mount{Kind: link, Path: next, Source: text})
		if filepath.IsAbs(text) {
			target = "/"
		}
		rest = append(strings.Split(text, "/"), rest...)
	}
	return target, links, nil
}

// realPath returns an absolute path without links. Its end need not exist.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(realPath(parent), filepath.Base(path))
}

// realPaths leaves out those that are "".
func realPaths(paths ...string) []string {
	var resolved []string
	for _, path := range paths {
		if path != "" {
			resolved = append(resolved, realPath(path))
		}
	}
	return resolved
}

// within reports whether a path is a folder or lies in it. Nothing lies in "".
func within(path, folder string) bool {
	if folder == "" {
		return false
	}
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

func inFolder(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
