package config

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"cuelang.org/go/cue"
	"golang.org/x/sync/errgroup"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
)

// readOwn reads mcppol's own config.
func (c *Config) readOwn(path string, text []byte) error {
	d, err := readData(path, text, "config.cue")
	if err != nil {
		return err
	}
	if err := d.check(d.value, "#Config"); err != nil {
		return err
	}
	if err := errors.Join(c.readTerms(d), c.readDefaults(d), c.readParams(d), c.readDiscover(d)); err != nil {
		return err
	}
	var failures []error
	var included []includedServer
	for _, v := range d.each("include") {
		servers, err := c.include(d.setting(v))
		included = append(included, servers...)
		failures = append(failures, err)
	}
	c.addServers(included, c.readServers(d))
	for name, v := range d.each("hosts") {
		c.addHost(d, name, v)
	}
	return errors.Join(failures...)
}

// readTerms reads what the fleet is judged on.
func (c *Config) readTerms(d *data) error {
	if failOn := d.setting(field(d.value, "failOn")); failOn.Value != "" {
		c.Options.FailOn = failOn
	}
	c.Options.Severities = map[string]engine.Setting{}
	for rule, v := range d.each("severity") {
		c.Options.Severities[rule] = d.setting(v)
	}
	for _, v := range d.each("require") {
		c.Options.Require = append(c.Options.Require, d.setting(v))
	}
	for _, v := range d.each("policies") {
		c.Policies = append(c.Policies, d.setting(v))
	}
	var failures []error
	for _, v := range d.each("waivers") {
		var waiver engine.Waiver
		failures = append(failures, d.decode(v, "#Waiver", &waiver))
		waiver.At = d.at(v)
		for name, member := range members(v) {
			if text, err := member.String(); err == nil && text == "" && slices.Contains([]string{"id", "server", "rule", "subject"}, name) {
				failures = append(failures, fmt.Errorf("%s: a waiver's `%s` is empty; leave it out if it is meant to match everything", d.at(member), name))
			}
		}
		c.Options.Waivers = append(c.Options.Waivers, waiver)
	}
	return errors.Join(failures...)
}

// readDefaults reads what holds for every server.
func (c *Config) readDefaults(d *data) error {
	for _, v := range d.each("passEnv") {
		name := d.setting(v)
		if !variableName.MatchString(name.Value) {
			return fmt.Errorf("%s: passEnv takes just the names of variables; give a value under a server's env", name.At)
		}
		c.PassEnv = append(c.PassEnv, name.Value)
	}
	as := field(d.value, "as")
	c.As = oneOrMany(as)
	if _, err := hosts.Views(c.As); err != nil {
		return fmt.Errorf("%s: %w", d.at(as), err)
	}
	needsLock, err := field(d.value, "lock").Bool()
	c.LockOptional = err == nil && !needsLock
	c.Sandbox, err = d.sandboxMode(field(d.value, "sandbox"))
	return err
}

func (c *Config) readParams(d *data) error {
	for name, v := range d.each("params") {
		text, err := d.exactJSON(v)
		if err != nil {
			return err
		}
		if c.Params == nil {
			c.Params = map[string]engine.Setting{}
		}
		c.Params[name] = engine.Setting{Value: text, At: d.at(v)}
	}
	return nil
}

// includedServer is an entry of a host's config, and that file's name as the include has it.
type includedServer struct {
	*hosts.Server
	file string
}

func (c *Config) include(file engine.Setting) ([]includedServer, error) {
	path := c.Folder.Path(file.Value)
	c.Files = append(c.Files, path)
	text, err := c.Folder.ReadText(path)
	if errors.Is(err, collectors.ErrUntrusted) {
		// It stands as one target that was not measured.
		entry := newEntry(file.Value, file.At, c.Folder.Dir, c.Folder, hosts.Own())
		c.Servers = append(c.Servers, collectors.Server{Entry: entry, Live: path})
		c.Incomplete, c.includeIsUnread = true, true
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.At, err)
	}
	servers, err := serversOfHost(path, text)
	if err != nil {
		return nil, err
	}
	if len(servers) == 0 {
		return nil, fmt.Errorf("%s: %s is not a host's config with servers in it", file.At, path)
	}
	included := make([]includedServer, len(servers))
	for i, s := range servers {
		included[i] = includedServer{Server: s, file: file.Value}
	}
	return included, nil
}

// serversOfHost returns the servers in a host's config, and none for a config of mcppol's.
func serversOfHost(path string, text []byte) ([]*hosts.Server, error) {
	if isCUEOrYAML(path) {
		return nil, nil
	}
	file, err := hosts.Parse(path, text)
	if err != nil {
		return nil, err
	}
	if isOwn(path, file.JSON()) {
		return nil, nil
	}
	return file.Servers()
}

func (c *Config) readServers(d *data) []*ownEntry {
	var entries []*ownEntry
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for name, v := range d.each("servers") {
		e := &ownEntry{name: name, origin: d.at(v), folder: c.Folder}
		entries = append(entries, e)
		// Checking a large fleet's entries takes as long as judging a good part of it.
		group.Go(func() error {
			e.err = e.decode(d, v)
			return nil
		})
	}
	_ = group.Wait() // Each entry keeps its own error.
	return entries
}

// addServers adds the included servers and the config's own. A team's hosts often have a server in
// common, so a later file's is called FILE:SERVER. An entry that says it is off is the last to get a name.
func (c *Config) addServers(included []includedServer, own []*ownEntry) {
	fileOf := map[string]string{}
	addIncluded := func(s includedServer) {
		name := s.Name
		if file, taken := fileOf[name]; taken && file != s.file {
			name = s.file + ":" + name
		}
		fileOf[name] = s.file
		c.addWritten(name, s.Server, c.Folder)
	}
	for _, s := range included {
		if !s.Marked {
			addIncluded(s)
		}
	}
	for _, e := range own {
		if e.isAddition() {
			c.waiting = append(c.waiting, e)
			continue
		}
		fileOf[e.name] = e.origin.Source
		c.Servers = append(c.Servers, e.server(c))
	}
	for _, s := range included {
		if s.Marked {
			addIncluded(s)
		}
	}
	c.applyAdditions()
}

// oneOrMany returns a string as a list of one, or a list's strings.
func oneOrMany(v cue.Value) []string {
	if text, err := v.String(); err == nil {
		return []string{text}
	}
	var texts []string
	for _, element := range members(v) {
		text, _ := element.String() // The schema allows nothing else.
		texts = append(texts, text)
	}
	return texts
}

func (d *data) sandboxMode(v cue.Value) (string, error) {
	if !v.Exists() {
		return "", nil
	}
	if on, err := v.Bool(); err == nil {
		return map[bool]string{true: collectors.SandboxOn, false: collectors.SandboxOff}[on], nil
	}
	mode, _ := v.String()
	if mode == "" || !slices.Contains(collectors.SandboxModes, mode) {
		return "", fmt.Errorf(`%s: sandbox must be "on", "offline" or "off", or be left out`, d.at(v))
	}
	return mode, nil
}
