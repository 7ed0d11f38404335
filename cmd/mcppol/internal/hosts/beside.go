package hosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// besideFile is #Beside.
type besideFile struct {
	File     string
	Personal bool
	Settings []string
	ByName   map[string]string
}

// besideSetting is one key of such a file. If it lists servers, naming says how.
type besideSetting struct {
	name, naming string
	value        gjson.Result
}

// BesideReader reads a file of settings. One that is personal counts only if it is committed, and otherwise does not exist.
type BesideReader func(path string, isPersonal bool) ([]byte, error)

// PinBeside adds to a project's server the settings about it that its hosts keep in other files.
func (s *Server) PinBeside(read BesideReader) {
	f := s.file
	if f == nil {
		return
	}
	f.readBeside.Do(func() { f.beside, f.besideErr = f.settingsBeside(read) })
	if s.Err == nil {
		s.Err = f.besideErr
	}
	for _, setting := range f.beside {
		if value := setting.about(s.Name); value != nil {
			s.Launch.Settings = with(maps.Clone(s.Launch.Settings), setting.name, value)
		}
	}
}

var mayConcernServers = regexp.MustCompile(`(?i)mcp|"env"|autoApprove|\\u00`)

func (f *File) settingsBeside(read BesideReader) (settings []besideSetting, _ error) {
	if IsUsers(f.path) {
		return nil, nil
	}
	for _, r := range f.readers {
		for _, beside := range r.Beside {
			path := filepath.Join(f.project, beside.File)
			text, err := read(path, beside.Personal)
			if errors.Is(err, fs.ErrNotExist) || err == nil && (!mayConcernServers.Match(text) || isSameFile(path, f.path)) {
				continue
			}
			var doc document
			if err == nil {
				doc, err = parseJSON(path, text)
			}
			if err != nil {
				return nil, fmt.Errorf("%w; it has settings that decide how servers start", err)
			}
			settings = beside.collect(settings, nil, doc.root)
		}
	}
	return settings, nil
}

// collect takes a key with dots in it for nested ones, as editors do.
func (b besideFile) collect(settings []besideSetting, keys []string, value gjson.Result) []besideSetting {
	dotted := strings.Join(keys, ".")
	naming, isByName := b.ByName[dotted]
	if isByName || slices.ContainsFunc(b.Settings, func(glob string) bool { return matches(glob, dotted) }) {
		return append(settings, besideSetting{name: b.File + ":" + dotted, naming: naming, value: value})
	}
	if value.IsObject() && len(keys) < maxDepth {
		for key, inner := range value.ForEach {
			settings = b.collect(settings, append(slices.Clip(keys), key.Str), inner)
		}
	}
	return settings
}

var notInToolName = regexp.MustCompile(`[^\w-]`)

// about returns as much of a setting as concerns one server, or nil. So allowing another server, or a shell command, changes no approval.
func (s besideSetting) about(server string) json.RawMessage {
	if s.naming == "" {
		if value := compact(s.value); string(value) != "{}" {
			return value
		}
		return nil
	}
	id := strings.ReplaceAll(s.naming, "NAME", notInToolName.ReplaceAllString(server, "_")) + "__"
	var rules []string
	for _, rule := range s.value.Array() {
		start, _, isWild := strings.Cut(rule.Str, "*")
		if rule.Str == server || strings.HasPrefix(rule.Str+"__", id) || isWild && strings.HasPrefix(id, start) {
			rules = append(rules, rule.Str)
		}
	}
	if rules == nil {
		return nil
	}
	slices.Sort(rules)
	text, _ := json.Marshal(rules) // They are strings.
	return text
}
