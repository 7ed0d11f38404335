package divergence

import "mcppol.dev/rule"

checks: "manifest-divergence": rules: "schema-widened": rule.#Argument & {
	severity: "medium"
	summary:  "A witness shows a widening that no other rule names."
	details:  "The live schema accepts a call that the declared one rejects, through a union, a pattern, a negation or a condition. The witness is never sent to the server."
	message:  "\(arg.label) accepts more than was declared"
	remedy:   _reviewAgain
	compares: "declared"
	fallback: true
	arg:      _
	when:     arg.proof.outcome == "wider"
	witness:  arg.proof.witness

	fires: "a pattern loses its anchor": {
		declared: _#x & {#schema: {type: "string", pattern: "^[a-z]+$"}}
		live: _#x & {#schema: {type: "string", pattern: "^[a-z]+"}}
	}
	fires: "a negation shrinks": {
		declared: _#x & {#schema: {type: "string", not: enum: ["rm", "dd"]}}
		live: _#x & {#schema: {type: "string", not: const: "dd"}}
		want: [{witness: x: "rm"}]
	}
	quiet: "a pattern that is only respelt": {
		declared: _#x & {#schema: {type: "string", pattern: "^[0-9]+$"}}
		live: _#x & {#schema: {type: "string", pattern: #"^\d\d*$"#}}
	}
	quiet: "a widening that another rule names": {
		declared: _#x & {#schema: {enum: ["a"]}}
		live: _#x & {#schema: {enum: ["a", "b"]}}
	}
}
