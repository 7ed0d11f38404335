package hosts

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// entryEditor edits one entry, whose value before the edit is at hand.
type entryEditor struct {
	*editor
	spelling
	keys  []string
	entry gjson.Result
}

func (e entryEditor) to(name string) []string { return slices.Concat(e.keys, strings.Split(name, "/")) }

// given returns the spelling of a field that the entry has, or "".
func (e entryEditor) given(names []string) string {
	name, _ := (&reading{entry: e.entry}).first(names)
	return name
}

// plain returns the spelling in which a new field is written.
func plain(names []string) string {
	return names[slices.IndexFunc(names, func(name string) bool { return !strings.Contains(name, "/") })]
}

// commandFields returns where the command and the arguments are. The first is "" if they are one list.
func (e entryEditor) commandFields() (command, args string) {
	if slices.ContainsFunc(e.Argv, func(name string) bool { return member(e.entry, name).IsArray() }) {
		return "", e.given(e.Argv)
	}
	command = e.given(e.Command)
	return command, cmp.Or(e.given(e.Args), path.Join(path.Dir(command), "args"))
}

func (e entryEditor) wrapCommand(w wrapper) {
	words := mapped(w.words(), quote)
	command, args := e.commandFields()
	if command != "" {
		words = append(words[1:], e.swap(e.to(command), words[0]))
	}
	if member(e.entry, args).Exists() {
		e.prepend(e.to(args), words)
	} else {
		e.insert(e.to(command), "args", listOf(words))
	}
}

func (e entryEditor) unwrapCommand(w wrapper) {
	command, args := e.commandFields()
	count := len(w.words())
	taken := e.shift(e.to(args), count)
	if command == "" {
		return
	}
	e.swap(e.to(command), taken[count-1])
	// A list that is left with only a comment stays, for that.
	if left, found := e.find(e.to(args)); found && strings.Trim(e.at(left.value), "[], \t\r\n") == "" {
		e.remove(e.to(args))
	}
}

// parked returns the fields that name variables, which a host takes only beside a URL.
func (e entryEditor) parked() []string {
	return slices.DeleteFunc(append([]string{e.BearerFromEnv, e.HeadersFromEnv}, e.RemoteOnly...), func(name string) bool { return name == "" })
}

var (
	toVariable = strings.NewReplacer("_", "__", "-", "_")
	toHeader   = strings.NewReplacer("__", "_", "_", "-")
)

func (e entryEditor) wrapURL(w wrapper) {
	url := e.given(e.URL)
	if url != "url" {
		w.was = append(w.was, url)
	}
	if kind := member(e.entry, "type"); kind.Type == gjson.String {
		w.was = append(w.was, kind.Str)
		local, _ := e.Written["type"].(string)
		e.swap(e.to("type"), quote(cmp.Or(local, "stdio")))
	}
	w.isRemote = true
	words := append(mapped(w.words(), quote), e.swap(e.to(url), quote(w.program)))
	e.rename(e.to(url), "command")
	if len(e.Argv) > 0 {
		e.swap(e.to("command"), listOf(words))
	} else {
		e.insert(e.to("command"), "args", listOf(words[1:]))
	}
	if headers := e.given(e.Headers); headers != "" {
		for name := range member(e.entry, headers).ForEach {
			e.rename(append(e.to(headers), name.Str), headerPrefix+toVariable.Replace(name.Str))
		}
		e.rename(e.to(headers), plain(e.Env))
	}
	var passed []string
	for _, field := range e.parked() {
		for _, name := range member(e.entry, field).ForEach {
			if field == e.BearerFromEnv || field == e.HeadersFromEnv {
				passed = append(passed, quote(name.Str))
			}
		}
		e.rename(e.to(field), parkedPrefix+field)
	}
	if passed != nil {
		e.insert(e.to("args"), e.PassedEnv, listOf(passed))
	}
}

func (e entryEditor) unwrapURL(w wrapper) {
	for _, field := range e.parked() {
		e.rename(e.to(parkedPrefix+field), field)
	}
	if e.PassedEnv != "" {
		e.remove(e.to(e.PassedEnv))
	}
	if env := e.given(e.Env); env != "" {
		for name := range member(e.entry, env).ForEach {
			// Any other variable reaches the guard, so it keeps a name that no approved header has.
			header, isHeader := strings.CutPrefix(name.Str, headerPrefix)
			e.rename(append(e.to(env), name.Str), map[bool]string{true: toHeader.Replace(header), false: "env:" + header}[isHeader])
		}
		e.rename(e.to(env), plain(e.Headers))
	}
	command, args := e.commandFields()
	count := len(member(e.entry, args).Array())
	address := e.shift(e.to(args), count)[count-1]
	if command != "" {
		e.remove(e.to(args))
	}
	command, url := cmp.Or(command, args), "url"
	for _, word := range w.was {
		if slices.Contains(e.URL, word) {
			url = word
		} else {
			e.swap(e.to("type"), quote(word))
		}
	}
	e.swap(e.to(command), address)
	e.rename(e.to(command), url)
}

func (e entryEditor) unwrap(w wrapper) {
	if w.isRemote {
		e.unwrapURL(w)
	} else {
		e.unwrapCommand(w)
	}
}

func mapped(texts []string, change func(string) string) (changed []string) {
	for _, text := range texts {
		changed = append(changed, change(text))
	}
	return changed
}
