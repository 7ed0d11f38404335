package checkout

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing/fstest"

	"mcppol.dev/mcppol/collectors/git"
)

// Root returns the top of the checkout that really holds a folder, or "".
func Root(dir string) string { return git.Root(realPath(dir)) }

// realPath resolves links as far as the path exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path) // Without a working directory, nothing can be read either.
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

// defaultBranch picks a ref from those that are known, or nil. In a fork, upstream is where people review.
// Any other remote, even the one that the branch tracks, may be that of whoever wrote the branch.
func defaultBranch(known map[string][]string) []string {
	for _, remote := range []string{"refs/remotes/upstream/", "refs/remotes/origin/"} {
		switch head, main, master := known[remote+"HEAD"], known[remote+"main"], known[remote+"master"]; {
		case head != nil:
			return head
		case main != nil && master != nil:
			// Anyone can push the one that is not the default.
			return nil
		case main != nil:
			return main
		case master != nil:
			return master
		}
	}
	return nil
}

// repository is a checkout, and its remote's default branch.
type repository struct {
	root string
	// branch and commit are "" if no default branch is known.
	branch, commit string
	// refs are the files that change when that moves.
	refs []string
}

func (r *repository) git(ctx context.Context, input string, args ...string) ([]byte, error) {
	return git.Run(ctx, r.root, input, append([]string{"--git-dir=.git", "--literal-pathspecs"}, args...)...)
}

func openRepository(ctx context.Context, root string) *repository {
	r := &repository{root: root}
	// If git fails, no branch vouches for anything.
	output, _ := r.git(ctx, "", "for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/remotes/upstream", "refs/remotes/origin")
	known := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		fields := strings.Fields(line)
		known[fields[0]] = fields
	}
	if fields := defaultBranch(known); fields != nil {
		ref := fields[0]
		if len(fields) > 2 {
			ref = fields[2]
		}
		r.branch, r.commit = strings.TrimPrefix(ref, "refs/remotes/"), fields[1]
		output, _ = r.git(ctx, "", "rev-parse", "--path-format=absolute", "--git-path", ref, "--git-path", "packed-refs")
		r.refs = strings.Split(strings.TrimSpace(string(output)), "\n")
	}
	return r
}

// files returns a file, or a folder's CUE files, as the default branch has them.
func (r *repository) files(ctx context.Context, name string) (fstest.MapFS, error) {
	files := fstest.MapFS{}
	if r.commit == "" {
		return files, nil
	}
	output, err := r.git(ctx, "", "ls-tree", "-r", "-z", "--name-only", r.commit, "--", name)
	var names []string
	var request strings.Builder
	for file := range strings.SplitSeq(string(output), "\x00") {
		if file == name || path.Ext(file) == ".cue" && !strings.Contains(file, "\n") {
			names = append(names, file)
			fmt.Fprintf(&request, "%s:%s\n", r.commit, file)
		}
	}
	if err == nil && len(names) > 0 {
		output, err = r.git(ctx, request.String(), "cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s from %s: %w", name, r.branch, err)
	}
	for _, file := range names {
		header, rest, _ := bytes.Cut(output, []byte("\n"))
		size, err := strconv.Atoi(strings.TrimPrefix(string(header), "blob "))
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("%s is no file in %s, nor a link to one there", file, r.branch)
		}
		inside := strings.TrimPrefix(file, name)
		if name == "." {
			inside = "/" + file
		}
		files[itself+inside], output = &fstest.MapFile{Data: rest[:size]}, rest[size+1:]
	}
	return files, nil
}

// IsCommitted reports whether git tracks a file, or the one that it is a link to.
func IsCommitted(file string) bool {
	file = realPath(file)
	root := git.Root(filepath.Dir(file))
	return root != "" && len(git.Tracked(context.Background(), root, ":(literal)"+file)) > 0
}
