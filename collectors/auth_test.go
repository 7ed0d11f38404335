package collectors

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"mcppol.dev/mcppol/fixtures/protected/oauthtest"
	"mcppol.dev/mcppol/schemas"
)

var pipelineSignIn = SignIn{ClientID: oauthtest.ClientID, ClientSecret: oauthtest.ClientSecret}

func serveOnLoopback(t *testing.T, handler http.Handler) string {
	serving := httptest.NewServer(handler)
	t.Cleanup(serving.Close)
	return serving.URL
}

// behindOAuth serves a server and its issuer, and gives the test a token store of its own.
func behindOAuth(t *testing.T, server *oauthtest.Server) (spec Server, issuer *oauthtest.Issuer, issuerURL string) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	issuer = &oauthtest.Issuer{}
	issuerURL = serveOnLoopback(t, issuer)
	server.Trust(issuer, issuerURL)
	spec.Name, spec.Launch.URL = "notes", serveOnLoopback(t, server)+"/mcp"
	return spec, issuer, issuerURL
}

// openServer lets anyone in, whatever they send.
func openServer() http.Handler {
	server := &oauthtest.Server{Optional: true, Unpublished: true}
	server.Trust(&oauthtest.Issuer{}, "")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = "/mcp"
		r.Header.Del("Authorization")
		server.ServeHTTP(w, r)
	})
}

func remoteFacts(t *testing.T, spec Server) *schemas.Server {
	return (&Collector{SkipDeclarations: true}).Server(t.Context(), spec).Server
}

func wantAuth(t *testing.T, got *schemas.Server, state schemas.State, reason string, auth *schemas.Auth) {
	t.Helper()
	if got.Live.State != state || !strings.Contains(got.Live.Reason, reason) {
		t.Errorf("the listing is %s: %s", got.Live.State, got.Live.Reason)
	}
	if diff := cmp.Diff(auth, got.Auth); diff != "" {
		t.Error(diff)
	}
}

func browse(address string) { _ = oauthtest.Browse(address) }

func TestLoginThenListThenLogout(t *testing.T) {
	spec, _, issuer := behindOAuth(t, &oauthtest.Server{Scopes: "read"})
	advice := "HTTP 401 Unauthorized; run `mcppol login --url " + spec.Launch.URL + "`, or give a pipeline --oauth-client-id with " +
		"--oauth-client-secret or --oauth-private-key, which are the `oauth` fields of a config, or pass a token with --header, " +
		"or leave the server out for a time with `skip`"
	wantAuth(t, remoteFacts(t, spec), schemas.Failed, advice, &schemas.Auth{Demanded: true, Issuer: issuer})

	var c Collector
	if err := c.Describe(spec).Login(t.Context(), browse); err != nil {
		t.Fatal(err)
	}
	scopes := []string{"read"}
	wantAuth(t, remoteFacts(t, spec), schemas.Read, "", &schemas.Auth{Demanded: true, Issuer: issuer, Requested: scopes, Granted: scopes})

	if removed, err := c.Describe(spec).Logout(t.Context()); !removed || err != nil {
		t.Fatal(removed, err)
	}
	spec.Config, spec.Name = "mcppol.cue", "it's"
	advice = "run `mcppol login --config mcppol.cue --name 'it'\\''s' --trust-config`"
	wantAuth(t, remoteFacts(t, spec), schemas.Failed, advice, &schemas.Auth{Demanded: true, Issuer: issuer})
}

func TestAnEntryThatIsHeldBackCausesNoRequest(t *testing.T) {
	reached := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was contacted") })
	launch := schemas.Launch{URL: serveOnLoopback(t, reached)}
	for words, spec := range map[string]Server{
		"not trusted": {Launch: launch, Entry: Entry{Untrusted: true}},
		"skipped":     {Launch: launch, Skip: &schemas.Skip{}},
		"disabled":    {Launch: launch, Disabled: true},
		"objected":    {Launch: launch},
		"has no URL":  {Launch: schemas.Launch{Command: "true"}},
	} {
		c := Collector{Object: func(context.Context, schemas.Target) string { return "objected" }}
		if err := c.Describe(spec).Vet(t.Context(), c.Object).Login(t.Context(), browse); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: %v", words, err)
		}
	}
	if _, err := new(Collector).Describe(Server{Launch: launch, Entry: Entry{Untrusted: true}}).Logout(t.Context()); err == nil {
		t.Error("an untrusted config may log out")
	}
}

func TestA401IsAnErrorThoughDiscoveryHangs(t *testing.T) {
	address := serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			<-r.Context().Done()
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	got := (&Collector{Timeout: time.Second}).Server(t.Context(), Server{Launch: schemas.Launch{URL: address}})
	wantAuth(t, got.Server, schemas.Failed, "mcppol login", &schemas.Auth{Demanded: true})
}

func TestAnotherTenantIsAnotherIssuer(t *testing.T) {
	server := &oauthtest.Server{}
	spec, issuer, root := behindOAuth(t, server)
	server.Trust(issuer, root+"/3f2b8c1e-9d4a-4e7b-a6c5-1b0d2e3f4a5b/v2.0")
	approved, _ := schemas.Marshal(remoteFacts(t, spec).Auth)

	other := root + "/7c9e6679-7425-40de-944b-e07fc1f90ae7/v2.0"
	server.Trust(issuer, other)
	spec.SignIn = pipelineSignIn
	v := new(Collector).Describe(spec)
	defer v.Close()
	v.approved.Auth.JSON = string(approved)
	wantAuth(t, v.List(t.Context()).Facts().Server, schemas.Absent, "3f2b8c1e", &schemas.Auth{Demanded: true, Issuer: other})
}

func TestAHeaderThatExpandsToNothingIsLeftOut(t *testing.T) {
	spec, _, issuer := behindOAuth(t, &oauthtest.Server{})
	spec.References = regexp.MustCompile(`\$\{\w+\}`)
	spec.Resolve = func(string) (string, error) { return "", nil }
	spec.SignIn, spec.Launch.Headers = pipelineSignIn, map[string]string{"Authorization": "${TOKEN}"}
	wantAuth(t, remoteFacts(t, spec), schemas.Read, "", &schemas.Auth{Demanded: true, Issuer: issuer})
}

func TestTheTransportOf2024SignsInToo(t *testing.T) {
	guard := &oauthtest.Server{}
	spec, issuer, named := behindOAuth(t, guard)
	events := mcpserver.NewSSEServer(mcpserver.NewMCPServer("notes", "1"), mcpserver.WithSSEEndpoint("/mcp"))
	spec.SignIn = pipelineSignIn
	spec.Launch.URL = serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signedIn := slices.Contains(issuer.Credentials(), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if signedIn || r.Method == http.MethodPost && r.URL.Path == "/mcp" {
			events.ServeHTTP(w, r)
		} else {
			guard.ServeHTTP(w, r)
		}
	})) + "/mcp"
	wantAuth(t, remoteFacts(t, spec), schemas.Read, "", &schemas.Auth{Demanded: true, Issuer: named})
}

func TestViewsShareAToken(t *testing.T) {
	spec, issuer, _ := behindOAuth(t, &oauthtest.Server{})
	other := schemas.Launch{URL: spec.Launch.URL, Headers: map[string]string{"X-Host": "b"}}
	spec.SignIn, spec.Views = pipelineSignIn, []View{{Name: "a"}, {Name: "b", Launch: &other}, {Name: "c"}, {Name: "d", Launch: &other}}
	got := remoteFacts(t, spec)
	if diff := cmp.Diff([]string{"a", "b", "c", "d"}, got.Live.Views); diff != "" || got.Live.State != schemas.Read {
		t.Error(got.Live.Reason, diff)
	}
	if asked := strings.Join(issuer.Requests(), " "); strings.Count(asked, "client_credentials") != 2 {
		t.Errorf("two ways of reaching the server took: %s", asked)
	}
}

func TestAChangedIssuerLeavesTheListingAbsent(t *testing.T) {
	spec, issuer, named := behindOAuth(t, &oauthtest.Server{})
	spec.SignIn, spec.Views = pipelineSignIn, []View{{Name: "a"}, {Name: "b"}}
	const expected = "https://auth.example"

	v := new(Collector).Describe(spec)
	defer v.Close()
	v.approved.Auth.JSON = `{"demanded": true, "issuer": "` + expected + `"}`
	wantAuth(t, v.List(t.Context()).Facts().Server, schemas.Absent, "name the new one with --oauth-issuer", &schemas.Auth{Demanded: true, Issuer: named})

	spec.SignIn.Issuer = expected
	wantAuth(t, remoteFacts(t, spec), schemas.Absent, "not the configured", &schemas.Auth{Demanded: true, Issuer: named, Configured: expected})
	if asked := issuer.Requests(); asked != nil {
		t.Errorf("the issuer was asked %q", asked)
	}
}

func TestAServerThatOnlyWelcomesATokenDoesNotDemandOne(t *testing.T) {
	spec, _, issuer := behindOAuth(t, &oauthtest.Server{Optional: true})
	spec.SignIn = pipelineSignIn
	got := remoteFacts(t, spec)
	wantAuth(t, got, schemas.Read, "", &schemas.Auth{Issuer: issuer})
	if len(got.Live.Tools.Items) != 1 {
		t.Error("the listing is the anonymous one")
	}
}

func TestWhetherAServerDemandsTheEntrysOwnCredentials(t *testing.T) {
	const key = "s3cr3t-Va1ue"
	inHeader := map[string]string{"X-Api-Key": key}
	demanded, open := &schemas.Auth{Demanded: true}, &schemas.Auth{}
	for name, test := range map[string]struct {
		path    string
		headers map[string]string
		// refusal is the status for a request without the key.
		refusal int
		want    *schemas.Auth
	}{
		"none":                 {path: "/mcp?team=blue", want: open},
		"header":               {headers: inHeader, refusal: 401, want: demanded},
		"header, 403":          {headers: inHeader, refusal: 403, want: demanded},
		"header, 400":          {headers: inHeader, refusal: 400, want: demanded},
		"header, not needed":   {headers: inHeader, want: open},
		"header, server fails": {headers: inHeader, refusal: 501},
		"reference":            {headers: map[string]string{"X-Other": "${KEY}"}, refusal: 401, want: demanded},
		"setting":              {headers: map[string]string{"X-Team": "blue"}, want: open},
		"query":                {path: "/mcp?team=blue&api_key=" + key, refusal: 401, want: demanded},
		"query, not needed":    {path: "/mcp?k=${KEY}", want: open},
		"path":                 {path: "/${KEY}/mcp", refusal: 401, want: demanded},
		"path, unknown":        {path: "/${KEY}/mcp", refusal: 404, want: open},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var strangers atomic.Int32
			server := openServer()
			address := serveOnLoopback(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasPrefix(r.URL.Path, "/.well-known") {
					http.NotFound(w, r)
					return
				}
				if strings.Contains(test.path, "team") && r.URL.Query().Get("team") != "blue" {
					t.Error("a parameter that is no credential was left out")
				}
				if test.refusal != 0 && !strings.Contains(r.URL.String()+r.Header.Get("X-Api-Key")+r.Header.Get("X-Other"), key) {
					strangers.Add(1)
					w.WriteHeader(test.refusal)
					return
				}
				server.ServeHTTP(w, r)
			}))
			entry := Entry{References: regexp.MustCompile(`\$\{\w+\}`), Resolve: func(string) (string, error) { return key, nil }}
			got := remoteFacts(t, Server{Entry: entry, Launch: schemas.Launch{URL: address + test.path, Headers: test.headers}})
			wantAuth(t, got, schemas.Read, "", test.want)
			if test.refusal == http.StatusUnauthorized && strangers.Load() != 1 {
				t.Errorf("it took %d requests", strangers.Load())
			}
		})
	}
}

func TestATokenInAHeaderStillShowsTheIssuer(t *testing.T) {
	server := &oauthtest.Server{}
	spec, issuer, named := behindOAuth(t, server)
	if err := new(Collector).Describe(spec).Login(t.Context(), browse); err != nil {
		t.Fatal(err)
	}
	credentials := issuer.Credentials()
	spec.Launch.Headers = map[string]string{"Authorization": "Bearer " + credentials[len(credentials)-2]}
	wantAuth(t, remoteFacts(t, spec), schemas.Read, "", &schemas.Auth{Demanded: true, Issuer: named})
}

// writeIdentity writes a key and its certificate into a folder, apart and together.
func writeIdentity(t *testing.T, dir string) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	cert, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	der, _ := x509.MarshalPKCS8PrivateKey(key)
	certText := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}))
	keyText := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	for name, text := range map[string]string{
		"cert.pem":      certText,
		"key.pem":       keyText,
		"both.pem":      "\ufeff" + strings.ReplaceAll(certText+keyText, "\n", "\r\n"),
		"encrypted.pem": strings.ReplaceAll(keyText, "PRIVATE KEY", "ENCRYPTED PRIVATE KEY"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAClientCertificateIsPresented(t *testing.T) {
	dir := t.TempDir()
	writeIdentity(t, dir)
	server := httptest.NewUnstartedServer(openServer())
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()

	for _, signIn := range []SignIn{{ClientCert: "both.pem"}, {ClientCert: "cert.pem", ClientKey: "key.pem"}} {
		v := new(Collector).Describe(Server{Entry: Entry{Dir: dir}, SignIn: signIn})
		config, err := v.clientCertificate()
		if err != nil {
			t.Fatal(err)
		}
		config.InsecureSkipVerify = true
		client := http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
		response, err := client.Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
	}
}

func TestFaultySignInsNameTheirCause(t *testing.T) {
	spec, issuer, _ := behindOAuth(t, &oauthtest.Server{})
	spec.Dir = t.TempDir()
	writeIdentity(t, spec.Dir)
	spec.References = regexp.MustCompile(`\$\{\w+\}`)
	spec.Resolve = func(reference string) (string, error) {
		if reference == "${UNSET}" {
			return "", os.ErrNotExist
		}
		return "", nil
	}
	for words, signIn := range map[string]SignIn{
		"has no id":              {ClientSecret: "something"},
		"secret is empty":        {ClientID: "a", ClientSecret: "${EMPTY}"},
		"the OAuth client: file": {ClientID: "a", ClientSecret: "${UNSET}"},
		"both a secret and":      {ClientID: "a", ClientSecret: "something", PrivateKey: "key.pem"},
		"missing.pem":            {ClientID: "a", PrivateKey: "missing.pem"},
		"cert.pem: it holds no":  {ClientID: "a", PrivateKey: "cert.pem"},
		"is encrypted":           {ClientID: "a", PrivateKey: "encrypted.pem"},
		"not its contents":       {ClientID: "a", PrivateKey: "-----BEGIN PRIVATE KEY-----"},
		"needs its certificate":  {ClientKey: "key.pem"},
		"--client-key":           {ClientCert: "cert.pem"},
		"certificate: key.pem":   {ClientCert: "key.pem"},
	} {
		spec.SignIn = signIn
		if got := remoteFacts(t, spec).Live; got.State != schemas.Failed || !strings.Contains(got.Reason, words) || strings.Contains(got.Reason, "[redacted]") {
			t.Errorf("%s: %s: %s", words, got.State, got.Reason)
		}
	}
	if asked := issuer.Requests(); asked != nil {
		t.Errorf("the issuer was asked %q", asked)
	}
}
