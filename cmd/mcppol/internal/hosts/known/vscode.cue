title: "VS Code"

files: [{
	project: [".vscode/mcp.json"]
	user: ["$APP/Code*/User/mcp.json", "$APP/Code*/User/profiles/*/mcp.json", "~/.vscode-server/data/User/mcp.json"]
	sections: ["servers"]
}, {
	project: [".vscode/settings.json"]
	user: ["$APP/Code*/User/settings.json", "$APP/Code*/User/profiles/*/settings.json"]
	sections: ["mcp/servers", "mcp.servers"]
}, {
	project: ["*.code-workspace"]
	sections: ["settings/mcp/servers", "settings/mcp.servers", "mcp/servers"]
}, {
	project: [".devcontainer/devcontainer.json", ".devcontainer/*/devcontainer.json", ".devcontainer.json"]
	names: ["devcontainer.json"]
	sections: ["customizations/vscode/mcp/servers", "customizations/vscode/settings/mcp/servers"]
	variables: {
		"${localEnv:NAME}":            "env"
		"${localEnv:NAME:DEFAULT}":    "env"
		"${containerEnv:NAME}":        "env"
		"${localWorkspaceFolder}":     "project"
		"${containerWorkspaceFolder}": "project"
	}
}, {
	// Not every release takes cwd and envFile from this file. They are judged in case it does.
	project: [".mcp.json"]
	guest: true
	sections: ["mcpServers"]
	flat: true
}]
alike: {sections: ["servers", "mcp/servers"], paths: [".vscode/*"]}

entry: {
	command: ["command"]
	args: ["args"]
	env: ["env"]
	cwd: ["cwd"]
	envFile: ["envFile"]
	url: ["url"]
	headers: ["headers"]
	tilde: true
	written: type: "stdio"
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
inputs: [
	"inputs",
	"mcp/inputs",
	"mcp.inputs",
	"settings/mcp/inputs",
	"settings/mcp.inputs",
	"customizations/vscode/mcp/inputs",
	"customizations/vscode/settings/mcp/inputs",
]
settings: [
	"sandbox",
	"mcp.*",
	"mcp/*",
	"chat.mcp.*",
	"chat.tools.autoApprove",
	"chat.tools.global.autoApprove",
	"settings/mcp.*",
	"settings/mcp/*",
	"settings/chat.mcp.*",
	"settings/chat.tools.autoApprove",
	"settings/chat.tools.global.autoApprove",
	"customizations/vscode/settings/mcp.*",
	"customizations/vscode/settings/mcp/*",
	"customizations/vscode/settings/chat.mcp.*",
	"customizations/vscode/settings/chat.tools.autoApprove",
	"customizations/vscode/settings/chat.tools.global.autoApprove",
]
beside: [{file: ".vscode/settings.json", settings: ["chat.mcp.*", "chat.tools.autoApprove", "chat.tools.global.autoApprove"]}]

handshake: {
	clientInfo: {name: "Visual Studio Code", version: "1.118.0"}
	capabilities: {
		roots: listChanged: true
		sampling: {}
		elicitation: {form: {}, url: {}}
		tasks: {list: {}, cancel: {}, requests: {sampling: createMessage: {}, elicitation: create: {}}}
		extensions: "io.modelcontextprotocol/ui": mimeTypes: ["text/html;profile=mcp-app"]
	}
	revision: "2025-11-25"
}
