//go:build unix

package packages

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"cuelabs.dev/go/oci/ociregistry/ocimem"
	"cuelabs.dev/go/oci/ociregistry/ociserver"

	"mcppol.dev/mcppol/collectors/secret"
)

func TestImage(t *testing.T) {
	images := ocimem.New()
	pushed, err := images.PushManifest(t.Context(), "team/notes", "latest", []byte(`{"schemaVersion": 2}`), "application/vnd.oci.image.index.v1+json")
	if err != nil {
		t.Fatal(err)
	}
	registry := ociserver.New(images, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		registry.ServeHTTP(w, r)
	}))
	defer server.Close()
	m := newMachine(t, "HOST", strings.TrimPrefix(server.URL, "http://"))
	for _, engine := range []string{"docker", "podman"} {
		m.write("bin/"+engine, "#!/bin/sh\nexit 1")
	}

	m.expect("docker run HOST/team/notes", "!401")
	m.expect("podman run --creds me:hunter2 HOST/team/notes", "latest")
	m.expect("docker run HOST/team/notes@"+string(pushed.Digest), string(pushed.Digest))

	m.write("project/logins/config.json", `{"credsStore": "test"}`)
	m.write("bin/docker-credential-test", "#!/bin/sh\n"+`read -r host; [ "$host" = HOST ] && echo '{"Username": "me", "Secret": "hunter2"}'`)
	m.expect("docker --config logins run HOST/team/notes", "latest")

	m.redactor = new(secret.Redactor)
	m.write(".docker/config.json", `{"auths": {"HOST": {"auth": "bWU6aHVudGVyMg=="}}}`)
	if answer := m.expect("docker run HOST/team/notes", "latest"); answer.Releases[0].Digest != string(pushed.Digest) {
		t.Errorf("got %+v, want %s", answer, pushed.Digest)
	}
	m.expectLearnt("hunter2")
	m.expect("docker run HOST/team/notes:gone", "!404")
	m.expect("docker run --pull never HOST/team/notes", "!runs a local image")

	t.Log("on the containerd store, an image that was built here has a digest too")
	for digest, want := range map[string]string{string(pushed.Digest): "latest", "sha256:" + strings.Repeat("0", 64): "!comes from no registry"} {
		m.write("bin/docker", "#!/bin/sh\n"+`echo '[{"RepoDigests": ["HOST/team/notes@`+digest+`"]}]'`)
		m.expect("docker run HOST/team/notes", want)
	}
}

func TestShortImageNames(t *testing.T) {
	// The proxy stands in for the default registry, and says what it was asked for.
	asked := make(chan string, 16)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Host
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	m := newMachine(t)
	m.env["HTTPS_PROXY"] = proxy.URL

	m.expect("podman run notes", "!several registries")
	m.write("bin/docker", "#!/bin/sh\n"+`echo '[{"RepoDigests": []}]'`)
	m.expect("docker run notes", "!comes from no registry")
	if len(asked) > 0 {
		t.Fatal("a registry was asked for a local image")
	}
	m.write("bin/docker", "#!/bin/sh\n"+`echo '[{"RepoDigests": ["notes@sha256:`+strings.Repeat("0", 64)+`"]}]'`)
	m.expect("docker run notes", "!Forbidden")
	if host := <-asked; host != hubHost+":443" {
		t.Errorf("asked for %s", host)
	}
}
