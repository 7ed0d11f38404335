package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
)

// fetchers give, by the name of a runner's tool, a program that downloads its packages and runs none of their code.
var fetchers = map[string]func(runner proc.Spec, packages []runner.Fetch) (proc.Spec, error){
	"npm": npmFetcher,
	"uv":  uvFetcher,
}

// fetches returns the packages on a program's command line. Its variables are left out, since a fetcher inherits them.
func fetches(program proc.Spec) []runner.Fetch {
	return runner.Find(program.Line(), nil)
}

// withScratchCache returns a runner's arguments, with the scratch cache in place of one that a flag names.
func withScratchCache(program proc.Spec) []string {
	var versions []string
	for _, fetch := range fetches(program) {
		version := ""
		namesCache := fetch.Options["--cache"] != nil || fetch.Options["--cache-dir"] != nil
		if namesCache && fetch.Pinned {
			version = fetch.Version
		}
		versions = append(versions, version)
	}
	return runner.Rewrite(program.Line(), versions, cacheInside)[1:]
}

// fillCache fetches the packages of a server that will have no network, in its own sandbox with the network left on.
func (b *Box) fillCache(ctx context.Context, server proc.Spec) error {
	for _, packages := range byRunner(fetches(server)) {
		first := packages[0]
		fetcherFor := fetchers[first.Tool]
		if fetcherFor == nil || first.Unparsed != "" {
			continue
		}
		runner, err := runnerOf(server, first)
		if err != nil {
			return err
		}
		fetcher, err := fetcherFor(runner, packages)
		if err != nil {
			return err
		}
		if err := b.runFetcher(ctx, fetcher, server); err != nil {
			return fmt.Errorf("cannot fetch %s before the network is taken away: %w", first.Spec, err)
		}
	}
	return nil
}

// byRunner groups the packages that one runner installs together.
func byRunner(all []runner.Fetch) [][]runner.Fetch {
	var groups [][]runner.Fetch
	for i, fetch := range all {
		if i == 0 || !sameRunner(all[i-1], fetch) {
			groups = append(groups, nil)
		}
		last := len(groups) - 1
		groups[last] = append(groups[last], fetch)
	}
	return groups
}

func sameRunner(a, b runner.Fetch) bool {
	namesSeveral := a.Options["--package"] != nil || a.Options["--with"] != nil
	return namesSeveral && a.Program == b.Program && maps.EqualFunc(a.Options, b.Options, slices.Equal)
}

// runnerOf returns the runner that a server's command line starts, without its arguments.
func runnerOf(server proc.Spec, fetch runner.Fetch) (proc.Spec, error) {
	runner := proc.Spec{Dir: inFolder(server.Dir, fetch.Dir), Env: maps.Clone(server.Env), MergeOutput: true}
	maps.Copy(runner.Env, fetch.Env)
	command, err := proc.Find(fetch.Program, runner.Dir, server.Env["PATH"])
	runner.Command = command
	return runner, err
}

func (b *Box) runFetcher(ctx context.Context, fetcher, server proc.Spec) error {
	confined, err := b.wrap(fetcher, server, false)
	if err != nil {
		return err
	}
	process, err := proc.Start(confined)
	if err != nil {
		return err
	}
	defer process.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-process.Exited:
	}
	if process.Status() != "exit status 0" {
		return errors.New(process.Status() + ": " + process.Tail())
	}
	return nil
}

// npmFetcher is npx with a shell that runs nothing. npm starts install scripts and the server alike through that shell.
func npmFetcher(runner proc.Spec, packages []runner.Fetch) (proc.Spec, error) {
	fetch := packages[0]
	nothing, err := proc.Find("true", "/", "/usr/bin:/bin:/run/current-system/sw/bin")
	if err != nil {
		return proc.Spec{}, err
	}
	if filepath.Base(runner.Command) == "npm" {
		runner.Args = []string{"exec"}
	}
	for _, flag := range slices.Sorted(maps.Keys(fetch.Options)) {
		if !slices.Contains(npmRunningFlags, flag) {
			runner.Args = append(runner.Args, withValues(flag, fetch.Options[flag])...)
		}
	}
	runner.Args = append(runner.Args, "--ignore-scripts", "--script-shell="+nothing, "--no-audit")
	// npm prepares a dependency from git under that dependency's own .npmrc, which can name any program as git.
	runner.Args = append(runner.Args, "--allow-git=none", "--git="+nothing, "--")
	if fetch.Options["--package"] == nil {
		runner.Args = append(runner.Args, fetch.Spec)
	} else {
		runner.Args = append(runner.Args, "true")
	}
	return runner, nil
}

// npmRunningFlags say how a package is run, or are short for a setting and take no value.
var npmRunningFlags = []string{
	"--call", "--shell", "--script-shell", "--ignore-scripts", "--node-options", "--quiet", "--silent", "--verbose", "--no", "--no-install",
}

// uvSettings and uvSwitches are the flags of uvx that decide what is fetched. They mean the same to uv pip install.
var (
	uvSettings = []string{
		"--index", "--default-index", "--index-url", "--extra-index-url", "--find-links", "--index-strategy",
		"--python", "--python-preference", "--prerelease", "--resolution", "--exclude-newer", "--constraints",
		"--allow-insecure-host", "--config-file",
	}
	uvSwitches = []string{"--no-index", "--pre", "--native-tls", "--system-certs", "--no-config", "--offline"}
)

// uvFetcher is an installation that is thrown away. uvx will not do: it starts Python among the packages, which runs their .pth files.
func uvFetcher(runner proc.Spec, packages []runner.Fetch) (proc.Spec, error) {
	options := packages[0].Options
	if filepath.Base(runner.Command) == "uvx" {
		runner.Command = filepath.Join(filepath.Dir(realPath(runner.Command)), "uv")
	}
	// Like uvx, this must ignore the project's settings and its virtual environment.
	runner.Args = []string{"pip", "install", "--no-build", "--system", "--project=" + tempInside, "--target=" + tempInside + "/fetched"}
	for _, flag := range uvSettings {
		runner.Args = append(runner.Args, withValues(flag, options[flag])...)
	}
	for _, flag := range uvSwitches {
		if options[flag] != nil {
			runner.Args = append(runner.Args, flag)
		}
	}
	runner.Args = append(runner.Args, "--")
	for _, fetch := range packages {
		runner.Args = append(runner.Args, requirement(fetch.Spec))
	}
	return runner, nil
}

func withValues(flag string, values []string) []string {
	var args []string
	for _, value := range values {
		args = append(args, flag+"="+value)
	}
	return args
}

// requirement writes uvx's name@version as pip would.
func requirement(spec string) string {
	name, version, found := strings.Cut(spec, "@")
	switch {
	case !found || strings.ContainsAny(spec, "/: "):
		return spec
	case version == "latest":
		return name
	}
	return name + "==" + version
}
