package hosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

// ErrUnread marks servers that are, or may be, somewhere that mcppol does not read.
var ErrUnread = errors.New("it is not judged")

// maxDepth is how deep in a config servers are looked for.
const maxDepth = 16

// File is a config in JSON or TOML, which may be a host's.
type File struct {
	path    string
	isTOML  bool
	doc     document
	readers []reader
	project string
	// isLinked marks one that a plugin's manifest names, and that has its readers from there.
	isLinked bool

	readBeside sync.Once
	beside     []besideSetting
	besideErr  error
}

// Parse parses the text of the config at path.
func Parse(path string, text []byte) (*File, error) {
	f := &File{path: path, isTOML: strings.EqualFold(filepath.Ext(path), ".toml")}
	var err error
	switch {
	case f.isTOML:
		f.doc, err = parseTOML(path, text)
	case f.isAgent():
		f.doc, err = parseAgent(path, text)
	default:
		f.doc, err = parseJSON(path, text)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) isAgent() bool {
	return strings.EqualFold(filepath.Ext(f.path), ".md") && IsKnown(f.path)
}

// JSON returns the file's content.
func (f *File) JSON() gjson.Result { return f.doc.root }

// IsKnown reports whether some host reads a config at this path.
func IsKnown(path string) bool {
	readers, _ := recognise(path)
	return len(readers) > 0
}

// Servers returns every server in the file, as its hosts read it. A bad entry is kept, with its error.
func (f *File) Servers() ([]*Server, error) {
	if !f.doc.root.IsObject() {
		return nil, fmt.Errorf("%s:1: is the wrong kind of file: expected a JSON object", f.path)
	}
	if !f.isLinked {
		f.readers, f.project = recognise(f.path)
	}
	s := &search{
		File:     f,
		places:   placesOf(f.readers, f.doc, f.isTOML),
		settings: map[string]map[string]json.RawMessage{},
		inputs:   map[string][]gjson.Result{},
	}
	if err := s.visit(nil, f.doc.root); err != nil {
		return nil, err
	}
	for _, server := range s.servers {
		if server.file == f {
			s.pinSettings(server)
		}
	}
	return s.servers, nil
}

// search is one pass over a file.
type search struct {
	*File
	places  []*place
	servers []*Server
	// settings holds the file's settings by project, and under "" those of the whole file.
	settings map[string]map[string]json.RawMessage
	inputs   map[string][]gjson.Result
}

func (s *search) placeAt(keys []string) *place {
	for _, p := range s.places {
		if len(p.keys) == len(keys) && p.begins(keys) {
			return p
		}
	}
	return nil
}

func (s *search) at(keys []string, value gjson.Result) schemas.Location {
	return schemas.Location{Source: s.path, Line: s.doc.line(keys, value)}
}

func (s *search) visit(keys []string, value gjson.Result) error {
	if value.Type == gjson.String && isDottedServer(keys) {
		s.addStray(keys, value)
		return nil
	}
	p := s.placeAt(keys)
	if p == nil || p.role == holdsInputs && !value.IsArray() {
		return s.visitUnread(keys, value)
	}
	switch p.role {
	case holdsServers:
		if len(p.readers) > 0 && p.readers[0].kind.Links && !value.IsObject() {
			return s.visitLinks(p, keys, value)
		}
		return s.visitSection(p, keys, value)
	case holdsCommandLine:
		s.addCommandLine(p, keys, value)
	case holdsInputs:
		for _, input := range value.Array() {
			id := input.Get("id").String()
			s.inputs[id] = append(s.inputs[id], input)
		}
	case holdsSetting:
		project := p.project(keys)
		if s.settings[project] == nil {
			s.settings[project] = map[string]json.RawMessage{}
		}
		s.settings[project][p.dotted(keys)] = compact(value)
		// A list there holds rules that match servers, and no servers.
		if value.IsObject() {
			return s.visitUnread(keys, value)
		}
	}
	return nil
}

func (s *search) visitSection(p *place, keys []string, section gjson.Result) error {
	// A host's own section holds nothing but servers. The top of a file, or another host's key, may hold anything.
	onlyServers := len(keys) > 0 && (len(p.readers) > 0 || len(s.readers) == 0)
	switch {
	case section.Type == gjson.Null:
		return nil
	case !section.IsObject() && onlyServers:
		return fmt.Errorf("%s: %q must be an object that holds servers by name", s.at(keys, section), p.dotted(keys))
	case !section.IsObject():
		return s.visitUnread(keys, section)
	}
	dialect := s.dialectOf(p, section)
	for name, entry := range section.ForEach {
		entryKeys := append(slices.Clip(keys), name.Str)
		if s.isEntry(p, entryKeys, entry, onlyServers) {
			server := dialect.readWrapped(name.Str, s.at(entryKeys, entry), entry)
			server.keys = entryKeys
			s.add(server, p.project(keys))
			continue
		}
		if err := s.visit(entryKeys, entry); err != nil {
			return err
		}
	}
	return nil
}

// isEntry tells a server from the other things in a section. One host's "mcp" holds servers, of
// which one may be called "servers", and other hosts keep their "servers" and settings there.
func (s *search) isEntry(section *place, keys []string, value gjson.Result, onlyServers bool) bool {
	other := s.placeAt(keys)
	if other != nil && other.role == holdsServers && len(other.readers) > len(section.readers) {
		return false
	}
	if looksLikeServer(value) || member(value, "type").Type == gjson.String {
		return true
	}
	return onlyServers && other == nil
}

func (s *search) addCommandLine(p *place, keys []string, line gjson.Result) {
	if line.Type == gjson.Null || line.Raw == `""` {
		return
	}
	dialect := s.dialectOf(p, gjson.Result{})
	s.add(dialect.readCommandLine(p.server, s.at(keys, line), p.dotted(keys), line), "")
}

func (s *search) add(server *Server, project string) {
	server.Dir, server.file = s.project, s.File
	if project != "" {
		server.Name = project + ":" + server.Name
		server.Dir, server.project = project, project
	}
	if server.wrapper != nil {
		if server.Guarded = server.wrapper.isFor(s.wrapperFor(server)); !server.Guarded {
			server.Err = fmt.Errorf("%s: server %q %w", server.Origin, server.Name, ErrMiswrapped)
		}
	}
	s.servers = append(s.servers, server)
}

// visitUnread looks through a part of the file that holds no servers for any host.
func (s *search) visitUnread(keys []string, value gjson.Result) error {
	if value.Type != gjson.JSON || len(keys) >= maxDepth {
		return nil
	}
	if len(keys) > 0 && s.isStray(keys, value) {
		s.addStray(keys, value)
		return nil
	}
	for key, inner := range value.ForEach {
		name := key.Str
		if value.IsArray() {
			name = strconv.Itoa(int(key.Num))
		}
		if err := s.visit(append(slices.Clip(keys), name), inner); err != nil {
			return err
		}
	}
	return nil
}

var (
	// A key with a slash is a path, which may have any word in it.
	aboutMCP     = regexp.MustCompile(`(?i)^[^/\\]*(mcp|context.?servers)[^/\\]*$`)
	aboutServers = regexp.MustCompile(`(?i)^[a-z_-]*servers$`)
)

var dottedServer = regexp.MustCompile(`(?i)mcp\.?servers\..+\.(command|url)$`)

// isDottedServer reports whether keys spell a server's command or URL with dots, as in "mcp.servers.a.command".
// An editor's settings may be written so.
func isDottedServer(keys []string) bool {
	return len(keys) > 0 && strings.Contains(keys[len(keys)-1], ".") && dottedServer.MatchString(strings.Join(keys, "."))
}

// isStray reports whether a value is an MCP server. A host's general settings
// also name commands and URLs, for hooks, formatters and the like, so there the keys must say so.
func (s *search) isStray(keys []string, value gjson.Result) bool {
	if !looksLikeServer(value) {
		return false
	}
	if aboutMCP.MatchString(filepath.Base(s.path)) || slices.ContainsFunc(keys, aboutMCP.MatchString) {
		return true
	}
	return len(keys) > 1 && aboutServers.MatchString(keys[len(keys)-2]) && member(value, "command").Exists()
}

func (s *search) addStray(keys []string, entry gjson.Result) {
	name := strings.Join(keys, ".")
	origin := s.at(keys, entry)
	server := dialect{spellings: []spelling{anySpelling()}, unsure: true, variables: Own()}.read(name, origin, entry)
	server.Disabled, server.Marked = false, false
	server.Err = fmt.Errorf("%s: %q looks like a server, in a part of the file that mcppol does not read, so %w; move it, remove it or skip it",
		origin, name, ErrUnread)
	s.add(server, "")
}

// pinSettings gives a server the settings of its file and its project, and the inputs that it refers to.
func (s *search) pinSettings(server *Server) {
	settings := map[string]json.RawMessage{}
	maps.Copy(settings, s.settings[""])
	for name, value := range s.settings[server.project] {
		// A project's lists name its servers, and the host rewrites them whenever the user turns any of those on or off.
		if list := gjson.ParseBytes(value); server.project != "" && list.IsArray() {
			value = besideSetting{naming: "NAME", value: list}.about(strings.TrimPrefix(server.Name, server.project+":"))
		}
		if value != nil {
			settings[name] = value
		}
	}
	// An input may refer to another.
	for waiting := []gjson.Result{server.entry}; len(waiting) > 0 && len(s.inputs) > 0; waiting = waiting[1:] {
		for _, id := range server.Variables.inputsIn(string(compact(waiting[0]))) {
			for i, input := range s.inputs[id] {
				name := "inputs." + id
				if i > 0 {
					name += "." + strconv.Itoa(i+1)
				}
				if _, pinned := settings[name]; pinned {
					break
				}
				settings[name] = compact(input)
				waiting = append(waiting, input)
			}
		}
	}
	if len(settings) > 0 {
		server.Launch.Settings = settings
	}
}
