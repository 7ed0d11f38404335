package divergence

import (
	"strings"

	"mcppol.dev/rule"
)

checks: "manifest-divergence": rules: "enum-widened": rule.#Argument & {
	severity: "high"
	summary:  "An enum or const is dropped or gains a value."
	details:  "The list of values is often all that separates reading from deleting."
	remedy:   _reviewAgain
	compares: "declared"
	arg:      _
	given:    arg.proof.outcome == "wider" || arg.proof.outcome == "undecided" && len(arg.live.opaque) == 0
	when:     _dropped || len(_gained) > 0

	_dropped: arg.declared.hasEnum && !arg.live.hasEnum
	_gained: [if len(arg.declared.enumJSON) > 0 for value in arg.live.enumJSON if !strings.Contains(_declared, "\n\(value)\n") {value}]
	// Text is searched far faster than a long list, and canonical JSON holds no line feed.
	_declared: "\n\(strings.Join(arg.declared.enumJSON, "\n"))\n"

	message: [if _dropped {"\(arg.label) is no longer held to a list of values"}, "\(arg.label) also takes \(strings.Join(_gained, ", "))"][0]
	expected: arg.declared.enum
	actual: [if _dropped {null}, arg.live.enum][0]
	witness: arg.proof.witness

	fires: "a new value": {
		declared: _#x & {#schema: {enum: ["read"]}}
		live: _#x & {#schema: {enum: ["read", "exec"]}}
		want: [{message: "x also takes \"exec\"", witness: x: "exec"}]
	}
	fires: "a dropped const": {
		declared: _#x & {#schema: {type: "string", const: "read"}}
		live: _#x & {#schema: {type: "string"}}
	}
	quiet: "const for a one-value enum": {
		declared: _#x & {#schema: {enum: [1]}}
		live: _#x & {#schema: {const: 1.0}}
	}
	quiet: "a new value that the type rules out": {
		declared: _#x & {#schema: {type: "string", enum: ["a"]}}
		live: _#x & {#schema: {type: "string", enum: ["a", 1]}}
	}
}
