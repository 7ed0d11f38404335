package hardening

import (
	"list"

	"mcppol.dev/rule"
)

checks: hardening: rules: "free-form-command-argument": rule.#Argument & {
	severity: "medium"
	summary:  "An argument takes any command line or script."
	details:  "Whoever can steer the model can run code. The rule goes by the argument's name, so it misses one that is called something else."
	message:  "\(arg.label) takes any command"
	remedy:   "hold it to an enum or a pattern, or have the host confirm each call"
	arg:      _
	when:     _named && _free
	_named:   arg.name =~ "(?i)^((shell|bash|exec|run)[_-]?)?(cmd|command|command[_-]?line|script)$"
	_free:    !arg.live.hasEnum && len(arg.live.patterns) == 0 && (list.Contains(arg.live.types, "string") || list.Contains(arg.live.types, "array"))

	fires: "a free string": live: tools: [{name: "run", inputSchema: properties: command: type: "string"}]
	quiet: "an enum": live: tools: [{name: "run", inputSchema: properties: command: enum: ["status", "log"]}]
	quiet: "another word": live: tools: [{name: "run", inputSchema: properties: transcript: type: "string"}]
}
