// Copilot CLI, offline with a provider of its own. It starts servers only for a prompt.
command: ["copilot", "-p", "hi", "--disable-builtin-mcps"]
files: "~/.copilot/mcp-config.json": mcpServers: probe: {type: "local", tools: ["*"], command: "{shim}", args: ["{report}"], env: "{name}": "{nonce}"}
env: {
	COPILOT_AUTO_UPDATE:       "false"
	COPILOT_MODEL:             "none"
	COPILOT_OFFLINE:           "true"
	COPILOT_PROVIDER_BASE_URL: "{stub}/v1"
	DO_NOT_TRACK:              "1"
	HTTPS_PROXY:               "{stub}"
}
fix: "name each credential in --secret-env-vars"
