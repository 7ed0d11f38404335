package item

import (
	"fmt"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

// surface is what one side says of a server as a whole.
type surface struct {
	*schemas.Surface
	info, version, instructions *definition

	// The rest is remembered once it has been computed.
	listed map[*schemas.ListKind][]*definition
	texts  map[*schemas.ListKind]map[string]bool
	states map[string]bool
}

func newSurface(facts *schemas.Surface) *surface {
	return &surface{
		Surface:      facts,
		info:         newDefinition(facts.ServerInfo),
		version:      newDefinition(facts.Version),
		instructions: newDefinition(facts.Instructions),
		listed:       map[*schemas.ListKind][]*definition{},
		texts:        map[*schemas.ListKind]map[string]bool{},
		states:       map[string]bool{},
	}
}

func (s *surface) definitions(l *schemas.ListKind) []*definition {
	stated := l.In(s.Surface)
	if stated == nil || s.listed[l] != nil {
		return s.listed[l]
	}
	all := make([]definition, len(stated.Items))
	pointers := make([]*definition, len(all))
	for i, d := range stated.Items {
		all[i].Definition = d
		pointers[i] = &all[i]
	}
	s.listed[l] = pointers
	return pointers
}

// fault returns why one of the definitions that have been looked into could not be read.
func (s *surface) fault() error {
	for _, d := range []*definition{s.info, s.version, s.instructions} {
		if d != nil && d.err != nil {
			return d.err
		}
	}
	for _, l := range schemas.PinnedKinds {
		for _, d := range s.listed[l] {
			if d.err != nil {
				return fmt.Errorf("%s %q: %w", l.Item, d.Name, d.err)
			}
		}
	}
	return nil
}

// has reports whether a list holds a definition equal to d.
func (s *surface) has(l *schemas.ListKind, d *definition) bool {
	if s.texts[l] == nil {
		s.texts[l] = map[string]bool{}
		for _, own := range s.definitions(l) {
			s.texts[l][own.text()] = true
		}
	}
	return s.texts[l][d.text()]
}

func (s *surface) Field(name string) any {
	switch name {
	case "present":
		return s.State == schemas.Read
	case "reason":
		return s.Reason
	case "source":
		return s.Source
	case "format":
		return s.Format
	case "selfPublished":
		return s.SelfPublished
	case "protocol":
		return s.Protocol
	case "name":
		return s.serverName()
	case "version":
		return s.version.words()
	case "packageVersions":
		return s.PackageVersions
	case "instructions":
		return s.instructions.words()
	case "hashes":
		return s.hashes()
	case "views":
		return s.Views
	case "unanswered":
		return s.Unanswered
	}
	return s.listField(name)
}

func (s *surface) serverName() string {
	switch name := s.info.members()["name"].(type) {
	case nil:
		return ""
	case string:
		return name
	default:
		return form.Encode(name)
	}
}

func (s *surface) hashes() (hashes []string) {
	for _, hash := range s.Hashes {
		lower := strings.ToLower(newDefinition(hash).words())
		hashes = append(hashes, strings.TrimPrefix(lower, "sha256:"))
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

func (s *surface) listField(name string) any {
	switch name {
	case "tools":
		return s.toolNames()
	case "toolCount":
		return len(s.definitions(schemas.Tools))
	case "skillCount":
		return len(s.definitions(schemas.Skills))
	case "listsTools":
		return s.Tools != nil
	case "listsResources":
		return s.Resources != nil
	case "listsTemplates":
		return s.Templates != nil
	case "listsPrompts":
		return s.Prompts != nil
	case "listsSkills":
		return s.Skills != nil
	case "toolsGenerated":
		return s.Tools != nil && s.Tools.Generated
	case "promptsGenerated":
		return s.Prompts != nil && s.Prompts.Generated
	case "statesSchemas":
		return s.anyTool(name, statesSchema)
	case "statesHints":
		return s.anyTool(name, statesHints)
	case "statesScopes":
		return s.anyTool(name, statesScopes)
	}
	return nil
}

func (s *surface) toolNames() (names []string) {
	for _, tool := range s.definitions(schemas.Tools) {
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	return names
}

func (s *surface) anyTool(field string, holds func(*definition) bool) bool {
	answer, known := s.states[field]
	if !known {
		answer = slices.ContainsFunc(s.definitions(schemas.Tools), holds)
		s.states[field] = answer
	}
	return answer
}
