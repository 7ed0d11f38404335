package hosts

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

var (
	frontMatter = regexp.MustCompile(`(?s)\A\s*---[ \t]*\r?\n(.*?)(\r?\n---|\z)`)
	// serversBlock matches that key with the lines under it.
	serversBlock = regexp.MustCompile(`(?m)^mcpServers[ \t]*:.*(\n([ \t#-].*|\r?)$)*`)
)

// parseAgent reads the servers in the front matter of an agent's definition. Beside entries, that lists the names of servers from other files.
func parseAgent(path string, text []byte) (document, error) {
	var front []byte
	if match := frontMatter.FindSubmatch(text); match != nil {
		front = match[1]
	}
	var agent struct {
		Servers any `yaml:"mcpServers"`
	}
	// A description often has a bare colon in it, which its host forgives.
	if yaml.Unmarshal(front, &agent) != nil && bytes.Contains(front, []byte("mcpServers")) {
		if blocks := serversBlock.FindAll(front, -1); len(blocks) != 1 || yaml.Unmarshal(blocks[0], &agent) != nil {
			return document{}, fmt.Errorf("%s: the mcpServers in its front matter are not valid YAML", path)
		}
	}
	parts, isList := agent.Servers.([]any)
	if !isList {
		parts = []any{agent.Servers}
	}
	servers := map[string]any{}
	for _, part := range parts {
		entries, isEntries := part.(map[string]any)
		if _, hasOddNames := part.(map[any]any); hasOddNames && !isEntries {
			return document{}, fmt.Errorf("%s: a server's name in its front matter is not text; put it in quotes", path)
		}
		for name, entry := range entries {
			if _, isTaken := servers[name]; isTaken {
				return document{}, fmt.Errorf("%s: has the server %q twice", path, name)
			}
			servers[name] = entry
		}
	}
	data, err := json.Marshal(map[string]any{"mcpServers": finite(servers)})
	if err != nil {
		return document{}, fmt.Errorf("%s: a key under mcpServers is not text; put it in quotes", path)
	}
	line := lineFinder(text)(bytes.Index(text, []byte("mcpServers")))
	return document{root: gjson.ParseBytes(data), line: func([]string, gjson.Result) int { return line }}, nil
}
