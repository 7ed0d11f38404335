package kept

import "mcppol.dev/rule"

checks: kept: rules: "undescribed-tool": rule.#Tool & {
	severity: "low"
	message:  "has no description"
	tool:     _
	when:     tool.live.description == ""
}
enforce: require: ["rug-pull"]
