package local

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/git"
	"mcppol.dev/mcppol/collectors/tree"
)

// Committed returns the files that git tracks among the dependencies of what was found, by the folder that they are installed in.
// No lock file can stand for those, since checking out a branch writes them over whatever was installed.
func (f *Finder) Committed(ctx context.Context) map[Found][]string {
	committed := map[Found][]string{}
	for root, installs := range f.installsByCheckout() {
		var pathspecs []string
		for _, name := range installs {
			// The folder itself may be a link, and many file systems ignore case.
			pathspecs = append(pathspecs, ":(glob,icase)**/"+name, ":(glob,icase)**/"+name+"/**")
		}
		for _, path := range git.Tracked(ctx, root, pathspecs...) {
			folder := outermostNamed(installs, root, path)
			if i := slices.IndexFunc(f.Found, func(found Found) bool { return mayLoadFrom(found.Path, folder) }); i >= 0 {
				installed := Found{Path: folder, IsFixed: f.Found[i].IsFixed}
				committed[installed] = append(committed[installed], path)
			}
		}
	}
	return committed
}

// installsByCheckout returns where the languages that were found in each checkout install their dependencies.
func (f *Finder) installsByCheckout() map[string][]string {
	installs := map[string][]string{}
	for _, found := range f.Found {
		language := languageWhere(func(l *language) bool {
			return l == languageOf(found.Path) || slices.Contains(l.lockFiles, filepath.Base(found.Path))
		})
		if language == nil || language.installs == nil {
			continue
		}
		if root := git.Root(found.Path); root != "" && !slices.Contains(installs[root], language.installs[0]) {
			installs[root] = append(installs[root], language.installs...)
		}
	}
	return installs
}

// outermostNamed returns the first step from root down to a path that has one of some names.
func outermostNamed(names []string, root, path string) string {
	for _, folder := range slices.Backward(tree.Upwards(path)) {
		if len(folder) > len(root) && slices.Contains(names, strings.ToLower(filepath.Base(folder))) {
			return folder
		}
	}
	return path
}

// mayLoadFrom reports whether installed dependencies stand beside some code, above it or inside it.
func mayLoadFrom(code, installed string) bool {
	return holds(filepath.Dir(installed), code) || holds(code, installed)
}
