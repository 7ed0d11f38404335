// Package local finds the code on this machine that a command line would run: its scripts and commands, the
// folders of their own that hold them, what they import, and the lock files of their dependencies. It runs nothing.
//
// This file reads the command line, languages.go knows each language's files, and folders.go decides which folders count.
// npm.go and python.go read their projects, shell.go reads scripts, and imports.go follows imports.
// shadows.go finds what stands in for other people's modules, and committed.go the dependencies that git tracks.
package local

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/git"
	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/schemas"
)

// Finder gathers the code of one entry. Every path is absolute.
type Finder struct {
	// Config is the file that has the entry. A folder that holds it is a project, and no server's own.
	Config string
	// Env holds the variables of the command line.
	Env map[string]string

	// Found are files, and folders that count but for what [Finder.LeavesOut].
	Found []Found
	// Scripts holds the text of each script of a package.json that is run. Their paths end in "#" and the script's name.
	Scripts map[Found]string
	// Floating says why some dependencies are only chosen at the start, and Fetching why other code is.
	Floating, Fetching []string

	// data holds the files that the server is given, and that are no code.
	data map[string]bool
	// scanned holds the files whose imports have been followed.
	scanned map[string]bool
}

// Found is a file or a folder of code.
type Found struct {
	Path string
	// IsFixed marks one that the entry reaches by an absolute path, and not from its own folder.
	IsFixed bool
}

// place is where a command runs, and how the path that is being followed was reached.
type place struct {
	dir     string
	isFixed bool
	env     map[string]string
	// modules are the folders in which Python looks for one.
	modules []string
	// firstModules is the one of them that comes before Python's own: the script's folder, or else the working directory.
	firstModules string
	// script is the folder of the shell's script that is being read, or "".
	script string
}

// at returns a word's path, and the place from which to go on.
func (p place) at(word string) (string, place) {
	if inside, isOwn := strings.CutPrefix(word, ownFolderMark); isOwn && p.script != "" {
		return filepath.Join(p.script, inside), p
	}
	// What a script takes from the machine, such as ~/.nvm/nvm.sh, differs from one to the next.
	if p.script != "" && filepath.IsAbs(word) {
		return filepath.Join(p.script, nowhere), p
	}
	if filepath.IsAbs(word) {
		p.isFixed = true
		return filepath.Clean(word), p
	}
	return filepath.Join(p.dir, word), p
}

// AddLine adds the code of a command line that is started in a folder.
func (f *Finder) AddLine(line []string, dir Found) {
	f.addLine(line, place{dir: dir.Path, isFixed: dir.IsFixed})
}

func (f *Finder) addLine(line []string, start place) {
	if f.data == nil {
		f.data, f.scanned, f.Scripts = map[string]bool{}, map[string]bool{}, map[Found]string{}
	}
	for _, value := range f.Env {
		f.noteData(value, start)
	}
	for _, command := range runner.Commands(line) {
		p := start
		p.env = map[string]string{}
		maps.Copy(p.env, f.Env)
		for _, name := range slices.Sorted(maps.Keys(command.Env)) {
			p.env[name] = p.expand(command.Env[name])
		}
		p = p.in(p.expand(command.Dir))
		words := make([]string, len(command.Words))
		for i, word := range command.Words {
			words[i] = p.expand(word)
			path, _ := p.at(words[i])
			isScript := languageOf(word) != nil && (!strings.Contains(word, " ") || strings.HasPrefix(word, "$("))
			if isScript && strings.ContainsAny(command.Dir+word, "$`") && !isFile(path) {
				f.Fetching = append(f.Fetching, "which file is meant by "+word+" is only known when it starts")
			}
		}
		f.addCommand(words, p)
		// These can load scripts before any other.
		f.addOperand([]string{p.env["BASH_ENV"]}, p)
		f.addPreloads(p.env["NODE_OPTIONS"], p)
	}
}

func (f *Finder) addPreloads(nodeOptions string, p place) {
	for option := range strings.FieldsSeq(nodeOptions) {
		f.addOperand([]string{option[strings.Index(option, "=")+1:]}, p)
	}
}

// expand fills in a word as a shell would, as far as that needs no program.
func (p place) expand(word string) string {
	// These are written from the working directory, so that what they lead to has the same name in every checkout.
	word = asWorkingDirectory.Replace(word)
	if strings.Contains(word, topOfCheckout) {
		top, _ := filepath.Rel(p.dir, git.Root(p.dir))
		word = strings.ReplaceAll(word, topOfCheckout, cmp.Or(top, "$(git)"))
	}
	return runner.Expand(word, p.env)
}

const topOfCheckout = "$(git rev-parse --show-toplevel)"

var asWorkingDirectory = strings.NewReplacer("$(pwd)", ".", "${PWD}", ".", "$PWD", ".")

// AddPackage adds a package that a runner finds on this machine.
func (f *Finder) AddPackage(found Found) {
	if !isFolder(found.Path) {
		f.addScript(found.Path, place{isFixed: found.IsFixed})
		return
	}
	f.addProject(found.Path, place{dir: found.Path, isFixed: found.IsFixed})
}

func (p place) in(dir string) place {
	dir, p = p.at(dir)
	p.dir = dir
	return p
}

func (f *Finder) addCommand(words []string, p place) {
	program, args := runner.ProgramName(words[0]), words[1:]
	if dir := flagValue(args, folderFlags[program]...); dir != "" {
		p = p.in(dir)
	}
	p.firstModules = p.dir
	for _, folder := range append(filepath.SplitList(p.env["PYTHONPATH"]), ".", "src") {
		path, _ := p.at(folder)
		p.modules = append(p.modules, path)
	}
	if command, _ := p.at(words[0]); strings.ContainsAny(words[0], `/\`) {
		p.modules = append(p.modules, f.modulesOfEnvironment(installedIn(command))...)
	}
	f.addProgram(words[0], p)
	f.addArguments(args, p)
	switch {
	case slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, program) && f.addPackageScript(program, args, p):
	case slices.Contains([]string{"uv", "poetry", "pdm", "pipenv"}, program) && slices.Contains(args, "run"):
		f.addPythonRun(program, args[slices.Index(args, "run")+1:], p)
	case program == "cargo" && slices.Contains(args, "run"):
		f.addProject(p.dir, p)
	case taskFiles[program] != nil:
		f.addTaskFiles(taskFiles[program], p)
	case isInterpreter(program):
		f.addOperand(args, p)
	default:
		f.addWrapped(args, p)
	}
}

// addWrapped adds the command that a program such as timeout or cross-env is given.
func (f *Finder) addWrapped(args []string, p place) {
	for i, arg := range args {
		if program := runner.ProgramName(arg); program != "." && (isInterpreter(program) || tool().MatchString(program)) {
			f.addCommand(args[i:], p)
			return
		}
	}
}

// addTaskFiles adds the nearest, with every script that they name, since which of those a task runs is for its program to say.
func (f *Finder) addTaskFiles(names []string, p place) {
	f.addLockFiles(names, p.dir, p)
	for _, name := range names {
		if folder := f.nearest(p.dir, name); folder != "" {
			f.addNamedScripts(filepath.Join(folder, name), p)
		}
	}
}

// taskFiles are those from which a program takes the commands that it runs.
var taskFiles = map[string][]string{"make": {"GNUmakefile", "Makefile"}, "just": {"justfile", "Justfile"}, "task": {"Taskfile.yml", "Taskfile.yaml"}}

// folderFlags are those with which a program goes to another project.
var folderFlags = map[string][]string{
	"uv": {"--directory", "--project"}, "poetry": {"--directory", "-C"}, "go": {"-C"},
	"npm": {"--prefix", "-C"}, "pnpm": {"--dir", "-C"}, "yarn": {"--cwd"}, "bun": {"--cwd"},
}

// flagValue returns that of the first of some flags that is given, or "".
func flagValue(args []string, flags ...string) string {
	for i, arg := range args {
		name, value, isAttached := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(flags, name):
		case isAttached:
			return value
		case i+1 < len(args):
			return args[i+1]
		}
	}
	return ""
}

// addProgram adds a command that is named by its path, or that a PATH which leads into the project finds.
// One that is installed on the machine differs from one machine to the next.
func (f *Finder) addProgram(command string, p place) {
	path, from := p.at(command)
	if !strings.ContainsAny(command, `/\`) {
		var err error
		path, err = proc.Find(command, p.dir, f.Env["PATH"])
		isInProject := slices.ContainsFunc(filepath.SplitList(f.Env["PATH"]), func(folder string) bool {
			return !filepath.IsAbs(folder) && filepath.Join(p.dir, folder) == filepath.Dir(path)
		})
		if err != nil || !isInProject {
			return
		}
	}
	name := runner.ProgramName(command)
	isInstalled := isInterpreter(name) || tool().MatchString(name) || systemFolder().MatchString(filepath.ToSlash(path))
	// In the project, a program that has an interpreter's name may be anything.
	if isFile(path) && (!isInstalled || !from.isFixed && !isDependency(path)) {
		f.addScript(path, from)
	}
}

// addArguments adds each that is a script, whichever program it is given to.
func (f *Finder) addArguments(args []string, p place) {
	for _, arg := range args {
		if _, value, isAttached := strings.Cut(arg, "="); isAttached && strings.HasPrefix(arg, "-") {
			arg = value
		}
		// Some servers are named as server.py:app.
		path, from := p.at(objectSuffix().ReplaceAllString(strings.TrimPrefix(arg, "file://"), "$1"))
		if languageOf(path) != nil && isFile(path) {
			f.addScript(path, from)
		} else {
			f.noteData(arg, p)
		}
	}
}

var objectSuffix = lazy.Regexp(`(\.py):\w+$`)

func (f *Finder) noteData(word string, p place) {
	if path, _ := p.at(word); word != "" && languageOf(path) == nil {
		f.data[path] = true
	}
}

// addOperand adds what an interpreter is told to run, which need not look like a script.
func (f *Finder) addOperand(args []string, p place) {
	for i, arg := range args {
		path, from := p.at(arg)
		previous := args[max(0, i-1)]
		switch {
		case arg == "-m" && i+1 < len(args):
			f.addPythonProject(p.dir, p)
			f.addModule(args[i+1], p)
		case slices.Contains([]string{"-c", "-e", "--eval", "-p"}, arg) && i+1 < len(args):
			// The code is in the entry itself.
			f.followJavaScript(args[i+1], p.dir, p)
			f.followPython(args[i+1], p.dir, p)
		case strings.HasPrefix(arg, "-"), arg == "", slices.Contains(dataFlags, previous):
			continue
		case isFile(path):
			f.addScript(path, from)
		case isFile(path + ".js"):
			f.addScript(path+".js", from)
		case isFolder(path):
			f.addProject(path, from)
		default:
			// It may be a subcommand, or a flag's value.
			continue
		}
		if !slices.Contains(loadingFlags, previous) {
			return
		}
	}
}

// An interpreter's own flags may be followed by a path. With the second kind that is code, and the script is still to come.
var (
	dataFlags    = []string{"--env-file", "--directory", "--cwd", "-C", "--config", "--cert"}
	loadingFlags = []string{"-r", "--require", "--import", "--loader", "-I", "-cp", "-classpath"}
)

// addScript adds a file of code, with all that belongs to it.
func (f *Finder) addScript(path string, p place) {
	if isDependency(path) && f.addInstalled(path, p) {
		return
	}
	f.add(path, p)
	delete(f.data, path)
	p.script = ""
	language := languageOfScript(path)
	if language == nil {
		return
	}
	// A script runs from where it really is.
	if target, err := os.Readlink(path); err == nil {
		from := p
		from.dir = filepath.Dir(path)
		path, from = from.at(target)
		p.isFixed = from.isFixed
	}
	if shebang, _, _ := strings.Cut(read(path), "\n"); strings.HasPrefix(shebang, "#!") && strings.Contains(shebang, "uv run") {
		f.addInlineDependencies(path, p)
	}
	p.modules, p.firstModules = append([]string{filepath.Dir(path)}, p.modules...), filepath.Dir(path)
	if folder := f.ownFolder(filepath.Dir(path)); folder != "" {
		f.addFolder(folder, p)
	}
	f.followImports(path, p)
	// The other shell scripts of its folder are pinned, but it need not run them.
	if language == shell && f.isNew(path+" as a command") {
		f.followShell(path, p)
	}
	f.addLockFiles(language.lockFiles, filepath.Dir(path), p)
}

// isNew reports whether something has yet to be scanned, and notes that it now is.
func (f *Finder) isNew(key string) bool {
	wasScanned := f.scanned[key]
	f.scanned[key] = true
	return !wasScanned
}

func (f *Finder) add(path string, p place) {
	if !slices.ContainsFunc(f.Found, func(found Found) bool { return found.Path == path }) {
		f.Found = append(f.Found, Found{Path: path, IsFixed: p.isFixed})
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// read returns "" for what is not a file of text. Taking its digest reports one that cannot be read.
func read(path string) string {
	if !isFile(path) {
		return ""
	}
	file, err := os.Open(path) //nolint:gosec // The entry names it.
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := schemas.ReadText(path, file)
	return string(text)
}
