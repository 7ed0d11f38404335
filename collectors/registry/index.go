package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"deps.dev/util/semver"
	"golang.org/x/net/html"

	"mcppol.dev/mcppol/collectors/web"
)

// file is a wheel or a source distribution, as an index lists it (PEP 503 and PEP 691).
type file struct {
	Filename       string            `json:"filename"`
	URL            string            `json:"url"`
	Hashes         map[string]string `json:"hashes"`
	RequiresPython string            `json:"requires-python"`
	UploadTime     string            `json:"upload-time"`
	// Yanked is true, or a reason.
	Yanked any `json:"yanked"`

	version *semver.Version
	page    *url.URL
	client  *http.Client
}

// statusError is an answer other than 200.
type statusError struct{ code int }

func (e statusError) Error() string {
	return fmt.Sprintf("answered %d %s", e.code, http.StatusText(e.code))
}

func get(ctx context.Context, client *http.Client, address *url.URL, accept string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, web.Cause(err)
	}
	request.Header.Set("Accept", accept)
	response, err := client.Do(request)
	if err != nil {
		return nil, web.Cause(err)
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, statusError{code: response.StatusCode}
	}
	return response, nil
}

// readIndex returns the package's files, or none if the index does not know it.
func (l *lookup) readIndex(ctx context.Context, transport http.RoundTripper, from index) ([]file, error) {
	origin, err := url.Parse(from.URL)
	if err != nil || (origin.Scheme != "http" && origin.Scheme != "https") {
		return nil, errors.New("mcppol reads an index only over HTTP")
	}
	if origin.User == nil {
		origin.User = l.indexLogin(from.Name, origin.Hostname())
	}
	l.withoutCredentials(origin.String())
	client := web.ClientOver(transport, origin, nil, true)

	page := origin.JoinPath(l.Name + "/")
	page.User = nil
	response, err := get(ctx, client, page, "application/vnd.pypi.simple.v1+json, text/html;q=0.1")
	if errors.Is(err, statusError{code: http.StatusNotFound}) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	listed, err := readPage(response.Header.Get("Content-Type"), http.MaxBytesReader(nil, response.Body, maxReply))
	if err != nil {
		return nil, err
	}

	var files []file
	for _, f := range listed {
		f.version, f.page, f.client = versionOf(f.Filename, l.Name), response.Request.URL, client
		if f.version != nil {
			files = append(files, f)
		}
	}
	return files, nil
}

func readPage(contentType string, body io.Reader) ([]file, error) {
	if strings.Contains(contentType, "json") {
		var page struct{ Files []file }
		err := json.NewDecoder(body).Decode(&page)
		return page.Files, err
	}
	var files []file
	tokens := html.NewTokenizer(body)
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		if token.Data == "a" && (token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken) {
			files = append(files, readLink(token))
		}
	}
	if errors.Is(tokens.Err(), io.EOF) {
		return files, nil
	}
	return nil, tokens.Err()
}

// readLink takes a file's name from its address, as installers do.
func readLink(link html.Token) file {
	var f file
	for _, attribute := range link.Attr {
		switch attribute.Key {
		case "href":
			f.URL = attribute.Val
		case "data-requires-python":
			f.RequiresPython = attribute.Val
		case "data-upload-time":
			f.UploadTime = attribute.Val
		case "data-yanked":
			f.Yanked = true
		}
	}
	if address, err := url.Parse(f.URL); err == nil {
		algorithm, digest, _ := strings.Cut(address.Fragment, "=")
		f.Filename, f.Hashes = path.Base(address.Path), map[string]string{algorithm: digest}
	}
	return f
}

var archiveEndings = []string{".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst", ".tar.lz", ".tar.lzma", ".tar", ".tgz", ".tbz", ".txz", ".tlz", ".zip"}

// versionOf returns the version in the name of a package's file, or nil if no installer would take the file.
func versionOf(filename, name string) *semver.Version {
	stem, isWheel := strings.CutSuffix(filename, ".whl")
	for _, ending := range archiveEndings {
		if stem == filename {
			stem = strings.TrimSuffix(filename, ending)
		}
	}
	if stem == filename {
		return nil
	}
	for i := range len(stem) {
		if stem[i] != '-' || normalName(stem[:i]) != name {
			continue
		}
		text := stem[i+1:]
		if isWheel {
			text, _, _ = strings.Cut(text, "-")
		}
		if version, err := publicVersion(text); err == nil {
			return version
		}
	}
	return nil
}

func normalName(name string) string {
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	return strings.Join(parts, "-")
}

// digest returns the SHA-256 that the index gives. If it gives none, the file is downloaded to take one.
func (f file) digest(ctx context.Context) (string, error) {
	if given, err := hex.DecodeString(f.Hashes["sha256"]); err == nil && len(given) == sha256.Size {
		return hex.EncodeToString(given), nil
	}
	address, err := f.page.Parse(f.URL)
	if err != nil {
		return "", web.Cause(err)
	}
	response, err := get(ctx, f.client, address, "*/*")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, response.Body)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// indexLogin returns the credentials that uv's variables or a .netrc file give for an index, or nil.
func (l *lookup) indexLogin(name, host string) *url.Userinfo {
	variable := "UV_INDEX_" + strings.ToUpper(strings.ReplaceAll(normalName(name), "-", "_"))
	user, password := l.env[variable+"_USERNAME"], l.env[variable+"_PASSWORD"]
	if user != "" || password != "" {
		return url.UserPassword(user, password)
	}

	// Installers too go on without a .netrc that they cannot read.
	text, _ := readOptional(l.path(cmp.Or(l.env["NETRC"], l.inHome(".netrc"))))
	words := strings.Fields(text)
	entry := map[string]string{}
	for i := 0; i+1 < len(words); i++ {
		startsEntry := words[i] == "machine" || words[i] == "default"
		if startsEntry && entry["machine"] == host {
			break
		}
		switch words[i] {
		case "default":
			entry = map[string]string{"machine": host}
		case "machine":
			entry = map[string]string{"machine": words[i+1]}
			i++
		case "login", "password":
			entry[words[i]] = strings.Trim(words[i+1], `"`)
			i++
		}
	}
	if entry["machine"] != host {
		return nil
	}
	return url.UserPassword(entry["login"], entry["password"])
}
