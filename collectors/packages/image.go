package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"cuelabs.dev/go/oci/ociregistry"
	"cuelabs.dev/go/oci/ociregistry/ociauth"
	"cuelabs.dev/go/oci/ociregistry/ociclient"
	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpproxy"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/runner"
	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/schemas"
)

// Docker's default registry has one name in images, one for requests and one for credentials.
const (
	hubName  = "docker.io"
	hubHost  = "registry-1.docker.io"
	hubLogin = "https://index.docker.io/v1/"
)

// resolveImage asks the registry for a tag's digest. An engine checks an image against its digest, wherever it has it from.
func (t *tool) resolveImage(ctx context.Context) (schemas.Release, error) {
	release := schemas.Release{Ecosystem: runner.OCI, Name: t.Name, Version: cmp.Or(t.Version, "latest"), Digest: t.Version}
	switch {
	case t.Pinned:
		return release, nil
	case t.option("--pull") == "never":
		return release, errors.New("--pull=never runs a local image; name it by its digest")
	case t.Tool == "podman" && t.Registry == "" && !strings.HasPrefix(t.Spec, hubName+"/"):
		return release, errors.New("podman may search several registries for it; start its name with the registry's host")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.Patience, fmt.Errorf("its registry gave no answer in %s", t.Patience))
	defer cancel()
	local, err := t.localDigest(ctx)
	if err != nil {
		return release, err
	}
	host, repository := t.Registry, strings.TrimPrefix(t.Name, t.Registry+"/")
	if host == "" || host == hubName {
		host = hubHost
	}
	if host == hubHost && !strings.Contains(repository, "/") {
		repository = "library/" + repository
	}
	err = t.askRegistry(ctx, host, func(registry ociregistry.Interface) error {
		// On Docker's containerd store, an image that was built here has a digest like any other.
		if local != "" {
			if _, err := registry.ResolveManifest(ctx, repository, ociregistry.Digest(local)); isNotThere(err) {
				return errLocalImage
			}
		}
		descriptor, err := registry.ResolveTag(ctx, repository, release.Version)
		release.Digest = string(descriptor.Digest)
		return web.Cause(err)
	})
	if err != nil {
		return release, fmt.Errorf("%s: %w", host, cmp.Or(context.Cause(ctx), err))
	}
	return release, nil
}

// errLocalImage keeps a stranger's image of the same name from being run in place of the user's own.
var errLocalImage = errors.New("the local image of that name comes from no registry")

func isNotThere(err error) bool {
	return errors.Is(err, ociregistry.ErrManifestUnknown) || errors.Is(err, ociregistry.ErrNameUnknown)
}

// localDigest returns that of the image which the engine already has under this name, or "" if it would pull one.
func (t *tool) localDigest(ctx context.Context) (string, error) {
	engine, err := t.find(t.Program)
	if err != nil {
		return "", err
	}
	var args []string
	for _, flag := range []string{"--config", "--context", "--host", "--tls", "--tlsverify", "--tlscacert", "--tlscert", "--tlskey"} {
		if t.option(flag) != "" {
			args = append(args, flag+"="+t.option(flag))
		}
	}
	output, err := t.run(ctx, engine, append(args, "image", "inspect", t.Spec)...)
	image := gjson.GetBytes(output, "0")
	if err != nil || !image.IsObject() {
		return "", context.Cause(ctx)
	}
	for _, pulled := range image.Get("RepoDigests").Array() {
		name, digest, _ := strings.Cut(pulled.Str, "@")
		if name == t.Name || name == hubName+"/"+t.Name || name == hubName+"/library/"+t.Name {
			return digest, nil
		}
	}
	return "", errLocalImage
}

// askRegistry signs in as the engine would.
func (t *tool) askRegistry(ctx context.Context, host string, ask func(ociregistry.Interface) error) error {
	logins, err := t.logins(ctx)
	if err != nil {
		return err
	}
	base := t.transport()
	defer base.CloseIdleConnections()
	retrying := web.ClientOver(base, nil, nil, true).Transport
	transport := ociauth.NewStdTransport(ociauth.StdTransportParams{Config: logins, Transport: retrying})
	over := func(plain bool) error {
		client, err := ociclient.New(host, &ociclient.Options{Transport: transport, Insecure: plain})
		if err != nil {
			return err
		}
		return ask(client)
	}
	// Like Docker, allow a registry on this machine to speak plain HTTP.
	if !isLoopback(host) && t.option("--tls-verify") != "false" {
		return over(false)
	}
	plainErr := over(true)
	if plainErr == nil {
		return nil
	}
	if err := over(false); !errors.Is(err, http.ErrSchemeMismatch) {
		return err
	}
	return plainErr
}

// transport connects through the proxy that the variables name.
func (t *tool) transport() *http.Transport {
	proxy := func(variable string) string { return cmp.Or(t.env[strings.ToUpper(variable)], t.env[variable]) }
	choose := (&httpproxy.Config{HTTPProxy: proxy("http_proxy"), HTTPSProxy: proxy("https_proxy"), NoProxy: proxy("no_proxy")}).ProxyFunc()
	transport := web.Transport(nil)
	transport.Proxy = func(request *http.Request) (*url.URL, error) { return choose(request.URL) }
	return transport
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}

// logins is what `docker login` or `podman login` has stored.
type logins struct {
	*tool
	file *ociauth.ConfigFile
}

func (t *tool) logins(ctx context.Context) (logins, error) {
	var env []string
	for name, value := range t.env {
		env = append(env, name+"="+value)
	}
	if folder := cmp.Or(t.option("--config"), t.env["DOCKER_CONFIG"]); folder != "" {
		env = append(env, "DOCKER_CONFIG="+t.path(folder))
	}
	if t.Tool == "podman" {
		path := cmp.Or(t.option("--authfile"), t.env["REGISTRY_AUTH_FILE"], t.inHome(filepath.Join(".config", "containers", "auth.json")))
		text, _ := readOptional(t.path(path))
		env = append(env, "DOCKER_AUTH_CONFIG="+text)
	}
	askHelper := func(helper, host string) (ociauth.ConfigEntry, error) {
		return t.askCredentialHelper(ctx, helper, host)
	}
	file, err := ociauth.LoadWithEnv(askHelper, env)
	return logins{tool: t, file: file}, err
}

// EntryForRegistry implements [ociauth.Config].
func (l logins) EntryForRegistry(host string) (ociauth.ConfigEntry, error) {
	if user, password, given := strings.Cut(l.option("--creds"), ":"); given {
		return l.learnt(ociauth.ConfigEntry{Username: user, Password: password}), nil
	}
	names := []string{host}
	if host == hubHost {
		names = []string{hubLogin, hubName}
	}
	for _, name := range names {
		entry, err := l.file.EntryForRegistry(name)
		if err != nil || entry != (ociauth.ConfigEntry{}) {
			return l.learnt(entry), err
		}
	}
	return ociauth.ConfigEntry{}, nil
}

func (l logins) learnt(entry ociauth.ConfigEntry) ociauth.ConfigEntry {
	for _, credential := range []string{entry.Password, entry.Username + ":" + entry.Password, entry.AccessToken, entry.RefreshToken} {
		l.learn(credential)
	}
	return entry
}

// askCredentialHelper speaks the protocol of docker-credential-NAME.
func (t *tool) askCredentialHelper(ctx context.Context, helper, host string) (ociauth.ConfigEntry, error) {
	program, err := t.find("docker-credential-" + helper)
	if err != nil {
		return ociauth.ConfigEntry{}, fmt.Errorf("%w: %w", ociauth.ErrHelperNotFound, err)
	}
	output, err := t.runProgram(ctx, host, proc.Spec{Command: program, Args: []string{"get"}, Dir: t.dir, Env: t.env})
	if err != nil || !gjson.ValidBytes(output) {
		// A helper fails if it has no login. The registry will say whether one is needed.
		return ociauth.ConfigEntry{}, ctx.Err()
	}
	user, secret := gjson.GetBytes(output, "Username").Str, gjson.GetBytes(output, "Secret").Str
	if user == "<token>" {
		return ociauth.ConfigEntry{RefreshToken: secret}, nil
	}
	return ociauth.ConfigEntry{Username: user, Password: secret}, nil
}
