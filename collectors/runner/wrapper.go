package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcppol.dev/mcppol/schemas"
)

// maxDepth bounds how many commands may stand inside each other.
const maxDepth = 8

// command reads one command. It reports whether all that the command starts is accounted for.
func (r *reader) command(words []word, s scope) bool {
	if len(words) == 0 {
		return true
	}
	s.depth++
	if s.depth > maxDepth {
		r.add(Fetch{Package: schemas.Package{Unparsed: "too many commands stand inside each other"}})
		return true
	}
	r.commands = append(r.commands, Command{Words: texts(words), Dir: s.dir, Env: s.assigned})
	if c := findCall(words); c != nil {
		r.run(c, s)
		return true
	}
	switch ProgramName(words[0].text) {
	case "exec", "command", "nohup":
		return r.command(words[1:], s)
	case "env":
		return r.env(words, s)
	case "sh", "bash", "dash", "ash", "ksh", "zsh":
		return r.shell(words, s)
	case "cmd":
		return r.cmd(words, s)
	}
	r.search(words, s, words[0].text)
	return false
}

// ProgramName is a command without its folder, and without what Windows ignores.
func ProgramName(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	for _, extension := range []string{".exe", ".cmd", ".bat", ".ps1"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

// env reads `env NAME=VALUE... COMMAND`.
func (r *reader) env(words []word, s scope) bool {
	rest := words[1:]
	if len(rest) > 0 && rest[0].text == "--" {
		rest = rest[1:]
	}
	for len(rest) > 0 {
		if strings.HasPrefix(rest[0].text, "-") || rest[0].splits {
			r.search(rest, s, "env "+strings.SplitN(rest[0].text, "=", 2)[0])
			return false
		}
		name, value, assigns := strings.Cut(rest[0].text, "=")
		if !assigns {
			break
		}
		s = s.with(name, value)
		rest = rest[1:]
	}
	return r.command(rest, s)
}

// search looks for a runner among the arguments of a program that is not known.
// Nobody can tell what that program makes of them, so what it finds is in doubt.
func (r *reader) search(words []word, s scope, program string) {
	var fields []word
	for _, w := range words {
		for field := range strings.FieldsFuncSeq(w.text, isSeparator) {
			fields = append(fields, word{text: field})
		}
	}
	for i := range fields {
		// The bound keeps the search linear.
		command := fields[i:min(len(fields), i+256)]
		if fetcher := findFetcher(command); fetcher != "" {
			r.add(Fetch{Package: schemas.Package{Unparsed: fetcher + " fetches code by itself"}})
			return
		}
		c := findCall(command)
		if c == nil || len(c.specs()) == 0 {
			continue
		}
		fetch := Fetch{Package: schemas.Package{Ecosystem: c.ecosystem}, Tool: c.tool, Program: fields[i].text, Spec: c.text(c.specs()[0]), Dir: s.dir}
		r.add(fetch)
		r.doubt(len(r.found)-1, fmt.Sprintf("%s is started through %s", fields[i].text, program))
		return
	}
}

func isSeparator(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`;&|()", r) }

func (s scope) with(name, value string) scope {
	assigned := map[string]string{}
	maps.Copy(assigned, s.assigned)
	assigned[name] = value
	s.assigned = assigned
	return s
}

func (s scope) variables() map[string]string {
	env := map[string]string{}
	maps.Copy(env, s.inherited)
	maps.Copy(env, s.assigned)
	return env
}

// in returns the scope after a change of folder.
func (s scope) in(dir string) scope {
	isRooted := strings.IndexAny(dir, `/\~$%`) == 0 || strings.Index(dir, ":") == 1
	if s.dir != "" && !isRooted {
		dir = s.dir + "/" + dir
	}
	s.dir = dir
	return s
}

// isBystander reports whether a command beside a runner changes nothing that is run, unless its output goes to a file.
func isBystander(program string) bool {
	return slices.Contains([]string{":", "true", "echo", "sleep", "pwd", "id", "cat", "grep", "mkdir", "chcp"}, program)
}
