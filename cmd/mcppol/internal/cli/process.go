package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"mcppol.dev/mcppol/collectors"
	"mcppol.dev/mcppol/engine"
)

// windDown is how long a command may take to end once it has been interrupted.
const windDown = 3 * time.Second

// Main runs the program, and returns its exit status. However it ends, no server or host outlives it.
func Main() int {
	if isLogin(os.Args[1:]) {
		// It starts nothing but the user's browser, which must stay open.
		return runUntilInterrupted()
	}
	return collectors.Main(runUntilInterrupted)
}

func runUntilInterrupted() int {
	ctx, interrupt := context.WithCancelCause(context.Background())
	defer interrupt(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A closed pipe would otherwise kill the program on the spot. Now the write fails, and it ends in order.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	limit := limitMemory()
	done := make(chan int, 1)
	go func() { done <- run(ctx, os.Args[1:], os.Stdout, os.Stderr) }()
	select {
	case status := <-done:
		return status
	case <-engine.WatchMemory(ctx, limit):
		// What takes the memory cannot be stopped, so there is no time to wind down.
		fmt.Fprintf(os.Stderr, outOfMemory, limit>>20)
		return statusError
	case <-signals:
		interrupt(errors.New("interrupted"))
	}
	// The command may be stuck where no context reaches, as in opening a pipe that nobody writes to.
	select {
	case status := <-done:
		return status
	case <-time.After(windDown):
		fmt.Fprintln(os.Stderr, "mcppol:", context.Cause(ctx))
		return statusError
	}
}
