package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cuelang.org/go/cue"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/schemas"
)

// ownEntry is one entry under "servers" in mcppol's config: a server, or an addition to a host's server.
type ownEntry struct {
	name   string
	origin schemas.Location
	folder Folder
	err    error

	// hasReach is set if it has a command, a url or a live listing, however badly written.
	hasReach bool
	fields   entryFields
	env      map[string]string
	views    []collectors.View
	pin      []string
	sandbox  string
}

// entryFields are the fields of #ServerEntry that need no more than decoding.
type entryFields struct {
	Command, EnvFile, Cwd, URL, Live, Declared string
	Args, Varies                               []string
	Headers                                    map[string]string
	Skip                                       *schemas.Skip
	Allow                                      *allowFields
	OAuth                                      *oauthFields
	ClientCert, ClientKey                      string
}

type allowFields struct {
	Read  []string `json:"read,omitempty"`
	Write []string `json:"write,omitempty"`
}

type oauthFields struct {
	ClientID     string            `json:"clientId,omitempty"`
	ClientSecret string            `json:"clientSecret,omitempty"`
	PrivateKey   string            `json:"privateKey,omitempty"`
	Issuer       string            `json:"issuer,omitempty"`
	Scopes       []string          `json:"scopes,omitempty"`
	Redirect     string            `json:"redirect,omitempty"`
	Resource     string            `json:"resource,omitempty"`
	Params       map[string]string `json:"params,omitempty"`
}

func (e *ownEntry) decode(d *data, v cue.Value) error {
	e.hasReach = field(v, "command").Exists() || field(v, "url").Exists() || field(v, "live").Exists()
	if err := d.decode(v, "#ServerEntry", &e.fields); err != nil {
		return err
	}
	var err error
	e.env, err = d.environment(field(v, "env"))
	if err != nil {
		return err
	}
	e.sandbox, err = d.sandboxMode(field(v, "sandbox"))
	if err != nil {
		return err
	}
	e.views, err = hosts.Views(oneOrMany(field(v, "as")))
	if err != nil {
		return fmt.Errorf("%s: %w", e.origin, err)
	}
	e.pin = oneOrMany(field(v, "pin"))
	if slices.Contains(e.pin, "") {
		return e.problem("has an empty path in pin")
	}
	for _, part := range e.fields.Varies {
		if err := schemas.CheckVaries(part); err != nil {
			return e.problem(err.Error())
		}
	}
	if e.fields.Skip == nil {
		return nil
	}
	e.fields.Skip.At = d.at(field(v, "skip"))
	return checkSkip(e.fields.Skip)
}

func checkSkip(skip *schemas.Skip) error {
	if strings.TrimSpace(skip.Reason) == "" {
		return fmt.Errorf("%s: skip needs a reason", skip.At)
	}
	if _, err := time.Parse(time.DateOnly, skip.Expires); err != nil {
		return fmt.Errorf("%s: skip expires on %q, which is not a date written YYYY-MM-DD", skip.At, skip.Expires)
	}
	return nil
}

func (e *ownEntry) isAddition() bool { return !e.hasReach }

func (e *ownEntry) problem(text string) error {
	return fmt.Errorf("%s: server %q %s", e.origin, e.name, text)
}

// server returns the server that the entry describes, with the defaults of its config.
func (e *ownEntry) server(c *Config) collectors.Server {
	f := e.fields
	s := collectors.Server{
		Entry:  newEntry(e.name, e.origin, e.folder.Dir, e.folder, hosts.Own()),
		Launch: schemas.Launch{Command: f.Command, Args: f.Args, Env: e.env, EnvFile: f.EnvFile, Dir: f.Cwd, URL: f.URL, Headers: f.Headers},
		Live:   e.folder.Path(f.Live),
		Views:  c.defaultViews(),
	}
	c.giveDefaults(&s)
	if e.views != nil {
		s.Views = e.views
	}
	e.addTo(&s, func(text string) string { return text })
	s.Err = cmp.Or(e.err, e.checkReach(), e.checkFit(s.Launch))
	return s
}

// checkReach demands one way of reaching a server.
func (e *ownEntry) checkReach() error {
	ways := slices.DeleteFunc([]string{e.fields.Command, e.fields.URL, e.fields.Live}, func(way string) bool { return way == "" })
	switch {
	case e.name == "":
		return e.problem("needs a name")
	case len(ways) == 0:
		return e.problem(needsReach)
	case len(ways) > 1:
		return e.problem("may have only one of command, url and live")
	}
	return nil
}

const needsReach = "needs a command, a url or a live listing, or the name of an included server"

// checkFit refuses the fields that a server which is reached by this launch would ignore.
func (e *ownEntry) checkFit(l schemas.Launch) error {
	f := e.fields
	startsItself := len(f.Args) > 0 || f.EnvFile != "" || f.Cwd != ""
	switch {
	case e.isAddition() && startsItself:
		return e.problem("has args, envFile or cwd, which cannot be added to an included server")
	case l.Command == "" && (startsItself || len(e.env) > 0):
		return e.problem("has args, env, envFile or cwd, which need a command")
	case l.Command == "" && (len(e.pin) > 0 || e.sandbox != "" || f.Allow != nil):
		return e.problem("has pin, sandbox or allow, which need a command")
	case l.URL == "" && len(f.Headers) > 0:
		return e.problem("has headers, which need a url")
	case l.URL == "" && (f.OAuth != nil || f.ClientCert != "" || f.ClientKey != ""):
		return e.problem("has oauth, clientCert or clientKey, which need a url")
	}
	return nil
}

// addTo gives a server the fields that only mcppol has, and pins those that decide what runs or who signs in.
// A text that may hold references goes through adopt.
func (e *ownEntry) addTo(s *collectors.Server, adopt func(string) string) {
	f := e.fields
	if strings.Contains(f.Declared, "://") {
		s.Declared = f.Declared
	} else if f.Declared != "" {
		s.Declared = e.folder.Path(f.Declared)
	}
	s.Skip = cmp.Or(f.Skip, s.Skip)

	if len(e.pin) > 0 {
		s.Pin = nil
		for _, path := range e.pin {
			s.Pin = append(s.Pin, e.pathFrom(s.Dir, path))
		}
		pinSetting(s, "mcppol.pin", e.pin)
	}
	if len(f.Varies) > 0 {
		pinSetting(s, "mcppol.varies", slices.Compact(slices.Sorted(slices.Values(f.Varies))))
	}
	if e.sandbox != "" {
		s.Sandbox.Mode = e.sandbox
		pinSetting(s, "mcppol.sandbox", e.sandbox)
		delete(s.Launch.Settings, sharedSandbox)
	}
	if f.Allow != nil {
		s.Sandbox.Read = mapped(f.Allow.Read, e.absolute)
		s.Sandbox.Write = mapped(f.Allow.Write, e.absolute)
		pinSetting(s, "mcppol.allow", f.Allow)
	}
	if f.OAuth != nil {
		s.SignIn.ClientID = cmp.Or(adopt(f.OAuth.ClientID), s.SignIn.ClientID)
		s.SignIn.Redirect = cmp.Or(adopt(f.OAuth.Redirect), s.SignIn.Redirect)
		s.SignIn.Resource, s.SignIn.Params = adopt(f.OAuth.Resource), mappedValues(f.OAuth.Params, adopt)
		s.SignIn.ClientSecret = adopt(f.OAuth.ClientSecret)
		s.SignIn.PrivateKey = adopt(e.keyPath(f.OAuth.PrivateKey))
		s.SignIn.Issuer = adopt(f.OAuth.Issuer)
		s.SignIn.Scopes = mapped(f.OAuth.Scopes, adopt)
		pinSetting(s, "mcppol.oauth", f.OAuth)
	}
	if f.ClientCert != "" {
		s.SignIn.ClientCert = adopt(e.keyPath(f.ClientCert))
		pinSetting(s, "mcppol.clientCert", f.ClientCert)
	}
	if f.ClientKey != "" {
		s.SignIn.ClientKey = adopt(e.keyPath(f.ClientKey))
		pinSetting(s, "mcppol.clientKey", f.ClientKey)
	}
}

func pinSetting(s *collectors.Server, name string, value any) {
	settings := map[string]json.RawMessage{}
	maps.Copy(settings, s.Launch.Settings)
	settings[name], _ = json.Marshal(value) // It holds only strings.
	s.Launch.Settings = settings
}

func mapped(texts []string, change func(string) string) []string {
	var changed []string
	for _, text := range texts {
		changed = append(changed, change(text))
	}
	return changed
}

// absolute resolves a path against the config's folder, which need not be the one in which the server runs.
func (e *ownEntry) absolute(written string) string {
	if inHome, found := strings.CutPrefix(written, "~/"); found {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, inHome)
		}
	}
	path, err := filepath.Abs(e.folder.Path(written))
	if err != nil {
		return e.folder.Path(written)
	}
	return path
}

// keyPath resolves the path of a PEM file. It leaves alone one that a variable begins, and a key pasted in its place.
func (e *ownEntry) keyPath(written string) string {
	if written == "" || strings.HasPrefix(written, "${") || strings.Contains(written, "-----BEGIN") {
		return written
	}
	return e.absolute(written)
}

// pathFrom returns a path of the config as seen from dir. A relative one stays so, since the lock names pinned files by it.
func (e *ownEntry) pathFrom(dir, written string) string {
	if inHome, found := strings.CutPrefix(written, "~/"); found {
		return PathFrom(dir, e.absolute("~/"), inHome)
	}
	return PathFrom(dir, e.folder.Dir, written)
}
