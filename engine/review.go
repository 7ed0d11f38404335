package engine

import (
	"context"
	"slices"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/schemas"
)

// Review says how two locks differ as a whole. The report's targets say how each server does.
type Review struct {
	Differs bool `json:"differs"`
	// Added and Removed name the servers that only the new lock has, and only the old one.
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

func (r *Review) status() int {
	if r.Differs {
		return 1
	}
	return 0
}

// Review sets a server's new approval against its old one, by the rules that read an approval.
// Its findings are those that `eval` would have with the old approval, and have the same ids.
func (r *Run) Review(ctx context.Context, name string, before, after schemas.Surface) Target {
	if before.State != schemas.Read {
		before = schemas.Surface{State: schemas.Read, Source: after.Source}
	}
	// What the old approval lacked is being approved for the first time, so it must be shown.
	before.Lacks = slices.DeleteFunc(slices.Clone(before.Lacks), func(record schemas.Record) bool { return !after.Lacking(record) })
	before.Others = slices.Clone(before.Others)
	for i := range before.Others {
		before.Others[i].Lacks = before.Lacks
	}
	server := &schemas.Server{Packages: after.Packages, Approved: before, Live: after, Declared: schemas.Surface{State: schemas.Absent}}
	target := schemas.Target{Name: name, Config: after.Source, Origin: schemas.Location{Source: after.Source, Line: after.Launch.Line}, Server: server}
	judged := Target{Name: name, Kind: item.Servers.Name, Checks: []Check{}}
	err := readApproved(after, server)
	judged.describe(target)
	judged.Tools = toolNames(after)
	checks := r.comparingChecks()
	if err == nil {
		judged.Checks = r.judgeListings(ctx, checks, target, listingsOf(target))
		return judged
	}
	for _, check := range checks {
		judged.Checks = append(judged.Checks, emptyCheck(check.ID, Error, err.Error()))
	}
	return judged
}

// comparingChecks returns the part of each check that a review applies.
func (r *Run) comparingChecks() (checks []*policy.Check) {
	for _, check := range r.terms.bundle.checksOf(item.Servers) {
		if rules := readingApproval(check.Rules); len(rules) > 0 {
			checks = append(checks, &policy.Check{ID: check.ID, Of: check.Of, Rules: rules, Observations: readingApproval(check.Observations)})
		}
	}
	return checks
}

// readApproved makes an approval's launch, code and sign-in the server's own.
func readApproved(approved schemas.Surface, into *schemas.Server) error {
	// A launch that pins nothing has been looked at all the same.
	into.Code = new(schemas.Code)
	for _, part := range []struct {
		definition schemas.Definition
		into       any
	}{{approved.Launch, &into.Launch}, {approved.Code, &into.Code}, {approved.Auth, &into.Auth}} {
		if part.definition.JSON == "" {
			continue
		}
		if err := schemas.Unmarshal(approved.Source, []byte(part.definition.JSON), part.into); err != nil {
			return err
		}
	}
	return nil
}

// readingApproval returns the rules that read an approval, and need no declaration.
func readingApproval(rules []*policy.Rule) []*policy.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r *policy.Rule) bool {
		return !slices.Contains(r.Touches, item.Approved) || slices.Contains(r.Needs, item.Declared)
	})
}
