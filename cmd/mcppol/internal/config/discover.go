package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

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
	c.discovering(func() {
		if scope == "project" {
			c.discoverProjects(search{folder: Folder{Dir: ".", Trusted: trusted}, isAskedFor: true}, ".")
		} else {
			c.discoverUser(trusted)
		}
	})
	return nil
}

// search is a folder in which to find the hosts' files.
type search struct {
	folder Folder
	// ignore holds globs, which start from the folder.
	ignore []string
	// isAskedFor marks one that --discover names.
	isAskedFor bool
}

func (c *Config) readDiscover(d *data) error {
	setting := field(d.value, "discover")
	if wanted, err := setting.Bool(); err == nil && !wanted {
		return nil
	}
	s := search{folder: c.Folder}
	for _, v := range members(field(setting, "ignore")) {
		glob := d.setting(v)
		if glob.Value == "" || !doublestar.ValidatePattern(glob.Value) {
			return fmt.Errorf(`%s: %q is not a glob such as "examples/**"`, glob.At, glob.Value)
		}
		s.ignore = append(s.ignore, path.Clean(strings.TrimPrefix(glob.Value, "/")))
	}
	c.searches = append(c.searches, s)
	return nil
}

// ignores reports whether a glob matches a file, or a folder that holds it.
func (s search) ignores(file string) bool {
	inside := relative(s.folder.Dir, file)
	return slices.ContainsFunc(s.ignore, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, filepath.ToSlash(inside)) || doublestar.MatchUnvalidated(glob+"/**", filepath.ToSlash(inside))
	})
}

// DiscoverAround adds the servers of the hosts' files under the folder of each config of mcppol's own, as far as that allows it.
func (c *Config) DiscoverAround() {
	if len(c.searches) == 0 {
		return
	}
	c.discovering(func() {
		for _, s := range c.searches {
			c.discoverProjects(s, c.Folder.Dir)
		}
	})
}

// discovering marks the servers that find adds.
func (c *Config) discovering(find func()) {
	c.dropPlaceholders()
	first := len(c.Servers)
	find()
	for i := first; i < len(c.Servers); i++ {
		c.Servers[i].Discovered = true
	}
	c.applyAdditions()
	c.markDuplicates()
}

// discoverProjects names each file by its path from root.
func (c *Config) discoverProjects(s search, root string) {
	nameOf := func(file string) string {
		name, err := filepath.Rel(realFolder(root), filepath.Join(realFolder(s.folder.Dir), relative(s.folder.Dir, file)))
		if err != nil {
			name = file
		}
		return filepath.ToSlash(name)
	}
	var files, strangers []string
	failures := hosts.Walk(s.folder.Dir, func(dir string, entries []fs.DirEntry) {
		files = append(files, hosts.ProjectFiles(dir, entries)...)
		strangers = append(strangers, hosts.Strangers(s.folder.Dir, dir, entries)...)
	})
	// What the user cannot list, their host cannot either. Only a run that was told to look at everything minds.
	for _, dir := range slices.Sorted(maps.Keys(failures)) {
		if !s.ignores(dir) && (s.isAskedFor || !errors.Is(failures[dir], fs.ErrPermission)) {
			c.addUnreadable(nameOf(dir), dir, s.folder, failures[dir])
		}
	}
	for _, file := range c.claim(slices.DeleteFunc(files, s.ignores)) {
		c.addDiscovered(nameOf(file), file, s.folder, s.folder)
	}
	for _, file := range c.claim(slices.DeleteFunc(strangers, s.ignores)) {
		c.Strangers = append(c.Strangers, nameOf(file))
		if isCUEOrYAML(file) || strings.EqualFold(filepath.Ext(file), ".md") {
			c.addUnreadable(nameOf(file), file, s.folder, fmt.Errorf("%s is in YAML, and no host's that mcppol knows", file))
		} else {
			c.addDiscovered(nameOf(file), file, s.folder, s.folder)
		}
	}
}

// relative returns the path of a file that a walk of a folder has found, from that folder.
func relative(folder, file string) string {
	inside, _ := filepath.Rel(folder, file) // Both are relative, or neither is.
	return inside
}

func (c *Config) discoverUser(trusted bool) {
	for _, path := range c.claim(hosts.UserFiles()) {
		// The user asked for these files, which is not yet trust in what they say.
		c.addDiscovered(nameInHome(path), path, Anywhere, Folder{Dir: filepath.Dir(path), Trusted: trusted})
	}
}

func nameInHome(path string) string {
	home, _ := os.UserHomeDir() // Without one, every file goes by its whole path.
	if inHome, err := filepath.Rel(home, path); err == nil && filepath.IsLocal(inHome) {
		path = filepath.Join("~", inHome)
	}
	return filepath.ToSlash(path)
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
		// A plugin's manifest may name a file that is discovered in its own right.
		if s.Origin.Source != path && hosts.IsKnown(s.Origin.Source) {
			continue
		}
		if s.Origin.Source != path {
			c.claim([]string{s.Origin.Source})
		}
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
		} else if _, err := os.Stat(path); err != nil {
			path = c.Folder.Path(path)
		}
		if !found || !hosts.IsKnown(path) || read()[samePlace(path)] {
			return false
		}
		_, err := os.Stat(path)
		return err == nil
	}
}

// HostConfigsIn returns the hosts' configs with servers in them that the project in a folder has, by their paths from there.
func HostConfigsIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // Discovery reports a folder that cannot be listed.
	var found []string
	for _, path := range hosts.ProjectFiles(dir, entries) {
		var c Config
		here := Folder{Dir: dir}
		c.addDiscovered(path, path, here, here)
		if len(c.Servers) > 0 && !c.Incomplete && !hosts.IsUsers(path) {
			found = append(found, filepath.ToSlash(relative(dir, path)))
		}
	}
	return found
}
