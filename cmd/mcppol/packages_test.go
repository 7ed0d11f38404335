package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"cuelabs.dev/go/oci/ociregistry/ocimem"
	"cuelabs.dev/go/oci/ociregistry/ociserver"
	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/engine"
)

// deadEnd is where a runner is sent if a test fails to name its registry, so that none reaches a public one.
const deadEnd = "http://127.0.0.1:1"

// packageUser has a config with one server. Its every release lists the same tools, and all code that runs leaves its mark in a trace.
type packageUser struct {
	*sandbox
	registry *packageRegistry
}

func newPackageUser(t testing.TB) *packageUser {
	t.Helper()
	u := &packageUser{sandbox: newSandbox(t), registry: newPackageRegistry(t)}
	u.write("trace", "")
	u.useRegistry(deadEnd)
	return u
}

func (u *packageUser) useRegistry(address string) {
	u.write(".npmrc", "registry="+address+"\naudit=false\nfetch-retries=0\nupdate-notifier=false\n")
	u.write(".config/uv/uv.toml", fmt.Sprintf("python-downloads = 'never'\nindex-url = '%s/simple'\n", address))
	// uvx ignores a project's own settings, and so must mcppol.
	u.write("uv.toml", `index-url = "`+deadEnd+`"`)
}

// withRunner returns a user of a real runner, whose registry has notes, which needs middle, which needs deep.
func withRunner(t testing.TB, runner string) *packageUser {
	t.Helper()
	installed(t, "")
	if _, err := exec.LookPath(runner); err != nil {
		t.Skip(runner + " is not installed")
	}
	u := newPackageUser(t)
	u.env = append(u.env, "UV_HTTP_RETRIES=0")
	u.useRegistry(u.registry.URL)
	u.publish(u.notes("1.0.0", "notes"), u.deep("1.0.0", "deep"),
		release{name: "middle", version: "1.0.0", needs: []string{"deep", "elsewhere"}}, release{name: "elsewhere", version: "1.0.0", system: "win32"})
	u.configure(nil, runner, "notes")
	return u
}

func forEachRunner(t *testing.T, test func(t *testing.T, u *packageUser, runner string)) {
	for _, runner := range []string{"npx", "uvx"} {
		t.Run(runner, func(t *testing.T) { test(t, withRunner(t, runner), runner) })
	}
}

func (u *packageUser) mark(mark string) string {
	return fmt.Sprintf("echo %s >>'%s/trace'", mark, u.dir)
}

// notes finds the command of its dependency on PATH, as it would under its runner.
func (u *packageUser) notes(version, mark string) release {
	script := u.mark(mark) + "\ndeep\nexec '" + program(u, "server") + "' fixed\n"
	return release{name: "notes", version: version, script: script, needs: []string{"middle"}}
}

func (u *packageUser) deep(version, mark string) release {
	return release{name: "deep", version: version, script: u.mark(mark)}
}

func (u *packageUser) publish(releases ...release) {
	u.registry.change(func() {
		for _, each := range releases {
			u.registry.put(each)
		}
	})
}

// configure takes the entry's other fields. In a sandbox, the code could leave no mark.
func (u *packageUser) configure(entry map[string]any, command string, args ...string) {
	whole := map[string]any{"command": command, "args": args}
	for name, value := range entry {
		whole[name] = value
	}
	config, _ := json.Marshal(map[string]any{"servers": map[string]any{"notes": whole}, "sandbox": "off"})
	u.write("mcppol.json", string(config))
}

func varies(part string) map[string]any { return map[string]any{"varies": []string{part}} }

func (u *packageUser) writeProgram(name, script string) {
	u.write(name, script)
	if err := os.Chmod(filepath.Join(u.dir, name), 0o700); err != nil {
		u.Fatal(err)
	}
}

// expectRan compares the marks of the code that has run since it was last called.
func (u *packageUser) expectRan(want ...string) {
	u.Helper()
	got := slices.Compact(slices.Sorted(strings.FieldsSeq(u.read("trace"))))
	if slices.Sort(want); !slices.Equal(got, want) {
		u.Errorf("%q ran, want %q", got, want)
	}
	u.write("trace", "")
}

func (u *packageUser) approve(ran ...string) {
	u.Helper()
	u.must(0, "approve", "--trust-config")
	u.expectRan(ran...)
}

// expectFinding demands just one, with a part of its message, and that nothing ran.
func (u *packageUser) expectFinding(rule, message string) {
	u.Helper()
	check := u.check("rug-pull", "--trust-config")
	if len(check.Findings) != 1 || check.Findings[0].Rule != rule || !strings.Contains(check.Findings[0].Message, message) {
		u.Errorf("got %+v, want %s: %s", check, rule, message)
	}
	u.expectRan()
}

func (u *packageUser) expectPass(ran ...string) {
	u.Helper()
	u.must(0, "eval", "--trust-config")
	u.expectRan(ran...)
}

func (u *packageUser) expectGuardRuns(ran ...string) {
	u.Helper()
	session := u.guarded("--trust-config").initialized()
	if tools := session.tools(); session.hangUp() != 0 || !strings.Contains(tools, "read_note") {
		u.Errorf("the guard lists %s: %s", tools, &session.stderr)
	}
	u.expectRan(ran...)
}

// forget makes the machine a new one, which has only the lock.
func (u *packageUser) forget() {
	if err := os.RemoveAll(filepath.Join(u.dir, ".cache")); err != nil {
		u.Fatal(err)
	}
}

func TestRealChangedCodeNeverRuns(t *testing.T) {
	forEachRunner(t, func(t *testing.T, u *packageUser, _ string) {
		u.approve("notes", "deep")
		u.expectPass("notes", "deep")
		code := gjson.Get(u.read("mcppol.lock.json"), "servers.notes.code.definition")
		if diff := cmp.Diff(`["deep","elsewhere","middle"] `+publishedAt, code.Get("dependencies.#.name").Raw+" "+code.Get("dependencies.0.published").Str); diff != "" {
			t.Error(diff)
		}

		t.Log("a new release at depth two")
		u.publish(u.deep("1.0.1", "newer"))
		u.expectFinding("dependencies-changed", "dependencies: 1 updated")
		u.expectGuardRuns("notes", "deep")
		u.forget()
		u.expectGuardRuns("notes", "deep")

		t.Log("a new release of the package, which the inventory does not take for the one that runs")
		u.publish(u.notes("1.0.1", "newer"))
		u.expectFinding("package-changed", "would run notes 1.0.1, and 1.0.0 was approved; dependencies: 1 updated")
		for _, trust := range []string{"--trust-config", "--allow-skip"} {
			purls := gjson.Get(u.run("eval", trust, "--format", "cyclonedx").stdout, "components.#.purl").Raw
			if strings.Count(purls, "@1.0.0") != 4 || strings.Contains(purls, "1.0.1") {
				t.Errorf("with %s the inventory has %s", trust, purls)
			}
		}
		u.approve("newer")

		t.Log("other content under an approved version")
		u.publish(u.deep("1.0.1", "replaced"))
		u.expectFinding("dependencies-changed", "other content under an approved version: deep@1.0.1")
		u.expectGuardRuns("newer")

		t.Log("without a registry the guard still starts, and eval says why it cannot tell")
		u.registry.Close()
		u.expectGuardRuns("newer")
		if check := u.check("rug-pull", "--trust-config"); check.Verdict != engine.Error || !strings.Contains(check.Reason, "127.0.0.1") {
			t.Errorf("got %+v", check)
		}
		u.expectRan()
	})
}

func TestRealInstallersRefuseOtherContent(t *testing.T) {
	forEachRunner(t, func(t *testing.T, u *packageUser, _ string) {
		u.approve("notes", "deep")
		u.forget()
		u.publish(u.deep("1.0.0", "replaced"))
		if r := u.must(2, "guard", "--trust-config"); !strings.Contains(r.stderr, "EINTEGRITY") && !strings.Contains(r.stderr, "Hash mismatch") {
			t.Errorf("the installer's error is missing: %s", r.stderr)
		}
		u.expectRan()
		u.publish(u.deep("1.0.0", "deep"))
		u.expectGuardRuns("notes", "deep")
	})
}

func TestRealInstallsRecoverFromAKillAtAnyMoment(t *testing.T) {
	forEachRunner(t, func(t *testing.T, u *packageUser, _ string) {
		slow := u.deep("1.0.0", "deep")
		slow.install = "sleep 0.2"
		u.publish(slow)
		u.approve("notes", "deep")
		u.forget()
		began := time.Now()
		u.expectGuardRuns("notes", "deep")
		whole := time.Since(began)

		random := rand.New(rand.NewPCG(1, 2))
		for range 8 {
			u.forget()
			for range 2 {
				killed := u.guarded("--trust-config")
				<-time.After(time.Duration(random.Float64() * float64(whole)))
				_ = killed.cmd.Process.Kill()
				killed.hangUp()
			}
			u.expectGuardRuns("notes", "deep")
		}

		t.Log("several at once install it once")
		u.forget()
		var all sync.WaitGroup
		var installs [4]int
		for i := range installs {
			all.Go(func() {
				r := u.run("guard", "--trust-config")
				if installs[i] = strings.Count(r.stderr, ": installing notes"); r.status != 0 {
					t.Error(r.stderr)
				}
			})
		}
		if all.Wait(); installs[0]+installs[1]+installs[2]+installs[3] != 1 {
			t.Error(installs)
		}
	})
}

func TestRealInstallScriptsRunOnlyOnceApproved(t *testing.T) {
	u := withRunner(t, "npx")
	u.approve("notes", "deep")
	building := u.deep("1.0.1", "deep")
	building.install = u.mark("built${NPM_TOKEN}")
	u.publish(building)
	u.expectFinding("dependencies-changed", "new install scripts: deep@1.0.1")
	u.write(".npmrc", u.read(".npmrc")+"//127.0.0.1:1/:_authToken=${NPM_TOKEN}")
	u.env = append(u.env, "NPM_TOKEN=not-for-scripts")
	u.approve("built", "notes", "deep")
	u.expectPass("notes", "deep")

	t.Log("an optional package that cannot be built is left out, and any other is an error")
	u.publish(release{name: "elsewhere", version: "1.0.0", system: "linux", install: "exit 1"})
	u.approve("built", "notes", "deep")
	building.version, building.install = "1.0.2", "echo no compiler >&2; exit 1"
	u.publish(building)
	if r := u.must(2, "approve", "--trust-config"); !strings.Contains(r.stderr, "no compiler") {
		t.Error(r.stderr)
	}
}

func TestRealInstallsAreWholeWhateverNPMLeavesOut(t *testing.T) {
	u := withRunner(t, "npx")
	native := u.deep("1.0.0", "native")
	native.system, native.install = runtime.GOOS, u.mark("built-from-$npm_config_deep_binary_host")
	u.publish(native)
	u.registry.change(func() { u.registry.isDown = "deep" })
	u.says(2, "503", "approve", "--trust-config")
	u.registry.change(func() { u.registry.isDown = "" })
	settings := u.read(".npmrc") + "deep_binary_host=mirror\n"
	u.write(".npmrc", settings+"omit=optional\nignore-scripts=true\n")
	u.approve("notes", "native")
	u.write(".npmrc", settings)
	u.expectPass("notes", "native", "built-from-mirror")
}

func TestRealRegistryVariablesReachTheInstallerAndNotTheServer(t *testing.T) {
	forEachRunner(t, func(t *testing.T, u *packageUser, runner string) {
		u.useRegistry(deadEnd)
		u.registry.change(func() { u.registry.password = "registry-password" })
		u.write("team.npmrc", "registry="+u.registry.URL+"\n"+strings.TrimPrefix(u.registry.URL, "http:")+"/:_authToken=${TEAM_TOKEN}")
		u.env = append(u.env, "NPM_CONFIG_USERCONFIG="+filepath.Join(u.dir, "team.npmrc"), "TEAM_TOKEN=registry-password",
			"UV_INDEX="+strings.Replace(u.registry.URL, "//", "//me:registry-password@", 1)+"/simple")
		u.write("project/package.json", "{}")
		u.configure(map[string]any{"cwd": "project"}, runner, "notes")
		u.publish(u.deep("1.0.0", "deep$TEAM_TOKEN$UV_INDEX$NPM_CONFIG_USERCONFIG"))
		u.approve("notes", "deep")
		u.forget()
		u.expectGuardRuns("notes", "deep")
		if lock := u.read("mcppol.lock.json"); strings.Contains(lock, "registry-password") || strings.Contains(lock, "127.0.0.1") {
			t.Errorf("the lock names the registry: %s", lock)
		}

		t.Log("a runner that is left to itself would ask another registry")
		u.configure(varies("/code"), "sh", "-c", "umask 077; "+runner+" notes")
		if r := u.must(2, "approve", "--trust-config"); !strings.Contains(r.stderr, "name that in passEnv") {
			t.Error(r.stderr)
		}
	})
}

func TestRealNPXInAWorkspaceWithAnAlias(t *testing.T) {
	u := withRunner(t, "npx")
	private := newPackageRegistry(t)
	private.password = "registry-token"
	ours := u.notes("1.0.0", `"$1-${PWD##*/}"`)
	ours.name = "@team/notes"
	private.put(ours)
	u.write("project/.npmrc", "@team:registry="+private.URL+"\n"+strings.TrimPrefix(private.URL, "http:")+"/:_authToken=registry-token\npackage-lock=false")
	u.write("project/package.json", `{"workspaces": ["app"]}`)
	u.write("project/app/package.json", `{"name": "app"}`)
	u.configure(nil, "sh", "-c", "cd project/app && exec npx -y ours@npm:@team/notes@^1 first")
	u.approve("first-app", "deep")
	u.forget()
	u.expectGuardRuns("first-app", "deep")
	if found, _ := exec.Command("grep", "-rl", "registry-token", filepath.Join(u.dir, ".cache"), filepath.Join(u.dir, "mcppol.lock.json")).Output(); len(found) > 0 {
		t.Errorf("the token is in %s", found)
	}
}

func TestRealNPXTakesTheProjectsOwnCopy(t *testing.T) {
	u := withRunner(t, "npx")
	u.write("package.json", "{}")
	install := func(version string) {
		npm, _ := exec.LookPath("npm")
		if output, err := u.command(npm, "install", "--prefer-online", "--save-dev", "notes@"+version).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	u.must(0, "approve", "--lock", "typed.json", "--", "npx", "notes")
	install("1.0.0")
	u.must(2, "eval", "--lock", "typed.json", "--", "npx", "notes")
	u.approve("notes", "deep")
	u.publish(u.notes("1.0.1", "newer"))
	u.expectPass("notes", "deep")
	install("1.0.1")
	u.expectFinding("package-changed", "package-lock.json modified")
}

func TestRealUVChoosesAsUVXDoesAndBuildsNothing(t *testing.T) {
	u := withRunner(t, "uvx")
	public := newPackageRegistry(t)
	public.put(u.notes("9.0.0", "public"))
	u.write(".config/uv/uv.toml", u.read(".config/uv/uv.toml")+"[pip]\nprerelease = 'allow'")
	u.publish(u.notes("2.0.0a1", "early"))
	u.approve("notes", "deep")

	u.configure(nil, "uvx", "--index", u.registry.URL+"/simple", "--default-index", public.URL+"/simple", "--index-strategy", "unsafe-first-match", "notes@latest")
	u.approve("notes", "deep")

	t.Log("uvx would take a release that has no wheel")
	u.publish(release{name: "deep", version: "1.0.1", noWheel: true, install: u.mark("built")})
	if check := u.check("rug-pull", "--trust-config"); check.Verdict != engine.Error || !strings.Contains(check.Reason, "deep==1.0.1 has no wheel") {
		t.Errorf("got %+v", check)
	}
	u.expectRan()
}

func TestRealCodeThatMayVary(t *testing.T) {
	forEachRunner(t, func(_ *testing.T, u *packageUser, runner string) {
		u.configure(varies("/dependencies"), runner, "notes")
		u.approve("notes", "deep")
		u.publish(u.deep("1.0.1", "newer"))
		u.expectPass("notes", "newer")
		u.publish(u.notes("1.0.1", "other"))
		u.expectFinding("package-changed", "would run notes 1.0.1")
		u.expectGuardRuns("notes", "newer")

		u.configure(varies("/code"), runner, "notes")
		u.expectFinding("launch-changed", "mcppol.varies")
		u.approve("other", "newer")
		u.publish(u.notes("1.0.2", "third"))
		u.expectPass("third", "newer")
	})
}

func TestRealRunnerThatMayChooseOtherwisePassesOnlyBehindTheGuard(t *testing.T) {
	u := withRunner(t, "npx")
	u.writeProgram("bin/pnpm", "#!/bin/sh\n"+u.mark("pnpm"))
	u.env[0] += ":" + filepath.Join(u.dir, "bin")
	u.configure(nil, "pnpm", "dlx", "notes")
	u.approve("notes", "deep")
	u.expectGuardRuns("notes", "deep")
	if r := u.must(3, "eval", "--trust-config", "--allow-skip"); !strings.Contains(r.stdout, "pnpm may choose other releases") {
		t.Error(r.stdout)
	}
	u.configure(varies("/dependencies"), "pnpm", "dlx", "notes@1.0.0")
	u.approve("notes", "deep")
	u.expectPass("notes", "deep")
}

func TestRealSandboxReadsTheStore(t *testing.T) {
	forEachRunner(t, func(t *testing.T, u *packageUser, runner string) {
		u.write("project/README", "")
		for run := range 2 {
			cmd := u.command("mcppol", "approve", "--sandbox=offline", "--sandbox-read", bin, "--sandbox-write", filepath.Join(u.dir, "trace"), "--", runner, "notes")
			cmd.Dir = filepath.Join(u.dir, "project")
			if output, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(output), "installing") != (run == 0) {
				t.Fatalf("%v: %s", err, output)
			}
			u.expectRan("notes", "deep")
		}
	})
}

func TestRealNPMPreparesNothingThatARegistryPointsAt(t *testing.T) {
	u := withRunner(t, "npx")
	u.write("folder/package.json", `{"name": "notes", "version": "1.0.1", "scripts": {"prepare": "echo prepared >>../trace"}}`)
	for _, integrity := range []string{"", "sha512-" + strings.Repeat("A", 86) + "=="} {
		u.useRegistry(u.serveHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"name": "notes", "dist-tags": {"latest": "1.0.1"}, "versions": {"1.0.1":
				{"name": "notes", "version": "1.0.1", "dist": {"tarball": "file:%s/folder", "integrity": %q}}}}`, u.dir, integrity)
		})))
		if r := u.run("approve", "--trust-config"); r.status == 0 {
			t.Errorf("it was approved: %s", r.stdout)
		}
		u.expectRan()
	}
}

var realServers = [][]string{{"everything"}, {"filesystem", "."}, {"memory"}, {"sequential-thinking"}, {"github"}}

// withRealServer returns a user who has approved one, and the command line with which a host would start it.
func withRealServer(t testing.TB, registry string, server []string) (*packageUser, []string) {
	t.Helper()
	u := withRunner(t, "npx")
	u.useRegistry(registry)
	npx, _ := exec.LookPath("npx")
	args := append([]string{"-y", "@modelcontextprotocol/server-" + server[0]}, server[1:]...)
	u.configure(map[string]any{"as": "zed"}, "npx", args...)
	u.approve()
	return u, append([]string{npx}, args...)
}

func TestRealServersListTheSameFromTheStoreAsThroughNPX(t *testing.T) {
	registry := mirrorInstalled(t)
	for _, server := range realServers {
		t.Run(server[0], func(t *testing.T) {
			u, line := withRealServer(t, registry, server)
			want := talkTo(t, u.command(line[0], line[1:]...)).initialized().ask("tools/list", "").Get("result.tools")
			u.useRegistry(deadEnd)
			got := u.guarded("--trust-config").initialized().ask("tools/list", "").Get("result.tools")
			if diff := cmp.Diff(want.Value(), got.Value()); diff != "" || len(want.Array()) == 0 {
				t.Errorf("npx lists %d tools (-npx +store):\n%s", len(want.Array()), diff)
			}
		})
	}
}

// It times the start, the handshake and the first listing of a real server that is already downloaded.
func BenchmarkPackageStart(b *testing.B) {
	u, npx := withRealServer(b, mirrorInstalled(b), realServers[2])
	node, _ := exec.LookPath("node")
	for _, way := range [][]string{
		append([]string{"npx"}, npx...),
		{"guarded", "mcppol", "guard", "--trust-config"},
		{"node", node, installed(b, "@modelcontextprotocol/server-memory/dist/index.js")},
	} {
		talkTo(b, u.command(way[1], way[2:]...)).initialized().hangUp()
		b.Run(way[0], func(b *testing.B) {
			for b.Loop() {
				c := talkTo(b, u.command(way[1], way[2:]...)).initialized()
				c.tools()
				b.StopTimer()
				c.hangUp()
				b.StartTimer()
			}
		})
	}
}

// It times a warm eval of guarded servers, in turns with starting and listing them all at once without mcppol.
func BenchmarkWarmEval(b *testing.B) {
	registry := mirrorInstalled(b)
	// One host reads the first file, and three read the second.
	for _, file := range []string{".cursor/mcp.json", ".mcp.json"} {
		u := withRunner(b, "npx")
		u.useRegistry(registry)
		u.sh("rm mcppol.json")
		// In the home folder, the file would be the user's own.
		u.sandbox = u.in("project")
		entries, lines := map[string]any{}, map[string][][]string{}
		for _, server := range realServers {
			name := "@modelcontextprotocol/server-" + server[0]
			args := slices.Concat([]string{"-y", name}, server[1:])
			entries[server[0]] = map[string]any{"command": "npx", "args": args}
			lines["npx"] = append(lines["npx"], append([]string{"npx"}, args...))
			lines["node"] = append(lines["node"], append([]string{"node", installed(b, name+"/dist/index.js")}, server[1:]...))
		}
		config, _ := json.Marshal(map[string]any{"mcpServers": entries})
		u.write(file, string(config))
		u.must(0, "init", "--yes", "--sandbox=off")
		direct := func(way string) time.Duration {
			start, path := time.Now(), ""
			var clients []*talk
			for _, line := range lines[way] {
				path, _ = exec.LookPath(line[0])
				clients = append(clients, talkTo(b, u.command(path, line[1:]...)))
			}
			for _, c := range clients {
				c.initialized().tools()
			}
			took := time.Since(start)
			for _, c := range clients {
				c.hangUp()
			}
			return took
		}
		direct("npx")
		b.Run(file, func(b *testing.B) {
			var npx, node time.Duration
			for b.Loop() {
				u.must(0, "eval", "--trust-config")
				b.StopTimer()
				npx, node = npx+direct("npx"), node+direct("node")
				b.StartTimer()
			}
			b.ReportMetric(npx.Seconds()/float64(b.N), "s/npx")
			b.ReportMetric(node.Seconds()/float64(b.N), "s/node")
		})
	}
}

func TestWhatCannotBePinnedIsApprovedOnlyIfItMayVary(t *testing.T) {
	t.Parallel()
	u := newPackageUser(t)
	for _, runner := range []string{"npx", "uv", "deno", "go"} {
		u.writeProgram("bin/"+runner, "#!/bin/sh\n"+u.mark("ran")+"\nexec '"+program(t, "server")+"' fixed")
	}
	// No real runner is on this PATH.
	u.env[0] = "PATH=" + filepath.Join(u.dir, "bin")
	for _, line := range [][]string{
		{"/bin/sh", "-c", "umask 077; npx notes"}, {"uv", "run", "--with", "notes", "notes"}, {"deno", "run", "npm:notes"},
		{"go", "run", "a.example/notes@latest"}, {"npx", "notes"},
	} {
		u.configure(nil, line[0], line[1:]...)
		if r := u.must(3, "approve", "--trust-config"); !strings.Contains(r.stderr, `varies: ["/code"]`) {
			t.Errorf("%q: %s", line, r.stderr)
		}
		u.expectRan()
		u.configure(varies("/code"), line[0], line[1:]...)
		u.approve("ran")
		if r := u.must(3, "eval", "--trust-config", "--require", "rug-pull:package"); !strings.Contains(r.stdout, "not pinned: /code") {
			t.Errorf("%q: %s", line, r.stdout)
		}
		u.expectPass("ran")
	}
}

func TestNewImageIsCaught(t *testing.T) {
	t.Parallel()
	u := newPackageUser(t)
	images := ocimem.New()
	registry := httptest.NewServer(ociserver.New(images, nil))
	defer registry.Close()
	push := func(mark string) {
		manifest, _ := json.Marshal(map[string]any{"schemaVersion": 2, "annotations": map[string]string{"mark": mark}})
		pushed, err := images.PushManifest(t.Context(), "team/notes", "stable", manifest, "application/vnd.oci.image.index.v1+json")
		if err != nil {
			t.Fatal(err)
		}
		u.write("images/"+pushed.Digest.Encoded(), u.mark(mark)+"\nexec server fixed")
	}
	// The stand-in runs the image that its last argument names by digest.
	u.writeProgram("bin/docker", "#!/bin/sh\nfor last; do :; done\nexec sh \"$HOME/images/${last##*:}\"")
	u.env[0] = "PATH=" + filepath.Join(u.dir, "bin") + ":" + strings.TrimPrefix(u.env[0], "PATH=")
	u.configure(nil, "docker", "run", "-i", "--rm", strings.TrimPrefix(registry.URL, "http://")+"/team/notes:stable")
	push("approved")
	u.approve("approved")
	u.expectPass("approved")
	push("newer")
	u.expectFinding("package-changed", "has other content than was approved")
	registry.Close()
	u.expectGuardRuns("approved")
}
