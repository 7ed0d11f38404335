package secret

import (
	"slices"
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/collectors/runner"
)

// This file finds the passwords that database clients take without a name that says so.
var (
	passwordFlag = lazy.Regexp(`^-(p|P|pw)$`)
	// shortFlagValue matches -p X inside a script, and -pX anywhere.
	shortFlagValue = lazy.Regexp(`(?:^|\s)-[pP](=| +)?["']?([^\s"'=-][^\s"']*)`)
	// notPassword matches the rest of a longer flag such as -port, and the ports and interpreters that -p also takes.
	notPassword = lazy.Regexp(`^(ort|ath|ass\w*|w|wd?|roxy\w*|rofile|rotocol|refix|roject|rod\w*|lugins?|lain|retty|rivate|ublic|id\w*)(=.*)?$` +
		`|^(\[?[\d.:a-f\x00]*\]?:)?[\d\x00]{1,5}([-:][\d\x00]{1,5})*(/(tcp|udp))?$|^(c?python|pypy)?@?\d(\.\d+)*$`)
	namesUser = lazy.Regexp(`(?:^|\s)(-[uU]( |[\w.@-]+(\s|$))|--(user|username|login)[= ])`)
	// slashPassword matches Oracle's scott/X@db, and also owner/repository@branch.
	slashPassword = lazy.Regexp(`(?:^|[\s="'])[A-Za-z][\w$#]*/([^\s/"']+)@(?://)?([A-Za-z\d(\x00][\w.:-]*)`)
	revisionName  = lazy.Regexp(`^(sha256:.*|latest|next|main|master|HEAD|v?\d+(\.\d+){0,2}(-.*)?|[\da-f]{7,40})$`)
)

// commandLine is what a whole command line tells of each of its words.
type commandLine struct {
	// packages are the words that name what a runner fetches, which it may take after -p.
	packages []string
	hasUser  bool
}

func readCommandLine(words []string) *commandLine {
	line := &commandLine{hasUser: namesUser().MatchString(strings.Join(words, " "))}
	if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "-p") || strings.Contains(word, "@") }) {
		for _, fetch := range runner.Find(words, nil) {
			line.packages = append(line.packages, fetch.Spec)
		}
	}
	return line
}

// passwordsIn returns those in one of the line's words. A plain word counts only if a user is named too.
func (l *commandLine) passwordsIn(text string, at place) (found []guess) {
	consider := func(value span) {
		written := value.of(text)
		isOther := notPassword().MatchString(written) || filePath().MatchString(written) || choice().MatchString(written) || slices.Contains(l.packages, written)
		if !isOther && (!isOrdinary(written) || l.hasUser) {
			found = append(found, guess{span: value})
		}
	}
	if passwordFlag().MatchString(at.name) {
		consider(span{0, len(text)})
	}
	for _, match := range shortFlagValue().FindAllStringSubmatchIndex(text, -1) {
		consider(lastGroup(match))
	}
	for _, match := range slashPassword().FindAllStringSubmatchIndex(text, -1) {
		isPackage := slices.ContainsFunc(l.packages, func(spec string) bool { return strings.Contains(spec, text[match[2]:match[5]]) })
		if !isPackage && !revisionName().MatchString(text[match[4]:match[5]]) {
			found = append(found, guess{span: span{match[2], match[3]}})
		}
	}
	return found
}
