package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/proc"
)

// interpreters are shown for every server, since a shell script or a package runner may start one by name.
var interpreters = []string{"node", "python3", "python", "uv"}

// installations lists, by the name of a command's folder, the neighbours of that folder that the command needs.
// The folder above is not shown whole: ~/.local and ~/.cargo hold credentials too.
var installations = map[string][]string{
	"bin":   {"bin", "lib", "lib64", "libexec", "conf", "pyvenv.cfg", "ssl/cacert.pem", "ssl/cert.pem"},
	"shims": {"shims", "bin", "libexec", "plugins", "pyenv.d", "rbenv.d", "version", "versions"},
}

var scriptExtensions = []string{".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".py", ".pyz", ".rb", ".php", ".pl", ".sh", ".jar"}

// packageMarkers are found in the top folder of a script's package.
var packageMarkers = []string{"package.json", "deno.json", "pyproject.toml", "setup.py", "requirements.txt", "Gemfile", "composer.json"}

// programFiles finds the files that make up one program.
type programFiles struct {
	*layout
	program   proc.Spec
	installed []string
	seen      map[string]bool
}

// addProgram shows a program's command, its scripts and their interpreters. No other
// argument opens anything: a server that is given the path of a key does not get the key.
func (l *layout) addProgram(program proc.Spec, needs Needs) {
	p := programFiles{layout: l, program: program, installed: needs.Installed, seen: map[string]bool{}}
	p.addCommand(program.Command)
	for _, name := range slices.Concat(interpreters, needs.Commands) {
		p.addCommand(name)
	}
	for _, fetch := range fetches(program) {
		p.addCommand(fetch.Program)
	}
	if isShell(program.Command) || filepath.Base(program.Command) == "env" {
		p.addCommandsIn(strings.Join(program.Args, " "))
	}
	for _, arg := range program.Args {
		path := inFolder(program.Dir, arg)
		if exists(path) && isScript(realPath(path)) {
			p.addFile(path)
		}
	}
	l.addNamedByVariables(program)
}

func (p programFiles) addCommand(name string) {
	if path, err := proc.Find(name, p.program.Dir, p.program.Env["PATH"]); err == nil {
		p.addFile(path)
	}
}

// addFile shows an executable or a script, with what it needs to run.
func (p programFiles) addFile(path string) {
	target, links, err := follow(path)
	if err != nil || p.seen[path] || slices.ContainsFunc(p.installed, func(folder string) bool { return within(path, folder) }) {
		return
	}
	p.seen[path] = true
	p.show(path)

	// A link may belong to an installation of its own, as the python of a virtual environment does.
	for _, step := range append(links, mount{Path: target}) {
		p.addInstallation(filepath.Dir(step.Path))
	}
	if isScript(target) {
		p.addPackage(filepath.Dir(target))
	}
	for _, name := range interpretersOf(target) {
		p.addCommand(name)
	}
	if filepath.Ext(target) == ".sh" || slices.ContainsFunc(interpretersOf(target), isShell) {
		p.addCommandsIn(startOf(target, maxShellScript))
	}
}

func isShell(command string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, filepath.Base(command))
}

var shellWord = regexp.MustCompile(`[\w./+-]+`)

// addCommandsIn shows the commands that a shell script may start. It errs towards yes, but shows nothing that is not executable.
func (p programFiles) addCommandsIn(script string) {
	words := shellWord.FindAllString(script, -1)
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		if path, err := proc.Find(word, p.program.Dir, p.program.Env["PATH"]); err == nil && (isScript(realPath(path)) || startOf(path, 4) == "\x7fELF") {
			p.addFile(path)
		}
	}
}

func (p programFiles) addInstallation(commands string) {
	prefix := filepath.Dir(commands)
	if p.isPrivate(prefix) {
		return
	}
	for _, name := range installations[filepath.Base(commands)] {
		p.showNamesake(filepath.Join(prefix, name))
	}
	if exists(filepath.Join(prefix, "pyvenv.cfg")) {
		p.addCommand(filepath.Join(commands, "python"))
	}
}

// addPackage shows the package that holds a folder, and every node_modules in which Node would look from there.
func (p programFiles) addPackage(folder string) {
	found := false
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		p.showNamesake(filepath.Join(folder, "node_modules"))
		if !found && isPackage(folder) {
			found = true
			if !p.isPrivate(folder) {
				p.addProject(folder)
			}
		}
	}
}

// showNamesake shows a path unless it is a link out of its folder to something of another name.
// Otherwise a checkout could open ~/.ssh by holding a link to it called node_modules.
func (p programFiles) showNamesake(path string) {
	target := realPath(path)
	if filepath.Base(target) == filepath.Base(path) || within(target, filepath.Dir(path)) {
		p.show(path)
	}
}

func isPackage(folder string) bool {
	return slices.ContainsFunc(packageMarkers, func(name string) bool { return exists(filepath.Join(folder, name)) })
}

func isScript(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	return slices.Contains(scriptExtensions, filepath.Ext(path)) || len(interpretersOf(path)) > 0
}

const (
	// maxShebang is how much of a script's first line Linux reads.
	maxShebang = 256
	// maxShellScript is how much of a wrapper is searched for commands.
	maxShellScript = 8 << 10
)

// interpretersOf returns the commands that a file's #! line starts.
func interpretersOf(path string) []string {
	line, _, _ := strings.Cut(startOf(path, maxShebang), "\n")
	return parseShebang(line)
}

func startOf(path string, size int64) string {
	file, err := os.Open(path) //nolint:gosec // The launch names the file.
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, size)) // What cannot be read names nothing.
	return string(start)
}

func parseShebang(line string) []string {
	command, isShebang := strings.CutPrefix(line, "#!")
	words := strings.Fields(command)
	if !isShebang || len(words) == 0 {
		return nil
	}
	if filepath.Base(words[0]) == "env" {
		for _, word := range words[1:] {
			if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
				return []string{words[0], word}
			}
		}
	}
	return words[:1]
}
