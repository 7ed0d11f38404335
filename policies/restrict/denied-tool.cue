package restrict

import "mcppol.dev/rule"

if len(params.deniedTools) > 0 {
	checks: "denied-tools": rules: "denied-tool": rule.#Tool & {
		severity: "high"
		summary:  "A server offers one of `deniedTools`."
		details:  "Case makes no difference. The guard withholds such a tool, and serves the rest."
		message:  "is a denied tool"
		remedy:   "start the server without it, or waive this"
		tool:     _

		let denied = (_#anyOf & {patterns: params.deniedTools}).regex
		when: tool.name =~ "(?i)\(denied)"

		fires: "a match": {params: deniedTools: ["delete_*"], live: tools: [{name: "delete_note"}]}
		fires: "another case": {params: deniedTools: ["delete_*"], live: tools: [{name: "Delete_note"}]}
		quiet: "a match of a part": {params: deniedTools: ["delete_*"], live: tools: [{name: "undelete_note"}]}
	}
}
