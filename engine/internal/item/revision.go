package item

import (
	"maps"
	"slices"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

// comparable returns the approved and live members, less what a change of revision excuses.
//
// An approved field may be missing if the live revision does not define it. A new field is another matter: the
// server picks its revision, so the field is excused only if it also says nothing but what MCP would assume without it.
func (e *entry) comparable() (before, after map[string]any) {
	approved, live := e.sides[Approved], e.sides[Live]
	if approved == nil || live == nil {
		return nil, nil
	}
	before, after = e.decoded(Approved), e.decoded(Live)
	if approved.Protocol == live.Protocol || before == nil && after == nil {
		return before, after
	}
	approvedText, liveText, err := schemas.Comparable(approved.Definition, live.Definition)
	e.fail(err)
	defined := newDefinition(schemas.Definition{JSON: liveText}).members()
	after = maps.Clone(after)
	maps.DeleteFunc(after, func(name string, value any) bool {
		_, approvalCouldHaveIt := defined[name]
		return !approvalCouldHaveIt && statesDefault(name, value)
	})
	return newDefinition(schemas.Definition{JSON: approvedText}).members(), after
}

// protocolDefaults holds, for each field that is an object, what MCP assumes of the members that are left out.
var protocolDefaults = map[string]map[string]any{
	"annotations": {"readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": true},
	"execution":   {"taskSupport": "forbidden"},
	"_meta":       {},
}

func statesDefault(field string, value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case []any:
		return len(value) == 0
	case map[string]any:
		assumed, known := protocolDefaults[field]
		for name, member := range value {
			if _, has := assumed[name]; !has || !equal(assumed[name], member) {
				return false
			}
		}
		return known
	}
	return false
}

// unreviewed names the live fields that comparable leaves out.
func (e *entry) unreviewed() []string {
	if e.sides[Approved] == nil || e.sides[Live] == nil || e.sides[Approved].Protocol == e.sides[Live].Protocol {
		return nil
	}
	_, compared := e.comparable()
	return slices.DeleteFunc(form.SortedNames(e.decoded(Live)), func(name string) bool {
		_, isCompared := compared[name]
		return isCompared
	})
}
