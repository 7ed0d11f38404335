package render

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/net/publicsuffix"
)

// A mention is only pointed out to the reviewer, and decides nothing. So these patterns may err in both directions.
var (
	addressPattern = wholeWord(
		`[a-z][a-z0-9+.-]*://.+`,
		`(mailto:)?[\w.+-]+@[\w-]+(\.[\w-]+)+`,
		`(localhost|\d{1,3}(\.\d{1,3}){3})([:/].*)?`,
		`[\w-]+(\.[\w-]+)+:\d{2,5}(/.*)?`,
		`[a-z][\w-]*:\d{2,5}/.*`,
		`[\w.-]+@[\w-]+(\.[\w-]+)+:.+`,
		`([[:xdigit:]]{1,4}(:[[:xdigit:]]{1,4})*)?::[[:xdigit:]:]*\d`,
		`\+\d{8,15}`,
	)
	// privatePathPattern matches what lies outside a project, or holds its secrets or its agents' instructions.
	privatePathPattern = wholeWord(
		`(~\w*|\.\.|\$(?-i:[A-Z_]+)|\$\{\w+\}|%\w+%|[a-z]:|\\\\[\w.$-]+)[/\\].*`,
		`/(etc|home|(?-i:Users)|root|proc|var|run|secrets?)(/.*)?`,
		`(.*/)?\.(env|ssh|aws|kube|docker|gnupg|pgpass|claude|cursor|mcp|\w+rc|\w+_history)\b.*`,
		`(.*/)?([\w.-]+\.(env|pem|key)|id_(rsa|ed25519|ecdsa)|(claude|agents|gemini)\.md|mcp\.json)`,
	)
	pathPattern = wholeWord(
		`\.?/[\w.{}-]{2,}(/.*)?`,
		`\.([\w.-]+/|git\b).*`,
		`[\w./\\-]+\.(json|ya?ml|toml|ini|conf|cfg|db|sqlite|sh|ps1|py|md|txt|log|csv)`,
	)
)

// wordyDomains are top-level ones that more often end a field's or a file's name.
var wordyDomains = setOf(`id name email data date page read search total link events properties md py rs sh so pl to is in at by as no be do me
	int new next now free live open save run fail help group team list map content services network report review status tab zip mov`)

// isAddress knows a bare host by the public list of suffixes.
func isAddress(word string) bool {
	host, _, hasPath := strings.Cut(strings.ToLower(word), "/")
	suffix, isReal := publicsuffix.PublicSuffix(host)
	isReal = isReal || strings.Contains(suffix, ".") || suffix == "example"
	isHost := isReal && len(host) > len(suffix)+1 && !strings.ContainsAny(host, `\_{$`) && host[0] != '.'
	return isHost && (hasPath || !wordyDomains[suffix]) || addressPattern().MatchString(word)
}

func wholeWord(alternatives ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^(` + strings.Join(alternatives, "|") + `)$`)
	})
}

// mentionRows points out the paths and addresses that some new texts name, and the tools of other servers. Honest tools often name their neighbours.
func mentionRows(texts []string, isTool, isOwnTool func(name string) bool) []row {
	var private, paths, addresses, tools []string
	for _, text := range texts {
		words := wordsOf(text)
		for i, word := range words {
			bare := strings.Trim(word, "`")
			switch shown := shorten(bare, shortValue); {
			case isOwnTool(bare):
			case namesTool(words, i, isTool):
				tools = append(tools, shown)
			case !strings.ContainsAny(bare, `./\+_:`):
			case privatePathPattern().MatchString(bare) && !strings.Contains(bare, "://"):
				private = append(private, shown)
			case isAddress(bare):
				addresses = append(addresses, shown)
			case pathPattern().MatchString(bare):
				paths = append(paths, shown)
			}
		}
	}
	weight := namesPath
	if len(private) > 0 {
		weight = privatePath
	}
	return slices.Concat(
		mentionRow("a path", slices.Concat(private, paths), suspicious, weight),
		mentionRow("an address", addresses, suspicious, namesAddress),
		mentionRow("another server's tool", tools, notable, namesOtherTool),
	)
}

func mentionRow(what string, names []string, level alarm, weight int) []row {
	if len(names) == 0 {
		return nil
	}
	mention := listed("LOOK", distinct(names))
	mention.Spans = slices.Concat(plain("names "+what+": "), mention.Spans)
	mention.Alarm, mention.risk = level, risk{weight, mention.text()}
	return []row{mention}
}

// namesTool takes an ordinary word, such as "search", for a tool's name only where the text marks it as one.
// It takes a name that the report does not know only if it looks like one and is called a tool.
func namesTool(words []string, i int, isOtherTool func(string) bool) bool {
	name := strings.Trim(words[i], "`")
	isCalledATool := i+1 < len(words) && words[i+1] == "tool" ||
		i > 0 && slices.Contains([]string{"tool", "call", "invoke"}, strings.ToLower(words[i-1]))
	if !isOtherTool(name) {
		return isCalledATool && strings.Contains(name, "_")
	}
	isOrdinary := !strings.ContainsAny(name, "_-.") && strings.ToLower(name[1:]) == name[1:]
	return !isOrdinary || isCalledATool || name != words[i]
}

// wordsOf splits a text at spaces, quotes and brackets. It keeps backticks, which mark a name.
func wordsOf(text string) []string {
	text = strings.NewReplacer("</", "<", ":http", " http", " @/", " /", " @~", " ~", " @.", " .").Replace(text)
	words := strings.FieldsFunc(text, func(r rune) bool {
		// These scripts have no spaces between words.
		return unicode.IsSpace(r) || strings.ContainsRune(`"'“”‘’()[]<>,;=*|。，、：；（）「」`, r) || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
	})
	for i, word := range words {
		words[i] = strings.TrimRight(word, ".:!?")
	}
	return slices.DeleteFunc(words, func(word string) bool { return strings.Trim(word, "`") == "" })
}
