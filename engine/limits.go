package engine

import (
	"context"

	"cuelang.org/go/cue/ast"

	"mcppol.dev/mcppol/engine/internal/policy"
)

// These hold a program's own CUE, such as its config, to the limits of a policy.

// Loading runs work that reads a file's CUE, and gives up on it at a deadline.
func Loading[T any](name string, work func() (T, error)) (T, error) {
	return policy.Loading(name, work)
}

// GuardSizes rewrites a file so that a value too large to allocate is an error.
func GuardSizes(file *ast.File) { policy.GuardSizes(file) }

// WatchMemory returns a channel that is closed once the heap holds more than limit. The program must then end.
func WatchMemory(ctx context.Context, limit uint64) <-chan struct{} {
	return policy.WatchMemory(ctx, limit)
}
