package hardening

import "mcppol.dev/rule"

checks: hardening: rules: "literal-secret": rule.#Server & {
	severity: "high"
	summary:  "A config entry holds a credential itself, and not a reference to one."
	details:  "Whoever can read the file, or its history, has the credential. It is recognised by its name or its shape."
	remedy:   "revoke it, and write ${VARIABLE} in its place"
	server:   _
	when:     server.fromConfig && len(each) > 0

	let entry = server.launch
	let redacted = #"\[redacted\]"#
	each: [
		for v in entry.env if v.value =~ redacted {path: "/launch/env/\(v.name)", message: "the variable \(v.name) holds a literal credential"},
		for h in entry.headers if h.value =~ redacted {path: "/launch/headers/\(h.name)", message: "the header \(h.name) holds a literal credential"},
		for i, a in entry.args if a =~ redacted {path: "/launch/args/\(i)", message: "argument \(i+1) holds a literal credential"},
		if entry.url =~ redacted {path: "/launch/url", message: "the URL holds a literal credential"},
	]

	fires: "a token in a variable": launch: {command: "notes", env: NOTES_TOKEN: "s3cr3t-value"}
	fires: "a key in a URL": launch: url: "https://notes.example/mcp?api_key=s3cr3t-value"
	quiet: "a reference": {launch: {url: "https://notes.example/mcp", headers: Authorization: "Bearer ${NOTES_TOKEN}"}, live: tools: []}
	quiet: "a setting": {launch: {command: "notes", env: {NODE_OPTIONS: "--no-warnings", AUTH_MODE: "oauth"}}, live: tools: []}
}
