package form

import (
	"bytes"
	"encoding/json"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Decode reads JSON into the values that this package works on: map[string]any,
// []any, string, bool, nil, and json.Number so that numbers stay exact.
func Decode(text string) (any, error) {
	// The library reads a bytes.Buffer in place.
	tokens := jsontext.NewDecoder(bytes.NewBufferString(text), jsontext.AllowDuplicateNames(true))
	return decoder{Decoder: tokens, text: text}.value()
}

type decoder struct {
	*jsontext.Decoder
	text string
}

func (d decoder) value() (any, error) {
	kind := d.PeekKind()
	switch kind {
	case '"':
		return d.string()
	case '0':
		text, err := d.written()
		return json.Number(text), err
	}
	if _, err := d.ReadToken(); err != nil {
		return nil, err
	}
	switch kind {
	case 't', 'f':
		return kind == 't', nil
	case '[':
		return d.array()
	case '{':
		return d.object()
	}
	return nil, nil
}

// written returns the next value as a part of the text, which saves a copy of every name, string and number.
func (d decoder) written() (string, error) {
	value, err := d.ReadValue()
	end := int(d.InputOffset())
	return d.text[end-len(value) : end], err
}

func (d decoder) string() (string, error) {
	quoted, err := d.written()
	if err != nil {
		return "", err
	}
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1], nil
	}
	text, err := jsontext.AppendUnquote(nil, quoted)
	return string(text), err
}

func (d decoder) array() (any, error) {
	array := []any{}
	for d.PeekKind() != ']' {
		item, err := d.value()
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	_, err := d.ReadToken()
	return array, err
}

func (d decoder) object() (any, error) {
	object := map[string]any{}
	for d.PeekKind() != '}' {
		name, err := d.string()
		if err != nil {
			return nil, err
		}
		object[name], err = d.value()
		if err != nil {
			return nil, err
		}
	}
	_, err := d.ReadToken()
	return object, err
}

// Encode writes a value as JSON with sorted keys.
func Encode(v any) string { return string(encode(nil, v, json.Number.String)) }

// Key returns text that two values share exactly when they are equal.
func Key(v any) string { return string(encode(nil, v, numberKey)) }

func numberKey(n json.Number) string {
	if n == "-0" {
		return "0"
	}
	if strings.ContainsAny(string(n), ".eE") {
		if r := Rat(n); r != nil {
			return r.RatString()
		}
	}
	return string(n)
}

func encode(out []byte, v any, number func(json.Number) string) []byte {
	switch v := v.(type) {
	case string:
		out, _ = jsontext.AppendQuote(out, v)
		return out
	case json.Number:
		return append(out, number(v)...)
	case bool:
		return strconv.AppendBool(out, v)
	case []any:
		out = append(out, '[')
		for i, item := range v {
			if i > 0 {
				out = append(out, ',')
			}
			out = encode(out, item, number)
		}
		return append(out, ']')
	case map[string]any:
		out = append(out, '{')
		for i, name := range SortedNames(v) {
			if i > 0 {
				out = append(out, ',')
			}
			out, _ = jsontext.AppendQuote(out, name)
			out = append(out, ':')
			out = encode(out, v[name], number)
		}
		return append(out, '}')
	}
	return append(out, "null"...)
}

// SortedNames returns an object's names in order.
func SortedNames[V any](object map[string]V) []string {
	names := make([]string, 0, len(object))
	for name := range object {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// maxDigits bounds a number's digits and exponent. It is past the range of any
// float64, and keeps exact arithmetic quick.
const maxDigits = 400

// Rat returns a number exactly, or nil if v is not one or is out of range.
func Rat(v any) *big.Rat {
	n, ok := v.(json.Number)
	if !ok || len(n) > 3*maxDigits {
		return nil
	}
	if i := strings.IndexAny(string(n), "eE"); i >= 0 {
		exponent, err := strconv.Atoi(string(n[i+1:]))
		if err != nil || exponent > maxDigits || exponent < -maxDigits {
			return nil
		}
	}
	// Most numbers are small integers, and this is several times as fast.
	if small, err := n.Int64(); err == nil {
		return new(big.Rat).SetInt64(small)
	}
	r, _ := new(big.Rat).SetString(string(n))
	return r
}

// Decimal writes a number that has a finite decimal expansion.
func Decimal(r *big.Rat) json.Number {
	digits, _ := r.FloatPrec()
	return json.Number(r.FloatString(digits))
}

// InRange reports whether [Rat] can hold every number inside v.
func InRange(v any) bool {
	switch v := v.(type) {
	case json.Number:
		return Rat(v) != nil
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !InRange(item) })
	case map[string]any:
		for _, member := range v {
			if !InRange(member) {
				return false
			}
		}
	}
	return true
}

// TypeOf returns a value's type.
func TypeOf(v any) Type {
	switch v.(type) {
	case string:
		return String
	case json.Number:
		return Number
	case bool:
		return Boolean
	case []any:
		return Array
	case map[string]any:
		return Object
	}
	return Null
}
