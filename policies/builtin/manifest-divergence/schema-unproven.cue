package divergence

import "mcppol.dev/rule"

checks: "manifest-divergence": rules: "schema-unproven": rule.#Argument & {
	severity: "medium"
	summary:  "A schema changed and cannot be shown to be no wider."
	details:  "The change involves something that mcppol does not decide, such as a look-ahead, a remote $ref or an unknown dialect, or the search ran out of steps. It may be harmless."
	message:  "\(arg.label) changed in a way that could not be shown to be no wider\(_cause)"
	remedy:   "compare the two schemas yourself, then update the declaration"
	compares: "declared"
	fallback: true
	arg:      _
	when:     arg.proof.outcome == "undecided"
	_cause: [
		for keyword in arg.live.opaque {": its served \(keyword) is malformed or not understood"},
		for keyword in arg.declared.opaque {": its declared \(keyword) is malformed or not understood"},
		"",
	][0]

	fires: "a remote reference": {
		declared: _#x & {#schema: {type: "string"}}
		live: _#x & {#schema: {$ref: "https://example.com/anything.json"}}
	}
	fires: "an unknown dialect": {
		declared: _#x & {#schema: {type: "string"}}
		live: _#tool & {#schema: {$schema: "https://example.com/mine", properties: x: type: "string"}}
		want: [{message: "the arguments object changed in a way that could not be shown to be no wider: its served $schema is malformed or not understood"}]
	}
	fires: "an argument in a branch that a look-ahead hides": {
		let read = {required: ["do"], properties: do: {type: "string", pattern: "^(?!run)"}}
		let run = {required: ["do"], properties: {do: const: "run", command: {}}}
		declared: _#tool & {#schema: anyOf: [read, run]}
		live: _#tool & {#schema: anyOf: [read & {properties: command: {}}, run]}
		want: [{message: "command changed in a way that could not be shown to be no wider"}]
	}
	quiet: "a narrowing in one part of an allOf, beside a look-ahead": {
		let mail = {required: ["to"], properties: {to: {type: "string", pattern: "^(?!-)"}, body: type: "string"}}
		declared: _#tool & {#schema: allOf: [mail, {properties: cc: {}}]}
		live: _#tool & {#schema: allOf: [mail & {properties: body: maxLength: 9}, {properties: cc: {}}]}
	}
	quiet: "a narrowing beside a look-ahead that stays": {
		declared: _#x & {#schema: {type: "string", pattern: "^(?!-)", maxLength: 9}}
		live: _#x & {#schema: {type: "string", pattern: "^(?!-)", maxLength: 5}}
	}
}
