title: "Codex"

files: [{
	project: [".codex/config.toml"]
	user: [
		"~/.codex/config.toml",
		"~/.codex/*.config.toml",
		"$CODEX_HOME/config.toml",
		"$CODEX_HOME/*.config.toml",
		"/etc/codex/config.toml",
		"$ProgramData/OpenAI/Codex/config.toml",
	]
	names: ["*.toml"]
	sections: ["mcp_servers"]
}]
alike: {sections: ["mcp_servers"], paths: [".codex/*"]}

entry: {
	command: ["command"]
	args: ["args"]
	env: ["env"]
	cwd: ["cwd"]
	url: ["url"]
	headers: ["http_headers"]
	off: enabled: false
	passedEnv:      "env_vars"
	headersFromEnv: "env_http_headers"
	bearerFromEnv:  "bearer_token_env_var"
	remoteOnly: ["oauth_resource"]
}
settings: ["mcp_*"]

handshake: {
	clientInfo: {name: "codex-mcp-client", title: "Codex", version: "0.169.0"}
	capabilities: elicitation: {form: {}, url: {}}
	revision:  "2025-06-18"
	userAgent: "codex-mcp-client/0.169.0"
}

// `codex mcp list` starts nothing, so its app server is asked for the servers' status.
profile: {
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
}
