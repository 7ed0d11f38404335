package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mcppol.dev/mcppol/schemas"
)

// errTooLarge means that a line, an event or a body is over [schemas.MaxBytes].
var errTooLarge = fmt.Errorf("a message is over the limit of %d MiB", schemas.MaxBytes>>20)

const (
	byteOrderMark = "\ufeff"
	bufferSize    = 32 << 10
)

// splitter cuts a stream into pieces, and keeps only those that could matter.
type splitter struct {
	from      *bufio.Reader
	allowance *allowance
	// ends holds the bytes that end a piece. If starts is set, a piece is kept only if it begins with one of its bytes.
	ends, starts string

	held  int
	begun bool
	// afterCR marks a piece that ended in a carriage return, to which a line feed may belong.
	afterCR bool
}

// next returns a piece with its end. One that is not kept is returned as its first byte.
// At the end of the stream it returns the unfinished piece together with the reader's error.
func (s *splitter) next(ctx context.Context) ([]byte, error) {
	s.skipFiller()
	var piece []byte
	size := 0
	for {
		if _, err := s.from.Peek(1); err != nil {
			return piece, err
		}
		chunk, _ := s.from.Peek(s.from.Buffered())
		end := bytes.IndexAny(chunk, s.ends)
		if end >= 0 {
			s.afterCR = chunk[end] == '\r'
			chunk = chunk[:end+1]
		}
		size += len(chunk)
		if size > schemas.MaxBytes {
			return nil, errTooLarge
		}
		kept := s.keep(piece, chunk)
		s.held += len(kept)
		if err := s.allowance.hold(ctx, len(kept)); err != nil {
			return nil, err
		}
		piece = appendDoubling(piece, kept)
		_, _ = s.from.Discard(len(chunk))
		if end >= 0 {
			return piece, nil
		}
	}
}

// skipFiller passes over a byte-order mark at the start of the stream, and the second half of a CRLF.
func (s *splitter) skipFiller() {
	first, err := s.from.Peek(1)
	if err != nil {
		return
	}
	if s.afterCR && first[0] == '\n' {
		_, _ = s.from.Discard(1)
	}
	if !s.begun && first[0] == byteOrderMark[0] {
		if mark, _ := s.from.Peek(len(byteOrderMark)); string(mark) == byteOrderMark {
			_, _ = s.from.Discard(len(byteOrderMark))
		}
	}
	s.begun, s.afterCR = true, false
}

// keep returns the part of a chunk that is to be added to the piece.
func (s *splitter) keep(piece, chunk []byte) []byte {
	switch {
	case len(piece) == 0 && !s.wants(chunk[0]):
		return chunk[:1]
	case len(piece) > 0 && !s.wants(piece[0]):
		return nil
	}
	return chunk
}

func (s *splitter) wants(first byte) bool {
	return s.starts == "" || strings.IndexByte(s.starts, first) >= 0
}

// release gives back the allowance for every piece so far.
func (s *splitter) release() {
	s.allowance.drop(s.held)
	s.held = 0
}

// appendDoubling leaves less garbage behind a very long piece than append, which grows it by quarters.
func appendDoubling(piece, more []byte) []byte {
	if len(piece)+len(more) > cap(piece) {
		piece = slices.Grow(piece, max(len(more), min(len(piece), schemas.MaxBytes-len(piece))))
	}
	return append(piece, more...)
}

// sticky repeats a reader's first error, which bufio would report only once.
type sticky struct {
	from io.Reader
	err  error
}

func (s *sticky) Read(into []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.from.Read(into)
	}
	return n, s.err
}

func newSplitter(from io.Reader, allowance *allowance, ends, starts string) *splitter {
	return &splitter{from: bufio.NewReaderSize(&sticky{from: from}, bufferSize), allowance: allowance, ends: ends, starts: starts}
}

// ReadMessages hands each message of a host's stdio stream to take, in order, and drops every other line. It returns nil at the end.
func ReadMessages(from io.Reader, take func(Message)) error {
	// There is only one host, so it waits for no turn.
	return readLines(context.Background(), from, &allowance{closed: true}, take)
}

func readLines(ctx context.Context, from io.Reader, allowance *allowance, take func(Message)) error {
	lines := newSplitter(from, allowance, "\n", "{[ \t\r")
	defer lines.release()
	for {
		line, err := lines.next(ctx)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		parse(line, take)
		lines.release()
		if err != nil {
			return nil // It is the end of the stream.
		}
	}
}

// readBody returns a whole HTTP body, less any byte-order mark. It counts against the allowance while it is being read.
func readBody(ctx context.Context, from io.Reader, allowance *allowance) ([]byte, error) {
	whole := newSplitter(from, allowance, "", "")
	defer whole.release()
	body, err := whole.next(ctx)
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return body, nil
}
