package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/schemas"
)

// events reads server-sent events as the HTML standard, and so the official client, reads them.
// One events follows a stream through all the connections that resume it.
type events struct {
	allowance *allowance
	// message is given the message of each event that is called "message" or has no name.
	message func(Message)
	// endpoint, if set, is given the address in each "endpoint" event. Other events are dropped.
	endpoint func(address string) error

	// lastID and retry say where the stream may be resumed, and after how long.
	lastID string
	retry  time.Duration
}

// event is one that has not ended yet. Its data is nil until it has a data field.
type event struct {
	name, id string
	data     []byte
}

// read reads one connection. It returns nil at its end, or else the first error of reading or of endpoint.
func (e *events) read(ctx context.Context, from io.Reader) error {
	// The fields are data, event, id and retry.
	lines := newSplitter(from, e.allowance, "\r\n", "deir")
	defer lines.release()
	current := event{id: e.lastID}
	for {
		line, err := lines.next(ctx)
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		line = bytes.TrimRight(line, "\r\n")
		e.addField(&current, line)
		if len(current.data) > schemas.MaxBytes {
			return errTooLarge
		}
		if ended {
			return e.dispatchUnfinished(current)
		}
		if len(line) == 0 {
			if err := e.dispatch(current); err != nil {
				return err
			}
			current = event{id: e.lastID}
		}
		if current.data == nil {
			lines.release()
		}
	}
}

func (e *events) addField(current *event, line []byte) {
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "event":
		current.name = string(value)
	case "id":
		current.id = string(value)
	case "retry":
		milliseconds, err := strconv.ParseUint(string(value), 10, 31)
		if err == nil {
			e.retry = time.Duration(milliseconds) * time.Millisecond
		}
	case "data":
		if current.data == nil {
			current.data = value
		} else {
			current.data = appendDoubling(append(current.data, '\n'), value)
		}
	}
}

func (e *events) dispatch(ended event) error {
	e.lastID = ended.id
	isMessage := ended.name == "" || ended.name == "message"
	switch {
	case isMessage:
		parse(ended.data, e.message)
	case ended.name == "endpoint" && e.endpoint != nil:
		return e.endpoint(string(ended.data))
	}
	return nil
}

// dispatchUnfinished forgives a server that leaves out the last blank line. If the
// stream can be resumed, the official client gets its answer there, and so must we.
func (e *events) dispatchUnfinished(last event) error {
	if e.lastID != "" || !jsontext.Value(last.data).IsValid(jsontext.AllowDuplicateNames(true)) {
		return nil
	}
	return e.dispatch(last)
}
