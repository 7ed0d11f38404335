// Package runner reads the command lines of package runners such as npx, uvx
// and docker, and rewrites them to name exact releases. It does no I/O.
//
// table.go describes the runners. wrapper.go, shell.go and cmd.go find them in a
// launch, flags.go and call.go read their flags, and spec.go what they are told to fetch.
package runner

import (
	"cmp"
	"slices"

	"mcppol.dev/mcppol/schemas"
)

// Fetch is a package that a runner is told to fetch, and what is needed to ask for it as that runner would.
type Fetch struct {
	schemas.Package
	// Tool is "npm", "pnpm", "yarn", "bun", "uv", "pipx", "docker" or "podman".
	Tool string
	// Program is the runner's command, and Spec the argument that names the package.
	Program, Spec string
	// Options holds the values of the runner's flags by their long names, such as "--registry", and of
	// the variables that stand for them. A switch has the value "true".
	Options map[string][]string
	// Env and Dir are what the command line itself sets before the runner starts, with a shell's variables unexpanded.
	Env map[string]string
	Dir string
}

// Packages returns those that a launch names, the one that it runs first.
func Packages(launch schemas.Launch) (packages []schemas.Package) {
	for _, fetch := range Find(append([]string{launch.Command}, launch.Args...), launch.Env) {
		packages = append(packages, fetch.Package)
	}
	return packages
}

// Find returns what a command line fetches. env holds the variables that it is started with.
func Find(line []string, env map[string]string) []Fetch {
	var r reader
	r.command(literal(line), scope{inherited: env})
	return r.found
}

// Rewrite returns a command line that fetches versions[i] of the i-th package
// that Find returns. A package whose version is "" stays as it is, as does one
// that was not understood. A flag that names a cache folder gets cache, unless that is "".
func Rewrite(line, versions []string, cache string) []string {
	r := reader{cache: cache}
	for i, fetch := range Find(line, nil) {
		version := ""
		if i < len(versions) && fetch.Unparsed == "" {
			version = versions[i]
		}
		r.versions = append(r.versions, version)
	}
	words := literal(line)
	r.command(words, scope{})
	return texts(words)
}

// reader walks a command line. It collects what is fetched, and changes the words that name a package for which it has a version.
type reader struct {
	found    []Fetch
	versions []string
	cache    string
}

// word is one argument of a command.
type word struct {
	text string
	// expands marks a word that a shell fills in, and splits one that may then become several.
	expands, splits bool
}

func literal(line []string) []word {
	words := make([]word, len(line))
	for i, text := range line {
		words[i].text = text
	}
	return words
}

func texts(words []word) []string {
	line := make([]string, len(words))
	for i, w := range words {
		line[i] = w.text
	}
	return line
}

// scope is what surrounds a command.
type scope struct {
	// inherited holds the launch's variables, and assigned those that the command line itself sets.
	inherited, assigned map[string]string
	dir                 string
	// depth counts the commands that this one is inside.
	depth int
}

// doubt marks everything that was found since the index from as not understood.
// The name goes too, so that a list of allowed names cannot pass what may be another package.
func (r *reader) doubt(from int, reason string) {
	if reason == "" {
		return
	}
	for i := from; i < len(r.found); i++ {
		fetch := &r.found[i]
		fetch.Unparsed = cmp.Or(fetch.Unparsed, reason+", so it is not certain which package runs")
		fetch.Name, fetch.Version, fetch.Pinned, fetch.Command = "", "", false, ""
	}
}

// nextVersion is the version to write for the package that is found next, or "".
func (r *reader) nextVersion() string {
	if len(r.found) >= len(r.versions) {
		return ""
	}
	return r.versions[len(r.found)]
}

// place is a part of a word.
type place struct{ word, start, end int }

type edit struct {
	place
	text string
}

// apply makes edits that do not overlap.
func apply(words []word, edits []edit) {
	// Going backwards keeps the earlier offsets true.
	slices.SortFunc(edits, func(a, b edit) int { return b.start - a.start })
	for _, e := range edits {
		text := words[e.word].text
		words[e.word].text = text[:e.start] + e.text + text[e.end:]
	}
}
