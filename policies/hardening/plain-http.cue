package hardening

import "mcppol.dev/rule"

checks: hardening: rules: "plain-http": rule.#Server & {
	severity: "high"
	summary:  "A remote server is reached over plain HTTP."
	details:  "Anyone on the path can read its credentials and rewrite its tools. Loopback addresses are left alone."
	message:  "is reached over plain HTTP"
	remedy:   "use https"
	path:     "/launch/url"
	server:   _
	when:     server.launch.url =~ "(?i)^http://" && server.launch.url !~ #"(?i)^http://([^/?#]*@)?(localhost|127(\.\d+){3}|\[::1\])(:[^/?#@]*)?([/?#]|$)"#

	fires: "a remote host": launch: url:                         "http://notes.example/mcp"
	fires: "a host that only begins like loopback": launch: url: "http://127.0.0.1.example/mcp"
	quiet: "loopback": {launch: url: "http://127.0.0.1:8080/mcp", live: tools: []}
}
