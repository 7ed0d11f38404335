// Package checkout keeps a branch from approving itself. Of a file in a git checkout it gives the version on the
// remote's default branch, unless this user has accepted the one in the working tree.
package checkout

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"mcppol.dev/mcppol/cmd/mcppol/internal/state"
	"mcppol.dev/mcppol/collectors/lock"
)

// itself names, in a snapshot, the file or folder that it is of.
const itself = "itself"

// Versions chooses between the two versions of each file, for one run. A nil one gives the working tree's.
type Versions struct {
	ctx          context.Context //nolint:containedctx // Files are opened through interfaces that have none.
	state        state.Folder
	repositories map[string]*repository
	// setAside holds, for each path whose working version did not count, the branch that did.
	setAside map[string]string
}

// New returns those that hold for a user.
func New(ctx context.Context, folder state.Folder) *Versions {
	return &Versions{ctx: ctx, state: folder, repositories: map[string]*repository{}, setAside: map[string]string{}}
}

// locate returns the repository that holds a path, or nil, and the path's name in it.
func (v *Versions) locate(file string) (*repository, string) {
	if v == nil {
		return nil, ""
	}
	// The path itself may be a link that a branch has put there.
	file, _ = filepath.Abs(file)
	folder := realPath(filepath.Dir(file))
	file = filepath.Join(folder, filepath.Base(file))
	root := Root(folder)
	if info, err := os.Lstat(file); root == "" && err == nil && info.IsDir() {
		root = Root(file)
	}
	if root == "" {
		return nil, ""
	}
	if v.repositories[root] == nil {
		v.repositories[root] = openRepository(v.ctx, root)
	}
	name, _ := filepath.Rel(root, file) // One is under the other.
	return v.repositories[root], filepath.ToSlash(name)
}

// working returns a file, or a folder's CUE files, as they are on the disk. What cannot be read is left out, and so differs.
func working(file string) fstest.MapFS {
	files := fstest.MapFS{}
	add := func(name, file string) {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			data, _ := os.ReadFile(file) //nolint:gosec // The config names it.
			files[name] = &fstest.MapFile{Data: data}
		}
	}
	add(itself, file)
	_ = fs.WalkDir(os.DirFS(file), ".", func(name string, _ fs.DirEntry, _ error) error {
		if path.Ext(name) == ".cue" {
			add(itself+"/"+name, filepath.Join(file, name))
		}
		return nil
	})
	return files
}

func digest(files fstest.MapFS) string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(sum, "%q %x\n", name, sha256.Sum256(bytes.ReplaceAll(files[name].Data, []byte("\r\n"), []byte("\n"))))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// acceptance is of a difference, so it lapses once the default branch has another version.
func acceptance(reviewed, own string) string { return reviewed + " " + own }

// counts reports whether the working version of a part of a file does.
func (v *Versions) counts(r *repository, file, part, reviewed, own string) bool {
	if own == reviewed || v.state.Record(state.Accepted, file, part).Read() == acceptance(reviewed, own) {
		return true
	}
	v.setAside[file] = r.branch
	return false
}

// Tree returns the version that counts of a file or a folder of policies, which is "." in it. It is nil outside any checkout.
func (v *Versions) Tree(file string) (fs.FS, error) {
	r, name := v.locate(file)
	if r == nil {
		return nil, nil //nolint:nilnil // The caller reads the disk in its own way.
	}
	files, err := r.files(v.ctx, name)
	if err != nil {
		return nil, err
	}
	if own := working(file); v.counts(r, file, "", digest(files), digest(own)) {
		files = own
	}
	if len(files) > 0 {
		return fs.Sub(files, itself)
	}
	if _, err := os.Lstat(file); err == nil {
		return nil, fmt.Errorf("%s: %w on the default branch, and this one counts only once you accept it with `mcppol approve`", file, fs.ErrNotExist)
	}
	return nil, fmt.Errorf("%s: %w", file, fs.ErrNotExist)
}

// Open opens the version of a file that counts.
func (v *Versions) Open(file string) (io.ReadCloser, error) {
	tree, err := v.Tree(file)
	switch {
	case err != nil:
		return nil, err
	case tree == nil:
		return os.Open(file) //nolint:gosec // The user or a trusted config names it.
	}
	return tree.Open(".")
}

// Has reports whether a file counts as being there.
func (v *Versions) Has(file string) bool {
	opened, err := v.Open(file)
	if err == nil {
		_ = opened.Close()
	}
	return !errors.Is(err, fs.ErrNotExist)
}

// lackingAcceptance returns the one with which the working version of a file or folder would count, or "" if it does.
func (v *Versions) lackingAcceptance(file string) (_ *repository, lacking string) {
	r, name := v.locate(file)
	if r == nil {
		return nil, ""
	}
	files, _ := r.files(v.ctx, name) // If that cannot be read, the guard says so.
	reviewed, own := digest(files), digest(working(file))
	if v.counts(r, file, "", reviewed, own) {
		return r, ""
	}
	return r, acceptance(reviewed, own)
}

// Differs reports whether the working version of a file or folder does not count, and whose does. That is "" if no default branch is known.
func (v *Versions) Differs(file string) (branch string, _ bool) {
	if r, lacking := v.lackingAcceptance(file); lacking != "" {
		return r.branch, true
	}
	return "", false
}

// Accept makes the working version of a file or folder count.
func (v *Versions) Accept(file string) error {
	if _, lacking := v.lackingAcceptance(file); lacking != "" {
		return v.state.Record(state.Accepted, file, "").Write(lacking)
	}
	return nil
}

// LockReader reads a lock from a source.
type LockReader func(open func(string) (io.ReadCloser, error)) *lock.Lock

// reviewedLock returns the default branch's, or nil.
func (v *Versions) reviewedLock(r *repository, name string, read LockReader) *lock.Lock {
	files, err := r.files(v.ctx, name)
	if err == nil && files[itself] == nil {
		return nil
	}
	return read(func(string) (io.ReadCloser, error) {
		if err != nil {
			return nil, err
		}
		return files.Open(itself)
	})
}

// Lock returns the approvals that count, given the working tree's. Each server is chosen by itself, so that accepting one accepts no other.
func (v *Versions) Lock(file string, own *lock.Lock, read LockReader) *lock.Lock {
	r, name := v.locate(file)
	if r == nil {
		return own
	}
	reviewed := v.reviewedLock(r, name, read)
	return lock.Blend(reviewed, own, func(server string) bool {
		return v.counts(r, file, "/"+server, reviewed.DigestOf(server), own.DigestOf(server))
	})
}

// AcceptServers makes what the working tree's lock says of some servers count, and its pins of bundles.
func (v *Versions) AcceptServers(file string, own *lock.Lock, servers []string, read LockReader) (err error) {
	r, name := v.locate(file)
	if r == nil {
		return nil
	}
	reviewed := v.reviewedLock(r, name, read)
	for _, server := range append(servers, lock.Bundles) {
		if was, is := reviewed.DigestOf(server), own.DigestOf(server); was != is {
			err = cmp.Or(err, v.state.Record(state.Accepted, file, "/"+server).Write(acceptance(was, is)))
		}
	}
	return err
}

// SetAside says which working files did not count, or returns "".
func (v *Versions) SetAside() string {
	if v == nil || len(v.setAside) == 0 {
		return ""
	}
	var names []string
	reason := "no default branch of a remote called origin or upstream is known (`git remote set-head REMOTE --auto` finds it)"
	for file, branch := range v.setAside {
		names = append(names, filepath.Base(file))
		if branch != "" {
			reason = "it differs from " + branch
		}
	}
	slices.Sort(names)
	return fmt.Sprintf("what this checkout has in %s counts only once you accept it, as %s", strings.Join(names, " and "), reason)
}

// Watched returns the files whose change can make another version count.
func (v *Versions) Watched() (paths []string) {
	if v == nil {
		return nil
	}
	for _, r := range v.repositories {
		paths = append(append(paths, r.refs...), v.state.Path(string(state.Accepted)))
	}
	return paths
}
