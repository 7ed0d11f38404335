package hosts

import (
	"os"
	"regexp"
	"slices"
	"strings"
)

// Given returns the values that a host has put in place of a wrapped entry's references, by reference. The line is the
// command or the URL that it handed to the guard, and the rest is in this process's variables. So no host's syntax is second-guessed.
func (s *Server) Given(line []string) map[string]string {
	values := map[string]string{}
	references := s.Variables.References()
	if references == nil {
		return values
	}
	type pair struct{ written, expanded string }
	var pairs []pair
	written := append([]string{s.Launch.Command + s.Launch.URL}, s.Launch.Args...)
	for i := 0; i < len(line) && len(line) == len(written); i++ {
		pairs = append(pairs, pair{written[i], line[i]})
	}
	for name, text := range s.Launch.Env {
		if value, isSet := os.LookupEnv(name); isSet {
			pairs = append(pairs, pair{text, value})
		}
	}
	for name, text := range s.Launch.Headers {
		if value, isSet := os.LookupEnv(headerPrefix + toVariable.Replace(name)); isSet {
			pairs = append(pairs, pair{text, value})
		}
	}
	if here, err := os.Getwd(); err == nil && references.FindString(s.Launch.Dir) == s.Launch.Dir {
		pairs = append(pairs, pair{s.Launch.Dir, here})
	}
	// A text with several references can be split in several ways, so the others are read first.
	count := func(p pair) int { return len(references.FindAllString(p.written, -1)) }
	slices.SortStableFunc(pairs, func(a, b pair) int { return count(a) - count(b) })
	for _, p := range pairs {
		learn(values, references, p.written, p.expanded)
	}
	return values
}

func learn(values map[string]string, references *regexp.Regexp, written, expanded string) {
	var unknown []string
	var pattern strings.Builder
	end := 0
	for _, at := range references.FindAllStringIndex(written, -1) {
		pattern.WriteString(regexp.QuoteMeta(written[end:at[0]]))
		reference := written[at[0]:at[1]]
		if value, isKnown := values[reference]; isKnown {
			pattern.WriteString(regexp.QuoteMeta(value))
		} else {
			pattern.WriteString("(.*)")
			unknown = append(unknown, reference)
		}
		end = at[1]
	}
	template, err := regexp.Compile("(?s)^" + pattern.String() + regexp.QuoteMeta(written[end:]) + "$")
	if err != nil {
		return
	}
	if match := template.FindStringSubmatch(expanded); match != nil {
		for i, reference := range unknown {
			values[reference] = match[i+1]
		}
	}
}
