// Package lock reads, migrates and writes the lock: what was approved, whole and hashed.
package lock

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/schemas"
)

// Lock is a lock file, or the reason why it could not be read. A nil Lock is no lock at all. schemas/lock.cue is its schema.
type Lock struct {
	Version int               `json:"version"`
	Bundles map[string]string `json:"bundles,omitempty"`
	Servers map[string]*entry `json:"servers"`

	path string
	err  error
}

func empty(path string) *Lock {
	return &Lock{Version: schemas.Format, Servers: map[string]*entry{}, path: path}
}

// entry is all that was approved of one server.
type entry struct {
	// Lacks names what the release that approved the server did not record.
	Lacks []schemas.Record `json:"lacks,omitempty"`
	// Typed marks a launch that came from a command line.
	Typed bool `json:"typed,omitzero"`
	// Views names those that were listed.
	Views []string `json:"views,omitempty"`

	Launch *approval `json:"launch,omitzero"`
	Code   *approval `json:"code,omitzero"`
	Auth   *approval `json:"auth,omitzero"`

	ServerInfo   variants    `json:"serverInfo,omitzero"`
	Instructions variants    `json:"instructions,omitzero"`
	Tools        []*approval `json:"tools,omitempty"`
	Resources    []*approval `json:"resources,omitempty"`
	Templates    []*approval `json:"resourceTemplates,omitempty"`
	Prompts      []*approval `json:"prompts,omitempty"`
	Skills       []*approval `json:"skills,omitempty"`
	Apps         []*approval `json:"apps,omitempty"`
	Extras       []*approval `json:"extras,omitempty"`

	// at and evidence say where and what the entry was in the file that was read.
	at       schemas.Location
	evidence schemas.Exchange
}

// section is a part of a listing, and the place that it has in an entry.
type section struct {
	approvals func(*entry) *[]*approval
	// A section is either a list, or a single definition under a key of its own.
	list      *schemas.ListKind
	single    func(*schemas.Surface) *schemas.Definition
	singleKey string
}

func (s section) key() string {
	if s.list != nil {
		return s.list.Key
	}
	return s.singleKey
}

// identifier is the member of a definition that holds its name, or "".
func (s section) identifier() string {
	if s.list == nil {
		return ""
	}
	return s.list.Identifier
}

var sections = []section{
	{
		singleKey: "serverInfo",
		approvals: func(e *entry) *[]*approval { return (*[]*approval)(&e.ServerInfo) },
		single:    func(s *schemas.Surface) *schemas.Definition { return &s.ServerInfo },
	},
	{
		singleKey: "instructions",
		approvals: func(e *entry) *[]*approval { return (*[]*approval)(&e.Instructions) },
		single:    func(s *schemas.Surface) *schemas.Definition { return &s.Instructions },
	},
	{list: schemas.Tools, approvals: func(e *entry) *[]*approval { return &e.Tools }},
	{list: schemas.Resources, approvals: func(e *entry) *[]*approval { return &e.Resources }},
	{list: schemas.Templates, approvals: func(e *entry) *[]*approval { return &e.Templates }},
	{list: schemas.Prompts, approvals: func(e *entry) *[]*approval { return &e.Prompts }},
	{list: schemas.Skills, approvals: func(e *entry) *[]*approval { return &e.Skills }},
	{list: schemas.Apps, approvals: func(e *entry) *[]*approval { return &e.Apps }},
	{list: schemas.Extras, approvals: func(e *entry) *[]*approval { return &e.Extras }},
}

// approval is one approved definition.
type approval struct {
	Name     string `json:"name,omitzero"`
	Version  int    `json:"version"`
	Protocol string `json:"protocol,omitzero"`
	// Views is set if only some of the entry's views were shown it.
	Views      []string `json:"views,omitempty"`
	Masked     string   `json:"masked,omitzero"`
	Hashes     hashes   `json:"hashes"`
	Definition excerpt  `json:"definition"`
}

func (a *approval) definition() schemas.Definition {
	if a == nil {
		return schemas.Definition{}
	}
	return schemas.Definition{Name: a.Name, JSON: a.Definition.text, Line: a.Definition.at.line, Protocol: a.Protocol, Version: a.Version, Masked: a.Masked}
}

func (a *approval) shownTo(view string) bool { return a.Views == nil || slices.Contains(a.Views, view) }

// variants holds the forms of something that a listing has once, such as its instructions.
// There are several only if views differ, so one alone is written without a list around it.
type variants []*approval

func (v variants) IsZero() bool { return len(v) == 0 }

func (v variants) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if len(v) == 1 {
		return json.MarshalEncode(encoder, v[0])
	}
	return json.MarshalEncode(encoder, []*approval(v))
}

func (v *variants) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		return json.UnmarshalDecode(decoder, (*[]*approval)(v))
	}
	*v = variants{new(approval)}
	return json.UnmarshalDecode(decoder, (*v)[0])
}

// place is where a JSON value is written. Its offsets count from the start of what was being decoded, and its line is worked out afterwards.
type place struct{ start, end, line int }

func (p *place) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	_, err := p.read(decoder)
	return err
}

func (p *place) read(decoder *jsontext.Decoder) (jsontext.Value, error) {
	value, err := decoder.ReadValue()
	p.end = int(decoder.InputOffset())
	p.start = p.end - len(value)
	return value, err
}

// excerpt is a JSON value as it is written, and where.
type excerpt struct {
	text string
	at   place
}

func (e excerpt) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return encoder.WriteValue(jsontext.Value(e.text))
}

func (e *excerpt) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := e.at.read(decoder)
	e.text = string(value)
	return err
}

type hashes struct {
	Description string `json:"description,omitzero"`
	Schema      string `json:"schema,omitzero"`
	Definition  string `json:"definition"`
}

// fingerprint is what the lock derives from a definition.
type fingerprint struct {
	canonical string
	hashes    hashes
	members   map[string]jsontext.Value
}

func fingerprintOf(definition string) (fingerprint, error) {
	canonical, err := schemas.Canonical(definition)
	if err != nil {
		return fingerprint{}, err
	}
	f := fingerprint{canonical: canonical}
	if canonical[0] == '{' {
		if err := json.Unmarshal([]byte(canonical), &f.members); err != nil {
			return fingerprint{}, err
		}
	}
	f.hashes = hashes{Description: digest(f.members["description"]), Schema: digest(f.members["inputSchema"]), Definition: digest([]byte(canonical))}
	return f, nil
}

func digest(text []byte) string {
	if len(text) == 0 {
		return ""
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

// Path is where the lock was read.
func (l *Lock) Path() string {
	if l == nil {
		return ""
	}
	return l.path
}

// Pins returns the digests of policy bundles by MODULE@VERSION, or why the lock could not be read.
func (l *Lock) Pins() (map[string]string, error) {
	if l == nil {
		return nil, nil
	}
	return l.Bundles, l.err
}

// Names returns those of the servers that the lock approves, in order.
func (l *Lock) Names() []string {
	if l == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(l.Servers))
}

// Digest tells the lock from any that approves something else. It is "" for no lock.
func (l *Lock) Digest() string {
	if l == nil {
		return ""
	}
	text := fmt.Append(nil, l.Bundles)
	for _, name := range l.Names() {
		text = fmt.Appendf(text, "%q%s", name, l.Servers[name].evidence.SHA256)
	}
	return digest(text)
}
