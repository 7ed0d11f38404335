package local

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

// followShell adds what a shell's script starts.
func (f *Finder) followShell(path string, p place) {
	text := read(path)
	f.noteFetches(text, filepath.Base(path), Found{Path: p.dir, IsFixed: p.isFixed})
	f.addNamedScripts(path, p)

	// A script computes much that cannot be followed, and does more than start a server. So neither its doubts nor its data files count.
	fetching, data := slices.Clone(f.Fetching), maps.Clone(f.data)
	f.addLine([]string{"sh", "-c", withKnownValues(text)}, place{dir: p.dir, isFixed: p.isFixed, script: filepath.Dir(path)})
	f.Fetching, f.data = fetching, data
}

// addNamedScripts adds each that a file names, from where that runs or where it stands.
func (f *Finder) addNamedScripts(path string, p place) {
	for _, found := range shellScript().FindAllStringSubmatch(read(path), -1) {
		for _, folder := range []string{p.dir, filepath.Dir(path)} {
			if named := filepath.Join(folder, found[1]); folder != "" && languageOf(named) != nil && isFile(named) {
				f.addScript(named, p)
			}
		}
	}
}

var (
	// shellScript finds a script's path, less a variable or a command that gives its folder.
	shellScript = lazy.Regexp(`(?:\$\w+/|[)}]"?/)?([\w./-]+\.\w+)`)

	// These are the usual ways in which a script finds its own folder.
	findsOwnFolder = lazy.Regexp(`\$\( ?dirname (-- )?"?(\$\((realpath|readlink -f) )?"?\$(0|\{0\}|\{?BASH_SOURCE(\[0\])?(:-\$0)?\}?)"?(\)" ?)?\)|\$\{(0|BASH_SOURCE(\[0\])?)%/\*\}`)
	enteredPath    = lazy.Regexp(`\$\( ?cd (?:-- |-P )?([^&;>()]+?)(?: *&?>[^;]*?)? *(?:&&|;) *pwd(?: -P)? ?\)`)
	assignment     = lazy.Regexp(`^\s*(?:export |readonly |local )?(\w+)=("[^\x60()]*"|[^\s\x60();]+)\s*$`)
	shellDefault   = lazy.Regexp(`\$\{\w+:?[-=]([^{}]*)\}`)
	variable       = lazy.Regexp(`\$\{\w+\}|\$\w+`)
)

// withKnownValues fills in a script's own folder, the variables that it sets plainly, and the defaults of others.
func withKnownValues(script string) string {
	const longest = 4096
	values := map[string]string{}
	var filled strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(script, "\r\n", "\n")) {
		line = shellDefault().ReplaceAllString(findsOwnFolder().ReplaceAllLiteralString(line, ownFolderMark), "$1")
		line = variable().ReplaceAllStringFunc(line, func(reference string) string {
			if value, isKnown := values[strings.Trim(reference, "${}")]; isKnown {
				return value
			}
			return reference
		})
		line = enteredPath().ReplaceAllStringFunc(line, func(command string) string {
			return strings.ReplaceAll(enteredPath().FindStringSubmatch(command)[1], `"`, "")
		})
		if set := assignment().FindStringSubmatch(line); set != nil && len(line) < longest {
			values[set[1]] = strings.NewReplacer(`"`, "", "'", "").Replace(set[2])
		}
		filled.WriteString(line)
	}
	return filled.String()
}

// ownFolderMark stands for a script's folder, whose real name may have spaces and quotes.
const ownFolderMark = "/mcppol-own-folder"

// nowhere is the name of no file.
const nowhere = "\x00"
