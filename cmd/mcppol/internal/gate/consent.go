package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcppol.dev/mcppol/cmd/mcppol/internal/checkout"
	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/cmd/mcppol/internal/state"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/lock"
	"mcppol.dev/mcppol/policies"
	"mcppol.dev/mcppol/schemas"
)

// Consent shows the user what the request's configs would do, and reports whether they trust them. It asks only about what they have not yet accepted.
func Consent(ctx context.Context, request Request) bool {
	request.Trust = true
	// This only reads. If it fails, the run that follows says why.
	r := &Run{request: request, purpose: Judging}
	if r.loadConfigs() != nil {
		return false
	}
	r.openLock()
	reviewed := checkout.New(ctx, request.State).Lock(r.lockPath, r.lock, r.readLock)

	var lines []string
	answers, count := map[state.Record]string{}, 0
	ask := func(file, name, action string, facts any, again bool) {
		text, _ := schemas.Marshal(facts) // They are plain data.
		record, digest := request.State.Record(state.Accepted, file, "start "+name), fmt.Sprintf("%x", sha256.Sum256(text))
		if count++; again || record.Read() != digest {
			lines, answers[record] = append(lines, "  "+strings.ReplaceAll(name+": "+action, "\n", `\n`)), digest
		}
	}
	for _, s := range r.config.Servers {
		if s.Disabled || s.Err != nil || s.Launch.Reach() == "" || request.Name != "" && s.Name != request.Name {
			continue
		}
		r.config.PassEnvTo(&s)
		action, isOfBranch := collectors.Preview(s), reviewed.DigestOf(s.Name) != r.lock.DigestOf(s.Name)
		if isOfBranch {
			action += "; this checkout has an approval of it that nobody may have reviewed"
		}
		ask(s.Config, s.Name, action, []any{s.Launch, s.Declared}, isOfBranch)
	}
	for _, h := range r.config.Hosts {
		ask(h.Config, h.Name, "run the host "+collectors.DescribeHost(h).Host.Command, []any{h.Command, h.Env, h.Files}, false)
	}
	for _, policy := range r.config.Policies {
		if count > 0 && policies.Packs()[policy.Value] == nil {
			ask(policy.At.Source, policy.Value, "load this policy", nil, false)
		}
	}
	if len(lines) > 0 && !request.Confirm("mcppol would:\n"+strings.Join(lines, "\n")+"\nGo on?") {
		return false
	}
	for record, digest := range answers {
		_ = record.Write(digest) // Then it asks again.
	}
	return count > 0
}

// accept makes what an approval was about count for this user's guards, whatever the default branch has. It returns notes on what differs from that.
func (r *Run) accept(approved *lock.Lock, servers []string) (notes []string, err error) {
	err = r.versions.AcceptServers(r.lockPath, approved, servers, r.readLock)
	for _, path := range slices.Concat(slices.DeleteFunc(slices.Clone(r.request.Configs), hosts.IsKnown), r.policies.paths) {
		branch, failure := r.versions.Accept(path)
		if err = errors.Join(err, failure); branch != "" {
			notes = append(notes, fmt.Sprintf("your guards now go by this checkout's %s; `git diff %s -- %[1]s` shows how that differs", path, branch))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s was written, but a guard here will not go by it, as your acceptance cannot be kept: %w", r.lockPath, err)
	}
	return notes, nil
}
