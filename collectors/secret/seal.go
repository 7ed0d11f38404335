package secret

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/schemas"
)

// maxHidden bounds the different texts that one surface may hide, since each may cost a slow digest.
const maxHidden = 1000

// Seal finishes a surface that was read through [Redactor.JSON]. Each mark then
// reads "[redacted]", and each definition that hides something by a guess has its
// Masked. After an error the surface holds nothing but that failure.
func (r *Redactor) Seal(ctx context.Context, surface *schemas.Surface) error {
	if !r.tagged.Load() {
		return nil
	}
	err := r.seal(ctx, surface)
	if err != nil {
		*surface = schemas.Surface{State: schemas.Failed, Reason: err.Error()}
	}
	return err
}

func (r *Redactor) seal(ctx context.Context, surface *schemas.Surface) error {
	if hidesTooMuch(surface) {
		return fmt.Errorf("the listing holds more than the limit of %d different credentials or tokens", maxHidden)
	}
	// Definitions that read alike once they are masked are sealed together, to keep them apart.
	groups := map[string][]*schemas.Definition{}
	for _, d := range definitionsOf(surface) {
		d.Protocol = Plain(d.Protocol)
		if strings.Contains(d.JSON, "[redacted") || strings.Contains(d.Name, "[redacted") {
			subject := d.kind + " " + withoutNumbers(Plain(d.Name))
			groups[subject] = append(groups[subject], d.Definition)
		}
	}
	for subject, group := range groups {
		if err := r.sealGroup(ctx, subject, group); err != nil {
			return fmt.Errorf("while hashing the credentials in the listing: %w", err)
		}
	}
	sealMessages(surface)
	for i := range surface.Others {
		if err := r.seal(ctx, &surface.Others[i]); err != nil {
			return err
		}
	}
	return nil
}

func hidesTooMuch(surface *schemas.Surface) bool {
	hidden := map[identity]bool{}
	for _, d := range definitionsOf(surface) {
		for _, id := range tagsIn(d.JSON) {
			hidden[id] = true
		}
	}
	return len(hidden) > maxHidden
}

func tagsIn(text string) []identity {
	var ids []identity
	replaceTags(text, func(id identity) string {
		ids = append(ids, id)
		return ""
	})
	return ids
}

func (r *Redactor) sealGroup(ctx context.Context, subject string, group []*schemas.Definition) error {
	numbers := r.numbers.assign(subject, group)
	shown := func(id identity) string { return numberedMark(max(1, numbers[id])) }
	for _, d := range group {
		hidden, where, err := pinnedIn(ctx, d)
		if err != nil {
			return err
		}
		if len(hidden) > 0 {
			d.Masked, err = r.digests.digest(ctx, hidden, append(where, subject...))
			if err != nil {
				return err
			}
		}
		d.Name = replaceTags(d.Name, shown)
		d.JSON = replaceTags(d.JSON, shown)
	}
	return nil
}

// pinnedIn returns the identities of what a definition hides by a guess, and a hash of the places where it does.
// Neither depends on the order of its keys, or on the strings that hide nothing.
func pinnedIn(ctx context.Context, d *schemas.Definition) (hidden, where []byte, _ error) {
	pinned := map[identity]bool{}
	// Unlike a tag, this is the same in every process.
	steady := func(id identity) string {
		if !id.isPinned() {
			return mark
		}
		pinned[id] = true
		return tagOpening + hex.EncodeToString(id[:]) + "]"
	}
	name, text := replaceTags(d.Name, steady), replaceTags(d.JSON, steady)
	if len(pinned) == 0 {
		return nil, nil, nil
	}
	canonical, err := schemas.Canonical(text)
	if err != nil {
		return nil, nil, err
	}
	places := sha256.New()
	fmt.Fprintf(places, "%q", name)
	dec := jsontext.NewDecoder(strings.NewReader(canonical), jsontext.AllowDuplicateNames(true))
	for ctx.Err() == nil {
		token, err := dec.ReadToken()
		if err != nil {
			// Canonical JSON is valid, so this is its end.
			break
		}
		if token.Kind() == '"' && strings.Contains(token.String(), tagOpening) {
			fmt.Fprintf(places, "%q%q", token.String(), dec.StackPointer())
		}
	}
	for _, id := range sortedIdentities(pinned) {
		hidden = append(hidden, id[:]...)
	}
	return hidden, places.Sum(nil), context.Cause(ctx)
}

func sortedIdentities(set map[identity]bool) []identity {
	return slices.SortedFunc(maps.Keys(set), func(a, b identity) int { return bytes.Compare(a[:], b[:]) })
}

// sealMessages removes the tags from all of a surface that is not a definition.
func sealMessages(surface *schemas.Surface) {
	texts := []*string{&surface.Reason, &surface.Source, &surface.Format, &surface.Protocol}
	for i := range surface.PackageVersions {
		texts = append(texts, &surface.PackageVersions[i])
	}
	for i := range surface.Evidence {
		exchange := &surface.Evidence[i]
		texts = append(texts, &exchange.Request, &exchange.Status)
		exchange.Reply = Plain(exchange.Reply)
	}
	for _, text := range texts {
		*text = plainMessage(*text)
	}
}

// located is a definition, and the part of a surface that holds it.
type located struct {
	*schemas.Definition
	kind string
}

// definitionsOf returns what a server says in a surface, without that of other views.
func definitionsOf(surface *schemas.Surface) []located {
	all := []located{{&surface.ServerInfo, "serverInfo"}, {&surface.Version, "version"}, {&surface.Instructions, "instructions"}}
	for i := range surface.Hashes {
		all = append(all, located{&surface.Hashes[i], "hashes"})
	}
	for _, kind := range schemas.PinnedKinds {
		if list := kind.In(surface); list != nil {
			for i := range list.Items {
				all = append(all, located{&list.Items[i], kind.Key})
			}
		}
	}
	return all
}
