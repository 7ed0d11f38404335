package cli

import (
	"math"
	"runtime/debug"
)

// A few lines of a policy or a config can ask for any amount of memory, and CUE cannot be interrupted.
// So the program watches its own heap, and ends with a reason before the system kills it.

// usualMemoryLimit is several times what the largest lock takes.
const usualMemoryLimit = 4 << 30

const outOfMemory = `mcppol: this run takes more than %d MiB of memory
hint: look in the config and the policies for a comprehension or a repetition that runs away; if the input is that large, raise the limit, as with GOMEMLIMIT=16GiB
`

// limitMemory returns the most that the heap may hold, and has garbage collected well before that. GOMEMLIMIT can raise it.
func limitMemory() uint64 {
	limit := int64(usualMemoryLimit)
	chosen := debug.SetMemoryLimit(-1)
	if chosen != math.MaxInt64 {
		limit = max(limit, chosen)
	}
	debug.SetMemoryLimit(min(chosen, limit/4*3))
	return uint64(limit)
}
