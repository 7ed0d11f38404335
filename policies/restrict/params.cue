// Package restrict has the commonest wishes of an organisation. Each rule exists only while its parameter is set.
package restrict

import (
	"regexp"
	"strings"
)

// In every list, * stands for any text.
params: {
	// Such as "npm:@acme/*", "pypi:acme-wiki" or "oci:registry.acme.example/*".
	allowedPackages: [...=~"^(npm|pypi|oci):."]
	// Origins, such as "https://mcp.acme.example" or "https://*.acme.example".
	allowedURLs: [...=~"^https?://[^/?#]+$"]
	// Such as "npm:chalk@5.6.1" or "npm:postmark-mcp@*".
	deniedVersions: [...=~"^(npm|pypi|oci):.+@."]
	// Such as "delete_*".
	deniedTools: [...=~"."]
	minReleaseAgeDays: *0 | int & >0
}

// _#anyOf makes one regular expression of a list of patterns. That of an empty list matches nothing.
_#anyOf: {
	patterns: [...string]
	_each: [for pattern in patterns {strings.Replace(regexp.QuoteMeta(pattern), #"\*"#, ".*", -1)}]
	regex: [if len(patterns) > 0 {"(?s)^(\(strings.Join(_each, "|")))$"}, "a^"][0]
}

enforce: configurable: [for name, _ in params {name}]
