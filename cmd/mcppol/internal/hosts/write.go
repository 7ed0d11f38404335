package hosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

// WriterNames returns every host that Write takes.
func WriterNames() []string { return namesWith("files") }

// Write returns a host's config that holds stdio servers, whose launches have references in mcppol's own syntax.
// The entries in whole are written as they are. What the host cannot be made to do, such as expanding a variable, is an error.
func Write(hostName string, servers map[string]schemas.Launch, whole map[string]json.RawMessage) ([]byte, error) {
	h := named(hostName)
	if h == nil || len(h.Files) == 0 {
		return nil, fmt.Errorf("there is no host %q to write a config for: use one of %s", hostName, strings.Join(WriterNames(), ", "))
	}
	variables := newVariables(h.Variables)
	entries := map[string]any{}
	for name, entry := range whole {
		entries[name] = gjson.ParseBytes(entry).Value()
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		w := &writer{host: h, variables: variables, entry: map[string]any{}}
		w.write(servers[name])
		if len(w.problems) > 0 {
			return nil, fmt.Errorf("server %q: %w", name, w.problems[0])
		}
		entries[name] = w.entry
	}
	kind := h.Files[0]
	config := entries
	for _, key := range slices.Backward(strings.Split(kind.Sections[0], "/")) {
		config = map[string]any{key: config}
	}
	if strings.HasSuffix(slices.Concat(kind.Project, kind.User)[0], ".toml") {
		return toml.Marshal(config)
	}
	return schemas.Marshal(config)
}

// writer writes one entry.
type writer struct {
	*host
	variables Variables
	entry     map[string]any
	problems  []error
}

func (w *writer) write(l schemas.Launch) {
	if l.Command == "" {
		w.problems = append(w.problems, errors.New("only a server with a command can be written"))
	}
	maps.Copy(w.entry, w.Entry.Written)
	words := []string{w.text(l.Command)}
	for _, arg := range l.Args {
		words = append(words, w.text(arg))
	}
	if len(w.Entry.Argv) > 0 {
		w.set("command", w.Entry.Argv, words)
	} else {
		w.set("command", w.Entry.Command, words[0])
		w.set("args", w.Entry.Args, words[1:])
	}
	if l.Dir != "" {
		w.set("cwd", w.Entry.Cwd, w.text(l.Dir))
	}
	if l.EnvFile != "" {
		w.set("envFile", w.Entry.EnvFile, w.text(l.EnvFile))
	}
	w.writeEnv(l.Env)
}

func (w *writer) writeEnv(env map[string]string) {
	var passed []string
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		r, _ := Own().parse(env[name])
		passesOn := isEnv(r) && r.name == name && r.fallback == ""
		if passesOn && w.Entry.PassedEnv != "" {
			passed = append(passed, name)
		} else {
			values[name] = w.text(env[name])
		}
	}
	if len(passed) > 0 {
		w.entry[w.Entry.PassedEnv] = passed
	}
	if len(values) > 0 {
		w.set("env", w.Entry.Env, values)
	}
}

// set gives a field its value, under the host's first spelling that is a plain key.
func (w *writer) set(field string, names []string, value any) {
	i := slices.IndexFunc(names, func(name string) bool { return !strings.Contains(name, "/") })
	if i < 0 {
		w.problems = append(w.problems, fmt.Errorf("%s takes no %s in an entry", w.Title, field))
		return
	}
	w.entry[names[i]] = value
}

// text respells the references in a text.
func (w *writer) text(text string) string {
	literal := Own().pattern.ReplaceAllString(text, " ")
	if w.variables.pattern != nil && w.variables.pattern.MatchString(literal) {
		w.problems = append(w.problems, fmt.Errorf("%s would take some of its literal text for a variable", w.Title))
	}
	return Own().pattern.ReplaceAllStringFunc(text, func(written string) string {
		r, _ := Own().parse(written) // The pattern matches only what its forms do.
		spelt, found := w.variables.spell(r)
		if !found {
			// A default may be a credential.
			shown, _, _ := strings.Cut(strings.TrimSuffix(written, "}"), ":-")
			w.problems = append(w.problems, fmt.Errorf("%s has no way to say %s}, or to give it a default", w.Title, shown))
		}
		return spelt
	})
}

func isEnv(r reference) bool { return r.meaning == meansEnv || r.meaning == meansNonEmptyEnv }

// spell writes a reference in the first form that can say it.
func (v Variables) spell(r reference) (string, bool) {
	if isEnv(r) {
		r.meaning = meansEnv
	}
	filler := strings.NewReplacer("NAME", r.name, "TEXT", r.name, "DEFAULT", r.fallback)
	for _, f := range v.forms {
		// A bare $NAME would run into the text after it.
		isClosed := strings.HasSuffix(f.template, "}")
		if f.meaning == r.meaning && isClosed && strings.Contains(f.template, "DEFAULT") == r.hasDefault {
			return filler.Replace(f.template), true
		}
	}
	return "", false
}
