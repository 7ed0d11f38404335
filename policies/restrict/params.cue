// Package restrict has the commonest wishes of an organisation. Each rule exists only while its parameter is set.
package restrict

import (
	"list"
	"regexp"
	"strings"

	"mcppol.dev/rule"
)

// In every list, * stands for any text.
params: {
	allowedPackages: [...=~#"^(npm:@?[^@]+|pypi:[a-z0-9*-]+|oci:[^@]+)$"# |
		error("write npm:@acme/*, pypi:acme-wiki or oci:registry.acme.example/*, with no version, and a Python name in lower case with dashes")]
	allowedURLs: [...=~"^https?://[^/?#A-Z]+$" |
		error("write an origin such as https://*.acme.example, in lower case, with any port but the default and with no path")]
	deniedVersions: [...=~#"^((npm:@?[^@]+|pypi:[a-z0-9*-]+)@[0-9*][\w.+!*-]*|oci:.+@.+)$"# & !~#"@[^@]*\.[xX](\.|$)|^npm:.*@\d+(\.\d+)?$"# |
		error("write an exact version or a *, and no range, as in npm:chalk@5.6.1 or pypi:acme-wiki@2.*, with a Python name in lower case with dashes")]
	deniedTools: [...=~#"^[^\s?^$,|+\\(\[{]+$"# & !~#"^mcp__|[_-]\.\*"# |
		error("write one name as the server gives it, such as delete_*, with no wildcard but *, and without a prefix of the host")]
	minReleaseAgeDays: *0 | int & >0
}

// _#anyOf makes one regular expression of a list of patterns. That of an empty list matches nothing.
_#anyOf: {
	patterns: [...string]
	_each: [for pattern in patterns {strings.Replace(regexp.QuoteMeta(pattern), #"\*"#, ".*", -1)}]
	regex: [if len(patterns) > 0 {"(?s)^(\(strings.Join(_each, "|")))$"}, "a^"][0]
}

// _#codeVaries keeps a server whose code is only chosen as it starts from passing for one that has none.
_#codeVaries: rule.#Server & {
	server:      _
	beforeStart: true
	when:        list.Contains(server.launch.varies, "/code")
	message:     "its entry lets its code vary, so its releases cannot be checked"
}

enforce: configurable: [for name, _ in params {name}]
