package packages

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"deps.dev/util/semver"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/collectors/tree"
)

// Copy is the error which says that the runner would run code from this machine, and fetch nothing. No registry's digest covers that.
type Copy struct {
	// Path is the package's folder, or its file.
	Path string
	// Program, if it is known, starts the copy without the runner.
	Program Program
	// IsGlobal marks a copy that the user has installed, and that no project accounts for.
	IsGlobal bool
	// Floats marks one whose dependencies are chosen as it starts.
	Floats bool
}

func (c *Copy) Error() string {
	return fmt.Sprintf("it is run from %s, and not from a registry; remove that copy, ask for @latest, or name the path in pin", c.Path)
}

func readManifest(folder string) gjson.Result {
	// npm does not take a folder for a package either if it cannot read this.
	text, _ := readOptional(filepath.Join(folder, "package.json"))
	return gjson.Parse(text)
}

// takes reports whether npx would take an installed package for the one that is asked for.
// A tag is only satisfied by the version that it has been resolved to.
func takes(fetch runner.Fetch, manifest gjson.Result, resolved string) bool {
	if manifest.Get("name").Str != fetch.Name {
		return false
	}
	version := manifest.Get("version").Str
	allowed, err := semver.NPM.ParseConstraint(fetch.Version)
	return fetch.Version == "" || resolved != "" && version == resolved || err == nil && allowed.Match(version)
}

// isBareCommand reports whether the runner first looks for a command of the package's name.
func (t *tool) isBareCommand() bool {
	return t.Spec == t.Name && t.Version == "" && t.Options["--package"] == nil
}

// checkNotInProject returns a [Copy] if npx or bunx would run the project's own package, or one in its node_modules.
func (t *tool) checkNotInProject(resolved string) error {
	if t.Tool != "npm" && t.Tool != "bun" {
		return nil
	}
	for _, folder := range tree.Upwards(t.path(t.projectPrefix())) {
		own := readManifest(folder)
		// The project is no download, so it never stands for a tag.
		if takes(t.Fetch, own, "") || t.isBareCommand() && own.Get("bin").Map()[t.Name].Exists() {
			return &Copy{Path: folder}
		}
		if err := t.checkNotInModules(filepath.Join(folder, "node_modules"), resolved); err != nil {
			return err
		}
	}
	if command, err := proc.Find(t.Name, t.dir, t.env["PATH"]); err == nil && t.isBareCommand() && t.Tool == "bun" {
		return &Copy{Path: command, IsGlobal: true}
	}
	return nil
}

func (t *tool) checkNotInModules(modules, resolved string) error {
	commands := filepath.Join(modules, ".bin")
	if command := filepath.Join(commands, t.Name); t.isBareCommand() && exists(command) {
		program, err := t.program(commands, t.Name)
		return firstError(err, &Copy{Path: command, Program: program})
	}
	var folders []string
	for _, fetch := range t.Fetches {
		matches := func(manifest gjson.Result) bool { return takes(fetch, manifest, resolved) }
		if folder := findPackage(modules, matches, map[string]bool{}); folder != "" {
			folders = append(folders, folder)
		}
	}
	switch len(folders) {
	case 0:
		return nil
	case len(t.Fetches):
		command, _ := chooseCommand(readManifest(folders[0]).Get("bin"), t.Name) // The call may name one itself.
		program, err := t.program(commands, command)
		return firstError(err, &Copy{Path: folders[0], Program: program})
	}
	return errors.New("only some of its packages are in " + modules + "; install them all there, or none")
}

func firstError(err error, otherwise *Copy) error {
	if err != nil {
		return err
	}
	return otherwise
}

// findPackage returns the folder of a matching package under node_modules, whatever that is called, or "".
func findPackage(modules string, matches func(manifest gjson.Result) bool, seen map[string]bool) string {
	resolved, err := filepath.EvalSymlinks(modules)
	if err != nil || seen[resolved] {
		return ""
	}
	seen[resolved] = true

	entries, _ := os.ReadDir(modules)
	for _, entry := range entries {
		folder := filepath.Join(modules, entry.Name())
		inside := filepath.Join(folder, "node_modules")
		if strings.HasPrefix(entry.Name(), "@") {
			inside = folder
		}
		if matches(readManifest(folder)) {
			return folder
		}
		if found := findPackage(inside, matches, seen); found != "" {
			return found
		}
	}
	return ""
}

// checkNotGlobal returns a [Copy] if npx would run one that `npm install --global` left.
func (n *npm) checkNotGlobal(resolved string) error {
	prefix := n.settings.Get("prefix").Str
	if prefix == "" || n.Tool != "npm" || n.Options["--package"] != nil {
		return nil
	}
	// Windows has no lib or bin folder under the prefix.
	for _, modules := range []string{"lib/node_modules", "node_modules"} {
		if copied := filepath.Join(prefix, modules, n.Name); takes(n.Fetch, readManifest(copied), resolved) {
			return &Copy{Path: copied, IsGlobal: true}
		}
	}
	for _, command := range []string{filepath.Join(prefix, "bin", n.Name), filepath.Join(prefix, n.Name+".cmd")} {
		if n.isBareCommand() && exists(command) {
			return &Copy{Path: command, IsGlobal: true}
		}
	}
	return nil
}

// checkNoPythonCopy returns a [Copy] if pipx may run the project's own copy, or uvx one that `uv tool install` left.
func (t *tool) checkNoPythonCopy() error {
	if own := t.path("__pypackages__"); t.Tool == "pipx" && exists(own) {
		return &Copy{Path: own, IsGlobal: true}
	}
	// pipx takes the name of a file for a script.
	if script, err := os.Stat(t.path(t.Spec)); err == nil && t.Tool == "pipx" && script.Mode().IsRegular() {
		return &Copy{Path: t.path(t.Spec), Floats: true}
	}
	if t.Tool != "uv" || t.Version == "latest" || t.isOn("--isolated") || t.Options["--with"] != nil {
		return nil
	}
	installed := t.inUserFolder("XDG_DATA_HOME", ".local/share", filepath.Join("uv", "tools", t.Name))
	if tools := t.env["UV_TOOL_DIR"]; tools != "" {
		installed = filepath.Join(t.path(tools), t.Name)
	}
	version := "*"
	if t.Pinned {
		version = t.Version
	}
	// Windows has no folder for the version of Python.
	for _, packages := range []string{"lib/*/site-packages", "Lib/site-packages"} {
		if found, _ := filepath.Glob(filepath.Join(installed, packages, strings.ReplaceAll(t.Name, "-", "_")+"-"+version+".dist-info")); found != nil {
			return &Copy{Path: installed, IsGlobal: true}
		}
	}
	return nil
}
