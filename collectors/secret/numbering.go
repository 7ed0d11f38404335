package secret

import (
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/schemas"
)

// numbering keeps different hidden texts apart where a definition's meaning depends
// on it: in its name, its keys, an enum. There the second reads "[redacted 2]".
// A redactor remembers its numbers, so that they agree between a server's listing
// and its declaration, and a widened enum stays wider.
type numbering struct {
	mu sync.Mutex
	// given lists what each subject's definitions hide, in the order of the numbers.
	given map[string][]identity
	count int
}

var anyMark = lazy.Regexp(`\[redacted( \d+)?\]`)

func withoutNumbers(text string) string {
	return anyMark().ReplaceAllLiteralString(text, mark)
}

// assign returns the number of each text that a subject's definitions hide outside their prose.
func (n *numbering) assign(subject string, group []*schemas.Definition) map[identity]int {
	hidden := map[identity]bool{}
	// taken holds the marks that the server wrote itself.
	taken := map[string]bool{}
	for _, d := range group {
		for _, text := range append(significantStrings(d.JSON), d.Name) {
			for _, id := range tagsIn(text) {
				hidden[id] = true
			}
			for _, literal := range anyMark().FindAllString(text, -1) {
				taken[literal] = true
			}
		}
	}
	if len(hidden) == 0 {
		return nil
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	// A guard may see new tokens for ever.
	if n.given == nil || n.count > 16*maxHidden {
		n.given, n.count = map[string][]identity{}, 0
	}
	given := n.given[subject]
	numbers := map[identity]int{}
	for i, id := range slices.Backward(given) {
		if hidden[id] && !taken[numberedMark(i+1)] {
			numbers[id] = i + 1
		}
	}
	for _, id := range sortedIdentities(hidden) {
		for numbers[id] == 0 {
			given = append(given, id)
			n.count++
			if !taken[numberedMark(len(given))] {
				numbers[id] = len(given)
			}
		}
	}
	n.given[subject] = given
	return numbers
}

// significantStrings returns the strings of a definition that have a mark, and are not prose.
func significantStrings(definition string) []string {
	var found []string
	dec := jsontext.NewDecoder(strings.NewReader(definition), jsontext.AllowDuplicateNames(true))
	// name is that of the latest member. Inside an enum or a const, which starts at dataDepth, even a "title" is data.
	name, dataDepth := "", 0
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return found
		}
		if token.Kind() != '"' {
			continue
		}
		text, depth := token.String(), dec.StackDepth()
		isName := isMemberName(dec)
		if isName {
			name = text
			if depth <= dataDepth {
				dataDepth = 0
			}
			if dataDepth == 0 && (name == "enum" || name == "const") {
				dataDepth = depth
			}
		}
		kind, _ := dec.StackIndex(depth)
		isProse := depth == 0 || kind == '{' && !isName && dataDepth == 0 && (name == "description" || name == "title")
		if !isProse && strings.Contains(text, "[redacted") {
			found = append(found, text)
		}
	}
}
