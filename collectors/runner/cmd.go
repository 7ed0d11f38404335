package runner

import (
	"cmp"
	"slices"
	"strings"
)

// token is a word of cmd.exe's command line, or an operator such as "&&".
type token struct {
	at       place
	text     string
	operator bool
}

// cmd reads Windows' `cmd /c COMMANDS`. It reports whether it understood all of them.
func (r *reader) cmd(words []word, s scope) bool {
	start := 1
	for start < len(words) && slices.Contains([]string{"/d", "/s", "/q"}, strings.ToLower(words[start].text)) {
		start++
	}
	if start == len(words) || !slices.Contains([]string{"/c", "/k"}, strings.ToLower(words[start].text)) {
		r.search(words, s, words[0].text)
		return false
	}

	first := len(r.found)
	problem := ""
	mayBeSkipped := strings.Contains(strings.Join(texts(words), " "), "|")
	var edits []edit
	for _, tokens := range cmdCommands(words, start+1) {
		command := make([]word, len(tokens))
		for i, t := range tokens {
			command[i] = word{text: t.text, splits: strings.Count(t.text, "%") > 1}
		}
		program := strings.ToLower(command[0].text)
		last := command[len(command)-1].text
		switch {
		case (program == "set" || program == "cd") && mayBeSkipped:
			problem = cmp.Or(problem, "cmd may or may not change a variable or folder")
		case program == "set" && len(command) == 2 && strings.Contains(last, "="):
			name, value, _ := strings.Cut(last, "=")
			s = s.with(strings.ToUpper(name), value)
		case program == "cd" && len(command) > 1:
			s = s.in(last)
		case isBystander(program) && !slices.ContainsFunc(command, redirectsToFile):
		case !r.command(command, s):
			problem = cmp.Or(problem, "cmd also runs "+command[0].text)
		}
		edits = append(edits, cmdEdits(words, tokens, command)...)
	}
	r.doubt(first, problem)
	apply(words, edits)
	return problem == ""
}

func redirectsToFile(w word) bool {
	_, target, redirects := strings.Cut(w.text, ">")
	return redirects && !strings.EqualFold(target, "nul")
}

// cmdEdits carries the changes to a command's words over to cmd's own. A whole word changes at once, and a part of one by an edit.
func cmdEdits(words []word, tokens []token, command []word) (edits []edit) {
	for i, t := range tokens {
		switch {
		case command[i].becomes == nil && command[i].text == t.text:
		case t.text == words[t.at.word].text:
			words[t.at.word].becomes = new(command[i].rewritten())
		default:
			parts := slices.Clone(command[i].rewritten())
			for j, text := range parts {
				if strings.ContainsAny(text, " &|<>^") {
					parts[j] = `"` + text + `"`
				}
			}
			edits = append(edits, edit{place: t.at, text: strings.Join(parts, " ")})
		}
	}
	return edits
}

// cmdCommands divides the words from start on into commands, none of them empty.
func cmdCommands(words []word, start int) [][]token {
	commands := [][]token{nil}
	for i := start; i < len(words); i++ {
		text := words[i].text
		tokens := cmdTokens(text, i)
		// Among several arguments, one with a space reaches cmd in quotes.
		if len(words) > start+1 && strings.Contains(text, " ") && !strings.Contains(text, `"`) {
			tokens = []token{{at: place{word: i, end: len(text)}, text: text}}
		}
		for _, t := range tokens {
			if t.operator {
				commands = append(commands, nil)
				continue
			}
			commands[len(commands)-1] = append(commands[len(commands)-1], t)
		}
	}
	return slices.DeleteFunc(commands, func(command []token) bool { return len(command) == 0 })
}

func cmdTokens(text string, index int) []token {
	var tokens []token
	start := 0
	finish := func(end int) {
		if end > start {
			at := place{word: index, start: start, end: end}
			tokens = append(tokens, token{at: at, text: strings.ReplaceAll(text[start:end], `"`, "")})
		}
		start = end + 1
	}
	quoted := false
	for i := range len(text) {
		switch {
		case text[i] == '"':
			quoted = !quoted
		case quoted:
		case text[i] == ' ' || text[i] == '\t':
			finish(i)
		case text[i] == '|' || (text[i] == '&' && !strings.HasSuffix(text[:i], ">")):
			finish(i)
			tokens = append(tokens, token{operator: true})
		}
	}
	finish(len(text))
	return tokens
}
