package collectors

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/mcp"
	"mcppol.dev/mcppol/collectors/oauth"
	"mcppol.dev/mcppol/schemas"
)

// SignIn says how to prove who we are to a remote server. Its texts may hold the entry's references.
// A relative path is taken from the entry's Dir.
type SignIn struct {
	// ClientID, with ClientSecret or the file PrivateKey, is an OAuth client that is already registered.
	// Alone, it is a public client, or the https address of a client ID metadata document.
	ClientID, ClientSecret, PrivateKey string
	// Issuer is the only authorization server that may be used.
	Issuer string
	Scopes []string
	// Redirect, Resource and Params are those of oauth.Config.
	Redirect, Resource string
	Params             map[string]string
	// ClientCert and ClientKey are the PEM files of a TLS client certificate. One file may hold both.
	ClientCert, ClientKey string
	// AddedBy is the config that has added some of these to an entry of another file, or "".
	AddedBy string
}

// oauthConfig gathers what the entry and the lock say about signing in. If holdsScopes, no token may have more than were approved.
func (s *source) oauthConfig(holdsScopes bool) (oauth.Config, error) {
	x := expansion{Entry: s.entry.Entry, redactor: s.redactor}
	config := oauth.Config{
		Store:        oauth.UserStore(),
		Timeout:      s.timeout,
		Redactor:     s.redactor,
		Logger:       s.logger,
		Issuer:       strings.TrimSpace(x.text(s.entry.SignIn.Issuer)),
		Scopes:       x.list(s.entry.SignIn.Scopes),
		Redirect:     x.text(s.entry.SignIn.Redirect),
		Resource:     x.text(s.entry.SignIn.Resource),
		Params:       x.values(s.entry.SignIn.Params),
		LoginCommand: s.loginCommand(),
	}
	if x.err != nil {
		return oauth.Config{}, x.err
	}
	if pinned := cmp.Or(s.vouched.Auth.JSON, s.approved.Auth.JSON); pinned != "" {
		var approved schemas.Auth
		if err := schemas.Unmarshal("the approved sign-in", []byte(pinned), &approved); err != nil {
			return oauth.Config{}, err
		}
		config.Approved = approved.Issuer
		if holdsScopes {
			// A call would be made with the wider token before any rule could object to it.
			// An approval with no scopes is a ceiling too, so the list is never nil.
			config.Ceiling = append([]string{}, slices.Concat(approved.Requested, approved.Granted)...)
		}
	}
	config.Client, config.ClientErr = s.oauthClient()
	return config, nil
}

func (s *source) oauthClient() (oauth.Client, error) {
	written := s.entry.SignIn
	x := expansion{Entry: s.entry.Entry, redactor: s.redactor}
	// A secret read from a file often ends in a line break.
	client := oauth.Client{ID: strings.TrimSpace(x.text(written.ClientID)), Secret: strings.TrimSpace(x.text(written.ClientSecret))}
	s.redactor.Learn(client.Secret, "[redacted]")
	switch {
	case x.err != nil:
		return oauth.Client{}, fmt.Errorf("the OAuth client: %w; a person can sign in without it, with `%s`", x.err, s.urlLoginCommand())
	case written.ClientSecret != "" && written.PrivateKey != "":
		return oauth.Client{}, errors.New("the OAuth client has both a secret and a private key; give one of them")
	case client.ID == "" && (written.ClientSecret != "" || written.PrivateKey != ""):
		return oauth.Client{}, errors.New("the OAuth client has no id; give it with --oauth-client-id or oauth.clientId")
	case written.ClientSecret != "" && client.Secret == "":
		return oauth.Client{}, errors.New("the OAuth client's secret is empty; a pipeline that runs for a fork is usually given no secrets")
	case written.PrivateKey == "":
		return client, nil
	}

	text, err := s.readPEM(written.PrivateKey)
	if err != nil {
		return oauth.Client{}, fmt.Errorf("the OAuth client's private key: %w", err)
	}
	client.Key, err = oauth.ParseKey(text)
	if err != nil {
		return oauth.Client{}, fmt.Errorf("the OAuth client's private key: %s: %w", written.PrivateKey, err)
	}
	return client, nil
}

// clientCertificate returns the TLS settings that present the entry's certificate, or nil if it has none.
func (s *source) clientCertificate() (*tls.Config, error) {
	certFile, keyFile := s.entry.SignIn.ClientCert, s.entry.SignIn.ClientKey
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	if certFile == "" {
		return nil, errors.New("a client key needs its certificate; give that with --client-cert or clientCert")
	}
	cert, err := s.readPEM(certFile)
	if err != nil {
		return nil, fmt.Errorf("the client certificate: %w", err)
	}
	key := cert
	if keyFile != "" {
		key, err = s.readPEM(keyFile)
		if err != nil {
			return nil, fmt.Errorf("the client certificate's key: %w", err)
		}
	}
	if _, err := oauth.ParseKey(key); err != nil {
		return nil, fmt.Errorf("the client certificate's key, which --client-key or clientKey names if it has a file of its own: %w", err)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("the client certificate: %s: %w", certFile, err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}

// privateKey matches the body of a key in a PEM file.
var privateKey = regexp.MustCompile(`PRIVATE KEY-----\s+([A-Za-z0-9+/=\s]+)-----END`)

// readPEM reads a file that the entry names, and teaches the redactor the keys in it.
func (s *source) readPEM(written string) ([]byte, error) {
	x := expansion{Entry: s.entry.Entry, redactor: s.redactor}
	path := x.text(written)
	if x.err != nil {
		return nil, x.err
	}
	if strings.Contains(path, "-----BEGIN") {
		return nil, errors.New("give the path of a PEM file, and not its contents")
	}
	file, err := s.entry.open(s.inDir(path))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := schemas.ReadText(path, file)
	if err != nil {
		return nil, err
	}
	for _, match := range privateKey.FindAllSubmatch(text, -1) {
		lines := strings.Fields(string(match[1]))
		for _, separator := range []string{"\n", "\r\n", " ", ""} {
			s.redactor.Learn(strings.Join(lines, separator), "[redacted]")
		}
	}
	return text, nil
}

// loginCommand is what a person types to sign in to this server.
func (s *source) loginCommand() string {
	if s.entry.Config == "" {
		return s.urlLoginCommand()
	}
	if config := s.entry.SignIn.AddedBy; config != "" {
		words := []string{"mcppol", "login", "--config", config, "--name", s.name, "--trust-config"}
		if s.entry.Discovered && strings.HasPrefix(s.name, "~/") {
			words = append(words, "--discover", "user")
		}
		return forShell(words...)
	}
	// In its file alone, a server that was discovered has a shorter name.
	name := s.name
	if s.entry.Discovered {
		_, name, _ = strings.Cut(name[len(filepath.VolumeName(name)):], ":")
	}
	return forShell("mcppol", "login", "--config", s.entry.Config, "--name", name, "--trust-config")
}

// urlLoginCommand signs in to the same server without the entry's client.
func (s *source) urlLoginCommand() string {
	words := []string{"mcppol", "login", "--url", s.redactor.Inside(s.entry.Launch.URL)}
	if s.entry.SignIn.Issuer != "" {
		words = append(words, "--oauth-issuer", s.entry.SignIn.Issuer)
	}
	if s.entry.SignIn.Resource != "" {
		words = append(words, "--oauth-resource", s.entry.SignIn.Resource)
	}
	for _, scope := range s.entry.SignIn.Scopes {
		words = append(words, "--oauth-scope", scope)
	}
	return forShell(words...)
}

func forShell(words ...string) string {
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// plainWord matches what a shell leaves as it is.
var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

var errNotRemote = errors.New("only a remote server can be signed in to, and this one has no URL")

// Login signs a person in to a remote server that has been vetted, and stores the token for later runs. It hands open the
// http or https address to show in a browser, and then waits five minutes for the browser's answer. open must not block.
// It is called again if the server then wants more scopes.
func (c Collection) Login(ctx context.Context, open func(address string)) error {
	if c.entry.Err == nil && c.entry.Launch.URL == "" {
		return errNotRemote
	}
	if err := c.whyStopped(); err != nil {
		return err
	}
	r, err := (&dialer{Collection: c}).remote(c.entry.Launch)
	if err != nil {
		return c.plainError(err)
	}
	list := func() error {
		if listing := mcp.Inspect(ctx, r.dial(), c.inspection(View{})); listing.State != schemas.Read {
			return errors.New(listing.Reason)
		}
		return nil
	}
	return c.plainError(r.session.Login(ctx, list, open))
}

// Logout forgets the stored tokens of a remote server, and reports whether there were any. It contacts nobody.
func (c Collection) Logout(ctx context.Context) (removed bool, _ error) {
	switch {
	case c.entry.Err != nil:
		return false, c.plainError(c.entry.Err)
	case c.entry.Launch.URL == "":
		return false, errNotRemote
	case c.entry.Untrusted:
		return false, errors.New(untrusted("forget the tokens for " + c.facts.Launch.URL))
	}
	// The headers are left out, as their variables need not be set for this.
	address, _, err := c.destination(schemas.Launch{URL: c.entry.Launch.URL})
	if err == nil {
		removed, err = oauth.UserStore().Forget(ctx, address)
	}
	return removed, c.plainError(err)
}
