package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strings"

	"cuelang.org/go/cue"
	"github.com/google/shlex"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/collectors"
)

// Profiles returns the names of the shipped host profiles.
func Profiles() []string { return hosts.ProfileNames() }

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Host returns the host that a profile or a command line describes.
func Host(folder Folder, profile, command string, env map[string]string, canaries []string) (collectors.Host, error) {
	var host collectors.Host
	var err error
	switch {
	case (profile == "") == (command == ""):
		return host, errors.New("a host needs either a profile or a command")
	case profile != "":
		host, err = hostOfProfile(folder, profile)
	default:
		host, err = hostOfCommand(command)
	}
	if err != nil {
		return host, err
	}
	for _, canary := range canaries {
		if !variableName.MatchString(canary) {
			name, _, _ := strings.Cut(canary, "=")
			return host, fmt.Errorf("the canary %q must be just the name of a variable: mcppol mints its value", name)
		}
	}
	host.Canaries = canaries
	// A shipped profile's map is shared.
	merged := map[string]string{}
	maps.Copy(merged, host.Env)
	maps.Copy(merged, env)
	host.Env = merged
	return host, nil
}

func hostOfCommand(command string) (collectors.Host, error) {
	if filepath.Separator == '\\' {
		command = strings.ReplaceAll(command, `\`, `/`)
	}
	words, err := shlex.Split(command)
	if err != nil {
		return collectors.Host{}, fmt.Errorf("the host's command line: %w", err)
	}
	return collectors.Host{Command: words, Guess: !strings.Contains(command, "{config}")}, nil
}

func hostOfProfile(folder Folder, name string) (collectors.Host, error) {
	profile, err := readProfile(folder, name)
	return collectors.Host{
		Command:     profile.Command,
		Files:       profile.Files,
		Env:         profile.Env,
		Stdin:       profile.Stdin,
		VersionArgs: profile.VersionArgs,
		Requests:    profile.Requests,
		Fix:         profile.Fix,
	}, err
}

func isProfileFile(name string) bool { return filepath.Ext(name) != "" }

func readProfile(folder Folder, name string) (hosts.Profile, error) {
	if !isProfileFile(name) {
		profile, found := hosts.ProfileOf(name)
		if !found {
			return profile, fmt.Errorf("there is no host profile %q: use one of %s, or a .cue file", name, strings.Join(Profiles(), ", "))
		}
		return profile, nil
	}
	var profile hosts.Profile
	path := folder.Path(name)
	text, err := folder.ReadText(path)
	if err != nil {
		return profile, err
	}
	d, err := readData(path, text, "profile.cue")
	if err != nil {
		return profile, err
	}
	err = d.decode(d.value, "#Profile", &profile)
	return profile, err
}

// addHost adds an entry under "hosts".
func (c *Config) addHost(d *data, name string, v cue.Value) {
	host, err := c.decodeHost(d, v)
	host.Entry = newEntry(name, d.at(v), c.Folder.Dir, c.Folder, hosts.Own())
	host.Err = err
	host.Unconfined = host.Unconfined || c.Sandbox == collectors.SandboxOff
	c.Hosts = append(c.Hosts, host)
}

func (c *Config) decodeHost(d *data, v cue.Value) (collectors.Host, error) {
	var written struct {
		Profile, Command string
		Canaries         []string
	}
	if err := d.decode(v, "#HostEntry", &written); err != nil {
		return collectors.Host{}, err
	}
	env, err := d.environment(field(v, "env"))
	if err != nil {
		return collectors.Host{}, err
	}
	if isProfileFile(written.Profile) {
		c.Files = append(c.Files, c.Folder.Path(written.Profile))
	}
	host, err := Host(c.Folder, written.Profile, written.Command, env, written.Canaries)
	if errors.Is(err, collectors.ErrUntrusted) {
		// The host will not be started, and this is what the report says in place of its command.
		return collectors.Host{Command: []string{"the profile " + written.Profile}}, nil
	}
	if err != nil {
		return host, fmt.Errorf("%s: %w", d.at(v), err)
	}
	// A shipped profile starts only what the user has installed.
	host.Unconfined = written.Command == "" && !isProfileFile(written.Profile) && len(env) == 0
	return host, nil
}
