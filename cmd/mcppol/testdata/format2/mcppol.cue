servers: notes: {
	command: "server"
	args: ["fixed"]
	env: {API_KEY: "hunter2-made-up", SESSION_TTL_MS: "300000", DATABASE: "postgres://me:made-up@db.example/notes"}
	declared: "notes.server.json"
	as: ["mcppol", "zed"]
	pin: ["notes.server.json"]
}
servers: fetched: {command: "npx", args: ["-y", "notes@latest"], skip: {reason: "SEC-413", expires: "2999-03-31"}}
hosts: editor: command: "host minimal launch {config}"
policies: ["hardening"]
waivers: [{rule: "literal-secret", reason: "SEC-412", expires: "2999-03-31"}, {rule: "unpinned-package", reason: "SEC-413", expires: "2999-03-31"}]
