title: "Amazon Q"

files: [{
	project: [".amazonq/default.json", ".amazonq/mcp.json", ".amazonq/agents/*.json", ".amazonq/cli-agents/*.json"]
	user: ["~/.aws/amazonq/default.json", "~/.aws/amazonq/mcp.json", "~/.aws/amazonq/agents/*.json", "~/.aws/amazonq/cli-agents/*.json"]
	sections: ["mcpServers"]
}]

entry: {
	command: ["command"]
	args: ["args"]
	env: ["env"]
	url: ["url"]
	headers: ["headers"]
}
variables: "${env:NAME}": "env"
settings: ["allowedTools"]
