package gate

import (
	"bytes"
	"context"
	"io"
	"path/filepath"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/git"
	"mcppol.dev/mcppol/collectors/lock"
)

// resolution is what became of a lock that git could not merge.
type resolution struct {
	merged *lock.Lock
	// contested names the servers that both sides changed. Only those are approved again.
	contested []string
}

// resolveConflict takes both sides of the lock, if it has two.
func (r *Run) resolveConflict(ctx context.Context) error {
	ours, theirs := r.lock.Sides()
	if ours == nil {
		return nil
	}
	// While the merge lasts, git has each side whole, and the base.
	stage := func(number string) *lock.Lock {
		text, err := git.Run(ctx, filepath.Dir(r.lockPath), "", "cat-file", "blob", ":"+number+":./"+filepath.Base(r.lockPath))
		if err != nil {
			return nil
		}
		return collectors.ReadLock(r.lockPath, func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(text)), nil })
	}
	var base *lock.Lock
	if second, third := stage("2"), stage("3"); second != nil && third != nil {
		base, ours, theirs = stage("1"), second, third
	}
	merged, contested, err := lock.Merge(base, ours, theirs)
	r.lock, r.resolution = merged, &resolution{merged, contested}
	return err
}
