package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/schemas"
)

// Discover adds the servers of every host's config in a scope that the config does not already name or include.
// The scope is "project" for those under the working directory, or "user" for those of the user and the machine.
// A file or folder that cannot be read stands as one server with an error.
func (c *Config) Discover(scope string, trusted bool) error {
	if scope != "project" && scope != "user" {
		return fmt.Errorf(`cannot discover %q: use "project" or "user"`, scope)
	}
	c.dropPlaceholders()
	first := len(c.Servers)
	if scope == "project" {
		c.discoverProjects(trusted)
	} else {
		c.discoverUser(trusted)
	}
	for i := first; i < len(c.Servers); i++ {
		c.Servers[i].Discovered = true
	}
	c.applyAdditions()
	c.markDuplicates()
	return nil
}

func (c *Config) discoverProjects(trusted bool) {
	folder := Folder{Dir: ".", Trusted: trusted}
	var files []string
	failures := hosts.Walk(".", func(dir string, entries []fs.DirEntry) {
		files = append(files, hosts.ProjectFiles(dir, entries)...)
	})
	for _, dir := range slices.Sorted(maps.Keys(failures)) {
		c.addUnreadable(filepath.ToSlash(dir), dir, folder, failures[dir])
	}
	for _, path := range c.claim(files) {
		c.addDiscovered(filepath.ToSlash(path), path, folder, folder)
	}
}

func (c *Config) discoverUser(trusted bool) {
	home, _ := os.UserHomeDir() // Without one, every file goes by its whole path.
	for _, path := range c.claim(hosts.UserFiles()) {
		name := path
		if inHome, err := filepath.Rel(home, path); err == nil && filepath.IsLocal(inHome) {
			name = filepath.Join("~", inHome)
		}
		// The user asked for these files, which is not yet trust in what they say.
		c.addDiscovered(filepath.ToSlash(name), path, Anywhere, Folder{Dir: filepath.Dir(path), Trusted: trusted})
	}
}

func (c *Config) placesRead() map[string]bool {
	read := map[string]bool{}
	for _, path := range c.Files {
		read[samePlace(path)] = true
	}
	return read
}

// claim returns the files that have not been read, and notes them as read.
func (c *Config) claim(files []string) []string {
	read := c.placesRead()
	var unread []string
	for _, path := range files {
		if place := samePlace(path); !read[place] {
			read[place] = true
			unread = append(unread, path)
		}
	}
	c.Files = append(c.Files, unread...)
	return unread
}

// samePlace spells a path so that two spellings of it compare equal. Links in the last two segments
// are not followed: those say which host reads the file, and another host may read it differently.
func samePlace(path string) string {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	folder := filepath.Dir(absolute)
	kept := filepath.Base(absolute)
	if hosts.IsKnown(path) && filepath.Base(folder)[0] == '.' {
		kept = filepath.Join(filepath.Base(folder), kept)
		folder = filepath.Dir(folder)
	}
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return absolute
	}
	return filepath.Join(resolved, kept)
}

// mayHoldServers matches the text of any settings that have servers, whose keys may be escaped.
var mayHoldServers = regexp.MustCompile(`(?i)mcp|servers|\\u00|\\x[0-9]|"(command|url)"`)

// addDiscovered reads a file through one folder, and gives its servers the other.
func (c *Config) addDiscovered(name, path string, source, folder Folder) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return
	}
	if err == nil && !info.Mode().IsRegular() {
		// Reading a pipe would wait for ever. A link to the null device is how some people blank a config.
		if null, err := os.Stat(os.DevNull); err != nil || !os.SameFile(info, null) {
			c.addUnreadable(name, path, folder, fmt.Errorf("%s is not a plain file", path))
		}
		return
	}
	text, err := source.ReadText(path)
	if err != nil {
		c.addUnreadable(name, path, folder, err)
		return
	}
	servers, err := serversOfHost(path, text)
	// Most settings files hold no servers, and their faults are not mcppol's business.
	if err != nil && mayHoldServers.Match(text) {
		c.addUnreadable(name, path, folder, err)
	}
	for _, s := range servers {
		c.addWritten(name+":"+s.Name, s, folder)
	}
}

func (c *Config) addUnreadable(name, path string, folder Folder, cause error) {
	c.Incomplete = true
	s := &hosts.Server{
		Origin: schemas.Location{Source: path, Line: 1},
		Dir:    folder.Dir,
		Err:    fmt.Errorf("%w; it may hold servers, and %w", cause, hosts.ErrUnread),
	}
	c.addWritten(name, s, folder)
}

// LeftUndiscovered returns a test of whether a name is FILE:SERVER for a host's config that exists and was not read.
// Only a run that discovers the file can tell whether it still has that server.
func (c *Config) LeftUndiscovered() func(name string) bool {
	read := sync.OnceValue(c.placesRead)
	home, _ := os.UserHomeDir() // Without one, no name begins with ~.
	return func(name string) bool {
		volume := filepath.VolumeName(name)
		file, _, found := strings.Cut(name[len(volume):], ":")
		path := volume + file
		if inHome, is := strings.CutPrefix(path, "~/"); is {
			path = filepath.Join(home, inHome)
		}
		if !found || !hosts.IsKnown(path) || read()[samePlace(path)] {
			return false
		}
		_, err := os.Stat(path)
		return err == nil
	}
}

// HostConfigsHere returns the hosts' configs with servers in them that the project in the working directory has.
func HostConfigsHere() []string {
	entries, _ := os.ReadDir(".") // It is only for a hint.
	var found []string
	for _, path := range hosts.ProjectFiles(".", entries) {
		var c Config
		here := Folder{Dir: "."}
		c.addDiscovered(path, path, here, here)
		if len(c.Servers) > 0 {
			found = append(found, filepath.ToSlash(path))
		}
	}
	return found
}
