package local

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/collectors/runner"
)

// addPackageScript adds the script that `npm run` or its like starts, and reports whether the arguments name one.
func (f *Finder) addPackageScript(manager string, args []string, p place) bool {
	folder := f.nearest(p.dir, "package.json")
	manifest := filepath.Join(folder, "package.json")
	scripts := gjson.Get(read(manifest), "scripts").Map()
	i := slices.IndexFunc(args, func(arg string) bool { return scripts[arg].Exists() })
	if folder == "" || slices.ContainsFunc(args, func(arg string) bool { return arg == "dlx" || arg == "x" }) || manager == "npm" && slices.Contains(args, "exec") {
		return false
	}
	f.addCodeOfSettings(folder, p)
	// After a script's name, such a word is that script's own argument.
	verb := slices.IndexFunc(args, func(arg string) bool { return slices.Contains([]string{"install", "i", "ci"}, arg) })
	if verb >= 0 && (i < 0 || verb <= i) && !slices.Contains(args[:verb], "run") {
		f.addInstall(manager+" "+args[verb], manifest, p)
		if i < 0 {
			return true
		}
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
	f.addScriptsCalled(args[i], manifest, p)
	f.addLockFiles(javaScript.lockFiles, folder, p)
	return true
}

// addInstall adds what a command such as `npm install` goes by. That brings the lock file up to date with the manifest, and runs the project's own hooks.
func (f *Finder) addInstall(command, manifest string, p place) {
	f.add(manifest, p)
	if !f.addLockFiles(javaScript.lockFiles, filepath.Dir(manifest), p) {
		f.Floating = append(f.Floating, command+" chooses dependencies as it starts; commit a lock file")
	}
	f.addScriptsCalled("install", manifest, p)
	f.addScriptsCalled("prepare", manifest, p)
}

// addScriptsCalled adds a script of a package.json, and those that run before and after it.
func (f *Finder) addScriptsCalled(script, manifest string, p place) {
	scripts := gjson.Get(read(manifest), "scripts").Map()
	for _, name := range []string{"pre" + script, script, "post" + script} {
		found := Found{Path: manifest + "#" + name, IsFixed: p.isFixed}
		if _, seen := f.Scripts[found]; seen || !scripts[name].Exists() {
			continue
		}
		f.Scripts[found] = scripts[name].Str
		f.AddShellLine(scripts[name].Str, Found{Path: filepath.Dir(manifest), IsFixed: p.isFixed})
	}
}

var settingWithCode = lazy.Regexp(`(?mi)^[ \t]*(node[-_]options|script-shell)[ \t]*=(.*)`)

// addCodeOfSettings adds those of a project's .npmrc that run something with each script. The rest of it may hold a token.
func (f *Finder) addCodeOfSettings(project string, p place) {
	folder := f.nearest(project, ".npmrc")
	if folder == "" || folder == f.Env["HOME"] {
		return
	}
	p.dir = project
	for _, setting := range settingWithCode().FindAllStringSubmatch(read(filepath.Join(folder, ".npmrc")), -1) {
		value := strings.Trim(setting[2], " \t\r\"'")
		f.Scripts[Found{Path: filepath.Join(folder, ".npmrc#"+setting[1]), IsFixed: p.isFixed}] = value
		if strings.EqualFold(setting[1], "script-shell") {
			f.addProgram(value, p)
		} else {
			f.addPreloads(value, p)
		}
	}
}

func isWorkspaceFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return slices.Contains([]string{"--workspace", "-w", "--filter", "-F", "workspace"}, name)
}

// AddShellLine adds the code of a command line that another program hands to a shell.
func (f *Finder) AddShellLine(text string, dir Found) {
	f.AddLine([]string{"sh", "-c", text}, dir)
	f.noteFetches(text, "a script that it runs", dir)
}

// noteFetches notes each package that a shell's script fetches, since no approved one can be put in its place there.
func (f *Finder) noteFetches(script, called string, dir Found) {
	// The first command is the shell itself, in whose comments and messages a runner may be mentioned.
	var fetches []runner.Fetch
	for _, command := range runner.Commands([]string{"sh", "-c", script})[1:] {
		fetches = append(fetches, runner.Find(command.Words, nil)...)
	}
	for _, fetch := range fetches {
		isInstalled := fetch.Ecosystem == runner.NPM && f.nearest(dir.Path, filepath.Join("node_modules", ".bin", fetch.Spec)) != ""
		if isInstalled {
			f.addLockFiles(javaScript.lockFiles, dir.Path, place{isFixed: dir.IsFixed})
		} else {
			f.Fetching = append(f.Fetching, called+" fetches "+cmp.Or(fetch.Spec, "code")+"; put that command in the entry")
			return
		}
	}
}

// addLinked adds what a path in node_modules leads to, if that is a workspace or another local folder, and reports whether it is.
func (f *Finder) addLinked(path string, p place) bool {
	project := filepath.Dir(installedIn(path))
	realProject, projectErr := filepath.EvalSymlinks(project)
	target, err := filepath.EvalSymlinks(path)
	if projectErr != nil || err != nil || isDependency(target) {
		return false
	}
	inside, _ := filepath.Rel(realProject, target) // Both are absolute.
	if target = filepath.Join(project, inside); isFolder(target) {
		f.addProject(target, p)
	} else {
		f.addScript(target, p)
	}
	return true
}
