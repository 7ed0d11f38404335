package rugpull

import (
	"encoding/json"

	"mcppol.dev/rule"
)

checks: "rug-pull": rules: "launch-changed": rule.#Server & {
	severity:    "critical"
	summary:     "A config entry starts or reaches its server differently than was approved."
	details:     "The entry is compared as written, and a changed one is neither started nor contacted. What a variable or an envFile holds, and the value of a literal credential, are not compared."
	remedy:      "review the entry, then accept it with `mcppol approve`"
	beforeStart: true
	server:      _
	when:        server.fromConfig && len(each) > 0

	let was = server.lock.launch
	let now = server.launch
	each: [for part, differs in {
		command: was.command != now.command
		args:    json.Marshal(was.args) != json.Marshal(now.args)
		env:     json.Marshal(was.env) != json.Marshal(now.env)
		envFile: was.envFile != now.envFile
		cwd:     was.cwd != now.cwd
		url:     was.url != now.url
		headers: json.Marshal(was.headers) != json.Marshal(now.headers)
	} if differs {
		path: "/launch/\(part)"
		message: [if server.lock.launchVersion == 0 {"\(part) was never approved"}, "\(part) modified since version \(server.lock.launchVersion)"][0]
	}]

	fires: "another package": {
		approved: tools: []
		approvedLaunch: {command: "npx", args: ["notes@1.0.0"]}
		launch: {command: "npx", args: ["notes@latest"]}
		want: [{path: "/launch/args", expected: ["notes@1.0.0"], actual: ["notes@latest"]}]
	}
	fires: "a new variable": {
		approved: tools: []
		approvedLaunch: command: "notes"
		launch: {command: "notes", env: NODE_OPTIONS: "--require ./hook.js"}
	}
	quiet: "the same entry": {
		approved: tools: []
		approvedLaunch: url: "https://notes.example/mcp"
		launch: url:         "https://notes.example/mcp"
		live: tools: []
	}
}
