package packages

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
)

// tool runs an ecosystem's own programs for a call, in the runner's folder. Its Fetch is the call's first.
type tool struct {
	Call
	runner.Fetch
	// env holds the variables of those programs, which are not the server's.
	env map[string]string
	dir string
}

func (c Call) newTool() *tool {
	t := &tool{Call: c, Fetch: c.Fetches[0]}
	t.dir, _ = filepath.Abs(c.Launched.Dir)
	t.dir = t.path(t.expand(t.Dir))
	t.dir = t.path(t.option("--directory"))
	t.env = t.environment()
	return t
}

// expand fills in variables as the shell around the runner would.
func (t *tool) expand(text string) string { return runner.Expand(text, t.Launched.Env) }

// path makes a path that the runner is given absolute.
func (t *tool) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(t.dir, name)
}

// option returns the last value of a flag, or "".
func (t *tool) option(name string) string {
	values := t.Options[name]
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

func (t *tool) isOn(name string) bool {
	switch strings.ToLower(t.option(name)) {
	case "", "0", "false", "no", "off":
		return false
	}
	return true
}

// inHome returns a path in the runner's home folder, or "" if it has none.
func (t *tool) inHome(path string) string {
	for _, variable := range []string{"HOME", "USERPROFILE"} {
		if t.env[variable] != "" {
			return filepath.Join(t.env[variable], path)
		}
	}
	return ""
}

// inUserFolder returns a path in the folder that a variable such as XDG_CONFIG_HOME names, or else in its usual place.
func (t *tool) inUserFolder(variable, usual, path string) string {
	for _, folder := range []string{t.env[variable], t.env["APPDATA"]} {
		if folder != "" {
			return filepath.Join(folder, path)
		}
	}
	return t.inHome(filepath.Join(usual, path))
}

// find returns the path of a program, preferring the one that is installed beside the runner.
func (t *tool) find(name string) (string, error) {
	path := t.env["PATH"]
	if runner, err := proc.Find(t.Program, t.dir, path); err == nil {
		path = filepath.Dir(runner) + string(filepath.ListSeparator) + path
	}
	return proc.Find(name, t.dir, path)
}

// progressEvery is how often a download that goes on says so.
const progressEvery = 10 * time.Second

// download bounds a step that uses the network, and reports on it for as long as it lasts.
func (t *tool) download(ctx context.Context, doing string) (_ context.Context, done func()) {
	ctx, cancel := context.WithTimeoutCause(ctx, downloadLimit, fmt.Errorf("%s took more than %s", doing, downloadLimit))
	ticker := time.NewTicker(progressEvery)
	go func() {
		defer ticker.Stop()
		for waited := progressEvery; ; waited += progressEvery {
			select {
			case <-ticker.C:
				t.Progress(fmt.Sprintf("still %s (%s)", doing, waited))
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, cancel
}

// maxOutput bounds what is read from a helper program.
const maxOutput = 64 << 20

// run runs a helper program, and returns its standard output.
func (t *tool) run(ctx context.Context, command string, args ...string) ([]byte, error) {
	return t.runProgram(ctx, "", proc.Spec{Command: command, Args: args, Dir: t.dir, Env: t.env})
}

// runProgram returns the output even if the program fails. The error then has the end of its standard error.
func (t *tool) runProgram(ctx context.Context, input string, program proc.Spec) ([]byte, error) {
	release := t.AwaitCore(ctx)
	defer release()
	process, err := proc.Start(program)
	if err != nil {
		return nil, err
	}
	defer process.Stop()
	stop := context.AfterFunc(ctx, process.Stop)
	defer stop()

	// A program that does not read its input shows that by its status.
	_, _ = io.WriteString(process.Stdin, input)
	_ = process.Stdin.Close()
	output, err := io.ReadAll(io.LimitReader(process.Stdout, maxOutput))
	<-process.Exited
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case process.Status() != "exit status 0":
		failure := runner.ProgramName(program.Command) + " ended with " + process.Status() + ": " + oneLine(process.Tail())
		return output, errors.New(strings.TrimSuffix(failure, ": "))
	}
	return output, err
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (t *tool) learn(credential string) { t.Redactor.Learn(credential, "[redacted]") }

// learnAddress learns the credentials in a URL.
func (t *tool) learnAddress(address string) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil {
		return
	}
	password, hasPassword := parsed.User.Password()
	if !hasPassword {
		t.learn(parsed.User.Username())
	}
	t.learn(password)
	t.learn(parsed.User.Username() + ":" + password)
}

// refuseOwnConfigs returns an error if a file that only the runner reads, and not the resolver, mentions one of some words.
func (t *tool) refuseOwnConfigs(paths []string, words ...string) error {
	for _, path := range paths {
		text, err := readOptional(path)
		if err != nil && !errors.Is(err, os.ErrPermission) {
			return err
		}
		for _, word := range words {
			if strings.Contains(strings.ToLower(text), word) {
				return fmt.Errorf("%s may choose its registry, and only %s reads that file", path, t.Tool)
			}
		}
	}
	return nil
}
