package policy

import (
	"crypto/sha256"
	"sync"

	"cuelang.org/go/cue"

	"mcppol.dev/mcppol/engine/internal/item"
)

// question is one thing that CUE is asked about an item: whether a rule's `given` or `when` holds, or what its
// findings say. Answers are remembered by the item fields that they depend on.
type question struct {
	reads reads
	// value returns the CUE that answers it, once an item is filled in.
	value func() cue.Value
	// excerpt is the text of that CUE, if it is only a part of the rule.
	excerpt string

	mu      sync.RWMutex
	answers map[string]answer
}

type answer struct {
	holds bool
	hits  []Hit
}

func (q *question) readsItem() bool { return q != nil && len(q.reads.inner) > 0 }

// fillsAlike reports whether two questions of one rule put the same fields into the same CUE.
// A snapshot gives two questions one excerpt where that pays: see [Rule.evaluatedWith].
func (q *question) fillsAlike(other *question) bool {
	return q.excerpt == other.excerpt && q.reads.equals(&other.reads)
}

// maxRemembered bounds the answers to a question whose items never repeat.
const maxRemembered = 20_000

func (q *question) remember(it item.Fields, compute func() (answer, error)) (answer, error) {
	var buffer [128]byte
	key := q.reads.appendKey(buffer[:0], it)
	if len(key) > len(buffer) {
		sum := sha256.Sum256(key)
		key = sum[:]
	}
	q.mu.RLock()
	result, known := q.answers[string(key)]
	q.mu.RUnlock()
	if known {
		return result, nil
	}
	result, err := compute()
	if err == nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.answers == nil || len(q.answers) >= maxRemembered {
			q.answers = map[string]answer{}
		}
		q.answers[string(key)] = result
	}
	return result, err
}
