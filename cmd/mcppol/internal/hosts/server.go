package hosts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/shlex"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// Server is one entry of a host's config.
type Server struct {
	Name   string
	Origin schemas.Location
	// Dir is the folder of its project.
	Dir       string
	Launch    schemas.Launch
	Variables Variables
	// Views are the hosts that read the entry, the chief one first. It is nil if no host is known.
	Views []collectors.View
	// Hosts are the titles of all that read it.
	Hosts []string
	// Relisted is set once a config's "as" has chosen the views in place of those hosts.
	Relisted bool
	// Marked is set if the entry says that it is off, and Disabled if no host that reads it would start it.
	Marked, Disabled bool
	// Guarded is set if the entry has its own guard in front. All else is then about the entry that it wraps.
	Guarded bool
	Err     error

	file  *File
	entry gjson.Result
	// keys lead to the entry, and spelling is its chief host's. Both are zero for a server that is written in some other way.
	keys     []string
	spelling spelling
	// wrapper is nil unless the entry is wrapped, and wrapped is then as it is written.
	wrapper *wrapper
	wrapped gjson.Result
	// project is set for an entry in one project's part of a file.
	project string
}

// read reads an entry as each host of the dialect does.
func (d dialect) read(name string, origin schemas.Location, entry gjson.Result) *Server {
	s := &Server{Name: name, Origin: origin, Variables: d.variables, Hosts: d.titles, Marked: anySpelling().isOff(entry), entry: entry}
	var readings []*reading
	var starters []int
	for i, spelt := range d.spellings {
		r := readEntry(spelt, entry, d.unsure)
		r.referToNamedVariables(&s.Variables)
		readings = append(readings, r)
		s.Launch = filledFrom(s.Launch, r.launch)
		if !spelt.isOff(entry) {
			starters = append(starters, i)
		}
	}
	s.pinFields()
	if len(starters) == 0 {
		s.Disabled = true
		return s
	}
	if problem := d.problemOf(readings, starters); problem != "" {
		s.Err = fmt.Errorf("%s: server %q %s", origin, name, problem)
		return s
	}
	if name == "" {
		s.Err = fmt.Errorf(`%s: server "" needs a name`, origin)
	}
	s.Views = d.viewsOf(s.Launch, readings, starters)
	return s
}

// readCommandLine reads a setting that is one server's command line.
func (d dialect) readCommandLine(name string, origin schemas.Location, setting string, line gjson.Result) *Server {
	s := &Server{Name: name, Origin: origin, Variables: d.variables}
	s.Launch.Fields = map[string]json.RawMessage{setting: compact(line)}
	words, err := shlex.Split(line.Str)
	if err != nil || len(words) == 0 {
		s.Err = fmt.Errorf("%s: %s needs a command line whose quotes are closed", origin, setting)
		return s
	}
	s.Launch.Command, s.Launch.Args = words[0], words[1:]
	if len(d.views) > 0 {
		s.Views = []collectors.View{d.views[0]}
	}
	return s
}

// filledFrom returns a launch whose missing parts are taken from a later host's reading of the same server.
func filledFrom(l, later schemas.Launch) schemas.Launch {
	if l.Command == "" && l.URL == "" {
		return later
	}
	if !sameServer(l, later) {
		return l
	}
	l.EnvFile = cmp.Or(l.EnvFile, later.EnvFile)
	l.Dir = cmp.Or(l.Dir, later.Dir)
	if l.Env == nil {
		l.Env = later.Env
	}
	if l.Headers == nil {
		l.Headers = later.Headers
	}
	return l
}

func sameServer(a, b schemas.Launch) bool {
	return a.Command == b.Command && slices.Equal(a.Args, b.Args) && a.URL == b.URL
}

func sameLaunch(a, b schemas.Launch) bool {
	return sameServer(a, b) && a.Dir == b.Dir && a.EnvFile == b.EnvFile && maps.Equal(a.Env, b.Env) && maps.Equal(a.Headers, b.Headers)
}

// problemOf says why the hosts that would start an entry cannot be judged together, or returns "".
func (d dialect) problemOf(readings []*reading, starters []int) string {
	first := starters[0]
	for _, i := range starters {
		if readings[i].problem != "" {
			return readings[i].problem
		}
		if !sameServer(readings[first].launch, readings[i].launch) {
			return fmt.Sprintf("is not the same server to %s and %s, which both read this file; give it one command or one URL", d.titles[first], d.titles[i])
		}
	}
	return ""
}

// viewsOf returns a view for each host whose handshake is known, and for each other way in which one would start a server.
func (d dialect) viewsOf(merged schemas.Launch, readings []*reading, starters []int) []collectors.View {
	if len(d.views) == 0 {
		return nil
	}
	var views []collectors.View
	var seen []schemas.Launch
	for _, i := range starters {
		launch := readings[i].launch
		alike := slices.IndexFunc(seen, func(earlier schemas.Launch) bool { return sameLaunch(earlier, launch) })
		if alike >= 0 && (d.views[i].Name == ownView || HasView(views, d.views[i].Name)) {
			continue
		}
		seen = append(seen, launch)
		if readings[i].Tilde {
			launch = withHome(launch)
		}
		view := d.views[i]
		if alike >= 0 {
			view.Launch = views[alike].Launch
		} else if !sameLaunch(launch, merged) {
			view.Launch = &launch
		}
		views = append(views, view)
	}
	return views
}

// withHome writes a leading ~ as the reference that a host which expands it has for the home folder.
func withHome(l schemas.Launch) schemas.Launch {
	expand := func(text string) string {
		if text == "~" || strings.HasPrefix(text, "~/") {
			return "${userHome}" + text[1:]
		}
		return text
	}
	l.Command, l.Dir, l.Args = expand(l.Command), expand(l.Dir), slices.Clone(l.Args)
	for i, arg := range l.Args {
		l.Args[i] = expand(arg)
	}
	return l
}

// pinFields keeps every member of the entry that the rest of the launch does not repeat, so that no edit goes unseen.
func (s *Server) pinFields() {
	if !s.entry.IsObject() {
		return
	}
	for name, value := range s.entry.ForEach {
		if !repeats(s.Launch, name.Str, value) {
			s.Launch.Fields = with(s.Launch.Fields, name.Str, compact(value))
		}
	}
}

// pinField keeps one member of the entry, if it has that member.
func (s *Server) pinField(name string) {
	if value := member(s.entry, name); value.Exists() {
		s.Launch.Fields = with(maps.Clone(s.Launch.Fields), name, compact(value))
	}
}

func repeats(l schemas.Launch, name string, value gjson.Result) bool {
	switch name {
	case "command":
		return isText(value, l.Command)
	case "args":
		return value.IsArray() && slices.EqualFunc(value.Array(), l.Args, isText)
	case "env":
		return value.IsObject() && maps.EqualFunc(value.Map(), l.Env, isText)
	case "envFile":
		return isText(value, l.EnvFile)
	case "cwd":
		return isText(value, l.Dir)
	case "url":
		return isText(value, l.URL)
	case "headers":
		return value.IsObject() && maps.EqualFunc(value.Map(), l.Headers, isText)
	}
	return false
}

func isText(value gjson.Result, text string) bool {
	return value.Type == gjson.String && value.Str == text
}

// Adopter returns what makes a text from mcppol's own config fit the entry: its references then work beside the host's.
func (s *Server) Adopter() func(text string) string {
	hostText := textOf(s.Launch)
	return func(text string) string {
		return Own().pattern.ReplaceAllStringFunc(text, func(written string) string {
			r, _ := Own().parse(written) // The pattern matches only what its forms do.
			return s.Variables.adopt(written, r, hostText)
		})
	}
}

// Extend adds variables and headers to the entry, over any of the same name.
func (s *Server) Extend(env, headers map[string]string) {
	before := s.Launch
	s.Launch = extended(before, env, headers)
	// A value that is replaced is still the one that the host is given.
	if len(s.Launch.Env) < len(before.Env)+len(env) {
		s.pinField("env")
	}
	if len(s.Launch.Headers) < len(before.Headers)+len(headers) {
		s.pinField("headers")
	}
	// Views that share a launch go on sharing one.
	successors := map[*schemas.Launch]*schemas.Launch{nil: nil}
	for i, view := range s.Views {
		if _, known := successors[view.Launch]; !known {
			successors[view.Launch] = new(extended(*view.Launch, env, headers))
		}
		s.Views[i].Launch = successors[view.Launch]
	}
}

func extended(l schemas.Launch, env, headers map[string]string) schemas.Launch {
	l.Env, l.Headers = maps.Clone(l.Env), maps.Clone(l.Headers)
	for name, value := range env {
		l.Env = with(l.Env, name, value)
	}
	for name := range headers {
		maps.DeleteFunc(l.Headers, func(written, _ string) bool { return strings.EqualFold(written, name) })
	}
	for name, value := range headers {
		l.Headers = with(l.Headers, name, value)
	}
	return l
}

// AppliesIn reports whether a host starts the server in a project's folder.
func (s *Server) AppliesIn(project string) bool {
	return s.project == "" || isSameFile(s.project, project)
}

// HoldsCredential reports whether the entry surely has one written in it.
func (s *Server) HoldsCredential() bool {
	return len(secret.New(s.Variables.References(), schemas.Surface{}).Launch(s.Launch).Credentials) > 0
}

// SignIn returns the OAuth client that the entry has for its host, since an issuer may know no other.
func (s *Server) SignIn() collectors.SignIn {
	in := collectors.SignIn{ClientID: member(s.entry, "oauth/clientId").Str, Redirect: member(s.entry, "oauth/redirectUri").Str}
	if port := member(s.entry, "oauth/callbackPort").Int(); port > 0 {
		in.Redirect = fmt.Sprintf("http://localhost:%d/callback", port)
	}
	return in
}
