// Codex CLI. `codex mcp list` starts nothing, so its app server is asked for the servers' status.
command: ["codex", "app-server"]
versionArgs: ["--version"]
stdin: """
	{"id":1,"method":"initialize","params":{"clientInfo":{"name":"mcppol","version":"1"}}}
	{"method":"initialized"}
	{"id":2,"method":"mcpServerStatus/list","params":{}}

	"""
files: "~/.codex/config.toml": {
	mcp_servers: probe: {command: "{shim}", args: ["{report}"], env: "{name}": "{nonce}"}
	check_for_update_on_startup: false
	analytics: enabled: false
	feedback: enabled:  false
	features: {plugins: false, apps: false}
}
env: {
	OPENAI_BASE_URL: "{stub}/v1"
	DO_NOT_TRACK:    "1"
	HTTPS_PROXY:     "{stub}"
}
