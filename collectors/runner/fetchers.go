package runner

import (
	"regexp"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

// fetcher is a command that fetches code and runs it, and whose choice mcppol can neither repeat nor replace.
type fetcher struct {
	// calls are separated by commas. Each is a program and its subcommands.
	calls string
	// when, if set, must match one of the arguments up to a script's name.
	when func() *regexp.Regexp
}

var fetchers = []fetcher{
	{calls: "uv run", when: lazy.Regexp(`^(--with(-requirements|-editable)?(=|$)|-w$|https?://)`)},
	{calls: "deno, deno run, deno serve", when: lazy.Regexp(`^(npm|jsr|https?):`)},
	// Go's checksum database fixes a module at a whole version, and its dependencies with it.
	{calls: "go run, go install", when: lazy.Regexp(`^[^-].*@([^v]|v\d+(\.\d+)?$|v\D)`)},
	{calls: "npm install, npm i, pnpm add, yarn add, bun add", when: lazy.Regexp(`^[^-]`)},
	{calls: "curl, wget", when: lazy.Regexp(`^https?://.*\.(sh|py|[cm]?js|jar)$`)},
	{calls: "node", when: lazy.Regexp(`(^|[/\\])np[mx]-cli\.js$`)},
	{calls: "jbang", when: lazy.Regexp(`^[^-].*[:@]`)},
	{calls: "deno x, pip install, pip3 install, pipx install, uv pip install, uv tool install, npm init, npm create, npm update"},
	{calls: "docker compose run, docker compose up, docker-compose run, docker-compose up, podman compose run, nerdctl run, docker mcp gateway run"},
	{calls: "nix run, nix shell, nix-shell, dnx, dotnet dnx, dotnet tool exec, gem exec, cargo install, pixi exec, pkgx"},
}

var scriptName = lazy.Regexp(`\.(py|[cm]?[jt]s)$`)

// findFetcher returns the call that the words make of a fetcher, or "".
func findFetcher(words []word) string {
	program := ProgramName(words[0].text)
	for _, f := range fetchers {
		for call := range strings.SplitSeq(f.calls, ", ") {
			name, subcommands, _ := strings.Cut(call, " ")
			if name != program {
				continue
			}
			if rest, found := afterSubcommands(texts(words[1:]), strings.Fields(subcommands)); found && f.accepts(rest) {
				return call
			}
		}
	}
	return ""
}

// afterSubcommands returns the arguments that follow them. Before each there may be only flags and their values.
func afterSubcommands(args, subcommands []string) (rest []string, found bool) {
	for _, subcommand := range subcommands {
		i := slices.Index(args, subcommand)
		if i < 0 || i > 0 && !strings.HasPrefix(args[0], "-") {
			return nil, false
		}
		args = args[i+1:]
	}
	return args, true
}

func (f fetcher) accepts(args []string) bool {
	if f.when == nil {
		return true
	}
	for _, arg := range args {
		if f.when().MatchString(arg) {
			return true
		}
		if scriptName().MatchString(arg) {
			return false
		}
	}
	return false
}
