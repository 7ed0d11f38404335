package collectors

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"

	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// Entry is what servers and hosts have in common: where they were written, and how far to believe that.
type Entry struct {
	// Name defaults to how the target is reached, and never to what it calls itself.
	Name string
	// Config is the config file that lists the target, and Origin is where the entry is written.
	Config string
	Origin schemas.Location
	// Dir is where a server runs, and what a command's relative paths are relative to.
	Dir string
	// Err is what is wrong with the entry. It fails the target.
	Err error

	// Untrusted stops anything from being started, contacted or resolved.
	Untrusted bool
	// Open opens the files that the entry names. The default is os.Open.
	Open func(path string) (io.ReadCloser, error)
	// References matches the variable references in the entry, and Resolve gives
	// the value of one. Facts hold the reference wherever the value would be.
	References *regexp.Regexp
	Resolve    func(reference string) (string, error)
}

func (e Entry) open(path string) (io.ReadCloser, error) {
	if e.Open != nil {
		return e.Open(path)
	}
	return os.Open(path) //nolint:gosec // The caller names the file.
}

// target returns the facts that the entry itself gives.
func (e Entry) target(defaultName string) schemas.Target {
	return schemas.Target{Name: cmp.Or(e.Name, defaultName), Config: e.Config, Origin: e.Origin}
}

func untrusted(action string) string {
	return fmt.Sprintf("%v; with --trust-config mcppol would %s", ErrUntrusted, action)
}

// expansion resolves references, teaches the redactor their values, and keeps the first failure.
type expansion struct {
	Entry
	redactor *secret.Redactor
	err      error
}

func (x *expansion) text(written string) string {
	if x.References == nil {
		return written
	}
	return x.References.ReplaceAllStringFunc(written, func(reference string) string {
		if x.Resolve == nil {
			x.err = cmp.Or(x.err, errors.New("the entry has a reference, and no Resolve to give its value"))
			return ""
		}
		value, err := x.Resolve(reference)
		x.err = cmp.Or(x.err, err)
		if value != reference {
			x.redactor.Learn(value, fallback.ReplaceAllString(reference, "}"))
		}
		return value
	})
}

// fallback matches the default in ${NAME:-default}, which may itself be a credential.
var fallback = regexp.MustCompile(`:-.*\}$`)

func (x *expansion) list(written []string) []string {
	expanded := make([]string, len(written))
	for i, text := range written {
		expanded[i] = x.text(text)
	}
	return expanded
}

func (x *expansion) values(written map[string]string) map[string]string {
	expanded := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		expanded[name] = x.text(written[name])
	}
	return expanded
}
