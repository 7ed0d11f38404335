package collectors

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/schemas"
)

// inherited is all of mcppol's environment that a server gets unasked. The second line is for Windows.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "TMPDIR",
	"SYSTEMROOT", "SYSTEMDRIVE", "PATHEXT", "COMSPEC", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP",
}

// expanded returns a launch with its references resolved, having learnt every credential in it.
func (s *source) expanded(written schemas.Launch) (schemas.Launch, error) {
	x := expansion{Entry: s.entry.Entry, redactor: s.redactor}
	launch := schemas.Launch{
		Command: x.text(written.Command),
		Args:    x.list(written.Args),
		Env:     x.values(written.Env),
		EnvFile: x.text(written.EnvFile),
		Dir:     x.text(written.Dir),
		URL:     x.text(written.URL),
		Headers: x.values(written.Headers),
	}
	s.redactor.LearnLaunch(launch)
	return launch, x.err
}

// program returns what a launch says to run, with its whole environment and the absolute path of its command.
func (s *source) program(written schemas.Launch) (proc.Spec, error) {
	launch, err := s.expanded(written)
	if err != nil {
		return proc.Spec{}, err
	}
	dir := s.inDir(launch.Dir)
	if _, err := os.Stat(dir); err != nil {
		return proc.Spec{}, fmt.Errorf("the server's working directory: %w", err)
	}
	env, err := s.environment(launch)
	if err != nil {
		return proc.Spec{}, err
	}
	command, err := proc.Find(launch.Command, dir, env["PATH"])
	if err != nil {
		return proc.Spec{}, fmt.Errorf("the server's command %w", err)
	}
	return proc.Spec{Command: command, Args: launch.Args, Dir: dir, Env: env}, nil
}

// environment layers a server's variables. A later layer wins.
func (s *source) environment(launch schemas.Launch) (map[string]string, error) {
	env := variablesNamed(inherited)
	passed := variablesNamed(s.entry.PassEnv)
	s.redactor.LearnVariables(passed)
	layer(env, passed)
	if launch.EnvFile != "" {
		fromFile, err := s.readEnvFile(s.inDir(launch.EnvFile))
		if err != nil {
			return nil, err
		}
		layer(env, fromFile)
	}
	layer(env, launch.Env)
	return env, nil
}

// layer sets variables. On Windows, Path is PATH, and keeps the name that it has.
func layer(env, over map[string]string) {
	for _, written := range slices.Sorted(maps.Keys(over)) {
		name := written
		for known := range env {
			if runtime.GOOS == "windows" && strings.EqualFold(known, written) {
				name = known
			}
		}
		env[name] = over[written]
	}
}

// variablesNamed returns those of this process's variables that are set.
func variablesNamed(names []string) map[string]string {
	variables := map[string]string{}
	for _, name := range names {
		if value, set := os.LookupEnv(name); set {
			variables[name] = value
		}
	}
	return variables
}

func (s *source) inDir(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return cmp.Or(filepath.Join(s.entry.Dir, path), ".")
}
