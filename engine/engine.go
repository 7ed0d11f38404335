// Package engine turns facts into a report, by CUE policies. It does no I/O of
// its own, so saved facts evaluate offline to the same report.
//
// [Load] the policies once, [Bundle.Begin] a run, and have it judge each target as that is collected:
//
//	bundle, err := engine.Load(policies.FS, os.DirFS("policy"))
//	run, err := bundle.Begin(engine.Options{Now: time.Now()})
//	report := run.Report([]engine.Target{run.Judge(ctx, target)})
package engine

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/policies"
	"mcppol.dev/mcppol/schemas"
)

// Param is a value for one of the policies' parameters.
type Param struct {
	Name string
	// Value is JSON. If Loose, it is text as typed on a command line: a string if the parameter takes that string, and JSON otherwise.
	Value string
	Loose bool
	// FromConfig marks a value that only a parameter in enforce.configurable may be given.
	FromConfig bool
	At         schemas.Location
}

// Bundle is a set of loaded policies. It is safe for concurrent use.
type Bundle struct {
	// sources and given are what it was loaded from.
	sources []Source
	given   []Param

	policies []Policy
	params   map[string]json.RawMessage
	checks   []*policy.Check
	// broughtBy holds the source of each check.
	broughtBy map[*policy.Check]Source
	rules     map[string]*policy.Rule
	demands   []policy.Demand
}

// Load reads every CUE package under each source. It refuses a policy that
// could pass by mistake, with errors that begin file:line.
func Load(sources ...fs.FS) (*Bundle, error) { return LoadWith(nil, sources...) }

// LoadWith is [Load] with values for the policies' parameters. Of two values for one parameter, the later counts.
func LoadWith(params []Param, sources ...fs.FS) (*Bundle, error) {
	named := make([]Source, len(sources))
	for i, files := range sources {
		switch files := files.(type) {
		case Source:
			named[i] = files
		case *Source:
			named[i] = *files
		default:
			named[i] = Source{FS: files, Name: fmt.Sprintf("policies[%d]", i)}
		}
	}
	return load(named, params, false)
}

func load(sources []Source, params []Param, keepExamples bool) (*Bundle, error) {
	b := &Bundle{sources: sources, given: params, params: map[string]json.RawMessage{}, rules: map[string]*policy.Rule{}}
	b.broughtBy = map[*policy.Check]Source{}
	for _, source := range sources {
		if err := b.addSource(source, keepExamples); err != nil {
			return nil, err
		}
	}
	if err := b.addPacks(keepExamples); err != nil {
		return nil, err
	}
	for _, param := range params {
		if b.params[param.Name] == nil {
			return nil, fmt.Errorf("%s: no policy has a parameter %q%s", param.At, param.Name, policy.Suggest(param.Name, sortedKeys(b.params)))
		}
	}
	return b, newTerms(b).apply(b.demands)
}

func (b *Bundle) addSource(source Source, keepExamples bool) error {
	loaded, err := source.load(b.given, keepExamples)
	if err != nil {
		return err
	}
	b.addPolicy(Policy{Name: source.Name, Digest: cmp.Or(source.Digest, loaded.Digest), Pinned: source.Pinned})
	for _, module := range source.Imports {
		b.addPolicy(Policy{Name: module.Name, Digest: module.Digest, Pinned: module.Pinned})
	}
	for name, value := range loaded.Params {
		// Two policies may each have their own default under one name.
		if earlier := b.params[name]; earlier != nil && !bytes.Equal(earlier, value) {
			name += " of " + source.Name
		}
		b.params[name] = value
	}
	b.demands = append(b.demands, loaded.Demands...)
	for _, check := range loaded.Checks {
		b.broughtBy[check] = source
	}
	return b.addChecks(loaded.Checks)
}

// addPolicy lists a policy once, however often it is reached.
func (b *Bundle) addPolicy(p Policy) {
	if !slices.ContainsFunc(b.policies, func(seen Policy) bool { return seen.Name == p.Name && seen.Digest == p.Digest }) {
		b.policies = append(b.policies, p)
	}
}

// addPacks loads the shipped packs that a policy turns on, unless they are among the sources already.
func (b *Bundle) addPacks(keepExamples bool) error {
	packs := policies.Packs()
	for _, d := range b.demands {
		if d.Field != "packs" {
			continue
		}
		pack := packs[d.Name]
		if pack == nil {
			return fmt.Errorf("%s: there is no pack %q; mcppol ships %s", d.At, d.Name, strings.Join(sortedKeys(packs), ", "))
		}
		// Files are compared, and not names, so that a folder of the same name cannot stand in for the pack.
		if slices.ContainsFunc(b.sources, func(s Source) bool { return s.FS == pack }) {
			continue
		}
		if err := b.addSource(Source{FS: pack, Name: d.Name}, keepExamples); err != nil {
			return err
		}
	}
	return nil
}

// addChecks adds what one source defines. A check that was reached before, as when one bundle takes over another's, is kept as it first came.
func (b *Bundle) addChecks(checks []*policy.Check) error {
	var problems []error
	ofOtherSources := b.checks
	for _, check := range checks {
		if slices.ContainsFunc(b.checks, check.Repeats) {
			continue
		}
		for _, earlier := range b.parts(check.ID) {
			isSibling := earlier.At == check.At && earlier.Of != check.Of && !slices.Contains(ofOtherSources, earlier)
			if !isSibling {
				return fmt.Errorf("%s: duplicate id: check %q is also defined at %s", check.At, check.ID, earlier.At)
			}
		}
		for _, rule := range check.Rules {
			if earlier := b.rules[rule.ID]; earlier != nil {
				problems = append(problems, fmt.Errorf("%s: duplicate id: rule %q is also defined at %s", rule.At, rule.ID, earlier.At))
			}
			b.rules[rule.ID] = rule
		}
		b.checks = append(b.checks, check)
	}
	return errors.Join(problems...)
}

// parts returns the checks of one id, each of which is for another kind of target.
func (b *Bundle) parts(id string) (parts []*policy.Check) {
	for _, check := range b.checks {
		if check.ID == id {
			parts = append(parts, check)
		}
	}
	return parts
}

func (b *Bundle) checksOf(kind *item.TargetKind) (checks []*policy.Check) {
	for _, check := range b.checks {
		if check.Of == kind {
			checks = append(checks, check)
		}
	}
	return checks
}

// Digest is the same for two bundles only if they have the same policies and parameters.
func (b *Bundle) Digest() string {
	text, _ := json.Marshal([]any{b.policies, b.params}) // They hold only JSON's own types.
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

// JudgesConfigs reports whether some rule is over a whole config.
func (b *Bundle) JudgesConfigs() bool { return len(b.checksOf(item.Configs)) > 0 }

func (b *Bundle) ruleIDs() []string { return sortedKeys(b.rules) }
