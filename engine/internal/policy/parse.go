package policy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/mod/modfile"
	"golang.org/x/sync/errgroup"

	"mcppol.dev/mcppol/schemas"
)

// sourceFile is one CUE file of a tree.
type sourceFile struct {
	name   string
	text   []byte
	syntax *ast.File
	err    error
}

// parse adds the packages of a tree, and returns the digest of its files.
func (l *loader) parse(tree Tree) (string, error) {
	module, err := tree.modulePath()
	if err != nil {
		return "", err
	}
	files, unreadable := tree.readAll()
	tree.parseAll(files)
	digest := digestOf(files)

	packages := map[string]*pkg{}
	for _, file := range files {
		if file.err != nil {
			unreadable = errors.Join(describe(file.err), unreadable)
			break
		}
		folder, name := path.Dir(file.name), file.syntax.PackageName()
		key := folder + ":" + name
		if packages[key] == nil {
			packages[key] = &pkg{importPath: path.Join(module, folder), name: name, tree: digest}
		}
		packages[key].files = append(packages[key].files, file.syntax)
	}
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(packages)) {
		l.packages = append(l.packages, packages[key])
		problems = append(problems, l.inspectPackage(packages[key].files))
	}
	return digest, errors.Join(append(problems, unreadable)...)
}

// modulePath returns "" for a tree that is no module.
func (t Tree) modulePath() (string, error) {
	text, err := t.read(moduleFile)
	if err != nil {
		return "", nil //nolint:nilerr // A module file is optional.
	}
	parsed, err := modfile.ParseNonStrict(text, path.Join(t.Name, moduleFile))
	if err != nil {
		return "", describe(err)
	}
	return parsed.ModuleRootPath(), nil
}

// Files names a policy's CUE files in order, and the folders in which one would count. Hidden ones and cue.mod do not.
func Files(tree fs.FS) (files, folders []string, _ error) {
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name != "." && (entry.Name() == "cue.mod" || strings.HasPrefix(entry.Name(), ".")):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			folders = append(folders, name)
		case strings.EqualFold(path.Ext(name), ".cue"):
			files = append(files, name)
		case entry.Type()&fs.ModeSymlink != 0 && mayHoldRules(tree, name):
			return fmt.Errorf("%s is a link to a folder, whose rules would not be read; name that folder as a policy of its own", name)
		}
		return nil
	})
	return files, folders, err
}

// mayHoldRules reports whether a link leads to a folder with a CUE file, or to somewhere that may not be looked at.
func mayHoldRules(tree fs.FS, link string) (found bool) {
	err := fs.WalkDir(tree, link, func(name string, _ fs.DirEntry, err error) error {
		if found = strings.EqualFold(path.Ext(name), ".cue"); found {
			return fs.SkipAll
		}
		return err
	})
	return found || err != nil && !errors.Is(err, fs.ErrNotExist)
}

// readAll returns the tree's CUE files in order of name, up to the first that cannot be read.
func (t Tree) readAll() (files []*sourceFile, _ error) {
	names, _, unreadable := Files(t)
	for _, name := range names {
		text, err := t.read(name)
		if err != nil {
			return files, err
		}
		files = append(files, &sourceFile{name: name, text: text})
	}
	if unreadable != nil {
		return files, fmt.Errorf("%s: %w", t.Name, unreadable)
	}
	return files, nil
}

func (t Tree) read(name string) ([]byte, error) {
	file, err := t.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.Name, err)
	}
	defer file.Close()
	return schemas.ReadText(path.Join(t.Name, name), file)
}

// parseAll gives each file its syntax or its error. A run waits for this, so it takes every core.
func (t Tree) parseAll(files []*sourceFile) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	group.Go(func() error {
		shapes()
		return nil
	})
	for _, file := range files {
		group.Go(func() error {
			file.syntax, file.err = parser.ParseFile(path.Join(t.Name, file.name), file.text)
			return nil
		})
	}
	_ = group.Wait() // Each file keeps its own error.
}

func digestOf(files []*sourceFile) string {
	digest := sha256.New()
	for _, file := range files {
		_, _ = fmt.Fprintf(digest, "%q %q\n", file.name, file.text)
	}
	return fmt.Sprintf("sha256:%x", digest.Sum(nil))
}
