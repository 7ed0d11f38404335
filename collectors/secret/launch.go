package secret

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/schemas"
)

// Launch masks the literal credentials in every part of a launch, and learns
// them. It sets Masked and Credentials.
func (r *Redactor) Launch(l schemas.Launch) schemas.Launch {
	m := r.newMasker(fromLaunch)
	masked := m.launch(l)
	masked.Masked = r.digests.ofFields(m.hidden)
	masked.Credentials = slices.Sorted(maps.Keys(m.credentials))
	return masked
}

// LearnLaunch learns the credentials in a launch whose references have been resolved.
func (r *Redactor) LearnLaunch(l schemas.Launch) {
	r.newMasker(fromReference).launch(l)
}

// Args masks a whole command line and learns from it, and keeps no digest.
func (r *Redactor) Args(args []string) []string {
	return r.newMasker(fromLaunch).args("", args, readCommandLine(args))
}

// Values does the same for variables or headers.
func (r *Redactor) Values(values map[string]string) map[string]string {
	return r.newMasker(fromLaunch).values("", values)
}

// Inside does the same for any one text, such as a URL.
func (r *Redactor) Inside(text string) string {
	return r.newMasker(fromLaunch).text("", text, place{})
}

// masker masks one launch.
type masker struct {
	redactor   *Redactor
	origin     origin
	references *regexp.Regexp

	// hidden holds the written text of each field that was masked, by its pointer.
	hidden      map[string]string
	credentials map[string]bool
}

func (r *Redactor) newMasker(from origin) *masker {
	return &masker{redactor: r, origin: from, references: r.References, hidden: map[string]string{}, credentials: map[string]bool{}}
}

func (m *masker) launch(written schemas.Launch) schemas.Launch {
	masked := written
	line := readCommandLine(append([]string{written.Command}, written.Args...))
	masked.Command = m.text("/command", written.Command, place{script: true, line: line})
	masked.URL = m.text("/url", written.URL, place{})
	masked.Args = m.args("/args", written.Args, line)
	masked.Env = m.values("/env", written.Env)
	masked.Headers = m.values("/headers", written.Headers)
	masked.EnvFile = m.text("/envFile", written.EnvFile, place{})
	masked.Dir = m.text("/cwd", written.Dir, place{})
	masked.Fields = m.members("/fields", written.Fields, "")
	masked.Settings = m.members("/settings", written.Settings, "")
	return masked
}

func (m *masker) args(pointer string, written []string, line *commandLine) []string {
	masked := slices.Clone(written)
	places := placesOf(written)
	for i := range written {
		places[i].line = line
		masked[i] = m.text(pointer+"/"+strconv.Itoa(i), written[i], places[i])
	}
	return masked
}

// isFlag reports whether an argument is a flag that may take the next one as its value.
func isFlag(arg string) bool {
	return strings.HasPrefix(arg, "-") && !strings.ContainsAny(arg, "= ")
}

var (
	scriptFlag = lazy.Regexp(`(?i)^(-[a-z]?c|/[ck]|--?(command|eval|call))$`)
	headerFlag = lazy.Regexp(`^(-H|--headers?)$`)
	bareName   = lazy.Regexp(`^[A-Za-z][\w-]*$`)
)

// placesOf says what each argument's neighbours tell of it.
func placesOf(args []string) []place {
	places := make([]place, len(args))
	// After "docker run", -e takes a name alone, and the image may be next.
	inContainer := false
	for i := 1; i < len(args); i++ {
		previous := args[i-1]
		inContainer = inContainer || previous == "run"
		switch {
		case strings.HasPrefix(args[i], "--"):
		case scriptFlag().MatchString(previous):
			places[i].script = true
		case isFlag(previous):
			places[i].name = previous
		case i >= 2 && bareName().MatchString(previous) && !isFlag(args[i]):
			flag := args[i-2]
			if headerFlag().MatchString(flag) || !inContainer && (flag == "-e" || flag == "--env") {
				places[i].name = previous
			}
		}
	}
	return places
}

func (m *masker) values(pointer string, written map[string]string) map[string]string {
	return maskMembers(m, pointer, written, func(pointer, name string) string {
		return m.text(pointer, written[name], placeUnder(name))
	})
}

// scriptName matches the name of a variable or field that holds a command line, such as headersHelper.
var scriptName = lazy.Regexp(`(?i)(command|cmd|helper|script)$`)

func placeUnder(name string) place {
	return place{name: name, script: scriptName().MatchString(name)}
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// maskMembers masks the names of an object, and has maskValue mask the value under each.
func maskMembers[V any](m *masker, pointer string, written map[string]V, maskValue func(pointer, name string) V) map[string]V {
	if written == nil {
		return nil
	}
	masked := make(map[string]V, len(written))
	repeats := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		covered, sure := m.mask(name, place{})
		shown := covered
		// A masked name must not take the place of another.
		for isTaken := covered != name; isTaken; {
			repeats[covered]++
			shown = strings.Replace(covered, mark, numberedMark(repeats[covered]), 1)
			_, isWritten := written[shown]
			_, isMasked := masked[shown]
			isTaken = isWritten || isMasked
		}
		member := pointer + "/" + pointerEscapes.Replace(shown)
		masked[shown] = maskValue(member, name)
		if shown != name {
			value, err := json.Marshal(written[name])
			if err != nil {
				value = []byte(m.hidden[member])
			}
			m.record(member, strconv.Quote(name)+":"+string(value), sure)
		}
	}
	return masked
}

func (m *masker) text(pointer, written string, at place) string {
	masked, sure := m.mask(written, at)
	if masked != written {
		m.record(pointer, written, sure)
	}
	return masked
}

func (m *masker) record(pointer, hidden string, sure bool) {
	m.hidden[pointer] = hidden
	if sure {
		m.credentials[pointer] = true
	}
}

// mask learns from a text, and covers what it has learnt.
func (m *masker) mask(written string, at place) (masked string, sure bool) {
	guesses := guessesIn(m.references, written, at)
	for _, g := range guesses {
		m.redactor.learnt.credential(g.of(written), m.origin, g.sure && isLiteral(g.of(written)))
		sure = sure || g.sure && isLiteral(g.of(written))
	}
	return cover(written, guesses), sure
}
