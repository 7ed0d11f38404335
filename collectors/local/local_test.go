//go:build unix

package local

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

var checkout = map[string]string{
	".git/HEAD": "", ".mcp.json": "", "package-lock.json": "", "README.md": "",
	"package.json": `{"main": "root", "imports": {"#b": {"node": "./lib/*.ts"}}, "scripts": {"premcp": "sh scripts/before.sh", "mcp": "npm run inner", "inner": "tsx tools/server.js", "far": "npx -y notes", "near": "npx tsx"}}`,
	"root.js":      `const a = require('./lib/a'); import b from "./lib/b.js"; require("left-pad")`,
	"lib/a.js":     `require("./data.json")`, "lib/b.ts": "", "lib/data.json": "", "lib/unrelated.js": "",
	"tools/server.js": `import "../lib/a.js"`, "tools/notes.txt": "", "scripts/before.sh": "", "scripts/deploy.sh": "", ".claude/helper": "#!/bin/sh",
	"node_modules/.bin/tsx": "", "node_modules/@a/b/package.json": "", "node_modules/@a/b/dist/index.js": "",
	"own/package.json": "", "own/yarn.lock": "", "own/dist/index.js": "", "out/server": "\x7fELF",
	"main.py": "import os, helper as h\nfrom pkg.sub import x", "helper.py": "", "other.py": "", "pkg/sub.py": "",
	"inline.py":         "# /// script\n# dependencies = [\n#   \"mcp\",\n# ]\n# ///",
	"py/pyproject.toml": "[project.scripts]\nnotes = 'notes.cli:main'", "py/uv.lock": "", "py/src/notes/cli.py": "", "py/.venv/pyvenv.cfg": "", "py/.venv/bin/notes": "",
	"py/.venv/bin/python": "", "unlocked/pyproject.toml": "",
	"py/.venv/bin/cli": "#!/x/python\nfrom notes.cli import main", "src/deep/app.py": "", "bin/inline": "#!/usr/bin/env -S uv run --script\n# dependencies = ['mcp']",
	"ws/pyproject.toml": "", "ws/uv.lock": `source = { editable = "../py" }`, "start.sh": `exec node "$(dirname "$0")/lib/a.js" $HERE/lib/b.ts`, "Makefile": "mcp:\n\tpython3 helper.py",
	"far.sh": "#!/bin/sh\nset -e\nexec npx -y notes", "tools/release.sh": "npx semantic-release", "said.sh": "# npx notes\necho run npm install first\nexec server",
	"uses.js": `require("linked/x")`, "mapped.js": `require("#b")`, "searched.js": `require("unrelated")`,
	"beside.js":       `require(join(__dirname, "lib/unrelated.js")); read(join(__dirname, "README.md"))`,
	"loose/.git/HEAD": "", "loose/index.js": `require("a")`, "loose/node_modules/a/index.js": `require("b")`,
	"loose/node_modules/b/package.json": "", "loose/node_modules/unused/package.json": "",
	"shadowed/.git/HEAD": "", "shadowed/bin/main.py": "import json", "shadowed/bin/re.py": "", "shadowed/bin/enum.pyc": "", "shadowed/bin/typing/__init__.py": "",
	"shadowed/bin/html/page.py": "", "shadowed/bin/other.py": "", "shadowed/bin/time.txt": "", "shadowed/anyio.py": "", "shadowed/yaml.py": "", "shadowed/app.py": "", "shadowed/httpx.py": "", "shadowed/src/types.py": "",
	"shadowed/uv.lock":          "name = \"anyio\"\nname = \"app\"\nversion = \"1\"\nsource = { editable = \".\" }",
	"shadowed/requirements.txt": "PyYAML==6\nhttpx[http2] >= 1",
	"app/.git/HEAD":             "", "app/srv/__main__.py": "", "app/mcp/index.js": "", "app/mcp/package.json": `{"scripts": {"start": "node index.js"}}`,
	"app/scripts/module.sh": "#!/bin/sh\r\n. $ROOT/said.sh\r\nexec \"${PYTHON:-python3}\" -m srv\r\n", "app/scripts/plain.sh": "cd mcp\nexec node index", "app/scripts/npm.sh": `cd "$(dirname "$0")/../mcp" && exec npm start`,
	"app/scripts/root.sh": "HERE=\"$(cd -- \"$(dirname \"${BASH_SOURCE[0]}\")\" >/dev/null 2>&1 && pwd)\"\nTOP=$HERE/..\ncd \"${TOP}/mcp\"\nnode index $(date).js",
	"app/scripts/a.py":    "try: import one\nfrom space import (x,  # (first)\n y as z)\nsys.path.insert(0, str(Path(__file__).parent.parent / 'lib'))\nimport far\nfrom ..up import u",
	"app/one.py":          "", "app/types.py": "", "app/space/x/__init__.py": "", "app/space/y/__init__.py": "", "app/space/w/__init__.py": "", "app/lib/far.py": "", "app/up.py": "",
	"app/requirements.txt": "-r base.txt", "app/base.txt": "-r requirements.txt",
	"app/scripts/a.ts": "import '@/db'; import 'app/own'; join(__dirname, '..', 'lib', 'j.js'); require('../plugins/' + name)", "app/src/db.ts": "", "app/src/other.ts": "", "app/lib/j.js": "", "app/lib/own.js": "",
	"app/plugins/p.js": "", "app/tsconfig.json": `{/* ours */ "compilerOptions": {"paths": {"@/*": ["./src/*"]}}}`,
	"app/package.json": `{"name": "app", "exports": {"./own": "./lib/own.js"}}`,
	"rc/.git/HEAD":     "", "rc/package.json": `{"scripts": {"mcp": "server", "postinstall": "node bin/built.js"}}`, "rc/.npmrc": "_authToken=a\nnode-options=--require ./bin/hook.js", "rc/bin/hook.js": "", "rc/bin/built.js": "",
	"go.mod": "module a.example/m", "cmd/notes/main.go": `import "a.example/m/internal/x"`, "internal/x/x.go": "", "internal/x/x_test.go": "", "internal/y/y.go": "",
}

func newCheckout(t testing.TB) string {
	dir := t.TempDir()
	for name, text := range checkout {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("../own", filepath.Join(dir, "node_modules/linked")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func find(dir, line string) *Finder {
	f := &Finder{Config: filepath.Join(dir, ".mcp.json"), Env: map[string]string{"ROOT": dir, "STATE": "tools/state.json"}}
	// Some are projects with a config of their own.
	if project, _, _ := strings.Cut(strings.TrimPrefix(line, "cd "), " "); project == "app" || project == "rc" {
		f.Config = filepath.Join(dir, project, ".mcp.json")
	}
	f.AddLine([]string{"sh", "-c", line}, Found{Path: dir})
	return f
}

func TestWhatALaunchNames(t *testing.T) {
	dir := newCheckout(t)
	const tools = "lib/a.js lib/data.json package-lock.json tools tools/server.js"
	for line, want := range map[string]string{
		"node tools/server.js README.md":                       tools,
		`/usr/bin/node "$ROOT/tools/server"`:                   tools,
		"cd tools && op run -- node server.js":                 tools,
		"npx -y tsx --import=./tools/server.js":                tools,
		"node --env-file README.md .":                          "lib/a.js lib/b.ts lib/data.json package-lock.json root.js",
		"node own/dist/index.js":                               "own own/dist/index.js own/yarn.lock",
		"node node_modules/@a/b/dist/index.js":                 "node_modules/@a/b/package.json package-lock.json",
		"out/server lib":                                       "out/server",
		".claude/helper":                                       ".claude/helper",
		"server --root tools README.md":                        "",
		"npm run --silent mcp":                                 "lib/a.js lib/data.json package-lock.json package.json#inner package.json#mcp package.json#premcp scripts/before.sh tools tools/server.js",
		"yarn near":                                            "package-lock.json package.json#near",
		"yarn far":                                             "fetching package-lock.json package.json#far",
		"python3.12 main.py":                                   "helper.py main.py pkg",
		"python -m pkg.sub":                                    "pkg",
		"fastmcp run helper.py:app":                            "helper.py",
		"uv --directory py run notes":                          "py/pyproject.toml py/src/notes py/uv.lock",
		"py/.venv/bin/notes":                                   "py/uv.lock",
		"py/.venv/bin/python helper.py":                        "helper.py",
		"uv run inline.py":                                     "floating inline.py",
		"uv run --project unlocked notes":                      "floating unlocked/pyproject.toml",
		"go run ./cmd/notes":                                   "cmd/notes cmd/notes/main.go go.mod internal/x/x.go",
		"npm run mcp --workspace own":                          "fetching",
		"py/.venv/bin/cli":                                     "py/src/notes py/uv.lock",
		"py/.venv/bin/python -m notes":                         "py/src/notes",
		"uv run --project ws notes":                            "py/pyproject.toml py/src/notes py/uv.lock ws/pyproject.toml ws/uv.lock",
		"timeout 9 python3 -m src.deep.app":                    "src/deep",
		"PYTHONPATH=py/src python3 -c 'from notes import cli'": "py/src/notes",
		"bin/inline":                                           "bin/inline floating",
		"node node_modules/linked/dist/index.js":               "own own/dist/index.js own/yarn.lock",
		"node uses.js":                                         "own package-lock.json uses.js",
		`cd "$(git rev-parse --show-toplevel)" && node $PWD/tools/server.js`: tools,
		"node $(somewhere)/server.js":                                        "fetching",
		"NODE_OPTIONS='--require ./lib/unrelated' server":                    "lib lib/data.json lib/unrelated.js package-lock.json",
		"sh start.sh":                        "lib lib/a.js lib/b.ts lib/data.json package-lock.json start.sh",
		"./far.sh":                           "far.sh fetching",
		"sh said.sh":                         "said.sh",
		"make mcp":                           "Makefile helper.py",
		"BASH_ENV=said.sh bash -s":           "said.sh",
		"node mapped.js":                     "lib/b.ts mapped.js package-lock.json",
		"node beside.js":                     "beside.js lib/unrelated.js package-lock.json",
		"NODE_PATH=lib node searched.js":     "lib/unrelated.js package-lock.json searched.js",
		"cd shadowed && python bin/main.py":  "shadowed/bin/enum.pyc shadowed/bin/main.py shadowed/bin/re.py shadowed/bin/typing shadowed/requirements.txt shadowed/uv.lock",
		"cd shadowed && python -m installed": "shadowed/anyio.py shadowed/httpx.py shadowed/requirements.txt shadowed/uv.lock shadowed/yaml.py",
		"cd shadowed/src && PYTHONPATH=../bin python -m installed": "shadowed/bin/enum.pyc shadowed/bin/re.py shadowed/bin/typing shadowed/requirements.txt shadowed/src/types.py shadowed/uv.lock",
		"cd app && sh scripts/module.sh":                           "app/base.txt app/requirements.txt app/scripts/module.sh app/srv app/types.py",
		"cd app && sh scripts/plain.sh":                            "app/mcp app/mcp/index.js app/scripts/plain.sh",
		"cd app && sh scripts/npm.sh":                              "app/mcp app/mcp/index.js app/mcp/package.json#start app/scripts/npm.sh",
		"cd app && sh scripts/root.sh":                             "app/mcp app/mcp/index.js app/scripts/root.sh",
		"cd app && python scripts/a.py":                            "app/base.txt app/lib/far.py app/one.py app/requirements.txt app/scripts/a.py app/space/x app/space/y app/up.py",
		"cd app && tsx scripts/a.ts":                               "app/lib/j.js app/lib/own.js app/plugins app/scripts/a.ts app/src/db.ts",
		"cd rc && npm run mcp":                                     "rc/.npmrc#node-options rc/bin/hook.js rc/package.json#mcp",
		"cd rc && yarn mcp install":                                "rc/.npmrc#node-options rc/bin/hook.js rc/package.json#mcp",
		"cd rc && npm install":                                     "floating rc/.npmrc#node-options rc/bin/built.js rc/bin/hook.js rc/package.json rc/package.json#postinstall",
		"node loose/index.js":                                      "loose loose/index.js loose/node_modules/a loose/node_modules/b",
	} {
		f := find(dir, line)
		var got []string
		for _, found := range f.Found {
			if found.IsFixed && !strings.Contains(line, "$ROOT") {
				t.Errorf("%s: %s would have another name in another checkout", line, found.Path)
			}
			got = append(got, strings.TrimPrefix(found.Path, dir+"/"))
		}
		for found := range f.Scripts {
			got = append(got, strings.TrimPrefix(found.Path, dir+"/"))
		}
		got = slices.Concat(got, slices.Repeat([]string{"fetching"}, len(f.Fetching)), slices.Repeat([]string{"floating"}, len(f.Floating)))
		slices.Sort(got)
		if diff := cmp.Diff(want, strings.Join(got, " ")); diff != "" {
			t.Errorf("%s: %s", line, diff)
		}
	}
}

func TestWhatAFolderLeavesOut(t *testing.T) {
	dir := newCheckout(t)
	f := find(dir, "node tools/server.js --notes=tools/notes.txt tools tools/data")
	for name, want := range map[string]bool{
		"tools/notes.txt": true, "tools/data/a/b.json": true, "tools/state.json": true, "tools/.env": true, "tools/README.md": true, "tools/server.log": true, "tools/notes.db-wal": true, "node_modules": true, "py/.venv": true,
		"tools/new.js": false, "tools/config.json": false, "tools/prompt.md": false, "tools/addon.node": false, "py/src": false,
	} {
		if f.LeavesOut(filepath.Join(dir, name)) != want {
			t.Errorf("%s is left out: %t", name, !want)
		}
	}
}

// Whatever a command line and its scripts say, the search ends, and finds only what is there.
func FuzzFinder(f *testing.F) {
	dir := newCheckout(f)
	f.Add("node fuzzed.js", `require("./lib/a"); import "#b"; import "@a/b"; require("./fuzzed")`)
	f.Add("uv run fuzzed.py", "from pkg import sub\nimport fuzzed, helper")
	f.Add("BASH_ENV=fuzzed.sh npm run mcp && cd own && cargo run", ". ./fuzzed.sh; npx -y notes")
	f.Add("sh fuzzed.sh", "A=\"$(cd \"$(dirname \"$0\")\" && pwd)\"\ncd $A; B=$A$A\n${P:-python} -m pkg; npm ci")
	f.Add("go run fuzzed.go", `import "a.example/m/internal/x"`)
	f.Fuzz(func(t *testing.T, line, script string) {
		// These would lead out of the checkout, and through the machine's own folders.
		if leadsOut().MatchString(line + " " + script) {
			t.Skip()
		}
		for _, extension := range []string{".js", ".py", ".sh", ".go"} {
			if err := os.WriteFile(filepath.Join(dir, "fuzzed"+extension), []byte(script), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		for _, found := range find(dir, line).Found {
			if !isFile(found.Path) && !isFolder(found.Path) || !filepath.IsAbs(found.Path) {
				t.Errorf("%q is not there", found.Path)
			}
		}
	})
}

var leadsOut = lazy.Regexp(`\.\.|(^|[^\w.])/`)
