package registry

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func link(filename, content, attributes string) string {
	return fmt.Sprintf(`<a href="../../files/%s#sha256=%x" %s>text</a>`, filename, sha256.Sum256([]byte(content)), attributes)
}

// withIndexes serves pages by their paths. Those under /private need a login. Every runner is sent to /main by a file.
func withIndexes(t *testing.T, pages map[string]string) *machine {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, found := pages[r.URL.Path]
		_, password, _ := r.BasicAuth()
		switch {
		case strings.HasPrefix(r.URL.Path, "/private") && password != "hunter2":
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			w.WriteHeader(http.StatusNotFound)
		case strings.HasPrefix(page, "{"):
			w.Header().Set("Content-Type", "application/vnd.pypi.simple.v1+json")
		}
		_, _ = io.WriteString(w, page)
	}))
	t.Cleanup(server.Close)
	m := newMachine(t, "HOST", strings.TrimPrefix(server.URL, "http://"))
	m.write(".config/uv/uv.toml", `index-url = "http://HOST/main"`)
	m.write(".config/pip/pip.conf", "[global]\nindex_url = http://HOST/main")
	return m
}

var somePages = map[string]string{
	"/main/my-notes/": link("my_notes-1.0.tar.gz", "", `data-upload-time="2020-01-01T00:00:00Z"`) +
		link("My.Notes-1.9.post1-py3-none-any.whl", "", "") +
		link("my-notes-1.10.zip", "", `data-requires-python="&gt;=3.12"`) +
		link("my_notes-1.11-py3-none-any.whl", "", "data-yanked") +
		link("my_notes-2.0rc1-py3-none-any.whl", "", "") +
		link("my_notes-9.0.exe", "", "") + link("my_notes_plus-9.0.tar.gz", "", ""),
	"/main/early/":       link("early-0.1.dev3.tar.gz", "", ""),
	"/extra/my-notes/":   `{"files": [{"filename": "my_notes-0.5.tar.gz", "url": "/files/old", "hashes": {}, "yanked": false}]}`,
	"/private/my-notes/": link("my_notes-7.tar.gz", "", ""),
	"/files/old":         "content",
}

func TestWhichPyPIRelease(t *testing.T) {
	m := withIndexes(t, somePages)
	for line, want := range map[string]string{
		"uvx My_Notes":                            "1.10",
		"uvx my-notes@latest":                     "1.10",
		"uvx my-notes@1.0.0":                      "1.0",
		"uvx my-notes@1.11":                       "1.11",
		"uvx my-notes@3":                          "!no release matches 3",
		"uvx 'my-notes>=1,<1.10'":                 "1.9.post1",
		"uvx 'my-notes~=1.0,!=1.10'":              "1.9.post1",
		"uvx 'my-notes==1.*'":                     "1.10",
		"uvx 'my-notes>=2.0a1'":                   "2.0rc1",
		"uvx --prerelease allow my-notes":         "2.0rc1",
		"uvx early":                               "0.1.dev3",
		"uvx -p 3.11 my-notes":                    "1.9.post1",
		"uvx -p python3.12 my-notes":              "1.10",
		"uvx --exclude-newer 2021-01-01 my-notes": "1.0",
		"uvx --exclude-newer '7 days' my-notes":   "1.0",
		"uvx --exclude-newer soon my-notes":       "!does not follow --exclude-newer",
		"uvx -c limits.txt my-notes":              "!does not follow --constraints",
		"uvx --resolution lowest my-notes":        "!does not follow --resolution",
		"uvx -f wheels my-notes@1.0":              "!find-links",
		"uvx --offline my-notes":                  "!offline",
		"uvx unknown":                             "!http://HOST/main has no such package",

		"uvx --index http://HOST/extra my-notes":                                     "0.5",
		"uvx --index http://HOST/extra early":                                        "0.1.dev3",
		"uvx --index http://HOST/extra --index-strategy unsafe-best-match my-notes":  "1.10",
		"UV_DEFAULT_INDEX=http://HOST/extra uvx my-notes":                            "0.5",
		"uvx --index ./folder my-notes":                                              "!only over HTTP",
		"uvx --index http://HOST/private my-notes":                                   "!answered 401",
		"uvx --index http://me:hunter2@HOST/private my-notes":                        "7",
		"UV_INDEX_A_B_PASSWORD=hunter2 uvx --index a-b=http://HOST/private my-notes": "7",

		"pipx run my-notes":                                       "1.10",
		"pipx run -i http://HOST/extra my-notes":                  "0.5",
		"PIP_EXTRA_INDEX_URL=http://HOST/extra pipx run my-notes": "1.10",
	} {
		m.expect(line, want)
	}
}

func TestPythonConfigurationFiles(t *testing.T) {
	m := withIndexes(t, somePages)
	m.write("project/uv.toml", `index-url = "http://HOST/extra"`)
	m.expect("uvx my-notes", "1.10")
	m.expect("uvx --config-file uv.toml my-notes", "0.5")

	m.write(".netrc", "machine other login a password b\nmachine 127.0.0.1\n login me\n password hunter2\ndefault login c password d")
	m.write(".config/uv/uv.toml", `index = [{url = "http://HOST/extra", explicit = true}, {url = "http://HOST/private"}, {url = "http://HOST/main", default = true}]`)
	addresses := m.expect("uvx my-notes", "7").Addresses
	want := map[string]string{"UV_DEFAULT_INDEX": m.symbols.Replace("http://HOST/main"), "UV_EXTRA_INDEX_URL": m.symbols.Replace("http://HOST/private")}
	if diff := cmp.Diff(want, addresses); diff != "" {
		t.Error(diff)
	}
	m.expectLearnt("hunter2")

	m.write(".pip/pip.conf", "\ufeff[install]\r\nextra-index-url =\r\n  http://HOST/extra\r\n  http://HOST/private\r\n")
	m.expect("pipx run my-notes", "7")

	m.write("project/my-notes", "")
	m.expect("pipx run my-notes", "!run from HOME/project/my-notes")
	m.write("project/__pypackages__/3.12/lib/bin/my-notes", "")
	m.expect("pipx run my-notes==7", "!run from HOME/project/__pypackages__")
	m.write(".local/share/uv/tools/my-notes/uv-receipt.toml", "")
	m.expect("uvx my-notes", "!run from HOME/.local/share/uv/tools/my-notes")
	m.write(".config/uv/uv.toml", "index-url = ")
	m.expect("uvx my-notes@latest", "!uv.toml")
}

func TestDigestCoversEveryFileOfARelease(t *testing.T) {
	wheel, source := link("notes-1.0-py3-none-any.whl", "wheel", ""), link("notes-1.0.tar.gz", "source", "")
	digest := func(page string) string {
		pages := map[string]string{"/main/notes/": page, "/files/notes-1.0.tar.gz": "source"}
		answer, err := withIndexes(t, pages).resolve(t.Context(), "uvx notes@1.0")
		if err != nil {
			t.Fatal(err)
		}
		return answer.Digest
	}
	approved := digest(wheel + source)
	for page, same := range map[string]bool{
		source + wheel + link("notes-0.9.tar.gz", "", ""):                 true,
		wheel + `<a href="/files/notes-1.0.tar.gz#md5=00">`:               true,
		wheel + link("notes-1.0.tar.gz", "other", ""):                     false,
		wheel + source + link("notes-1.0-1-cp312-none-any.whl", "", ""):   false,
		wheel + source + link("notes-1.0.0-py2.py3-none-any.whl", "", ""): false,
		wheel + source + link("notes-1.0%2Bx-py3-none-any.whl", "", ""):   false,
	} {
		if (digest(page) == approved) != same {
			t.Errorf("%s: want the same digest: %t", page, same)
		}
	}
}

// FuzzReadPage checks that no index can put more than a version onto a command line.
func FuzzReadPage(f *testing.F) {
	for _, page := range somePages {
		f.Add(page)
	}
	f.Fuzz(func(t *testing.T, page string) {
		for _, contentType := range []string{"text/html", "application/json"} {
			files, _ := readPage(contentType, strings.NewReader(page))
			for _, file := range files {
				version := versionOf(file.Filename, "my-notes")
				if version != nil && strings.ContainsAny(version.String(), " @/:;,&|'\"") {
					t.Errorf("%q has the version %q", file.Filename, version)
				}
			}
		}
	})
}
