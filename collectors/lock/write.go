package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"mcppol.dev/mcppol/collectors/atomicfile"
	"mcppol.dev/mcppol/schemas"
)

// Update is what to record in a lock.
type Update struct {
	// Servers must each have been listed whole, in every view, or else have been skipped.
	Servers []schemas.Target
	// Tools, unless nil, limits the approval to the tools of these names.
	Tools []string
	// Seen holds, by server, the definitions that a guard withheld. ForgetSeen drops those of Servers that were approved so.
	Seen       map[string]schemas.Surface
	ForgetSeen bool
	// Pins holds the digests of policy bundles by MODULE@VERSION.
	Pins map[string]string
	// Forget names the servers whose entries are dropped.
	Forget []string
	// Merged, unless nil, stands in for a file that git could not merge.
	Merged *Lock
	// DryRun leaves the file as it is.
	DryRun bool
	// Timeout bounds the wait for another update of the same lock. The default is five minutes.
	Timeout time.Duration
}

// Apply updates the lock at path, or makes one, and returns it as it was and as it becomes. They are the same pointer if nothing changes.
// Updates exclude each other, the write is atomic, and a damaged lock is an error.
func (u Update) Apply(ctx context.Context, path string) (before, after *Lock, _ error) {
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		target = resolved
	}
	if !u.DryRun {
		release, err := exclude(ctx, target, cmp.Or(u.Timeout, 5*time.Minute))
		if err != nil {
			return nil, nil, fmt.Errorf("%s: cannot lock it for writing: %w", path, err)
		}
		defer release()
	}
	before, err := read(path, func(path string) (io.ReadCloser, error) { return os.Open(path) }) //nolint:gosec // The user names the lock.
	isNew := errors.Is(err, fs.ErrNotExist)
	if isNew {
		before, err = empty(path), nil
	}
	if _, conflicts := errors.AsType[conflict](err); conflicts && u.Merged != nil {
		before, isNew, err = u.Merged, true, nil
	}
	if err != nil {
		return nil, nil, err
	}
	changed, err := u.appliedTo(before)
	if err != nil {
		return nil, nil, err
	}
	if !isNew && changed.same(before) {
		return before, before, nil
	}
	text, err := schemas.Marshal(changed)
	if err != nil {
		return nil, nil, err
	}
	if len(text) > schemas.MaxFileBytes {
		return nil, nil, fmt.Errorf("%s: would be over the limit of %d MiB; split the config", path, schemas.MaxFileBytes>>20)
	}
	if after, err = parse(path, text); err != nil {
		return nil, nil, fmt.Errorf("the lock was not written, as it could not be read back: %w", err)
	}
	if !u.DryRun {
		err = atomicfile.Write(target, text, 0o644)
	}
	return before, after, err
}

func (u Update) appliedTo(before *Lock) (*Lock, error) {
	// An update replaces whole entries, so the two locks can share those that it leaves.
	l := &Lock{Version: schemas.Format, Bundles: map[string]string{}, Servers: maps.Clone(before.Servers)}
	maps.Copy(l.Bundles, before.Bundles)
	maps.Copy(l.Bundles, u.Pins)
	for _, name := range u.Forget {
		delete(l.Servers, name)
	}
	var problems []error
	for _, target := range u.Servers {
		if u.ForgetSeen {
			l.forgetSeen(target.Name)
		}
		problems = append(problems, l.approve(target, u.Tools))
	}
	for _, name := range slices.Sorted(maps.Keys(u.Seen)) {
		problems = append(problems, l.approveSeen(name, u.Seen[name]))
	}
	return l, errors.Join(problems...)
}

func (l *Lock) same(other *Lock) bool {
	if !maps.Equal(l.Bundles, other.Bundles) || len(l.Servers) != len(other.Servers) {
		return false
	}
	for name := range l.Servers {
		if len(l.differences(other, name)) > 0 {
			return false
		}
	}
	return true
}

func exclude(ctx context.Context, path string, patience time.Duration) (release func(), _ error) {
	// The file is replaced, so its folder is what is locked. Windows cannot lock a folder.
	guard := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" {
		guard = flock.New(path + ".lock")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := guard.TryLockContext(ctx, 10*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("timed out after %s, while another program held its folder", patience)
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = guard.Close() }, nil
}
