package hardening

import (
	"list"
	"regexp"
	"strings"

	"mcppol.dev/rule"
)

checks: hardening: rules: "unpinned-package": rule.#Server & {
	severity: "medium"
	summary:  "npx or uvx is told to run a package without an exact version."
	details:  "Each start may fetch and run a new release. An exact version does not pin the package's own dependencies."
	message:  "runs \(strings.Join(_unpinned, ", ")) without an exact version"
	remedy:   "name one release, as in package@1.2.3"
	path:     "/launch/args"
	server:   _
	when:     len(_unpinned) > 0

	// The runner may follow a wrapper, as in `cmd /c npx` or `sh -c "npx notes"`.
	let words = strings.Fields(strings.Join(list.Concat([[server.launch.command], server.launch.args]), " "))
	let runners = [for i, word in words if word =~ #"(?i)(^|[/\\])(npx|uvx|bunx|pnpx)(\.cmd|\.exe)?$"# {i}]
	let rest = [if len(runners) > 0 for i, word in words if i > runners[0] {text: word, after: words[i-1]}]
	let operands = [for i, word in rest if word.text !~ "^-" && word.after !~ "^(-p|--package|--from|--with|--python|--registry|--cache|--index|--index-url|--default-index)$" {i}]
	let options = [for i, word in rest if i < list.Concat([operands, [len(rest)]])[0] {word}]
	let named = [
		for word in options if word.text =~ "^--(package|from)=" {regexp.ReplaceAll("^--[a-z]+=", word.text, "")},
		for word in options if word.after =~ "^(--package|--from)$" || word.after == "-p" && word.text !~ #"^[\d.]+$"# {word.text},
	]
	let packages = [if len(named) > 0 {named}, [for n, i in operands if n == 0 {rest[i].text}]][0]
	_unpinned: [for p in packages if p !~ #"(.@v?\d+\.\d+\.\d+[\w.+-]*|==\d[\w.+!-]*|[@#][0-9a-f]{40})$|^[./]"# {p}]

	fires: "no version": launch: {command: "npx", args: ["-y", "@scope/notes", "/srv"]}
	fires: "a tag, behind cmd": launch: {command: "cmd", args: ["/c", "npx", "notes@latest"]}
	fires: "a shell's command line": launch: {command: "sh", args: ["-c", "npx -y notes"]}
	fires: "a range": launch: {command: "uvx", args: ["--from", "notes>=1.2", "notes"]}
	quiet: "an exact version": {launch: {command: "npx", args: ["-y", "@scope/notes@1.2.3", "-p", "docs"]}, live: tools: []}
	quiet: "an exact Python version": {launch: {command: "uvx", args: ["--python", "3.12", "--from", "notes==1.2", "serve"]}, live: tools: []}
}
