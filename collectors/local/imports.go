package local

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

// These find imports as they are usually written. One that is found in a comment only pins a file too many.
var (
	javaScriptImport = lazy.Regexp(`(?:\brequire\s*\(|\bimport\s*\(?|\bfrom)\s*["'\x60]([^"'\x60\n]+)["'\x60]`)
	besideScript     = lazy.Regexp(`(?:__dirname|import\.meta\.dirname)((?:\s*[,+]\s*["'][^"'\n]+["'])+)`)
	quoted           = lazy.Regexp(`["']([^"'\n]+)["']`)
	pythonImport     = lazy.Regexp(`(?m)(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^)]*|[\w, \t]*)|import[ \t]+([\w., \t]+))`)
	pythonComment    = lazy.Regexp(`(?m)(^|\s)#.*`)
	pythonPathChange = lazy.Regexp(`sys\.path\.(?:insert|append)\(.*`)
	goModule         = lazy.Regexp(`(?m)^module[ \t]+(\S+)`)
	goImport         = lazy.Regexp(`"([\w./~-]+)"`)
)

// followImports adds the local files that a script imports, wherever they stand.
func (f *Finder) followImports(path string, p place) {
	if !f.isNew(path) {
		return
	}
	language := languageOf(path)
	if language == nil {
		language = languageOfScript(path)
	}
	switch language {
	case javaScript:
		f.followJavaScript(read(path), filepath.Dir(path), p)
	case python:
		f.followPython(read(path), filepath.Dir(path), p)
	case golang:
		f.followGo(path, p)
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
			// The rest of such a name is computed, so it may be any file there.
			if start, _, _ := strings.Cut(name, "${"); strings.HasSuffix(start, "/") && isFolder(filepath.Join(folder, start)) && !f.isShared(filepath.Join(folder, start)) {
				f.addFolder(filepath.Join(folder, start), p)
			}
		case '#':
			f.addMapped("imports", folder, p)
		default:
			f.addAliased(name, folder, p)
			f.addNamedPackage(name, folder, p)
		}
	}
	for _, found := range besideScript().FindAllStringSubmatch(text, -1) {
		if path := pathOfQuoted(found[1]); languageOf(path) != nil {
			f.addResolved(filepath.Join(folder, path), p)
		}
	}
}

func (f *Finder) addResolved(path string, p place) {
	if imported := resolveImport(path); imported != "" {
		f.addImport(imported, p)
	}
}

// addAliased adds what a name stands for by the nearest tsconfig.json, or as that of the package itself.
func (f *Finder) addAliased(name, folder string, p place) {
	if !f.isNew(filepath.Join(folder, name) + " as an alias") {
		return
	}
	if own := f.nearest(folder, "package.json"); own != "" && gjson.Get(read(filepath.Join(own, "package.json")), "name").Str == packageName().FindString(name) {
		f.addMapped("exports", folder, p)
	}
	project := f.nearest(folder, "tsconfig.json")
	if project == "" {
		return
	}
	settings, _ := hujson.Standardize([]byte(read(filepath.Join(project, "tsconfig.json")) + "\n")) // A broken one has no aliases.
	options := gjson.GetBytes(settings, "compilerOptions")
	base := filepath.Join(project, options.Get("baseUrl").Str)
	if options.Get("baseUrl").Exists() {
		f.addResolved(filepath.Join(base, name), p)
	}
	for alias, targets := range options.Get("paths").ForEach {
		start, _, isWild := strings.Cut(alias.Str, "*")
		if rest, begins := strings.CutPrefix(name, start); begins && (isWild || rest == "") {
			for _, target := range targets.Array() {
				f.addResolved(filepath.Join(base, strings.Replace(target.Str, "*", rest, 1)), p)
			}
		}
	}
}

// addMapped adds all that the `imports` or `exports` of the package around a folder lead to.
func (f *Finder) addMapped(member, folder string, p place) {
	project := f.nearest(folder, "package.json")
	if project == "" {
		return
	}
	targets := gjson.Get(read(filepath.Join(project, "package.json")), member).Raw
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
	if !f.isNew(filepath.Join(folder, "node_modules", name) + " as a package") {
		return
	}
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

// followPython takes the folder from which relative imports start.
func (f *Finder) followPython(text, folder string, p place) {
	text = pythonComment().ReplaceAllString(text, "")
	// How far up such a line goes is written in too many ways, so each of the nearest folders is tried.
	for _, change := range pythonPathChange().FindAllString(text, -1) {
		for _, up := range []string{".", "..", "../.."} {
			p.modules = append(slices.Clip(p.modules), filepath.Join(folder, up, pathOfQuoted(strings.ReplaceAll(change, "..", "."))))
		}
	}
	for _, found := range pythonImport().FindAllStringSubmatch(text, -1) {
		from, parent := p, strings.TrimLeft(found[1], ".")
		if dots := len(found[1]) - len(parent); dots > 0 {
			from.modules = []string{filepath.Join(folder, strings.Repeat("../", dots-1))}
		}
		// What is imported from a package may be a module too.
		for imported := range strings.SplitSeq(strings.TrimPrefix(found[2], "(")+found[3], ",") {
			name, _, _ := strings.Cut(strings.TrimSpace(imported), " ")
			f.addModule(strings.TrimPrefix(parent+"."+name, "."), from)
		}
	}
}

// pathOfQuoted joins the strings in a piece of code.
func pathOfQuoted(code string) (path string) {
	for _, part := range quoted().FindAllStringSubmatch(code, -1) {
		path = filepath.Join(path, part[1])
	}
	return path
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
