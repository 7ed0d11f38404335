package secret

import (
	"bytes"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/schemas"
)

// A lock or a facts file holds what the rules of its day masked, which may be more or less than today's do.

// StoredLaunch masks what a stored launch has in the clear, and learns it.
func (r *Redactor) StoredLaunch(stored schemas.Launch) schemas.Launch {
	m := r.newMasker(fromLaunch)
	masked := m.launch(stored)
	// A digest is of a field's whole text, and of one that was masked in part that is lost.
	maps.DeleteFunc(m.hidden, func(_, text string) bool { return anyMark().MatchString(text) })
	if len(m.hidden) > 0 {
		masked.Masked = r.digests.ofFields(m.hidden)
		maps.Copy(masked.Masked, stored.Masked)
	}
	return masked
}

// StoredSurface returns a stored listing with all that the redactor knows masked and sealed. The original stays as it is.
func (r *Redactor) StoredSurface(ctx context.Context, stored schemas.Surface) schemas.Surface {
	listings := stored.Listings()
	for i := range listings {
		surface := &listings[i]
		surface.Hashes, surface.Evidence, surface.PackageVersions = slices.Clone(surface.Hashes), slices.Clone(surface.Evidence), slices.Clone(surface.PackageVersions)
		identifiers := map[string]string{}
		for _, kind := range schemas.PinnedKinds {
			identifiers[kind.Key] = kind.Identifier
			if list := kind.In(surface); list != nil {
				*kind.Of(surface) = new(*list)
				kind.In(surface).Items = slices.Clone(list.Items)
			}
		}
		for _, d := range definitionsOf(surface) {
			*d.Definition = r.Definition(*d.Definition, identifiers[d.kind])
		}
		for j, exchange := range surface.Evidence {
			surface.Evidence[j].Reply = r.JSON(exchange.Reply)
		}
		surface.Reason = r.Known(surface.Reason)
	}
	masked := listings[0]
	if len(listings) > 1 {
		masked.Others = listings[1:]
	}
	_ = r.Seal(ctx, &masked) // A failure becomes its state.
	return masked
}

// IsStoredAs reports whether a stored launch is the written one, by whichever rules it was masked.
// If it is partial, it recorded no other fields and settings, nor digests of all that it hides.
func (r *Redactor) IsStoredAs(written, stored schemas.Launch, partial bool) bool {
	if partial {
		written.Fields, written.Settings = nil, nil
	}
	was, is := valuesOf(stored), valuesOf(written)
	shown := valuesOf(r.newMasker(fromLaunch).launch(written))
	// A name that is masked is in neither's pointers, so such a launch is compared as it is shown today.
	if !sameKeys(was, is) {
		masked := r.Launch(written).Masked
		differs := func(pointer string) bool {
			return masked[pointer] != stored.Masked[pointer] && bytes.Equal(saltOf(masked[pointer]), saltOf(stored.Masked[pointer]))
		}
		return maps.Equal(was, shown) && !slices.ContainsFunc(slices.Collect(maps.Keys(stored.Masked)), differs)
	}
	for pointer, value := range is {
		unrecorded := partial && stored.Masked[pointer] == "" && mayHide(was[pointer], value, shown[pointer])
		if !unrecorded && !r.hides(was[pointer], stored.Masked[pointer], pointer, value) {
			return false
		}
	}
	return true
}

// hides reports whether a stored value is the written one, or the written one with parts behind marks and its digest.
func (r *Redactor) hides(stored jsonValue, digest, pointer string, written jsonValue) bool {
	if digest == "" {
		return stored == written
	}
	return fits(stored.text, `.*`, written.text) && r.digests.isOf(digest, pointer, written.text)
}

// mayHide is for a mark that has no digest. Beyond what is masked today it stands only for a plain word, which starts no command and names no host.
func mayHide(stored, written, shown jsonValue) bool {
	word := `[\w.,:+=~/-]+`
	if strings.Contains(stored.text, "://") {
		word = `[\w.,:+=~-]+`
	}
	return stored == shown || stored.kind == '"' && fits(stored.text, word, written.text)
}

// fits reports whether a text is a masked one, if each mark stands for an expression.
func fits(masked, hidden, text string) bool {
	parts := anyMark().Split(masked, -1)
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	expression, err := regexp.Compile(`(?s)^` + strings.Join(parts, hidden) + `$`)
	return err == nil && expression.MatchString(text)
}

// jsonValue is a string, number or literal, or the opening of an object or a list.
type jsonValue struct {
	kind jsontext.Kind
	text string
}

// valuesOf returns all that a launch shows, by JSON pointer.
func valuesOf(launch schemas.Launch) map[string]jsonValue {
	launch.Masked, launch.Credentials = nil, nil
	text, _ := json.Marshal(launch, jsontext.AllowInvalidUTF8(true)) // One that cannot be written has no values, and is no other.
	canonical, _ := schemas.Canonical(string(text))
	values := map[string]jsonValue{}
	decoder := jsontext.NewDecoder(strings.NewReader(canonical))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return values
		}
		if kind := token.Kind(); kind != '}' && kind != ']' && (kind != '"' || !isMemberName(decoder)) {
			values[string(decoder.StackPointer())] = jsonValue{kind, token.String()}
		}
	}
}

func sameKeys(a, b map[string]jsonValue) bool {
	return maps.EqualFunc(a, b, func(jsonValue, jsonValue) bool { return true })
}
