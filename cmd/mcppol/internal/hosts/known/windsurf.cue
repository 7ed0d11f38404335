// It was called Windsurf.
title: "Devin Desktop"

files: [{
	project: [".devin/mcp_config.json", ".devin/mcp_config.local.json"]
	user: ["~/.config/devin/mcp_config.json", "$APPDATA/devin/mcp_config.json", "~/.codeium/windsurf/mcp_config.json", "~/.codeium/mcp_config.json"]
	names: ["mcp_config.json"]
	sections: ["mcpServers"]
}]

entry: {
	command: ["command"]
	args: ["args"]
	env: ["env"]
	url: ["serverUrl", "url"]
	headers: ["headers"]
	off: disabled: true
}
variables: {
	"${env:NAME}":                "env"
	"${input:TEXT}":              "input"
	"${userHome}":                "home"
	"${workspaceFolder}":         "project"
	"${workspaceFolderBasename}": "projectName"
	"${pathSeparator}":           "separator"
	"${/}":                       "separator"
}
