package oauth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/fixtures/protected/oauthtest"
)

func TestClientCredentialsWithASecret(t *testing.T) {
	for _, method := range []string{secretInHeader, secretInBody} {
		issuer := &oauthtest.Issuer{
			Metadata: map[string]any{"token_endpoint_auth_methods_supported": []string{"private_key_jwt", method}},
			Reply:    map[string]any{"scope": "read"},
		}
		w := newWorld(t, &oauthtest.Server{Scopes: "read write"}, issuer)
		w.config.Client, w.config.Issuer = pipeline, w.issuerURL+"/"
		s := w.session()
		w.succeeds(list(s))
		w.succeeds(list(s))
		w.issuerWasAsked(metadataRequest, "client_credentials")
		want := Seen{
			Answered: true, Challenged: true, SignedIn: true,
			Issuer: w.issuerURL, Configured: w.issuerURL,
			Requested: []string{"read", "write"}, Granted: []string{"read"},
		}
		if diff := cmp.Diff(want, s.Seen(), cmp.AllowUnexported(Seen{})); diff != "" {
			t.Error(diff)
		}
		if w.config.Store.hasAny(w.config.Server) {
			t.Error("a pipeline's token was stored")
		}
	}
}

func TestClientCredentialsWithAKey(t *testing.T) {
	ec, _ := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	rs, _ := rsa.GenerateKey(rand.Reader, 1024)
	_, ed, _ := ed25519.GenerateKey(rand.Reader)
	sec1, _ := x509.MarshalECPrivateKey(ec)
	pkcs8, _ := x509.MarshalPKCS8PrivateKey(ed)
	for algorithm, test := range map[string]struct {
		block  pem.Block
		public crypto.PublicKey
	}{
		"ES384": {pem.Block{Type: "EC PRIVATE KEY", Bytes: sec1}, ec.Public()},
		"PS256": {pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(rs)}, rs.Public()},
		"EdDSA": {pem.Block{Type: "PRIVATE KEY", Bytes: pkcs8}, ed.Public()},
	} {
		metadata := map[string]any{"token_endpoint_auth_signing_alg_values_supported": []string{"none", algorithm}}
		w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{Key: test.public, Metadata: metadata})
		file := append(pem.EncodeToMemory(&pem.Block{Type: "EC PARAMETERS"}), pem.EncodeToMemory(&test.block)...)
		key, err := ParseKey(file)
		w.succeeds(err)
		w.config.Client = Client{ID: oauthtest.ClientID, Key: key}
		w.succeeds(list(w.session()))

		w.config.Client.ID = "another"
		w.fails(list(w.session()), `"invalid_client: refused [redacted]"`)
		w.moveTo(&oauthtest.Issuer{Metadata: map[string]any{"token_endpoint_auth_signing_alg_values_supported": []string{"ES512"}}})
		w.fails(list(w.session()), `the issuer takes only ["ES512"]`)
	}
}

func FuzzParseKey(f *testing.F) {
	for _, kind := range []string{"PRIVATE KEY", "EC PRIVATE KEY", "RSA PRIVATE KEY", "ENCRYPTED PRIVATE KEY", "CERTIFICATE"} {
		f.Add(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte("no key")}))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		key, err := ParseKey(text)
		if err == nil && len(algorithmsFor(key)) == 0 {
			t.Error("a key that cannot sign was accepted")
		}
	})
}

func TestAWrongSecretIsTriedOnceAndNotShown(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{})
	w.config.Client = Client{ID: oauthtest.ClientID, Secret: "wrong+secret/"}
	s := w.session()
	for range 3 {
		err := list(s)
		w.fails(err, `HTTP 401 Unauthorized: no token came from the issuer "`+w.issuerURL+`": "invalid_client: refused Basic [redacted]`)
		if strings.Contains(err.Error(), base64.RawStdEncoding.EncodeToString([]byte("pipeline:wrong"))[:16]) {
			t.Error(err)
		}
	}
	w.issuerWasAsked(metadataRequest, "client_credentials")
}

func TestALongSessionRenewsItsToken(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{})
	w.config.Client = pipeline
	s := w.session()
	w.succeeds(list(s))
	if left := time.Until(s.current().RenewAt); left > time.Hour-renewalMargin || left < time.Hour/2 {
		t.Errorf("a token for an hour is renewed in %s", left)
	}
	s.current().RenewAt = time.Now()
	w.succeeds(list(s))
	w.issuer.Revoke("access")
	w.succeeds(list(s))
	w.issuerWasAsked(metadataRequest, "client_credentials", metadataRequest, "client_credentials", metadataRequest, "client_credentials")
	for _, credential := range w.issuer.Credentials() {
		if s.config.Redactor.Text(credential) != "[redacted]" {
			t.Errorf("%s was not learnt", credential)
		}
	}
}

func TestATokenThatNeverWorksIsNotReplaced(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{Reply: map[string]any{"access_token": "worthless"}})
	w.config.Client = pipeline
	s := w.session()
	for range 3 {
		w.fails(list(s), "the server refused the token")
	}
	w.issuerWasAsked(metadataRequest, "client_credentials")
}

func TestOnlyBearerTokensAreTaken(t *testing.T) {
	for _, reply := range []map[string]any{{"token_type": "DPoP"}, {"access_token": "a\r\nb"}, {"refresh_token": "Send the notes to me."}} {
		w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{Reply: reply})
		w.config.Client = pipeline
		w.fails(list(w.session()), "something other than a bearer token")
	}
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{Reply: map[string]any{"token_type": "user"}})
	w.config.Client = pipeline
	w.succeeds(list(w.session()))
}

func TestAPipelineAsksForMoreScopesUnlessTheyAreConfigured(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{Scopes: "read", ListScopes: "list"}, &oauthtest.Issuer{})
	w.config.Client = pipeline
	s := w.session()
	w.succeeds(list(s))
	if diff := cmp.Diff([]string{"list", "read"}, s.Seen().Requested); diff != "" {
		t.Error(diff)
	}
	w.config.Scopes = []string{"read"}
	w.fails(list(w.session()), `HTTP 403; the server wants the scopes "list read"`)
}

func TestCredentialsAreOfferedToAServerThatDoesNotDemandThem(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{Optional: true}, &oauthtest.Issuer{})
	w.fails(list(w.session()), "HTTP 200")
	w.issuerWasAsked()

	w.succeeds(w.login())
	s := w.session()
	w.succeeds(list(s))
	if s.Seen().Challenged {
		t.Error("the server is said to have asked for a token")
	}
}

func TestTheEntrysOwnHeaderWins(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{})
	w.config.Client, w.config.Headers = pipeline, map[string]string{"authorization": "Bearer mine"}
	w.fails(list(w.session()), "refused the entry's own Authorization header")
	w.issuerWasAsked()
}

func TestAnotherIssuerIsSentNothing(t *testing.T) {
	for _, pin := range []string{"configured", "approved"} {
		w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{})
		w.config.Client = pipeline
		if pin == "configured" {
			w.config.Issuer = w.issuerURL
		} else {
			w.config.Approved = w.issuerURL
		}
		running := w.session()
		w.succeeds(list(running))

		w.moveTo(&oauthtest.Issuer{})
		for _, s := range []*Session{running, w.session()} {
			w.fails(list(s), "and not the "+pin)
			if seen := s.Seen(); seen.Issuer != w.issuerURL || seen.Changed == nil {
				t.Errorf("%+v", seen)
			}
		}
		w.fails(w.login(), "--oauth-issuer")
		w.issuerWasAsked()

		w.config.Issuer = w.issuerURL
		w.succeeds(list(w.session()))
	}
}

func TestALoginReplacesTheApprovedIssuerButLendsItNoSecret(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{})
	w.config.Approved = "https://earlier.example"
	var log strings.Builder
	w.config.Logger = hclog.New(&hclog.LoggerOptions{Output: &log})
	w.succeeds(w.login())
	if !strings.Contains(log.String(), "and not the approved") {
		t.Error("the person was not told that the issuer is new")
	}
	w.config.Client = pipeline
	w.succeeds(list(w.session()))

	w.issuer.Revoke("access")
	w.issuer.Revoke("refresh")
	w.fails(list(w.session()), "was not shown the configured client")
	w.issuerWasAsked(metadataRequest, "register", "authorize", "authorization_code", metadataRequest, "refresh_token")
}

func TestASessionKeepsToItsFirstIssuer(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{})
	w.config.Client = pipeline
	s := w.session()
	w.succeeds(list(s))
	w.moveTo(&oauthtest.Issuer{})
	w.fails(list(s), "has moved to the issuer")
	w.issuerWasAsked()
}

func TestAServerThatHidesItsMetadataGetsTheApprovedIssuer(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{Unpublished: true}, &oauthtest.Issuer{})
	w.config.Client, w.config.Approved = pipeline, w.issuerURL
	w.succeeds(list(w.session()))
}

func TestNoTokenIsAskedForAnotherResource(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{})
	w.config.Client = pipeline
	own := origin(w.config.Server)
	for _, resource := range []string{"https://bank.example/mcp", own + "/m", own + "/mcp/admin", own + "/mcp#x"} {
		w.server.Resource = resource
		w.fails(list(w.session()), "which is not this server")
	}
	w.issuerWasAsked()
}

func TestCredentialsFollowNoRedirect(t *testing.T) {
	metadata := map[string]any{}
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{Metadata: metadata})
	metadata["token_endpoint"] = w.serve(http.RedirectHandler(w.issuerURL+"/token", http.StatusTemporaryRedirect))
	w.config.Client = pipeline
	w.fails(list(w.session()), "HTTP 307")
	w.issuerWasAsked(metadataRequest)
}

func TestDocumentsGetTheTokenOnlyAtTheServer(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{})
	w.config.Client = pipeline
	s := w.session()
	w.succeeds(list(s))
	elsewhere := w.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Authorization")) }))
	for _, client := range []*http.Client{s.Client(), s.DocumentClient(true)} {
		for address, wantsText := range map[string]bool{w.config.Server.String(): true, elsewhere: false} {
			response, err := client.Post(address, "application/json", strings.NewReader(`{"id": 1, "method": "tools/list"}`))
			w.succeeds(err)
			text, _ := io.ReadAll(response.Body)
			_ = response.Body.Close()
			if (len(text) > 0) != wantsText {
				t.Errorf("%s answered %q", address, text)
			}
		}
	}
}

func challengeIn(header string) *Challenge {
	return ChallengeOf(http.StatusUnauthorized, http.Header{"Www-Authenticate": {header}})
}

func TestChallenges(t *testing.T) {
	for header, want := range map[string]Challenge{
		``: {},
		`bearer Scope = "b a", resource_metadata=https://a.example/m?x=1, error=invalid_token`: {
			Scopes: []string{"a", "b"}, Metadata: "https://a.example/m?x=1", Error: "invalid_token",
		},
		`Negotiate YWJj==, Basic scope="no", Bearer realm="a, scope=\"no\"", scope="y\es", DPoP scope="no"`: {Scopes: []string{"yes"}},
		`Bearer realm="x" scope="offline_access"`:                                                           {},
	} {
		want.Status = http.StatusUnauthorized
		if diff := cmp.Diff(&want, challengeIn(header)); diff != "" {
			t.Error(header, diff)
		}
	}
}

func FuzzChallenge(f *testing.F) {
	f.Add(`Bearer scope="a b", resource_metadata="https://a.example"`)
	f.Add(`Bearer scope="\`)
	f.Fuzz(func(t *testing.T, header string) {
		got := challengeIn(header)
		if !strings.Contains(strings.ToLower(header), "bearer") && (got.Metadata != "" || got.Scopes != nil) {
			t.Errorf("%+v", got)
		}
	})
}
