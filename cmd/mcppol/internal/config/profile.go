package config

import (
	"embed"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/shlex"

	"mcppol.dev/mcppol/collectors"
)

//go:embed profiles/*.cue
var profiles embed.FS

// Profiles returns the names of the shipped host profiles.
func Profiles() (names []string) {
	entries, _ := profiles.ReadDir("profiles")
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".cue"))
	}
	return names
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Host returns the host that a profile or a command line describes.
func Host(folder Folder, profile, command string, env map[string]string, canaries []string) (host collectors.Host, err error) {
	switch {
	case (profile == "") == (command == ""):
		return host, errors.New("a host needs either a profile or a command")
	case profile != "":
		host, err = readProfile(folder, profile)
	default:
		if filepath.Separator == '\\' {
			command = strings.ReplaceAll(command, `\`, `/`)
		}
		if host.Command, err = shlex.Split(command); err != nil {
			err = fmt.Errorf("the host's command line: %w", err)
		}
		host.Guess = !strings.Contains(command, "{config}")
	}
	if i := slices.IndexFunc(canaries, func(name string) bool { return !variableName.MatchString(name) }); i >= 0 {
		name, _, _ := strings.Cut(canaries[i], "=")
		err = errors.Join(err, fmt.Errorf("the canary %q must be just the name of a variable: mcppol mints its value", name))
	}
	if host.Canaries = canaries; host.Env == nil {
		host.Env = map[string]string{}
	}
	maps.Copy(host.Env, env)
	return host, err
}

func readProfile(folder Folder, profile string) (collectors.Host, error) {
	path := "profiles/" + profile + ".cue"
	text, err := profiles.ReadFile(path)
	if filepath.Ext(profile) != "" {
		path = folder.Path(profile)
		text, err = folder.ReadText(path)
	} else if err != nil {
		err = fmt.Errorf("there is no host profile %q: use one of %s, or a .cue file", profile, strings.Join(Profiles(), ", "))
	}
	if err != nil {
		return collectors.Host{}, err
	}
	var written struct {
		Command, VersionArgs, Requests []string
		Files                          map[string]any
		Env                            map[string]string
		Stdin, Fix                     string
	}
	d, err := readData(path, text, "profile.cue")
	if err == nil {
		err = d.decode(d.value, "#Profile", &written)
	}
	return collectors.Host{
		Command: written.Command, Files: written.Files, Env: written.Env, Stdin: written.Stdin,
		VersionArgs: written.VersionArgs, Requests: written.Requests, Fix: written.Fix,
	}, err
}
