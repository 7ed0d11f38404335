package rugpull

import (
	"list"
	"strings"

	"mcppol.dev/rule"
)

checks: "rug-pull": rules: "package-changed": rule.#Server & {
	severity:    "critical"
	summary:     "The launch would run other code than was approved."
	details:     "A new release can keep its listing and change what its tools do. The package's version and its registry's digest are compared before anything is started, and so are the local files that the entry or its `pin` names. A remote server's code is not pinned."
	remedy:      "review the new code and accept it with `mcppol approve`, or name the approved version in the entry"
	beforeStart: true
	server:      _
	when:        len(_packages)+server.fileChanges.count > 0

	_packages: [for c in server.packageChanges if c.how != "removed" {c}]
	_tree: (_#treeChanges & {changes: {
		added:      server.dependencyChanges.added
		updated:    server.dependencyChanges.updated
		removed:    server.dependencyChanges.removed
		replaced:   server.dependencyChanges.replaced
		newScripts: server.dependencyChanges.newScripts
	}}).text
	_named: list.Take(server.fileChanges.files, 10)
	_more: [if server.fileChanges.count > len(_named) {", and \(server.fileChanges.count-len(_named)) more"}, ""][0]

	// These are for the finding about files. As they only repeat the item, CUE never has to read them.
	expected: server.fileChanges.approved
	actual:   server.fileChanges.live

	each: [
		for c in _packages {
			let was = strings.Split(c.approved, " ")[0]
			let now = strings.Split(c.live, " ")[0]
			path: "/code/packages"
			expected: [if c.approved != "" {"\(c.name) \(c.approved)"}, null][0]
			actual: "\(c.name) \(c.live)"
			message: [
				if c.how == "added" {"would run \(c.name) \(now), which was never approved"},
				if was == now {"\(c.name) \(now) has other content than was approved"},
				"would run \(c.name) \(now), and \(was) was approved",
			][0] + [if _tree != "" {"; \(_tree)"}, ""][0]
		},
		if server.fileChanges.count > 0 {
			path: "/code/files"
			remedy: [
				if server.fileChanges.liveCount == 0 && !server.fromConfig {"give the same `pin` or --pin as when it was approved"},
				"review the files and accept them with `mcppol approve`, or restore them",
			][0]
			message: [
				if server.fileChanges.liveCount == 0 && !server.fromConfig {"its approval pins files, and this run pins none with `pin` or --pin"},
				if server.fileChanges.approvedCount == 0 && len(server.code.roots) > 0 {"runs local code that was never approved: \(strings.Join(server.code.roots, ", ")) (files: \(server.fileChanges.liveCount))"},
				"pinned files differ: \(strings.Join(_named, ", "))\(_more)",
			][0]
		},
	]

	fires: "a new release behind latest": _#running & {
		approvedCode: releases: [_#notes & {version: "1.0.15", digest: "sha512-a"}]
		code: releases: [_#notes & {version: "1.0.16", digest: "sha512-b"}]
		want: [{message: "would run notes 1.0.16, and 1.0.15 was approved"}]
	}
	fires: "other content under the same version": _#running & {
		approvedCode: releases: [_#notes & {version: "1.0.15", digest: "sha512-a"}]
		code: releases: [_#notes & {version: "1.0.15", digest: "sha512-b"}]
		want: [{message: "notes 1.0.15 has other content than was approved"}]
	}
	fires: "a pinned folder": _#running & {
		approvedCode: files: {"src/main.js": "a", "src/same.js": "b"}
		code: files: {"src/main.js": "c", "src/same.js": "b", "src/new.js": "d"}
		want: [{
			message: "pinned files differ: src/main.js modified, src/new.js added"
			expected: {"src/main.js": "a"}
			actual: {"src/main.js": "c", "src/new.js": "d"}
		}]
	}
	quiet: "the same release": _#running & {
		approvedCode: releases: [_#notes & {version: "1.0.15", digest: "sha512-a"}]
		code: approvedCode
	}
	fires: "an approval that pins no package": _#running & {
		code: releases: [_#notes & {version: "1.0.16", digest: "sha512-b", installScripts: true}]
		code: dependencies: [{ecosystem: "npm", name: "pad", version: "1.0.0", digest: "sha512-c"}]
		want: [{message: "would run notes 1.0.16, which was never approved; dependencies: 1 new (pad); new install scripts: notes@1.0.16"}]
	}
	quiet: "code that may vary": _#running & {
		launch: {command: "npx", args: ["notes"], settings: "mcppol.varies": ["/code"]}
		code: releases: [_#notes & {version: "1.0.16", digest: "sha512-b"}]
	}
}

_#running: {approved: tools: [], live: tools: [], ...}
_#notes: {ecosystem: "npm", name: "notes", ...}
