package proc

import (
	"slices"
	"strings"
	"sync"
)

const tailSize = 8 << 10

// tail is a writer that keeps only the end of what it is given.
type tail struct {
	mu    sync.Mutex
	bytes []byte
	cut   bool
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytes = append(t.bytes, data...)
	if excess := len(t.bytes) - tailSize; excess > 0 {
		t.bytes = slices.Delete(t.bytes, 0, excess)
		t.cut = true
	}
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.bytes)
	if t.cut {
		// A cut line could hold half a credential.
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.ToValidUTF8(strings.TrimSpace(text), "?")
}
