// Package manifest reads declarations and saved listings.
package manifest

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/listing"
	"mcppol.dev/mcppol/collectors/internal/secret"
	"mcppol.dev/mcppol/schemas"
)

// Reader reads the files of one target.
type Reader struct {
	Redactor    *secret.Redactor
	KeepReplies bool
}

// Declaration reads a declaration in any of the known formats.
func (r Reader) Declaration(name string, from io.Reader) (schemas.Surface, error) {
	buffered := bufio.NewReader(from)
	from = buffered
	if magic, _ := buffered.Peek(4); string(magic) == "PK\x03\x04" {
		manifest, err := openBundle(buffered)
		if err != nil {
			return schemas.Surface{}, fmt.Errorf("%s: is not a usable .mcpb bundle: %w", name, err)
		}
		defer manifest.Close()
		name, from = name+"!manifest.json", manifest
	}
	return r.read(name, from, (*document).declaration)
}

// Listing reads a listing, or a saved reply to a list request.
func (r Reader) Listing(name string, from io.Reader) (schemas.Surface, error) {
	return r.read(name, from, func(d *document, root listing.Members) error { return d.listing(root, false) })
}

func openBundle(from io.Reader) (io.ReadCloser, error) {
	data, err := io.ReadAll(io.LimitReader(from, schemas.MaxBytes+1))
	if err != nil || len(data) > schemas.MaxBytes {
		return nil, cmp.Or(err, fmt.Errorf("it is over the limit of %d MiB; unzip it and pass its manifest.json", schemas.MaxBytes>>20))
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	// Open refuses an archive that holds the name twice.
	return archive.Open("manifest.json")
}

// document is a file being read into a surface.
type document struct {
	*listing.Text
	schemas.Surface
}

func (r Reader) read(name string, from io.Reader, interpret func(*document, listing.Members) error) (schemas.Surface, error) {
	data, err := schemas.ReadText(name, from)
	if err == nil {
		err = schemas.Unmarshal(name, data, nil)
	}
	if err != nil {
		return schemas.Surface{}, err
	}
	text := r.Redactor.JSON(string(data))
	d := &document{listing.Parse(name, text, true), schemas.Surface{State: schemas.Read, Source: name}}
	d.Evidence = []schemas.Exchange{listing.Exchange("read "+name, "ok", text, r.KeepReplies)}
	root := listing.Object(d.Root)
	if root["error"].IsObject() && root["jsonrpc"].Exists() {
		return schemas.Surface{}, d.Errorf(root["error"], "is a saved error, and not a listing: %s", root["error"].Get("message").Str)
	}
	if root["result"].IsObject() && (root["jsonrpc"].Exists() || !statesList(root)) {
		if err := d.checkKeys(root); err != nil {
			return schemas.Surface{}, err
		}
		root = listing.Object(root["result"])
	}
	if err := interpret(d, root); err != nil {
		return schemas.Surface{}, err
	}
	return d.Surface, nil
}

// statesList tells a listing from a wrapper, since a listing may have any other keys.
func statesList(root listing.Members) bool {
	return slices.ContainsFunc(listing.Kinds, func(kind listing.Kind) bool { return root[kind.Key].IsArray() })
}

func (d *document) checkKeys(members listing.Members) (err error) {
	first := 0
	for key, value := range members {
		if problem := d.CheckKey(key, value); problem != nil && (err == nil || value.Index < first) {
			err, first = problem, value.Index
		}
	}
	return err
}

var listingKeys = []string{"serverInfo", "instructions", "tools", "resources", "resourceTemplates", "prompts", "_meta"}

func (d *document) listing(root listing.Members, names bool) error {
	if err := d.checkKeys(root); err != nil {
		return err
	}
	if d.Format == "" && !slices.ContainsFunc(listingKeys, func(key string) bool { return root[key].Exists() }) {
		return d.Errorf(d.Root, `is the wrong kind of file: expected a JSON object with "tools" or "serverInfo"`)
	}
	if root["nextCursor"].Type != gjson.Null {
		return d.Errorf(root["nextCursor"], "is one page of a longer list; `mcppol declare` saves every page")
	}
	d.Format, d.Protocol = cmp.Or(d.Format, "listing"), root["protocolVersion"].Str
	if kind := root["resultType"]; kind.Exists() {
		if kind.Str != "complete" {
			return d.Errorf(kind, "is not a complete result")
		}
		// Only the stateless revision marks its results.
		d.Protocol = cmp.Or(d.Protocol, "2026-07-28")
	}
	for _, kind := range listing.Kinds {
		if list := root[kind.Key]; list.Exists() {
			var err error
			if *kind.Of(&d.Surface), err = d.List(kind, list, d.Protocol, names); err != nil {
				return err
			}
		}
	}
	return d.Identity(root, &d.Surface)
}
