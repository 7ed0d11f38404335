package local

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

// addPythonRun adds what `uv run` or its like starts.
func (f *Finder) addPythonRun(manager string, args []string, p place) {
	project := f.addPythonProject(p.dir, p)
	members := f.editablesOf(project)
	p.modules = append(p.modules, modulesIn(members)...)
	for _, member := range members {
		commands := pythonCommandsOf(member)
		for _, arg := range args {
			if commands[arg] != "" {
				f.addPythonProject(member, p)
				f.addModule(commands[arg], p)
			}
		}
	}
	hasInline := false
	for i, arg := range args {
		switch script, from := p.at(arg); {
		case (arg == "-m" || arg == "--module") && i+1 < len(args):
			f.addModule(args[i+1], p)
		case isFile(script) && (languageOfScript(script) == python || slices.Contains(args[:i], "--script")):
			// Its imports may lead into the project's other packages.
			delete(f.scanned, script)
			f.addScript(script, from)
			hasInline = hasInline || manager == "uv" && f.addInlineDependencies(script, from)
		}
	}
	syncs := manager == "uv" && !hasInline && !slices.Contains(args, "--no-sync") && !slices.Contains(args, "--no-project")
	if syncs && project != "" && f.nearest(project, "uv.lock") == "" {
		f.Floating = append(f.Floating, "uv chooses its project's dependencies as it starts; lock them with `uv lock`")
	}
}

// addInlineDependencies adds the lock file of a script that tells uv what it needs, and reports whether it does.
func (f *Finder) addInlineDependencies(script string, p place) bool {
	if !inlineDependencies().MatchString(read(script)) {
		return false
	}
	if isFile(script + ".lock") {
		f.add(script+".lock", p)
	} else {
		f.Floating = append(f.Floating, "uv chooses the dependencies of "+filepath.Base(script)+" as it starts; lock them with `uv lock --script`")
	}
	return true
}

var (
	inlineDependencies = lazy.Regexp(`(?m)^# dependencies *= *\[\s*(#\s*)?["']`)
	localSource        = lazy.Regexp(`(?m)^source = \{ (?:editable|directory) = "([^"]+)"`)
)

// editablesOf returns a project, and the other local ones that its uv.lock installs.
func (f *Finder) editablesOf(project string) []string {
	if project == "" {
		return nil
	}
	projects := []string{project}
	if root := f.nearest(project, "uv.lock"); root != "" {
		for _, source := range localSource().FindAllStringSubmatch(read(filepath.Join(root, "uv.lock")), -1) {
			member, _ := place{dir: root}.at(source[1])
			projects = append(projects, member)
		}
	}
	return projects
}

// modulesIn returns the folders in which some projects keep their modules.
func modulesIn(projects []string) (folders []string) {
	for _, project := range projects {
		folders = append(folders, project, filepath.Join(project, "src"))
	}
	return folders
}

// modulesOfEnvironment returns the local folders from which a virtual environment imports. It may be none.
func (f *Finder) modulesOfEnvironment(environment string) []string {
	if !isFile(filepath.Join(environment, "pyvenv.cfg")) {
		return nil
	}
	folders := modulesIn(f.editablesOf(f.nearest(filepath.Dir(environment), python.manifests...)))
	for _, packages := range []string{"lib/*/site-packages", "Lib/site-packages"} {
		lists, _ := filepath.Glob(filepath.Join(environment, packages, "*.pth"))
		for _, list := range lists {
			folders = append(folders, slices.DeleteFunc(strings.Split(read(list), "\n"), func(line string) bool { return !filepath.IsAbs(line) })...)
		}
	}
	return folders
}

// addPythonProject adds the files that say what the project around a folder depends on, and returns its folder or "".
func (f *Finder) addPythonProject(from string, p place) string {
	f.addLockFiles(python.lockFiles, from, p)
	project := f.nearest(from, "pyproject.toml")
	if project != "" {
		f.add(filepath.Join(project, "pyproject.toml"), p)
	}
	return project
}

// pythonCommandsOf returns the module behind each command of a project.
func pythonCommandsOf(project string) map[string]string {
	var manifest struct {
		Project struct{ Scripts map[string]string }
	}
	if project == "" || toml.Unmarshal([]byte(read(filepath.Join(project, "pyproject.toml"))), &manifest) != nil {
		return nil
	}
	for name, function := range manifest.Project.Scripts {
		manifest.Project.Scripts[name], _, _ = strings.Cut(function, ":")
	}
	return manifest.Project.Scripts
}
