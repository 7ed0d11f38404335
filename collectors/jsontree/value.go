package jsontree

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/schemas"
)

// Value is a place in a parsed text. Looking for something that is not there
// gives an absent Value, on which every method works. The zero Value is absent.
// Values of one text are not safe for concurrent use if it has lines.
type Value struct {
	doc *document
	// index is that of the value's node, or negative if the value is absent.
	index int32
}

// Exists reports whether the value is there, if only as null.
func (v Value) Exists() bool { return v.doc != nil && v.index >= 0 }

// Stated reports whether the value is there and is not null.
func (v Value) Stated() bool { return v.Exists() && !v.begins('n') }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v.begins('{') }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v.begins('[') }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return v.begins('"') }

func (v Value) begins(first byte) bool { return v.Exists() && v.doc.text[v.start()] == first }

// start passes over the punctuation and white space before the value.
func (v Value) start() int {
	text := v.doc.text
	at := int(v.doc.nodes[v.index].start)
	for text[at] <= ' ' || text[at] == ',' || text[at] == ':' {
		at++
	}
	return at
}

// Raw returns the value exactly as written, or "" if it is absent.
func (v Value) Raw() string {
	if !v.Exists() {
		return ""
	}
	return v.doc.text[v.start():v.doc.nodes[v.index].end]
}

// Str returns what a string says, or "" for any other value.
func (v Value) Str() string {
	raw := v.Raw()
	if !strings.HasPrefix(raw, `"`) {
		return ""
	}
	if strings.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	unquoted, _ := jsontext.AppendUnquote(nil, raw) // Parsing has validated it.
	return string(unquoted)
}

// Brief describes the value for a message. A long one is not cut short, since that could leave half a credential unmasked.
func (v Value) Brief() string {
	if len(v.Raw()) > 60 {
		return "a long value"
	}
	return cmp.Or(v.Raw(), "missing")
}

// Size counts the value itself, and the keys and values inside it.
func (v Value) Size() int {
	if !v.Exists() {
		return 0
	}
	return int(v.doc.nodes[v.index].next - v.index)
}

// Get follows a path of keys through nested objects.
func (v Value) Get(path ...string) Value {
	for _, key := range path {
		v = v.member(key)
	}
	return v
}

func (v Value) member(wanted string) Value {
	for key, member := range v.Members {
		if key == wanted {
			return member
		}
	}
	return Value{doc: v.doc, index: -1}
}

// Members yields an object's keys and values in order. Any other value has none.
func (v Value) Members(yield func(string, Value) bool) {
	if !v.IsObject() {
		return
	}
	nodes := v.doc.nodes
	for key := v.index + 1; key < nodes[v.index].next; key = nodes[key+1].next {
		if !yield(Value{doc: v.doc, index: key}.Str(), Value{doc: v.doc, index: key + 1}) {
			return
		}
	}
}

// Elements yields an array's values in order. Any other value has none.
func (v Value) Elements(yield func(Value) bool) {
	if !v.IsArray() {
		return
	}
	nodes := v.doc.nodes
	for element := v.index + 1; element < nodes[v.index].next; element = nodes[element].next {
		if !yield(Value{doc: v.doc, index: element}) {
			return
		}
	}
}

// Sole returns the element of an array that has exactly one, or else an absent value.
func (v Value) Sole() Value {
	if v.IsArray() && v.Size() > 1 {
		first := Value{doc: v.doc, index: v.index + 1}
		if first.Size() == v.Size()-1 {
			return first
		}
	}
	return Value{doc: v.doc, index: -1}
}

// Source returns the whole text that the value is a part of.
func (v Value) Source() string { return v.doc.text }

// Line returns the line on which the value starts, or 0 if it has none.
func (v Value) Line() int {
	if !v.Exists() || !v.doc.lined {
		return 0
	}
	return v.doc.lineAt(v.start())
}

// Errorf words a fault in the value, after the name of its text and its line.
func (v Value) Errorf(format string, args ...any) error {
	at := schemas.Location{Line: v.Line()}
	if v.doc != nil {
		at.Source = v.doc.name
	}
	return fmt.Errorf("%s: %s", at, fmt.Sprintf(format, args...))
}
