//go:build unix

package packages

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// withUV has a stand-in for uv, which answers each command from a file.
func withUV(t *testing.T) *machine {
	t.Helper()
	m := newMachine(t, "SUM", strings.Repeat("a", 64))
	m.write("bin/uv", "#!/bin/sh\nPATH=/usr/bin:/bin\nfor arg; do case $arg in --project=*) project=${arg#*=};; esac; done\n. HOME/$1")
	m.write("venv", `mkdir -p $2; case "$*" in *'>=3.12'*) minor=12;; *) minor=9;; esac; echo "version_info = 3.$minor.1" >$2/pyvenv.cfg`)
	m.write("add", "")
	m.write("export", "cat HOME/lock")
	m.write("lock", `
[[packages]]
name = "notes"
version = "1.0"
wheels = [{url = "https://a.invalid/notes-1.0%2Bx.whl", upload-time = 2026-01-02T03:04:05Z, hashes = {sha256 = "SUM"}}]
[[packages]]
name = "colorama"
version = "0.4"
marker = "sys_platform == 'win32'"
wheels = [{path = "wheels/colorama.whl", hashes = {sha256 = "SUM"}}]`)
	return m
}

func TestPython(t *testing.T) {
	m := withUV(t)
	resolved := m.expect("uvx Notes@latest", "1.0")
	requirements, err := pythonRequirements(resolved)
	want := m.symbols.Replace("notes==1.0 --hash=sha256:SUM\ncolorama==0.4 ; sys_platform == 'win32' --hash=sha256:SUM\n")
	if diff := cmp.Diff([]string{want, "2026-01-02T03:04:05Z", "3.9", ""}, []string{requirements, resolved.Releases[0].Published, resolved.Tree.Python, resolved.Uncertain}); diff != "" {
		t.Error(err, diff)
	}
	resolved.Tree.Places[0].Files["other.whl"] = strings.Repeat("b", 64)
	if _, err := pythonRequirements(resolved); err == nil {
		t.Error("a file that no digest covers would be installed")
	}
}

func TestANewerPythonIsTakenIfThePackageNeedsIt(t *testing.T) {
	m := withUV(t)
	m.write("add", `grep -q '>=3.12' $project/pyproject.toml || { echo 'the requested Python version does not satisfy Python>=3.12' >&2; exit 1; }`)
	if resolved := m.expect("uvx notes", "1.0"); resolved.Tree.Python != "3.12" {
		t.Error(resolved.Tree)
	}
	m.expect("uvx --python 3.9 notes", "!does not satisfy Python>=3.12")
}

func TestWhenTheRunnerMayChooseOtherwise(t *testing.T) {
	m := withUV(t)
	if resolved := m.expect("pipx run notes", "1.0"); !strings.Contains(resolved.Uncertain, "pipx may choose") {
		t.Error(resolved)
	}
	m.write(".config/pip/pip.conf", "[global]\nindex-url = https://team.invalid")
	m.expect("pipx run notes", "!pip.conf may choose its registry")

	m.write("export", "if grep -q environments $project/pyproject.toml; then sed s/0.4/0.5/ HOME/lock; else cat HOME/lock; fi")
	if resolved := m.expect("uvx notes", "1.0"); !strings.Contains(resolved.Uncertain, "would take colorama@0.5") {
		t.Error(resolved)
	}
	m.write("lock", "[[packages]]\nname = 'notes'\nversion = '1.0'")
	m.expect("uvx notes", "!notes@1.0 has no wheel")
}
