package lock

import (
	"bytes"
	"errors"
	"io"

	"github.com/tidwall/gjson"
)

// OpenPart is [Open] for a guard, which needs one server of what may be thousands. Each entry that is not wanted is left empty.
// Do not write the lock that it returns.
func OpenPart(path string, open func(path string) (io.ReadCloser, error), wanted func(server string) bool) *Lock {
	return Open(path, func(path string) (io.ReadCloser, error) {
		file, err := open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		e := &thinner{wanted: wanted}
		_, err = io.CopyBuffer(e, struct{ io.Reader }{file}, make([]byte, 256<<10))
		return io.NopCloser(&e.kept), err
	})
}

// thinner copies a lock, less the insides of some entries. It keeps their line ends, so that lines keep their numbers.
// It follows only strings and brackets, which is several times as fast as a parser, and agrees with one on any valid JSON.
type thinner struct {
	wanted func(server string) bool
	kept   bytes.Buffer

	depth                        int
	inString, escaped, isLeaving bool
	// name is the last among those of the entries, and nameAt is where its opening quote was kept.
	nameAt int
	name   string
	// isWide marks UTF-16, which is copied whole.
	isWide, hasBegun bool
}

// entryDepth is that inside an entry: in the lock, and in its servers.
const entryDepth = 3

var errConflict = errors.New("it has a merge's conflict markers")

// matters marks the bytes that change a thinner's state.
var matters = [256]bool{'"': true, '\\': true, '{': true, '}': true, '<': true}

func (e *thinner) Write(chunk []byte) (int, error) {
	if !e.hasBegun {
		e.hasBegun, e.isWide = true, chunk[0] >= 0xfe
	}
	if e.isWide {
		return e.kept.Write(chunk)
	}
	done := 0
	// flush deals with the chunk up to a position.
	flush := func(end int) {
		if e.isLeaving {
			e.kept.Write(bytes.Repeat([]byte{'\n'}, bytes.Count(chunk[done:end], []byte{'\n'})))
		} else {
			e.kept.Write(chunk[done:end])
		}
		done = end
	}
	i := 0
	if e.escaped {
		e.escaped, i = false, 1
	}
	for ; i < len(chunk); i++ {
		c := chunk[i]
		if !matters[c] {
			continue
		}
		switch {
		case c == '\\':
			i++
			e.escaped = i == len(chunk)
		case c == '"':
			if e.inString = !e.inString; e.depth == entryDepth-1 {
				flush(i + 1)
				e.noteQuote()
			}
		case e.inString:
		case c == '<':
			return 0, errConflict
		case c == '{':
			if e.depth++; e.depth == entryDepth && !e.wanted(e.name) {
				flush(i + 1)
				e.isLeaving = true
			}
		default:
			if e.depth--; e.depth == entryDepth-1 && e.isLeaving {
				flush(i)
				e.isLeaving = false
			}
		}
	}
	flush(len(chunk))
	return len(chunk), nil
}

// noteQuote follows one that has just been kept, among the names of the entries.
func (e *thinner) noteQuote() {
	if e.inString {
		e.nameAt = e.kept.Len() - 1
	} else {
		e.name = gjson.ParseBytes(e.kept.Bytes()[e.nameAt:]).Str
	}
}
