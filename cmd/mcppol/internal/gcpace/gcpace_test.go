package gcpace

import "testing"

func TestALargerHeapIsCollectedSooner(t *testing.T) {
	for live, want := range map[uint64]int{0: 400, 1 << 20: 400, headroom: 99, 1 << 30: 40} {
		if got := gcPercent(live); got != want {
			t.Errorf("with %d bytes live: %d%%, want %d%%", live, got, want)
		}
	}
}

func TestAShrunkHeapStaysSmall(t *testing.T) {
	defer shrunk.Store(false)
	Shrink()
	if small, large := gcPercent(1<<20), gcPercent(1<<30); small != 100 || large != 40 {
		t.Errorf("got %d%% and %d%%, want 100%% and 40%%", small, large)
	}
}
