package render

import (
	"cmp"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/git"
	"mcppol.dev/mcppol/schemas"
)

// repository places SARIF results in the files of the repository around the working directory.
type repository struct {
	root string
	// paths remembers each source's path from the root, which is "" for anything but a regular file there.
	paths map[string]string
	// fallback is the path for results that have no file of their own.
	fallback string
}

func findRepository(anchor string) *repository {
	r := &repository{root: repositoryRoot(), paths: map[string]string{}}
	candidates := []string{anchor}
	for _, name := range []string{runningWorkflow(), "mcppol.cue", "mcppol.lock.json", "README.md"} {
		candidates = append(candidates, filepath.Join(r.root, name))
	}
	if i := slices.IndexFunc(candidates, r.has); i >= 0 {
		r.fallback = r.path(candidates[i])
	} else {
		r.fallback = firstFile(r.root)
	}
	return r
}

// repositoryRoot is the working directory if that is in no repository.
func repositoryRoot() string {
	start, _ := os.Getwd()
	start, _ = filepath.EvalSymlinks(start)
	return cmp.Or(git.Root(start), start)
}

// runningWorkflow reads the file's path out of OWNER/REPOSITORY/PATH@REF.
func runningWorkflow() string {
	const folder = ".github/workflows/"
	_, rest, _ := strings.Cut(os.Getenv("GITHUB_WORKFLOW_REF"), folder)
	name, _, _ := strings.Cut(rest, "@")
	return folder + name
}

// firstFile returns the path of some regular file under root, or "".
func firstFile(root string) string {
	found := ""
	// A folder that cannot be read is passed over.
	_ = fs.WalkDir(os.DirFS(root), ".", func(path string, file fs.DirEntry, _ error) error {
		switch {
		case file == nil:
		case file.Name() == ".git" && file.IsDir():
			return fs.SkipDir
		case file.Name() != ".git" && file.Type().IsRegular():
			found = path
			return fs.SkipAll
		}
		return nil
	})
	return found
}

func (r *repository) has(source string) bool { return r.path(source) != "" }

func (r *repository) path(source string) string {
	path, known := r.paths[source]
	if !known {
		path = r.resolve(source)
		r.paths[source] = path
	}
	return path
}

func (r *repository) resolve(source string) string {
	absolute, _ := filepath.Abs(source)
	resolved, _ := filepath.EvalSymlinks(absolute)
	inside, err := filepath.Rel(r.root, resolved)
	if err != nil || !filepath.IsLocal(inside) {
		return ""
	}
	info, err := os.Stat(resolved)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return filepath.ToSlash(inside)
}

// locate prefers the side that a pull request can have changed, since GitHub shows alerts only on changed lines.
func (r *repository) locate(e entry) object {
	candidates := []schemas.Location{e.ExpectedAt, e.ActualAt, e.Target.Origin}
	if e.ActualAt == e.Target.Origin || e.ActualAt.Source == e.ExpectedAt.Source {
		candidates[0], candidates[1] = candidates[1], candidates[0]
	}
	path, line := r.fallback, 1
	for _, at := range candidates {
		if r.has(at.Source) {
			path, line = r.path(at.Source), max(1, at.Line)
			break
		}
	}
	if path == "" {
		return object{"logicalLocations": []object{{"name": e.Title()}}}
	}
	return object{"physicalLocation": object{
		"artifactLocation": object{"uri": (&url.URL{Path: path}).String()},
		"region":           object{"startLine": line, "endLine": line, "startColumn": 1, "endColumn": 2},
	}}
}
