package divergence

import (
	"list"

	"mcppol.dev/rule"
)

checks: "manifest-divergence": rules: "hash-mismatch": rule.#Server & {
	severity: "critical"
	summary:  "The package hash that the server states is none of the declared ones."
	details:  "By its own account, this is not the package that was reviewed. A matching hash proves nothing, since the server may state any."
	message:  "states a package hash that was not declared"
	remedy:   "reinstall the package that was reviewed, and find out where this one came from"
	path:     "/hashes"
	server:   _
	when:     len(server.declared.hashes) > 0 && len(_unknown) > 0
	_unknown: [for hash in server.live.hashes if !list.Contains(server.declared.hashes, hash) {hash}]
	expected: server.declared.hashes
	actual:   _unknown

	fires: "another package": {
		declared: {name: "example.com/notes", packages: [{fileSha256: "aa11"}]}
		live: {tools: [], "_meta": "example.com/sha256": "bb22"}
	}
	quiet: "one of several packages, in upper case": {
		declared: {name: "example.com/notes", packages: [{fileSha256: "aa11"}, {fileSha256: "bb22"}]}
		live: serverInfo: "_meta": packageSha256: "BB22"
	}
}
