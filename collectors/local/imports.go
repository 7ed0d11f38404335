package local

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

// These find imports as they are usually written. One that is found in a comment only pins a file too many.
var (
	javaScriptImport = lazy.Regexp(`(?:\brequire\s*\(|\bimport\s*\(?|\bfrom)\s*["'\x60]([^"'\x60\n]+)["'\x60]`)
	besideScript     = lazy.Regexp(`(?:__dirname|import\.meta\.dirname)\s*[,+]\s*["']([^"'\n]+)["']`)
	pythonImport     = lazy.Regexp(`(?m)(?:^|;)[ \t]*(?:from[ \t]+(\w[\w.]*)[ \t]+import[ \t]*(\w*)|import[ \t]+([\w., \t]+))`)
	// shellScript finds a script's path, less a variable or a command that gives its folder.
	shellScript = lazy.Regexp(`(?:\$\w+/|[)}]"?/)?([\w./-]+\.\w+)`)
	goModule    = lazy.Regexp(`(?m)^module[ \t]+(\S+)`)
	goImport    = lazy.Regexp(`"([\w./~-]+)"`)
)

// followImports adds the local files that a script imports, wherever they stand.
func (f *Finder) followImports(path string, p place) {
	if f.scanned[path] {
		return
	}
	f.scanned[path] = true
	language := languageOf(path)
	if language == nil {
		language = languageOfScript(path)
	}
	switch language {
	case javaScript:
		f.followJavaScript(read(path), filepath.Dir(path), p)
	case python:
		f.followPython(read(path), p)
	case golang:
		f.followGo(path, p)
	}
}

// followShell adds each script that a shell's script names, from where that runs or where it stands.
func (f *Finder) followShell(path string, p place) {
	f.noteFetches(read(path), filepath.Base(path), Found{Path: p.dir, IsFixed: p.isFixed})
	f.addNamedScripts(path, p)
}

func (f *Finder) addNamedScripts(path string, p place) {
	for _, found := range shellScript().FindAllStringSubmatch(read(path), -1) {
		for _, folder := range []string{p.dir, filepath.Dir(path)} {
			if named := filepath.Join(folder, found[1]); folder != "" && languageOf(named) != nil && isFile(named) {
				f.addScript(named, p)
			}
		}
	}
}

func (f *Finder) addImport(path string, p place) {
	if !isDependency(path) || !f.addInstalled(path, p) {
		f.add(path, p)
		f.followImports(path, p)
	}
}

func (f *Finder) followJavaScript(text, folder string, p place) {
	for _, found := range javaScriptImport().FindAllStringSubmatch(text, -1) {
		switch name := found[1]; name[0] {
		case '.':
			f.addResolved(filepath.Join(folder, name), p)
		case '#':
			f.addMapped(folder, p)
		default:
			f.addNamedPackage(name, folder, p)
		}
	}
	for _, found := range besideScript().FindAllStringSubmatch(text, -1) {
		if languageOf(found[1]) != nil {
			f.addResolved(filepath.Join(folder, found[1]), p)
		}
	}
}

func (f *Finder) addResolved(path string, p place) {
	if imported := resolveImport(path); imported != "" {
		f.addImport(imported, p)
	}
}

// addMapped adds all that the `imports` of the package around a folder lead to.
func (f *Finder) addMapped(folder string, p place) {
	project := f.nearest(folder, "package.json")
	if project == "" {
		return
	}
	targets := gjson.Get(read(filepath.Join(project, "package.json")), "imports").Raw
	for _, target := range mappedPath().FindAllStringSubmatch(targets, -1) {
		paths, _ := filepath.Glob(filepath.Join(project, target[1]))
		for _, path := range paths {
			if isFolder(path) {
				f.addFolder(path, p)
			} else {
				f.addResolved(path, p)
			}
		}
	}
}

var mappedPath = lazy.Regexp(`"(\./[^"]+)"`)

// addNamedPackage adds one for which no lock file stands: a link to another workspace, one of a project that has none, or one on NODE_PATH.
func (f *Finder) addNamedPackage(name, folder string, p place) {
	key := filepath.Join(folder, "node_modules", name) + " as a package"
	if f.scanned[key] {
		return
	}
	f.scanned[key] = true
	inside := filepath.Join("node_modules", packageName().FindString(name))
	project := f.nearest(folder, filepath.Join(inside, "package.json"), filepath.Join(inside, "index.js"))
	if project == "" {
		for _, searched := range filepath.SplitList(p.env["NODE_PATH"]) {
			path, from := p.at(searched)
			f.addResolved(filepath.Join(path, name), from)
		}
		return
	}
	installed := filepath.Join(project, inside)
	if !f.addLinked(installed, p) && f.nearest(project, javaScript.lockFiles...) == "" {
		f.addFolder(installed, p)
	}
}

var packageName = lazy.Regexp(`^(@[^/]+/)?[^/]+`)

// resolveImport returns the file that Node or TypeScript would load for a path, or "".
func resolveImport(path string) string {
	for _, stem := range []string{path, strings.TrimSuffix(path, filepath.Ext(path)), filepath.Join(path, "index")} {
		for _, extension := range slices.Concat([]string{""}, javaScript.extensions, []string{".json"}) {
			if isFile(stem + extension) {
				return stem + extension
			}
		}
	}
	return ""
}

func (f *Finder) followPython(text string, p place) {
	for _, found := range pythonImport().FindAllStringSubmatch(text, -1) {
		// What is imported from a package may be a module too.
		for module := range strings.SplitSeq(found[1]+"."+found[2]+","+found[3], ",") {
			name, _, _ := strings.Cut(strings.TrimSpace(module), " ")
			f.addModule(name, p)
		}
	}
}

// addModule adds the whole top package of a Python module, if that is a local one. A folder without Python files is only a namespace.
func (f *Finder) addModule(module string, p place) {
	f.addShadows(p)
	for _, path := range p.modules {
		for name := range strings.SplitSeq(module, ".") {
			path = filepath.Join(path, name)
			if name != "" && isFile(path+".py") {
				f.addImport(path+".py", p)
			}
			if name == "" || !isFolder(path) {
				break
			}
			if scripts, _ := filepath.Glob(filepath.Join(path, "*.py")); scripts != nil {
				f.addFolder(path, p)
				break
			}
		}
	}
}

func (f *Finder) followGo(path string, p place) {
	f.addGoPackage(filepath.Dir(path), p)
	root := f.nearest(filepath.Dir(path), "go.mod")
	module := goModule().FindStringSubmatch(read(filepath.Join(root, "go.mod")))
	if root == "" || module == nil {
		return
	}
	for _, found := range goImport().FindAllStringSubmatch(read(path), -1) {
		if inside, isLocal := strings.CutPrefix(found[1]+"/", module[1]+"/"); isLocal {
			f.addGoPackage(filepath.Join(root, inside), p)
		}
	}
}

func (f *Finder) addGoPackage(folder string, p place) {
	files, _ := filepath.Glob(filepath.Join(folder, "*.go"))
	for _, file := range files {
		if !strings.HasSuffix(file, "_test.go") && !f.scanned[file] {
			f.addImport(file, p)
			f.addLockFiles(golang.lockFiles, folder, p)
		}
	}
}
