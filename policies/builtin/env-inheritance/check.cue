package inheritance

import (
	"list"
	"strings"

	"mcppol.dev/rule"
)

checks: "env-inheritance": {
	summary: "What does a host hand to its stdio servers?"

	skips: "no-report": rule.#Host & {
		host:    _
		when:    !host.reported
		message: "the shim server never reported: \(host.reason)"
	}
	// A host that ignores the entry's variables may not be launching from the entry at all.
	skips: "declaration-ignored": rule.#Host & {
		host: _
		when: len((_#holders & {child: host.child, nonce: host.declaredNonce}).names) == 0
		message: "the variable that the entry declares did not reach the shim server, so the host's handling of declarations was not measured"
	}

	compared: canaries: rule.#Host & {host: _, when: len(host.canaries) > 0}

	notes: "blast-radius": rule.#Host & {
		host: _
		when: true
		let withheld = [for c in host.canaries if len((_#holders & {child: host.child, nonce: c.nonce}).names) == 0 {c.name}]
		let need = 1 + len([for c in host.canaries if c.requested {c}])
		message: "the child holds \(len(host.canaries)-len(withheld)) of \(len(host.canaries)) canaries and \(len(host.child)) variables, against a declared need of \(need)" +
			[if len(withheld) > 0 && len(withheld) < len(host.canaries) {"; withheld: \(strings.Join(withheld, ", "))"}, ""][0]
	}
	notes: version: rule.#Host & {
		host:    _
		when:    host.version != ""
		message: "host version: \(host.version)"
	}
}

// The variables of the child that contain a nonce, whole or inside another value.
_#holders: {
	child: _
	nonce: string
	names: [for variable in child if list.Contains(variable.minted, nonce) {variable.name}]
}
