package policy

import "mcppol.dev/rule"

checks: "my-arguments": rules: "free-form-command": rule.#Argument & {
	severity: "high"
	message:  "takes any command line"
	remedy:   "hold the argument to an enum"

	// `mcppol policy items arg --live FILE` shows what an argument item holds.
	arg:  _
	when: arg.name =~ "^(cmd|command|script)$" && !arg.live.hasEnum

	// `mcppol policy test` runs these. Each side is a listing, in MCP's own JSON.
	fires: "a free string": live: {
		"tools": [{"name": "run", "inputSchema": {"type": "object", "properties": {"command": {"type": "string"}}}}]
	}
	quiet: "an enum": live: {
		"tools": [{"name": "run", "inputSchema": {"type": "object", "properties": {"command": {"enum": ["status", "log"]}}}}]
	}
}
