title: "Antigravity"

files: [{
	project: [".agents/mcp_config.json"]
	user: ["~/.gemini/config/mcp_config.json", "~/.gemini/antigravity*/mcp_config.json"]
	sections: ["mcpServers"]
}]

entry: {
	command: ["command"]
	args: ["args"]
	env: ["env"]
	cwd: ["cwd"]
	url: ["serverUrl", "url"]
	headers: ["headers"]
}
