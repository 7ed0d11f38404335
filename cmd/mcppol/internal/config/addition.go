package config

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"

	"mcppol.dev/mcppol/cmd/mcppol/internal/hosts"
	"mcppol.dev/mcppol/collectors"
)

// unattachedError is the error of an addition's placeholder. A later config, or discovery, may still bring its server.
type unattachedError struct{ error }

func isPlaceholder(s collectors.Server) bool {
	_, is := errors.AsType[unattachedError](s.Err)
	return is
}

func (c *Config) dropPlaceholders() { c.Servers = slices.DeleteFunc(c.Servers, isPlaceholder) }

// applyAdditions adds each waiting entry to the server of its name, and gives the rest placeholders.
func (c *Config) applyAdditions() {
	if len(c.waiting) == 0 {
		return
	}
	index := map[string]int{}
	for i, s := range slices.Backward(c.Servers) {
		index[s.Name] = i
	}
	var unattached []*ownEntry
	for _, e := range c.waiting {
		i, exists := index[e.name]
		if written := c.written[e.name]; exists && written != nil {
			e.extend(&c.Servers[i], written)
			continue
		}
		unattached = append(unattached, e)
		if e.err == nil && c.includeIsUnread {
			// Its server may be in that file.
			continue
		}
		entry := newEntry(e.name, e.origin, e.folder.Dir, e.folder, hosts.Own())
		entry.Err = unattachedError{cmp.Or(e.err, e.problem(needsReach))}
		c.Servers = append(c.Servers, collectors.Server{Entry: entry})
	}
	c.waiting = unattached
}

// extend adds the entry to a server from a host's config.
func (e *ownEntry) extend(s *collectors.Server, written *hosts.Server) {
	if e.fields.Skip != nil && errors.Is(s.Err, hosts.ErrUnread) {
		s.Err = nil
	}
	if s.Err == nil && !s.Disabled {
		// A server does not start without what was meant to be added, such as its sandbox.
		s.Err = cmp.Or(e.err, e.checkFit(s.Launch))
	}
	if e.err != nil {
		return
	}
	// The server may have been added to by an earlier config.
	written.Launch, written.Views = s.Launch, slices.Clone(s.Views)
	if e.views != nil {
		written.Views = hosts.Relist(written.Views, e.views)
		written.Relisted = true
	}
	adopt := written.Adopter()
	written.Extend(mappedValues(e.env, adopt), mappedValues(e.fields.Headers, adopt))
	s.Launch, s.Views = written.Launch, written.Views
	before := s.SignIn
	if e.addTo(s, adopt); !reflect.DeepEqual(before, s.SignIn) {
		s.SignIn.AddedBy = e.origin.Source
	}
	s.References = written.Variables.References()
	s.Resolve = written.Variables.Resolver(s.Origin, s.Dir)
}

func mappedValues(values map[string]string, change func(string) string) map[string]string {
	changed := maps.Clone(values)
	for name, value := range values {
		changed[name] = change(value)
	}
	return changed
}
