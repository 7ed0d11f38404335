// Package fingerprint reads and writes the lock: what was approved, whole and hashed.
package fingerprint

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/listing"
	"mcppol.dev/mcppol/schemas"
)

const formatVersion = 1

// Lock is the lock file. schemas/lock.cue is its schema.
type Lock struct {
	Version int               `json:"version"`
	Bundles map[string]string `json:"bundles,omitempty"`
	Servers map[string]*entry `json:"servers"`
}

type entry struct {
	Launch       *approval   `json:"launch,omitzero"`
	Instructions *approval   `json:"instructions,omitzero"`
	Tools        []*approval `json:"tools,omitempty"`
	Resources    []*approval `json:"resources,omitempty"`
	Templates    []*approval `json:"resourceTemplates,omitempty"`
	Prompts      []*approval `json:"prompts,omitempty"`

	surface schemas.Surface
}

// lists returns the entry's lists in the order of listing.Kinds.
func (e *entry) lists() []*[]*approval {
	return []*[]*approval{&e.Tools, &e.Resources, &e.Templates, &e.Prompts}
}

type approval struct {
	Name       string         `json:"name,omitzero"`
	Version    int            `json:"version"`
	Protocol   string         `json:"protocol,omitzero"`
	Hashes     hashes         `json:"hashes"`
	Definition jsontext.Value `json:"definition"`
}

type hashes struct {
	Description string `json:"description,omitzero"`
	Schema      string `json:"schema,omitzero"`
	Definition  string `json:"definition"`
}

func fingerprint(definition string) (canonical string, _ hashes, _ error) {
	canonical, err := schemas.Canonical(definition)
	digest := func(text string) string {
		if text == "" {
			return ""
		}
		return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
	}
	members := listing.Object(gjson.Parse(canonical))
	return canonical, hashes{digest(members["description"].Raw), digest(members["inputSchema"].Raw), digest(canonical)}, err
}

func (a *approval) definition() schemas.Definition {
	return schemas.Definition{Name: a.Name, JSON: string(a.Definition), Protocol: a.Protocol, Version: a.Version}
}

// Read reads a lock, and checks every definition in it against its hashes.
func Read(name string, from io.Reader) (*Lock, error) {
	data, err := schemas.ReadText(name, from)
	if err == nil {
		err = schemas.Unmarshal(name, data, nil)
	}
	if err != nil {
		return nil, err
	}
	text := listing.Parse(name, string(data), true)
	root := listing.Object(text.Root)
	switch version := root["version"]; {
	case version.Num > formatVersion:
		return nil, text.Errorf(version, "is in the newer lock format %s; upgrade mcppol", version.Raw)
	case version.Num != formatVersion || !root["servers"].IsObject():
		return nil, text.Errorf(text.Root, `is the wrong kind of file: a lock has "version" and "servers"`)
	}
	lock := new(Lock)
	if err := schemas.Unmarshal(name, data, lock); err != nil {
		return nil, err
	}
	for server, written := range root["servers"].ForEach {
		if !written.IsObject() {
			return nil, text.Errorf(written, "the entry of %q is not an object", server.Str)
		}
		if err := lock.Servers[server.Str].verify(text, written); err != nil {
			return nil, err
		}
	}
	return lock, nil
}

// verify checks the entry, and builds its surface with the lines of the file.
func (e *entry) verify(text *listing.Text, written gjson.Result) (err error) {
	check := func(a *approval, at gjson.Result, identifier string) schemas.Definition {
		if a == nil {
			return schemas.Definition{}
		}
		d := a.definition()
		d.Line = text.Line(at.Get("definition"))
		_, actual, problem := fingerprint(d.JSON)
		if problem != nil || actual != a.Hashes || a.Version < 1 || identifier != "" && gjson.Get(d.JSON, identifier).Str != a.Name {
			err = cmp.Or(err, text.Errorf(at, "the approval of %q disagrees with its hashes; restore the lock from version control", cmp.Or(a.Name, "the launch or instructions")))
		}
		return d
	}
	e.surface = schemas.Surface{State: schemas.Read, Source: text.Name, Evidence: []schemas.Exchange{listing.Exchange("read "+text.Name, "ok", written.Raw, false)}}
	members := listing.Object(written)
	e.surface.Launch, e.surface.Instructions = check(e.Launch, members["launch"], ""), check(e.Instructions, members["instructions"], "")
	for i, kind := range listing.Kinds {
		approvals, list := *e.lists()[i], &schemas.List{Items: []schemas.Definition{}, Line: text.Line(written)}
		if slices.Contains(approvals, nil) {
			return text.Errorf(members[kind.Key], "%q holds null", kind.Key)
		}
		for _, at := range members[kind.Key].ForEach {
			if at.IsObject() {
				list.Items = append(list.Items, check(approvals[len(list.Items)], at, kind.Identifier))
			}
		}
		*kind.Of(&e.surface) = list
	}
	return err
}

// Approved returns what the lock holds for a server, if it was read with an entry for it.
func (l *Lock) Approved(server string) (schemas.Surface, bool) {
	if e := l.Servers[server]; e != nil {
		return e.surface, true
	}
	return schemas.Surface{}, false
}

// Pin records the digests of policy bundles.
func (l *Lock) Pin(bundles map[string]string) {
	if l.Bundles == nil {
		l.Bundles = map[string]string{}
	}
	maps.Copy(l.Bundles, bundles)
}
