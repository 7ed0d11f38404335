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

	"github.com/mark3labs/mcp-go/mcp"

	"mcppol.dev/mcppol/collectors/jsontree"
	"mcppol.dev/mcppol/collectors/listing"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

const zipMagic = "PK\x03\x04"

// Reader reads the files of one target.
type Reader struct {
	Redactor    *secret.Redactor
	KeepReplies bool
}

// Declaration reads a declaration in any of the known formats.
func (r Reader) Declaration(name string, from io.Reader) (schemas.Surface, error) {
	buffered := bufio.NewReaderSize(from, len(zipMagic))
	magic, _ := buffered.Peek(len(zipMagic)) // Reading the rest meets any error again.
	if string(magic) != zipMagic {
		return r.read(name, buffered, (*document).readDeclaration)
	}
	manifest, err := openBundle(buffered)
	if err != nil {
		return schemas.Surface{}, fmt.Errorf("%s: is not a usable .mcpb bundle: %w", name, err)
	}
	defer manifest.Close()
	return r.read(name+"!manifest.json", manifest, (*document).readDeclaration)
}

// Listing reads a listing, or a saved reply to a list request.
func (r Reader) Listing(name string, from io.Reader) (schemas.Surface, error) {
	return r.read(name, from, func(d *document) error { return d.readListing(schemas.PinnedKinds, false) })
}

func openBundle(from io.Reader) (io.ReadCloser, error) {
	data, err := io.ReadAll(io.LimitReader(from, schemas.MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > schemas.MaxBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB; unzip it and pass its manifest.json", schemas.MaxBytes>>20)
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
	schemas.Surface
	// file is the whole JSON value, and root the part of it that is inside any wrappers.
	file, root jsontree.Value
}

func (r Reader) read(name string, from io.Reader, interpret func(*document) error) (schemas.Surface, error) {
	file, err := r.parse(name, from)
	if err != nil {
		return schemas.Surface{}, err
	}
	defer file.Recycle()
	d := &document{file: file, root: file}
	d.State = schemas.Read
	d.Source = name
	d.Evidence = []schemas.Exchange{listing.Exchange("read "+name, "ok", file.Source(), r.KeepReplies)}
	if err := d.unwrapReply(); err != nil {
		return schemas.Surface{}, err
	}
	if err := interpret(d); err != nil {
		return schemas.Surface{}, err
	}
	return d.Surface, nil
}

// parse returns a file's JSON without its credentials.
func (r Reader) parse(name string, from io.Reader) (jsontree.Value, error) {
	data, err := schemas.ReadText(name, from)
	if err != nil {
		return jsontree.Value{}, err
	}
	file, err := jsontree.Parse(name, data)
	if err != nil {
		return jsontree.Value{}, err
	}
	return listing.Redacted(file, r.Redactor)
}

// unwrapReply goes to the result of a saved JSON-RPC reply.
func (d *document) unwrapReply() error {
	isReply := d.has("jsonrpc")
	if failure := d.root.Get("error"); isReply && failure.IsObject() {
		return failure.Errorf("is a saved error, and not a listing: %s", failure.Get("message").Str())
	}
	result := d.root.Get("result")
	if !result.IsObject() || !isReply && d.statesList() {
		return nil
	}
	err := listing.CheckKeys(d.root)
	d.root = result
	return err
}

func (d *document) has(key string) bool { return d.root.Get(key).Exists() }

// statesList tells a listing from a wrapper, since a listing may have any other keys.
func (d *document) statesList() bool {
	return slices.ContainsFunc(schemas.ListKinds, func(kind *schemas.ListKind) bool { return d.root.Get(kind.Key).IsArray() })
}

func (d *document) looksLikeListing() bool {
	hasList := slices.ContainsFunc(schemas.PinnedKinds, func(kind *schemas.ListKind) bool { return d.has(kind.Key) })
	return hasList || d.has("serverInfo") || d.has("instructions") || d.has("_meta")
}

// readListing reads what all the formats share. If names is set, an entry may be just its name.
func (d *document) readListing(kinds []*schemas.ListKind, names bool) error {
	if err := listing.CheckKeys(d.root); err != nil {
		return err
	}
	if d.Format == "" && !d.looksLikeListing() {
		return d.file.Errorf(`is the wrong kind of file: expected a JSON object with "tools" or "serverInfo"`)
	}
	if cursor := d.root.Get("nextCursor"); cursor.Stated() {
		return cursor.Errorf("is one page of a longer list; `mcppol declare` saves every page")
	}
	d.Format = cmp.Or(d.Format, formatListing)
	d.Protocol = d.root.Get("protocolVersion").Str()
	if resultType := d.root.Get("resultType"); resultType.Exists() {
		if resultType.Str() != "complete" {
			return resultType.Errorf("is not a complete result")
		}
		// Only the stateless revision marks its results.
		d.Protocol = cmp.Or(d.Protocol, mcp.ProtocolVersion20260728)
	}
	for _, kind := range kinds {
		if !d.has(kind.Key) {
			continue
		}
		list, err := listing.List(kind, d.root.Get(kind.Key), d.Protocol, names)
		if err != nil {
			return err
		}
		*kind.Of(&d.Surface) = list
	}
	return listing.Identity(d.root, &d.Surface)
}
