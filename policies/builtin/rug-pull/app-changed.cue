package rugpull

import "mcppol.dev/rule"

checks: "rug-pull": rules: "app-changed": rule.#App & {
	severity: "high"
	summary:  "An MCP App that a tool names is new or has changed since the approval."
	details:  "An app is code that the host runs. Its contents are pinned by their digest, and the rest of what a read gives, such as its CSP, as it is."
	message:  "is new since the approval"
	remedy:   _approveAgain
	compares: "approved"
	app:      _
	when:     !app.approved.present || len(app.changes) > 0
	each: [for c in app.changes {
		path:   c.path
		change: "other"
		message: (_#moved & {field: c.field, how: c.how, masked: c.masked, version: app.approved.version}).text
	}]

	fires: "other code": {
		approved: apps: [{uri: "ui://notes/view", contents: [{text: "sha256:a"}]}]
		live: apps: [{uri: "ui://notes/view", contents: [{text: "sha256:b"}]}]
		want: [{message: "contents modified since version 1"}]
	}
	quiet: "an app that is gone": {
		approved: apps: [{uri: "ui://notes/view"}]
		live: apps: []
	}
}
