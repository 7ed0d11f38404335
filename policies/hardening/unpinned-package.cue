package hardening

import (
	"list"
	"strings"

	"mcppol.dev/rule"
)

checks: hardening: rules: "unpinned-package": rule.#Server & {
	severity: "medium"
	summary:  "A runner such as npx, uvx or docker is told to run a package without an exact version."
	details:  "Each start may fetch and run a new release. Only a digest pins an image. A command line that is not understood never counts as pinned. An exact version does not hold a host to the package's approved dependencies. The guard does, so a guarded entry needs none."
	remedy:   "name one release, as in package@1.2.3 or image@sha256:DIGEST"
	path:     "/launch/args"
	server:   _
	when:     len(_unpinned) > 0 && !_isHeld

	// The guard starts the approved release, whatever the entry asks for.
	_isHeld: server.launch.guarded && !list.Contains(server.launch.varies, "/code")

	// A local folder has no releases.
	_unpinned: [for p in server.launch.packages if !p.pinned && (p.unparsed != "" || p.name !~ "^file:") {p}]
	_unparsed: [for p in _unpinned if p.unparsed != "" {p.unparsed}]
	_written: [for p in _unpinned {p.name + [if p.version == "" || p.version =~ "^[<>=~!]" && p.ecosystem == "pypi" {""}, if p.ecosystem == "oci" {":"}, "@"][0] + p.version}]
	message: [
		if len(_unparsed) > 0 {"cannot be shown to run an exact version: \(_unparsed[0])"},
		"runs \(strings.Join(_written, ", ")) without an exact version",
	][0]

	fires: "no version": {
		launch: {command: "npx", args: ["-y", "@scope/notes", "/srv"]}
		want: [{message: "runs @scope/notes without an exact version"}]
	}
	fires: "a tag, behind cmd": {
		launch: {command: "cmd", args: ["/c", "npx", "notes@latest"]}
		want: [{message: "runs notes@latest without an exact version"}]
	}
	fires: "a shell's command line": launch: {command: "sh", args: ["-c", "npx -y notes"]}
	fires: "a range": launch: {command: "uvx", args: ["--from", "notes>=1.2", "notes"]}
	fires: "an option with a value": launch: {command: "uvx", args: ["--directory", "/srv", "notes"]}
	fires: "an image's tag": launch: {command: "docker", args: ["run", "-i", "--rm", "mcp/notes:1.2"]}
	fires: "an option that is not known": launch: {command: "npx", args: ["--frobnicate", "x", "notes@1.2.3"]}
	quiet: "an exact version": launch: {command: "npx", args: ["-y", "@scope/notes@1.2.3", "-p", "docs"]}
	quiet: "an exact Python version": launch: {command: "uvx", args: ["--python", "3.12", "--from", "notes==1.2", "serve"]}
	quiet: "the same, with @": launch: {command: "uvx", args: ["notes@1.2"]}
	quiet: "a guarded entry": {launch: {command: "npx", args: ["notes"]}, guarded: true}
	quiet: "a local folder": launch: {command: "npx", args: ["./tools/notes"]}
}
