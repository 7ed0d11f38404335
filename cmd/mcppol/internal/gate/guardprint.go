package gate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/schemas"
)

// GuardEntries returns a host's config in which each of the run's servers is reached through a guard, and notes on what it left out.
// An entry of that host's own is wrapped as `install` would, if inPlace. Any other runs the command, which is the guard's whole command line but for --name.
func (r *Run) GuardEntries(host string, command []string, inPlace bool) (config []byte, notes []string, _ error) {
	entries, wrapped := map[string]schemas.Launch{}, map[string]json.RawMessage{}
	for _, m := range r.fleet.chosen() {
		switch {
		case m.server == nil:
			continue
		case m.server.Disabled:
			notes = append(notes, m.name+" is left out, as it is disabled")
			continue
		case m.server.Skip != nil:
			notes = append(notes, m.name+" is left out, as it is skipped until "+m.server.Skip.Expires)
			continue
		case m.server.Err == nil && m.server.Launch.Command == "" && m.server.Launch.URL == "":
			notes = append(notes, m.name+" is left out, as it has neither a command nor a URL")
			continue
		}
		if err := checkGuardable(m); err != nil {
			return nil, nil, err
		}
		if written := r.config.Written(m.name); written != nil && inPlace {
			entry, err := written.WrappedFor(host)
			if entry != nil && len(r.collector.Describe(*m.server).Facts().Server.Launch.Masked) > 0 {
				err = errors.New("it holds a credential; `mcppol install` edits it in place")
			}
			if err != nil {
				notes = append(notes, fmt.Sprintf("%s is left out, as %v", m.name, err))
				continue
			}
			if entry != nil {
				wrapped[written.Name] = entry
				continue
			}
		}
		if settings := hostSettings(m.server.Launch); len(settings) > 0 {
			notes = append(notes, m.name+" also has "+strings.Join(settings, ", ")+", which only its host acts on; copy that into the new entry")
		}
		env := variablesOf(host, m.server)
		if left := hosts.DropUnwritable(host, env); len(left) > 0 {
			notes = append(notes, m.name+" refers to "+strings.Join(left, ", ")+", which this host's config cannot pass on; set that in the new entry's env")
		}
		entries[m.name] = schemas.Launch{
			Command: command[0],
			Args:    slices.Concat(command[1:], []string{"--name", m.name}),
			Env:     env,
		}
	}
	if len(entries)+len(wrapped) == 0 {
		return nil, notes, errors.New("there is no server to guard")
	}
	config, err := hosts.Write(host, entries, wrapped)
	if err != nil {
		return nil, nil, fmt.Errorf("--print %s: %w", host, err)
	}
	return config, notes, nil
}

// hostSettings names the members of an entry that do not say how to reach the server, such as a list of tools to hide.
func hostSettings(l schemas.Launch) []string {
	reaches := regexp.MustCompile(`(?i)^(type|transport|command|args|cwd)$|url|env|header`)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.Fields)), reaches.MatchString)
}

// variablesOf returns the variables that a host must hand to a server's guard, so that it can resolve the entry's references.
func variablesOf(host string, s *collectors.Server) map[string]string {
	env := map[string]string{}
	for _, name := range s.PassEnv {
		hosts.PassOn(host, "${"+name+"}", env)
	}
	if s.References == nil {
		return env
	}
	l, in := s.Launch, s.SignIn
	texts := slices.Concat(
		[]string{l.Command, l.EnvFile, l.Dir, l.URL, s.Declared}, l.Args,
		slices.Sorted(maps.Values(l.Env)), slices.Sorted(maps.Values(l.Headers)),
		[]string{in.ClientID, in.ClientSecret, in.PrivateKey, in.Issuer, in.ClientCert, in.ClientKey, in.Redirect, in.Resource},
		in.Scopes, slices.Sorted(maps.Values(in.Params)),
	)
	for _, text := range texts {
		for _, reference := range s.References.FindAllString(text, -1) {
			hosts.PassOn(host, reference, env)
		}
	}
	return env
}

// runsGuard reports whether a launch is `mcppol guard`, directly or through a shell or another wrapper.
func runsGuard(l schemas.Launch) bool {
	if !slices.ContainsFunc(l.Args, func(arg string) bool { return strings.Contains(arg, "guard") }) {
		return false
	}
	names := "mcppol"
	if own, err := os.Executable(); err == nil {
		names += "|" + regexp.QuoteMeta(strings.ToValidUTF8(filepath.Base(own), "?"))
	}
	guardLine := regexp.MustCompile(`(^|[\s/\\"'])(` + names + `)(\.exe)?["']?\s+(--log-level[\s=]\S+\s+)?guard(\s|$)`)
	return guardLine.MatchString(l.Command + " " + strings.Join(l.Args, " "))
}
