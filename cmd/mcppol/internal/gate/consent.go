package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/cmd/mcppol/internal/checkout"
	"mcppol.dev/mcppol/cmd/mcppol/internal/config"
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
	versions := checkout.New(ctx, request.State)
	reviewed := versions.Lock(r.lockPath, r.lock, r.readLock)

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
	files := r.ownConfigs()
	for _, policy := range r.config.Policies {
		if count > 0 && policies.Packs()[policy.Value] == nil {
			ask(policy.At.Source, policy.Value, "load this policy", nil, false)
			files = append(files, config.PathFrom(".", filepath.Dir(policy.At.Source), policy.Value))
		}
	}
	for _, path := range files {
		if difference := r.unaccepted(versions, path); count > 0 && difference != "" {
			ask(path, path, "go by this checkout's version, which nobody may have reviewed: "+difference, nil, true)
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

// ownConfigs returns the configs that are mcppol's, and no host's.
func (r *Run) ownConfigs() []string {
	return slices.DeleteFunc(slices.Clone(r.request.Configs), hosts.IsKnown)
}

// unaccepted says how a config or a policy differs from the one that this user's guards go by, or returns "".
func (r *Run) unaccepted(versions *checkout.Versions, path string) string {
	branch, differs := versions.Differs(path)
	var clauses []string
	if differs && slices.Contains(r.ownConfigs(), path) {
		counted, _ := config.LoadFrom(path, r.request.Trust, versions.Open) // Without one, every term is new.
		if own, err := config.Load(path, r.request.Trust); err == nil {
			if changes := own.TermsChangedFrom(cmp.Or(counted, new(config.Config))); changes != nil {
				clauses = append(clauses, "it "+strings.Join(changes, ", "))
			}
		}
	}
	if differs && branch != "" {
		clauses = append(clauses, fmt.Sprintf("`git diff %s -- %s` shows how it differs", branch, path))
	}
	return strings.Join(clauses, "; ")
}

// unacceptedNotes says what an approval makes count besides the lock.
func (r *Run) unacceptedNotes(isDry bool) (notes []string) {
	tense := map[bool]string{true: "would", false: "now"}[isDry]
	for _, path := range slices.Concat(r.ownConfigs(), r.policies.paths) {
		if difference := r.unaccepted(r.versions, path); difference != "" {
			notes = append(notes, fmt.Sprintf("your guards %s go by this checkout's %s: %s", tense, path, difference))
		}
	}
	return notes
}

// accept makes what an approval was about count for this user's guards, whatever the default branch has.
func (r *Run) accept(approved *lock.Lock, servers []string) error {
	err := r.versions.AcceptServers(r.lockPath, approved, servers, r.readLock)
	for _, path := range slices.Concat(r.ownConfigs(), r.policies.paths) {
		err = errors.Join(err, r.versions.Accept(path))
	}
	if err != nil {
		return fmt.Errorf("%s was written, but a guard here will not go by it, as your acceptance cannot be kept: %w", r.lockPath, err)
	}
	return nil
}
