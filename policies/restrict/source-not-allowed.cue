package restrict

import "mcppol.dev/rule"

if len(params.allowedPackages)+len(params.allowedURLs) > 0 {
	checks: "allowed-sources": rules: "source-not-allowed": rule.#Server & {
		severity:    "high"
		summary:     "A server is neither one of `allowedPackages` nor at one of `allowedURLs`."
		details:     "It goes by the package that is really fetched and the URL's real host, and needs nothing to be trusted or started. Once either list is set, a local program is not allowed either, and nor is a launch that names another registry or another command than the package's own. Files such as .npmrc are left to the lock."
		remedy:      "use a server on the list, or have this one added"
		beforeStart: true
		server:      _
		given:       server.launch.transport != ""
		when:        len(each) > 0

		let packages = (_#anyOf & {patterns: params.allowedPackages}).regex
		let origins = (_#anyOf & {patterns: params.allowedURLs}).regex
		each: [
			if server.launch.transport == "http" && server.launch.address.origin !~ origins {
				message: "is not at an allowed address"
				path:    "/launch/url"
			},
			if server.launch.transport == "stdio" && len(server.launch.packages) == 0 {
				message: "runs \(server.launch.command), which is no allowed package"
				path:    "/launch/command"
			},
			for p in server.launch.packages for fault in [
				if "\(p.ecosystem):\(p.name)" !~ packages {"is not an allowed package"},
				if p.registry != "" && p.ecosystem != "oci" {"is fetched from \(p.registry)"},
				if p.command != "" && p.command != p.name {"is used to start \(p.command)"},
				if p.unparsed != "" {"is started with \(p.unparsed), which mcppol cannot follow"},
			] {
				message: "\(p.ecosystem):\(p.name) \(fault)"
				path:    "/launch/args"
			},
		]

		let ours = {allowedPackages: ["npm:@acme/*", "pypi:wiki", "oci:registry.acme.example/*"], allowedURLs: ["https://*.acme.example"]}
		fires: "an alias": {params: ours, launch: {command: "npx", args: ["@acme/notes@npm:theirs@1.0.0"]}}
		fires: "another registry": {params: ours, launch: {command: "npx", args: ["--registry=https://theirs.example", "@acme/notes"]}}
		fires: "a second package": {params: ours, launch: {command: "uvx", args: ["--with", "theirs", "wiki"]}}
		fires: "another command": {params: ours, launch: {command: "npx", args: ["-p", "@acme/notes", "node", "theirs.js"]}}
		fires: "a variable, which could hold an alias": {params: ours, launch: {command: "npx", args: ["@acme/notes@${VERSION}"]}}
		fires: "a local program": {params: ours, launch: command: "./server"}
		fires: "our name as a user's": {params: ours, launch: url: "https://mcp.acme.example@theirs.example/mcp"}
		fires: "our name in a path": {params: ours, launch: url: "https://theirs.example/mcp.acme.example"}
		quiet: "our package": {params: ours, launch: {command: "npx", args: ["-y", "@acme/notes@1.2.0"]}}
		quiet: "our image": {params: ours, launch: {command: "docker", args: ["run", "-i", "registry.acme.example/search:2"]}}
		quiet: "our address": {params: ours, launch: url: "https://mcp.acme.example/notes"}
	}
}
