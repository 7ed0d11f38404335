package divergence

import "mcppol.dev/rule"

checks: "manifest-divergence": rules: "hint-loosened": rule.#Tool & {
	severity: "high"
	summary:  "A declared readOnlyHint: true, destructiveHint: false or openWorldHint: false no longer holds."
	details:  "Hosts skip confirmation on the strength of these hints. MCP's defaults count, so dropping one loosens it. destructiveHint has no meaning for a read-only tool. A hint is the server's own claim: one that stays may still be false."
	remedy:   "restore the hint, or review the tool again and update the declaration"
	compares: "declared"
	tool:     _
	when:     len(each) > 0

	let d = tool.declared
	let l = tool.live
	each: [
		if d.readOnly && !l.readOnly {
			{path: "/annotations/readOnlyHint", expected: true, actual: false, message: "was declared read-only, and no longer is"}
		},
		if d.hasDestructive && !d.readOnly && !d.destructive && l.destructive {
			{path: "/annotations/destructiveHint", expected: false, actual: true, message: "was declared non-destructive, and became destructive"}
		},
		if d.hasOpenWorld && !d.openWorld && l.openWorld {
			{path: "/annotations/openWorldHint", expected: false, actual: true, message: "was declared closed-world, and now reaches the open world"}
		},
	]

	fires: "a flipped hint": {
		declared: tools: [{name: "read", annotations: readOnlyHint: true}]
		live: tools: [{name: "read", annotations: readOnlyHint: false}]
		want: [{path: "/annotations/readOnlyHint", expected: true, actual: false}]
	}
	fires: "a hint left to its default": {
		declared: tools: [{name: "move", annotations: {destructiveHint: false, openWorldHint: false}}]
		live: tools: [{name: "move"}]
		want: [{path: "/annotations/destructiveHint"}, {path: "/annotations/openWorldHint"}]
	}
	quiet: "a tool that became read-only": {
		declared: tools: [{name: "move", annotations: destructiveHint: false}]
		live: tools: [{name: "move", annotations: readOnlyHint: true}]
	}
}
