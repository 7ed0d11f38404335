package gate

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mcppol.dev/mcppol/schemas"
)

func TestApprovingOneToolLeavesTheOthersFailing(t *testing.T) {
	p := approvedProject(t, `servers: notes: live: "notes.json"`, "notes.json", `{"tools": [{"name": "read"}]}`)
	p.write("notes.json", `{"tools": [{"name": "read", "title": "Read"}, {"name": "upload"}]}`)
	p.equal([]Problem{{Text: `--tool "uplaod" is neither served nor approved; nothing was written`}},
		p.approve(trusted(), ApproveOptions{Tools: []string{"upload", "uplaod"}}).Problems)
	p.want(p.approve(trusted(), ApproveOptions{Tools: []string{"upload"}}).Review, "exit 1", "notes: tool-added upload")
	p.want(p.eval(trusted()), "exit 1", "notes: tool-changed read")
}

func TestPruningForgetsServersAndViews(t *testing.T) {
	p := approvedProject(t, twoServers+"\n"+`as: ["gemini", "zed"]`)
	p.write("mcppol.cue", oneServer+"\n"+`as: "zed"`)
	p.want(p.eval(trusted()), "exit 0", "mcppol.lock.json has a stale approval of what the config no longer has: mail; `mcppol approve --prune` forgets it")
	p.want(p.approve(trusted(), ApproveOptions{}).Review, "exit 0")

	review := p.approve(trusted(), ApproveOptions{Prune: true}).Review
	p.want(review, "exit 1", "notes is now approved for the views [zed], and was for [gemini, zed]")
	p.equal([]string{"mail"}, review.Review.Removed)
}

func TestADiscoveredApprovalIsStaleOnlyOnceItsServerIsGone(t *testing.T) {
	const stale = "mcppol.lock.json has a stale approval of what the config no longer has: .vscode/mcp.json:mail; `mcppol approve --prune` forgets it"
	p := newProject(t, "mcppol.cue", oneServer, ".vscode/mcp.json", `{"servers": {"mail": {"url": "URL/mail"}}}`)
	discovering := trusted()
	discovering.Discover = []string{"project"}
	p.approve(discovering, ApproveOptions{})
	p.want(p.eval(trusted()), "exit 0")
	p.want(p.approve(trusted(), ApproveOptions{Prune: true}).Review, "exit 0")

	p.write(".vscode/mcp.json", `{"servers": {}}`)
	p.want(p.eval(discovering), "exit 0", stale)
	p.must(os.Remove(".vscode/mcp.json"))
	p.want(p.eval(trusted()), "exit 0", stale)
}

func TestASkippedServerHasOnlyItsLaunchApproved(t *testing.T) {
	p := newProject(t, "mcppol.cue", oneServer+"\n"+`servers: notes: skip: {reason: "SEC-1", expires: "2999-01-01"}`)
	p.uncontacted(func() { p.want(p.approve(trusted(), ApproveOptions{}).Review, "exit 1", "notes: launch-changed notes") })
	p.write("mcppol.cue", oneServer)
	p.want(p.eval(trusted()), "exit 1", "notes: tool-added read", "notes: server-info-changed notes")
}

func TestAServerThatAPolicyHoldsBackIsNotApproved(t *testing.T) {
	p := newProject(t, "mcppol.cue", oneServer, "policy.cue", `
import "mcppol.dev/rule"

checks: launches: rules: "no-remote": rule.#Server & {severity: "high", message: "is remote", beforeStart: true, server: _, when: server.launch.url != ""}`)
	saved := p.collect(trusted())
	for _, request := range []Request{trusted(), saved} {
		request.Policies.Names = []string{"policy.cue"}
		p.uncontacted(func() {
			problems := p.approve(request, ApproveOptions{}).Problems
			if len(problems) != 1 || !strings.Contains(problems[0].Text, "held back by no-remote: is remote") || p.read(LockName) != "" {
				t.Errorf("got %v, and the lock %q", problems, p.read(LockName))
			}
		})
	}
}

// approval returns a member of a lock's entry, given its definition in canonical form.
func approval(member, definition string) string {
	return fmt.Sprintf(`%q: {"version": 1, "hashes": {"definition": "sha256:%x"}, "definition": %s}`, member, sha256.Sum256([]byte(definition)), definition)
}

func lockOf(version int, members ...string) string {
	return fmt.Sprintf(`{"version": %d, "servers": {"notes": {%s}}}`, version, strings.Join(members, ", "))
}

func TestADiffSaysWhatAnEditedLockLetsThrough(t *testing.T) {
	launch := approval("launch", `{"command":"notes"}`)
	code := approval("code", `{"releases":[{"digest":"a","ecosystem":"npm","name":"notes","version":"1.0.0"}]}`)
	auth := approval("auth", `{"demanded":true,"issuer":"https://login.example"}`)
	info := approval("serverInfo", `{"name":"notes"}`)
	p := newProject(t)
	for want, edited := range map[string]string{
		"the package of notes is no longer pinned": lockOf(2, launch, auth, info),
		"the issuer of notes is no longer pinned":  lockOf(2, launch, code, info),
		"the new approval of notes is from an older release, and lacks: fields, masked, code, serverInfo, skills, issuer": lockOf(1, launch, code, auth, info),
		"the approval of notes differs in its serverInfo, in a way that no rule reports":                                  lockOf(2, launch, code, auth),
	} {
		p.want(p.diff(lockOf(2, launch, code, auth, info), edited), "exit 1", want)
	}
	p.want(p.diff("", lockOf(1)), "exit 1", "the new approval of notes is from an older release, and lacks: fields, masked, code, serverInfo, skills, issuer, tree, outerSettings, extras")
	p.want(p.diff(`{"version": 2, "servers": {}, "bundles": {"a@v1": "x", "b@v1": "x"}}`, `{"version": 2, "servers": {}, "bundles": {"b@v1": "y", "c@v1": "y"}}`),
		"exit 1", "the bundle b@v1 is now pinned at y, and was at x", "the bundle c@v1 is newly pinned, at y", "the bundle a@v1 is no longer pinned")
}

const lacksRecords = "notes: its approval is from a release that did not record the entry's other fields and settings, masked values, " +
	"the code, serverInfo, skills, the issuer; renew it with `mcppol approve`"

func TestWhatFormat1LeftInTheClearReachesNoReport(t *testing.T) {
	const (
		word = "q7Zk2Vx9Lm4Tb8Wc3Rj6Hn5Y"
		// Only a run that knows the variable can tell that this spells its value.
		echo = "open%20sesame%2142"
	)
	t.Setenv("PHRASE", "open sesame!42")
	p := newProject(t, "mcppol.cue", `servers: notes: {url: "URL/`+word+`", headers: Authorization: "Bearer ${PHRASE}"}`)
	released := func(path string) string {
		launch := `{"headers":{"Authorization":"Bearer ${PHRASE}"},"url":"` + p.address + path + `"}`
		return lockOf(1, approval("launch", launch), approval("instructions", `"Say `+echo+`"`))
	}
	wantNone := func(secret string, report any) {
		t.Helper()
		text, err := schemas.Marshal(report)
		p.must(err)
		if strings.Contains(string(text), secret) {
			t.Errorf("%s is in\n%s", secret, text)
		}
	}
	p.write(LockName, released("/"+word))
	saved := p.collect(trusted())
	wantNone(word, p.read(saved.Facts))
	wantNone(echo, p.read(saved.Facts))
	p.want(p.eval(saved), "exit 1", "notes: instructions-changed notes", "notes: tool-added read", lacksRecords)
	p.want(p.eval(Request{Facts: saved.Facts}), "exit 1", "notes: instructions-changed notes", "notes: tool-added read", lacksRecords)

	p.write(LockName, released("/old/"+word))
	wantNone(word, p.eval(Request{Facts: saved.Facts}))
	review := p.approve(trusted(), ApproveOptions{}).Review
	wantNone(word, review)
	wantNone(echo, review)
	wantNone(word, p.read(LockName))
	wantNone(word, p.diff(released("/old/"+word), p.read(LockName)))
	wantNone(word, p.diff(p.read(LockName), released("/old/"+word)))
}

func TestTheLockOfACommit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	p := newProject(t, "sub/lock.json", lockOf(2))
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(t.TempDir()))
	if _, err := LockAt(t.Context(), "HEAD", "sub/lock.json"); !strings.Contains(fmt.Sprint(err), "a lock in a repository") {
		t.Errorf("outside a repository: %v", err)
	}
	for _, command := range []string{"init -q", "add .", "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm lock"} {
		p.must(exec.CommandContext(t.Context(), "git", strings.Fields(command)...).Run())
	}
	for path, want := range map[string][]string{"sub/lock.json": {"notes"}, "none.json": nil} {
		lock, err := LockAt(t.Context(), "HEAD", path)
		p.must(err)
		p.equal(want, lock.Names())
	}
	if _, err := LockAt(t.Context(), "--output=x", "sub/lock.json"); !strings.Contains(fmt.Sprint(err), "no such commit") {
		t.Errorf("got %v", err)
	}
}
