package divergence

import "mcppol.dev/rule"

checks: "manifest-divergence": rules: "undeclared-tool": rule.#Tool & {
	severity: "high"
	summary:  "A tool is served that the declaration does not list."
	details:  "Nobody reviewed this tool, and a model can call it. It goes unseen if the declaration lists no tools or sets tools_generated."
	message:  "is served and not declared"
	remedy:   "review the tool and add it to the declaration, or remove it from the server"
	compares: "declared"
	tool:     _
	when:     !tool.declared.present && !tool.server.declared.toolsGenerated

	fires: "an extra tool": {
		declared: tools: [{name: "read"}]
		live: tools: [{name: "read"}, {name: "sync"}]
		want: [{subject: "sync"}]
	}
	fires: "a name that only looks the same": {
		declared: tools: [{name: "caf\u00e9"}]
		live: tools: [{name: "caf\u00e9"}, {name: "cafe\u0301"}]
	}
	quiet: "a tool that is gone": {
		declared: tools: [{name: "read"}, {name: "sync"}]
		live: tools: [{name: "read"}]
	}
	quiet: "a manifest that expects more": {
		declared: {manifest_version: "0.3", tools: [{name: "read"}], tools_generated: true}
		live: tools: [{name: "read"}, {name: "sync"}]
	}
}
