package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"cuelabs.dev/go/oci/ociregistry/ociauth"
	"cuelabs.dev/go/oci/ociregistry/ociclient"

	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/schemas"
)

// Docker's default registry has one name in images, one for requests and one for credentials.
const (
	hubName  = "docker.io"
	hubHost  = "registry-1.docker.io"
	hubLogin = "https://index.docker.io/v1/"
)

// image asks the registry for a tag's digest. An engine checks an image against its digest, wherever it has it from.
func (l *lookup) image(ctx context.Context) (Answer, error) {
	if l.Pinned {
		return Answer{Release: schemas.Release{Version: l.Version, Digest: l.Version}}, nil
	}
	if l.option("--pull") == "never" {
		return Answer{}, errors.New("--pull=never runs a local image; name it by its digest")
	}
	if l.Registry == "" {
		if err := l.checkShortName(ctx); err != nil {
			return Answer{}, err
		}
	}
	host, repository := l.Registry, strings.TrimPrefix(l.Name, l.Registry+"/")
	if host == "" || host == hubName {
		host = hubHost
	}
	if host == hubHost && !strings.Contains(repository, "/") {
		repository = "library/" + repository
	}
	tag := cmp.Or(l.Version, "latest")
	digest, err := l.resolveTag(ctx, host, repository, tag)
	if err != nil {
		return Answer{}, fmt.Errorf("%s: %w", host, err)
	}
	return Answer{Release: schemas.Release{Version: tag, Digest: digest}, Exact: digest}, nil
}

// checkShortName refuses a name without a host that may not mean the default registry's image.
// Starting that by its digest could run a stranger's image in place of the user's own.
func (l *lookup) checkShortName(ctx context.Context) error {
	if l.Tool == "podman" && !strings.HasPrefix(l.Spec, hubName+"/") {
		return errors.New("podman may search several registries for it; start its name with the registry's host")
	}
	engine, err := l.find(l.Program)
	if err != nil {
		return err
	}
	var args []string
	for _, flag := range []string{"--config", "--context", "--host", "--tls", "--tlsverify", "--tlscacert", "--tlscert", "--tlskey"} {
		if l.option(flag) != "" {
			args = append(args, flag+"="+l.option(flag))
		}
	}
	output, err := l.run(ctx, "", engine, append(args, "image", "inspect", l.Spec)...)
	var images []struct{ RepoDigests []string }
	if err != nil || json.Unmarshal(output, &images) != nil || len(images) == 0 {
		// The engine has no such image, so it would pull one.
		return ctx.Err()
	}
	for _, pulled := range images[0].RepoDigests {
		name, _, _ := strings.Cut(pulled, "@")
		if name == l.Name || name == hubName+"/"+l.Name || name == hubName+"/library/"+l.Name {
			return nil
		}
	}
	return errors.New("the local image of that name comes from no registry")
}

func (l *lookup) resolveTag(ctx context.Context, host, repository, tag string) (string, error) {
	logins, err := l.logins(ctx)
	if err != nil {
		return "", err
	}
	base, err := l.transport("")
	if err != nil {
		return "", err
	}
	retrying := web.ClientOver(base, nil, nil, true).Transport
	transport := ociauth.NewStdTransport(ociauth.StdTransportParams{Config: logins, Transport: retrying})

	// Like Docker, allow a registry on this machine to speak plain HTTP.
	if isLoopback(host) || l.option("--tls-verify") == "false" {
		digest, plainErr := askTag(ctx, transport, true, host, repository, tag)
		if plainErr == nil {
			return digest, nil
		}
		digest, err = askTag(ctx, transport, false, host, repository, tag)
		if errors.Is(err, http.ErrSchemeMismatch) {
			err = plainErr
		}
		return digest, err
	}
	return askTag(ctx, transport, false, host, repository, tag)
}

func askTag(ctx context.Context, transport http.RoundTripper, plain bool, host, repository, tag string) (string, error) {
	client, err := ociclient.New(host, &ociclient.Options{Transport: transport, Insecure: plain})
	if err != nil {
		return "", err
	}
	descriptor, err := client.ResolveTag(ctx, repository, tag)
	if err != nil {
		return "", web.Cause(err)
	}
	return string(descriptor.Digest), nil
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}

// logins is what `docker login` or `podman login` has stored.
type logins struct {
	*lookup
	file *ociauth.ConfigFile
}

func (l *lookup) logins(ctx context.Context) (logins, error) {
	var env []string
	for name, value := range l.env {
		env = append(env, name+"="+value)
	}
	if folder := cmp.Or(l.option("--config"), l.env["DOCKER_CONFIG"]); folder != "" {
		env = append(env, "DOCKER_CONFIG="+l.path(folder))
	}
	if l.Tool == "podman" {
		path := cmp.Or(l.option("--authfile"), l.env["REGISTRY_AUTH_FILE"], l.inHome(filepath.Join(".config", "containers", "auth.json")))
		text, _ := readOptional(l.path(path))
		env = append(env, "DOCKER_AUTH_CONFIG="+text)
	}
	askHelper := func(helper, host string) (ociauth.ConfigEntry, error) {
		return l.askCredentialHelper(ctx, helper, host)
	}
	file, err := ociauth.LoadWithEnv(askHelper, env)
	return logins{lookup: l, file: file}, err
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
		l.Learn(credential)
	}
	return entry
}

// askCredentialHelper speaks the protocol of docker-credential-NAME.
func (l *lookup) askCredentialHelper(ctx context.Context, helper, host string) (ociauth.ConfigEntry, error) {
	program, err := l.find("docker-credential-" + helper)
	if err != nil {
		return ociauth.ConfigEntry{}, fmt.Errorf("%w: %w", ociauth.ErrHelperNotFound, err)
	}
	output, err := l.run(ctx, host, program, "get")
	var login struct{ Username, Secret string }
	if err != nil || json.Unmarshal(output, &login) != nil {
		// A helper fails if it has no login. The registry will say whether one is needed.
		return ociauth.ConfigEntry{}, ctx.Err()
	}
	if login.Username == "<token>" {
		return ociauth.ConfigEntry{RefreshToken: login.Secret}, nil
	}
	return ociauth.ConfigEntry{Username: login.Username, Password: login.Secret}, nil
}
