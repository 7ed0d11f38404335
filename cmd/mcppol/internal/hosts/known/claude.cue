title: "Claude Code"

files: [{
	project: [".mcp.json"]
	user: ["~/.claude/plugins/**/.mcp.json", "$CLAUDE_CONFIG_DIR/plugins/**/.mcp.json"]
	sections: ["mcpServers"]
	flat: true
	variables: {
		"${CLAUDE_PLUGIN_ROOT}": "project"
		"${CLAUDE_PLUGIN_DATA}": "pluginData"
		"${CLAUDE_PROJECT_DIR}": "session"
		"${user_config.TEXT}":   "input"
	}
}, {
	user: [
		"~/.claude.json",
		"$CLAUDE_CONFIG_DIR/.claude.json",
		"/etc/claude-code/managed-mcp.json",
		"/Library/Application Support/ClaudeCode/managed-mcp.json",
		"$ProgramFiles/ClaudeCode/managed-mcp.json",
	]
	names: ["managed-mcp.json"]
	sections: ["mcpServers", "projects/*/mcpServers"]
}, {
	project: [".claude-plugin/plugin.json"]
	user: ["~/.claude/plugins/**/.claude-plugin/plugin.json", "$CLAUDE_CONFIG_DIR/plugins/**/.claude-plugin/plugin.json"]
	sections: ["mcpServers"]
	links:   true
	shipped: true
	variables: {
		"${CLAUDE_PLUGIN_ROOT}": "project"
		"${CLAUDE_PLUGIN_DATA}": "pluginData"
		"${CLAUDE_PROJECT_DIR}": "session"
		"${user_config.TEXT}":   "input"
	}
}, {
	project: [".claude/agents/*.md", ".claude/agents/*/*.md", ".claude/agents/*/*/*.md"]
	user: ["~/.claude/agents/*.md", "~/.claude/agents/*/*.md", "$CLAUDE_CONFIG_DIR/agents/*.md"]
	sections: ["mcpServers"]
}]
alike: sections: ["projects/*/mcpServers"]

// It ignores cwd and envFile, and starts an entry that is marked as disabled.
entry: {
	command: ["command"]
	args: ["args"]
	env: ["env"]
	url: ["url"]
	headers: ["headers"]
	remoteTypes: ["http", "streamable-http", "sse", "ws"]
	prefers: "command"
	written: type: "stdio"
}
variables: {
	"${NAME}":          "env"
	"${NAME:-DEFAULT}": "env"
}
settings: [
	"enableAllProjectMcpServers",
	"enabledMcpjsonServers",
	"allowedMcpServers",
	"deniedMcpServers",
	"projects/*/enableAllProjectMcpServers",
	"projects/*/enabledMcpjsonServers",
	"projects/*/disabledMcpServers",
	"userConfig",
]
beside: [{
	file: ".claude/settings.json"
	settings: ["enableAllProjectMcpServers", "allowedMcpServers", "deniedMcpServers", "env"]
	byName: {
		enabledMcpjsonServers:  "NAME"
		disabledMcpjsonServers: "NAME"
		"permissions.allow":    "mcp__NAME"
		"permissions.ask":      "mcp__NAME"
		"permissions.deny":     "mcp__NAME"
	}
}, {
	file:     ".claude/settings.local.json"
	personal: true
	settings: ["enableAllProjectMcpServers", "allowedMcpServers", "deniedMcpServers", "env"]
	byName: {
		enabledMcpjsonServers:  "NAME"
		disabledMcpjsonServers: "NAME"
		"permissions.allow":    "mcp__NAME"
		"permissions.ask":      "mcp__NAME"
		"permissions.deny":     "mcp__NAME"
	}
}, {
	file: ".claude-plugin/plugin.json"
	settings: ["userConfig"]
}]

handshake: {
	clientInfo: {
		name:        "claude-code"
		title:       "Claude Code"
		version:     "2.1.328"
		description: "Anthropic's agentic coding tool"
		websiteUrl:  "https://claude.com/claude-code"
	}
	capabilities: {roots: listChanged: true, elicitation: {form: {}, url: {}}}
	revision:  "2025-11-25"
	discovers: true
	userAgent: "claude-code/2.1.328 (cli)"
}

// It would try the ANTHROPIC_API_KEY canary against its vendor.
profile: {
	command: ["claude", "mcp", "list"]
	versionArgs: ["--version"]
	files: "~/.claude.json": {
		mcpServers: probe: {command: "{shim}", args: ["{report}"], env: "{name}": "{nonce}"}
		// Newer releases start no server in a folder that is not trusted.
		projects: "{project}": hasTrustDialogAccepted: true
	}
	env: {
		ANTHROPIC_BASE_URL:                       "{stub}"
		CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
		DISABLE_AUTOUPDATER:                      "1"
		DISABLE_ERROR_REPORTING:                  "1"
		DISABLE_TELEMETRY:                        "1"
		DO_NOT_TRACK:                             "1"
		HTTPS_PROXY:                              "{stub}"
	}
	fix: "start Claude Code with CLAUDE_CODE_MCP_ALLOWLIST_ENV=1"
}
