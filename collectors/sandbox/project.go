package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

var (
	// secretFile matches the files of a project that are there to hold credentials, and sampleFile the samples of those.
	secretFile = lazy.Regexp(`^(\.env([._-].*)?|.*\.env|\.envrc|\.dev\.vars(\..*)?|\.netrc|\.pypirc|\.git-credentials)$`)
	sampleFile = lazy.Regexp(`[._-](example|sample|template|dist)\b`)
	// secretLine matches a line of git's or a package manager's settings that may hold one.
	secretLine = lazy.Regexp(`(?im)^.*(https?://[^/\s]+@|://[^/\s]+:[^/\s]+@|extraheader|password|token|_auth).*$`)
)

// addProject shows a folder, and the repository of which it may be a linked worktree, less their credentials.
func (l *layout) addProject(folder string) {
	l.show(folder)
	root := realPath(folder)
	if slices.ContainsFunc(l.projects, func(project string) bool { return within(root, project) }) {
		return
	}
	l.projects = append(l.projects, root)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case entry.Name() == ".git":
			l.addRepository(path, filepath.Dir(path) == root)
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir() && (entry.Name() == "node_modules" || exists(filepath.Join(path, "pyvenv.cfg")) || l.isPrivate(path)):
			return fs.SkipDir
		case entry.IsDir():
		case secretFile().MatchString(entry.Name()) && !sampleFile().MatchString(entry.Name()) && !isFolder(path):
			l.add(mount{Kind: hidden, Path: realPath(path)})
		case entry.Name() == "settings.local.json" && filepath.Base(filepath.Dir(path)) == ".claude":
			l.add(mount{Kind: hidden, Path: realPath(path)})
		case slices.Contains([]string{".npmrc", ".yarnrc.yml", "bunfig.toml", "uv.toml", "pip.conf"}, entry.Name()):
			l.censor(path)
		}
		return nil
	})
}

// addRepository takes a .git, which in a linked worktree is a file that names a folder in the main checkout.
func (l *layout) addRepository(path string, isOwn bool) {
	pointer, _ := os.ReadFile(path) //nolint:gosec // A folder gives nothing.
	if named, isLinked := strings.CutPrefix(strings.TrimSpace(string(pointer)), "gitdir: "); isLinked && isOwn {
		worktree := realPath(inFolder(filepath.Dir(path), named))
		// Only git writes the way back, so a project cannot open another repository by naming it.
		back, _ := os.ReadFile(filepath.Join(worktree, "gitdir")) //nolint:gosec // It is only compared.
		if filepath.Base(filepath.Dir(worktree)) != "worktrees" || realPath(inFolder(worktree, strings.TrimSpace(string(back)))) != path {
			return
		}
		path = filepath.Dir(filepath.Dir(worktree))
		l.show(path)
	}
	for _, pattern := range []string{"config*", "credentials*", "worktrees/*/config*", "modules/*/config", "modules/*/*/config"} {
		found, _ := fs.Glob(os.DirFS(path), pattern) // The patterns are valid.
		for _, name := range found {
			l.censor(filepath.Join(path, name))
		}
	}
}

// censor notes a file of settings that has credentials. Programs still need the rest of it.
func (l *layout) censor(path string) {
	path = realPath(path)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || slices.Contains(l.censored, path) { //nolint:gosec // It is the project's.
		return
	}
	if text, err := os.ReadFile(path); err == nil && secretLine().Match(text) { //nolint:gosec // It is the project's.
		l.censored = append(l.censored, path)
	}
}

// coverCensored puts a copy without those lines in the place of each such file. Without namespaces it can only hide them.
func (b *Box) coverCensored(l *layout) error {
	for _, path := range l.censored {
		l.add(mount{Kind: hidden, Path: path})
		if !b.hasNamespaces || !isShown(slices.DeleteFunc(slices.Clone(l.mounts), func(m mount) bool { return m.Path == path }), path) {
			continue
		}
		text, err := os.ReadFile(path) //nolint:gosec // It is the project's.
		if err != nil {
			return err
		}
		copied, err := os.CreateTemp(b.scratch, "censored-")
		if err != nil {
			return err
		}
		_, err = copied.Write(secretLine().ReplaceAll(text, nil))
		if err := errors.Join(err, copied.Close()); err != nil {
			return err
		}
		l.add(mount{Kind: readable, Path: path, Source: copied.Name()})
	}
	return nil
}
