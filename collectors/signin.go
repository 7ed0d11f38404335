package collectors

import (
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/oauth"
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
	// ClientCert and ClientKey are the PEM files of a TLS client certificate. One file may hold both.
	ClientCert, ClientKey string
}

// oauthConfig gathers what the entry and the lock say about signing in.
func (v *visit) oauthConfig() (oauth.Config, error) {
	x := expansion{Entry: v.spec.Entry, redactor: v.redactor}
	config := oauth.Config{
		Store:        oauth.UserStore(),
		Timeout:      v.options.Timeout,
		Redactor:     v.redactor,
		Logger:       v.options.Logger,
		Issuer:       strings.TrimSpace(x.text(v.spec.SignIn.Issuer)),
		Scopes:       x.list(v.spec.SignIn.Scopes),
		LoginCommand: v.loginCommand(),
	}
	if x.err != nil {
		return oauth.Config{}, x.err
	}
	if pinned := v.facts.Approved.Auth.JSON; pinned != "" {
		var approved schemas.Auth
		if err := schemas.Unmarshal("the approved sign-in", []byte(pinned), &approved); err != nil {
			return oauth.Config{}, err
		}
		config.Approved = approved.Issuer
		if v.keepsApproved {
			// A call would be made with the wider token before any rule could object to it.
			// An approval with no scopes is a ceiling too, so the list is never nil.
			config.Ceiling = append([]string{}, slices.Concat(approved.Requested, approved.Granted)...)
		}
	}
	config.Client, config.ClientErr = v.oauthClient()
	return config, nil
}

func (v *visit) oauthClient() (oauth.Client, error) {
	written := v.spec.SignIn
	x := expansion{Entry: v.spec.Entry, redactor: v.redactor}
	// A secret read from a file often ends in a line break.
	client := oauth.Client{ID: strings.TrimSpace(x.text(written.ClientID)), Secret: strings.TrimSpace(x.text(written.ClientSecret))}
	v.redactor.Learn(client.Secret, "[redacted]")
	switch {
	case x.err != nil:
		return oauth.Client{}, fmt.Errorf("the OAuth client: %w; a person can sign in without it, with `%s`", x.err, v.urlLoginCommand())
	case written.ClientSecret != "" && written.PrivateKey != "":
		return oauth.Client{}, errors.New("the OAuth client has both a secret and a private key; give one of them")
	case client.ID == "" && (written.ClientSecret != "" || written.PrivateKey != ""):
		return oauth.Client{}, errors.New("the OAuth client has no id; give it with --oauth-client-id or oauth.clientId")
	case written.ClientSecret != "" && client.Secret == "":
		return oauth.Client{}, errors.New("the OAuth client's secret is empty; a pipeline that runs for a fork is usually given no secrets")
	case written.PrivateKey == "":
		return client, nil
	}

	text, err := v.readPEM(written.PrivateKey)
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
func (v *visit) clientCertificate() (*tls.Config, error) {
	certFile, keyFile := v.spec.SignIn.ClientCert, v.spec.SignIn.ClientKey
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	if certFile == "" {
		return nil, errors.New("a client key needs its certificate; give that with --client-cert or clientCert")
	}
	cert, err := v.readPEM(certFile)
	if err != nil {
		return nil, fmt.Errorf("the client certificate: %w", err)
	}
	key := cert
	if keyFile != "" {
		key, err = v.readPEM(keyFile)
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
func (v *visit) readPEM(written string) ([]byte, error) {
	x := expansion{Entry: v.spec.Entry, redactor: v.redactor}
	path := x.text(written)
	if x.err != nil {
		return nil, x.err
	}
	if strings.Contains(path, "-----BEGIN") {
		return nil, errors.New("give the path of a PEM file, and not its contents")
	}
	file, err := v.spec.open(v.inDir(path))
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
			v.redactor.Learn(strings.Join(lines, separator), "[redacted]")
		}
	}
	return text, nil
}

// loginCommand is what a person types to sign in to this server.
func (v *visit) loginCommand() string {
	if v.target.Config == "" {
		return v.urlLoginCommand()
	}
	return forShell("mcppol", "login", "--config", v.target.Config, "--name", v.target.Name, "--trust-config")
}

// urlLoginCommand signs in to the same server without the entry's client.
func (v *visit) urlLoginCommand() string {
	words := []string{"mcppol", "login", "--url", v.facts.Launch.URL}
	if v.spec.SignIn.Issuer != "" {
		words = append(words, "--oauth-issuer", v.spec.SignIn.Issuer)
	}
	for _, scope := range v.spec.SignIn.Scopes {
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
