package git

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestWhatACheckoutTracks(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	root := t.TempDir()
	folder := filepath.Join(root, "a b")
	tracked, untracked := filepath.Join(folder, "é.js"), filepath.Join(folder, "other.js")
	if err := errors.Join(os.Mkdir(folder, 0o700), os.WriteFile(tracked, nil, 0o600), os.WriteFile(untracked, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"init"}, {"add", "--force", tracked}, {"config", "core.fsmonitor", "touch ran #"}} {
		if _, err := Run(t.Context(), root, "", args...); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff([]string{tracked}, Tracked(t.Context(), Root(folder), "*.js")); diff != "" {
		t.Error(diff)
	}
	if _, err := os.Stat(filepath.Join(root, "ran")); err == nil {
		t.Error("git ran the checkout's file monitor")
	}
	if _, err := Run(t.Context(), root, "", "show", "nowhere"); err == nil || !strings.Contains(err.Error(), "nowhere") {
		t.Errorf("the error is not git's own: %v", err)
	}
}
