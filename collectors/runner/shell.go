package runner

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxScript bounds a shell's command line, whose parser is recursive.
const maxScript = 32 << 10

// shell reads `sh -c SCRIPT`. It reports whether it understood all of it.
func (r *reader) shell(words []word, s scope) bool {
	at := scriptIndex(words)
	if at == 0 || words[at].expands || len(words[at].text) > maxScript {
		r.search(words, s, words[0].text)
		return false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(words[at].text), "")
	if err != nil {
		r.search(words, s, words[0].text)
		return false
	}

	first := len(r.found)
	sc := script{reader: r, source: words[at].text, word: at, scope: s}
	for i, statement := range file.Stmts {
		sc.statement(statement, i == len(file.Stmts)-1)
	}
	r.doubt(first, sc.problem)
	apply(words, sc.edits)
	if len(r.found) == first {
		// The script may hand its own arguments to something, as in `sh -c '"$@"' sh npx notes`.
		r.search(words[at:], s, words[0].text)
	}
	return sc.problem == ""
}

// scriptIndex returns the index of the word that a shell's -c runs, or 0.
func scriptIndex(words []word) int {
	runsScript := false
	for i := 1; i < len(words); i++ {
		text := words[i].text
		switch {
		case slices.Contains([]string{"--", "--login", "--noprofile", "--norc"}, text):
		case strings.HasPrefix(text, "-") && strings.Trim(text[1:], "ceilux") == "":
			runsScript = runsScript || strings.Contains(text, "c")
		case strings.HasPrefix(text, "-") && strings.TrimLeft(text[1:], "eux") == "o" && i+1 < len(words) && words[i+1].text == "pipefail":
			i++
		case runsScript:
			return i
		default:
			return 0
		}
	}
	return 0
}

// script is a shell's command line that is being read. It follows straight lines only, and doubts anything else.
type script struct {
	*reader
	source string
	// word is the index of the script among the shell's arguments.
	word    int
	scope   scope
	edits   []edit
	problem string
	// wrote is set once the script may have written a file, which a later runner could read as its configuration.
	wrote bool
}

func (sc *script) fail(problem string) { sc.problem = cmp.Or(sc.problem, problem) }

// statement reads one of the script's own statements.
func (sc *script) statement(statement *syntax.Stmt, isLast bool) {
	// A change of variable or folder is followed only where it surely holds for every later command.
	sure := map[syntax.Node]bool{statement.Cmd: !statement.Background}
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			holds := sure[node] && node.Op == syntax.AndStmt && isLast
			sure[node.X.Cmd], sure[node.Y.Cmd] = holds, holds
		case *syntax.CallExpr:
			sc.simple(node, sure[node])
		case *syntax.DeclClause:
			sc.export(node, sure[node])
		case *syntax.Redirect:
			target := sc.read(node.Word).text
			isStream := target == "/dev/null" || (node.Op == syntax.DplOut && strings.Trim(target, "0123456789-") == "")
			sc.wrote = sc.wrote || !isStream
		case syntax.Command:
			sc.fail("the shell's command line is more than a list of commands")
		}
		return true
	})
}

func (sc *script) export(clause *syntax.DeclClause, sure bool) {
	if clause.Variant.Value != "export" {
		sc.fail("the shell also runs " + clause.Variant.Value)
	}
	sc.change(sc.assign(clause.Args), sure)
}

func (sc *script) change(next scope, sure bool) {
	if !sure {
		sc.fail("the shell may or may not change a variable or folder")
	}
	sc.scope = next
}

func (sc *script) assign(assignments []*syntax.Assign) scope {
	s := sc.scope
	for _, assignment := range assignments {
		if assignment.Name == nil || assignment.Naked || assignment.Append || assignment.Array != nil {
			sc.fail("the shell sets a variable in a way that is not understood")
			continue
		}
		s = s.with(assignment.Name.Value, sc.read(assignment.Value).text)
	}
	return s
}

func (sc *script) simple(command *syntax.CallExpr, sure bool) {
	s := sc.assign(command.Assigns)
	var words []word
	for _, arg := range command.Args {
		words = append(words, sc.read(arg))
	}
	switch {
	case len(words) == 0:
		sc.fail("the shell sets a variable that it may not export")
	case words[0].text == "cd" && len(words) == 2:
		sc.change(sc.scope.in(words[1].text), sure)
	case words[0].text == "set" && isStrictMode(words[1:]):
	case words[0].text == "tee":
		sc.wrote = true
	case isBystander(words[0].text):
	default:
		sc.start(command, words, s)
	}
}

func isStrictMode(words []word) bool {
	return !slices.ContainsFunc(words, func(w word) bool { return w.text != "pipefail" && strings.Trim(w.text, "-euxo") != "" })
}

// start reads a command, and copies the changes to its words into the script.
func (sc *script) start(command *syntax.CallExpr, words []word, s scope) {
	if sc.wrote {
		sc.fail("the shell first writes a file")
	}
	before := slices.Clone(words)
	if !sc.command(words, s) {
		sc.fail("the shell also runs " + words[0].text)
	}
	for i, arg := range command.Args {
		if words[i] == before[i] {
			continue
		}
		at := place{word: sc.word, start: int(arg.Pos().Offset()), end: int(arg.End().Offset())}
		var quoted []string
		for _, text := range words[i].rewritten() {
			quoted = append(quoted, "'"+strings.ReplaceAll(text, "'", `'\''`)+"'")
		}
		sc.edits = append(sc.edits, edit{place: at, text: strings.Join(quoted, " ")})
	}
}

// read removes a word's quotes. What the shell would fill in stays as it is written.
func (sc *script) read(written *syntax.Word) word {
	var w word
	if written != nil {
		sc.addParts(&w, written.Parts, false)
	}
	return w
}

func (sc *script) addParts(w *word, parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		source := sc.source[part.Pos().Offset():part.End().Offset()]
		switch part := part.(type) {
		case *syntax.Lit:
			w.text += unescape(part.Value, quoted)
			w.splits = w.splits || (!quoted && strings.ContainsAny(part.Value, "{*?"))
		case *syntax.DblQuoted:
			sc.addParts(w, part.Parts, true)
		case *syntax.SglQuoted:
			w.text += part.Value
			if part.Dollar {
				sc.fail("the shell's $'…' is not understood")
			}
		default:
			w.text += source
			w.expands = true
			w.splits = w.splits || !quoted || strings.Contains(source, "@")
		}
	}
}

func unescape(text string, quoted bool) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		escapes := text[i] == '\\' && i+1 < len(text)
		if escapes && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// Expand fills in a word's variables and its leading tilde, as a shell would.
func Expand(text string, env map[string]string) string {
	if text == "~" || strings.HasPrefix(text, "~/") {
		text = "$HOME" + text[1:]
	}
	return os.Expand(text, func(name string) string { return env[name] })
}
