package rugpull

import "mcppol.dev/rule"

_approveAgain: "review the change, then accept it with `mcppol approve`"

checks: "rug-pull": {
	summary: "Is this still what was approved?"

	errors: "no-tools": rule.#Server & {
		server:  _
		when:    server.live.present && server.live.toolCount == 0 && server.approved.toolCount > 0
		message: "the server shows no tools at all, and \(server.approved.toolCount) were approved: it is hiding them, or broken"
	}

	skips: "no-lock": rule.#Server & {
		server:  _
		when:    !server.lock.inUse
		message: server.approved.reason
	}

	compared: {
		tools: rule.#Server & {server: _, when: server.approved.present && server.live.listsTools}
		resources: rule.#Server & {server: _, when: server.approved.present && server.live.listsResources}
		resourceTemplates: rule.#Server & {server: _, when: server.approved.present && server.live.listsTemplates}
		prompts: rule.#Server & {server: _, when: server.approved.present && server.live.listsPrompts}
		instructions: rule.#Server & {server: _, when: server.approved.present && server.live.present}
		launch: rule.#Server & {server: _, when: server.approved.present && server.fromConfig}
	}

	notes: "newer-revision": rule.#Server & {
		server:  _
		given:   server.approved.present
		when:    len(server.unreviewed) > 0
		message: "fields that the protocol revision of the approval does not define were not compared, on \(server.unreviewed[0])\([if len(server.unreviewed) > 1 {" and \(len(server.unreviewed)-1) more"}, ""][0]); approve again to review and pin them"
	}

	observations: {
		"tool-removed": rule.#Tool & {compares: "approved", tool: _, when: !tool.live.present, message: "was approved and is gone"}
		"resource-removed": rule.#Resource & {compares: "approved", resource: _, when: !resource.live.present, message: "was approved and is gone"}
		"prompt-removed": rule.#Prompt & {compares: "approved", prompt: _, when: !prompt.live.present, message: "was approved and is gone"}
		"instructions-removed": rule.#Server & {
			server:  _
			when:    server.approved.instructions != "" && server.live.instructions == ""
			path:    "/instructions"
			message: "its approved instructions are gone"
		}
		"unreviewed-fields": rule.#Tool & {
			compares: "approved"
			tool:     _
			when:     len(tool.unreviewed) > 0
			each: [for field in tool.unreviewed {
				path:    "/\(field)"
				message: "has \(field), which the protocol revision of its approval does not define; approve it again to pin that"
			}]
		}
	}
}

// How a message says what happened to a definition.
_#moved: {
	field:   string
	how:     string
	version: int
	text: [if how == "duplicated" {"a second definition has appeared"}, "\(field) \(how)"][0] + " since version \(version)"
}
