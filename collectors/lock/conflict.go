package lock

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"mcppol.dev/mcppol/schemas"
)

// conflict is the error of a lock that git could not merge.
type conflict struct {
	cause error
	text  []byte
}

func (c conflict) Error() string { return c.cause.Error() + "; `mcppol approve` takes both sides" }

// asConflict marks the error of a text that has git's markers.
func asConflict(err error, text []byte) error {
	if err != nil && bytes.Contains(text, []byte("\n<<<<<<<")) && bytes.Contains(text, []byte("\n>>>>>>>")) {
		return conflict{err, text}
	}
	return err
}

// Sides returns the two locks that git's markers tell apart, or nil for a lock that has none.
func (l *Lock) Sides() (ours, theirs *Lock) {
	if l == nil {
		return nil, nil
	}
	c, is := errors.AsType[conflict](l.err)
	if !is {
		return nil, nil
	}
	side := func(own byte) *Lock {
		var text []byte
		within := byte('>')
		for line := range bytes.Lines(c.text) {
			// No line of JSON begins so.
			if len(line) > 7 && bytes.IndexByte([]byte("<|=>"), line[0]) >= 0 {
				within = line[0]
			} else if within == '>' || within == own {
				text = append(text, line...)
			}
		}
		parsed, err := parse(l.path, text)
		if err != nil {
			return &Lock{path: l.path, err: err}
		}
		return parsed
	}
	return side('<'), side('=')
}

// Merge joins two locks that came from a base, which is nil if it is not known. A server that both changed is contested, and stays as it was.
func Merge(base, ours, theirs *Lock) (merged *Lock, contested []string, _ error) {
	isKnown := base != nil
	base = cmp.Or(base, empty(""))
	if err := cmp.Or(ours.err, theirs.err, base.err); err != nil {
		return nil, nil, fmt.Errorf("a side of the conflict cannot be read: %w", err)
	}
	merged = &Lock{Version: schemas.Format, Bundles: map[string]string{}, Servers: map[string]*entry{}, path: ours.path}
	maps.Copy(merged.Bundles, theirs.Bundles)
	for name, digest := range ours.Bundles {
		if other := cmp.Or(merged.Bundles[name], digest); other != digest {
			return nil, nil, fmt.Errorf("the two sides pin %s at different digests; find out why, and take one side", name)
		}
		merged.Bundles[name] = digest
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(ours.Names(), theirs.Names())))) {
		chosen := base.Servers[name]
		switch {
		case len(ours.differences(theirs, name)) == 0 || len(base.differences(theirs, name)) == 0:
			chosen = ours.Servers[name]
		case len(base.differences(ours, name)) == 0:
			chosen = theirs.Servers[name]
		default:
			contested = append(contested, name)
			if !isKnown {
				chosen = ours.Servers[name]
			}
		}
		if chosen != nil {
			merged.Servers[name] = chosen
		}
	}
	return merged, contested, nil
}
