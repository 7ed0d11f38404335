title: "Visual Studio"

// It also reads a solution's .mcp.json, .vscode/mcp.json and .cursor/mcp.json, which are judged as their own hosts read them.
files: [{
	project: [".vs/mcp.json"]
	user: ["$USERPROFILE/.mcp.json"]
	sections: ["servers"]
}]

entry: {
	command: ["command"]
	args: ["args"]
	env: ["env"]
	url: ["url"]
	headers: ["headers"]
}
variables: {"${env:NAME}": "env", "${input:TEXT}": "input"}
inputs: ["inputs"]
