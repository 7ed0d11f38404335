// Package config reads mcppol's own config, the hosts' configs that it includes
// or discovers, and host profiles. Reading one starts no server and resolves no variable.
//
// Start at [Load].
package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

// Config is a fleet and the terms that it is judged on.
type Config struct {
	// Folder is that of the first config that was loaded.
	Folder   Folder
	Servers  []collectors.Server
	Hosts    []collectors.Host
	Policies []engine.Setting
	Options  engine.Options
	// Machine holds the policies of the machine's config, and MachineSandbox its sandbox.
	Machine        []engine.Setting
	MachineSandbox string
	// Params holds the JSON text of each policy parameter that is set.
	Params map[string]engine.Setting
	// PassEnv names the variables that stdio servers are given in a trusted run. PassEnvTo hands them on.
	PassEnv []string
	// As and Sandbox are the config's defaults, which its Servers already have.
	As      []string
	Sandbox string
	// LockOptional is set if it says `lock: false`, which its Servers already know.
	LockOptional bool
	// Files are the configs and profiles that were read.
	Files []string
	// Strangers are the discovered files that no known host reads.
	Strangers []string
	// Incomplete is set if a config could not be read, so that some servers' names are unknown.
	Incomplete bool

	// written holds the entry of each server that came from a host's config, by the server's name.
	written map[string]*hosts.Server
	// waiting holds the additions whose server has not been met. Until it is, each stands in Servers as an error.
	waiting []*ownEntry
	// searches holds the folders in which configs of mcppol's own want the hosts' files found.
	searches []search
	// includeIsUnread is set if an included file was not trusted enough to read.
	includeIsUnread bool
}

// Defaults returns the configs in the working directory.
func Defaults() []string { return DefaultsIn(".", Exists) }

// DefaultsIn returns the configs that a folder has under a usual name.
func DefaultsIn(dir string, exists func(path string) bool) []string {
	var found []string
	for _, name := range []string{"mcppol.cue", "mcppol.json", "mcppol.yaml", "mcppol.yml"} {
		if path := filepath.Join(dir, name); exists(path) {
			found = append(found, path)
		}
	}
	return found
}

// Load reads mcppol's own config, or a host's. A bad entry is kept, with its error.
func Load(path string, trusted bool) (*Config, error) { return LoadFrom(path, trusted, Anywhere.Open) }

// LoadFrom is [Load] with another way to open the file. A host's config is always the one that its host reads.
func LoadFrom(path string, trusted bool, open Opener) (*Config, error) {
	if hosts.IsKnown(path) {
		open = Anywhere.Open
	}
	text, err := open.ReadText(path)
	if err != nil {
		return nil, err
	}
	c := &Config{Folder: Folder{Dir: filepath.Dir(path), Trusted: trusted}, Files: []string{path}}
	if err := c.read(path, text); err != nil {
		return nil, err
	}
	c.markDuplicates()
	return c, nil
}

func (c *Config) read(path string, text []byte) error {
	if isCUEOrYAML(path) {
		return c.readOwn(path, text)
	}
	file, err := hosts.Parse(path, text)
	if err != nil {
		return err
	}
	if isOwn(path, file.JSON()) {
		return c.readOwn(path, text)
	}
	servers, err := file.Servers()
	for _, s := range servers {
		c.addWritten(s.Name, s, c.Folder)
	}
	return err
}

func isCUEOrYAML(path string) bool {
	return slices.Contains([]string{".cue", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

// isOwn tells mcppol's config in JSON from a host's. VS Code's also has "servers".
func isOwn(path string, root gjson.Result) bool {
	has := func(value gjson.Result, fields ...string) bool {
		return slices.ContainsFunc(fields, func(field string) bool { return value.Get(field).Exists() })
	}
	anEntryHas := func(fields ...string) bool {
		for _, entry := range root.Get("servers").ForEach {
			if has(entry, fields...) {
				return true
			}
		}
		return false
	}
	name := filepath.Base(path)
	switch {
	case name != "mcppol.json" && hosts.IsKnown(path):
		// Whoever edits a host's file must not get to write waivers in it.
		return false
	case has(root, "hosts", "include", "policies", "waivers", "require", "severity", "failOn") || anEntryHas("declared", "live"):
		return true
	case has(root, "mcpServers", "context_servers", "mcp_servers", "mcp", "projects", "inputs") || anEntryHas("type"):
		return false
	case has(root, "params", "passEnv", "as", "lock", "discover") || anEntryHas("skip", "pin", "as", "varies"):
		return true
	}
	return name == "mcppol.json" || has(root, "servers", "sandbox") && !strings.HasSuffix(name, "mcp.json")
}

func newEntry(name string, origin schemas.Location, dir string, folder Folder, variables hosts.Variables) collectors.Entry {
	return collectors.Entry{
		Name:       name,
		Config:     origin.Source,
		Origin:     origin,
		Dir:        dir,
		Untrusted:  !folder.Trusted,
		Open:       folder.Open,
		References: variables.References(),
		Resolve:    variables.Resolver(origin, dir),
	}
}

// addWritten adds a server from a host's config, with this config's defaults.
func (c *Config) addWritten(name string, written *hosts.Server, folder Folder) {
	written.PinBeside(folder.readSettings)
	s := collectors.Server{
		SignIn:   written.SignIn(),
		Entry:    newEntry(name, written.Origin, written.Dir, folder, written.Variables),
		Launch:   written.Launch,
		Views:    hosts.Relist(written.Views, c.defaultViews()),
		Disabled: written.Disabled,
		Guarded:  written.Guarded,
	}
	c.giveDefaults(&s)
	s.Err = written.Err
	written.Relisted = len(c.As) > 0
	c.Servers = append(c.Servers, s)
	if c.written == nil {
		c.written = map[string]*hosts.Server{}
	}
	if _, taken := c.written[name]; !taken {
		c.written[name] = written
	}
}

// giveDefaults gives a server what the config says of them all. Its sandbox is pinned with the launch.
func (c *Config) giveDefaults(s *collectors.Server) {
	s.Sandbox.Mode, s.LockOptional = c.Sandbox, c.LockOptional
	if c.Sandbox != "" && s.Launch.Command != "" {
		pinSetting(s, sharedSandbox, c.Sandbox)
	}
}

// sharedSandbox is the setting for a top-level sandbox. An entry's own takes its place.
const sharedSandbox = "mcppol:sandbox"

// PassEnvTo gives a program the config's passEnv, which is pinned with its launch.
func (c *Config) PassEnvTo(s *collectors.Server) {
	s.PassEnv = slices.Compact(slices.Sorted(slices.Values(c.PassEnv)))
	if len(s.PassEnv) > 0 && s.Launch.Command != "" {
		pinSetting(s, "mcppol:passEnv", s.PassEnv)
	}
}

func (c *Config) defaultViews() []collectors.View {
	views, _ := hosts.Views(c.As) // The names were checked when they were read.
	return views
}

// ChosenViews names the views that an "as" asks of one of Servers. Those that it has by default are not among them.
func (c *Config) ChosenViews(s collectors.Server) []string {
	if written := c.written[s.Name]; written != nil && !written.Relisted {
		return nil
	}
	var names []string
	for _, view := range s.Views {
		names = append(names, view.Name)
	}
	return names
}

// OnThoughMarkedOff names the servers whose entries say that they are off, and that a host may start all the same.
func (c *Config) OnThoughMarkedOff() []string {
	var names []string
	for _, s := range c.Servers {
		if written := c.written[s.Name]; written != nil && written.Marked && !s.Disabled {
			names = append(names, s.Name)
		}
	}
	return names
}

// Add joins another config to this one. Each server keeps its own config's folder, trust and defaults,
// and one whose name is taken is called FILE:SERVER. Where both configs set a term, the later one's holds.
func (c *Config) Add(other *Config) {
	if len(other.Files) > 0 && len(c.Files) > 0 && samePlace(other.Files[0]) == samePlace(c.Files[0]) {
		return
	}
	c.dropPlaceholders()
	taken := c.names()
	free := func(e collectors.Entry) string {
		if taken[e.Name] {
			return fromHere(e.Config) + ":" + e.Name
		}
		return e.Name
	}
	if c.written == nil {
		c.written = map[string]*hosts.Server{}
	}
	for _, s := range other.Servers {
		if isPlaceholder(s) {
			continue
		}
		written := other.written[s.Name]
		s.Name = free(s.Entry)
		if written != nil {
			c.written[s.Name] = written
		}
		c.Servers = append(c.Servers, s)
	}
	for _, h := range other.Hosts {
		h.Name = free(h.Entry)
		c.Hosts = append(c.Hosts, h)
	}
	c.addTerms(other)
	c.waiting = append(c.waiting, other.waiting...)
	c.applyAdditions()
	c.markDuplicates()
}

// fromHere spells a path from the working directory, so that a name in the lock does not depend on how a config's path was typed.
func fromHere(path string) string {
	here, _ := os.Getwd() // Without it, the path stays as it is.
	if relative, err := filepath.Rel(here, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(filepath.Clean(path))
}

func (c *Config) addTerms(other *Config) {
	c.Policies = append(c.Policies, other.Policies...)
	c.PassEnv = append(c.PassEnv, other.PassEnv...)
	c.Files = append(c.Files, other.Files...)
	c.searches = append(c.searches, other.searches...)
	c.Incomplete = c.Incomplete || other.Incomplete
	c.includeIsUnread = c.includeIsUnread || other.includeIsUnread
	c.Params = overlaid(c.Params, other.Params)
	c.Sandbox = cmp.Or(other.Sandbox, c.Sandbox)
	if other.As != nil {
		c.As = other.As
	}
	c.Options.Require = append(c.Options.Require, other.Options.Require...)
	c.Options.Waivers = append(c.Options.Waivers, other.Options.Waivers...)
	c.Options.Severities = overlaid(c.Options.Severities, other.Options.Severities)
	c.Options.FailOn = cmp.Or(other.Options.FailOn, c.Options.FailOn)
}

func overlaid(under, over map[string]engine.Setting) map[string]engine.Setting {
	if under == nil {
		return maps.Clone(over)
	}
	maps.Copy(under, over)
	return under
}

// FolderOf returns the folder of the config in which one of Policies is written.
func (c *Config) FolderOf(policy engine.Setting) Folder {
	return Folder{Dir: filepath.Dir(policy.At.Source), Trusted: c.Folder.Trusted}
}

func (c *Config) names() map[string]bool {
	names := map[string]bool{}
	for _, s := range c.Servers {
		names[s.Name] = true
	}
	for _, h := range c.Hosts {
		names[h.Name] = true
	}
	return names
}

// markDuplicates fails a later entry of the same name, since the lock and waivers go by name.
// A disabled entry gives way to any other, and is only renamed.
func (c *Config) markDuplicates() {
	seen := map[string]schemas.Location{}
	claim := func(e *collectors.Entry, disabled bool) {
		if earlier, taken := seen[e.Name]; taken {
			if !disabled {
				e.Err = fmt.Errorf("%s: the name %q is also used at %s", e.Origin, e.Name, earlier)
			}
			e.Name += " (" + e.Origin.String() + ")"
		}
		seen[e.Name] = e.Origin
	}
	for i := range c.Servers {
		if !c.Servers[i].Disabled {
			claim(&c.Servers[i].Entry, false)
		}
	}
	for i := range c.Hosts {
		claim(&c.Hosts[i].Entry, false)
	}
	for i := range c.Servers {
		if c.Servers[i].Disabled {
			claim(&c.Servers[i].Entry, true)
		}
	}
}

// Passed returns what lets these references on a command line, each ${NAME}, stand for variables of mcppol's own.
func Passed(references []string) (*regexp.Regexp, func(string) (string, error)) {
	variables := hosts.Only(references)
	return variables.References(), variables.Resolver(schemas.Location{Source: "the command line"}, ".")
}
