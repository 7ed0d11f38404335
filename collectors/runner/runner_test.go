package runner

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/shlex"
)

var (
	aCommit = strings.Repeat("ab", 20)
	aDigest = "sha256:" + strings.Repeat("cd", 32)
)

// launch splits a command line. Assignments before the command are the launch's variables.
func launch(t testing.TB, text string) (line []string, env map[string]string) {
	t.Helper()
	line, err := shlex.Split(strings.NewReplacer("COMMIT", aCommit, "DIGEST", aDigest).Replace(text))
	if err != nil {
		t.Fatal(err)
	}
	env = map[string]string{}
	for strings.Contains(line[0], "=") {
		name, value, _ := strings.Cut(line[0], "=")
		env[name], line = value, line[1:]
	}
	return line, env
}

func describe(fetches []Fetch) string {
	var all []string
	for _, f := range fetches {
		text := fmt.Sprintf("%s %s %s", f.Ecosystem, f.Name, f.Version)
		if f.Pinned {
			text += " pinned"
		}
		if f.Registry != "" {
			text += " from " + f.Registry
		}
		if f.Command != "" {
			text += " runs " + f.Command
		}
		if f.Unparsed != "" {
			text += " ? " + strings.TrimSuffix(f.Unparsed, ", so it is not certain which package runs")
		}
		all = append(all, strings.Join(strings.Fields(text), " "))
	}
	return strings.NewReplacer(aCommit, "COMMIT", aDigest, "DIGEST").Replace(strings.Join(all, "; "))
}

var launches = [][2]string{
	{`node server.js --runner npx`, ``},
	{`npm run start`, ``},
	{`uv run notes`, ``},
	{`docker exec -i box run notes`, ``},
	{`sh start.sh`, ``},

	{`npx -y @scope/notes /srv`, `npm @scope/notes`},
	{`/usr/bin/npx --yes notes@v1.2.3 -p docs --registry=https://r.example`, `npm notes 1.2.3 pinned`},
	{`'C:\Program Files\nodejs\NPX.CMD' notes@1.2`, `npm notes 1.2`},
	{`npx -- notes@^1.2.3`, `npm notes ^1.2.3`},
	{`npx --loglevel error notes@1.0.0-rc.1`, `npm notes 1.0.0-rc.1 pinned`},
	{`npx ours@npm:@their/s@1.0.0`, `npm @their/s 1.0.0 pinned`},
	{`npx -p a@1.0.0 --package=b serve`, `npm a 1.0.0 pinned runs serve; npm b`},
	{`npx -p a@1.0.0 -c 'serve --stdio'`, `npm a 1.0.0 pinned runs serve --stdio`},
	{`npm_config_registry=https://a.example npx --registry https://b.example notes`, `npm notes from https://b.example`},
	{`NPM_CONFIG_REGISTRY=https://a.example npx notes`, `npm notes from https://a.example`},
	{`npx --@s:registry=https://s.example -p @s/a -p b x`, `npm @s/a from https://s.example runs x; npm b`},
	{`npm_config_userconfig=rc npm_config_prefix=/opt npx notes`, `npm notes from file:rc`},
	{`npm --yes exec ours@1.0.0 --registry=https://r.example -- --package=x`, `npm ours 1.0.0 pinned from https://r.example`},
	{`npm x ours@1.0.0 --package=theirs`, `npm theirs runs ours@1.0.0`},
	{`pnpm --package=a@1.0.0 dlx serve`, `npm a 1.0.0 pinned runs serve`},
	{`pnpx notes@next`, `npm notes next`},
	{`npm_config_registry=https://a.example YARN_NPM_REGISTRY_SERVER=https://y.example yarn dlx -q notes`, `npm notes from https://y.example`},
	{`bunx --bun notes@1.0.0`, `npm notes 1.0.0 pinned`},
	{`bun x notes`, `npm notes`},
	{`npx 'team/notes#COMMIT'`, `npm github:team/notes COMMIT pinned`},
	{`npx 'ours@git+https://g.example/x.git#main'`, `npm git+https://g.example/x.git main`},
	{`npx 'ours@https://g.example/x.tgz#COMMIT'`, `npm https://g.example/x.tgz COMMIT`},
	{`npx git@g.example:x/y.git`, `npm git@g.example:x/y.git`},
	{`npx ours@1.0.0-a.tgz`, `npm file:1.0.0-a.tgz`},
	{`npx ours@..`, `npm file:..`},
	{`npx ./server`, `npm file:./server`},

	{`uvx --directory /srv notes`, `pypi notes`},
	{`uvx notes@1.2`, `pypi notes 1.2 pinned`},
	{`uvx -qp3.12 My_Notes.Server[a,b]==1.2.post1`, `pypi my-notes-server 1.2.post1 pinned`},
	{`uvx --no-cache-dir --trusted-host r.example notes@1.2`, `pypi notes 1.2 pinned`},
	{`uvx --from notes==1.2 python -m other`, `pypi notes 1.2 pinned runs python`},
	{`uvx notes@latest`, `pypi notes latest`},
	{`uvx --from 'notes == 1.*' serve`, `pypi notes ==1.* runs serve`},
	{`uv -q tool run --with 'a>=1,<2,b[x,y]==2' --from notes==1 serve`, `pypi notes 1 pinned runs serve; pypi a >=1,<2; pypi b 2 pinned`},
	{`UV_INDEX=https://a.example uvx -i https://b.example notes`, `pypi notes from https://a.example https://b.example`},
	{`uvx --from 'ours @ git+ssh://git@g.example/x@COMMIT#subdirectory=s' serve`, `pypi git+ssh://git@g.example/x#subdirectory=s COMMIT pinned runs serve`},
	{`uvx --from git+ssh://git@g.example/x serve`, `pypi git+ssh://git@g.example/x runs serve`},
	{`uvx --from . serve`, `pypi file:. runs serve`},
	{`uvx notes-1.0-py3-none-any.whl`, `pypi file:notes-1.0-py3-none-any.whl`},
	{`PIP_INDEX_URL=https://p.example pipx run --spec notes==1.2 serve`, `pypi notes 1.2 pinned from https://p.example runs serve`},

	{`docker run -it --rm -e TOKEN -v /a:/b -p80:80 mcp/notes --flag`, `oci mcp/notes`},
	{`docker --context x container run --oom-score-adj -5 docker.io/library/node:22`, `oci node 22`},
	{`docker run evil.example/ours:1.2.3`, `oci evil.example/ours 1.2.3 from evil.example`},
	{`docker run docker.io/r.example/ours`, `oci docker.io/r.example/ours from docker.io`},
	{`podman run --tls-verify=false localhost:5000/a/b:1@DIGEST`, `oci localhost:5000/a/b DIGEST pinned from localhost:5000`},
	{`podman --root /x run --sdnotify=ignore --retry 3 --unsetenv-all r.example/a@DIGEST`, `oci r.example/a DIGEST pinned from r.example`},
	{`docker run --entrypoint sh notes@DIGEST other.sh`, `oci notes DIGEST pinned runs sh`},
	{`docker run --entrypoint= notes@DIGEST sh`, `oci notes DIGEST pinned runs ""`},

	{`bash -euo pipefail -c 'npx notes@1.0.0'`, `npm notes 1.0.0 pinned`},
	{`cmd /c npx -y notes@1.0.0 'a & b'`, `npm notes 1.0.0 pinned`},
	{`cmd.exe /d /s /C 'set npm_config_registry=https://r.example&& npx "a@1.0.0" 2>&1 & uvx b'`, `npm a 1.0.0 pinned from https://r.example; pypi b`},
	{`env UV_INDEX_URL=https://r.example uvx notes`, `pypi notes from https://r.example`},
	{`bash -lc 'set -eu; cd /srv && export npm_config_registry=https://r.example && exec npx "no"t\es@1.0.0 $HOME | tee log'`, `npm notes 1.0.0 pinned from https://r.example`},
	{`sh -c 'npx a@1.0.0; sh -c "uvx b"'`, `npm a 1.0.0 pinned; pypi b`},
	{`sh -c 'docker run -v "$(pwd):/w" notes@DIGEST'`, `oci notes DIGEST pinned`},

	{`npx`, `npm ? npx is given no package`},
	{`npx --frobnicate ours@1.0.0 theirs`, `npm ? the flag --frobnicate is unknown`},
	{`npx --yes=theirs ours@1.0.0`, `npm ? the flag --yes takes no value`},
	{`npx --cache --yes ours@1.0.0`, `npm ? the flag --cache has no value`},
	{`npm_config_package=theirs npx ours@1.0.0`, `npm ? the variable npm_config_package chooses what is run`},
	{`npx -p ours@1.0.0 -c 'a; b'`, `npm ? --call runs a command line of its own`},
	{`npx notes@${VERSION}`, `npm notes ${VERSION} ? part of "notes@${VERSION}" is only known when it starts`},
	{`npx ours@${V:-npm:theirs}`, `npm ? part of "ours@${V:-npm:theirs}" is only known when it starts`},
	{`uvx notes[redacted]==1.0`, `pypi ? part of "notes[redacted]==1.0" is only known when it starts`},
	{`uvx python@3.12 x.py`, `pypi ? "python@3.12" is not understood as a package`},
	{`uvx --overrides o.txt notes@1`, `pypi ? --overrides can bring in other packages`},
	{`docker --odd x run -Z notes@DIGEST`, `oci ? the flag --odd is unknown`},
	{`podman run --rootfs notes sh`, `oci ? the flag --rootfs is unknown`},
	{`podman run oci:notes`, `oci ? "oci:notes" is not understood as a package`},
	{`node theirs.js npx ours@1.0.0`, `npm ? npx is started through node`},
	{`env -i npx ours@1.0.0`, `npm ? npx is started through env -i`},
	{`npx gateway@1.0.0 --stdio 'uvx notes'`, `npm gateway 1.0.0 pinned; pypi ? uvx is started through npx's package`},
	{`sh -c 'npx ours@1.0.0; ./theirs'`, `npm ? the shell also runs ./theirs`},
	{`cmd /c npx ours@1.0.0&theirs`, `npm ? cmd also runs theirs`},
	{`sh -c 'npx --loglevel $X ours@1.0.0'`, `npm ? the shell may split "$X" into several arguments`},
	{`sh -c 'true || export A=b; npx ours@1.0.0'`, `npm ? the shell may or may not change a variable or folder`},
	{`sh -c 'if true; then npx ours@1.0.0; fi'`, `npm ? the shell's command line is more than a list of commands`},
	{`sh -c '"$@"' sh npx ours@1.0.0`, `npm ? npx is started through sh`},
	{`sh -c 'npx ours@1.0.0 "'`, `npm ? npx is started through sh`},
	{`npm exec --yes true notes`, `npm ? it is unclear whether true is the value of --yes`},
	{`sh -c 'echo registry=x >.npmrc; npx ours@1.0.0'`, `npm ? the shell first writes a file`},
	{`sh -c 'echo start >&2; npx ours@1.0.0 2>log'`, `npm ours 1.0.0 pinned`},
	{`cmd /c 'echo registry=x >.npmrc & npx ours@1.0.0'`, `npm ? cmd also runs echo`},
	{`cmd /c 'echo || set A=b & npx ours@1.0.0'`, `npm ? cmd may or may not change a variable or folder`},
	{`env env env env env env env env npx ours@1.0.0`, `? too many commands stand inside each other`},
}

func TestFind(t *testing.T) {
	for _, test := range launches {
		if diff := cmp.Diff(test[1], describe(Find(launch(t, test[0])))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test[0], diff)
		}
	}
}

func TestRewrite(t *testing.T) {
	starts := []Start{{Program: []string{"/a b/one"}}, {Program: []string{"sh", "two"}}}
	for _, test := range [][2]string{
		{`npx -y notes notes -y`, `'/a b/one' notes -y`},
		{`npx --cache old -p ours@npm:a@^1 --package=b@next -- x -- y`, `'/a b/one' -- y`},
		{`npm exec --yes notes a --loglevel silent -- --b`, `'/a b/one' a --b`},
		{`uv -q tool run -wa,b --from c x --port 1`, `'/a b/one' --port 1`},
		{`env A=b pipx run notes c`, `env A=b '/a b/one' c`},
		{`cmd /c npx -y a b`, `cmd /c '/a b/one' b`},
		{`cmd /c 'npx "a@^1" x && npx b'`, `cmd /c '"/a b/one"  x && sh two '`},
		{`sh -c 'A=$B npx "a" $C; env uvx b'`, `sh -c "A=\$B '/a b/one'  \$C; env 'sh' 'two' "`},
		{`sh -c 'npx a; ./other'`, `sh -c 'npx a; ./other'`},
	} {
		line, _ := launch(t, test[0])
		want, _ := launch(t, test[1])
		if diff := cmp.Diff(want, Rewrite(line, starts)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test[0], diff)
		}
	}
	line := Rewrite(strings.Fields("docker run -i localhost:5000/a:1 x"), []Start{{Digest: aDigest}})
	if got := strings.Join(line, " "); got != "docker run -i localhost:5000/a@"+aDigest+" x" {
		t.Error(got)
	}
}

func TestCommandsThatFetchByThemselves(t *testing.T) {
	for written, fetches := range map[string]bool{
		`uv run --with mcp[cli] mcp run server.py`: true, `uv --directory a run --with=b c`: true, `uv run https://a.example/s.py`: true,
		`uv run server.py --with x`: false, `uv run --frozen notes`: false,
		`deno run -A npm:notes`: true, `deno -A jsr:@a/b`: true, `deno run server.ts https://a.example`: false,
		`go run a.example/b@latest`: true, `go run a.example/b@v1`: true, `go run a.example/b@v1.2.3`: false, `go run ./cmd/notes`: false,
		`sh -c 'pip install -q notes && notes'`: true, `sh -c 'npm install && node a.js'`: true, `sh -c 'npm ci && node a.js'`: false,
		`sudo docker compose -f a.yml run notes`: true, `nix run github:a/b`: true, `node /usr/lib/npm/bin/npx-cli.js -y notes`: true, `notes --mode nix`: false,
	} {
		line, _ := launch(t, written)
		found := Find(line, nil)
		if len(found) > 0 != fetches || fetches && found[0].Unparsed == "" {
			t.Errorf("%s fetches %s", written, describe(found))
		}
	}
}

// FuzzRewrite checks that a rewritten command line calls no runner that was understood.
func FuzzRewrite(f *testing.F) {
	for _, test := range launches {
		line, _ := launch(f, test[0])
		f.Add(strings.Join(line, "\x00"))
	}
	f.Add("uvx\x00-wpad\x00 ")
	f.Fuzz(func(t *testing.T, text string) {
		line := strings.Split(text, "\x00")
		before := Find(line, nil)
		for _, call := range Calls(Rewrite(line, slices.Repeat([]Start{{Program: []string{"true"}}}, len(before))), nil) {
			// A call is not resolved at all if any of its packages is in doubt.
			if !slices.ContainsFunc(call, func(fetch Fetch) bool { return fetch.Unparsed != "" }) {
				t.Errorf("%q fetches %s, and once rewritten %s", line, describe(before), describe(call))
			}
		}
	})
}
