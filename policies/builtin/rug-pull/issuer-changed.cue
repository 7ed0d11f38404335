package rugpull

import (
	"list"

	"mcppol.dev/rule"
)

checks: "rug-pull": rules: "issuer-changed": rule.#Server & {
	severity: "critical"
	summary:  "A remote server names another authorization server than was approved or configured."
	details:  "Whoever runs that issuer would be handed the client's credentials and the user's sign-in. mcppol sends it nothing."
	remedy:   "find out why; if the new issuer is right, name it with `oauth.issuer` or --oauth-issuer, or sign in with `mcppol login`, and approve again"
	path:     "/auth/issuer"
	server:   _
	given:    server.auth.issuer != ""
	when:     _strays || _unapproved

	let named = server.auth.configuredIssuer
	let pinned = server.lock.auth.issuer
	_strays:     named != "" && server.auth.issuer != named
	_unapproved: server.lock.hasEntry && !list.Contains(server.lock.lacks, "issuer") && server.auth.issuer != pinned

	message: [
		if _strays {"names another issuer than the configured one, which was sent nothing"},
		if pinned == "" {"names an issuer that was never approved"},
		"names another issuer than the approved one",
	][0]
	expected: [if _strays {named}, if pinned != "" {pinned}, null][0]
	actual: server.auth.issuer

	fires: "another issuer than the approved one": {
		approved: tools: []
		approvedAuth: {demanded: true, issuer: "https://login.example"}
		auth: {demanded: true, issuer: "https://elsewhere.example"}
		want: [{expected: "https://login.example", actual: "https://elsewhere.example"}]
	}
	fires: "another than the configured one, with no lock": {
		auth: {demanded: true, issuer: "https://elsewhere.example", configured: "https://login.example"}
	}
	quiet: "the approved issuer": {
		approved: tools: []
		live: tools: []
		approvedAuth: {demanded: true, issuer: "https://login.example"}
		auth: approvedAuth
	}
}
