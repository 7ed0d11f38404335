package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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
	all         reads
	given, when memo
	// A field of a hit is constant, copied from the item, or computed by CUE.
	constant Hit
	copied   map[string]*reads
	computed []string
	hits     memo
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
		_ = json.Unmarshal([]byte(h[name]), &text) // read admits only strings.
	}
	return text
}

// Eval returns the rule's findings on an item: none if it does not fire.
func (r *Rule) Eval(ctx context.Context, it item.Fields, deadline time.Duration) ([]Hit, error) {
	// One evaluation answers all three questions, and each answer is remembered by its own fields.
	var fresh *answer
	recall := func(m *memo) (answer, error) {
		return m.get(it, func() (answer, error) {
			if fresh == nil {
				result, err := r.evaluate(ctx, r.all.values(it), deadline)
				fresh = &result
				return result, err
			}
			return *fresh, nil
		})
	}
	if len(r.given.reads.inner) > 0 {
		if a, err := recall(&r.given); err != nil || a.excluded {
			return nil, err
		}
	}
	if a, err := recall(&r.when); err != nil || a.hits == nil {
		return nil, err
	}
	a, err := recall(&r.hits)
	computed := a.hits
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

// answer is what a rule made of an item. It has no hits if `when` is false, and is excluded if `given` is.
type answer struct {
	excluded bool
	hits     []Hit
}

func (r *Rule) read(v cue.Value) (answer, error) {
	if given := field(v, "given"); given.Exists() {
		if holds, err := given.Bool(); err != nil || !holds {
			return answer{excluded: true}, err
		}
	}
	if fires, err := field(v, "when").Bool(); err != nil || !fires {
		return answer{}, err
	}
	hits, err := r.readHits(v)
	return answer{hits: hits}, err
}

func (r *Rule) readHits(v cue.Value) ([]Hit, error) {
	shared := Hit{}
	if err := shared.read(v, r.computed); err != nil || !slices.Contains(r.computed, "each") {
		return []Hit{shared}, err
	}
	entries, err := field(v, "each").List()
	var hits []Hit
	for err == nil && entries.Next() {
		hit := Hit{}
		err = cmp.Or(checkEntry(entries.Value()), hit.read(entries.Value(), hitFields))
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

func checkEntry(entry cue.Value) error {
	fields, err := entry.Fields()
	for err == nil && fields.Next() {
		if name := fields.Selector().Unquoted(); !slices.Contains(hitFields, name) {
			return fmt.Errorf("an entry of `each` has no field %q%s", name, Suggest(name, hitFields))
		}
	}
	return cmp.Or(entry.Err(), err)
}

func (h Hit) read(v cue.Value, names []string) error {
	for _, name := range names {
		if value := field(v, name); name != "each" && value.Exists() {
			text, err := value.MarshalJSON()
			if err != nil {
				return err
			}
			if h[name] = string(text); text[0] != '"' && name != "expected" && name != "actual" {
				return fmt.Errorf("its %s is not a string", name)
			}
		}
	}
	return nil
}

func field(v cue.Value, name string) cue.Value { return v.LookupPath(cue.MakePath(cue.Str(name))) }

// evaluate fills the item in and reads the result. CUE cannot be interrupted,
// so an evaluation that overruns is abandoned, and the rule is not tried again.
func (r *Rule) evaluate(ctx context.Context, values map[string]any, deadline time.Duration) (answer, error) {
	if err := r.overrun.Load(); err != nil {
		return answer{}, *err
	}
	result, err := within(ctx, deadline, func() (answer, error) {
		return r.read(r.value.FillPath(cue.MakePath(cue.Str(r.Kind)), syntax(values)))
	})
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, errOverrun):
		err = fmt.Errorf("%s: rule %q overran its deadline of %s", r.At, r.ID, deadline)
		r.overrun.Store(&err)
	case err != nil:
		format, args := cueerrors.Errors(err)[0].Msg()
		err = fmt.Errorf("%s: rule %q failed: %s", r.At, r.ID, cmp.Or(fmt.Sprintf(format, args...), err.Error()))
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
