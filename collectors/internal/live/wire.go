package live

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/listing"
	"mcppol.dev/mcppol/schemas"
)

var errTooLarge = fmt.Errorf("a reply is over the limit of %d MiB", schemas.MaxBytes>>20)

// errNoMessage is what an inspector says of a banner or a log record, which is then dropped.
var errNoMessage = errors.New("the text is no message")

// checkMessage refuses a message that clients could read differently. mcp-go
// decodes loosely, so every message passes here first.
func checkMessage(data []byte) error {
	if err := checkLine(data); !errors.Is(err, errNoMessage) {
		return err
	}
	return nil
}

// checkLine does the same for standard output, where servers also log: mcp-go would take a record with an id for a reply.
func checkLine(data []byte) error {
	if len(data) == 0 {
		// The end of the input is no reason to drop the last line.
		return nil
	}
	text := listing.Parse("a reply", string(data), false)
	if !text.Root.IsObject() {
		return errNoMessage
	}
	has := map[string]bool{}
	for key := range text.Root.ForEach {
		has[strings.ToLower(strings.ToUpper(key.Str))] = true
	}
	if isReply := has["id"] && (has["result"] || has["error"]); !has["jsonrpc"] && !isReply {
		return errNoMessage
	}
	if err := schemas.Unmarshal("", data, nil); err != nil {
		_, cause, _ := strings.Cut(err.Error(), " ")
		return errors.New("a reply " + cause)
	}
	if has["result"] && has["error"] && text.Root.Get("result").Type != gjson.Null && text.Root.Get("error").Type != gjson.Null {
		return errors.New("a reply has both a result and an error")
	}
	return text.CheckKeys(text.Root)
}

// lineReader hands on one line at a time, each only once inspect has passed it.
// inspect gets nil at the end of the input.
type lineReader struct {
	io.Closer
	from    *bufio.Reader
	inspect func(line []byte) error
	// refuse hears why reading stopped, since mcp-go would report only a closed connection.
	refuse  func(error)
	pending []byte
	ended   bool
}

func newLineReader(from io.ReadCloser, inspect func([]byte) error, refuse func(error)) *lineReader {
	return &lineReader{Closer: from, from: bufio.NewReaderSize(from, 64<<10), inspect: inspect, refuse: refuse}
}

func (r *lineReader) Read(into []byte) (int, error) {
	for len(r.pending) == 0 {
		if r.ended {
			return 0, io.EOF
		}
		if err := r.next(); errors.Is(err, errNoMessage) {
			r.pending = nil
		} else if err != nil {
			r.refuse(err)
			r.pending, r.ended = nil, true
		}
	}
	n := copy(into, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func (r *lineReader) next() error {
	for {
		chunk, err := r.from.ReadSlice('\n')
		if r.pending = append(r.pending, chunk...); len(r.pending) > schemas.MaxBytes {
			return errTooLarge
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		r.ended = err != nil
		if problem := r.inspect(r.pending); problem != nil || !r.ended {
			return problem
		}
		return r.inspect(nil)
	}
}

// events returns an inspector that joins the lines of server-sent events, and inspects their data.
func events(inspect func(data []byte) error) func(line []byte) error {
	var data []byte
	return func(line []byte) error {
		line = bytes.TrimRight(line, "\r\n")
		if more, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			if data = append(append(data, more...), '\n'); len(data) > schemas.MaxBytes {
				return errTooLarge
			}
		}
		if len(line) > 0 {
			return nil
		}
		event := data
		data = nil
		return inspect(event)
	}
}
