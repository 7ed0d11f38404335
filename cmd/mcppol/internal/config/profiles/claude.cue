// Claude Code. It would try the ANTHROPIC_API_KEY canary against its vendor.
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
