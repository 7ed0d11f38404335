package hosts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/schemas"
)

// A wrapped entry runs one of these, and keeps its other fields, so that its host goes on expanding its variables:
//
//	mcppol guard [--user] --entry FILE --name NAME -- COMMAND ARG...
//	mcppol guard [--user] --entry FILE --name NAME [--was WORD]... --url URL
//
// The second has its headers among its variables, where no other user can read them. Each WORD is its old type, or the key that its URL had.
const (
	headerPrefix = "MCPPOL_HEADER_"
	// parkedPrefix hides a field from a host that refuses it beside a command.
	parkedPrefix = "mcppol_"
)

// ErrMiswrapped marks an entry whose guard would go by another entry, as after it has been copied or renamed.
var ErrMiswrapped = errors.New("has the guard of another entry or another mcppol in front; run `mcppol install` again")

// wrapper is what stands in front of an entry's command or URL.
type wrapper struct {
	program, file, name string
	isUser, isRemote    bool
	was                 []string
}

func (w wrapper) words() []string {
	words := []string{w.program, "guard"}
	if w.isUser {
		words = append(words, "--user")
	}
	words = append(words, "--entry", w.file, "--name", w.name)
	for _, word := range w.was {
		words = append(words, "--was", word)
	}
	return append(words, map[bool]string{true: "--url", false: "--"}[w.isRemote])
}

// wrapperOf reads one that is exactly as words writes it. With any further flag, a guard could be told to let anything pass.
func wrapperOf(line []string) (w wrapper, isWrapped bool) {
	if len(line) < 8 || !strings.EqualFold(strings.TrimSuffix(path.Base(strings.ReplaceAll(line[0], `\`, "/")), ".exe"), "mcppol") {
		return w, false
	}
	w.program, w.isUser = line[0], line[2] == "--user"
	rest := line[2:]
	if w.isUser {
		rest = rest[1:]
	}
	w.file, w.name = rest[1], rest[3]
	for rest = rest[4:]; len(rest) > 2 && rest[0] == "--was"; rest = rest[2:] {
		w.was = append(w.was, rest[1])
	}
	w.isRemote = rest[0] == "--url"
	fits := len(rest) > 1 && (len(rest) == 2 || !w.isRemote) && (w.isRemote || w.was == nil)
	return w, fits && slices.Equal(w.words(), line[:len(line)-len(rest)+1])
}

// wrapperFor returns the one that belongs in front of a server of the file.
func (f *File) wrapperFor(s *Server) wrapper {
	w := wrapper{program: "mcppol", name: s.Name, isUser: IsUsers(f.path)}
	if w.isUser {
		// A host that is started from a desktop has a short PATH.
		w.program, w.file = ownProgram(), filepath.FromSlash(strings.Join(segmentsOf(f.path), "/"))
		return w
	}
	segments := segmentsOf(f.path)
	depth := len(segments) - len(segmentsOf(f.project))
	w.file = strings.Join(segments[len(segments)-depth:], "/")
	const project = "${workspaceFolder}"
	if depth > 1 && len(f.readers) == 1 && f.readers[0].Variables[project] == meansProject && f.readers[0].kind.Variables == nil {
		w.file = project + "/" + w.file
	}
	return w
}

// IsUsers reports whether a file is one of this user's or this machine's, and so belongs to no project.
func IsUsers(file string) bool {
	readers, _ := recognise(file)
	return slices.ContainsFunc(readers, func(r reader) bool { return isUnderRoot(segmentsOf(file), r.kind.User) })
}

// ownProgram prefers the path on PATH, which a package manager keeps from one release to the next.
func ownProgram() string {
	own, _ := os.Executable() // An entry without a command is refused.
	if found, err := exec.LookPath("mcppol"); err == nil && isSameFile(found, own) {
		return found
	}
	return own
}

func isSameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// isFor reports whether the wrapper would have the guard go by the entry that the wanted one is for.
func (w wrapper) isFor(wanted wrapper) bool {
	isOurs := w.program == "mcppol" || wanted.isUser && isSameFile(w.program, wanted.program)
	return isOurs && w.isUser == wanted.isUser && w.file == wanted.file && w.name == wanted.name
}

// readWrapped reads an entry as the one that it wraps, if it wraps one.
func (d dialect) readWrapped(name string, origin schemas.Location, entry gjson.Result) *Server {
	s := d.read(name, origin, entry)
	s.spelling = d.spellings[0]
	w, isWrapped := wrapperOf(append([]string{s.Launch.Command}, s.Launch.Args...))
	if !isWrapped || s.Err != nil || d.unsure {
		return s
	}
	e := entryEditor{editor: &editor{text: entry.Raw}, spelling: s.spelling, entry: entry}
	e.unwrap(w)
	s = d.read(name, origin, gjson.Parse(e.text))
	s.spelling, s.wrapper, s.wrapped = e.spelling, &w, entry
	return s
}

// IsWrapped reports whether the entry has a guard in front, be it the right one or not.
func (s *Server) IsWrapped() bool { return s.wrapper != nil }

// hostsOwn are fields by which a host signs in, in a way that the guard cannot.
var hostsOwn = []string{"headersHelper", "authProviderType"}

// obstacleTo returns nil if the server would get all that it gets today.
func (s *Server) obstacleTo(w wrapper) error {
	dir := s.Launch.Dir
	isElsewhere := dir != "" && (!filepath.IsLocal(dir) || strings.ContainsAny(dir, "$~{"))
	switch i := slices.IndexFunc(hostsOwn, func(name string) bool { return member(s.entry, name).Exists() }); {
	case s.keys == nil || s.Launch.Reach() == "":
		return errors.New("it is no entry with a command or a URL of its own")
	case len(s.Hosts) == 0:
		return errors.New("no host that mcppol knows reads it there")
	case s.file.isAgent():
		return errors.New("mcppol does not edit an agent's definition; move it to .mcp.json, and name it there")
	case !w.isUser && (s.file.readers[0].kind.Shipped || strings.Contains(s.entry.Raw, "${CLAUDE_PLUGIN_")):
		return errors.New("it is a plugin's, and whoever installs that guards it with `mcppol install --user`")
	case i >= 0:
		return fmt.Errorf("only its host can act on its %s", hostsOwn[i])
	case slices.ContainsFunc(s.Views, func(v collectors.View) bool { return v.Launch != s.Views[0].Launch }):
		return errors.New("the hosts that read this file start it differently; take out its cwd or envFile, and write no ~")
	case isElsewhere && !w.isUser && !strings.HasPrefix(w.file, "$"):
		return errors.New("from its cwd, the guard would not find this file")
	}
	return s.whyVariablesMislead(w)
}

// whyVariablesMislead returns nil if the guard can do its work with the entry's variables, which its host hands to it too.
func (s *Server) whyVariablesMislead(w wrapper) error {
	references := s.Variables.References()
	for name, value := range s.Launch.Env {
		reference := ""
		if references != nil {
			reference = references.FindString(value)
		}
		switch name = strings.ToUpper(name); {
		case name == "PATH" && reference == "" && !w.isUser:
			if _, err := proc.Find(w.program, s.Dir, value); err != nil {
				return errors.New("its host would not find mcppol on the PATH that it sets; add the user's own PATH to that")
			}
		case slices.Contains([]string{"HOME", "APPDATA", "LOCALAPPDATA"}, name) && value != reference && value != os.Getenv(name):
			return fmt.Errorf("with the %s that it sets, the guard would not find what you have accepted; set that in a script that starts the server", name)
		}
	}
	return nil
}

// WhyNotWrappable returns nil if [Wrap] would put the guard in front of the entry.
func (s *Server) WhyNotWrappable() error {
	_, err := s.wrappedFile()
	return err
}

func (s *Server) wrappedFile() ([]byte, error) {
	text, err := os.ReadFile(s.Origin.Source)
	if err != nil {
		return nil, err
	}
	return Wrap(s.Origin.Source, text, s.Name)
}

// Wrap returns the text of a config with the guard in front of one server.
func Wrap(file string, text []byte, name string) ([]byte, error) {
	text, err := Unwrap(file, text, name)
	if err != nil {
		return nil, err
	}
	return rewrite(file, text, name, true, func(f *File, s *Server, e entryEditor) error {
		w := f.wrapperFor(s)
		err := s.obstacleTo(w)
		if err == nil && s.Launch.URL != "" {
			e.wrapURL(w)
		} else if err == nil {
			e.wrapCommand(w)
		}
		return err
	})
}

// Unwrap returns the text of a config without a guard in front of one server.
func Unwrap(file string, text []byte, name string) ([]byte, error) {
	return rewrite(file, text, name, false, func(_ *File, s *Server, e entryEditor) error {
		if s.wrapper != nil {
			e.entry = s.wrapped
			e.unwrap(*s.wrapper)
		}
		return nil
	})
}

// rewrite edits an entry, and returns the new text only if each server of the file is still read as it was.
func rewrite(file string, text []byte, name string, wraps bool, edit func(*File, *Server, entryEditor) error) ([]byte, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("the file is not UTF-8 text; save it as UTF-8")
	}
	f, before, err := serversIn(file, text)
	i := slices.IndexFunc(before, func(s *Server) bool { return s.Name == name })
	if err != nil || i < 0 {
		return nil, cmp.Or(err, errors.New("the file no longer has it"))
	}
	body, hasMark := strings.CutPrefix(string(text), "\ufeff")
	e := entryEditor{editor: &editor{text: body, isTOML: f.isTOML}, spelling: before[i].spelling, keys: before[i].keys, entry: before[i].entry}
	if err := edit(f, before[i], e); err != nil {
		return nil, err
	}
	if hasMark {
		e.text = "\ufeff" + e.text
	}
	_, after, err := serversIn(file, []byte(e.text))
	isSame := func(a, b *Server) bool { return a.Name == b.Name && reflect.DeepEqual(a.Launch, b.Launch) }
	if err != nil || !slices.EqualFunc(before, after, isSame) || after[i].Guarded != wraps || after[i].IsWrapped() != wraps {
		return nil, errors.New("it would not mean the same afterwards; take out the fields that its kind of server does not use")
	}
	return []byte(e.text), nil
}

func serversIn(file string, raw []byte) (*File, []*Server, error) {
	text, err := schemas.ReadText(file, bytes.NewReader(raw))
	if err != nil {
		return nil, nil, err
	}
	f, err := Parse(file, text)
	if err != nil {
		return nil, nil, err
	}
	servers, err := f.Servers()
	return f, servers, err
}

// WrappedFor returns the entry with its guard in front, if a host reads it where it is, and otherwise nil.
func (s *Server) WrappedFor(hostName string) (json.RawMessage, error) {
	if h := named(hostName); h == nil || !slices.Contains(s.Hosts, h.Title) {
		return nil, nil
	}
	text, err := s.wrappedFile()
	if err != nil {
		return nil, err
	}
	_, servers, err := serversIn(s.Origin.Source, text)
	return json.RawMessage(servers[slices.IndexFunc(servers, func(other *Server) bool { return other.Name == s.Name })].wrapped.Raw), err
}
