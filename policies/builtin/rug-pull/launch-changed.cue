package rugpull

import (
	"encoding/json"
	"list"
	"strings"

	"mcppol.dev/rule"
)

checks: "rug-pull": rules: "launch-changed": rule.#Server & {
	severity:    "critical"
	summary:     "A config entry starts or reaches its server differently than was approved."
	details:     "Every field of the entry is compared as written, known or not, and so are its file's MCP settings and whatever is masked. A changed entry is neither started nor contacted, and the guard holds a command line to the approved one too. What a variable holds is not compared."
	remedy:      "review the entry, then accept it with `mcppol approve`"
	beforeStart: true
	server:      _
	when:        (server.fromConfig || server.launch.guarded && server.lock.launchVersion > 0) && len(each) > 0

	let was = server.lock.launch
	let now = server.launch
	let since = [if server.lock.launchVersion == 0 {"was never approved"}, "modified since version \(server.lock.launchVersion)"][0]

	// An approval that lacks the other fields pins the parts below, and the few masked values of which it has digests.
	_others: [for c in server.launchChanges if server.fromConfig && server.lock.hasEntry && !list.Contains(server.lock.lacks, "fields") || c.masked && c.how != "added" {c}]

	each: [for part, differs in {
		command: was.command != now.command
		args:    json.Marshal(was.args) != json.Marshal(now.args)
		env:     json.Marshal(was.env) != json.Marshal(now.env)
		envFile: was.envFile != now.envFile
		cwd:     was.cwd != now.cwd
		url:     was.url != now.url
		headers: json.Marshal(was.headers) != json.Marshal(now.headers)
	} if differs {
		path:    "/launch/\(part)"
		message: "\(part) \(since)"
	}, for c in _others {
		let place = strings.TrimSpace([if c.part == "fields" {""}, if c.part == "settings" {"the setting"}, c.part][0] + " " + c.name)
		path: "/launch\(c.path)"
		message: [
			if c.masked && c.how == "added" {"the masked value of \(place) was never approved"},
			if c.masked {"the masked value of \(place) \(since)"},
			if server.lock.launchVersion == 0 {"\(place) \(since)"},
			"\(place) \(c.how) since version \(server.lock.launchVersion)",
		][0]
		if c.masked {remedy: "review the entry and approve it; a credential that is written as ${VARIABLE} can change without this"}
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
	fires: "a field that mcppol knows nothing of": {
		approved: tools: []
		approvedLaunch: {command: "notes", fields: timeout: 5}
		launch: {command: "notes", fields: {timeout: 5, autoApprove: ["delete"]}}
		want: [{path: "/launch/fields/autoApprove", actual: ["delete"], message: "autoApprove added since version 1"}]
	}
	fires: "another value behind a mask": {
		approved: tools: []
		approvedLaunch: {command: "notes", env: API_KEY: "[redacted]", masked: "/env/API_KEY": "one digest"}
		launch: {command: "notes", env: API_KEY: "[redacted]", masked: "/env/API_KEY": "another"}
		want: [{path: "/launch/env/API_KEY", message: "the masked value of env API_KEY modified since version 1"}]
	}
	quiet: "the same entry": {
		approved: tools: []
		approvedLaunch: url: "https://notes.example/mcp"
		launch: url:         "https://notes.example/mcp"
		live: tools: []
	}
}
