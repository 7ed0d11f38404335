package collectors

import (
	"context"
	"fmt"
	"time"
)

// lookupClock bounds the lookup of a launch's packages. It stands still while a helper
// program waits for a core, so that a run with many jobs does not time out in its own queue.
type lookupClock struct {
	collector *Collector
	timer     *time.Timer
	deadline  time.Time
	cancel    context.CancelCauseFunc
}

func (s *source) lookupClock(ctx context.Context) (context.Context, *lookupClock) {
	ctx, cancel := context.WithCancelCause(ctx)
	timeout := s.timeout
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("its registry gave no answer in %s", timeout)) })
	return ctx, &lookupClock{collector: s.collector, timer: timer, deadline: time.Now().Add(timeout), cancel: cancel}
}

func (c *lookupClock) awaitCore(ctx context.Context) (release func()) {
	c.timer.Stop()
	left := time.Until(c.deadline)
	release = c.collector.awaitCore(ctx)
	c.deadline = time.Now().Add(left)
	c.timer.Reset(left)
	return release
}

func (c *lookupClock) stop() {
	c.timer.Stop()
	c.cancel(nil)
}
