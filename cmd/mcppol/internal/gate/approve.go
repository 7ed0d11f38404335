package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/lock"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// ApproveOptions say how much to approve.
type ApproveOptions struct {
	// Tools, unless nil, limits the approval to the tools of these names.
	Tools []string
	// Prune forgets the servers that the configs no longer have, and what guards have withheld.
	Prune bool
	// Seen starts nothing, and approves what guards have withheld in real sessions.
	Seen   bool
	DryRun bool
	// Confirm, if set, is shown the review before anything is written, and can call that off.
	Confirm func(review *engine.Report) bool
}

// Approved is what came of an approval.
type Approved struct {
	// Review is nil if there was nothing that could be approved.
	Review *engine.Report
	// Servers counts those that were accepted, changed or not.
	Servers int
	// Pins holds the digest of each policy bundle.
	Pins     map[string]string
	Changed  bool
	Problems []Problem
}

// Approve records what the run's servers offer in the lock, and reviews what that changes.
func (r *Run) Approve(ctx context.Context, options ApproveOptions) (*Approved, error) {
	if _, err := r.lock.Pins(); err != nil {
		return nil, err
	}
	approval := lock.Update{Tools: options.Tools, Pins: r.policies.pins, ForgetSeen: options.Prune, Timeout: r.request.Timeout}
	if options.Prune {
		if !r.hasConfigs() || r.config.Incomplete {
			return nil, errors.New("--prune needs a config that can be read whole, to tell which servers are gone")
		}
		approval.Forget = r.stale()
	}
	// Saved facts may still have a server that is to be forgotten.
	members := slices.DeleteFunc(r.fleet.chosen(), func(m *member) bool { return !m.isServer() || slices.Contains(approval.Forget, m.name) })
	if r.resolution != nil {
		approval.Merged = r.resolution.merged
		isAskedFor := r.request.Name != "" || r.request.Direct != nil
		members = slices.DeleteFunc(members, func(m *member) bool { return !isAskedFor && !slices.Contains(r.resolution.contested, m.name) })
	} else if len(members)+len(approval.Pins)+len(approval.Forget) == 0 {
		return nil, errors.New("there is no server to approve")
	}
	if options.Seen {
		return r.approveSeen(ctx, members, options)
	}
	servers, problems, err := r.approvable(ctx, members)
	if err != nil {
		return nil, err
	}
	result := &Approved{Pins: approval.Pins, Problems: problems}
	if len(servers)+len(approval.Forget) == 0 && len(problems) > 0 {
		return result, nil
	}
	if unknown := unknownTools(servers, options.Tools); len(unknown) > 0 {
		// Such a tool may be that of a server which was not listed, so those problems are kept.
		result.Problems = append(result.Problems, unknown...)
		return result, nil
	}
	approval.Servers = havingTools(servers, options.Tools)
	return result, r.record(ctx, approval, options, result)
}

// record reviews an approval, and writes it unless the options say otherwise.
func (r *Run) record(ctx context.Context, approval lock.Update, options ApproveOptions, result *Approved) error {
	if options.Confirm != nil {
		if err := r.record(ctx, approval, ApproveOptions{DryRun: true}, result); err != nil || !options.Confirm(result.Review) {
			return err
		}
	}
	approval.DryRun = options.DryRun
	before, after, err := approval.Apply(ctx, r.lockPath)
	if err != nil {
		return err
	}
	names := slices.Collect(maps.Keys(approval.Seen))
	for _, target := range approval.Servers {
		names = append(names, target.Name)
	}
	result.Servers, result.Changed = len(names), before != after
	// A branch may have written any approval into the lock, so the review starts from what this user's guards went by.
	if result.Review, err = r.reviewApproval(ctx, approval, r.versions.Lock(r.lockPath, before, r.readLock), after); err != nil {
		return err
	}
	result.Review.Notes = append(result.Review.Notes, r.unacceptedNotes(options.DryRun)...)
	if options.DryRun {
		return nil
	}
	if options.Seen || options.Prune {
		for _, name := range names {
			r.seenRecord(name).Remove()
		}
	}
	if r.resolution != nil {
		note := r.lockPath + " now has both sides of its conflict, so `git add` it"
		if contested := r.resolution.contested; len(contested) > 0 {
			note += "; both had changed: " + strings.Join(contested, ", ")
		}
		if left := slices.DeleteFunc(slices.Clone(r.resolution.contested), func(name string) bool { return slices.Contains(names, name) }); len(left) > 0 {
			note += "; still to be approved again: " + strings.Join(left, ", ")
		}
		result.Review.Notes = append(result.Review.Notes, note)
	}
	return r.accept(after, slices.Concat(names, approval.Forget))
}

// reviewApproval reviews the entries that an approval is about.
func (r *Run) reviewApproval(ctx context.Context, approval lock.Update, before, after *lock.Lock) (*engine.Report, error) {
	all, err := lock.Compare(before, after)
	if err != nil {
		return nil, err
	}
	collected := map[string]*schemas.Server{}
	for _, target := range approval.Servers {
		collected[target.Name] = target.Server
	}
	var comparisons []lock.Comparison
	for _, c := range all {
		facts := collected[c.Name]
		if _, isSeen := approval.Seen[c.Name]; facts == nil && !isSeen && !slices.Contains(approval.Forget, c.Name) {
			continue
		}
		// The collector knew the entry and what its variables hold, so it has masked the old approval as the new one is.
		if facts != nil && r.vouched.DigestOf(c.Name) == r.lock.DigestOf(c.Name) && slices.Equal(facts.Approved.Evidence, c.Before.Evidence) {
			c.Before = facts.Approved
		}
		comparisons = append(comparisons, c)
	}
	review, err := r.policies.review(ctx, comparisons, changedPins(before, after))
	if err != nil {
		return nil, err
	}
	review.Notes = append(review.Notes, caveats(approval.Servers, after)...)
	return review, nil
}

// approvable collects servers, and returns those that were listed whole and can be judged.
func (r *Run) approvable(ctx context.Context, members []*member) (servers []schemas.Target, problems []Problem, _ error) {
	targets := make([]schemas.Target, len(members))
	found := make([][]Problem, len(members))
	err := r.each(ctx, members, func(i int, o outcome) {
		targets[i] = o.facts
		found[i] = r.refusal(ctx, members[i], o)
	})
	for i, target := range targets {
		if len(found[i]) == 0 {
			servers = append(servers, target)
		}
		problems = append(problems, found[i]...)
	}
	return servers, problems, err
}

// refusal says why a server cannot be approved.
func (r *Run) refusal(ctx context.Context, m *member, o outcome) []Problem {
	target, verdict := o.facts, *o.verdict
	if problems := unreached(target); len(problems) > 0 {
		return problems
	}
	// A server that was not started in this run has not been vetted either.
	if m.saved != nil || target.Skip != nil {
		if objection := r.objection(ctx, target); objection != "" {
			return []Problem{{Text: target.Name + " is not approved: " + objection, Silent: true}}
		}
	}
	// Saved facts may bring a declaration, which is no part of an approval.
	server := *target.Server
	if server.Declared.State != schemas.Absent {
		server.Declared = schemas.Surface{State: schemas.Absent}
		target.Server = &server
		verdict = r.judge.Judge(ctx, target)
	}
	for _, check := range verdict.Checks {
		if check.Verdict == engine.Error {
			return []Problem{{Text: target.Name + " is not approved: " + check.Reason}}
		}
		if i := slices.IndexFunc(check.Findings, isAboutSignIn); i >= 0 && keepsOldIssuer(target) {
			advice := "; a command line does not take away a pinned issuer, so delete its entry from " + r.lockPath + " if that is meant"
			return []Problem{{Text: target.Name + " is not approved: it " + check.Findings[i].Message + advice, Silent: true}}
		}
	}
	return nil
}

func isAboutSignIn(f engine.Finding) bool {
	return f.Baseline == "approved" && strings.HasPrefix(f.Path, "/auth/") && f.Waiver == nil
}

// keepsOldIssuer reports whether approving a server would leave its sign-in as it was approved, and `eval` failing.
func keepsOldIssuer(target schemas.Target) bool {
	auth := target.Server.Auth
	return target.Config == "" && target.Server.Approved.Auth.JSON != "" && auth != nil && auth.Issuer == ""
}

// unknownTools has a problem for each of the tools named that no server serves or had approved.
func unknownTools(servers []schemas.Target, tools []string) (problems []Problem) {
	for _, tool := range tools {
		if !slices.ContainsFunc(servers, func(t schemas.Target) bool { return hasTool(t.Server, tool) }) {
			problems = append(problems, Problem{Text: fmt.Sprintf("--tool %q is neither served nor approved; nothing was written", tool)})
		}
	}
	return problems
}

// havingTools returns the servers that serve, or had approved, any of the tools named. If none is named, that is all of them.
func havingTools(servers []schemas.Target, tools []string) []schemas.Target {
	if tools == nil {
		return servers
	}
	return slices.DeleteFunc(servers, func(t schemas.Target) bool {
		return !slices.ContainsFunc(tools, func(tool string) bool { return hasTool(t.Server, tool) })
	})
}

func hasTool(s *schemas.Server, name string) bool {
	for _, surface := range slices.Concat(s.Live.Listings(), []schemas.Surface{s.Approved}, s.Approved.Others) {
		if surface.Tools != nil && slices.ContainsFunc(surface.Tools.Items, func(d schemas.Definition) bool { return d.Name == name }) {
			return true
		}
	}
	return false
}

// caveats says which servers will not pass although they are approved.
func caveats(servers []schemas.Target, approved *lock.Lock) (notes []string) {
	for _, target := range servers {
		if places := target.Server.Live.Unsteady; len(places) > 0 {
			places, _ := json.Marshal(slices.Concat(target.Server.Launch.Varies(), places)) // They are strings.
			notes = append(notes, fmt.Sprintf("%s differs between two starts, so it will not pass; if that is harmless, add this to mcppol.cue and approve again: servers: %[1]q: varies: %s",
				target.Name, strings.ReplaceAll(string(places), `","`, `", "`)))
		}
		if kept, typed := approved.Approved(target.Name).ApprovedLaunch().Reach(), target.Server.Launch.Reach(); kept != typed && typed != "" && kept != "" {
			notes = append(notes, fmt.Sprintf("the approved launch of %s is still %s, and the guard starts no other; if no config has it any more, delete its entry from the lock", target.Name, kept))
		}
		if code := target.Server.Code; code != nil && code.Uncertain != "" {
			notes = append(notes, fmt.Sprintf("only the guard can hold %s to its approved code: %s", target.Name, code.Uncertain))
		}
	}
	return notes
}
