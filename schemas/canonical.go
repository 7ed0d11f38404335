package schemas

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Canonical returns the one spelling of an MCP definition that fingerprints are
// taken over: no white space, sorted keys, sorted "required" and "enum" inside
// schemas, minimal escapes and exact numbers. docs/formats.md specifies it.
func Canonical(definition string) (string, error) {
	c, _ := canonicalizers.Get().(*canonicalizer)
	defer canonicalizers.Put(c)
	c.dec.Reset(bytes.NewBuffer(append(c.in[:0], definition...)), jsontext.AllowDuplicateNames(true))
	c.out, c.parts = c.out[:0], c.parts[:0]
	if err := c.value(inDefinition); err != nil {
		return "", err
	}
	return string(c.out), nil
}

// SameJSON reports whether two definitions have one canonical form.
func SameJSON(a, b string) bool {
	if a == b {
		return true
	}
	first, err := Canonical(a)
	second, otherErr := Canonical(b)
	return err == nil && otherErr == nil && first == second
}

// A fleet has hundreds of thousands of definitions, so buffers are reused.
var canonicalizers = sync.Pool{New: func() any { return &canonicalizer{in: make([]byte, 0, 16<<10)} }}

type canonicalizer struct {
	dec              jsontext.Decoder
	in, out, scratch []byte
	parts            []part
}

// part is a member or element that has been written to out, and sorts by out[start:keyEnd].
type part struct{ start, keyEnd, end int }

// context tells schema keywords from data: an argument may be called "enum",
// and a default may hold a list called "required".
type context int

const (
	inData context = iota
	inDefinition
	inSchema
	inSchemaMap
	inSet
)

func (c context) member(key []byte) context {
	switch c {
	case inSchemaMap:
		return inSchema
	case inDefinition:
		if string(key) == "inputSchema" || string(key) == "outputSchema" {
			return inSchema
		}
	case inSchema:
		switch keyword := string(key); {
		case keyword == "required" || keyword == "enum":
			return inSet
		case HoldsNamedSubschemas(keyword):
			return inSchemaMap
		case HoldsSubschemas(keyword):
			return inSchema
		}
	}
	return inData
}

func (c *canonicalizer) value(where context) error {
	kind := c.dec.PeekKind()
	if kind == '{' || kind == '[' {
		return c.container(where, kind == '{')
	}
	raw, err := c.dec.ReadValue()
	switch {
	case err != nil:
	case kind == '0':
		c.out, err = appendNumber(c.out, string(raw))
	case kind == '"' && bytes.IndexByte(raw, '\\') >= 0:
		if c.scratch, err = jsontext.AppendUnquote(c.scratch[:0], raw); err == nil {
			c.out, err = jsontext.AppendQuote(c.out, c.scratch)
		}
	default:
		c.out = append(c.out, raw...)
	}
	return err
}

func (c *canonicalizer) container(where context, object bool) error {
	if _, err := c.dec.ReadToken(); err != nil {
		return err
	}
	begin, first := len(c.out), len(c.parts)
	for kind := c.dec.PeekKind(); kind != '}' && kind != ']'; kind = c.dec.PeekKind() {
		p, inner := part{start: len(c.out)}, inData
		if object {
			if err := c.value(inData); err != nil {
				return err
			}
			p.keyEnd = len(c.out) - 1
			inner = where.member(c.out[p.start+1 : p.keyEnd])
			c.out = append(c.out, ':')
		} else if where == inSchema {
			inner = inSchema
		}
		if err := c.value(inner); err != nil {
			return err
		}
		if p.end = len(c.out); !object {
			p.keyEnd = p.end
		}
		c.parts = append(c.parts, p)
	}
	brackets := "[]"
	if object {
		brackets = "{}"
	}
	c.join(begin, c.parts[first:], brackets, object || where == inSet)
	c.parts = c.parts[:first]
	_, err := c.dec.ReadToken()
	return err
}

// join rewrites out[begin:] as the parts between brackets.
func (c *canonicalizer) join(begin int, parts []part, brackets string, sorted bool) {
	if sorted {
		slices.SortStableFunc(parts, func(a, b part) int {
			return bytes.Compare(c.out[a.start:a.keyEnd], c.out[b.start:b.keyEnd])
		})
	}
	c.scratch = append(c.scratch[:0], brackets[0])
	for i, p := range parts {
		if i > 0 {
			c.scratch = append(c.scratch, ',')
		}
		c.scratch = append(c.scratch, c.out[p.start:p.end]...)
	}
	c.out = append(append(c.out[:begin], c.scratch...), brackets[1])
}

// appendNumber lays a number out as ECMAScript does, but keeps every digit.
func appendNumber(out []byte, number string) ([]byte, error) {
	mantissa, exponent := number, int64(0)
	if i := strings.IndexAny(number, "eE"); i >= 0 {
		var err error
		if exponent, err = strconv.ParseInt(number[i+1:], 10, 32); err != nil {
			return nil, fmt.Errorf("the exponent of %.40s is out of range", number)
		}
		mantissa = number[:i]
	}
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	point := len(digits) - len(fraction) + int(exponent)
	if digits = strings.TrimRight(digits, "0"); digits == "" {
		return append(out, '0'), nil
	}
	if negative {
		out = append(out, '-')
	}
	switch {
	case point > 21 || point <= -6:
		return fmt.Appendf(out, "%se%+d", strings.TrimSuffix(digits[:1]+"."+digits[1:], "."), point-1), nil
	case point <= 0:
		return append(out, "0."+strings.Repeat("0", -point)+digits...), nil
	case point < len(digits):
		return append(out, digits[:point]+"."+digits[point:]...), nil
	}
	return append(out, digits+strings.Repeat("0", point-len(digits))...), nil
}
