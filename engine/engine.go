// Package engine turns facts into a report, by CUE policies. It does no I/O of
// its own, so saved facts evaluate offline to the same report.
//
// [Load] the policies once, and [Bundle.Eval] a facts document:
//
//	bundle, err := engine.Load(policies.FS, os.DirFS("policy"))
//	report, err := bundle.Eval(ctx, facts, engine.Options{Now: time.Now()})
//
// To judge a fleet as it is collected, use [Bundle.Begin].
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"mcppol.dev/mcppol/engine/internal/policy"
)

// Source is a folder of policies with its provenance. [Load] takes one wherever it takes an fs.FS.
type Source struct {
	fs.FS
	// Name stands for it in reports, and Dir comes before its file names in messages. Dir defaults to Name.
	Name, Dir string
	// Digest defaults to a digest of its CUE files. Pinned says that it was checked against a pin.
	Digest string
	Pinned bool
	// Imports are the CUE modules that it may import.
	Imports []Source
}

// Bundle is a set of loaded policies. It is safe for concurrent use.
type Bundle struct {
	sources  []Source
	policies []Policy
	checks   []*policy.Check
	demands  []policy.Demand
}

// Load reads every CUE package under each source. It refuses a policy that
// could pass by mistake, with errors that begin file:line.
func Load(sources ...fs.FS) (*Bundle, error) {
	named := make([]Source, len(sources))
	for i, files := range sources {
		source, ok := files.(Source)
		if !ok {
			source = Source{FS: files, Name: fmt.Sprintf("policies[%d]", i)}
		}
		named[i] = source
	}
	return load(named, false)
}

func load(sources []Source, keepExamples bool) (*Bundle, error) {
	b := &Bundle{sources: sources}
	for _, source := range sources {
		var imports []policy.Tree
		for _, module := range source.Imports {
			imports = append(imports, module.tree())
		}
		loaded, err := policy.Load(source.tree(), imports, keepExamples)
		if err != nil {
			return nil, err
		}
		b.policies = append(b.policies, Policy{source.Name, cmp.Or(source.Digest, loaded.Digest), source.Pinned})
		for _, module := range source.Imports {
			b.policies = append(b.policies, Policy{module.Name, module.Digest, module.Pinned})
		}
		b.demands = append(b.demands, loaded.Demands...)
		for _, check := range loaded.Checks {
			if err := b.add(check); err != nil {
				return nil, err
			}
		}
	}
	return b, newTerms(b).apply(b.demands)
}

func (s Source) tree() policy.Tree { return policy.Tree{FS: s.FS, Name: cmp.Or(s.Dir, s.Name)} }

func (b *Bundle) add(check *policy.Check) error {
	if earlier := b.check(check.ID); earlier != nil {
		return fmt.Errorf("%s: duplicate id: check %q is also defined at %s", check.At, check.ID, earlier.At)
	}
	if len(check.Rules) == 0 {
		return fmt.Errorf("%s: check %q has no rule, so it could never fail", check.At, check.ID)
	}
	var problems []error
	for _, rule := range check.Rules {
		if earlier := b.rule(rule.ID); earlier != nil {
			problems = append(problems, fmt.Errorf("%s: duplicate id: rule %q is also defined at %s", rule.At, rule.ID, earlier.At))
		}
	}
	b.checks = append(b.checks, check)
	return errors.Join(problems...)
}

func (b *Bundle) check(id string) *policy.Check {
	if i := slices.IndexFunc(b.checks, func(c *policy.Check) bool { return c.ID == id }); i >= 0 {
		return b.checks[i]
	}
	return nil
}

func (b *Bundle) rule(id string) *policy.Rule {
	for _, check := range b.checks {
		if i := slices.IndexFunc(check.Rules, func(r *policy.Rule) bool { return r.ID == id }); i >= 0 {
			return check.Rules[i]
		}
	}
	return nil
}

func (b *Bundle) ruleIDs() (ids []string) {
	for _, check := range b.checks {
		for _, rule := range check.Rules {
			ids = append(ids, rule.ID)
		}
	}
	return ids
}
