//go:build unix

package tree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const empty = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

func skipLock(path string) bool { return filepath.Base(path) == "lock" }

func TestDigests(t *testing.T) {
	dir := t.TempDir()
	script := exec.Command("sh", "-ec", `
		mkdir -p src/lib src/.git src/nothing outside bare
		touch src/a src/run src/lib/b src/.git/hook src/.git/index src/lock src/.DS_Store outside/c
		chmod 600 src/a; chmod 700 src/run; mkfifo src/pipe
		ln -s "$PWD/src/lib/b" src/inside; ln -s . src/loop; ln -s gone src/broken; ln -s .git/hook src/hidden
		ln -s ../outside src/out; ln -s ../src outside/back; ln -s ../outside/c src/again; ln -s src alias`)
	script.Dir = dir
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}

	got := map[string]string{}
	for root, name := range map[string]string{"alias": "app", "bare": "bare", "outside/c": "c"} {
		if err := Digests(t.Context(), got, filepath.Join(dir, root), name, skipLock); err != nil {
			t.Fatal(err)
		}
	}
	want := map[string]string{
		"app/a": empty, "app/run": empty, "app/lib/b": empty, "app/pipe": "special file",
		"app/inside": `link to "app/lib/b"`, "app/loop": `link to "app"`, "app/broken": "broken link", "app/hidden": empty,
		"app/again": empty, "app/out/c": empty, "app/out/back": `link to "app"`,
		"bare": "empty folder", "c": empty,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestNamesThatAreNotUTF8StayApart(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"\xfe", "\xff"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Skip("this file system refuses such names")
		}
	}
	got := map[string]string{}
	if err := Digests(t.Context(), got, dir, ".", skipLock); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]string{`"\xfe"`: empty, `"\xff"`: empty}, got); diff != "" {
		t.Error(diff)
	}
}

func TestFailures(t *testing.T) {
	if err := Digests(t.Context(), nil, filepath.Join(t.TempDir(), "gone"), "gone", skipLock); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing pin gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Digests(ctx, nil, t.TempDir(), ".", skipLock); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled walk gave %v", err)
	}
}

func TestLineEndsCountOnlyInABinaryFile(t *testing.T) {
	digest := func(content string) string {
		file, got := filepath.Join(t.TempDir(), "f"), map[string]string{}
		if err := errors.Join(os.WriteFile(file, []byte(content), 0o600), Digests(t.Context(), got, file, "f", skipLock)); err != nil {
			t.Fatal(err)
		}
		return got["f"]
	}
	// A line end falls on each side of the buffer's end.
	long := strings.Repeat("x", 64<<10-1)
	for pair, same := range map[[2]string]bool{
		{"a\r\nb\r\n", "a\nb\n"}: true, {long + "\r\n" + long + "xx\r\n", long + "\n" + long + "xx\n"}: true,
		{"a\rb", "ab"}: false, {"a\r", "a"}: false, {"\x00\r\n", "\x00\n"}: false,
	} {
		if digest(pair[0]) == digest(pair[1]) != same {
			t.Errorf("%.20q are the same: %t", pair, !same)
		}
	}
}
