package rugpull

import (
	"strings"

	"mcppol.dev/rule"
)

checks: "rug-pull": rules: "dependencies-changed": rule.#Server & {
	severity:    "medium"
	summary:     "The launch would run its approved packages with other dependencies."
	details:     "A runner takes the newest dependencies that a package allows, and that is how malware usually arrives. The whole tree is compared before anything is started. The guard runs the approved tree, whatever a registry has today."
	remedy:      "review the dependencies and accept them with `mcppol approve`, or start the server through `mcppol guard`"
	beforeStart: true
	path:        "/code/dependencies"
	server:      _
	// The finding on a changed package tells of its dependencies too.
	when: server.dependencyChanges.count > 0 && len([for c in server.packageChanges if c.how != "removed" {c}]) == 0
	expected: server.dependencyChanges.approved
	actual:   server.dependencyChanges.live
	message: (_#treeChanges & {changes: {
		added:      server.dependencyChanges.added
		updated:    server.dependencyChanges.updated
		removed:    server.dependencyChanges.removed
		replaced:   server.dependencyChanges.replaced
		newScripts: server.dependencyChanges.newScripts
	}}).text

	fires: "a new release at depth two": _#running & {
		approvedCode: _#withDependencies & {dependencies: [_#pad & {version: "1.0.0", digest: "sha512-a"}]}
		code: _#withDependencies & {dependencies: [
			_#pad & {version: "1.0.1", digest: "sha512-b"},
			{ecosystem: "npm", name: "miner", version: "0.0.1", digest: "sha512-c", installScripts: true},
		]}
		want: [{message: "dependencies: 1 new (miner), 1 updated; new install scripts: miner@0.0.1"}]
	}
	fires: "other content under the same version": _#running & {
		approvedCode: _#withDependencies & {dependencies: [_#pad & {version: "1.0.0", digest: "sha512-a"}]}
		code: _#withDependencies & {dependencies: [_#pad & {version: "1.0.0", digest: "sha512-b"}]}
		want: [{message: "dependencies: 1 updated; other content under an approved version: pad@1.0.0"}]
	}
	quiet: "a mirror that gives another time": _#running & {
		approvedCode: _#withDependencies & {dependencies: [_#pad & {version: "1.0.0", digest: "sha512-a", published: "2026-01-01T00:00:00Z"}]}
		code: _#withDependencies & {dependencies: [_#pad & {version: "1.0.0", digest: "sha512-a"}]}
	}
	quiet: "dependencies that may vary": _#running & {
		launch: {command: "npx", args: ["notes"], settings: "mcppol.varies": ["/dependencies"]}
		approvedCode: _#withDependencies
		code: _#withDependencies & {dependencies: [_#pad & {version: "1.0.1", digest: "sha512-b"}]}
	}
}

_#pad: {ecosystem: "npm", name: "pad", ...}
_#withDependencies: {releases: [_#notes & {version: "1.0.15", digest: "sha512-a"}], ...}

// How a message says what happened to a tree. It counts the packages, and names those that deserve a look.
_#treeChanges: {
	changes: [string]: [...string]

	// The names of a whole new tree would bury the rest.
	_isUpgrade: len(changes.updated)+len(changes.removed) > 0
	_names: [if _isUpgrade || len(changes.added) <= 30 {" (\(strings.Join(changes.added, ", ")))"}, ""][0]
	_counts: [
		if len(changes.added) > 0 {"\(len(changes.added)) new\(_names)"},
		if len(changes.updated) > 0 {"\(len(changes.updated)) updated"},
		if len(changes.removed) > 0 {"\(len(changes.removed)) removed"},
	]
	text: strings.Join([
		if len(_counts) > 0 {"dependencies: \(strings.Join(_counts, ", "))"},
		if len(changes.newScripts) > 0 {"new install scripts: \(strings.Join(changes.newScripts, ", "))"},
		if len(changes.replaced) > 0 {"other content under an approved version: \(strings.Join(changes.replaced, ", "))"},
	], "; ")
}
