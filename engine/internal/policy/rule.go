package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	cueerrors "cuelang.org/go/cue/errors"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/schemas"
)

// Rule is a predicate over one kind of item, with what to say when it holds.
// Observations and a check's other conditions are rules without a severity.
type Rule struct {
	ID   string
	Kind *item.Kind
	At   schemas.Location
	Traits
	// Needs lists the sources whose facts it reads, and Touches adds those that it only asks after.
	Needs, Touches []item.Side
	// SeesAbsent reports whether it asks whether its item is live.
	SeesAbsent bool

	// value is the whole rule, and bodies are the structs that it was unified from. A rule from a snapshot has neither.
	value  cue.Value
	bodies []*ast.StructLit
	// origin is the same for two rules only if they come from the same text.
	origin func() string
	// given is nil if the rule has none, and hits if nothing of a hit is computed.
	given, when, hits *question
	// A field of a hit is constant, copied from the item, or computed by CUE.
	constant Hit
	copied   map[string]*copied
	computed []string
	// abandoned counts the evaluations that overran and are still running.
	abandoned atomic.Int32
}

// Traits are the fields of a rule that do not depend on its item.
type Traits struct {
	Severity, Summary, Details, Remedy, Compares, WarnUntil string
	Fallback, BeforeStart, EvenIfDisabled                   bool
}

// Eval returns the rule's findings on an item: none if it does not fire.
func (r *Rule) Eval(ctx context.Context, it item.Fields, deadline Deadline) ([]Hit, error) {
	e := evaluation{rule: r, item: it, deadline: deadline}
	if r.given != nil {
		given, err := e.ask(ctx, r.given, readGiven)
		if err != nil || !given.holds {
			return nil, err
		}
	}
	when, err := e.ask(ctx, r.when, readWhen)
	if err != nil || !when.holds {
		return nil, err
	}
	if r.hits == nil {
		return r.complete([]Hit{nil}, it), nil
	}
	computed, err := e.ask(ctx, r.hits, r.readHits)
	if err != nil {
		return nil, err
	}
	return r.complete(computed.hits, it), nil
}

// Reading returns the fields of an item that decide whether the rule fires: those of `when`, and before them those of any `given`.
func (r *Rule) Reading(it item.Fields) (reading []map[string]any) {
	for _, q := range []*question{r.given, r.when} {
		if q.readsItem() {
			reading = append(reading, q.reads.values(it))
		}
	}
	return reading
}

// evaluation is one rule at work on one item.
type evaluation struct {
	rule     *Rule
	item     item.Fields
	deadline Deadline
	// filled is the last question's CUE with the item in it, kept for a next one that would make the same.
	filled    cue.Value
	filledFor *question
}

// ask answers one question. CUE is given exactly the fields by which the answer is remembered,
// so a read that the analysis missed is an error, and can never leak into another item's answer.
func (e *evaluation) ask(ctx context.Context, q *question, read func(cue.Value) (answer, error)) (answer, error) {
	return q.remember(e.item, func() (answer, error) {
		if e.filledFor != nil && e.filledFor.fillsAlike(q) {
			return e.rule.bounded(ctx, e.deadline, func() (answer, error) { return read(e.filled) })
		}
		values := q.reads.values(e.item)
		return e.rule.bounded(ctx, e.deadline, func() (answer, error) {
			e.filled = q.value().FillPath(cue.MakePath(cue.Str(e.rule.Kind.Name)), encode(values))
			e.filledFor = q
			return read(e.filled)
		})
	})
}

// complete adds to what CUE computed the fields that are copied or constant.
func (r *Rule) complete(computed []Hit, it item.Fields) []Hit {
	hits := make([]Hit, len(computed))
	for i, own := range computed {
		hits[i] = make(Hit, len(hitFields))
		for _, name := range hitFields {
			switch {
			case own[name] != "":
				hits[i][name] = own[name]
			case r.copied[name] != nil:
				hits[i][name] = r.copied[name].json(it)
			default:
				hits[i][name] = r.constant[name]
			}
		}
	}
	return hits
}

// maxAbandoned bounds the cores that one runaway rule can take. Below it, the rule is still tried on other items.
const maxAbandoned = 3

// bounded runs CUE until a deadline. CUE cannot be interrupted, so work that overruns is left running.
func (r *Rule) bounded(ctx context.Context, deadline Deadline, work func() (answer, error)) (answer, error) {
	result, err := answer{}, errOverrun
	if r.abandoned.Load() < maxAbandoned {
		result, err = within(ctx, deadline, work, &r.abandoned)
	}
	switch {
	case ctx.Err() != nil:
		return answer{}, context.Cause(ctx)
	case errors.Is(err, errOverrun):
		return answer{}, fmt.Errorf("%s: rule %q overran its deadline of %s", r.At, r.ID, deadline.Duration)
	case err != nil:
		return answer{}, fmt.Errorf("%s: rule %q failed: %s", r.At, r.ID, withGivenHint(withHints(causeOf(err))))
	}
	return result, nil
}

// causeOf words CUE's first error without its path, which may hold names that the policy did not write.
func causeOf(err error) string {
	return cueerrors.StringWithConfig(cueerrors.Errors(err)[0], &cueerrors.Config{OmitPath: true})
}

func readGiven(v cue.Value) (answer, error) {
	holds, err := field(v, "given").Bool()
	return answer{holds: holds}, err
}

func readWhen(v cue.Value) (answer, error) {
	holds, err := field(v, "when").Bool()
	return answer{holds: holds}, err
}

func (r *Rule) readHits(v cue.Value) (answer, error) {
	shared := Hit{}
	if err := shared.read(v, r.computed); err != nil {
		return answer{}, err
	}
	if !slices.Contains(r.computed, "each") {
		return answer{hits: []Hit{shared}}, nil
	}
	hits, err := readEach(field(v, "each"), shared)
	return answer{hits: hits}, err
}

func field(v cue.Value, name string) cue.Value { return v.LookupPath(cue.MakePath(cue.Str(name))) }
