package collectors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/registry"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/schemas"
)

// Resolve adds what the launch would run today, and runs none of it. That contacts a registry, so vet the launch first.
// A package that cannot be resolved is a fact, and does not stop the server.
func (c Collection) Resolve(ctx context.Context) Collection { return c.resolve(ctx, nil) }

// ResolveApproved is [Collection.Resolve], but takes a package that names no exact version at its approved release.
func (c Collection) ResolveApproved(ctx context.Context) Collection {
	return c.resolve(ctx, c.approved.ApprovedCode().Releases)
}

func (c Collection) resolve(ctx context.Context, preferred []schemas.Release) Collection {
	if !c.wouldStart() || c.entry.Launch.Command == "" || c.entry.Launch.URL != "" {
		return c
	}
	files, err := c.pinnedFiles(ctx)
	if err != nil {
		return c.stop(c.failed(err))
	}
	r := resolution{source: c.source, preferred: preferred, programs: map[string]proc.Spec{}}
	r.addLaunch(ctx, c.entry.Launch)
	for _, view := range c.entry.Views {
		if view.Launch != nil && view.Launch.URL == "" {
			r.addLaunch(ctx, *view.Launch)
		}
	}
	c.programs = r.programs
	// That nothing is pinned any more is a fact too.
	if len(files)+len(r.releases)+len(r.problems) > 0 || c.approved.Code.JSON != "" {
		c.facts.Code = &schemas.Code{Releases: r.releases, Files: files, Unresolved: strings.Join(r.problems, "; ")}
	}
	return c
}

// atResolvedRelease makes a program name the exact releases that were resolved.
func (c Collection) atResolvedRelease(program proc.Spec) (proc.Spec, error) {
	exact, seen := c.programs[programKey(program)]
	if !seen && len(c.programs) > 0 && len(runner.Find(program.Line(), program.Env)) > 0 {
		return proc.Spec{}, errors.New("the server's variables changed after its package was resolved")
	}
	if seen {
		program.Args, program.Env = slices.Clone(exact.Args), maps.Clone(exact.Env)
	}
	if c.facts.Code != nil && pinsPython(c.facts.Code.Files) {
		// Python would write its compiled files into the pinned folder, and so change it.
		program.Env["PYTHONDONTWRITEBYTECODE"] = "1"
	}
	return program, nil
}

func programKey(program proc.Spec) string {
	return fmt.Sprintf("%q %q %q %q", program.Command, program.Args, program.Dir, program.Env)
}

// resolution gathers the releases of a server's launches, one for each way in which hosts read its entry.
type resolution struct {
	*source
	// preferred are the releases to take in place of today's.
	preferred []schemas.Release
	programs  map[string]proc.Spec
	releases  []schemas.Release
	problems  []string
}

func (r *resolution) addLaunch(ctx context.Context, written schemas.Launch) {
	// Starting the server reports a reference that has no value.
	launch, _ := r.expanded(written)
	if len(runner.Packages(launch)) == 0 {
		return
	}
	program, err := r.program(written)
	if err != nil {
		r.addProblem("", err)
		return
	}
	key := programKey(program)
	if _, seen := r.programs[key]; !seen {
		r.programs[key] = r.resolve(ctx, program)
	}
}

// resolve looks up each of a program's packages, and returns the program that runs what it found.
func (r *resolution) resolve(ctx context.Context, program proc.Spec) proc.Spec {
	ctx, turn := r.lookupClock(ctx)
	defer turn.stop()

	approved := slices.Clone(r.preferred)
	fetches := runner.Find(program.Line(), program.Env)
	versions := make([]string, len(fetches))
	var answers []registry.Answer
	for i, fetch := range fetches {
		request := registry.Request{Fetch: fetch, Launched: program, Learn: r.learnCredential, AwaitCore: turn.awaitCore}
		answer, err := resolveAt(ctx, request, takeRelease(&approved, fetch.Package))
		local, isLocal := errors.AsType[*registry.LocalError](err)
		switch {
		case isLocal && r.isPinned(local.Path):
		case err != nil:
			r.addProblem(fetch.Name, cmp.Or(context.Cause(ctx), err))
		default:
			versions[i] = answer.Exact
			answers = append(answers, answer)
		}
	}

	exact := program
	exact.Env = maps.Clone(program.Env)
	cache, err := r.prepareRunners(ctx, exact.Env, answers)
	if err != nil {
		r.addProblem("", cmp.Or(context.Cause(ctx), err))
		return program
	}
	for _, answer := range answers {
		r.addRelease(answer.Release)
	}
	exact.Args = runner.Rewrite(program.Line(), versions, cache)[1:]
	return exact
}

// resolveAt resolves a package at its approved release, if it has one and names no exact version itself.
func resolveAt(ctx context.Context, request registry.Request, approved *schemas.Release) (registry.Answer, error) {
	if approved == nil || request.Pinned || request.Unparsed != "" {
		return registry.Resolve(ctx, request)
	}
	request.Version, request.Pinned = approved.Version, true
	if request.Ecosystem != "oci" {
		return registry.Resolve(ctx, request)
	}
	// The tag may have moved, and the engine checks the digest itself.
	return registry.Answer{Release: *approved, Exact: approved.Digest}, nil
}

// takeRelease removes the first release of a package from a list, and returns it or nil.
func takeRelease(releases *[]schemas.Release, of schemas.Package) *schemas.Release {
	for i, release := range *releases {
		if release.Ecosystem == of.Ecosystem && release.Name == of.Name {
			*releases = slices.Delete(*releases, i, i+1)
			return &release
		}
	}
	return nil
}

// prepareRunners sets the variables with which runners fetch what was resolved. It returns their cache folder, or "".
func (r *resolution) prepareRunners(ctx context.Context, env map[string]string, answers []registry.Answer) (string, error) {
	if r.entry.Sandbox.Mode != "" {
		// A sandbox has an empty cache of its own, and hides the files in which the user chose a registry.
		for _, answer := range answers {
			answer.UseAddresses(env)
		}
		return "", nil
	}
	if !slices.ContainsFunc(answers, registry.Answer.NeedsCache) {
		return "", nil
	}
	root, err := r.cacheRoot()
	if err != nil {
		return "", err
	}
	cache, err := registry.Cache(ctx, root, answers)
	if err != nil {
		return "", err
	}
	for _, answer := range answers {
		answer.UseCache(env, cache)
	}
	return cache, nil
}

// cacheRoot is in the user's cache folder, or else lasts as long as the collection.
func (s *source) cacheRoot() (string, error) {
	if user, err := os.UserCacheDir(); err == nil {
		root := filepath.Join(user, "mcppol", "releases")
		if os.MkdirAll(root, 0o700) == nil {
			return root, nil
		}
	}
	root, err := os.MkdirTemp("", "mcppol-releases-")
	s.cleanups = append(s.cleanups, func() { _ = os.RemoveAll(root) })
	return root, err
}

func (r *resolution) learnCredential(credential string) { r.redactor.Learn(credential, "[redacted]") }

func (r *resolution) redacted(text string) string { return r.redactor.Inside(r.redactor.Text(text)) }

func (r *resolution) addRelease(release schemas.Release) {
	// Only the address of a git repository can hold a credential.
	if strings.HasPrefix(release.Digest, "git:") {
		release.Name = r.redacted(release.Name)
	}
	if !slices.Contains(r.releases, release) {
		r.releases = append(r.releases, release)
	}
}

func (r *resolution) addProblem(name string, err error) {
	problem := r.redacted(strings.TrimPrefix(name+": "+err.Error(), ": "))
	if !slices.Contains(r.problems, problem) {
		r.problems = append(r.problems, problem)
	}
}
