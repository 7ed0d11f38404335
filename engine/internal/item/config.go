package item

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"

	"mcppol.dev/mcppol/schemas"
)

// config is the servers that one agent has together.
type config struct {
	defaults
	name    string
	servers []*member

	// The rest is remembered once it has been computed.
	joined map[string][]Record
	owners map[string][]string
}

// Config returns the items of a config file, given all of its servers.
func Config(name string, servers []schemas.Target) Target {
	c := &config{name: name, joined: map[string][]Record{}}
	for _, target := range servers {
		if target.Server != nil && !target.Disabled {
			c.servers = append(c.servers, newMember(target))
		}
	}
	slices.SortFunc(c.servers, func(a, b *member) int { return cmp.Compare(a.name, b.name) })
	return c
}

func (c *config) Subject() string          { return c.name }
func (c *config) Kind() *TargetKind        { return Configs }
func (c *config) Lists(*Kind) bool         { return true }
func (c *config) Items(*Kind, Side) []Item { return []Item{c} }

func (c *config) Err() error {
	for _, m := range c.servers {
		for _, listing := range m.listings {
			if err := listing.fault(); err != nil {
				return fmt.Errorf("server %s: %w", m.name, err)
			}
		}
	}
	return nil
}

// Source is read only if every server was listed whole, since a part says nothing of the whole.
func (c *config) Source(Side) Source {
	for _, m := range c.servers {
		if m.unlisted != "" {
			return Source{State: schemas.Absent, Reason: "its server " + m.name + " was not listed: " + m.unlisted}
		}
	}
	return Source{State: schemas.Read}
}

func (c *config) At(Side, string) (string, schemas.Location) {
	return "", schemas.Location{Source: c.name}
}

func (c *config) Field(name string) any {
	switch name {
	case "name":
		return c.name
	case "servers":
		return asFields(c.servers)
	case "toolCount":
		return c.sum((*member).toolCount)
	case "descriptionLength":
		return c.sum((*member).descriptionLength)
	case "collisions":
		return c.join(name, c.collisions)
	case "lookalikes":
		return c.join(name, c.lookalikes)
	case "mentions":
		return c.join(name, c.mentions)
	}
	return nil
}

func (c *config) sum(of func(*member) int) (total int) {
	for _, m := range c.servers {
		total += of(m)
	}
	return total
}

func (c *config) join(name string, compute func() []Record) []Record {
	records, done := c.joined[name]
	if !done {
		records = compute()
		c.joined[name] = records
	}
	return records
}

func asFields[T Fields](values []T) []Fields {
	fields := make([]Fields, len(values))
	for i, value := range values {
		fields[i] = value
	}
	return fields
}

// member is one server of a config, with everything that any of its views was shown.
type member struct {
	name     string
	launch   *launch
	listings []*surface
	// tools holds each distinct definition once, in order of name.
	tools []memberTool
	// unlisted says why its tools are not all known.
	unlisted string
}

func newMember(target schemas.Target) *member {
	m := &member{name: target.Name, launch: &launch{Launch: target.Server.Launch, packages: target.Server.Packages}}
	for _, listing := range target.Server.Live.Listings() {
		switch {
		case listing.State != schemas.Read:
			m.unlisted = cmp.Or(listing.Reason, "it did not answer")
		case listing.Tools == nil:
			m.unlisted = "its listing states no tools"
		}
		m.add(newSurface(&listing))
	}
	slices.SortStableFunc(m.tools, func(a, b memberTool) int { return cmp.Compare(a.Name, b.Name) })
	return m
}

func (m *member) add(listing *surface) {
	for _, d := range listing.definitions(schemas.Tools) {
		seen := slices.ContainsFunc(m.listings, func(earlier *surface) bool { return earlier.has(schemas.Tools, d) })
		if !seen {
			m.tools = append(m.tools, memberTool{d})
		}
	}
	m.listings = append(m.listings, listing)
}

// toolCount is the most that any one view is shown.
func (m *member) toolCount() (most int) {
	for _, listing := range m.listings {
		most = max(most, len(listing.definitions(schemas.Tools)))
	}
	return most
}

// descriptionLength is the most that any one view is shown.
func (m *member) descriptionLength() (most int) {
	for _, listing := range m.listings {
		length := 0
		for _, d := range listing.definitions(schemas.Tools) {
			length += utf8.RuneCountInString(memberTool{d}.prose("description"))
		}
		most = max(most, length)
	}
	return most
}

func (m *member) Field(name string) any {
	switch name {
	case "name":
		return m.name
	case "launch":
		return m.launch
	}
	return asFields(m.tools)
}

type memberTool struct{ *definition }

func (t memberTool) prose(name string) string {
	text, _ := t.members()[name].(string)
	return text
}

func (t memberTool) Field(name string) any {
	switch name {
	case "name":
		return t.Name
	case "title", "description":
		return t.prose(name)
	}
	annotations, _ := t.members()["annotations"].(map[string]any)
	return hint(annotations, name)
}
