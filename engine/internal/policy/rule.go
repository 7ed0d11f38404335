package policy

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cuelang.org/go/cue"
	cueerrors "cuelang.org/go/cue/errors"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/schemas"
)

// Rule is a predicate over one kind of item, with what to say when it holds.
// Observations and a check's other conditions are rules without a severity.
type Rule struct {
	ID, Kind string
	At       schemas.Location
	Traits
	// Needs lists the sides whose facts it reads, and Touches adds those that it only asks after.
	Needs, Touches []item.Side
	// SeesAbsent reports whether it asks whether its item is live.
	SeesAbsent bool

	value cue.Value
	// all is what an evaluation is given.
	all  reads
	when memo[bool]
	// A field of a hit is constant, copied from the item, or computed by CUE.
	constant Hit
	copied   map[string]*reads
	computed []string
	hits     memo[[]Hit]
	// overrun stops a runaway rule from being started again.
	overrun atomic.Pointer[error]
}

// Traits are the fields of a rule that do not depend on its item.
type Traits struct {
	Severity, Summary, Details, Remedy, Compares string
	Fallback, BeforeStart                        bool
}

// Hit holds the JSON of the fields that a rule gave for one finding.
type Hit map[string]string

var hitFields = []string{"message", "path", "expected", "actual", "witness", "change", "remedy"}

// Text returns a string field, or "".
func (h Hit) Text(name string) (text string) {
	if h[name] != "" {
		_ = json.Unmarshal([]byte(h[name]), &text) // The rule schema admits only strings.
	}
	return text
}

// Eval returns the rule's findings on an item: none if it does not fire.
func (r *Rule) Eval(ctx context.Context, it item.Fields, deadline time.Duration) ([]Hit, error) {
	// One evaluation answers both questions, and each answer is remembered by its own fields.
	var computed []Hit
	evaluated := false
	evaluate := func() (err error) {
		if !evaluated {
			computed, err = r.evaluate(ctx, r.all.values(it), deadline)
		}
		evaluated = true
		return err
	}
	fires, err := r.when.get(it, func() (bool, error) { err := evaluate(); return computed != nil, err })
	if err != nil || !fires {
		return nil, err
	}
	computed, err = r.hits.get(it, func() ([]Hit, error) { err := evaluate(); return computed, err })
	hits := make([]Hit, len(computed))
	for i, own := range computed {
		hits[i] = make(Hit, len(hitFields))
		for _, name := range hitFields {
			switch {
			case own[name] != "":
				hits[i][name] = own[name]
			case r.copied[name] != nil:
				hits[i][name] = r.copied[name].copy(it)
			default:
				hits[i][name] = r.constant[name]
			}
		}
	}
	return hits, err
}

// copy returns the JSON of the one field that is read.
func (r *reads) copy(from item.Fields) string {
	value := from.Field(r.inner[0].name)
	if inner, ok := value.(item.Fields); ok {
		return r.inner[0].copy(inner)
	}
	text, _ := json.Marshal(plain(value, nil))
	return string(text)
}

func (r *Rule) readHits(v cue.Value) ([]Hit, error) {
	if fires, err := field(v, "when").Bool(); err != nil || !fires {
		return nil, err
	}
	shared := Hit{}
	if err := shared.read(v, r.computed); err != nil || !slices.Contains(r.computed, "each") {
		return []Hit{shared}, err
	}
	entries, err := field(v, "each").List()
	var hits []Hit
	for err == nil && entries.Next() {
		hit := Hit{}
		if err = entries.Value().Err(); err == nil {
			err = hit.read(entries.Value(), hitFields)
		}
		for name, value := range shared {
			if hit[name] == "" {
				hit[name] = value
			}
		}
		hits = append(hits, hit)
	}
	if len(hits) == 0 {
		// `when` held, so there is a finding even if `each` has nothing to add.
		hits = []Hit{shared}
	}
	return hits, err
}

func (h Hit) read(v cue.Value, names []string) error {
	for _, name := range names {
		if value := field(v, name); name != "each" && value.Exists() {
			text, err := value.MarshalJSON()
			if err != nil {
				return err
			}
			h[name] = string(text)
		}
	}
	return nil
}

func field(v cue.Value, name string) cue.Value { return v.LookupPath(cue.MakePath(cue.Str(name))) }

// evaluate fills the item in and reads the result. CUE cannot be interrupted,
// so an evaluation that overruns is abandoned, and the rule is not tried again.
func (r *Rule) evaluate(ctx context.Context, values map[string]any, deadline time.Duration) ([]Hit, error) {
	if err := r.overrun.Load(); err != nil {
		return nil, *err
	}
	result, err := within(ctx, deadline, func() ([]Hit, error) {
		return r.readHits(r.value.FillPath(cue.MakePath(cue.Str(r.Kind)), syntax(values)))
	})
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, errOverrun):
		err = fmt.Errorf("%s: rule %q overran its deadline of %s", r.At, r.ID, deadline)
		r.overrun.Store(&err)
	case err != nil:
		format, args := cueerrors.Errors(err)[0].Msg()
		err = fmt.Errorf("%s: rule %q failed: %s", r.At, r.ID, fmt.Sprintf(format, args...))
	}
	return result, err
}

var errOverrun = errors.New("overran its deadline")

func within[T any](ctx context.Context, deadline time.Duration, work func() (T, error)) (T, error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	timer := time.NewTimer(deadline)
	defer timer.Stop()
	select {
	case err := <-done:
		return result, err
	case <-timer.C:
	case <-ctx.Done():
	}
	return *new(T), errOverrun
}

// memo remembers results by the item fields that they depend on.
type memo[T any] struct {
	reads   reads
	mu      sync.RWMutex
	results map[string]T
}

// maxRemembered bounds a memo whose keys never repeat.
const maxRemembered = 20_000

func (m *memo[T]) get(it item.Fields, compute func() (T, error)) (T, error) {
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
			m.results = map[string]T{}
		}
		m.results[string(key)] = result
	}
	return result, err
}

// Describe returns every field of an item, short of the items that it points to.
func Describe(kind string, it item.Fields) map[string]any {
	var all reads
	for _, path := range shapes()[itemDefinitions[kind]].leaves(nil) {
		if itemDefinitions[path[0]] == "" || len(path) == 2 && path[1] == "name" {
			all.add(path)
		}
	}
	return all.values(it)
}
