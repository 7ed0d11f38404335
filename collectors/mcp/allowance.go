package mcp

import (
	"context"
	"runtime"
	"sync"
)

const (
	// freeBytes is what any peer may have held for it. The largest real listings need a quarter of it.
	freeBytes = 4 << 20
	// largePeers is how many peers may be over that at once, in the whole process.
	largePeers = 2
)

var largeTurns = make(chan struct{}, largePeers)

// allowance counts the bytes that are held for one peer. Past a few megabytes
// the peer must wait for its turn, so that many floods at once cost no more than
// two. The zero value is ready to use, and is safe for concurrent use.
type allowance struct {
	mu      sync.Mutex
	held    int
	hasTurn bool
	closed  bool
}

// hold counts n more bytes. It waits for a turn if it must, and fails only when the context ends.
func (a *allowance) hold(ctx context.Context, n int) error {
	if !a.add(n) {
		return nil
	}
	select {
	case largeTurns <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.needsTurn() {
		// Things changed during the wait.
		<-largeTurns
		return nil
	}
	a.hasTurn = true
	return nil
}

func (a *allowance) add(n int) (needsTurn bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held += n
	return a.needsTurn()
}

func (a *allowance) needsTurn() bool { return a.held > freeBytes && !a.hasTurn && !a.closed }

// drop takes back n bytes that were counted.
func (a *allowance) drop(n int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held -= n
	if a.held <= freeBytes {
		a.endTurn()
	}
}

// close takes back everything, for good.
func (a *allowance) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	a.endTurn()
}

func (a *allowance) endTurn() {
	if !a.hasTurn {
		return
	}
	a.hasTurn = false
	go func() {
		// Otherwise the next peer's buffers would come on top of several earlier peers' garbage.
		runtime.GC()
		<-largeTurns
	}()
}
