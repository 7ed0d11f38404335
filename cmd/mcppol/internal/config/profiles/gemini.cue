// Gemini CLI. It starts no server in a folder that it does not trust.
command: ["gemini", "mcp", "list"]
files: "~/.gemini/settings.json": {
	mcpServers: probe: {command: "{shim}", args: ["{report}"], env: "{name}": "{nonce}"}
	general: {enableAutoUpdate: false, enableAutoUpdateNotification: false}
	privacy: usageStatisticsEnabled: false
	telemetry: enabled:              false
}
env: {
	GEMINI_CLI_TRUST_WORKSPACE: "true"
	GOOGLE_GEMINI_BASE_URL:     "{stub}"
	NO_UPDATE_NOTIFIER:         "1"
	DO_NOT_TRACK:               "1"
	HTTPS_PROXY:                "{stub}"
}
fix: "Gemini CLI filters by name, so keep credentials out of plainly named variables; with GITHUB_SHA set it passes an allowlist only"
