package hosts

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcppol.dev/mcppol/schemas"
)

// meaning is what a reference stands for.
type meaning string

const (
	meansEnv         meaning = "env"
	meansInput       meaning = "input"
	meansFile        meaning = "file"
	meansProject     meaning = "project"
	meansProjectName meaning = "projectName"
	meansHome        meaning = "home"
	meansSeparator   meaning = "separator"
	meansPluginData  meaning = "pluginData"
	// meansSession is the project that the host is open in, which for one of the user's files is the working directory.
	meansSession meaning = "session"
	// meansNonEmptyEnv takes its default for an empty variable too, as a shell does and hosts do not.
	meansNonEmptyEnv meaning = "nonEmptyEnv"
)

// reference is one reference, parsed.
type reference struct {
	meaning    meaning
	name       string
	fallback   string
	hasDefault bool
}

// form is one way of writing a reference, such as ${env:NAME}.
type form struct {
	template string
	meaning  meaning
	pattern  *regexp.Regexp
}

// Variables is how an entry refers to values from outside it. What it does not match is literal.
type Variables struct {
	forms []form
	// added holds the references that mcppol has put into an entry, whatever its host's syntax.
	added   map[string]reference
	pattern *regexp.Regexp
}

// Own returns the variables of mcppol's own config.
var Own = sync.OnceValue(func() Variables {
	return newVariables(map[string]meaning{
		"${NAME}":                    meansEnv,
		"${NAME:-DEFAULT}":           meansNonEmptyEnv,
		"${env:NAME}":                meansEnv,
		"${input:TEXT}":              meansInput,
		"${userHome}":                meansHome,
		"${workspaceFolder}":         meansProject,
		"${workspaceFolderBasename}": meansProjectName,
		"${pathSeparator}":           meansSeparator,
		"${/}":                       meansSeparator,
	})
})

// Only returns variables that have just these references, each written ${NAME}.
func Only(references []string) Variables {
	var v Variables
	for _, written := range references {
		name := strings.TrimSuffix(strings.TrimPrefix(written, "${"), "}")
		v.add(written, reference{meaning: meansEnv, name: name})
	}
	return v
}

var placeholders = strings.NewReplacer("NAME", `([A-Za-z_]\w*)`, "TEXT", `([^}]+)`, "DEFAULT", `([^}]*)`)

func newVariables(templates map[string]meaning) Variables {
	var v Variables
	for _, template := range slices.Sorted(maps.Keys(templates)) {
		pattern := regexp.MustCompile(placeholders.Replace(regexp.QuoteMeta(template)))
		v.forms = append(v.forms, form{template: template, meaning: templates[template], pattern: pattern})
	}
	// A fixed name such as ${userHome} comes before ${NAME}, which matches it too.
	slices.SortStableFunc(v.forms, func(a, b form) int { return a.pattern.NumSubexp() - b.pattern.NumSubexp() })
	v.pattern = v.compile()
	return v
}

func (v Variables) compile() *regexp.Regexp {
	var alternatives []string
	for _, written := range slices.Sorted(maps.Keys(v.added)) {
		alternatives = append(alternatives, regexp.QuoteMeta(strings.ToValidUTF8(written, "?")))
	}
	for _, f := range v.forms {
		alternatives = append(alternatives, f.pattern.String())
	}
	if len(alternatives) == 0 {
		return nil
	}
	return regexp.MustCompile(strings.Join(alternatives, "|"))
}

func (v *Variables) add(written string, r reference) {
	if v.added == nil {
		v.added = map[string]reference{}
	}
	v.added[written] = r
}

// References matches every reference. It is nil if there can be none.
func (v Variables) References() *regexp.Regexp {
	if len(v.added) == 0 {
		return v.pattern
	}
	return v.compile()
}

func (v Variables) parse(written string) (reference, bool) {
	if r, found := v.added[written]; found {
		return r, true
	}
	for _, f := range v.forms {
		match := f.pattern.FindStringSubmatch(written)
		if match == nil || match[0] != written {
			continue
		}
		r := reference{meaning: f.meaning}
		if len(match) > 1 {
			r.name = match[1]
		}
		if len(match) > 2 {
			r.fallback, r.hasDefault = match[2], true
		}
		return r, true
	}
	return reference{}, false
}

// adopt makes a reference written ${…} work in an entry whose host wrote hostText, and returns how to spell it there.
// If the host passes the same text on as it stands, the reference is spelt ${mcppol:…} to tell the two apart.
func (v *Variables) adopt(written string, r reference, hostText string) string {
	for strings.Contains(hostText, written) {
		if _, expanded := v.parse(written); expanded {
			return written
		}
		written = "${mcppol:" + strings.TrimPrefix(written, "${")
	}
	v.add(written, r)
	return written
}

// Resolver returns what gives the value of a reference, in the entry at origin whose project's folder is dir.
func (v Variables) Resolver(origin schemas.Location, dir string) func(written string) (string, error) {
	return func(written string) (string, error) {
		r, found := v.parse(written)
		if !found {
			return written, nil
		}
		value, err := r.value(origin.Source, dir)
		if err != nil {
			return "", fmt.Errorf("%s: %s %w", origin, written, err)
		}
		return value, nil
	}
}

var notInName = regexp.MustCompile(`\W`)

func (r reference) value(config, projectDir string) (string, error) {
	switch r.meaning {
	case meansSession:
		if IsUsers(config) {
			return os.Getwd()
		}
		return filepath.Abs(projectDir)
	case meansPluginData:
		return pluginData(projectDir)
	case meansProject:
		return filepath.Abs(projectDir)
	case meansProjectName:
		project, err := filepath.Abs(projectDir)
		return filepath.Base(project), err
	case meansSeparator:
		return string(filepath.Separator), nil
	case meansHome:
		return os.UserHomeDir()
	case meansFile:
		return readValue(filepath.Dir(config), r.name)
	case meansInput:
		// The editor would ask its user.
		return r.lookUp(inputVariable(r.name))
	}
	return r.lookUp(r.name)
}

func (r reference) lookUp(variable string) (string, error) {
	value, set := os.LookupEnv(variable)
	if r.meaning == meansNonEmptyEnv && value == "" {
		set = false
	}
	switch {
	case set:
		return value, nil
	case r.hasDefault:
		return r.fallback, nil
	}
	return "", fmt.Errorf("needs the variable %s, which is not set", variable)
}

func readValue(dir, path string) (string, error) {
	if inHome, found := strings.CutPrefix(path, "~/"); found {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, inHome)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	file, err := os.Open(path) //nolint:gosec // Only a trusted config's references are resolved.
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	defer file.Close()
	text, err := schemas.ReadText(path, file)
	return strings.TrimSpace(string(text)), err
}

// inputsIn returns the ids of the inputs to which a text refers.
func (v Variables) inputsIn(text string) []string {
	var ids []string
	for _, f := range v.forms {
		if f.meaning != meansInput {
			continue
		}
		for _, match := range f.pattern.FindAllStringSubmatch(text, -1) {
			ids = append(ids, match[1])
		}
	}
	return ids
}
