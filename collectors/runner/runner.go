// Package runner reads the command lines of package runners such as npx, uvx
// and docker, and rewrites them to start what was approved. It does no I/O.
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
	// Requirement is Spec as an installer takes it.
	Requirement string
	// Executable is the name under which a Python runner looks for the package's command.
	Executable string
	// Flags are those on the command line, each as "--name" or "--name=value".
	Flags []string
	// Options holds the values of the runner's flags by their long names, such as "--registry", and of
	// the variables that stand for them. A switch has the value "true".
	Options map[string][]string
	// Env and Dir are what the command line itself sets before the runner starts, with a shell's variables unexpanded.
	Env map[string]string
	Dir string

	// call is the position of the first package of the same call.
	call int
	// prefix, with a version after it, names that release of the same package. It is "" for a package that no registry holds.
	prefix string
}

// At returns the fetch of one release of the same package.
func (f Fetch) At(version string) Fetch {
	if f.prefix != "" {
		f.Requirement, f.Version, f.Pinned = f.prefix+version, version, true
	}
	return f
}

// Command is one that a command line starts, with the folder and the variables that the line has set by then.
type Command struct {
	Words []string
	Dir   string
	Env   map[string]string
}

// Start says what a call of a runner is to start instead. The zero value leaves the call as it is.
type Start struct {
	// Program takes the place of the runner, its flags and its packages. The package's own arguments follow it.
	Program []string
	// Digest takes the place of an image's tag.
	Digest string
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

// Calls is [Find], with the packages of each call of a runner together.
func Calls(line []string, env map[string]string) (calls [][]Fetch) {
	for i, fetch := range Find(line, env) {
		if fetch.call == i {
			calls = append(calls, nil)
		}
		calls[len(calls)-1] = append(calls[len(calls)-1], fetch)
	}
	return calls
}

// Commands returns those of a command line, with each one that a shell or another wrapper starts.
func Commands(line []string) []Command {
	var r reader
	r.command(literal(line), scope{})
	return r.commands
}

// Rewrite returns a command line in which the i-th of its [Calls] is starts[i]. One that was not understood stays as it is.
func Rewrite(line []string, starts []Start) (rewritten []string) {
	r := reader{starts: map[int]Start{}}
	for i, call := range Calls(line, nil) {
		if i < len(starts) && call[0].Unparsed == "" {
			r.starts[call[0].call] = starts[i]
		}
	}
	words := literal(line)
	r.command(words, scope{})
	for _, w := range words {
		rewritten = append(rewritten, w.rewritten()...)
	}
	return rewritten
}

// reader walks a command line. It collects what is fetched and started, and changes the words of each call for which it has a start.
type reader struct {
	found    []Fetch
	commands []Command
	// starts are by the position of a call's first package.
	starts map[int]Start
}

// add records a fetch that is a call by itself.
func (r *reader) add(fetch Fetch) {
	fetch.call = len(r.found)
	r.found = append(r.found, fetch)
}

// word is one argument of a command.
type word struct {
	text string
	// expands marks a word that a shell fills in, and splits one that may then become several.
	expands, splits bool
	// becomes, unless it is nil, holds the words that take its place. There may be none.
	becomes *[]string
}

func (w word) rewritten() []string {
	if w.becomes != nil {
		return *w.becomes
	}
	return []string{w.text}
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
