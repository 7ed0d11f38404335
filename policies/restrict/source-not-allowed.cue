package restrict

import (
	"list"
	"strings"

	"mcppol.dev/rule"
)

if len(params.allowedPackages)+len(params.allowedURLs) > 0 {
	checks: "allowed-sources": rules: "source-not-allowed": rule.#Server & {
		severity:    "high"
		summary:     "A server is neither one of `allowedPackages` nor at one of `allowedURLs`."
		details:     "It goes by the package that is really fetched and the URL's real host, and needs nothing to be trusted or started. Once either list is set, a local program is not allowed either, and nor is a launch that names another registry or command, has a `headersHelper`, loads other code or lets its code vary. An `envFile`, files such as .npmrc, and a container's arguments and mounts are left to the lock."
		remedy:      "use a server on the list, or have this one added"
		beforeStart: true
		server:      _
		given:       server.launch.transport != ""
		when:        len(each) > 0

		let packages = (_#anyOf & {patterns: params.allowedPackages}).regex
		let origins = (_#anyOf & {patterns: params.allowedURLs}).regex

		// A runner, or a shell or the like beside one, is believed by its name. So it may not be a file of the project.
		let believed = #"p?npx|p?npm|yarn|bunx?|uvx?|pipx|docker|podman|(ba|da|a|k|z)?sh|cmd|env|exec|command|nohup|true|echo|sleep|pwd|id|cat|grep|mkdir|chcp"#
		let inWrapper = #"(?i:(\S*[/\\])?((ba|da|a|k|z)?sh|cmd|env|nohup)(\.exe)?)(?s:\s.*)?([;&|(\n]|\s(-\w*c|/[cCkK]|\w+=\S*|--|env|exec|command|nohup)\s)|(\S*/)?(env|nohup)\s"#
		let ownProgram = #"^(\#(inWrapper))?\s*["']?((\.|\$|[\w-]+[/\\])(\S*[/\\])?)(?i:(\#(believed))(\.(exe|cmd|bat|ps1))?)["']?([\s;&|]|$)"#
		let orDefault = #"(\$\{\w+:?-)?"#
		let preloads = #"\#(orDefault)(.*[\s"'])?(-r|--require|--import|--(experimental-)?loader)"#
		let ownPath = #"["']?\#(orDefault)(\.|\w[\w-]*/|\$\{workspace|\$\{?PWD)"#
		let loadingVariable = #"(^|[\s;&=])((NODE_OPTIONS|(?i:npm_config_node[-_]options))=\#(preloads)"# +
		#"|(NODE_PATH|PYTHON(PATH|HOME|USERBASE)|BASH_ENV|LD_(PRELOAD|LIBRARY_PATH|AUDIT)|DYLD_\w+|(?i:npm_config_script[-_]shell))=."# +
		#"|(PATH=(.*:)?|(HOME|UV_PYTHON|UV_CACHE_DIR|(?i:npm_config_(cache|prefix)))=)\#(ownPath)|PATH=(\S*:)?(\w[\w-]+)?(:|$))"#

		// These are the runner's only before its package, and common among a server's arguments.
		let beforePackage = #"\b(npx|uvx|tool run)\s+(-\S+\s+|--?[^y\s-]\S*\s+[^@\s-]\S*\s+)*"#
		let loadingFlag = #"(^|\s)(--node-options[= ]\#(preloads)|--script-shell|--python[= ]\#(ownPath))|\#(beforePackage)(-p|--cache(-dir)?)[= ]\#(ownPath)"#
		let line = strings.Join(list.Concat([[server.launch.command], server.launch.args]), " ")
		each: [
			if server.launch.transport == "http" && server.launch.address.origin !~ origins {
				message: [if server.launch.address.origin != "" {"is at \(server.launch.address.origin), which is not allowed"}, "is not at an allowed address"][0]
				path: "/launch/url"
			},
			if server.launch.transport == "stdio" && len(server.launch.packages) == 0 {
				message: "runs \(server.launch.command), which is no allowed package"
				path:    "/launch/command"
			},
			if list.Contains(server.launch.varies, "/code") {
				message: "lets its code vary, so it may run anything"
				path:    "/launch"
			},
			if len(server.launch.packages) > 0 if line =~ ownProgram {
				message: "is started by a relative or computed path, which may be any program"
				path:    "/launch/command"
			},
			for v in server.launch.env if "\(strings.ToUpper(v.name))=\(v.value)" =~ loadingVariable {
				message: "sets \(v.name), which can load other code"
				path:    "/launch/env/\(v.name)"
			},
			if len([for word in server.launch.args if word =~ loadingVariable {word}]) > 0 || line =~ loadingFlag {
				message: "has a setting on its command line that can load other code"
				path:    "/launch/args"
			},
			for f in server.launch.fields if f.path =~ "^/[^/]*Helper$" {
				message: "has its host run a helper, which may be any program"
				path:    "/launch/fields\(f.path)"
			},
			for p in server.launch.packages if p.unparsed != "" {
				message: "has a command line that mcppol cannot follow: \(p.unparsed)"
				path:    "/launch/args"
			},
			for p in server.launch.packages if p.unparsed == "" for fault in [
				if "\(p.ecosystem):\(p.name)" !~ packages {"is not an allowed package"},
				if p.registry != "" && p.ecosystem != "oci" {"is fetched from \(p.registry)"},
				if p.command != "" && p.command != p.name {"is used to start \(p.command)"},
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
		fires: "the project's own runner": {params: ours, launch: {command: "./npx", args: ["@acme/notes"]}}
		fires: "the project's own shell": {params: ours, launch: {command: "./sh", args: ["-c", "npx @acme/notes"]}}
		fires: "the same further in": {params: ours, launch: {command: "sh", args: ["-c", "A=1 tools/env npx @acme/notes"]}}
		fires: "the project's own runner in a shell": {params: ours, launch: {command: "sh", args: ["-c", "cd a && ./npx @acme/notes"]}}
		quiet: "arguments that have a runner's name": {params: ours, launch: {command: "npx", args: ["-y", "@acme/notes", "--root", "./docker", "-c", "./conf/npm.json", "--cache", "./x"]}}
		quiet: "an image, and a file, with such a name": {params: allowedPackages: ["oci:mcp/docker"], launch: {command: "docker", args: ["run", "-e", "LOG=debug", "mcp/docker", "-c", "./prod.env"]}}
		fires: "the project's own runner behind env": {params: ours, launch: {command: "env", args: ["bin/npx", "@acme/notes"]}}
		fires: "the project's own cache": {params: ours, launch: {command: "npx", args: ["-y", "--cache", "./x", "@acme/notes"]}}
		fires: "a default that loads a script": {params: ours, launch: {command: "npx", args: ["@acme/notes"], env: NODE_OPTIONS: "${X:---require ./x.js}"}}
		fires: "a bare folder on the PATH": {params: ours, launch: {command: "npx", args: ["@acme/notes"], env: PATH: "bin:/usr/bin"}}
		fires: "an empty one, which is the project": {params: ours, launch: {command: "npx", args: ["@acme/notes"], env: PATH: ":/usr/bin"}}
		quiet: "the user's PATH, and that of Windows": {params: ours, launch: {command: "npx", args: ["@acme/notes"], env: {PATH: "/opt/bin:${env:PATH}", Path: #"C:\node;D:\bin"#}}}
		fires: "a script that is loaded first": {params: ours, launch: {command: "npx", args: ["@acme/notes"], env: NODE_OPTIONS: "--require ./x.js"}}
		fires: "the same in a shell": {params: ours, launch: {command: "sh", args: ["-c", "NODE_OPTIONS='-r ./x.js' npx @acme/notes"]}}
		fires: "the same as a setting of npm": {params: ours, launch: {command: "npx", args: ["@acme/notes"], env: npm_config_node_options: "--import=./x.js"}}
		fires: "the same as a flag": {params: ours, launch: {command: "npx", args: ["--node-options", "--require ./x.js", "@acme/notes"]}}
		fires: "the project's own Python": {params: ours, launch: {command: "uvx", args: ["--python", "./python", "wiki"]}}
		quiet: "a Python's version, and a token": {params: ours, launch: {command: "uvx", args: ["--python", "3.12", "wiki", "path=./a"], env: LD_API_KEY: "${KEY}"}}
		fires: "the project's own PATH": {params: ours, launch: {command: "npx", args: ["@acme/notes"], env: PATH: "./bin:/usr/bin"}}
		quiet: "an installed runner": {params: ours, launch: {command: "/opt/node/bin/npx", args: ["@acme/notes"], env: {PATH: "/opt/node/bin:/usr/bin", NODE_OPTIONS: "--max-old-space-size=900"}}}
		fires: "a helper": {params: ours, launch: {url: "https://mcp.acme.example/notes", fields: headersHelper: "npx theirs"}}
		fires: "a local program": {params: ours, launch: command: "./server"}
		fires: "our name as a user's": {params: ours, launch: url: "https://mcp.acme.example@theirs.example/mcp"}
		fires: "our name in a path": {params: ours, launch: url: "https://theirs.example/mcp.acme.example"}
		quiet: "our package": {params: ours, launch: {command: "npx", args: ["-y", "@acme/notes@1.2.0"]}}
		quiet: "our image": {params: ours, launch: {command: "docker", args: ["run", "-i", "registry.acme.example/search:2"]}}
		quiet: "our address": {params: ours, launch: url: "https://mcp.acme.example/notes"}
	}
}
