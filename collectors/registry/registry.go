// Package registry finds out which release a package runner would fetch, and
// runs none of the package's code. It asks the registry that the runner would ask.
package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/schemas"
)

// Request is a package to look up.
type Request struct {
	runner.Fetch
	// Launched is the program whose command line names the package.
	Launched proc.Spec
	// Learn is told each credential that is read, before it is used.
	Learn func(credential string)
	// AwaitCore is called before a helper program starts.
	AwaitCore func(context.Context) (release func())
}

// Answer is a release, and what is needed to start it.
type Answer struct {
	schemas.Release
	// Exact takes the place of the version on the command line. It is "" if that needs no change.
	Exact string
	// Addresses holds the variables that send the runner to the same registry without the user's files. None holds a credential.
	Addresses map[string]string

	// tool is the runner, and source the registry that answered.
	tool, source string
	// seed, if set, puts the answer into a runner's new cache.
	seed func(ctx context.Context, cache string) error
}

// LocalError says that the runner would run code from a path, and fetch nothing.
type LocalError struct{ Path string }

func (e *LocalError) Error() string {
	return fmt.Sprintf("it is run from %s, and not from a registry; name that path in pin", e.Path)
}

// Resolve returns the release that the runner would fetch now.
func Resolve(ctx context.Context, request Request) (Answer, error) {
	if request.Unparsed != "" {
		return Answer{}, errors.New(request.Unparsed)
	}
	if err := request.checkCacheCanMove(); err != nil {
		return Answer{}, err
	}
	l := newLookup(request)
	defer l.close()

	var answer Answer
	var err error
	switch {
	case l.Ecosystem == "oci":
		answer, err = l.image(ctx)
	case strings.Contains(l.Name, ":"):
		answer, err = l.outsideRegistry()
	case l.Ecosystem == "npm":
		answer, err = l.npm(ctx)
	default:
		answer, err = l.pypi(ctx)
	}
	if err != nil {
		return Answer{}, err
	}
	answer.Ecosystem, answer.Name, answer.tool = l.Ecosystem, l.Name, l.Tool
	return answer, nil
}

// lookup is a request, and the variables and folder that its runner would have.
type lookup struct {
	Request
	env      map[string]string
	dir      string
	cleanups []func()
}

func newLookup(request Request) *lookup {
	l := &lookup{Request: request, env: map[string]string{}}
	maps.Copy(l.env, request.Launched.Env)
	for name, value := range request.Env {
		l.env[name] = l.expand(value)
	}
	l.dir, _ = filepath.Abs(request.Launched.Dir)
	l.dir = l.path(l.expand(request.Dir))
	l.dir = l.path(l.option("--directory"))
	return l
}

func (l *lookup) close() {
	for _, cleanup := range l.cleanups {
		cleanup()
	}
}

// expand fills in variables as the shell around the runner would.
func (l *lookup) expand(text string) string {
	if text == "~" || strings.HasPrefix(text, "~/") {
		text = "$HOME" + text[1:]
	}
	return os.Expand(text, func(name string) string { return l.Launched.Env[name] })
}

// path makes a path that the runner is given absolute.
func (l *lookup) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(l.dir, name)
}

// option returns the last value of a flag, or "".
func (l *lookup) option(name string) string {
	values := l.Options[name]
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

func (l *lookup) isOn(name string) bool { return isTrue(l.option(name)) }

func isTrue(value string) bool {
	switch strings.ToLower(value) {
	case "", "0", "false", "no", "off":
		return false
	}
	return true
}

// inHome returns a path in the runner's home folder, or "" if it has none.
func (l *lookup) inHome(path string) string {
	for _, variable := range []string{"HOME", "USERPROFILE"} {
		if l.env[variable] != "" {
			return filepath.Join(l.env[variable], path)
		}
	}
	return ""
}

// inUserFolder returns a path in the folder that a variable such as XDG_CONFIG_HOME names, or else in its usual place.
func (l *lookup) inUserFolder(variable, usual, path string) string {
	for _, folder := range []string{l.env[variable], l.env["APPDATA"]} {
		if folder != "" {
			return filepath.Join(folder, path)
		}
	}
	return l.inHome(filepath.Join(usual, path))
}

// outsideRegistry handles a path, a URL or a git repository.
func (l *lookup) outsideRegistry() (Answer, error) {
	if path, isLocal := strings.CutPrefix(l.Name, "file:"); isLocal {
		return Answer{}, &LocalError{Path: l.path(l.expand(strings.TrimPrefix(path, "//")))}
	}
	if !l.Pinned {
		return Answer{}, errors.New("no registry holds it, and it names no whole git commit")
	}
	return Answer{Release: schemas.Release{Version: l.Version, Digest: "git:" + l.Version}}, nil
}

// readOptional returns the text of a configuration file, or "" if there is none.
func readOptional(path string) (string, error) {
	file, err := os.Open(path) //nolint:gosec // The runner would read it too.
	if os.IsNotExist(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := schemas.ReadText(path, file)
	return string(text), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// upwards returns a folder and each one above it.
func upwards(folder string) []string {
	folders := []string{folder}
	for filepath.Dir(folder) != folder {
		folder = filepath.Dir(folder)
		folders = append(folders, folder)
	}
	return folders
}
