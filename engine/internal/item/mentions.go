package item

import (
	"iter"
	"strings"
	"unicode"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
	"mcppol.dev/mcppol/schemas"
)

// mentions lists where one server's text has the name of a tool that only other servers offer, as rule.#Mention.
// A model reads through capitals, look-alike letters and invisible ones, so texts and names are compared as drawn.
func (c *config) mentions() (found []Record) {
	named := c.toolsBySpelling()
	type mention struct {
		saying
		tool string
	}
	for _, m := range c.servers {
		seen := map[mention]bool{}
		own := m.ownNames()
		for _, said := range m.sayings() {
			for word := range identifiers(said.text) {
				tool, isTool := named[word]
				if !isTool || own[asDrawn(tool.name)] || seen[mention{said, tool.name}] {
					continue
				}
				seen[mention{said, tool.name}] = true
				found = append(found, Record{
					"server": m.name, "subject": said.subject, "path": said.path, "text": said.text, "tool": tool.name, "owner": tool.server,
				})
			}
		}
	}
	return found
}

// toolsBySpelling maps each way of writing a tool's name to the first offer of it. Hosts put the server's name before it.
func (c *config) toolsBySpelling() map[string]offer {
	owners := c.toolOwners()
	named := map[string]offer{}
	add := func(spelling, name, server string) {
		if _, taken := named[spelling]; !taken {
			named[spelling] = offer{name: name, server: server}
		}
	}
	names := form.SortedNames(owners)
	for _, name := range names {
		add(asDrawn(name), name, owners[name][0])
	}
	for _, name := range names {
		// Words are trimmed likewise.
		add(strings.Trim(asDrawn(name), "_-."), name, owners[name][0])
		for _, server := range owners[name] {
			for _, prefix := range []string{server + "_", server + "-", "mcp_" + server + "_"} {
				add(asDrawn(prefix+name), name, server)
			}
		}
	}
	return named
}

// ownNames holds the names of a server's tools. An argument's name is no excuse, since any tool can be given an unused one.
func (m *member) ownNames() map[string]bool {
	own := map[string]bool{}
	for _, tool := range m.tools {
		own[asDrawn(tool.Name)] = true
	}
	return own
}

// saying is a text of a server's, and where it stands.
type saying struct{ subject, path, text string }

// sayings returns the strings in a server's listings that say something, as a name, a URL or an enum's value does not.
func (m *member) sayings() (all []saying) {
	add := func(subject, root string, d *definition) {
		leaves(d.decoded(), root, func(path string, leaf any, isKey bool) {
			text, _ := leaf.(string)
			isForReading := !isKey && (strings.HasSuffix(path, "/description") || path == "/instructions")
			if isForReading || strings.ContainsFunc(text, unicode.IsSpace) || !isASCII(text) {
				all = append(all, saying{subject: subject, path: path, text: text})
			}
		})
	}
	for _, listing := range m.listings {
		add(m.name, "/instructions", listing.instructions)
		add(m.name, "/serverInfo", listing.info)
		for _, l := range schemas.ListKinds {
			for _, d := range listing.definitions(l) {
				add(d.Name, "", d)
			}
		}
	}
	return all
}

// identifiers yields the words of a text that could be a tool's name, and their parts.
func identifiers(text string) iter.Seq[string] {
	// Markdown escapes an underscore.
	text = strings.ReplaceAll(asDrawn(text), `\_`, "_")
	words := strings.FieldsFunc(text, endsName)
	if !isASCII(text) {
		// Some scripts put no space around a name in Latin letters.
		words = append(words, strings.FieldsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || endsName(r) })...)
	}
	return func(yield func(string) bool) {
		for _, word := range words {
			if !yieldParts(strings.Trim(word, "_-."), yield) {
				return
			}
		}
	}
}

func endsName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./", r)
}

// yieldParts yields each run of a word's pieces, which are divided by "__", "." and "/": mcp__mail__send, mail.send, send.Then.
func yieldParts(word string, yield func(string) bool) bool {
	const mostPieces = 8
	var starts []int
	start := 0
	for end := 0; end <= len(word); end++ {
		divider := dividerAt(word[end:])
		if divider == 0 && end < len(word) {
			continue
		}
		starts = append(starts, start)
		for _, from := range starts[max(0, len(starts)-mostPieces):] {
			if from < end && !yield(strings.Trim(word[from:end], "_-")) {
				return false
			}
		}
		start = end + divider
	}
	return true
}

// dividerAt returns the length of the divider with which a text starts, or 0.
func dividerAt(text string) int {
	switch {
	case strings.HasPrefix(text, "__"):
		return 2
	case strings.HasPrefix(text, ".") || strings.HasPrefix(text, "/"):
		return 1
	}
	return 0
}
