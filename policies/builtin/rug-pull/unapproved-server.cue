package rugpull

import "mcppol.dev/rule"

checks: "rug-pull": rules: "unapproved-server": rule.#Server & {
	severity:    "high"
	summary:     "A lock is in use and has no entry for this server."
	details:     "Without this rule, renaming a server would get it past the lock. A config's server is not started unless the finding is waived, and its id holds for one launch."
	message:     "is not in the lock"
	remedy:      "review the server, then accept it with `mcppol approve`"
	beforeStart: true
	path:        "/launch"
	server:      _
	when:        server.lock.inUse && !server.lock.hasEntry

	fires: "a server that nobody approved": {
		locked: true
		live: tools: []
	}
	quiet: "an approved server": {
		approved: tools: []
		live: tools: []
	}
}
