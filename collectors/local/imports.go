package local

import (
	"path/filepath"
	"slices"
	"strings"
)

// These find imports as they are usually written. One that is found in a comment only pins a file too many.
var (
	javaScriptImport = pattern(`(?:\brequire\s*\(|\bimport\s*\(?|\bfrom)\s*["'\x60](\.\.?(?:/[^"'\x60\n]*)?)["'\x60]`)
	pythonImport     = pattern(`(?m)^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+))`)
	goModule         = pattern(`(?m)^module[ \t]+(\S+)`)
	goImport         = pattern(`"([\w./~-]+)"`)
)

// followImports adds the local files that a script imports, wherever they stand.
func (f *Finder) followImports(path string, p place) {
	if f.scanned[path] {
		return
	}
	f.scanned[path] = true
	switch languageOf(path) {
	case javaScript:
		f.followJavaScript(path, p)
	case python:
		f.followPython(path, p)
	case golang:
		f.followGo(path, p)
	case nil:
		if language := languageOfScript(path); language == javaScript {
			f.followJavaScript(path, p)
		} else if language == python {
			f.followPython(path, p)
		}
	}
}

func (f *Finder) addImport(path string, p place) {
	if !isDependency(path) || !f.addInstalled(path, p) {
		f.add(path, p)
		f.followImports(path, p)
	}
}

func (f *Finder) followJavaScript(path string, p place) {
	for _, found := range javaScriptImport().FindAllStringSubmatch(read(path), -1) {
		if imported := resolveImport(filepath.Join(filepath.Dir(path), found[1])); imported != "" {
			f.addImport(imported, p)
		}
	}
}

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

func (f *Finder) followPython(path string, p place) {
	for _, found := range pythonImport().FindAllStringSubmatch(read(path), -1) {
		for module := range strings.SplitSeq(found[1]+found[2], ",") {
			name, _, _ := strings.Cut(strings.TrimSpace(module), " ")
			f.addModule(name, p)
		}
	}
}

// addModule adds the whole top package of a Python module, if that is a local one.
func (f *Finder) addModule(module string, p place) {
	top, _, _ := strings.Cut(module, ".")
	for _, folder := range p.modules {
		path := filepath.Join(folder, top)
		scripts, _ := filepath.Glob(filepath.Join(path, "*.py"))
		switch {
		case top == "":
		case isFile(path + ".py"):
			f.addImport(path+".py", p)
		case scripts != nil:
			f.addFolder(path, p)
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
