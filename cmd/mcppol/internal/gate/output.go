package gate

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/atomicfile"
)

// Inputs returns the files that the run depends on, and that none of its outputs may replace. A folder stands for every file under it.
func (r *Run) Inputs() []string {
	inputs := slices.Concat([]string{r.lockPath, r.request.Facts}, r.config.Files, r.policies.Inputs())
	for _, s := range r.config.Servers {
		inputs = append(inputs, s.Live)
		if !r.purpose.writesDeclaration {
			inputs = append(inputs, s.Declared)
		}
		beside := []string{s.Launch.EnvFile, s.SignIn.PrivateKey, s.SignIn.ClientCert, s.SignIn.ClientKey}
		for _, written := range slices.Concat(beside, s.Pin) {
			inputs = append(inputs, pathIn(s.Entry, written))
		}
	}
	return inputs
}

// pathIn returns the file that an entry names. It is "" if there is none.
func pathIn(entry collectors.Entry, written string) string {
	path := written
	if entry.References != nil && entry.Resolve != nil && !entry.Untrusted {
		path = entry.References.ReplaceAllStringFunc(written, func(reference string) string {
			value, _ := entry.Resolve(reference) // Collecting the server reports one that has no value.
			return value
		})
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(entry.Dir, path)
}

// CheckOutput refuses a path at which writing would destroy one of the inputs, or a lock.
func CheckOutput(path string, inputs []string) error {
	if filepath.Base(path) == LockName {
		return fmt.Errorf("--output %s: that is the name of a lock, which only `approve` writes; choose another file", path)
	}
	output, err := os.Stat(path)
	exists := err == nil
	if exists && !output.Mode().IsRegular() {
		return nil
	}
	destroyed := []fs.FileInfo{output}
	if exists {
		destroyed = append(destroyed, foldersAbove(path)...)
	}
	for _, input := range inputs {
		if exists && isOneOf(input, destroyed) || !exists && input != "" && absolute(input) == absolute(path) {
			return fmt.Errorf("--output %s: would replace %s, which this run reads; choose another file", path, describeInput(input))
		}
	}
	if exists && holdsALock(path) {
		return fmt.Errorf("--output %s: that file is a lock, which only `approve` writes; choose another file", path)
	}
	return nil
}

var startOfALock = regexp.MustCompile(`^\{\s*"version": ?\d+,\s*"(servers|bundles)":`)

// holdsALock reads only the start of a file, since it may be a large report.
func holdsALock(path string) bool {
	file, err := os.Open(path) //nolint:gosec // The user named it.
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 100)) // What cannot be read is no lock of ours.
	return startOfALock.Match(start)
}

// foldersAbove returns those that really hold a file, wherever links to it are.
func foldersAbove(path string) (folders []fs.FileInfo) {
	path, err := filepath.EvalSymlinks(absolute(path))
	for err == nil && filepath.Dir(path) != path {
		path = filepath.Dir(path)
		if folder, err := os.Stat(path); err == nil {
			folders = append(folders, folder)
		}
	}
	return folders
}

func isOneOf(path string, files []fs.FileInfo) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(files, func(file fs.FileInfo) bool { return os.SameFile(info, file) })
}

func describeInput(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "a file in " + path
	}
	return path
}

func absolute(path string) string {
	resolved, _ := filepath.Abs(path) // Without a working directory, nothing could be written either.
	return resolved
}

// WriteFile replaces a file whole or not at all. What is not a plain file, such as a pipe or a terminal, is written to as it is.
func WriteFile(path string, data []byte) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.Mode().IsRegular() || isOurStream(info):
		return appendTo(path, data)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	err = atomicfile.Write(path, data, 0o644)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// isOurStream reports whether standard output or standard error has been sent to a file, which /dev/stdout then names.
func isOurStream(file fs.FileInfo) bool {
	return slices.ContainsFunc([]*os.File{os.Stdout, os.Stderr}, func(stream *os.File) bool {
		info, err := stream.Stat()
		return err == nil && os.SameFile(info, file)
	})
}

func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0) //nolint:gosec // The user names the file.
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
