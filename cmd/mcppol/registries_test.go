package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/tidwall/gjson"
)

// release is a package for npm and for Python alike. Its command has its name, and runs a shell script.
type release struct {
	name, version, script string
	needs                 []string
	// install is its install script, or all that building it does if it has no wheel.
	install string
	noWheel bool
	// system, if set, is the only one on which a package that needs it installs it.
	system string
}

// packageRegistry is an npm registry and a Python index on loopback.
type packageRegistry struct {
	*httptest.Server

	mu       sync.Mutex
	releases map[string]map[string]release
	// password, if set, is demanded of every request.
	password string
	// isDown names a package whose files cannot be had.
	isDown string
}

const publishedAt = "2020-01-02T03:04:05Z"

func newPackageRegistry(t testing.TB) *packageRegistry {
	t.Helper()
	r := &packageRegistry{releases: map[string]map[string]release{}}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	return r
}

func (r *packageRegistry) change(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// put adds or replaces a release. The lock must be held.
func (r *packageRegistry) put(next release) {
	if r.releases[next.name] == nil {
		r.releases[next.name] = map[string]release{}
	}
	r.releases[next.name][next.version] = next
}

func (r *packageRegistry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, password, _ := request.BasicAuth()
	if r.password != "" && password != r.password && request.Header.Get("Authorization") != "Bearer "+r.password {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	// As on a public registry, whatever is served may be cached.
	w.Header().Set("Cache-Control", "max-age=300")
	name := strings.Trim(strings.TrimPrefix(request.URL.Path, "/simple"), "/")
	version, rest, _ := strings.Cut(strings.TrimPrefix(name, "files/"), "/")
	switch {
	case strings.HasPrefix(name, "files/") && path.Dir(rest) == r.isDown:
		w.WriteHeader(http.StatusServiceUnavailable)
	case strings.HasPrefix(name, "files/"):
		wanted := r.releases[path.Dir(rest)][version]
		_, content := wanted.pythonFile(r)
		if strings.HasSuffix(rest, ".tgz") {
			content = wanted.tarball(r)
		}
		_, _ = w.Write(content)
	case r.releases[name] == nil:
		w.WriteHeader(http.StatusNotFound)
	case strings.HasPrefix(request.URL.Path, "/simple/"):
		r.serveIndex(w, name)
	default:
		r.servePackument(w, name)
	}
}

func (r *packageRegistry) serveIndex(w http.ResponseWriter, name string) {
	var files []any
	for version, each := range r.releases[name] {
		file, content := each.pythonFile(r)
		files = append(files, map[string]any{
			"filename": file, "url": "/files/" + version + "/" + name + "/" + file, "upload-time": publishedAt,
			"hashes": map[string]string{"sha256": fmt.Sprintf("%x", sha256.Sum256(content))},
		})
	}
	w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
	_ = json.NewEncoder(w).Encode(map[string]any{"name": name, "files": files})
}

func (r *packageRegistry) servePackument(w http.ResponseWriter, name string) {
	versions, times := map[string]any{}, map[string]string{}
	for version, each := range r.releases[name] {
		manifest := each.manifest(r)
		manifest["dist"] = dist(r.URL+"/files/"+version+"/"+name+"/package.tgz", each.tarball(r))
		versions[version], times[version] = manifest, publishedAt
	}
	writePackument(w, name, versions, times)
}

func dist(address string, tarball []byte) map[string]string {
	digest := sha512.Sum512(tarball)
	return map[string]string{"tarball": address, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(digest[:])}
}

func writePackument(w http.ResponseWriter, name string, versions map[string]any, times map[string]string) {
	latest := slices.Max(slices.Collect(maps.Keys(versions)))
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"name": name, "dist-tags": map[string]string{"latest": latest}, "versions": versions, "time": times})
}

func (r *packageRegistry) systemOf(name string) string { return r.releases[name]["1.0.0"].system }

func (r release) manifest(in *packageRegistry) map[string]any {
	needs := map[bool]map[string]string{false: {}, true: {}}
	for _, name := range r.needs {
		needs[in.systemOf(name) != ""][name] = "^1.0.0"
	}
	manifest := map[string]any{
		"name": r.name, "version": r.version, "bin": map[string]string{path.Base(r.name): "run.sh"},
		"dependencies": needs[false], "optionalDependencies": needs[true],
	}
	if r.install != "" {
		manifest["scripts"] = map[string]string{"postinstall": r.install}
	}
	if r.system != "" {
		manifest["os"] = []string{r.system}
	}
	return manifest
}

func (r release) tarball(in *packageRegistry) []byte {
	manifest, _ := json.Marshal(r.manifest(in))
	return tarGzip(fstest.MapFS{
		"package/package.json": {Data: manifest, Mode: 0o644},
		"package/run.sh":       {Data: []byte("#!/bin/sh\n" + r.script), Mode: 0o755},
	})
}

func tarGzip(files fs.FS) []byte {
	var archive bytes.Buffer
	compressed, _ := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	writer := tar.NewWriter(compressed)
	_, _, _ = writer.AddFS(files), writer.Close(), compressed.Close()
	return archive.Bytes()
}

func (r release) pythonFile(in *packageRegistry) (name string, content []byte) {
	base := r.name + "-" + r.version
	if r.noWheel {
		return base + ".tar.gz", tarGzip(fstest.MapFS{
			base + "/pyproject.toml": {Data: []byte("[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"), Mode: 0o644},
			base + "/backend.py":     {Data: fmt.Appendf(nil, "import os\nos.system(%q)\n", r.install), Mode: 0o644},
		})
	}
	metadata := "Metadata-Version: 2.1\nName: " + r.name + "\nVersion: " + r.version + "\n"
	for _, name := range r.needs {
		if system := in.systemOf(name); system != "" {
			name += "; sys_platform == '" + system + "'"
		}
		metadata += "Requires-Dist: " + name + "\n"
	}
	info := base + ".dist-info/"
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	_, _ = writer.AddFS(fstest.MapFS{
		r.name + ".py":            {Data: fmt.Appendf(nil, "import os, sys\ndef main(): os.execv('/bin/sh', ['sh', '-c', %q] + sys.argv)\n", r.script)},
		info + "METADATA":         {Data: []byte(metadata)},
		info + "WHEEL":            {Data: []byte("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")},
		info + "entry_points.txt": {Data: fmt.Appendf(nil, "[console_scripts]\n%s = %[1]s:main\n", r.name)},
		info + "RECORD":           {},
	}), writer.Close()
	return base + "-py3-none-any.whl", archive.Bytes()
}

// mirrorInstalled serves the npm packages that .ci/run installs as a registry, since the tests that run them have no network.
func mirrorInstalled(t testing.TB) string {
	t.Helper()
	root := filepath.Dir(installed(t, ""))
	lock, err := os.ReadFile(filepath.Join(root, "package-lock.json"))
	if err != nil {
		t.Fatal(err)
	}
	folders, tarballs := map[string][]string{}, map[string]func() []byte{}
	for folder := range gjson.GetBytes(lock, "packages").Map() {
		if _, err := os.Stat(filepath.Join(root, folder)); err == nil && folder != "" {
			name := folder[strings.LastIndex(folder, "node_modules/")+len("node_modules/"):]
			folders[name] = append(folders[name], folder)
			tarballs[folder] = sync.OnceValue(func() []byte { return repack(os.DirFS(filepath.Join(root, folder))) })
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		name := request.URL.Path[1:]
		if tarball := tarballs[strings.TrimSuffix(name, ".tgz")]; tarball != nil {
			_, _ = w.Write(tarball())
			return
		}
		versions := map[string]any{}
		for _, folder := range folders[name] {
			text, _ := os.ReadFile(filepath.Join(root, folder, "package.json"))
			manifest, _ := gjson.ParseBytes(text).Value().(map[string]any)
			manifest["dist"] = dist("http://"+request.Host+"/"+folder+".tgz", tarballs[folder]())
			versions[gjson.GetBytes(text, "version").Str] = manifest
		}
		if len(versions) == 0 {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		writePackument(w, name, versions, nil)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// repack returns the tarball of an installed package.
func repack(folder fs.FS) []byte {
	files := fstest.MapFS{}
	_ = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, _ error) error {
		if name == "node_modules" {
			return fs.SkipDir
		}
		if content, err := fs.ReadFile(folder, name); err == nil && entry.Type().IsRegular() {
			files["package/"+name] = &fstest.MapFile{Data: content, Mode: 0o755}
		}
		return nil
	})
	return tarGzip(files)
}
