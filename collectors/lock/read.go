package lock

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"mcppol.dev/mcppol/collectors/listing"
	"mcppol.dev/mcppol/schemas"
)

// Open reads the lock at path, and checks every definition in it against its hashes. A failure becomes a fact about every server.
func Open(path string, open func(path string) (io.ReadCloser, error)) *Lock {
	l, err := read(path, open)
	if err != nil {
		return &Lock{path: path, err: err}
	}
	return l
}

func read(path string, open func(path string) (io.ReadCloser, error)) (*Lock, error) {
	from, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the lock: %w", err)
	}
	defer from.Close()
	data, err := schemas.ReadTextUpTo(path, from, schemas.MaxFileBytes)
	if err != nil {
		return nil, err
	}
	l, err := parse(path, data)
	return l, asConflict(err, data)
}

// outline is a lock whose entries are not yet decoded. Each can then be read on a core of its own.
type outline struct {
	Version int               `json:"version"`
	Bundles map[string]string `json:"bundles"`
	Servers map[string]*place `json:"servers"`
}

func parse(name string, data []byte) (*Lock, error) {
	var whole outline
	err := schemas.Unmarshal(name, data, &whole)
	if err != nil || whole.Version < 1 || whole.Version > schemas.Format || whole.Servers == nil {
		// A lock may be very large, so it is asked what it is only once it has failed.
		_, wrongKind := schemas.FormatOf(name, data, "lock", "servers")
		return nil, cmp.Or(wrongKind, err)
	}
	lock := empty(name)
	lock.Bundles = whole.Bundles
	var written []*place
	for server, at := range whole.Servers {
		if at == nil || data[at.start] != '{' {
			return nil, fmt.Errorf("%s: the entry of %q is not an object", name, server)
		}
		written = append(written, at)
	}
	numberLines(data, 1, written)

	names := slices.Sorted(maps.Keys(whole.Servers))
	entries, keys, problems := make([]*entry, len(names)), make([]string, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, server := range names {
		group.Go(func() error {
			at, stored := whole.Servers[server], new(storedEntry)
			entries[i] = &stored.entry
			if problems[i] = stored.read(schemas.Location{Source: name, Line: at.line}, data[at.start:at.end]); problems[i] == nil {
				keys[i], problems[i] = stored.migrate(server, whole.Version)
			}
			return nil
		})
	}
	_ = group.Wait() // Each entry keeps its own error, so that the first is always the same.
	if err := cmp.Or(problems...); err != nil {
		return nil, err
	}
	lock.Servers = byMigratedKey(entries, names, keys)
	return lock, nil
}

// numberLines gives places in a text their lines, in one pass over it.
func numberLines(text []byte, firstLine int, places []*place) {
	slices.SortFunc(places, func(a, b *place) int { return a.start - b.start })
	line, counted := firstLine, 0
	for _, p := range places {
		line += bytes.Count(text[counted:p.start], []byte("\n"))
		p.line, counted = line, p.start
	}
}

func (s *storedEntry) read(at schemas.Location, text []byte) error {
	if err := schemas.Unmarshal(at.Source, text, s); err != nil {
		if fault, ok := errors.AsType[*schemas.JSONError](err); ok {
			fault.At.Line += at.Line - 1
		}
		return err
	}
	e := &s.entry
	e.at = at
	e.evidence = listing.Exchange("read "+at.Source, "ok", string(text), false)

	var all []named
	for _, a := range []*approval{e.Launch, e.Code, e.Auth} {
		if a != nil {
			all = append(all, named{approval: a})
		}
	}
	for _, s := range sections {
		for _, a := range *s.approvals(e) {
			if a == nil {
				return fmt.Errorf("%s: %q holds null", at, s.key())
			}
			// An empty list would be written back as none, which stands for every view.
			if a.Views != nil && len(a.Views) == 0 {
				return fmt.Errorf(`%s: an approval in %q has empty "views"; restore the lock from version control`, at, s.key())
			}
			all = append(all, named{approval: a, identifier: s.identifier()})
		}
	}
	return e.verify(text, all)
}

// named is an approval, and the member of its definition that holds its name, if there is one.
type named struct {
	*approval
	identifier string
}

// verify numbers the approvals' lines, and checks each against its hashes and its name.
func (e *entry) verify(text []byte, all []named) error {
	places := make([]*place, len(all))
	for i, a := range all {
		places[i] = &a.Definition.at
	}
	numberLines(text, e.at.Line, places)
	for _, a := range all {
		if !a.intact(a.identifier) {
			at := schemas.Location{Source: e.at.Source, Line: a.Definition.at.line}
			return fmt.Errorf("%s: the approval of %q disagrees with its hashes; restore the lock from version control", at, cmp.Or(a.Name, "the launch or instructions"))
		}
	}
	return nil
}

func (a *approval) intact(identifier string) bool {
	actual, err := fingerprintOf(a.Definition.text)
	if err != nil || actual.hashes != a.Hashes || a.Version < 1 {
		return false
	}
	if identifier == "" {
		return true
	}
	var name string
	return json.Unmarshal(actual.members[identifier], &name) == nil && name == a.Name
}
