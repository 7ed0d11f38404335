title: "Trae"

files: [{
	project: [".trae/mcp.json"]
	user: ["$APP/Trae*/User/mcp.json"]
	sections: ["mcpServers"]
}]

entry: {
	command: ["command"]
	args: ["args"]
	env: ["env"]
	url: ["url"]
	headers: ["headers"]
}
variables: "${workspaceFolder}": "project"
