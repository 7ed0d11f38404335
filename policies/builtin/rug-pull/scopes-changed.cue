package rugpull

import (
	"list"
	"strings"

	"mcppol.dev/rule"
)

checks: "rug-pull": rules: "scopes-changed": rule.#Server & {
	severity: "high"
	summary:  "A remote server was listed with other OAuth scopes than it was approved with, or without signing in."
	details:  "A listing can depend on the token's scopes. More scopes are more power, and fewer can hide tools from the comparison. The scopes of a token that is given in a header are not known."
	remedy:   "sign in, ask for the approved scopes with `oauth.scopes` or --oauth-scope, or review the change and approve again"
	path:     "/auth/scopes"
	server:   _
	given:    server.lock.auth.issuer != ""
	when:     _anonymous || server.auth.issuer == server.lock.auth.issuer && _scopesKnown && _now != _was

	// A server that lets strangers in may keep from them the very tools that changed.
	_ownTokens: [for h in server.launch.headers if strings.ToLower(h.name) == "authorization" {h.name}]
	_anonymous: server.auth.known && !server.auth.demanded && server.auth.issuer == "" && len(_ownTokens) == 0

	// A token may have no scopes at all. But those of a token in a header are not known, and a server that was not listed took none.
	_scopesKnown: _now != "" || server.live.present && len(_ownTokens) == 0

	// An issuer need not say what it granted, if that is what was asked for.
	_written: [
		[if len(server.lock.auth.grantedScopes) > 0 {server.lock.auth.grantedScopes}, server.lock.auth.requestedScopes][0],
		[if len(server.auth.grantedScopes) > 0 {server.auth.grantedScopes}, server.auth.requestedScopes][0],
	]
	// Some put commas between them, in any order.
	_sets: [for scopes in _written {strings.Join(list.SortStrings(strings.Fields(strings.Replace(strings.Join(scopes, " "), ",", " ", -1))), " ")}]
	_was: _sets[0]
	_now: _sets[1]

	message: [if _anonymous {"was listed without signing in, unlike when it was approved"}, "was listed with other scopes than were approved"][0]
	expected: _was
	actual:   _now

	fires: "one more scope": {
		approved: tools: []
		live: tools: []
		approvedAuth: {demanded: true, issuer: "https://login.example", granted: ["read"]}
		auth: {demanded: true, issuer: "https://login.example", granted: ["admin", "read"]}
		want: [{expected: "read", actual: "admin read"}]
	}
	fires: "a token without scopes": {
		approved: tools: []
		live: tools: []
		approvedAuth: {demanded: true, issuer: "https://login.example", granted: ["read"]}
		auth: {demanded: true, issuer: "https://login.example"}
	}
	fires: "no sign-in, at a server that does not insist": {
		approved: tools: [{name: "read"}, {name: "delete"}]
		live: tools: [{name: "read"}]
		approvedAuth: {demanded: false, issuer: "https://login.example", granted: ["admin"]}
		auth: demanded: false
		want: [{message: "was listed without signing in, unlike when it was approved"}]
	}
	quiet: "a token of the entry's own": {
		approved: tools: []
		live: tools: []
		launch: {url: "https://notes.example", headers: Authorization: "Bearer ${TOKEN}"}
		approvedAuth: {demanded: false, issuer: "https://login.example", granted: ["admin"]}
		auth: {demanded: true, issuer: "https://login.example"}
	}
	quiet: "commas, in another order": {
		approved: tools: []
		live: tools: []
		approvedAuth: {demanded: true, issuer: "https://login.example", granted: ["b,a"]}
		auth: {demanded: true, issuer: "https://login.example", granted: ["a", "b"]}
	}
	quiet: "the same scopes": {
		approved: tools: []
		live: tools: []
		approvedAuth: {demanded: true, issuer: "https://login.example", granted: ["read"]}
		auth: approvedAuth
	}
}
