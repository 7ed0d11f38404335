package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/collectors"
)

// Written returns the entry of a server that came from a host's config, or nil.
func (c *Config) Written(server string) *hosts.Server { return c.written[server] }

// Entry returns the server that a file has under a name, or nil.
func (c *Config) Entry(file, name string) *collectors.Server {
	i := slices.IndexFunc(c.Servers, func(s collectors.Server) bool {
		written := c.written[s.Name]
		return (written == nil && s.Name == name || written != nil && written.Name == name) && samePlace(s.Config) == samePlace(file)
	})
	if i < 0 {
		return nil
	}
	return &c.Servers[i]
}

// DiscoverFile adds the servers of one host's config, under the names that discovery would give them.
func (c *Config) DiscoverFile(file string, isUsers bool) {
	name := nameInHome(file)
	if !isUsers {
		name = filepath.ToSlash(relative(realFolder(c.Folder.Dir), filepath.Join(realFolder(filepath.Dir(file)), filepath.Base(file))))
	}
	c.discovering(func() {
		for _, path := range c.claim([]string{file}) {
			c.addDiscovered(name, path, Anywhere, Folder{Dir: filepath.Dir(path), Trusted: true})
		}
	})
}

// HostEntries returns what the hosts' files under a folder hold, but for those that a config there ignores, or else what the user's own files do.
func HostEntries(dir string, ofUser bool) (entries []*hosts.Server, _ error) {
	c := &Config{Folder: Folder{Dir: dir, Trusted: true}}
	if ofUser {
		c.discoverUser(true)
	} else {
		s := search{folder: c.Folder}
		for _, path := range DefaultsIn(dir, Exists) {
			own, err := Load(path, true)
			if err != nil {
				return nil, err
			}
			for _, wanted := range own.searches {
				s.ignore = wanted.ignore
			}
		}
		c.discoverProjects(s, dir)
	}
	for _, s := range c.Servers {
		// The home folder is no project, although its files have the same names.
		if entry := c.written[s.Name]; ofUser || !hosts.IsUsers(entry.Origin.Source) {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// Exists reports whether there is anything at a path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// AddMachine adds the policies and terms of the machine's config, if there is one. Where both set a term, the machine's holds.
func (c *Config) AddMachine(path string) error {
	if !Exists(path) {
		return nil
	}
	machine, err := Load(path, true)
	if err != nil {
		return err
	}
	if len(machine.Servers)+len(machine.Hosts)+len(machine.PassEnv)+len(machine.As) > 0 {
		return fmt.Errorf("%s: the machine's config may have no servers, hosts, passEnv or as", path)
	}
	machine.searches = nil
	c.Machine, machine.Policies = machine.Policies, nil
	c.MachineSandbox, machine.Sandbox = machine.Sandbox, ""
	c.addTerms(machine)
	return nil
}

// FilesWithCredentials returns the entries' envFiles, and the hosts' files in which a credential is written.
func (c *Config) FilesWithCredentials() []string {
	// A run about one server has not looked for the others.
	around := &Config{Folder: c.Folder, Files: slices.Clone(c.Files), searches: c.searches}
	around.DiscoverAround()
	return append(c.ownFilesWithCredentials(), around.ownFilesWithCredentials()...)
}

func (c *Config) ownFilesWithCredentials() (paths []string) {
	for _, s := range c.Servers {
		if file := s.Launch.EnvFile; file != "" {
			paths = append(paths, PathFrom(".", s.Dir, strings.TrimPrefix(file, "${workspaceFolder}/")))
		}
		if written := c.written[s.Name]; written != nil && !slices.Contains(paths, s.Config) && written.HoldsCredential() {
			paths = append(paths, s.Config)
		}
	}
	return paths
}
