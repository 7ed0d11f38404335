package local

import (
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

// standardModules are sys.stdlib_module_names of Python 3.10 to 3.13 and 3.15, and the two that it imports as it starts.
//
//go:embed python-modules.txt
var standardModules string

// addShadows adds the local modules that have the name of a standard one or of a dependency.
// Python prefers them, so they run although only other people's code imports them.
func (f *Finder) addShadows(p place) {
	f.addShadowsIn(p.firstModules, p)
	for _, word := range filepath.SplitList(p.env["PYTHONPATH"]) {
		f.addShadowsIn(p.at(word))
	}
}

func (f *Finder) addShadowsIn(folder string, p place) {
	if folder == "" || !f.isNew(folder+" as modules") {
		return
	}
	taken := append(strings.Fields(standardModules), f.lockedModules(folder)...)
	entries, _ := os.ReadDir(folder) // Python can import nothing from it either.
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry.Name(), ".")
		if !slices.ContainsFunc(taken, func(module string) bool { return strings.EqualFold(module, name) }) {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		if isPythonModule(path) {
			f.addImport(path, p)
		} else if name == entry.Name() && isPythonPackage(path) {
			f.addFolder(path, p)
		}
	}
}

func isPythonModule(path string) bool {
	return slices.Contains([]string{".py", ".pyw", ".pyc", ".so", ".pyd"}, strings.ToLower(filepath.Ext(path))) && isFile(path)
}

// isPythonPackage is false for a mere namespace, which shadows nothing.
func isPythonPackage(folder string) bool {
	entries, _ := os.ReadDir(folder) // It may be a file.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return strings.HasPrefix(entry.Name(), "__init__.") && isPythonModule(filepath.Join(folder, entry.Name()))
	})
}

// lockedName matches a dependency in a lock file of TOML or JSON, or in requirements.txt. The last group marks a project's own package.
var lockedName = lazy.Regexp(`(?m)^(?:name = "|\s{8}")?([\w.-]+)(?:"\r?$|": \{|(?:\[.*\])? *[=~>]=)(\r?\n(?:version = .*\n)?source = \{ (?:editable|virtual|directory))?`)

var usualModule = strings.NewReplacer("python_", "", "pyyaml", "yaml", "pyjwt", "jwt")

// lockedModules returns the dependencies of the project around a folder, as their modules are usually called.
func (f *Finder) lockedModules(folder string) (modules []string) {
	project := f.nearest(folder, python.lockFiles...)
	if project == "" {
		return nil
	}
	for _, file := range python.lockFiles {
		for _, found := range lockedName().FindAllStringSubmatch(read(filepath.Join(project, file)), -1) {
			if name := strings.ReplaceAll(found[1], "-", "_"); found[2] == "" {
				modules = append(modules, name, usualModule.Replace(strings.ToLower(name)))
			}
		}
	}
	return modules
}
