package collectors

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"mcppol.dev/mcppol/collectors/manifest"
	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/schemas"
)

const howToDeclare = "`mcppol declare` writes one to review and pass as --declared"

func (s *source) reader() manifest.Reader {
	return manifest.Reader{Redactor: s.redactor, KeepReplies: s.collector.Evidence}
}

// DeclaredFile returns the entry's declaration if that is a file, and otherwise an absent surface. It contacts nobody.
func (s *source) DeclaredFile(ctx context.Context) schemas.Surface {
	if s.entry.Declared == "" || isURL(s.entry.Declared) {
		return schemas.Surface{State: schemas.Absent}
	}
	return s.readFile(ctx, s.entry.Declared, s.reader().Declaration)
}

// declaration reads the one that the entry names, or else that of the remote server which was reached, if any.
func (c Collection) declaration(ctx context.Context, reached *remote) schemas.Surface {
	named := c.entry.Declared
	switch {
	case named == "" && reached != nil && c.facts.Live.State == schemas.Read:
		return c.findDeclaration(ctx, reached)
	case named == "":
		return absent("no declaration was named; %s", howToDeclare)
	case !isURL(named):
		return c.DeclaredFile(ctx)
	case c.entry.Untrusted:
		return absent("%s", untrusted("fetch "+c.redactor.Inside(named)))
	case c.heldBack:
		return absent("not fetched, as the server was not started")
	}
	return c.fetchDeclaration(ctx, named, reached)
}

func isURL(name string) bool {
	lower := strings.ToLower(name)
	return strings.HasPrefix(lower, "http://") || strings.HasPrefix(lower, "https://")
}

// findDeclaration looks for one that the server publishes itself.
func (s *source) findDeclaration(ctx context.Context, reached *remote) schemas.Surface {
	client := reached.session.DocumentClient(false)
	defer client.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	surface, found := s.reader().Discover(ctx, client, reached.address)
	if !found {
		return absent("no declaration was named, and none could be read at the server's well-known locations; %s", howToDeclare)
	}
	return s.sealed(context.WithoutCancel(ctx), surface)
}

func (s *source) fetchDeclaration(ctx context.Context, written string, reached *remote) schemas.Surface {
	x := expansion{Entry: s.entry.Entry, redactor: s.redactor}
	name := s.redactor.Inside(written)
	address := x.text(written)
	if x.err != nil {
		return s.failed(x.err)
	}
	// It follows redirects anywhere, and sends the server's credentials to the server's origin alone.
	client := web.Client(nil, nil, true)
	if reached != nil {
		client = reached.session.DocumentClient(true)
	}
	defer client.CloseIdleConnections()
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	surface, err := s.reader().Fetch(ctx, client, name, address)
	if err != nil {
		return s.failed(err)
	}
	return s.sealed(ctx, surface)
}

func (s *source) readFile(ctx context.Context, path string, read func(string, io.Reader) (schemas.Surface, error)) schemas.Surface {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, fmt.Errorf("%s: timed out after %s", path, s.timeout))
	defer cancel()
	surface, err := unlessDone(ctx, func() (schemas.Surface, error) {
		file, err := s.entry.open(path)
		if err != nil {
			return schemas.Surface{}, err
		}
		defer file.Close()
		return read(path, file)
	})
	switch {
	case errors.Is(err, ErrUntrusted):
		return absent("%s", untrusted("read "+path+", which is outside its folder"))
	case err != nil:
		return s.failed(err)
	}
	return s.sealed(ctx, surface)
}

// unlessDone gives up on work when the context ends. Opening or reading a pipe cannot be interrupted, so it is left behind.
func unlessDone[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := work()
		done <- outcome{value, err}
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
		return *new(T), context.Cause(ctx)
	}
}
