package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"mcppol.dev/mcppol/schemas"
)

// variables is how one kind of config refers to variables. What it does not match is literal.
type variables struct{ references *regexp.Regexp }

const (
	braced = `\$\{[A-Za-z_]\w*(?::-[^}]*)?\}`
	editor = `\$\{(?:env:\w+|input:[^}]+|userHome|workspaceFolder|workspaceFolderBasename|pathSeparator|/)\}`
)

var (
	noVariables       = variables{}
	ownVariables      = variables{regexp.MustCompile(editor + "|" + braced)}
	editorVariables   = variables{regexp.MustCompile(editor)}
	geminiVariables   = variables{regexp.MustCompile(braced + `|\$[A-Za-z_]\w*`)}
	opencodeVariables = variables{regexp.MustCompile(`\{(?:env|file):[^}]+\}`)}
	notInName         = regexp.MustCompile(`\W`)
)

// only returns the syntax that has just these references.
func only(references []string) variables {
	if len(references) == 0 {
		return noVariables
	}
	quoted := make([]string, len(references))
	for i, reference := range references {
		quoted[i] = regexp.QuoteMeta(strings.ToValidUTF8(reference, "?"))
	}
	return variables{regexp.MustCompile(strings.Join(quoted, "|"))}
}

// Passed returns what lets these references on a command line, each ${NAME}, stand for variables of mcppol's own.
func Passed(references []string) (*regexp.Regexp, func(string) (string, error)) {
	return only(references).references, resolver(schemas.Location{Source: "the command line"}, ".")
}

// resolver gives the values of references, in any syntax, for an entry whose project is dir.
func resolver(origin schemas.Location, dir string) func(reference string) (string, error) {
	return func(reference string) (string, error) {
		name, fallback, hasFallback := strings.Cut(strings.TrimSuffix(strings.TrimLeft(reference, "${"), "}"), ":-")
		project, err := filepath.Abs(dir)
		switch kind, rest, _ := strings.Cut(name, ":"); kind {
		case "workspaceFolder":
			return project, err
		case "workspaceFolderBasename":
			return filepath.Base(project), err
		case "pathSeparator", "/":
			return string(filepath.Separator), nil
		case "userHome":
			return os.UserHomeDir()
		case "file":
			return readValue(filepath.Dir(origin.Source), rest)
		case "env":
			name = rest
		case "input":
			// The editor would ask its user.
			name = "MCPPOL_INPUT_" + strings.ToUpper(notInName.ReplaceAllString(rest, "_"))
		}
		switch value, set := os.LookupEnv(name); {
		case hasFallback && value == "":
			return fallback, nil
		case set:
			return value, nil
		}
		return "", fmt.Errorf("%s: %s needs the variable %s, which is not set", origin, reference, name)
	}
}

func readValue(dir, path string) (string, error) {
	if inHome, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(home, inHome)
	}
	text, err := Anywhere.ReadText(Folder{Dir: dir}.Path(path))
	return strings.TrimSpace(string(text)), err
}
