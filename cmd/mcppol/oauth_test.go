package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/fixtures/protected/oauthtest"
)

func (s *sandbox) serveHandler(handler http.Handler) string {
	serving := httptest.NewServer(handler)
	s.Cleanup(serving.Close)
	return serving.URL
}

// behindOAuth serves a server and its issuer, gives the sandbox a browser, and returns the server's URL.
func (s *sandbox) behindOAuth(server *oauthtest.Server, issuer *oauthtest.Issuer) string {
	server.Trust(issuer, s.serveHandler(issuer))
	s.env = append(s.env, "BROWSER=protected -browse", "SECRET="+oauthtest.ClientSecret)
	return s.serveHandler(server) + "/mcp"
}

// writeKey writes key.pem, and returns the key.
func (s *sandbox) writeKey() *ecdsa.PrivateKey {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	der, _ := x509.MarshalPKCS8PrivateKey(key)
	s.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
	return key
}

var withSecret = []string{"--oauth-client-id", oauthtest.ClientID, "--oauth-client-secret", "${SECRET}"}

func TestNoTokenCodeOrKeyIsWritten(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"login":   nil,
		"secret":  {"--oauth-client-id", oauthtest.ClientID, "--oauth-client-secret", oauthtest.ClientSecret},
		"key":     {"--oauth-client-id", oauthtest.ClientID, "--oauth-private-key", "key.pem"},
		"refused": {"--oauth-client-id", "unknown", "--oauth-private-key", "key.pem"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			// Each token expires at once, so it is renewed in the middle of every listing.
			issuer := &oauthtest.Issuer{Key: s.writeKey().Public(), Reply: map[string]any{"expires_in": -1}}
			target := append([]string{"--url", s.behindOAuth(&oauthtest.Server{Echoes: true}, issuer)}, flags...)
			var login result
			if name == "login" {
				login = s.must(0, append([]string{"login", "--log-level", "debug"}, target...)...)
			}
			written := s.everything(target...)
			written["login"] = login.stdout + login.stderr

			keyLines := strings.Split(s.read("key.pem"), "\n")
			for _, credential := range append(issuer.Credentials(), oauthtest.ClientSecret, keyLines[1], keyLines[2]) {
				for where, text := range written {
					if strings.Contains(text, credential) {
						t.Fatalf("%s has %s:\n%.2000s", where, credential, text)
					}
				}
			}
			if !strings.Contains(written["declare"], "[redacted]") {
				t.Errorf("nothing was echoed:\n%s", written["declare"])
			}
		})
	}
}

func TestAServerCannotMoveToAnotherIssuer(t *testing.T) {
	t.Parallel()
	s, server := newSandbox(t), &oauthtest.Server{Scopes: "read"}
	target := append([]string{"--name", "notes", "--url", s.behindOAuth(server, &oauthtest.Issuer{})}, withSecret...)
	command := func(words ...string) []string { return append(words, target...) }
	s.must(0, command("approve")...)
	s.must(0, command("eval")...)
	rules := func(flags ...string) (fired []string) {
		for _, finding := range s.check("rug-pull", append(flags, target...)...).Findings {
			fired = append(fired, finding.Rule)
		}
		return fired
	}
	if diff := cmp.Diff([]string{"scopes-changed"}, rules("--oauth-scope", "read", "--oauth-scope", "write")); diff != "" {
		t.Error(diff)
	}

	moved := &oauthtest.Issuer{}
	movedTo := s.serveHandler(moved)
	server.Trust(moved, movedTo)
	if diff := cmp.Diff([]string{"issuer-changed"}, rules()); diff != "" {
		t.Error(diff)
	}
	if r := s.run(command("approve")...); r.status == 0 || !strings.Contains(r.stdout+r.stderr, "--oauth-issuer") {
		t.Errorf("%+v", r)
	}
	if asked := moved.Requests(); asked != nil {
		t.Errorf("the new issuer was asked %q", asked)
	}

	s.must(1, command("eval", "--oauth-issuer", movedTo)...)
	s.must(0, command("approve", "--oauth-issuer", movedTo)...)
	s.must(0, command("eval", "--oauth-issuer", movedTo)...)
}

func TestACommandLineDoesNotApproveAServerThatStoppedAskingForASignIn(t *testing.T) {
	t.Parallel()
	s, guarded := newSandbox(t), &oauthtest.Server{Scopes: "read"}
	s.must(0, append([]string{"approve", "--name", "notes", "--url", s.behindOAuth(guarded, &oauthtest.Issuer{})}, withSecret...)...)
	open := serve(t, s.command("server", "-http", "fixed"))
	before := s.read("mcppol.lock.json")
	s.must(2, "approve", "--dry-run", "--name", "notes", "--url", open)
	if r := s.must(3, "approve", "--name", "notes", "--url", open); !strings.Contains(r.stderr, "without signing in") || s.read("mcppol.lock.json") != before {
		t.Error(r.stderr)
	}
}

func TestAClientCertificateGetsIn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is not read here")
	}
	t.Parallel()
	s, open := newSandbox(t), &oauthtest.Server{Optional: true}
	open.Trust(&oauthtest.Issuer{}, "")
	server := httptest.NewUnstartedServer(open)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	key, template := s.writeKey(), &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	cert, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	s.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	s.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	s.env = append(s.env, "SSL_CERT_FILE=ca.pem")
	s.write("mcppol.cue", fmt.Sprintf(`servers: notes: {url: "%s/mcp", clientCert: "cert.pem", clientKey: "key.pem"}`, server.URL))

	for _, target := range [][]string{{"--trust-config"}, {"--url", server.URL + "/mcp", "--client-cert", "cert.pem", "--client-key", "key.pem"}} {
		facts := gjson.Get(s.run(append([]string{"collect"}, target...)...).stdout, "targets.0.server")
		if facts.Get("live.state").Str != "read" || !facts.Get("auth.demanded").Bool() {
			t.Error(facts)
		}
	}
}

func TestTheBrowserOutlivesLogin(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does mcppol end what its children leave behind")
	}
	t.Parallel()
	s := newSandbox(t)
	address := s.behindOAuth(&oauthtest.Server{}, &oauthtest.Issuer{})
	s.write("browser.sh", `echo $$ > pid; protected -browse "$1"; exec sleep 60`)
	s.env = append(s.env, "BROWSER=sh browser.sh")
	s.must(0, "login", "--url", address)

	pid, err := strconv.Atoi(strings.TrimSpace(s.read("pid")))
	if err != nil {
		t.Fatal(err)
	}
	status, err := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "stat"))
	if err != nil || slices.Contains(strings.Fields(string(status)), "Z") {
		t.Fatal("the browser was killed")
	}
	if browser, err := os.FindProcess(pid); err == nil {
		_ = browser.Kill()
	}
}
