package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"time"

	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/web"
)

const (
	// lastOutput is how long the output of a server that has exited may stay open, since a child may hold it.
	lastOutput = 500 * time.Millisecond
	// inTransit is how long a notification may lag behind the reply that it was sent with.
	inTransit = 50 * time.Millisecond
)

// stdio is a server that reads and writes lines.
type stdio struct {
	conn    *Conn
	process *proc.Process
	mu      sync.Mutex
	// queue holds what waits behind a write that is under way, which isWriting marks.
	queue     []outgoing
	isWriting bool
	// outputEnded is closed once nothing more will be read, and outputErr then says why.
	outputEnded chan struct{}
	outputErr   error
}

// Stdio returns a dialer that starts a program.
func Stdio(program proc.Spec) Dialer {
	return func(ctx context.Context, options Options) (*Conn, error) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		stderr := &lineWriter{take: func(line string) { options.Stderr(options.Redactor.Text(line)) }}
		started := program
		if options.Stderr != nil {
			started = withStderr(program, stderr)
		}
		process, err := proc.Start(started)
		if err != nil {
			return nil, fmt.Errorf("cannot start the server: %w", err)
		}
		c := newConn(ctx, options)
		t := &stdio{conn: c, process: process, outputEnded: make(chan struct{})}
		c.transport = t
		// Stopping the process also frees a write to a server that does not read.
		context.AfterFunc(c.life, process.Stop)
		go func() {
			defer close(t.outputEnded)
			t.outputErr = readLines(c.life, metered{process.Stdout, c}, &c.allowance, c.receive)
		}()
		go func() { c.end(t.awaitEnd(stderr)) }()
		return c, nil
	}
}

func withStderr(program proc.Spec, stderr io.Writer) proc.Spec {
	start := program.Start
	if start == nil {
		start = (*exec.Cmd).Start
	}
	program.Start = func(cmd *exec.Cmd) error {
		cmd.Stderr = stderr
		return start(cmd)
	}
	return program
}

// awaitEnd returns how the server ended, once all that it wrote has been read.
func (t *stdio) awaitEnd(stderr *lineWriter) error {
	select {
	case <-t.outputEnded:
	case <-t.process.Exited:
	}
	if closesWithin(t.outputEnded, lastOutput) && isFault(t.outputErr) {
		return t.outputErr
	}
	if !closesWithin(t.process.Exited, lastOutput) {
		return silence{errors.New("the server closed its output")}
	}
	stderr.flush()
	return silence{errors.New("the server ended with " + t.process.Status())}
}

func closesWithin(done <-chan struct{}, patience time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(patience):
		return false
	}
}

// outgoing is a message for the server. If it is a request, it need not be written once that has ended.
type outgoing struct {
	text    string
	request *call
}

func (t *stdio) request(request *call) {
	t.conn.awaitReply(request)
	// If this fails the server has gone, which ends the connection.
	_ = t.write(outgoing{request.Text, request})
}

func (t *stdio) notify(_ *Session, message Message) error {
	return t.write(outgoing{text: message.Text})
}

// write keeps the order of messages. Only the caller that finds no write under way waits for a server that does not read.
func (t *stdio) write(message outgoing) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queue = append(t.queue, message); t.isWriting {
		return nil
	}
	for t.isWriting = true; len(t.queue) > 0; {
		next := t.queue[0]
		t.queue[0], t.queue = outgoing{}, t.queue[1:]
		t.mu.Unlock()
		if next.request == nil || next.request.ctx.Err() == nil {
			_, err = io.WriteString(t.process.Stdin, next.text+"\n")
		}
		t.mu.Lock()
	}
	t.isWriting = false
	return err
}

func (*stdio) listen(*Session) {}

// awaitDelivery leaves out the time that the server takes to start, as far as that can be seen.
func (t *stdio) awaitDelivery(ctx context.Context, _ time.Duration) {
	const poll = 50 * time.Millisecond
	for web.Pause(ctx, poll) && t.process.HasUnreadInput() { //nolint:revive // The condition does the waiting.
	}
}

// drain reads the server's output to its end, which costs a server that exits at once no time.
func (t *stdio) drain(ctx context.Context) {
	t.process.Dismiss(ctx)
	if closesWithin(t.outputEnded, inTransit) && isFault(t.outputErr) {
		t.conn.end(t.outputErr)
	}
	t.conn.end(errClosed)
}

func (t *stdio) lastWords() string { return t.process.Tail() }

func (t *stdio) close() {
	t.process.Dismiss(t.conn.life)
	t.process.Stop()
}

// lineWriter hands on whole lines, since a cut one could hold half a credential. It drops one that is too long.
type lineWriter struct {
	take    func(string)
	line    []byte
	tooLong bool
}

const maxLine = 64 << 10

func (w *lineWriter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		w.tooLong = w.tooLong || len(w.line)+len(piece) > maxLine
		if !w.tooLong {
			w.line = append(w.line, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if !w.tooLong && len(w.line) > 0 {
		w.take(string(bytes.TrimRight(w.line, "\r\n")))
	}
	w.line, w.tooLong = w.line[:0], false
}
