// Package collectors gathers facts about MCP servers and hosts. It observes
// and never judges, and lets no credential into a fact.
//
// A [Collector] turns a [Server] or a [Host] into a schemas.Target. It returns
// no errors: what could not be seen, and why, is a fact too. A [Collection] has the steps by which it does so.
package collectors

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"mcppol.dev/mcppol/collectors/childenv"
	"mcppol.dev/mcppol/collectors/lock"
	"mcppol.dev/mcppol/collectors/proc"
	"mcppol.dev/mcppol/collectors/sandbox"
	"mcppol.dev/mcppol/schemas"
)

// ErrUntrusted is what a [Server]'s Open returns, perhaps wrapped, for a file
// that it may not read. The source is then absent, and not failed.
var ErrUntrusted = errors.New("the config is not trusted")

// Collector collects targets. The zero value is ready, and is safe for concurrent use.
type Collector struct {
	// Timeout bounds each target. The default is 30 seconds for a server and 60 for a host.
	Timeout time.Duration
	// Lock holds what was approved. It may be nil.
	Lock *lock.Lock
	// Vouched, if set, returns the approval that someone has reviewed, where the lock is a branch's word.
	// Only that lets code out of the sandbox, and its issuer comes first.
	Vouched func(server string) schemas.Surface
	// Private, if set, names the files, beyond the usual ones, that hold credentials. No sandbox shows them unasked.
	Private func() []string
	// Object, if set, is what [Collector.Server] vets a server with.
	Object Objection
	// SkipDeclarations leaves declarations unread.
	SkipDeclarations bool
	// Evidence keeps whole replies, and not just their digests.
	Evidence bool
	Logger   hclog.Logger
	// Progress, if set, is told of downloads. It is called concurrently.
	Progress func(line string)
	// Confirm, if set, asks the user a question. It is called concurrently.
	Confirm func(question string) bool
	// Renews collects for a new approval. A guarded server then gets today's releases, and one whose
	// listing is not the approved one is started again, to see what differs from one start to the next.
	Renews bool

	once     sync.Once
	starting chan struct{}
}

// ReadLock reads and verifies the lock at path. A failure becomes a fact about every server. If open is nil, os.Open is used.
func ReadLock(path string, open func(path string) (io.ReadCloser, error)) *lock.Lock {
	return lock.Open(path, Entry{Open: open}.open)
}

// ReadLockFor is [ReadLock] for a run that is about one of some servers, and writes nothing.
func ReadLockFor(path string, open func(path string) (io.ReadCloser, error), servers []Server) *lock.Lock {
	return lock.OpenPart(path, Entry{Open: open}.open, func(name string) bool {
		// One without a name may go by any key that begins as it does.
		return slices.ContainsFunc(servers, func(s Server) bool {
			scheme, _, _ := strings.Cut(s.Launch.URL, ":")
			return s.Name == name || s.Name == "" && (strings.HasPrefix(name, s.Launch.Command+scheme) || strings.Contains(name, "[redacted"))
		})
	})
}

// startupShare is how long a program that is starting keeps a core to itself.
const startupShare = 2 * time.Second

// awaitCore lets programs start only as fast as the cores allow. One that hangs gives up its turn.
func (c *Collector) awaitCore(ctx context.Context) (release func()) {
	c.once.Do(func() { c.starting = make(chan struct{}, runtime.GOMAXPROCS(0)) })
	select {
	case c.starting <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	release = sync.OnceFunc(func() { <-c.starting })
	time.AfterFunc(startupShare, release)
	return release
}

func (c *Collector) logger(target string) hclog.Logger {
	if c.Logger == nil {
		return hclog.NewNullLogger()
	}
	return c.Logger.With("target", schemas.Escape(target))
}

// Main wraps the main function of a program that collects, and returns its exit
// status. Hosts launch that same program as their shim server, and Main then
// plays that part in place of run. It also sees that no child outlives run.
func Main(run func() int) int {
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], childenv.ShimFlag) {
		if err := childenv.Shim(strings.TrimPrefix(os.Args[1], childenv.ShimFlag), os.Environ(), os.Stdin, os.Stdout); err != nil {
			_, _ = io.WriteString(os.Stderr, "mcppol shim: "+err.Error()+"\n")
			return 2
		}
		return 0
	}
	if status, played := sandbox.PlayPart(); played {
		return status
	}
	defer proc.Adopt()()
	return run()
}
