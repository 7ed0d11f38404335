package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcppol.dev/mcppol/cmd/mcppol/internal/gate"
	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/collectors"
)

// serverFlags say how servers are started, listed and signed in to, wherever they were named.
type serverFlags struct {
	as, passEnv, pin, params []string
	sandbox                  collectors.Sandbox
	signIn                   collectors.SignIn
}

var signInFlags = []string{"oauth-client-id", "oauth-client-secret", "oauth-private-key", "oauth-issuer", "oauth-scope", "oauth-redirect", "oauth-resource", "oauth-param", "client-cert", "client-key"}

func (s *serverFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringArrayVar(&s.as, "as", nil, "list servers as this `host`, such as claude or vscode, or as all; it may be repeated")
	f.StringArrayVar(&s.passEnv, "pass-env", nil, "give mcppol's own variable of this `NAME` to every stdio server")
	f.StringArrayVar(&s.pin, "pin", nil, "count this file or folder's `path` as the server's code")
	f.StringVar(&s.sandbox.Mode, "sandbox", "", "confine approved stdio servers too; =offline takes their network, and =off confines none")
	f.Lookup("sandbox").NoOptDefVal = "on"
	f.StringArrayVar(&s.sandbox.Read, "sandbox-read", nil, "let confined servers read this `path` too")
	f.StringArrayVar(&s.sandbox.Write, "sandbox-write", nil, "let confined servers read and write this `path` too")
	f.StringVar(&s.signIn.ClientID, "oauth-client-id", "", "the `id` of an OAuth client that is already registered")
	f.StringVar(&s.signIn.ClientSecret, "oauth-client-secret", "", "that client's secret, as `'${VAR}'`")
	f.StringVar(&s.signIn.PrivateKey, "oauth-private-key", "", "the PEM `file` of the key with which that client signs in")
	f.StringVar(&s.signIn.Issuer, "oauth-issuer", "", "the `URL` of the only authorization server that may be used")
	f.StringArrayVar(&s.signIn.Scopes, "oauth-scope", nil, "ask for this `scope`; it may be repeated")
	f.StringVar(&s.signIn.Redirect, "oauth-redirect", "", "the loopback `URL` that the client is registered for")
	f.StringVar(&s.signIn.Resource, "oauth-resource", "", "ask for a token for this `URI|none`, in place of the server")
	f.StringArrayVar(&s.params, "oauth-param", nil, "add `NAME=VALUE` to the request for a sign-in; it may be repeated")
	f.StringVar(&s.signIn.ClientCert, "client-cert", "", "the PEM `file` of a TLS client certificate")
	f.StringVar(&s.signIn.ClientKey, "client-key", "", "the PEM `file` of its key, unless --client-cert holds both")
	completeFrom(cmd, "as", hosts.ViewNames)
	complete(cmd, "sandbox", "on", "offline", "off")
}

func (s *serverFlags) settings() (gate.ServerSettings, error) {
	settings := gate.ServerSettings{PassEnv: s.passEnv, Pin: s.pin, Sandbox: s.sandbox, SignIn: s.signIn}
	for _, names := range s.as {
		settings.As = append(settings.As, strings.Split(names, ",")...)
	}
	if s.params != nil {
		settings.SignIn.Params = map[string]string{}
	}
	for _, param := range s.params {
		name, value, assigns := strings.Cut(param, "=")
		if name == "" || !assigns {
			return settings, errors.New("--oauth-param needs NAME=VALUE")
		}
		settings.SignIn.Params[name] = value
	}
	for _, name := range s.passEnv {
		if name == "" || strings.Contains(name, "=") {
			return settings, errors.New("--pass-env needs just the NAME of a variable of mcppol's own")
		}
	}
	if mode := s.sandbox.Mode; !slices.Contains(collectors.SandboxModes, mode) {
		return settings, fmt.Errorf("--sandbox=%s: write --sandbox, --sandbox=offline or --sandbox=off", mode)
	}
	// A server's own paths are relative to its entry, and these to the working directory.
	paths := []*string{&settings.SignIn.PrivateKey, &settings.SignIn.ClientCert, &settings.SignIn.ClientKey}
	for _, list := range [][]string{settings.Sandbox.Read, settings.Sandbox.Write} {
		for i := range list {
			paths = append(paths, &list[i])
		}
	}
	for _, path := range paths {
		if *path != "" {
			*path, _ = filepath.Abs(*path) // Without a working directory, the file cannot be opened either.
		}
	}
	var unset, unsetID error
	settings.SignIn.ClientSecret, unset = expand("--oauth-client-secret", s.signIn.ClientSecret)
	settings.SignIn.ClientID, unsetID = expand("--oauth-client-id", s.signIn.ClientID)
	return settings, errors.Join(unset, unsetID)
}

// expand replaces each ${VAR} in a flag's value, so that no secret need be on the command line.
func expand(flag, value string) (expanded string, err error) {
	expanded = variableReference.ReplaceAllStringFunc(value, func(reference string) string {
		name := strings.Trim(reference, "${}")
		if os.Getenv(name) == "" {
			err = fmt.Errorf("%s needs the variable %s, which is not set", flag, name)
		}
		return os.Getenv(name)
	})
	return expanded, err
}
