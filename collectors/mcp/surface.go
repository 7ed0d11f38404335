package mcp

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/jsontree"
	"mcppol.dev/mcppol/collectors/listing"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

const statelessRevision = mcpgo.ProtocolVersion20260728

// revisions are those that mcppol can read. The first is a draft that the official client still accepts.
var revisions = []string{
	"2024-10-07", mcpgo.ProtocolVersion20241105, mcpgo.ProtocolVersion20250326, mcpgo.ProtocolVersion20250618, mcpgo.ProtocolVersion20251125, statelessRevision,
}

func isKnownRevision(revision string) bool { return slices.Contains(revisions, revision) }

// Surface returns the facts that a session's handshake and some lists give, for [secret.Redactor.Seal] to finish.
// They keep the order of each list's entries. A list that is not given is not stated.
func (s *Session) Surface(lists []*List, redactor *secret.Redactor) (schemas.Surface, error) {
	surface, err := s.identity(redactor)
	if err != nil {
		return schemas.Surface{}, fmt.Errorf("the handshake: %w", err)
	}
	for _, l := range append(slices.Clip(lists), &List{Stamp: Stamp{Kind: schemas.Extras}, Entries: s.extras(lists)}) {
		items := slices.Clone(l.Entries)
		for i := range items {
			items[i] = redactor.Definition(items[i], l.Kind.Identifier)
			items[i].Protocol = surface.Protocol
		}
		*l.Kind.Of(&surface) = &schemas.List{Items: items}
		if s.IsStateless() {
			if err := addIdentities(l, redactor, &surface); err != nil {
				return schemas.Surface{}, fmt.Errorf("%s: %w", l.Kind.Method, err)
			}
		}
	}
	return surface, nil
}

// identity reads what the handshake says of the server itself.
func (s *Session) identity(redactor *secret.Redactor) (schemas.Surface, error) {
	result, err := parseResult(s.Result())
	if err == nil {
		result, err = listing.Redacted(result, redactor)
	}
	if err == nil {
		err = listing.CheckKeys(result.Get("capabilities"))
	}
	if err != nil {
		return schemas.Surface{}, err
	}
	surface := schemas.Surface{State: schemas.Read, Protocol: statelessRevision}
	if !s.IsStateless() {
		revision := result.Get("protocolVersion")
		// A host may show this error to its model.
		if strings.Trim(revision.Str(), "0123456789.-") != "" {
			return schemas.Surface{}, errors.New("the server's revision is no date, and none that mcppol knows")
		}
		if !isKnownRevision(revision.Str()) {
			return schemas.Surface{}, fmt.Errorf("the server's revision is %s, which mcppol does not know", revision.Brief())
		}
		surface.Protocol = revision.Str()
	}
	err = listing.Identity(result, &surface)
	return surface, err
}

// addIdentities reads the pages of a stateless server, which may name itself on any result.
func addIdentities(l *List, redactor *secret.Redactor, into *schemas.Surface) error {
	for _, page := range l.Pages {
		written := gjson.Get(page.Result, "_meta")
		if !written.IsObject() {
			continue
		}
		meta, err := jsontree.ParseUnlined("the result", written.Raw)
		if err == nil {
			meta, err = listing.Redacted(meta, redactor)
		}
		if err == nil {
			err = listing.Identify(jsontree.Value{}, meta, into)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
