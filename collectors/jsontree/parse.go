// Package jsontree reads JSON from outside in one strict pass, and notes where
// each value lies. After that, looking a value up or cutting out its text scans
// and copies nothing. With gjson, which scans for each lookup, reading a listing takes half as long again.
package jsontree

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/schemas"
)

// Judging costs far more for each value than its few bytes of text, and more again for each level that encloses it.
const (
	// MaxValues bounds the keys and values of one text.
	MaxValues = 2_000_000
	// maxDeepValues bounds those that are nested more than deepLevel levels down.
	maxDeepValues = 10_000
	deepLevel     = 64
)

// node is a key or a value. A document's nodes are in the order of its text.
type node struct {
	// start is the end of the token before, so white space and a comma or colon may come first.
	start, end int32
	// next is the index of the first node that is not inside this one.
	next int32
}

type document struct {
	name  string
	text  string
	nodes []node
	// lined marks a text whose lines mean something, as they do in a file.
	lined bool
	// breaks counts the line breaks before offset, which is the place last looked up.
	offset, breaks int
}

// Parse returns the value of a file. It refuses whatever [schemas.Unmarshal]
// does, and any text with too many values. Each error is a [*schemas.JSONError].
// The value shares data, which must not change afterwards.
func Parse(name string, data []byte) (Value, error) {
	return parse(document{name: name, lined: true}, data)
}

// ParseUnlined is [Parse] for a text whose lines mean nothing, such as a server's reply.
func ParseUnlined(name, text string) (Value, error) {
	value, err := parse(document{name: name}, unsafe.Slice(unsafe.StringData(text), len(text))) //nolint:gosec // It is only read.
	if fault, isFault := errors.AsType[*schemas.JSONError](err); isFault {
		return Value{}, errors.New(name + " " + fault.Cause)
	}
	return value, err
}

// Rewritten returns the value of a redacted copy of v's text. Keys may have become the same in it.
func (v Value) Rewritten(text string) (Value, error) {
	return parse(document{name: v.doc.name, lined: v.doc.lined}, []byte(text), jsontext.AllowDuplicateNames(true))
}

// parser has the buffers that one pass can leave to the next.
type parser struct {
	decoder jsontext.Decoder
	nodes   []node
	// open holds the indexes of the objects and arrays that enclose the current token.
	open []int32
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// Recycle lets a later parse reuse the memory of v's text's index. No Value of
// that text may be used afterwards, but strings that were cut from it stay valid.
func (v Value) Recycle() {
	p := parsers.Get().(*parser) //nolint:forcetypeassert // The pool holds nothing else.
	p.nodes, v.doc.nodes = v.doc.nodes, nil
	parsers.Put(p)
}

// excess says which limit a text is over.
type excess string

func (e excess) Error() string { return string(e) }

var errInvalid = errors.New("is not valid JSON")

func parse(doc document, data []byte, options ...jsontext.Options) (Value, error) {
	p := parsers.Get().(*parser) //nolint:forcetypeassert // The pool holds nothing else.
	defer parsers.Put(p)
	p.decoder.Reset(bytes.NewBuffer(data), options...)
	doc.text = unsafe.String(unsafe.SliceData(data), len(data)) //nolint:gosec // The caller has given data up.

	err := p.scan(doc.text)
	if err == nil {
		doc.nodes, p.nodes = p.nodes, nil
		return Value{doc: &doc}, nil
	}
	if _, overLimit := errors.AsType[excess](err); !overLimit {
		// Every reader words a fault in the same way.
		if worded := schemas.Unmarshal(doc.name, data, nil); worded != nil {
			return Value{}, worded
		}
	}
	at := schemas.Location{Source: doc.name, Line: doc.lineAt(int(p.decoder.InputOffset()))}
	return Value{}, &schemas.JSONError{At: at, Cause: err.Error()}
}

// scan fills p.nodes. The decoder checks the grammar, UTF-8 and duplicate keys.
//
//nolint:gosec // No text is longer than schemas.MaxBytes by much, so offsets fit.
func (p *parser) scan(text string) error {
	// A real listing has a key or a value in about this many bytes.
	const usualSpacing = 16
	p.nodes = slices.Grow(p.nodes[:0], min(len(text)/usualSpacing, MaxValues)+1)
	p.open = p.open[:0]
	var start int32
	deepValues := 0
	for {
		token, err := p.decoder.ReadToken()
		if err != nil {
			return errInvalid
		}
		end := int32(p.decoder.InputOffset())
		index := int32(len(p.nodes))
		switch token.Kind() {
		case '}', ']':
			innermost := len(p.open) - 1
			container := &p.nodes[p.open[innermost]]
			container.end, container.next = end, index
			p.open = p.open[:innermost]
		case '{', '[':
			p.open = append(p.open, index)
			fallthrough
		default:
			p.makeRoom()
			p.nodes = append(p.nodes, node{start: start, end: end, next: index + 1})
			if len(p.open) > deepLevel {
				deepValues++
			}
		}
		start = end

		switch {
		case len(p.open) > schemas.MaxDepth:
			return errInvalid
		case len(p.nodes) > MaxValues:
			return excess(fmt.Sprintf("has more than the limit of %d JSON keys and values", MaxValues))
		case deepValues > maxDeepValues:
			return excess(fmt.Sprintf("has more than the limit of %d JSON keys and values nested deeper than %d levels", maxDeepValues, deepLevel))
		case len(p.open) > 0:
			continue
		case strings.TrimLeft(text[end:], " \t\r\n") != "":
			return errInvalid
		}
		return nil
	}
}

// makeRoom grows the index of a dense text in few steps. The small steps of append would leave five times its size behind.
func (p *parser) makeRoom() {
	if used := len(p.nodes); used == cap(p.nodes) {
		p.nodes = slices.Grow(p.nodes, min(2*used, MaxValues+1-used))
	}
}

// lineAt counts from the last place, since lookups mostly follow the text.
func (d *document) lineAt(offset int) int {
	if offset >= d.offset {
		d.breaks += strings.Count(d.text[d.offset:offset], "\n")
	} else {
		d.breaks -= strings.Count(d.text[offset:d.offset], "\n")
	}
	d.offset = offset
	return d.breaks + 1
}
