package collectors

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/proc"
	"mcppol.dev/mcppol/collectors/internal/registry"
	"mcppol.dev/mcppol/schemas"
)

// identifyCode finds out what the launch would run, and runs none of it. It returns nil if there is nothing to pin.
// A package that cannot be resolved is a fact, and no error.
func (v *visit) identifyCode(ctx context.Context) (*schemas.Code, error) {
	if v.spec.Launch.Command == "" || v.spec.Launch.URL != "" {
		return nil, nil
	}
	files, err := v.pinnedFiles(ctx)
	if err != nil {
		return nil, err
	}
	r := resolution{visit: v}
	v.resolved = map[string]proc.Spec{}
	r.addLaunch(ctx, v.spec.Launch)
	for _, view := range v.spec.Views {
		if view.Launch != nil && view.Launch.URL == "" {
			r.addLaunch(ctx, *view.Launch)
		}
	}
	if len(files) == 0 && len(r.releases) == 0 && len(r.problems) == 0 {
		return nil, nil
	}
	return &schemas.Code{Releases: r.releases, Files: files, Unresolved: strings.Join(r.problems, "; ")}, nil
}

// atResolvedRelease makes a program name the exact releases that identifyCode found.
func (v *visit) atResolvedRelease(program proc.Spec) (proc.Spec, error) {
	exact, seen := v.resolved[programKey(program)]
	if !seen && len(v.resolved) > 0 && len(commandLine(program).Packages()) > 0 {
		return proc.Spec{}, errors.New("the server's variables changed after its package was resolved")
	}
	if seen {
		program.Args, program.Env = slices.Clone(exact.Args), maps.Clone(exact.Env)
	}
	if v.pinsPython() {
		// Python would write its compiled files into the pinned folder, and so change it.
		program.Env["PYTHONDONTWRITEBYTECODE"] = "1"
	}
	return program, nil
}

func programKey(program proc.Spec) string {
	return fmt.Sprintf("%q %q %q %q", program.Command, program.Args, program.Dir, program.Env)
}

func commandLine(program proc.Spec) schemas.Launch {
	return schemas.Launch{Command: program.Command, Args: program.Args, Env: program.Env}
}

// resolution gathers the releases of a server's launches, one for each way in which hosts read its entry.
type resolution struct {
	*visit
	releases []schemas.Release
	problems []string
}

func (r *resolution) addLaunch(ctx context.Context, written schemas.Launch) {
	// Starting the server reports a reference that has no value.
	launch, _ := r.expanded(written)
	if len(launch.Packages()) == 0 {
		return
	}
	program, err := r.program(written)
	if err != nil {
		r.addProblem("", err)
		return
	}
	key := programKey(program)
	if _, seen := r.resolved[key]; !seen {
		r.resolved[key] = r.resolve(ctx, program)
	}
}

// resolve looks up each of a program's packages, and returns the program that runs what it found.
func (r *resolution) resolve(ctx context.Context, program proc.Spec) proc.Spec {
	ctx, turn := r.lookupClock(ctx)
	defer turn.stop()

	approved := r.approvedReleases()
	fetches := commandLine(program).Fetches()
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
	exact.Args = commandLine(program).ArgsAt(versions, cache)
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

// approvedReleases returns the releases to start in place of today's, or nil.
func (r *resolution) approvedReleases() []schemas.Release {
	if !r.keepsApproved {
		return nil
	}
	return r.approvedCode().Releases
}

// approvedCode returns what the approval pins of the server's code. It is empty if that cannot be read, which the rules report.
func (v *visit) approvedCode() schemas.Code {
	var approved schemas.Code
	if json.Unmarshal([]byte(v.facts.Approved.Code.JSON), &approved) != nil {
		return schemas.Code{}
	}
	return approved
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
	if r.spec.Sandbox.Mode != "" {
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

// cacheRoot is in the user's cache folder, or else lasts as long as the visit.
func (v *visit) cacheRoot() (string, error) {
	if user, err := os.UserCacheDir(); err == nil {
		root := filepath.Join(user, "mcppol", "releases")
		if os.MkdirAll(root, 0o700) == nil {
			return root, nil
		}
	}
	root, err := os.MkdirTemp("", "mcppol-releases-")
	v.cleanups = append(v.cleanups, func() { _ = os.RemoveAll(root) })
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
