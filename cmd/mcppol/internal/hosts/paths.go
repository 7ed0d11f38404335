package hosts

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// reader is one host, as it reads one kind of file.
type reader struct {
	*host
	kind *fileKind
}

// recognise returns the hosts that read the file at a path, the chief one first, and the folder in which they run its servers.
func recognise(file string) (readers []reader, project string) {
	segments := segmentsOf(file)
	depth := 0
	var namesakes []reader
	for _, h := range everyHost() {
		for i := range h.Files {
			kind := &h.Files[i]
			inProject := longestEnding(segments, kind.Project)
			if inProject > 0 || isUserFile(segments, kind.User) {
				readers = append(readers, reader{host: h, kind: kind})
				depth = max(depth, inProject)
			} else if longestEnding(segments, kind.Names) > 0 {
				namesakes = append(namesakes, reader{host: h, kind: kind})
			}
		}
	}
	// A name tells a file only where no host's place does.
	if readers == nil {
		readers = namesakes
	}
	if depth == 0 {
		for _, h := range everyHost() {
			depth = max(depth, longestEnding(segments, h.Alike.Paths))
		}
	}
	project = filepath.Dir(file)
	for range depth - 1 {
		project = filepath.Join(project, "..")
	}
	var owners, guests []reader
	for _, r := range readers {
		if r.kind.Guest {
			guests = append(guests, r)
		} else {
			owners = append(owners, r)
		}
	}
	return append(owners, guests...), project
}

func segmentsOf(file string) []string {
	absolute, err := filepath.Abs(file)
	if err != nil {
		absolute = file
	}
	return strings.Split(filepath.ToSlash(absolute), "/")
}

// longestEnding returns how many of a path's last segments one of the globs matches, or 0.
func longestEnding(segments, globs []string) int {
	longest := 0
	for _, glob := range globs {
		count := strings.Count(glob, "/") + 1
		if count > len(segments) {
			continue
		}
		if matches(glob, strings.Join(segments[len(segments)-count:], "/")) {
			longest = max(longest, count)
		}
	}
	return longest
}

// matches ignores case, as the file systems of macOS and Windows do.
func matches(glob, name string) bool {
	matched, _ := doublestar.Match(strings.ToLower(glob), strings.ToLower(name)) // A test tries every glob.
	return matched
}

func isUserFile(segments, globs []string) bool {
	// A copy of someone's home folder holds the same files.
	return isUnderRoot(segments, globs) || slices.ContainsFunc(globs, func(glob string) bool {
		start, rest, _ := strings.Cut(glob, "/")
		return (start == "~" || start == "$APP") && longestEnding(segments, []string{rest}) > 0
	})
}

func isUnderRoot(segments, globs []string) bool {
	for _, glob := range globs {
		start, rest, _ := strings.Cut(glob, "/")
		for _, root := range roots(start) {
			prefix := segmentsOf(root)
			if prefix[len(prefix)-1] == "" {
				prefix = prefix[:len(prefix)-1]
			}
			under := len(segments) >= len(prefix) && slices.Equal(segments[:len(prefix)], prefix)
			if under && matches(rest, strings.Join(segments[len(prefix):], "/")) {
				return true
			}
		}
	}
	return false
}

// roots returns the paths for which the first segment of a user's glob stands.
func roots(start string) []string {
	// A folder that cannot be found is "", and is left out.
	var found []string
	switch start {
	case "":
		found = []string{"/"}
	case "~":
		home, _ := os.UserHomeDir()
		found = []string{home}
	case "$APP":
		settings, _ := os.UserConfigDir()
		found = []string{settings}
		// A host that was started from a desktop may not have the shell's XDG_CONFIG_HOME.
		for _, home := range roots("~") {
			found = append(found, filepath.Join(home, ".config"))
		}
	default:
		found = []string{os.Getenv(strings.TrimPrefix(start, "$"))}
	}
	return slices.DeleteFunc(found, func(root string) bool { return root == "" })
}

// UserFiles returns the hosts' configs that the user and the machine have, sorted.
func UserFiles() []string {
	files := installedPlugins()
	for _, h := range everyHost() {
		for _, kind := range h.Files {
			for _, glob := range kind.User {
				start, rest, _ := strings.Cut(glob, "/")
				for _, root := range roots(start) {
					files = append(files, find(root, rest)...)
				}
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// ProjectFiles returns the hosts' configs of the project in dir, whose listing is entries, sorted.
func ProjectFiles(dir string, entries []fs.DirEntry) []string {
	var files []string
	for _, h := range everyHost() {
		for _, kind := range h.Files {
			for _, glob := range kind.Project {
				files = append(files, findInAnyCase(dir, entries, glob)...)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// findInAnyCase finds on Linux too what a laptop that ignores case would.
func findInAnyCase(dir string, entries []fs.DirEntry, glob string) (files []string) {
	first, rest, _ := strings.Cut(glob, "/")
	for _, entry := range entries {
		switch {
		case !matches(first, entry.Name()):
		case rest == "":
			files = append(files, filepath.Join(dir, entry.Name()))
		default:
			folder := filepath.Join(dir, entry.Name())
			inner, _ := os.ReadDir(folder) // A walk reports one that cannot be listed.
			files = append(files, findInAnyCase(folder, inner, rest)...)
		}
	}
	return files
}

// find returns what a glob matches under root. An empty glob matches root itself.
func find(root, glob string) []string {
	if glob == "" {
		if _, err := os.Lstat(root); err != nil {
			return nil
		}
		return []string{root}
	}
	var files []string
	if strings.Contains(glob, "**") {
		return nil
	}
	names, _ := fs.Glob(os.DirFS(root), glob) // A test tries every glob.
	for _, name := range names {
		files = append(files, filepath.Join(root, filepath.FromSlash(name)))
	}
	return files
}

// othersFolders hold version control, caches and installed dependencies, which nobody opens as a project.
var othersFolders = []string{
	".git", ".hg", ".svn", ".cache", ".terraform", ".tox", ".venv", ".yarn", ".pnpm-store",
	"__pycache__", "bower_components", "node_modules", "site-packages", "vendor", "venv",
}

// Walk visits dir and the folders under it that may be projects, following no symbolic link.
// It returns why each folder that could not be listed was not, by path.
func Walk(dir string, visit func(dir string, entries []fs.DirEntry)) map[string]error {
	failures := map[string]error{}
	for waiting := []string{dir}; len(waiting) > 0; waiting = waiting[1:] {
		next := waiting[0]
		entries, err := os.ReadDir(next)
		if err != nil {
			failures[next] = err
		}
		if next != dir && isWorktree(next, entries) {
			continue
		}
		visit(next, entries)
		for _, entry := range entries {
			if entry.IsDir() && !slices.Contains(othersFolders, entry.Name()) {
				waiting = append(waiting, filepath.Join(next, entry.Name()))
			}
		}
	}
	return failures
}

// isWorktree reports whether a folder is a linked worktree, which is another checkout with a lock of its own. No branch can add one.
func isWorktree(dir string, entries []fs.DirEntry) bool {
	if !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" && entry.Type().IsRegular() }) {
		return false
	}
	link, _ := os.ReadFile(filepath.Join(dir, ".git")) //nolint:gosec // It is only compared.
	return strings.HasSuffix(path.Dir(strings.TrimSpace(string(link))), ".git/worktrees")
}
