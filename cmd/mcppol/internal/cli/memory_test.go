package cli

import (
	"math"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"

	"mcppol.dev/mcppol/engine"
)

func TestTheWatchdogBarksOnlyAboveItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		low, high := engine.WatchMemory(t.Context(), 1), engine.WatchMemory(t.Context(), math.MaxUint64)
		<-low
		select {
		case <-high:
			t.Error("it barked below its limit")
		case <-time.After(time.Second):
		}
	})
}

func TestGOMEMLIMITRaisesTheLimitAndNeverLowersIt(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	for chosen, want := range map[int64]uint64{math.MaxInt64: 4 << 30, 1 << 30: 4 << 30, 16 << 30: 16 << 30} {
		debug.SetMemoryLimit(chosen)
		if got := limitMemory(); got != want {
			t.Errorf("with %d, the limit is %d, and not %d", chosen, got, want)
		}
	}
}
