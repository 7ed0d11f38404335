package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/engine"
)

// corpus returns the files of real servers that match a pattern.
func corpus(t testing.TB, pattern string) []string {
	t.Helper()
	root := filepath.Join(repository, "../shared/corpus")
	if _, err := os.Stat(root); err != nil {
		t.Skip("the shared corpus is not beside this checkout")
	}
	files, _ := filepath.Glob(filepath.Join(root, pattern))
	if len(files) == 0 {
		t.Fatal("the corpus has no", pattern)
	}
	return files
}

func surface(t testing.TB, name string) string { return corpus(t, "surfaces/"+name+".json")[0] }

func TestCorpusListingsMatchThemselves(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	config := ""
	for i, listing := range corpus(t, "surfaces/*/*.json") {
		config += fmt.Sprintf("servers: s%d: {live: %q, declared: %[2]q}\n", i, listing)
	}
	s.write("mcppol.cue", config)
	s.must(0, "approve", "--trust-config")
	s.must(0, "eval", "--trust-config", "--require", divergence+":tools", "--require", "rug-pull:tools")
}

func TestCorpusDeclarationsAreRead(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	listsNone := []string{"context7.tools", "mongodb.manifest", "spec-example.server-card", "context7.server", "gitlab-2.1.49.server", "kubernetes.server", "playwright.server"}
	for _, file := range corpus(t, "declarations/*/*.json") {
		got := s.check(divergence, "--declared", file, "--live", surface(t, "eslint/0.3.13"))
		if got.Verdict == engine.Error || slices.Contains(got.Compared, "tools") == slices.Contains(listsNone, strings.TrimSuffix(filepath.Base(file), ".json")) {
			t.Errorf("%s: %s %s, compared %v", file, got.Verdict, got.Reason, got.Compared)
		}
	}
}

func TestCorpusFindings(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	for _, c := range []struct {
		declared, live string
		want           []string
	}{
		{"surfaces/filesystem/2026.1.14.json", "filesystem/2026.8.31", []string{"hint-loosened move_file /annotations/destructiveHint"}},
		{"declarations/mcpb/kubernetes-4.1.4.manifest.json", "kubernetes/4.1.7", []string{"undeclared-tool kubectl_reconnect", "version-mismatch server /version"}},
		{"declarations/server-card/gitlab-2.1.49.server-card.json", "gitlab/2.1.49", []string{"version-mismatch server /version"}},
		{"declarations/toolhive/context7-4.1.1.server.json", "context7/4.1.1", nil},
	} {
		got := s.check(divergence, "--name", "server", "--declared", corpus(t, c.declared)[0], "--live", surface(t, c.live))
		if diff := cmp.Diff(c.want, summarise(got.Findings)); diff != "" || len(got.Compared) == 0 {
			t.Errorf("%s: %s %s", c.declared, got.Reason, diff)
		}
	}
}

func TestCorpusUpgradeShowsWhatMattersFirst(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.must(0, "approve", "--name", "files", "--live", surface(t, "filesystem/2026.1.14"))
	got := s.check("rug-pull", "--name", "files", "--live", surface(t, "filesystem/2026.8.31"))
	want := []string{"tool-changed move_file /annotations/destructiveHint", "tool-changed read_media_file /description"}
	if diff := cmp.Diff(want, summarise(got.Findings)[:2]); diff != "" {
		t.Error(diff)
	}
}

// Every version of a server is set against every other, in both directions.
func TestCorpusChangesAreDecided(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	changed, undecided := map[string]bool{}, map[string]bool{}
	s.write("changed.cue", `import "mcppol.dev/rule"
		checks: changed: rules: {
			any: rule.#Argument & {severity: "low", message: "m", compares: "declared", arg: _, when: arg.role == "root"}
			undecided: rule.#Argument & {severity: "low", message: "m", compares: "declared", arg: _, when: arg.proof.outcome == "undecided" || arg.omission.outcome == "undecided"}
		}`)
	for _, declared := range corpus(t, "surfaces/*/*.json") {
		for _, live := range corpus(t, "surfaces/"+filepath.Base(filepath.Dir(declared))+"/*.json") {
			if live == declared {
				continue
			}
			for _, f := range s.check("changed", "--policy", "changed.cue", "--declared", declared, "--live", live).Findings {
				map[string]map[string]bool{"any": changed, "undecided": undecided}[f.Rule][declared+live+f.Subject] = true
			}
		}
	}
	if t.Logf("%d of %d changed schemas are undecided", len(undecided), len(changed)); len(undecided)*100 >= len(changed) {
		t.Error("that is 1% or more:", undecided)
	}
}
