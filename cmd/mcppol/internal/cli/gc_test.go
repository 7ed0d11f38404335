package cli

import "testing"

func TestALargerHeapIsCollectedSooner(t *testing.T) {
	same(t, []int{400, 400, 199, 40}, []int{gcPercent(0), gcPercent(1 << 20), gcPercent(headroom / 2), gcPercent(1 << 30)})
}
