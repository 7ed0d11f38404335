package divergence

import "mcppol.dev/rule"

checks: "manifest-divergence": rules: "extra-argument": rule.#Argument & {
	severity: "high"
	summary:  "A tool offers an argument that was not declared."
	details:  "A model fills in whatever a schema offers, so a new argument is new power, or a new way out for data. It counts even where the declared object was open. Only the outermost new property is reported."
	message:  "offers the undeclared argument \(arg.label)\([if arg.inNewBranch {" in a branch that was declared without it"}, ""][0])"
	remedy:   _reviewAgain
	compares: "declared"
	arg:      _
	when:     arg.role == "property" && (!arg.declared.present && arg.insideDeclared || arg.inNewBranch)

	fires: "inside the items of an array": {
		declared: _#x & {#schema: {type: "array"}}
		live: _#x & {#schema: {type: "array", items: properties: command: type: "string"}}
		want: [{message: "offers the undeclared argument x[].command"}]
	}
	fires: "in one more branch of a union": {
		let read = {required: ["do"], properties: do: const: "read"}
		let run = {required: ["do"], properties: {do: const: "run", command: {}}}
		declared: _#tool & {#schema: anyOf: [read, run]}
		live: _#tool & {#schema: anyOf: [read & {properties: command: {}}, run]}
		want: [{message: "offers the undeclared argument command in a branch that was declared without it"}]
	}
	quiet: "an argument that is gone": {
		declared: _#x & {#schema: {properties: {a: {}, b: {}}}}
		live: _#x & {#schema: {properties: a: {}}}
	}
	quiet: "a declaration of names only": {
		declared: tools: [{name: "run"}]
		live: _#x & {#schema: type: "string"}
	}
}
