package gate

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/git"
	"mcppol.dev/mcppol/collectors/lock"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// Diff reviews what a newer lock approves that an older one did not. It starts nothing.
func (p *Policies) Diff(ctx context.Context, before, after *lock.Lock) (*engine.Report, error) {
	comparisons, err := lock.Compare(before, after)
	if err != nil {
		return nil, err
	}
	return p.review(ctx, comparisons, changedPins(before, after))
}

// review judges each server's new approval against its old one. The notes tell of the bundles' pins.
func (p *Policies) review(ctx context.Context, comparisons []lock.Comparison, notes []string) (*engine.Report, error) {
	// A review is for reading every change, so no waiver applies.
	judge, err := p.Bundle.Begin(engine.Options{})
	if err != nil {
		return nil, err
	}
	review := &engine.Review{Differs: len(notes) > 0}
	var judged []lock.Comparison
	for _, c := range comparisons {
		review.Differs = review.Differs || len(c.Differences) > 0
		if c.After.State != schemas.Read {
			review.Removed = append(review.Removed, c.Name)
			continue
		}
		if c.Before.State != schemas.Read {
			review.Added = append(review.Added, c.Name)
		}
		judged = append(judged, c)
	}
	targets := make([]engine.Target, len(judged))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range judged {
		group.Go(func() error {
			targets[i] = judge.Review(ctx, c.Name, c.Before, c.After)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, c := range judged {
		notes = append(notes, explain(c, targets[i])...)
	}
	report := judge.Report(targets)
	report.Review, report.Notes = review, notes
	return report, nil
}

// changedPins says which policy bundles are pinned otherwise.
func changedPins(before, after *lock.Lock) (notes []string) {
	// Both locks have been read by now.
	was, _ := before.Pins()
	is, _ := after.Pins()
	for _, name := range slices.Sorted(maps.Keys(is)) {
		switch was[name] {
		case is[name]:
		case "":
			notes = append(notes, fmt.Sprintf("the bundle %s is newly pinned, at %s", name, is[name]))
		default:
			notes = append(notes, fmt.Sprintf("the bundle %s is now pinned at %s, and was at %s", name, is[name], was[name]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if is[name] == "" {
			notes = append(notes, fmt.Sprintf("the bundle %s is no longer pinned", name))
		}
	}
	return notes
}

// explain says what the findings about a server do not.
func explain(c lock.Comparison, judged engine.Target) []string {
	if c.Before.State != schemas.Read {
		return changedRecords(c)
	}
	notes := changedTerms(c)
	saysSomething := func(check engine.Check) bool { return len(check.Findings)+len(check.Observations) > 0 }
	if len(c.Differences) > 0 && len(notes) == 0 && !slices.ContainsFunc(judged.Checks, saysSomething) {
		return []string{fmt.Sprintf("the approval of %s differs in its %s, in a way that no rule reports", c.Name, strings.Join(c.Differences, ", "))}
	}
	return notes
}

// changedTerms says what a server is now held to that is no part of its listing.
func changedTerms(c lock.Comparison) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	was, is := c.Before.AllViews(), c.After.AllViews()
	slices.Sort(was)
	slices.Sort(is)
	if len(was) > 0 && !slices.Equal(was, is) {
		note("%s is now approved for the views [%s], and was for [%s]", c.Name, strings.Join(is, ", "), strings.Join(was, ", "))
	}
	notes = append(notes, changedRecords(c)...)
	if c.Before.Launch.JSON != "" && c.After.Launch.JSON == "" {
		note("the launch of %s is no longer pinned", c.Name)
	}
	codeBefore, codeAfter := c.Before.ApprovedCode(), c.After.ApprovedCode()
	if len(codeBefore.Releases) > 0 && len(codeAfter.Releases) == 0 {
		note("the package of %s is no longer pinned", c.Name)
	}
	if len(codeBefore.Files)+len(codeBefore.Local) > 0 && len(codeAfter.Files)+len(codeAfter.Local) == 0 {
		note("the files of %s are no longer pinned", c.Name)
	}
	if c.Before.Auth.JSON != "" && c.After.Auth.JSON == "" {
		note("the issuer of %s is no longer pinned", c.Name)
	}
	return notes
}

// changedRecords says what one of two approvals lacks that the other has.
func changedRecords(c lock.Comparison) (notes []string) {
	if gained := lackedOnlyBy(c.Before, c.After); gained != "" {
		notes = append(notes, fmt.Sprintf("the approval of %s now records more (%s), and what it pins for the first time is shown as new", c.Name, gained))
	}
	if lost := lackedOnlyBy(c.After, c.Before); lost != "" {
		notes = append(notes, fmt.Sprintf("the new approval of %s is from an older release, and lacks: %s", c.Name, lost))
	}
	return notes
}

func lackedOnlyBy(approval, other schemas.Surface) string {
	var names []string
	for _, record := range approval.Lacks {
		if !other.Lacking(record) {
			names = append(names, string(record))
		}
	}
	return strings.Join(names, ", ")
}

// LockAt returns the lock at path as a git commit has it, which is no lock if the commit has no such file.
func LockAt(ctx context.Context, ref, path string) (*lock.Lock, error) {
	ask := func(args ...string) ([]byte, error) {
		return git.Run(ctx, filepath.Dir(path), "", args...)
	}
	if _, err := ask("rev-parse", "--git-dir"); err != nil {
		return nil, fmt.Errorf("--base needs git, and a lock in a repository: %w", err)
	}
	commit, err := ask("rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("--base %s: git finds no such commit here; a shallow clone may have to fetch it: %w", ref, err)
	}
	hash, file := strings.TrimSpace(string(commit)), "./"+filepath.Base(path)
	listed, err := ask("ls-tree", hash, "--", file)
	if err != nil || len(listed) == 0 {
		return nil, err
	}
	return collectors.ReadLock(ref+":"+filepath.ToSlash(path), func(string) (io.ReadCloser, error) {
		text, err := ask("cat-file", "blob", hash+":"+file)
		return io.NopCloser(bytes.NewReader(text)), err
	}), nil
}
