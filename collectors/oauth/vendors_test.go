package oauth

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/fixtures/protected/oauthtest"
)

// vendor is an issuer that notes the latest request to each endpoint, and can fail a kind of grant.
type vendor struct {
	*world
	mu      sync.Mutex
	sent    map[string]url.Values
	failing string
	failed  int
}

func newVendor(t *testing.T, metadata map[string]any) *vendor {
	v := &vendor{world: newWorld(t, &oauthtest.Server{Scopes: "b a"}, &oauthtest.Issuer{Metadata: metadata}), sent: map[string]url.Values{}}
	v.issuerURL = v.serve(v)
	v.server.Trust(v.issuer, v.issuerURL)
	return v
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v.mu.Lock()
	defer v.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	form, _ := url.ParseQuery(r.URL.RawQuery + "&" + string(body))
	form.Set("body", string(body))
	v.sent[r.URL.Path] = form
	if v.failing != "" && form.Get("grant_type") == v.failing {
		v.failed++
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	// The fixture wants the server's own address, where a vendor wants none or another.
	if v.config.Resource != "" && r.URL.Path != "/register" {
		own := url.Values{"resource": {v.config.Server.String()}}.Encode()
		r.URL.RawQuery, body = own+"&"+r.URL.RawQuery, append([]byte(own+"&"), body...)
	}
	r.Body, r.ContentLength = io.NopCloser(strings.NewReader(string(body))), -1
	v.issuer.ServeHTTP(w, r)
}

func (v *vendor) wasSent(path, name string, want ...string) {
	v.Helper()
	v.mu.Lock()
	defer v.mu.Unlock()
	if diff := cmp.Diff(want, v.sent[path][name]); diff != "" {
		v.Errorf("%s of %s: %s", name, path, diff)
	}
}

// refreshes demands that a later run, which has none of the login's flags, can renew the token.
func (v *vendor) refreshes() {
	v.Helper()
	v.issuer.Revoke("access")
	s := v.session()
	s.config.Issuer, s.config.Resource, s.config.Params = "", "", nil
	v.succeeds(list(s))
	v.wasSent("/token", "grant_type", "refresh_token")
}

func TestAFinalSlashMakesNoOtherIssuer(t *testing.T) {
	v := newVendor(t, nil)
	v.server.Trust(v.issuer, v.issuerURL+"/")
	v.succeeds(v.login())
	v.refreshes()
	v.server.Trust(v.issuer, v.issuerURL)
	v.config.Approved = v.issuerURL + "/"
	s := v.session()
	if v.succeeds(list(s)); s.Seen().Issuer != v.config.Approved {
		t.Error(s.Seen())
	}
}

func TestMetadataOfAnotherIssuerNeedsTheUsersWord(t *testing.T) {
	v := newVendor(t, map[string]any{"issuer": "https://login.example", "authorization_response_iss_parameter_supported": false})
	v.issuer.Answer = func(answer url.Values) { answer.Del("iss") }
	v.fails(v.login(), "--oauth-issuer "+v.issuerURL)
	// Anyone can claim to be the issuer that the user trusts.
	v.config.Issuer = "https://login.example"
	v.fails(v.login(), "was sent nothing")
	v.config.Issuer = v.issuerURL
	v.succeeds(v.login())
	v.refreshes()
}

func TestUnadvertisedPKCEWillDoForARegisteredClient(t *testing.T) {
	v := newVendor(t, map[string]any{"code_challenge_methods_supported": nil})
	v.fails(v.login(), "--oauth-client-id")
	v.config.Client = Client{ID: "desktop"}
	v.succeeds(v.login())
	v.wasSent("/authorize", "code_challenge_method", "S256")
}

func TestTheResourceCanBeChangedOrLeftOut(t *testing.T) {
	for setting, want := range map[string][]string{"none": nil, "api://app": {"api://app"}} {
		v := newVendor(t, nil)
		v.config.Resource = setting
		v.succeeds(v.login())
		v.wasSent("/authorize", "resource", want...)
		v.refreshes()
		v.wasSent("/token", "resource", want...)
	}
}

func TestTheRedirectCanBeFixedButNotLeaveTheMachine(t *testing.T) {
	free, _ := net.Listen("tcp", "127.0.0.1:0")
	_, port, _ := net.SplitHostPort(free.Addr().String())
	v := newVendor(t, nil)
	v.config.Redirect = "http://localhost:" + port + "/oauth/done"
	v.fails(v.login(), "cannot listen")
	_ = free.Close()
	v.succeeds(v.login())
	v.wasSent("/authorize", "redirect_uri", v.config.Redirect)
	_, _ = v.config.Store.Forget(t.Context(), v.config.Server)
	v.config.Redirect = "http://elsewhere.example/callback"
	v.fails(v.login(), "http://localhost:PORT")
}

func TestParamsAreSentButReplaceNoneOfOurs(t *testing.T) {
	v := newVendor(t, nil)
	v.config.Params = map[string]string{"redirect_uri": "https://elsewhere.example"}
	v.fails(v.login(), "sets redirect_uri itself")
	v.config.Params = map[string]string{"access_type": "offline"}
	v.succeeds(v.login())
	v.wasSent("/authorize", "access_type", "offline")
}

func TestRegistrationNamesTheScopes(t *testing.T) {
	v := newVendor(t, nil)
	v.succeeds(v.login())
	if body := v.sent["/register"].Get("body"); !strings.Contains(body, `"scope":"a b offline_access"`) {
		t.Error(body)
	}
}

func TestAddressesThatDifferByQueryShareNoToken(t *testing.T) {
	v := newVendor(t, nil)
	address := v.config.Server.String()
	listsAt := func(query string) error {
		v.config.Server = v.parse(address + query)
		return list(v.session())
	}
	v.succeeds(v.login())
	v.fails(listsAt("?project=a&x=1"), "401")
	v.succeeds(v.login())
	v.succeeds(listsAt("?x=1&project=a"))
	v.fails(listsAt("?project=b&x=1"), "401")

	// An earlier release did not say which address its login was for.
	path := v.config.Store.path(v.parse(address), v.issuerURL)
	text, _ := os.ReadFile(path)
	v.succeeds(os.WriteFile(path, []byte(strings.Replace(string(text), `"exact":true,`, "", 1)), 0o600))
	v.succeeds(listsAt("?project=b&x=1"))
	v.refreshes()
	v.succeeds(listsAt(""))
}

func TestARefreshIsSentOnce(t *testing.T) {
	v := newVendor(t, nil)
	v.succeeds(v.login())
	v.issuer.Revoke("access")
	v.failing = "refresh_token"
	if v.fails(list(v.session()), "502"); v.failed != 1 {
		t.Errorf("it was sent %d times", v.failed)
	}
}

func TestScopesWithCommasAreASet(t *testing.T) {
	v := newVendor(t, nil)
	v.issuer.Reply = map[string]any{"scope": "b,a"}
	v.succeeds(v.login())
	s := v.session()
	v.succeeds(list(s))
	if diff := cmp.Diff([]string{"a", "b"}, s.Seen().Granted); diff != "" {
		t.Error(diff)
	}
}
