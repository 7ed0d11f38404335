package local

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/collectors/tree"
)

// language says which files belong to a program.
type language struct {
	extensions, interpreters []string
	// manifests mark the top folder of a package.
	manifests, lockFiles []string
	// installs are the usual names of the folders in which dependencies are installed.
	installs []string
}

var (
	javaScript = &language{
		extensions:   []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"},
		interpreters: []string{"node", "nodejs", "bun", "deno", "tsx", "ts-node"},
		manifests:    []string{"package.json", "deno.json"},
		lockFiles:    []string{"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "deno.lock"},
		installs:     []string{"node_modules"},
	}
	python = &language{
		extensions: []string{".py"}, interpreters: []string{"python", "pythonw", "py", "pypy"}, manifests: []string{"pyproject.toml", "setup.py"},
		lockFiles: []string{"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml", "requirements.txt"},
		installs:  []string{".venv", "venv"},
	}
	golang = &language{
		extensions: []string{".go"}, interpreters: []string{"go"}, manifests: []string{"go.mod"},
		lockFiles: []string{"go.mod", "go.sum"}, installs: []string{"vendor"},
	}
	rust  = &language{extensions: []string{".rs"}, manifests: []string{"Cargo.toml"}, lockFiles: []string{"Cargo.toml", "Cargo.lock"}}
	shell = &language{
		extensions:   []string{".sh", ".bash", ".ps1", ".bat", ".cmd"},
		interpreters: []string{"sh", "bash", "dash", "ash", "ksh", "zsh", "source", ".", "pwsh", "powershell"},
	}

	languages = []*language{
		javaScript, python, golang, rust, shell,
		{extensions: []string{".rb"}, interpreters: []string{"ruby"}, manifests: []string{"Gemfile"}, lockFiles: []string{"Gemfile.lock"}, installs: []string{"vendor"}},
		{extensions: []string{".php"}, interpreters: []string{"php"}, manifests: []string{"composer.json"}, lockFiles: []string{"composer.lock"}, installs: []string{"vendor"}},
		{extensions: []string{".cs", ".csproj", ".dll"}, interpreters: []string{"dotnet"}, lockFiles: []string{"packages.lock.json"}},
		{extensions: []string{".pl", ".lua", ".jar", ".java", ".pyz", ".wasm"}, interpreters: []string{"perl", "lua", "java"}},
	}
)

var (
	// tool matches the programs that start another one.
	tool = lazy.Regexp(`^(npx|npm|pnpm|pnpx|yarn|bunx|uvx?|pipx|poetry|pdm|pipenv|cargo|docker|podman|env|cmd|mcppol)$`)
	// systemFolder matches what the system's package manager installs and upgrades.
	systemFolder = lazy.Regexp(`(?i)^(/usr/(s?bin|lib)|/s?bin|/nix|/snap|/run/current-system|/opt/homebrew|/System|[a-z]:/Windows)/`)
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
	if strings.Contains(line, "uv run") {
		return python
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
			f.addLockFile(path, p)
		}
	}
	return folder != ""
}

// addLockFile adds one, and those that a list of requirements takes in.
func (f *Finder) addLockFile(path string, p place) {
	f.add(path, p)
	if filepath.Ext(path) == ".txt" && f.isNew(path+" as requirements") {
		for _, found := range otherRequirements().FindAllStringSubmatch(read(path), -1) {
			if other := filepath.Join(filepath.Dir(path), found[1]); isFile(other) {
				f.addLockFile(other, p)
			}
		}
	}
}

var otherRequirements = lazy.Regexp(`(?m)^(?:-[rc]|--requirement|--constraint)[ =]*(\S+)`)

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
		// The command of a package that is installed as editable only imports the project's own code.
		if languageOfScript(path) == python {
			f.followPython(read(path), filepath.Dir(path), p)
		}
		return f.addLockFiles(python.lockFiles, filepath.Dir(installed), p)
	}
	if f.addLinked(path, p) {
		return true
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

// IsLockFile reports whether a file says which dependencies are installed.
func IsLockFile(path string) bool {
	return languageWhere(func(l *language) bool { return slices.Contains(l.lockFiles, filepath.Base(path)) }) != nil
}
