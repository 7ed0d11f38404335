package schemas

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Marshal writes v as every mcppol document is written: indented, in a stable
// order, with nothing invisible and a final line feed. What is nested more than 40 deep is not indented.
func Marshal(v any) ([]byte, error) {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	if bytes.ContainsFunc(data, unseen) {
		data = []byte(Escape(string(data)))
	}
	return indented(data), nil
}

// JSONError is why [Unmarshal] refused a text.
type JSONError struct {
	At Location
	// Cause completes a sentence about the text, as in "is empty".
	Cause string
	// Syntax marks a plain syntax error, such as a comment or a trailing comma would give.
	// A text that is empty, cut off, too deep or ambiguous, or is another kind of file, has none.
	Syntax bool
}

func (e *JSONError) Error() string { return e.At.String() + ": " + e.Cause }

// Unmarshal reads JSON strictly: duplicate keys, unknown fields and deep
// nesting are errors. Each error is a [*JSONError]. A nil v only checks.
func Unmarshal(name string, data []byte, v any, options ...json.Options) error {
	err := check(data, v != nil)
	if err == nil && v != nil {
		err = json.Unmarshal(data, v, append(options, json.RejectUnknownMembers(true))...)
	}
	if err == nil {
		return nil
	}
	fault, offset := explain(data, err)
	fault.At = Location{Source: name, Line: lineAt(data, int(offset))}
	return &fault
}

// FormatOf returns the format of a lock, facts or report file, which is told from other files by one member.
// A newer format may have fields that this release lacks, so ask this before the file is decoded.
func FormatOf(name string, data []byte, kind, member string) (int, error) {
	if err := Unmarshal(name, data, nil); err != nil {
		return 0, err
	}
	var top map[string]opening
	_ = json.Unmarshal(data, &top) // What is no object has no version.
	version, body := top["version"], top[member]
	switch {
	case version.number > Format:
		return 0, fmt.Errorf("%s:1: is in %s format %v, and this mcppol reads formats 1 to %d; upgrade mcppol", name, kind, version.number, Format)
	case version.number < 1 || body.kind != '[' && body.kind != '{':
		return 0, fmt.Errorf(`%s:1: is the wrong kind of file: a %s file has "version" and %q`, name, kind, member)
	}
	return int(version.number), nil
}

// opening is the kind of a JSON value, and the value if it is a number. The rest of a large one is not copied.
type opening struct {
	kind   jsontext.Kind
	number float64
}

func (o *opening) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if o.kind = decoder.PeekKind(); o.kind == '0' {
		return json.UnmarshalDecode(decoder, &o.number)
	}
	return decoder.SkipValue()
}

// tooDeep is the offset at which a text passes MaxDepth.
type tooDeep int64

func (tooDeep) Error() string {
	return fmt.Sprintf("is nested deeper than the limit of %d levels", MaxDepth)
}

// check validates a text. If it is about to be decoded, only its depth is of
// interest: decoding finds every other fault, in the order of the text.
func check(data []byte, onlyDepth bool) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(onlyDepth))
	for {
		_, err := decoder.ReadToken()
		if decoder.StackDepth() > MaxDepth {
			return tooDeep(decoder.InputOffset())
		}
		if err == nil && decoder.StackDepth() > 0 {
			continue
		}
		whole := err == nil && len(bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n")) == 0
		if whole || onlyDepth {
			return nil
		}
		// Unlike a stream of tokens, this also objects to an empty text and to a second value.
		return json.Unmarshal(data, new(jsontext.Value))
	}
}

// explain words a decoding error for whoever saved the file, and says where it is.
func explain(data []byte, err error) (fault JSONError, offset int64) {
	if deep, ok := errors.AsType[tooDeep](err); ok {
		return JSONError{Cause: deep.Error()}, int64(deep)
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return JSONError{Cause: explainMeaning(wrong)}, wrong.ByteOffset
	}
	broken, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return JSONError{Cause: err.Error()}, 0
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return JSONError{Cause: "is empty"}, 0
	}
	return explainSyntax(data, broken), broken.ByteOffset
}

func explainMeaning(wrong *json.SemanticError) string {
	switch {
	case errors.Is(wrong.Err, json.ErrUnknownName):
		return fmt.Sprintf("unknown field %q", wrong.JSONPointer.LastToken())
	case wrong.JSONPointer == "":
		return "is the wrong kind of file: expected a JSON object"
	}
	return fmt.Sprintf("%s holds the wrong kind of value", wrong.JSONPointer)
}

func explainSyntax(data []byte, broken *jsontext.SyntacticError) JSONError {
	rest := bytes.TrimSpace(data[min(int(broken.ByteOffset), len(data)):])
	switch {
	case errors.Is(broken, io.ErrUnexpectedEOF):
		return JSONError{Cause: "is cut off in the middle of its JSON"}
	case errors.Is(broken, jsontext.ErrDuplicateName):
		key := broken.JSONPointer.LastToken()
		return JSONError{Cause: fmt.Sprintf("has the duplicate key %q, which readers resolve differently", key)}
	case bytes.Contains(rest, []byte("\n=======")) && bytes.Contains(data, []byte("<<<<<<<")):
		return JSONError{Cause: "has unresolved merge conflict markers"}
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")):
		return JSONError{Cause: "is HTML or XML, such as a sign-in page, and not JSON"}
	case bytes.HasPrefix(rest, []byte{0}):
		return JSONError{Cause: "has NUL bytes, as UTF-16 without a byte-order mark does; save it as UTF-8"}
	}
	return JSONError{Cause: "is not valid JSON: " + broken.Err.Error(), Syntax: true}
}
