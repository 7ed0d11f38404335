package local

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/collectors/tree"
)

// language says which files belong to a program.
type language struct {
	extensions, interpreters []string
	// manifests mark the top folder of a package.
	manifests, lockFiles []string
}

var (
	javaScript = &language{
		extensions:   []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"},
		interpreters: []string{"node", "nodejs", "bun", "deno", "tsx", "ts-node"},
		manifests:    []string{"package.json", "deno.json"},
		lockFiles:    []string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "deno.lock"},
	}
	python = &language{
		extensions: []string{".py"}, interpreters: []string{"python", "pythonw", "py", "pypy"}, manifests: []string{"pyproject.toml", "setup.py"},
		lockFiles: []string{"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml", "requirements.txt"},
	}
	golang = &language{extensions: []string{".go"}, interpreters: []string{"go"}, manifests: []string{"go.mod"}, lockFiles: []string{"go.mod", "go.sum"}}
	rust   = &language{extensions: []string{".rs"}, manifests: []string{"Cargo.toml"}, lockFiles: []string{"Cargo.toml", "Cargo.lock"}}

	languages = []*language{
		javaScript, python, golang, rust,
		{extensions: []string{".rb"}, interpreters: []string{"ruby"}, manifests: []string{"Gemfile"}, lockFiles: []string{"Gemfile.lock"}},
		{extensions: []string{".php"}, interpreters: []string{"php"}, manifests: []string{"composer.json"}, lockFiles: []string{"composer.lock"}},
		{extensions: []string{".cs", ".csproj", ".dll"}, interpreters: []string{"dotnet"}, lockFiles: []string{"packages.lock.json"}},
		{
			extensions:   []string{".sh", ".bash", ".ps1", ".bat", ".cmd", ".pl", ".lua", ".jar", ".java", ".pyz", ".wasm"},
			interpreters: []string{"sh", "bash", "dash", "ash", "ksh", "zsh", "source", ".", "pwsh", "powershell", "perl", "lua", "java"},
		},
	}
)

var (
	// tool matches the programs that start another one.
	tool = pattern(`^(npx|npm|pnpm|pnpx|yarn|bunx|uvx?|pipx|poetry|pdm|pipenv|cargo|docker|podman|env|cmd|mcppol)$`)
	// systemFolder matches what the system's package manager installs and upgrades.
	systemFolder = pattern(`(?i)^(/usr/(s?bin|lib)|/s?bin|/nix|/snap|/run/current-system|/opt/homebrew|/System|[a-z]:/Windows)/`)
)

// languageOf goes by a file's name. It may be nil.
func languageOf(path string) *language {
	return languageWhere(func(l *language) bool { return slices.Contains(l.extensions, strings.ToLower(filepath.Ext(path))) })
}

// languageOfScript also goes by its #! line. It is nil for a compiled program.
func languageOfScript(path string) *language {
	file, err := os.Open(path) //nolint:gosec // The entry names it.
	if err != nil {
		return nil
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := strings.Cut(string(start), "\n")
	if !strings.HasPrefix(line, "#!") {
		return languageOf(path)
	}
	named := languageWhere(func(l *language) bool { return slices.ContainsFunc(strings.Fields(line), l.isRunBy) })
	return cmp.Or(languageOf(path), named, new(language))
}

func languageWhere(matches func(*language) bool) *language {
	if i := slices.IndexFunc(languages, matches); i >= 0 {
		return languages[i]
	}
	return nil
}

func (l *language) isRunBy(command string) bool {
	name := runner.ProgramName(command)
	return slices.Contains(l.interpreters, name) || slices.Contains(l.interpreters, strings.TrimRight(name, "0123456789."))
}

func isInterpreter(command string) bool {
	return languageWhere(func(l *language) bool { return l.isRunBy(command) }) != nil
}

func (l *language) hasManifestIn(folder string) bool {
	return slices.ContainsFunc(l.manifests, func(name string) bool { return isFile(filepath.Join(folder, name)) })
}

func hasManifest(folder string) bool {
	return languageWhere(func(l *language) bool { return l.hasManifestIn(folder) }) != nil
}

// nearest returns the first folder, from one upwards, that has any of some files. It does not leave a checkout, and may be "".
func (f *Finder) nearest(from string, names ...string) string {
	for _, folder := range tree.Upwards(from) {
		if folder == f.Env["HOME"] && folder != filepath.Dir(f.Config) {
			break
		}
		if slices.ContainsFunc(names, func(name string) bool { return isFile(filepath.Join(folder, name)) }) {
			return folder
		}
		if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil {
			break
		}
	}
	return ""
}

// addLockFiles adds the nearest ones, and reports whether there are any.
func (f *Finder) addLockFiles(names []string, from string, p place) bool {
	folder := f.nearest(from, names...)
	for _, name := range names {
		if path := filepath.Join(folder, name); folder != "" && isFile(path) {
			f.add(path, p)
		}
	}
	return folder != ""
}

// installedIn returns the node_modules or the virtual environment that holds a path, or "".
func installedIn(path string) string {
	for _, folder := range slices.Backward(tree.Upwards(path)) {
		if filepath.Base(folder) == "node_modules" || isFile(filepath.Join(folder, "pyvenv.cfg")) {
			return folder
		}
	}
	return ""
}

func isDependency(path string) bool { return installedIn(path) != "" }

// addInstalled pins a dependency by its project's lock file, and reports whether there is one.
// Its package.json shows a version that was installed without changing that.
func (f *Finder) addInstalled(path string, p place) bool {
	installed := installedIn(path)
	if filepath.Base(installed) != "node_modules" {
		return f.addLockFiles(python.lockFiles, filepath.Dir(installed), p)
	}
	if !f.addLockFiles(javaScript.lockFiles, filepath.Dir(installed), p) {
		return false
	}
	// Where a package lies differs between package managers, and a command is a link only on some systems.
	inside, _ := filepath.Rel(installed, path)
	parts := strings.Split(inside, string(filepath.Separator))
	for count := 1; count <= min(2, len(parts)); count++ {
		name := strings.TrimPrefix(filepath.ToSlash(filepath.Join(parts[:count]...)), ".bin/")
		if manifest := filepath.Join(installed, name, "package.json"); isFile(manifest) {
			f.add(manifest, p)
			break
		}
	}
	return true
}

// addProject adds a folder that is run as a whole. Of one that holds much else, it adds what its manifest says is run.
func (f *Finder) addProject(folder string, p place) {
	if isDependency(folder) && f.addInstalled(folder, p) {
		return
	}
	if !f.isShared(folder) {
		f.addFolder(folder, p)
	}
	manifest := gjson.Parse(read(filepath.Join(folder, "package.json")))
	starts := []string{manifest.Get("main").Str, manifest.Get("bin").Str, "index.js", "__main__.py", "main.go"}
	for _, script := range manifest.Get("bin").Map() {
		starts = append(starts, script.Str)
	}
	slices.Sort(starts)
	for _, start := range starts {
		if path := resolveImport(filepath.Join(folder, start)); start != "" && path != "" {
			f.addScript(path, p)
		}
	}
	if rust.hasManifestIn(folder) {
		f.addScript(filepath.Join(folder, "src", "main.rs"), p)
	}
	for _, module := range pythonCommandsOf(folder) {
		f.addPythonProject(folder, p)
		f.addModule(module, place{isFixed: p.isFixed, modules: []string{folder, filepath.Join(folder, "src")}})
	}
	f.addGoPackage(folder, p)
}

// addPackageScript adds the script that `npm run` or its like starts, and reports whether the arguments name one.
func (f *Finder) addPackageScript(manager string, args []string, p place) bool {
	folder := f.nearest(p.dir, "package.json")
	manifest := filepath.Join(folder, "package.json")
	scripts := gjson.Get(read(manifest), "scripts").Map()
	i := slices.IndexFunc(args, func(arg string) bool { return scripts[arg].Exists() })
	if folder == "" || slices.ContainsFunc(args, func(arg string) bool { return arg == "dlx" || arg == "x" }) || manager == "npm" && slices.Contains(args, "exec") {
		return false
	}
	if slices.ContainsFunc(args, isWorkspaceFlag) {
		f.Fetching = append(f.Fetching, manager+" runs a script of a workspace; give that folder as its cwd")
		return true
	}
	if i < 0 {
		if slices.Contains(args, "start") && isFile(filepath.Join(folder, "server.js")) {
			f.addScript(filepath.Join(folder, "server.js"), p)
		}
		// Any other word is a command of a dependency.
		f.addLockFiles(javaScript.lockFiles, folder, p)
		return false
	}
	for _, name := range []string{"pre" + args[i], args[i], "post" + args[i]} {
		found := Found{Path: manifest + "#" + name, IsFixed: p.isFixed}
		if _, seen := f.Scripts[found]; seen || !scripts[name].Exists() {
			continue
		}
		f.Scripts[found] = scripts[name].Str
		f.AddShellLine(scripts[name].Str, Found{Path: folder, IsFixed: p.isFixed})
	}
	f.addLockFiles(javaScript.lockFiles, folder, p)
	return true
}

func isWorkspaceFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return slices.Contains([]string{"--workspace", "-w", "--filter", "-F", "workspace"}, name)
}

// AddShellLine adds the code of a command line that another program hands to a shell. No package that it fetches can be replaced there.
func (f *Finder) AddShellLine(text string, dir Found) {
	line := []string{"sh", "-c", text}
	f.AddLine(line, dir)
	for _, fetch := range runner.Find(line, nil) {
		isInstalled := fetch.Ecosystem == runner.NPM && f.nearest(dir.Path, filepath.Join("node_modules", ".bin", fetch.Spec)) != ""
		if isInstalled {
			f.addLockFiles(javaScript.lockFiles, dir.Path, place{isFixed: dir.IsFixed})
		} else {
			f.Fetching = append(f.Fetching, "a script that it runs fetches "+cmp.Or(fetch.Spec, "code")+"; put that command in the entry")
		}
	}
}

// addPythonRun adds what `uv run` or its like starts.
func (f *Finder) addPythonRun(manager string, args []string, p place) {
	project := f.addPythonProject(p.dir, p)
	commands := pythonCommandsOf(project)
	for _, arg := range args {
		if commands[arg] != "" {
			f.addModule(commands[arg], place{isFixed: p.isFixed, modules: []string{project, filepath.Join(project, "src")}})
		}
	}
	if i := slices.IndexFunc(args, func(arg string) bool { return arg == "-m" || arg == "--module" }); i >= 0 && i+1 < len(args) {
		f.addModule(args[i+1], p)
	}
	if manager != "uv" {
		return
	}
	// uv installs what a script or a project asks for, at whatever versions no lock file holds it to.
	for _, arg := range args {
		if script, from := p.at(arg); strings.HasSuffix(arg, ".py") && inlineDependencies().MatchString(read(script)) {
			if !isFile(script + ".lock") {
				f.Floating = append(f.Floating, "uv chooses the dependencies of "+arg+" as it starts; lock them with `uv lock --script`")
				return
			}
			f.add(script+".lock", from)
			return
		}
	}
	if project != "" && f.nearest(project, "uv.lock") == "" && !slices.Contains(args, "--no-sync") && !slices.Contains(args, "--no-project") {
		f.Floating = append(f.Floating, "uv chooses its project's dependencies as it starts; lock them with `uv lock`")
	}
}

var inlineDependencies = pattern(`(?m)^# dependencies *= *\[\s*(#\s*)?["']`)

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

// IsLockFile reports whether a file says which dependencies are installed.
func IsLockFile(path string) bool {
	return languageWhere(func(l *language) bool { return slices.Contains(l.lockFiles, filepath.Base(path)) }) != nil
}
