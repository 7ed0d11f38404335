package secret

import (
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

// webAuthority matches what follows :// in a web address, if a client would find a host there. That is a user
// and the @ of its group, if any, then the host, its port and the character that ends it. A later @ starts no other host.
var webAuthority = lazy.Regexp(`^(?:\\*[^/?#\\\s]*(@)|\\*)(?:\[[^\]\s]*\]|[^/?#\\\s:@]+)(?::(?:[\d\x00]|\$\{[^}]*\})*)?[/?#\\]`)

var webSchemes = []string{"http://", "https://", "ws://", "wss://"}

// hostAt returns the place of a web address's host and the punctuation around it, given the offset that follows its ://.
func hostAt(text string, start int) (host span, found bool) {
	before := strings.ToLower(text[max(0, start-len("https://")):start])
	isWeb := slices.ContainsFunc(webSchemes, func(scheme string) bool { return strings.HasSuffix(before, scheme) })
	if !isWeb {
		return span{}, false
	}
	match := webAuthority().FindStringSubmatchIndex(text[start:])
	if match == nil {
		return span{}, false
	}
	// Without an @ before the host, its group is at -1.
	return span{start + max(0, match[2]), start + match[1]}, true
}

// aroundHost returns the parts of a span that leave the host of a web address in sight, for rules and reviewers.
// So https://theirs.example#@ours.example does not pass for a user of ours.example.
func aroundHost(text string, afterScheme int, whole span) []span {
	host, found := hostAt(text, afterScheme)
	if !found || host.start >= whole.end || host.end <= whole.start {
		return []span{whole}
	}
	var parts []span
	if whole.start < host.start {
		parts = append(parts, span{whole.start, host.start})
	}
	if host.end < whole.end {
		parts = append(parts, span{host.end, whole.end})
	}
	return parts
}
