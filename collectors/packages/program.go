package packages

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/collectors/tree"
	"mcppol.dev/mcppol/schemas"
)

// Program is what a runner would start, once it has its packages.
type Program struct {
	// Line takes the place of the runner, its flags and its packages.
	Line []string
	// Env holds the variables that the runner would set, and EnvFiles names those from which it would read more.
	Env      map[string]string
	EnvFiles []string
	// Dir is the folder to which the runner would change, or "".
	Dir string
	// Folder holds all of the code, if that is in the store.
	Folder string
	// Interpreter is the Python to which its virtual environment leads.
	Interpreter string
}

// These are Python's name for this system, the folder of a virtual environment's commands, and how npm runs a command line.
var pythonPlatform, pythonCommands, npmShell = func() (string, string, []string) {
	if runtime.GOOS == "windows" {
		return "win32", "Scripts", []string{"cmd", "/d", "/s", "/c"}
	}
	return runtime.GOOS, "bin", []string{"sh", "-c"}
}()

// commandsIn returns the folder of an installed tree's commands.
func (t *tool) commandsIn(folder string) string {
	if t.Ecosystem == runner.NPM {
		return filepath.Join(folder, "node_modules", ".bin")
	}
	return filepath.Join(folder, "venv", pythonCommands)
}

func (t *tool) installedProgram(tree schemas.Tree, folder string) (program Program, err error) {
	command := t.Executable
	if t.Ecosystem == runner.NPM && t.Command == "" {
		if command, err = defaultCommand(tree, t.Fetch); err != nil {
			return Program{}, err
		}
	}
	program, err = t.program(t.commandsIn(folder), command)
	program.Folder = folder
	if t.Ecosystem == runner.PyPI {
		program.Interpreter, _ = os.Readlink(filepath.Join(t.commandsIn(folder), "python")) // It is no link on Windows.
	}
	return program, err
}

// program returns what the call starts from a folder of commands: whatever it names itself, or else the given one.
func (t *tool) program(commands, byDefault string) (Program, error) {
	folders := []string{commands, t.Launched.Env["PATH"]}
	program := Program{Env: map[string]string{}}
	if t.Ecosystem == runner.NPM {
		// npx puts these before the system's, where a project could replace `node` itself.
		for _, folder := range tree.Upwards(t.dir) {
			if local := filepath.Join(folder, "node_modules", ".bin"); isFolder(local) {
				folders = append(folders, local)
			}
		}
		program.Env["INIT_CWD"] = t.dir
	}
	program.Env["PATH"] = strings.Join(folders, string(filepath.ListSeparator))
	if options := t.option("--node-options"); options != "" {
		program.Env["NODE_OPTIONS"] = options
	}
	for _, file := range t.Options["--env-file"] {
		program.EnvFiles = append(program.EnvFiles, t.path(t.expand(file)))
	}
	if t.option("--directory") != "" {
		if t.Dir != "" {
			return Program{}, errors.New("both `cd` and --directory choose its folder; keep one")
		}
		program.Dir = t.dir
	}

	name, path, args := cmp.Or(t.Command, byDefault), commands, []string(nil)
	if t.Command != "" {
		path = program.Env["PATH"]
	}
	if t.option("--call") != "" {
		name, args = npmShell[0], append(append(args, npmShell[1:]...), t.Command)
	} else if t.Ecosystem == runner.PyPI {
		// uvx takes a version here too.
		name, _, _ = strings.Cut(name, "@")
	}
	command, err := proc.Find(name, t.dir, path)
	if err != nil {
		return Program{}, fmt.Errorf("%s has no command %q", t.Name, name)
	}
	program.Line = append([]string{command}, args...)
	return program, nil
}
