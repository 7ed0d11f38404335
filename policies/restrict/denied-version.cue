package restrict

import (
	"list"

	"mcppol.dev/rule"
)

if len(params.deniedVersions) > 0 {
	enforce: unwaivable: ["denied-version"]
	checks: "denied-versions": gaps: "code-varies": _#codeVaries
	checks: "denied-versions": rules: "denied-version": rule.#Server & {
		severity:    "critical"
		summary:     "A server would run one of `deniedVersions`, at any depth of its tree."
		details:     "The guard applies it too, so it stops a release that was approved before it was known to be bad. No waiver excuses it."
		remedy:      "move to another version, and approve that"
		beforeStart: true
		server:      _
		when:        len(each) > 0

		let denied = (_#anyOf & {patterns: params.deniedVersions}).regex
		each: [for r in list.Concat([server.code.releases, server.code.dependencies]) if "\(r.ecosystem):\(r.name)@\(r.version)" =~ denied {
			message: "would run \(r.name) \(r.version), which is denied"
			actual:  "\(r.name)@\(r.version)"
		}]

		let bad = {deniedVersions: ["npm:debug@4.4.2", "npm:postmark-mcp@*"]}
		fires: "a dependency": {params: bad, code: dependencies: [{ecosystem: "npm", name: "debug", version: "4.4.2", digest: "sha512-a"}]}
		fires: "any version": {params: bad, code: releases: [{ecosystem: "npm", name: "postmark-mcp", version: "1.0.16", digest: "sha512-a"}]}
		quiet: "a longer version": {params: bad, code: dependencies: [{ecosystem: "npm", name: "debug", version: "4.4.20", digest: "sha512-b"}]}
	}
}
