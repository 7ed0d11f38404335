// Package git finds checkouts, and asks git about them.
package git

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"mcppol.dev/mcppol/collectors/tree"
)

// Run runs git in a folder, and returns its output.
func Run(ctx context.Context, dir, input string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", args...) //nolint:gosec // Callers put what a user wrote after the options.
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return output, err
}

// Root returns the top of the checkout that holds an absolute folder, or "".
// Git itself would also take a folder for a repository that a branch has dressed up as a bare one.
func Root(folder string) string {
	for _, above := range tree.Upwards(folder) {
		if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil {
			return above
		}
	}
	return ""
}

// Tracked returns the paths in the checkout at root that match some pathspecs, and that git tracks. Without git, there are none.
func Tracked(ctx context.Context, root string, pathspecs ...string) (paths []string) {
	// A file monitor is a program, which git would run.
	output, _ := Run(ctx, root, "", append([]string{"--git-dir=.git", "-c", "core.fsmonitor=", "ls-files", "-z", "--"}, pathspecs...)...)
	for name := range strings.SplitSeq(string(output), "\x00") {
		if name != "" {
			paths = append(paths, filepath.Join(root, name))
		}
	}
	return paths
}
