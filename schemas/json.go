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
// order, with nothing invisible and a final line feed.
func Marshal(v any) ([]byte, error) {
	data, err := json.Marshal(v, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	return append([]byte(Escape(string(data))), '\n'), nil
}

// Unmarshal reads JSON strictly: duplicate keys, unknown fields and deep
// nesting are errors, which give name, line and cause. A nil v only checks.
func Unmarshal(name string, data []byte, v any) error {
	if offset := tooDeepAt(data); offset >= 0 {
		return fmt.Errorf("%s:%d: is nested deeper than the limit of %d levels", name, lineAt(data, offset), maxDepth)
	}
	if v == nil {
		if jsontext.Value(data).IsValid() {
			return nil
		}
		v = new(jsontext.Value)
	}
	err := json.Unmarshal(data, v, json.RejectUnknownMembers(true))
	if err == nil {
		return nil
	}
	offset, cause := explain(data, err)
	return fmt.Errorf("%s:%d: %s", name, lineAt(data, int(offset)), cause)
}

// explain words a decoding error for whoever saved the file.
func explain(data []byte, err error) (offset int64, cause string) {
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		switch {
		case errors.Is(wrong.Err, json.ErrUnknownName):
			return wrong.ByteOffset, fmt.Sprintf("unknown field %q", wrong.JSONPointer.LastToken())
		case wrong.JSONPointer == "":
			return wrong.ByteOffset, "is the wrong kind of file: expected a JSON object"
		}
		return wrong.ByteOffset, fmt.Sprintf("%s holds the wrong kind of value", wrong.JSONPointer)
	}
	broken, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return 0, err.Error()
	}
	rest := bytes.TrimSpace(data[min(int(broken.ByteOffset), len(data)):])
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return 0, "is empty"
	case errors.Is(err, io.ErrUnexpectedEOF):
		cause = "is cut off in the middle of its JSON"
	case errors.Is(err, jsontext.ErrDuplicateName):
		cause = fmt.Sprintf("has the duplicate key %q, which readers resolve differently", broken.JSONPointer.LastToken())
	case bytes.Contains(rest, []byte("\n=======")) && bytes.Contains(data, []byte("<<<<<<<")):
		cause = "has unresolved merge conflict markers"
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("<")):
		cause = "is HTML or XML, such as a sign-in page, and not JSON"
	case bytes.HasPrefix(rest, []byte{0}):
		cause = "has NUL bytes, as UTF-16 without a byte-order mark does; save it as UTF-8"
	default:
		cause = "is not valid JSON: " + broken.Err.Error()
	}
	return broken.ByteOffset, cause
}

// tooDeepAt returns the offset at which data passes maxDepth, or -1.
func tooDeepAt(data []byte) int {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = stringEnd(data, i)
		case '{', '[':
			if depth++; depth > maxDepth {
				return i
			}
		case '}', ']':
			depth--
		}
	}
	return -1
}

// stringEnd returns the offset of the quote that closes the one at start.
func stringEnd(data []byte, start int) int {
	for end := start; ; {
		next := bytes.IndexByte(data[end+1:], '"')
		if next < 0 {
			return len(data)
		}
		end += 1 + next
		backslashes := 0
		for data[end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end
		}
	}
}
