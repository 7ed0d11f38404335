package secret

import (
	"strings"

	"mcppol.dev/mcppol/collectors/internal/lazy"
)

var (
	// phrase matches a stretch of text that is one path, URL or word.
	phrase = lazy.Regexp(`[^\s"'(),;<>]+`)
	// urlStart matches a URL up to its path. A host is never masked: rules and reviewers need it.
	urlStart = lazy.Regexp(`([A-Za-z][\w+.-]*)://[^/?#]*`)
	// beforeDigest and beforeCommit match what comes before a word that pins code, which a reviewer must see.
	beforeDigest = lazy.Regexp(`(?i)(sha(1|256|384|512)|md5)[:=]$`)
	beforeCommit = lazy.Regexp(`(?i)([@#]|/(commit|archive|tree|blob|raw|tarball)/|(rev|ref|commit)=)$`)
	integrity    = lazy.Regexp(`^sha(1|256|384|512)-`)
	commit       = lazy.Regexp(`^[0-9a-f]{40}$`)
)

// randomWordsIn finds the words that look generated, but not in the path of a file or the name of a host.
func randomWordsIn(text string) []guess {
	var found []guess
	for _, at := range phrase().FindAllStringIndex(text, -1) {
		words := text[at[0]:at[1]]
		url := urlStart().FindStringSubmatchIndex(words)
		if url == nil {
			found = append(found, shifted(randomValues(words), at[0])...)
			continue
		}
		if words[url[2]:url[3]] == "file" {
			continue
		}
		pathStart := at[0] + url[1]
		path, query, _ := strings.Cut(words[url[1]:], "?")
		found = append(found, shifted(randomWords(path), pathStart)...)
		found = append(found, shifted(randomValues(query), pathStart+len(path)+1)...)
	}
	return found
}

// randomValues judges each value in a text such as NAME=value or a:b on its own.
func randomValues(text string) []guess {
	var found []guess
	for start := 0; start < len(text); {
		end := len(text)
		if i := strings.IndexAny(text[start:], "=:&"); i >= 0 {
			end = start + i
		}
		value := text[start:end]
		padded := end + len(text[end:]) - len(strings.TrimLeft(text[end:], "="))
		switch {
		case isInFolder(value) || integrity().MatchString(value) || pinsCode(text, span{start, end}):
		case strings.ContainsAny(value, "+/") && leading(value, alphanumeric|base64Sign) == value && isJumbled(value) && isRandom(value):
			found = append(found, guess{span: span{start, end}})
		default:
			found = append(found, shifted(randomWords(value), start)...)
		}
		start = max(padded, end+1)
	}
	return found
}

// isInFolder reports whether a value is a path, which may start at a reference or follow a drive's letter.
func isInFolder(value string) bool {
	return filePath().MatchString(value) || strings.HasPrefix(value, `\`) && strings.Count(value, `\`) > 1 ||
		strings.HasPrefix(value, inReference) && strings.ContainsAny(value, `/\`)
}

func randomWords(text string) []guess {
	var found []guess
	for _, word := range runsOf(text, urlSafe) {
		if isRandom(word.of(text)) && !pinsCode(text, word) {
			found = append(found, guess{span: word})
		}
	}
	return found
}

func pinsCode(text string, word span) bool {
	const longestLabel = len("/archive/")
	before := text[max(0, word.start-longestLabel):word.start]
	return beforeDigest().MatchString(before) || commit().MatchString(word.of(text)) && beforeCommit().MatchString(before)
}
