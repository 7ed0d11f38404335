// opencode.
command: ["opencode", "mcp", "list"]
versionArgs: ["--version"]
files: "~/.config/opencode/opencode.json": {
	mcp: probe: {type: "local", command: ["{shim}", "{report}"], environment: "{name}": "{nonce}"}
	autoupdate: false
	share:      "disabled"
}
env: {
	ANTHROPIC_BASE_URL:               "{stub}"
	NPM_CONFIG_REGISTRY:              "{stub}"
	OPENCODE_DISABLE_AUTOUPDATE:      "1"
	OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
	OPENCODE_DISABLE_MODELS_FETCH:    "1"
	DO_NOT_TRACK:                     "1"
	HTTPS_PROXY:                      "{stub}"
}
