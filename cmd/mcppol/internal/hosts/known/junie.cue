title: "Junie"

files: [{
	project: [".junie/mcp/mcp.json"]
	user: ["~/.junie/mcp/mcp.json"]
	sections: ["mcpServers"]
}]

entry: {
	command: ["command"]
	args: ["args"]
	env: ["env"]
	url: ["url"]
	headers: ["headers"]
}
