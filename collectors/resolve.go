package collectors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcppol.dev/mcppol/collectors/local"
	"mcppol.dev/mcppol/collectors/packages"
	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/schemas"
)

// Resolve adds the code that the launch would run, and runs none of it. That may contact a registry, so vet the launch first.
// A guarded server gets its approved packages, and any other those that its runner would choose today.
// Code that cannot be pinned is a fact, and does not stop the server. Of a skipped server, only the local files are read.
func (c Collection) Resolve(ctx context.Context) Collection {
	isSkipped := c.entry.Skip != nil && c.heldBack && !c.entry.Untrusted
	if !c.wouldStart() && !isSkipped {
		return c
	}
	r := resolution{source: c.source, approved: c.approved.ApprovedCode(), plans: map[string][]plan{}, inputs: map[string]string{}, code: schemas.Code{FilesOnly: isSkipped}}
	for _, launch := range c.entry.launches() {
		r.addLaunch(ctx, launch)
	}
	if err := r.addFiles(ctx); err != nil {
		return c.stop(c.failed(err))
	}
	c.plans = r.plans
	if isSkipped {
		r.problems = nil
	}
	code := r.code
	code.Unresolved = strings.Join(r.problems, "; ")
	// That nothing is pinned any more is a fact too.
	if len(code.Files)+len(code.Local)+len(code.Releases)+len(r.problems) > 0 || c.approved.Code.JSON != "" {
		code.Observed = time.Now().UTC().Format(time.DateOnly)
		c.facts.Code = &code
	}
	return c
}

// plan says how one call of a runner is to be started. With none of its last three fields, it is left to the runner.
type plan struct {
	call packages.Call
	// unresolved is why the call could not be resolved.
	unresolved error

	tree   *packages.Resolved
	digest string
	copy   packages.Program
}

func programKey(program proc.Spec) string {
	return fmt.Sprintf("%q %q %q %q", program.Command, program.Args, program.Dir, program.Env)
}

// resolution gathers the code of a server's launches, one for each way in which hosts read its entry.
type resolution struct {
	*source
	approved, code schemas.Code
	// plans holds those of each program that calls a runner.
	plans    map[string][]plan
	finders  []*local.Finder
	problems []string
	// inputs holds the digests of what files put into the launch.
	inputs map[string]string
}

func (r *resolution) addLaunch(ctx context.Context, written schemas.Launch) {
	// Starting the server reports a reference that has no value.
	launch, _ := r.expanded(written)
	finder := r.findLocalCode(written, launch)
	r.addInputs(written, launch)
	if len(runner.Packages(launch)) == 0 || r.code.FilesOnly {
		return
	}
	program, err := r.program(written)
	if err != nil {
		r.addProblem("", err)
		return
	}
	key := programKey(program)
	if _, seen := r.plans[key]; seen {
		return
	}
	for _, fetches := range runner.Calls(program.Line(), program.Env) {
		call := packages.Call{
			Fetches: fetches, Launched: program, Patience: r.timeout, Redactor: r.redactor,
			AwaitCore: r.collector.awaitCore, Progress: r.progress,
		}
		p := r.plan(ctx, call, finder)
		if p.unresolved != nil {
			r.addProblem(fetches[0].Name, p.unresolved)
		}
		r.plans[key] = append(r.plans[key], p)
	}
}

func (r *resolution) plan(ctx context.Context, call packages.Call, finder *local.Finder) plan {
	resolved, err := r.resolve(ctx, call)
	if copied, isCopy := errors.AsType[*packages.Copy](err); isCopy {
		return plan{call: call, copy: copied.Program, unresolved: r.addCopy(copied, call, finder)}
	}
	floats := errors.Is(err, packages.ErrDependenciesFloat)
	if err != nil && (!floats || !r.lets(schemas.VariesDependencies)) {
		return plan{call: call, unresolved: err}
	}
	r.addResolved(call, resolved)
	switch {
	case floats:
		return plan{call: call}
	case call.Fetches[0].Ecosystem == runner.OCI:
		return plan{call: call, digest: resolved.Releases[0].Digest}
	}
	return plan{call: call, tree: &resolved}
}

// resolve returns a call's code. For a guarded server that is the approved one, as far as there is any.
func (r *resolution) resolve(ctx context.Context, call packages.Call) (packages.Resolved, error) {
	first, specs := call.Fetches[0], r.specsOf(call)
	var tree schemas.Tree
	if i := slices.IndexFunc(r.approved.Trees, func(t schemas.Tree) bool { return t.Ecosystem == first.Ecosystem && slices.Equal(t.Specs, specs) }); i >= 0 {
		tree = r.approved.Trees[i]
	}
	if r.entry.Guarded && !r.collector.Renews && first.Unparsed == "" {
		if len(tree.Places) > 0 {
			return packages.Approved(r.approved, tree), nil
		}
		call.Fetches = slices.Clone(call.Fetches)
		for i, fetch := range call.Fetches {
			j := slices.IndexFunc(r.approved.Releases, func(r schemas.Release) bool { return r.Ecosystem == fetch.Ecosystem && r.Name == fetch.Name })
			switch {
			case j < 0 || fetch.Pinned:
			case fetch.Ecosystem == runner.OCI:
				// The tag may have moved, and the engine checks the digest itself.
				return packages.Resolved{Releases: r.approved.Releases[j : j+1]}, nil
			default:
				call.Fetches[i] = fetch.At(r.approved.Releases[j].Version)
			}
		}
	}
	scratch, err := r.newScratch()
	if err != nil {
		return packages.Resolved{}, err
	}
	resolved, err := call.Resolve(ctx, scratch, tree)
	resolved.Tree.Specs = specs
	return resolved, err
}

// specsOf returns the arguments that name a call's packages, without their credentials.
func (r *resolution) specsOf(call packages.Call) (specs []string) {
	for _, fetch := range call.Fetches {
		specs = append(specs, r.redacted(fetch.Spec))
	}
	return specs
}

func (r *resolution) addResolved(call packages.Call, resolved packages.Resolved) {
	for _, release := range resolved.Releases {
		// Only the address of a git repository can hold a credential.
		if strings.HasPrefix(release.Digest, "git:") {
			release.Name = r.redacted(release.Name)
		}
		if !slices.Contains(r.code.Releases, release) {
			r.code.Releases = append(r.code.Releases, release)
		}
	}
	dependencies := slices.Concat(r.code.Dependencies, resolved.Dependencies)
	slices.SortFunc(dependencies, packages.ByName)
	r.code.Dependencies = slices.Compact(dependencies)
	isSameCall := func(t schemas.Tree) bool {
		return t.Ecosystem == resolved.Tree.Ecosystem && slices.Equal(t.Specs, resolved.Tree.Specs)
	}
	if len(resolved.Tree.Places) > 0 && !slices.ContainsFunc(r.code.Trees, isSameCall) {
		r.code.Trees = append(r.code.Trees, resolved.Tree)
	}

	// Any runner takes the release that is named exactly.
	isExact := !slices.ContainsFunc(call.Fetches, func(f runner.Fetch) bool { return !f.Pinned })
	if !r.entry.Guarded && !r.lets(schemas.VariesCode) && (!isExact || !r.lets(schemas.VariesDependencies)) {
		r.code.Uncertain = cmp.Or(r.code.Uncertain, resolved.Uncertain)
	}
}

// addCopy pins a package that the runner finds on this machine, or says why that is not enough.
func (r *resolution) addCopy(copied *packages.Copy, call packages.Call, finder *local.Finder) error {
	switch {
	case copied.Floats && !r.lets(schemas.VariesDependencies):
		return packages.ErrDependenciesFloat
	case r.isPinned(copied.Path):
		return nil
	case copied.IsGlobal:
		return copied
	}
	name := call.Fetches[0].Name
	if finder != nil {
		finder.AddPackage(local.Found{Path: copied.Path, IsFixed: filepath.IsAbs(strings.TrimPrefix(name, "file:"))})
		return nil
	}
	// A command line's files are only pinned if it asks for that, but they do not pass for an approved release.
	if slices.ContainsFunc(r.approved.Releases, func(release schemas.Release) bool { return release.Name == name }) {
		return copied
	}
	return nil
}

func (s *source) lets(part string) bool { return s.entry.Launch.Lets(part) }

// store is in the user's cache folder, or else lasts as long as the collection.
func (s *source) store() (packages.Store, error) {
	if user, err := os.UserCacheDir(); err == nil {
		dir := filepath.Join(user, "mcppol", "store")
		if os.MkdirAll(dir, 0o700) == nil {
			return packages.Store{Dir: dir}, nil
		}
	}
	dir, err := os.MkdirTemp("", "mcppol-store-")
	if err == nil {
		s.removeAtEnd(dir)
	}
	return packages.Store{Dir: dir}, err
}

func (s *source) newScratch() (string, error) {
	store, err := s.store()
	if err != nil {
		return "", err
	}
	scratch, err := store.NewScratch()
	if err == nil {
		s.removeAtEnd(scratch)
	}
	return scratch, err
}

func (s *source) removeAtEnd(folder string) {
	s.cleanups = append(s.cleanups, proc.RemoveAfterDeath(folder), func() { _ = os.RemoveAll(folder) })
}

func (s *source) progress(text string) {
	if s.collector.Progress != nil {
		s.collector.Progress(schemas.Escape(s.name + ": " + s.redactor.Text(text)))
	}
}

func (s *source) redacted(text string) string { return s.redactor.Inside(s.redactor.Text(text)) }

func (r *resolution) addProblem(name string, err error) {
	problem := r.redacted(strings.TrimPrefix(name+": "+err.Error(), ": "))
	if !slices.Contains(r.problems, problem) {
		r.problems = append(r.problems, problem)
	}
}
