package rugpull

import (
	"list"
	"strings"

	"mcppol.dev/rule"
)

_approveAgain: "review the change, then accept it with `mcppol approve`"

checks: "rug-pull": {
	summary: "Is this still what was approved?"

	errors: "no-tools": rule.#Server & {
		server:  _
		when:    server.live.present && server.live.toolCount == 0 && server.approved.toolCount > 0
		message: "the server shows no tools at all, and \(server.approved.toolCount) were approved: it is hiding them, or broken"
	}
	errors: "package-unresolved": rule.#Server & {
		beforeStart: true
		server:      _
		given:       server.code.unresolved != ""
		when:        server.lock.hasEntry && !list.Contains(server.launch.varies, "/code")
		message:     "its code cannot be pinned: \(server.code.unresolved); if a registry failed, try again, and if it is meant to run unpinned, give its entry in a config `varies: [\"/code\"]`"
	}

	// Another issuer than the configured one is a finding even where nothing is approved.
	skips: "no-lock": rule.#Server & {
		server:  _
		_strays: server.auth.issuer != "" && server.auth.configuredIssuer != "" && server.auth.issuer != server.auth.configuredIssuer
		when:    !server.lock.inUse && !_strays
		message: server.approved.reason
	}

	compared: {
		tools: rule.#Server & {server: _, when: server.approved.present && server.live.listsTools}
		resources: rule.#Server & {server: _, when: server.approved.present && server.live.listsResources}
		resourceTemplates: rule.#Server & {server: _, when: server.approved.present && server.live.listsTemplates}
		prompts: rule.#Server & {server: _, when: server.approved.present && server.live.listsPrompts}
		skills: rule.#Server & {server: _, when: server.approved.present && !list.Contains(server.lock.lacks, "skills") && server.live.skillCount+server.approved.skillCount > 0}
		instructions: rule.#Server & {server: _, when: server.approved.present && server.live.present}
		launch: rule.#Server & {server: _, when: server.approved.present && server.fromConfig}
		"package": rule.#Server & {
			server: _
			given:  server.code.known && !server.code.filesOnly && server.code.unresolved == "" && server.code.uncertain == ""
			// Pinned files do not make up for a package that is not pinned.
			_pinsFilesAlone: server.lock.code.fileCount > 0 && server.code.fileCount > 0 && len(server.code.releases) == 0
			when:            len(server.lock.code.releases) > 0 || _pinsFilesAlone
		}
		dependencies: rule.#Server & {
			server: _
			given:  server.code.known && !server.code.filesOnly && server.code.unresolved == "" && server.code.uncertain == ""
			when:   len(server.lock.code.dependencies) > 0 && !server.codeUnrecorded
		}
		issuer: rule.#Server & {server: _, when: server.lock.auth.issuer != "" && server.auth.issuer != ""}
	}

	gaps: "lock-missing": rule.#Server & {
		beforeStart: true
		server:      _
		when:        server.lock.required && !server.lock.inUse
		message:     "there is no lock; `mcppol approve` writes one, and `lock: false` in mcppol.cue does without"
	}
	gaps: "list-failed": rule.#Server & {
		server:  _
		when:    len(server.failedLists) > 0
		message: "what was approved cannot be compared, as \(strings.Join(server.failedLists, "; "))"
	}
	gaps: "settings-unrecorded": rule.#Server & {
		beforeStart: true
		server:      _
		when:        server.fromConfig && server.settingsUnrecorded
		message:     "its approval is from a release that did not record the settings outside its entry, such as passEnv; renew it with `mcppol approve`"
	}
	gaps: "extras-unrecorded": rule.#Server & {
		server:  _
		when:    server.extrasUnrecorded
		message: "its approval, or its facts, are from a release that did not record apps, or what else a handshake and a list say; renew it with `mcppol approve`"
	}
	gaps: "approval-incomplete": rule.#Server & {
		server: _
		when:   len(_lacks) > 0
		// Only a config's entry is held to its approved launch.
		_lacks: [for record in server.lock.lacks if record != "outerSettings" && record != "extras" && (record != "fields" || server.fromConfig) && (record != "tree" || server.codeUnrecorded) {_words[record]}]
		_words: {
			fields:     "the entry's other fields and settings"
			masked:     "masked values"
			code:       "the code"
			serverInfo: "serverInfo"
			skills:     "skills"
			issuer:     "the issuer"
			tree:       "the dependencies and local files"
		}
		message: "its approval is from a release that did not record \(strings.Join(_lacks, ", ")); renew it with `mcppol approve`"
	}
	gaps: "facts-incomplete": rule.#Server & {
		server:  _
		when:    server.codeUnrecorded && !list.Contains(server.lock.lacks, "tree")
		message: "its facts are from a release that did not record the dependencies and local files; collect them again"
	}
	gaps: "runner-unknown": rule.#Server & {
		server:  _
		when:    server.lock.hasEntry && server.code.uncertain != ""
		message: "\(server.code.uncertain), so a host that starts it unguarded may run other code; use npx or uvx, or name an exact version and let /dependencies vary"
	}
	notes: varies: rule.#Server & {
		server:  _
		when:    server.lock.hasEntry && len(server.launch.varies) > 0
		message: "its entry lets this vary, so it is not pinned: \(strings.Join(server.launch.varies, ", "))"
	}
	notes: "code-not-compared": rule.#Server & {
		server:  _
		given:   !server.code.known && server.live.present
		when:    len(server.lock.code.releases)+server.lock.code.fileCount > 0
		message: "its approval pins its code, which this run did not look at"
	}
	notes: "sandbox-opened": rule.#Server & {
		server: _
		given:  server.sandbox != ""
		when:   len(_paths) > 0
		_paths: [for s in server.launch.settings if strings.HasPrefix(s.path, "/mcppol.allow/") {"\(strings.Split(s.path, "/")[2]) \(s.value)"}]
		message: "inside the sandbox, its config also lets it \(strings.Join(_paths, ", "))"
	}
	notes: unanswered: rule.#Server & {
		server:  _
		when:    len(server.live.unanswered) > 0
		message: "the server neither advertises nor answers \(strings.Join(server.live.unanswered, ", "))"
	}

	observations: {
		"tool-removed": rule.#Tool & {compares: "approved", tool: _, when: !tool.live.present, message: "was approved and is gone"}
		"resource-removed": rule.#Resource & {compares: "approved", resource: _, when: !resource.live.present, message: "was approved and is gone"}
		"prompt-removed": rule.#Prompt & {compares: "approved", prompt: _, when: !prompt.live.present, message: "was approved and is gone"}
		"skill-removed": rule.#Skill & {compares: "approved", skill: _, when: !skill.live.present && skill.server.live.listsSkills, message: "was approved and is gone"}
		"unreviewed-fields": rule.#Tool & {
			compares: "approved"
			tool:     _
			when:     len(tool.unreviewed) > 0
			each: [for field in tool.unreviewed {
				path:    "/\(field)"
				message: "has \(field), which only states MCP's default, and which the protocol revision of its approval does not define"
			}]
		}
		"package-unpinned": rule.#Server & {
			server: _
			when:   len(each) > 0
			each: [for c in server.packageChanges if c.how == "removed" {
				path:     "/code/packages"
				expected: "\(c.name) \(c.approved)"
				actual:   null
				message:  "no longer has the pinned package \(c.name)"
			}]
		}
	}
}

// How a message says what happened to a definition.
_#moved: {
	field:   string
	how:     string
	masked:  bool
	version: int
	text: [
		if how == "duplicated" {"a second definition has appeared"},
		if masked && field == "" {"a masked value \(how)"},
		if masked {"the masked value of \(field) \(how)"},
		"\(field) \(how)",
	][0] + " since version \(version)"
}
