package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/fixtures/protected/oauthtest"
)

func TestLoginIdentifiesTheClient(t *testing.T) {
	document := Client{ID: "https://tools.example/mcppol.json"}
	onlyPost := map[string]any{"token_endpoint_auth_methods_supported": []string{secretInBody}}
	for name, test := range map[string]struct {
		issuer    *oauthtest.Issuer
		client    Client
		registers bool
	}{
		"registration":             {issuer: &oauthtest.Issuer{}, registers: true},
		"registration with secret": {issuer: &oauthtest.Issuer{Registers: secretInBody, Metadata: onlyPost}, registers: true},
		"public client":            {issuer: &oauthtest.Issuer{}, client: Client{ID: "desktop"}},
		"confidential client":      {issuer: &oauthtest.Issuer{}, client: pipeline},
		"document":                 {issuer: &oauthtest.Issuer{Metadata: map[string]any{"client_id_metadata_document_supported": true}}, client: document},
		"document, not supported":  {issuer: &oauthtest.Issuer{}, client: document, registers: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, &oauthtest.Server{Scopes: "b a"}, test.issuer)
			w.config.Client = test.client
			w.succeeds(w.login())
			w.issuer.Revoke("access")
			later := w.session()
			w.succeeds(list(later))

			// The second run tries the stored token, and then refreshes it as the same client.
			want := []string{metadataRequest, "register", "authorize", "authorization_code", metadataRequest, "refresh_token"}
			if !test.registers {
				want = slices.Delete(want, 1, 2)
			}
			w.issuerWasAsked(want...)
			seen := Seen{Answered: true, Challenged: true, Issuer: w.issuerURL, SignedIn: true, Requested: []string{"a", "b"}, Granted: []string{"a", "b"}}
			if diff := cmp.Diff(seen, later.Seen(), cmp.AllowUnexported(Seen{})); diff != "" {
				t.Error(diff)
			}
			text, _ := os.ReadFile(w.config.Store.path(w.config.Server, w.issuerURL))
			if strings.Contains(string(text), oauthtest.ClientSecret) {
				t.Error("the configured secret was stored")
			}
		})
	}
}

func TestLoginRefuses(t *testing.T) {
	metadata := func(name string, value any) *oauthtest.Issuer {
		return &oauthtest.Issuer{Metadata: map[string]any{name: value}}
	}
	answer := func(edit func(url.Values)) *oauthtest.Issuer { return &oauthtest.Issuer{Answer: edit} }
	for words, issuer := range map[string]*oauthtest.Issuer{
		"PKCE":                     metadata("code_challenge_methods_supported", []string{"plain"}),
		"that of another issuer":   metadata("issuer", "https://other.example"),
		"token endpoint":           metadata("token_endpoint", "http://other.example/token"),
		"authorization endpoint":   metadata("authorization_endpoint", "file:///etc/passwd"),
		"registration endpoint":    metadata("registration_endpoint", "http://other.example/register"),
		"pass --oauth-client-id":   metadata("registration_endpoint", ""),
		"does not name its issuer": answer(func(v url.Values) { v.Del("iss") }),
		"is from the issuer":       answer(func(v url.Values) { v.Set("iss", v.Get("iss")+"/"); v.Set("error", "believe me") }),
		"access_denied":            answer(func(v url.Values) { v.Set("error", "access_denied"); v.Set("error_description", v.Get("code")) }),
		"holds no code":            answer(func(v url.Values) { v.Del("code") }),
	} {
		t.Run(words, func(t *testing.T) {
			w := newWorld(t, &oauthtest.Server{}, issuer)
			w.fails(w.login(), words)
			if slices.Contains(issuer.Requests(), "authorization_code") || w.config.Store.hasAny(w.config.Server) {
				t.Error("a token was asked for")
			}
		})
	}
}

func TestLoginIgnoresAnAnswerWithAnotherState(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{Answer: func(v url.Values) { v.Set("state", "forged") }})
	ctx, cancel := context.WithCancel(t.Context())
	s := w.session()
	err := s.Login(ctx, func() error { return list(s) }, func(address string) {
		w.succeeds(oauthtest.Browse(address))
		time.AfterFunc(20*time.Millisecond, cancel)
	})
	if !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	w.issuerWasAsked(metadataRequest, "register", "authorize")
}

func TestLoginAsksForMoreScopesUnlessTheyAreConfigured(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{Scopes: "read", ListScopes: "list"}, &oauthtest.Issuer{})
	w.succeeds(w.login())
	later := w.session()
	w.succeeds(list(later))
	if diff := cmp.Diff([]string{"list", "read"}, later.Seen().Granted); diff != "" {
		t.Error(diff)
	}

	w.config.Scopes = []string{"read"}
	w.fails(list(w.session()), `it is for the scopes "list read", and not the configured ones`)
	w.fails(w.login(), `wants the scopes "list read", and the token has "read"`)
}

func TestLoginNeedsSomethingToSignInTo(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{Optional: true, Unpublished: true}, &oauthtest.Issuer{})
	w.fails(w.login(), "names no issuer")
	w.config.Server = w.parse(w.serve(&oauthtest.Server{}))
	w.config.Headers = map[string]string{"authorization": "Bearer x"}
	w.fails(w.login(), "Authorization header")
	w.config.Headers, w.config.Store = nil, Store{}
	w.fails(w.login(), "XDG_STATE_HOME")
}

func TestAServerOf2025IsItsOwnIssuer(t *testing.T) {
	for _, routes := range [][]string{{"/"}, {"/authorize", "/token", "/register"}} {
		w := newWorld(t, &oauthtest.Server{Unpublished: true}, &oauthtest.Issuer{})
		both := http.NewServeMux()
		both.Handle("/mcp", w.server)
		for _, route := range routes {
			both.Handle(route, w.issuer)
		}
		w.config.Server = w.parse(w.serve(both) + "/mcp")
		w.succeeds(w.login())
		w.succeeds(list(w.session()))
	}
}

func TestOverlappingRunsRefreshOnce(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{})
	w.succeeds(w.login())
	stored, err := w.config.Store.load(w.config.Server, w.issuerURL)
	w.succeeds(err)
	stored.Token.RenewAt = time.Now()
	w.succeeds(w.config.Store.save(w.config.Server, stored))

	var requests sync.WaitGroup
	for range 4 {
		run := w.session()
		for range 4 {
			requests.Go(func() {
				if err := list(run); err != nil {
					t.Error(err)
				}
			})
		}
	}
	requests.Wait()
	w.issuerWasAsked(metadataRequest, "register", "authorize", "authorization_code", metadataRequest, "refresh_token")
}

func TestALoginThatCannotBeUsedSaysSo(t *testing.T) {
	for words, spoil := range map[string]func(*world){
		"invalid_grant": func(w *world) { w.issuer.Revoke("access"); w.issuer.Revoke("refresh") },
		"is damaged": func(w *world) {
			w.succeeds(os.WriteFile(w.config.Store.path(w.config.Server, w.issuerURL), []byte("{}"), 0o600))
		},
		"is for the resource":     func(w *world) { w.server.Resource = origin(w.config.Server) },
		"takes the secret or key": func(w *world) { w.issuer.Revoke("access") },
	} {
		t.Run(words, func(t *testing.T) {
			w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{})
			if words == "takes the secret or key" {
				w.config.Client = pipeline
			}
			w.succeeds(w.login())
			w.config.Client = Client{}
			spoil(w)
			err := list(w.session())
			w.fails(err, words)
			w.fails(err, "run `mcppol login`")
		})
	}
}

func TestAStoredTokenComesBeforeClientCredentials(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{Reply: map[string]any{"refresh_token": ""}})
	w.succeeds(w.login())
	w.config.ClientErr = errors.New("the secret is not set here")
	w.succeeds(list(w.session()))

	w.config.Client, w.config.ClientErr = pipeline, nil
	w.issuer.Revoke("access")
	w.succeeds(list(w.session()))
	w.issuerWasAsked(metadataRequest, "register", "authorize", "authorization_code", metadataRequest, "client_credentials")
}

func TestTheStoreIsPrivateAndForgets(t *testing.T) {
	w := newWorld(t, &oauthtest.Server{}, &oauthtest.Issuer{})
	store := w.config.Store
	w.succeeds(os.MkdirAll(store.Dir, 0o755))
	w.succeeds(w.login())
	for path, want := range map[string]os.FileMode{store.Dir: 0o700, store.path(w.config.Server, w.issuerURL): 0o600} {
		info, err := os.Stat(path)
		w.succeeds(err)
		if runtime.GOOS != "windows" && info.Mode().Perm() != want {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
	}

	var removed []bool
	for _, server := range []string{origin(w.config.Server) + "/other", w.config.Server.String() + "/", w.config.Server.String()} {
		did, err := store.Forget(t.Context(), w.parse(server))
		w.succeeds(err)
		removed = append(removed, did)
	}
	if diff := cmp.Diff([]bool{false, true, false}, removed); diff != "" {
		t.Error(diff)
	}
	w.fails(list(w.session()), "HTTP 401; run `mcppol login`")
}

func TestUserStoreIsNeverRelative(t *testing.T) {
	for _, name := range []string{"XDG_STATE_HOME", "HOME", "USERPROFILE", "AppData"} {
		t.Setenv(name, "here")
	}
	if got := UserStore(); got.Dir != "" {
		t.Error(got)
	}
}
