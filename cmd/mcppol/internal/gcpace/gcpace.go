// Package gcpace sets the pace of garbage collection for the program that imports it, unless GOGC does.
//
// It imports so little that Go initialises it before the libraries, whose own start would else cause a collection.
package gcpace

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// Go's default collects far too often while little is live, and lets a large heap double.
// So the heap may grow by a fixed amount between collections, within these percentages of what is live.
const (
	headroom     = 96 << 20
	mostPercent  = 400
	leastPercent = 40
	// smallPercent stands in for mostPercent once the program has been shrunk.
	smallPercent = 100
)

var shrunk atomic.Bool

func init() {
	if os.Getenv("GOGC") == "" {
		setPace()
	}
}

// Shrink gives memory back, and keeps the heap small from then on.
func Shrink() {
	shrunk.Store(true)
	// This collects, after which the pace is set again.
	debug.FreeOSMemory()
}

// setPace acts now, and again after each collection.
func setPace() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	// An object with a pointer is never allocated together with another, so the next collection frees it.
	runtime.AddCleanup(new(*byte), func(struct{}) { setPace() }, struct{}{})
}

func gcPercent(live uint64) int {
	percent := int(min(max(100*headroom/(live+1), leastPercent), mostPercent))
	if shrunk.Load() {
		return min(percent, smallPercent)
	}
	return percent
}
