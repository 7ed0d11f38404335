package registry

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"mcppol.dev/mcppol/collectors/proc"
)

// manifest is the part of a package.json that says which package and commands a folder holds.
type manifest struct {
	Name, Version string
	Bin           json.RawMessage
}

func readManifest(folder string) manifest {
	var m manifest
	// npm does not take a folder for a package either if it cannot read this.
	text, _ := readOptional(filepath.Join(folder, "package.json"))
	_ = json.Unmarshal([]byte(text), &m)
	return m
}

// checkNotInstalled returns a [LocalError] if npx or bunx would run a copy that is installed in the project or
// globally, in place of the version that was resolved. No registry's digest says anything about such a copy.
func (l *lookup) checkNotInstalled(config npmSettings, resolved string) error {
	if l.Tool != "npm" && l.Tool != "bun" {
		return nil
	}
	// Any version may satisfy a range, but a tag or an exact version only the one that it stands for.
	isRange := !l.Pinned && (l.Version == "" || strings.ContainsAny(l.Version[:1], "0123456789^~<>=*xX"))
	wouldRun := func(m manifest) bool { return m.Name == l.Name && (isRange || m.Version == resolved) }
	isCommand := l.Spec == l.Name && l.Version == "" && l.Options["--package"] == nil

	for _, folder := range upwards(l.path(l.projectPrefix())) {
		modules := filepath.Join(folder, "node_modules")
		own := readManifest(folder)
		if wouldRun(own) || (isCommand && own.hasCommand(l.Name)) {
			return &LocalError{Path: folder}
		}
		// The package's own folder would not do as a pin, since its command is a link in .bin.
		hasCommand := isCommand && exists(filepath.Join(modules, ".bin", l.Name))
		if hasCommand || hasPackage(modules, wouldRun, map[string]bool{}) {
			return &LocalError{Path: modules}
		}
	}

	if command, err := proc.Find(l.Name, l.dir, l.env["PATH"]); err == nil && isCommand && l.Tool == "bun" {
		return &LocalError{Path: command}
	}
	return l.checkNotGlobal(config, wouldRun, isCommand)
}

func (l *lookup) checkNotGlobal(config npmSettings, wouldRun func(manifest) bool, isCommand bool) error {
	prefix := config.text("prefix")
	if prefix == "" || l.Tool != "npm" || l.Options["--package"] != nil {
		return nil
	}
	// Windows has no lib or bin folder under the prefix.
	for _, modules := range []string{"lib/node_modules", "node_modules"} {
		if copied := filepath.Join(prefix, modules, l.Name); wouldRun(readManifest(copied)) {
			return &LocalError{Path: copied}
		}
	}
	for _, command := range []string{filepath.Join(prefix, "bin", l.Name), filepath.Join(prefix, l.Name+".cmd")} {
		if isCommand && exists(command) {
			return &LocalError{Path: command}
		}
	}
	return nil
}

func (m manifest) hasCommand(name string) bool {
	var commands map[string]string
	if json.Unmarshal(m.Bin, &commands) != nil {
		// A lone path is a command with the package's own name.
		return m.Bin != nil && filepath.Base(m.Name) == name
	}
	return commands[name] != ""
}

// hasPackage reports whether a matching package is under node_modules, whatever its folder is called.
func hasPackage(modules string, matches func(manifest) bool, seen map[string]bool) bool {
	resolved, err := filepath.EvalSymlinks(modules)
	if err != nil || seen[resolved] {
		return false
	}
	seen[resolved] = true

	entries, _ := os.ReadDir(modules)
	for _, entry := range entries {
		folder := filepath.Join(modules, entry.Name())
		inside := filepath.Join(folder, "node_modules")
		if strings.HasPrefix(entry.Name(), "@") {
			inside = folder
		}
		if matches(readManifest(folder)) || hasPackage(inside, matches, seen) {
			return true
		}
	}
	return false
}

// projectPrefix returns the folder that npm's --prefix flag makes the project, or "".
// As a variable, the prefix is only that of global packages.
func (l *lookup) projectPrefix() string {
	prefix := l.option("--prefix")
	if !strings.Contains(l.Registry, "file:"+prefix) {
		return ""
	}
	return prefix
}

// checkNoPythonCopy returns a [LocalError] if pipx may run the project's own copy, or uvx one that `uv tool install` left.
func (l *lookup) checkNoPythonCopy() error {
	if own := l.path("__pypackages__"); l.Tool == "pipx" && exists(own) {
		return &LocalError{Path: own}
	}
	// pipx takes the name of a file for a script.
	if script, err := os.Stat(l.path(l.Spec)); err == nil && l.Tool == "pipx" && script.Mode().IsRegular() {
		return &LocalError{Path: l.path(l.Spec)}
	}
	if l.Tool != "uv" || l.Pinned || l.Version == "latest" || l.isOn("--isolated") || l.Options["--with"] != nil {
		return nil
	}
	tool := l.inUserFolder("XDG_DATA_HOME", ".local/share", filepath.Join("uv", "tools", l.Name))
	if tools := l.env["UV_TOOL_DIR"]; tools != "" {
		tool = filepath.Join(l.path(tools), l.Name)
	}
	if exists(tool) {
		return &LocalError{Path: tool}
	}
	return nil
}
