package collectors

import (
	"fmt"
	"regexp"
	"strings"

	"mcppol.dev/mcppol/schemas"
)

// readEnvFile returns the variables of an entry's envFile, having learnt the secrets among them.
func (s *source) readEnvFile(path string) (map[string]string, error) {
	file, err := s.entry.open(path)
	if err != nil {
		return nil, fmt.Errorf("envFile: %w", err)
	}
	defer file.Close()
	text, err := schemas.ReadText(path, file)
	if err != nil {
		return nil, err
	}
	values, err := parseEnvFile(path, string(text))
	if err != nil {
		return nil, err
	}
	s.redactor.LearnVariables(values)
	return values, nil
}

// parseEnvFile reads NAME=value lines as VS Code does, which expands nothing.
// The usual libraries expand $NAME, which cuts a password short.
// A line that VS Code would pass over in silence is an error, which never quotes the file.
func parseEnvFile(path, text string) (map[string]string, error) {
	values := map[string]string{}
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		line = strings.TrimPrefix(line, "export ")
		separator := strings.IndexAny(line, "=:")
		name := strings.TrimSpace(line[:max(0, separator)])
		if name == "" || strings.Contains(line, "\x00") {
			return nil, fmt.Errorf("%s:%d: is not a NAME=value line", path, i+1)
		}
		value := strings.TrimSpace(line[separator+1:])
		// VS Code takes both as they stand, which nobody means.
		if strings.ContainsAny(name, " \t") {
			return nil, fmt.Errorf("%s:%d: has a space in a variable's name, as `set NAME=value` does; write NAME=value", path, i+1)
		}
		if brokenPath.MatchString(value) {
			return nil, fmt.Errorf(`%s:%d: has a Windows path in double quotes, where \n and \r are line breaks; use single quotes`, path, i+1)
		}
		// VS Code cannot read a quoted value that runs over several lines, but files that are shared with other programs have them.
		if more := continuation(value, lines[i+1:]); more > 0 {
			value += "\n" + strings.Join(lines[i+1:i+1+more], "\n")
			i += more
		}
		value = strings.TrimSpace(cutComment(value))
		values[name] = unquoted(value)
	}
	return values, nil
}

var brokenPath = regexp.MustCompile(`^"([A-Za-z]:|\.\.?|%\w+%|\\\\[\w.-]+)(\\[^"]*)?\\[nr]`)

const envQuotes = "\"'`"

// continuation returns how many of the next lines it takes to close the quote with which a value starts, or 0.
func continuation(value string, next []string) int {
	if value == "" || !strings.Contains(envQuotes, value[:1]) || strings.Contains(value[1:], value[:1]) {
		return 0
	}
	for i, line := range next {
		if strings.Contains(line, value[:1]) {
			return i + 1
		}
	}
	return 0
}

// cutComment returns a value up to the first # that is not in quotes.
func cutComment(value string) string {
	var open byte
	for i, c := range []byte(value) {
		switch {
		case open == 0 && c == '#':
			return value[:i]
		case open == 0 && strings.IndexByte(envQuotes, c) >= 0:
			open = c
		case open != 0 && c == open && value[i-1] != '\\':
			open = 0
		}
	}
	return value
}

// unquoted removes the quotes around a value. Between double quotes, \n and \r are line ends.
func unquoted(value string) string {
	if len(value) < 2 || !strings.Contains(envQuotes, value[:1]) || !strings.HasSuffix(value, value[:1]) {
		return value
	}
	inner := value[1 : len(value)-1]
	if value[0] != '"' {
		return inner
	}
	return strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(inner)
}
