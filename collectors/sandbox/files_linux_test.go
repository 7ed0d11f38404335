package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"
)

func (m machine) expect(got, want string) {
	m.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		m.Errorf("the program's output (-want +got):\n%s", diff)
	}
}

func TestOnlyTheProjectOfTheHomeFolderIsShown(t *testing.T) {
	m := newMachine(t)
	m.link(m.project+"/shortcut", m.home+"/.ssh/key")
	box := m.box(Options{})
	m.expect(m.output(box, m.shell(box, "ls -A ..; cat README shortcut ../.ssh/key "+m.temp+"/other")), "project readme")
}

func TestPrivateFoldersInsideTheProjectStayHidden(t *testing.T) {
	m := newMachine(t)
	root := Plant(t, m.home+"/../top", "top")
	box := m.box(Options{Project: strings.TrimSuffix(root, "/top")})
	m.expect(m.output(box, m.shell(box, "cat top home/.ssh/key temp/other; touch home/new && echo wrote")), "top")
}

func TestAPrivateFolderIsNoProject(t *testing.T) {
	m := newMachine(t)
	m.link(m.project+"/up", m.home)
	for _, project := range []string{m.home, m.project + "/up", m.home + "/.ssh", m.temp, "/"} {
		var log bytes.Buffer
		box := m.box(Options{Project: project, Logger: hclog.New(&hclog.LoggerOptions{Output: &log, Level: hclog.Info})})
		m.expect(m.output(box, m.shell(box, "pwd; cat "+m.home+"/.ssh/key "+m.temp+"/other")), realPath(project))
		if strings.Count(log.String(), "hides the server's folder") != 1 {
			t.Errorf("%s: the log is %q", project, log.String())
		}
	}
}

func TestACheckoutAmongTheSettingsIsAProject(t *testing.T) {
	m := newMachine(t)
	Plant(t, m.home+"/.editor/worktree/.git", "checkout")
	box := m.box(Options{Project: m.home + "/.editor/worktree"})
	m.expect(m.output(box, m.shell(box, "cat .git")), "checkout")
}

func TestAllowedPaths(t *testing.T) {
	m := newMachine(t)
	notes := Plant(t, m.home+"/notes/a", "a")
	database := Plant(t, m.home+"/database", "")
	Plant(t, m.project+"/out/old", "")
	m.link(m.home+"/alias", "notes")
	box := m.box(Options{Read: []string{m.home + "/alias"}, Write: []string{m.project + "/out", database}})
	script := "cat ../alias/a; echo x >" + notes + "; echo x >README; echo b >out/new; mkdir out/sub; ln out/new out/sub/new; echo c >" + database
	m.expect(m.output(box, m.shell(box, script)), "a")

	var got []string
	for _, path := range []string{notes, m.project + "/README", m.project + "/out/sub/new", database} {
		text, _ := os.ReadFile(path)
		got = append(got, string(text))
	}
	if diff := cmp.Diff([]string{"a", "readme", "b\n", "c\n"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTokensStayHiddenInAnAllowedHome(t *testing.T) {
	m := newMachine(t)
	tokens := m.home + "/state/tokens"
	box := m.box(Options{Write: []string{m.home}, Secret: tokens})
	process := m.mustStart(box, m.shell(box, "read line; cat ../.ssh/key "+tokens+"/new >&2 2>/dev/null"))
	Plant(t, tokens+"/new", "token")
	_ = process.Stdin.Close()
	<-process.Exited
	m.expect(process.Tail(), "key")
}

func TestPathsThatCannotBeAllowed(t *testing.T) {
	m := newMachine(t)
	token := Plant(t, m.home+"/tokens/one", "")
	m.link(m.project+"/loop", "loop")
	for path, want := range map[string]string{
		"/":                    "never shown",
		"/proc/self":           "never shown",
		token:                  "never shown",
		m.project + "/missing": "must exist",
		m.project + "/loop":    "too many levels",
	} {
		box := m.box(Options{Read: []string{path}, Secret: m.home + "/tokens"})
		if _, err := m.start(box, m.shell(box, "true")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestAnInterpreterUnderTheHomeFolder(t *testing.T) {
	m := newMachine(t)
	prefix := m.home + "/.versions/1"
	Plant(t, prefix+"/bin/lingo", "#!/bin/sh\ncat "+prefix+"/lib/standard "+prefix+"/credentials $1")
	Plant(t, prefix+"/lib/standard", "standard ")
	Plant(t, prefix+"/credentials", "credentials")
	Plant(t, m.home+"/tools/server", "#!/usr/bin/env -S lingo\n")
	Plant(t, m.home+"/tools/neighbour", "neighbour")
	m.link(m.home+"/.versions/current", "1")
	m.link(m.home+"/bin/server", "../tools/server")

	box := m.box(Options{})
	program := m.command(box, m.home+"/bin/server")
	program.Env["PATH"] += ":" + m.home + "/.versions/current/bin"
	m.expect(m.output(box, program), "standard #!/usr/bin/env -S lingo")
}

func TestAScriptBringsItsPackageAndNoOtherArgumentOpensAnything(t *testing.T) {
	m := newMachine(t)
	script := Plant(t, m.home+"/code/server/dist/main.sh", `cd "${0%/*}"; cat ../package.json ../../node_modules/a ../../other "$@"`)
	Plant(t, m.home+"/code/server/package.json", "package ")
	Plant(t, m.home+"/code/node_modules/a", "dependency")
	Plant(t, m.home+"/code/other", "other")
	m.link(m.home+"/code/server/node_modules", m.home+"/.ssh")
	m.link(m.project+"/disguised.js", m.home+"/.ssh/key")

	box := m.box(Options{})
	program := m.command(box, "/bin/sh", script, m.home+"/.ssh/key", m.home+"/.ssh", m.project+"/disguised.js")
	m.expect(m.output(box, program), "package dependency")
}

func TestAVariableShowsOnlyWhatItIsMeantFor(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----"
	m := newMachine(t)
	box := m.box(Options{})
	program := m.shell(box, "cat $NPM_CONFIG_CAFILE $SSL_CERT_DIR/* $UV_PYTHON_INSTALL_DIR/*/python $OTHER")
	program.Env["NPM_CONFIG_CAFILE"] = Plant(t, m.home+"/ca.pem", certificate)
	program.Env["SSL_CERT_DIR"] = filepath.Dir(Plant(t, m.home+"/certs/ca.pem", certificate))
	Plant(t, m.home+"/pythons/cpython-3.13/python", "python")
	program.Env["UV_PYTHON_INSTALL_DIR"] = m.home + "/pythons"
	program.Env["OTHER"] = m.home + "/.ssh/key"
	m.expect(m.output(box, program), certificate+certificate+"python")

	program = m.shell(box, "cat $SSL_CERT_FILE $PIP_CERT $SSL_CERT_DIR/*; echo read")
	program.Env["SSL_CERT_FILE"] = m.home + "/.ssh/key"
	program.Env["PIP_CERT"] = Plant(t, m.home+"/both.pem", certificate+"-----BEGIN PRIVATE KEY-----")
	program.Env["SSL_CERT_DIR"] = filepath.Dir(Plant(t, m.home+"/.ssh/ca.pem", certificate))
	program.Env["UV_PYTHON_INSTALL_DIR"] = m.home + "/.ssh"
	m.expect(m.output(box, program), "read")
}

func TestFilesThatNotEveryUserMayReadCanBeHidden(t *testing.T) {
	m := newMachine(t)
	for _, path := range []string{m.project, m.project + "/README"} {
		if err := os.Chmod(path, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	hashes := Plant(t, m.project+"/hashes", "")
	files := newLayout("")
	files.show(m.project)
	files.hideUnshared(m.project)
	got, err := files.finish()
	if diff := cmp.Diff([]mount{{Kind: readable, Path: m.project}, {Kind: hidden, Path: hashes}}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}

	box := m.box(Options{})
	m.expect(m.output(box, m.shell(box, "find /etc/ -type f ! -perm -o=r -readable; echo searched")), "searched")
}

func TestTheScratchIsSharedAndThenRemoved(t *testing.T) {
	m := newMachine(t)
	box := m.box(Options{})
	m.output(box, m.shell(box, "mkdir ~/locked; echo one >~/locked/a; echo two >$TMPDIR/b; echo three >/dev/shm/c; chmod 500 ~/locked"))
	m.expect(m.output(box, m.shell(box, "cat ~/locked/a $TMPDIR/b /dev/shm/c")), "one two three")
	if err := box.Remove(); err != nil || exists(box.scratch) {
		t.Errorf("the scratch is still there: %v", err)
	}
}

func TestNothingInTheStoreOpensAnotherPath(t *testing.T) {
	m := newMachine(t)
	private := Plant(t, filepath.Join(m.home, "private", "run.sh"), "#!/bin/sh\n")
	Plant(t, filepath.Join(m.home, "private", "package.json"), "{}")
	tree := filepath.Join(m.home, ".cache", "tree")
	Plant(t, filepath.Join(tree, "package.json"), "{}")
	m.link(filepath.Join(tree, "node"), private)
	m.needs = Needs{Installed: []string{tree}}
	box := m.box(Options{})
	script := `cat "$1/package.json"; touch "$1/new" 2>/dev/null || echo unwritable; test -e "$0" || echo hidden`
	if got := m.output(box, m.command(box, "/bin/sh", "-c", script, filepath.Join(tree, "node"), tree)); got != "{}unwritable hidden" {
		t.Error(got)
	}
}
