package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/engine/internal/jsonschema/argument"
	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

// Calls judges calls to the tools of one listing. It is safe for concurrent use.
type Calls struct {
	server string
	// callers holds an *item.Caller for each call that is being judged, so that none waits for another's rule.
	callers sync.Pool
	// contracts holds a *contract for each input schema, by its text.
	contracts sync.Map
}

// NewCalls prepares for calls to the tools that a server lists.
func NewCalls(target schemas.Target) *Calls {
	listing := listingFor(target)
	calls := &Calls{server: target.Name}
	calls.callers.New = func() any { return item.NewCaller(listing) }
	return calls
}

// listingFor pairs a server's first listing with what was approved for it.
func listingFor(target schemas.Target) schemas.Target {
	server := *target.Server
	server.Approved = approvalsFor(server.Live, server.Approved)[0].surface
	target.Server = &server
	return target
}

// JudgeCall returns the verdicts of the checks that have rules over a call.
func (r *Run) JudgeCall(ctx context.Context, calls *Calls, tool string, arguments json.RawMessage) ([]Check, error) {
	caller := calls.callers.Get().(*item.Caller) //nolint:forcetypeassert // The pool holds nothing else.
	defer calls.callers.Put(caller)
	call, err := caller.Call(tool, string(arguments))
	if err != nil {
		return nil, err
	}
	var checks []Check
	for _, check := range r.terms.bundle.checksOf(item.Calls) {
		checks = append(checks, r.judgement(check, calls.server, call).decide(ctx))
	}
	return checks, nil
}

// ScreenCall returns why a call to a tool that passed [Run.Screen] must not be made, or nothing. The input schema is the
// one that the tool is served with: facts hold it with values masked, and it is the approved one unless a change was waived.
// The warnings are the findings of rules that only warn for now.
func (r *Run) ScreenCall(ctx context.Context, calls *Calls, tool, inputSchema string, arguments json.RawMessage) (refusals, warnings []Refusal) {
	if refusal := calls.contractOf(inputSchema).check(string(arguments)); refusal != nil {
		return []Refusal{*refusal}, nil
	}
	if len(r.terms.bundle.checksOf(item.Calls)) == 0 {
		return nil, nil
	}
	run := r.screened()
	checks, err := run.JudgeCall(ctx, calls, tool, arguments)
	if err != nil {
		return []Refusal{{Summary: "The call could not be judged.", Detail: err.Error()}}, nil
	}
	return run.refusals(Target{Name: calls.server, Kind: item.Calls.Name, Checks: checks}), run.screening.warnings
}

// Converted returns the arguments with numbers, booleans and the like in place of the strings that hold them, where only that fits the schema.
func (c *Calls) Converted(inputSchema, arguments string) string {
	return item.Converted(c.contractOf(inputSchema).schema, arguments)
}

// contract is an input schema, ready to check calls.
type contract struct {
	schema    any
	validator *argument.Validator
	// err says why no call can be checked.
	err error
}

func (c *Calls) contractOf(inputSchema string) *contract {
	if known, ok := c.contracts.Load(inputSchema); ok {
		return known.(*contract) //nolint:forcetypeassert // The map holds nothing else.
	}
	made := new(contract)
	made.schema, made.err = form.Decode(inputSchema)
	if made.err == nil {
		item.Mend(made.schema)
		made.validator, made.err = argument.NewValidator(made.schema)
	}
	c.contracts.Store(inputSchema, made)
	return made
}

func (c *contract) check(arguments string) *Refusal {
	const unchecked = "The arguments could not be checked against the tool's approved input schema."
	if c.err != nil {
		return &Refusal{Summary: unchecked, Detail: c.err.Error()}
	}
	call, err := form.Decode(arguments)
	if _, isObject := call.(map[string]any); err != nil || !isObject {
		return &Refusal{Summary: "The arguments are not a JSON object."}
	}
	if given, meant := item.MiscasedArgument(c.schema, call); given != "" {
		return &Refusal{
			Summary: "An argument's name differs only by case from one in the tool's input schema.",
			Detail:  fmt.Sprintf("write %q, and not %q", meant, given),
		}
	}
	err = c.validator.Check(call)
	if _, violates := errors.AsType[*argument.Violation](err); violates {
		return &Refusal{Summary: "The tool's approved input schema rejects the arguments.", Detail: err.Error()}
	}
	if err != nil {
		return &Refusal{Summary: unchecked, Detail: err.Error()}
	}
	return nil
}
