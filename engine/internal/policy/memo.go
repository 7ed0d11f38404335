package policy

import (
	"crypto/sha256"
	"sync"

	"mcppol.dev/mcppol/engine/internal/item"
)

// memo remembers results by the item fields that they depend on.
type memo struct {
	reads   reads
	mu      sync.RWMutex
	results map[string]answer
}

// maxRemembered bounds a memo whose keys never repeat.
const maxRemembered = 20_000

func (m *memo) get(it item.Fields, compute func() (answer, error)) (answer, error) {
	var buffer [128]byte
	key := m.reads.appendKey(buffer[:0], it)
	if len(key) > len(buffer) {
		sum := sha256.Sum256(key)
		key = sum[:]
	}
	m.mu.RLock()
	result, known := m.results[string(key)]
	m.mu.RUnlock()
	if known {
		return result, nil
	}
	result, err := compute()
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.results == nil || len(m.results) >= maxRemembered {
			m.results = map[string]answer{}
		}
		m.results[string(key)] = result
	}
	return result, err
}
