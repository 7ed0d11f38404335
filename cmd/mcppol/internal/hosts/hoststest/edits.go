// Package hoststest makes entries of hosts' configs, and edits to them, for the tests that no edit goes unseen.
package hoststest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Entries returns a stdio entry and a remote one. They have every host's fields, and some of nobody's.
// The first runs the fixture called server, and the second contacts a URL.
//
//nolint:gosec // The password is made up. There is only one, since its digest is slow.
func Entries(url string, commandIsList bool) []map[string]any {
	shared := map[string]any{
		"disabled": false, "enabled": true, "trust": false, "timeout": 60, "autoApprove": []any{"read_note"},
		"future": map[string]any{"depth": []any{map[string]any{"ratio": 0.5}}},
	}
	local := map[string]any{
		"command": "server", "args": []any{"fixed"}, "cwd": ".", "env_vars": []any{"PATH"},
		"env":         map[string]any{"MODE": "m", "PORT": 8080, "DB": "postgres://readonly:hunter22@db"},
		"environment": map[string]any{"MODE": "m"},
	}
	if commandIsList {
		local["command"], local["args"] = []any{"server", "fixed"}, []any{"ignored"}
	}
	remote := map[string]any{
		"url": url + "?a", "httpUrl": url + "?b", "serverUrl": url + "?c", "headersHelper": "./helper",
		"headers": map[string]any{"X-Team": "a"}, "http_headers": map[string]any{"X-Team": "b"},
		"oauth": map[string]any{"clientId": "i", "scopes": []any{"read"}},
	}
	maps.Copy(local, shared)
	maps.Copy(remote, shared)
	return []map[string]any{local, remote}
}

// Edits returns copies of an entry, each with one value in it changed, removed or added, by a name that says which.
func Edits(entry map[string]any, seed uint64) map[string]any {
	return edits(entry, rand.New(rand.NewPCG(seed, 0))) //nolint:gosec // It must repeat.
}

func edits(value any, random *rand.Rand) map[string]any {
	letter := strconv.FormatInt(10+random.Int64N(26), 36)
	edited := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		edited["+"] = withMember(value, "new_"+letter, letter)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			edited["/"+key+"-"] = withMember(value, key, nil)
			for name, member := range edits(value[key], random) {
				edited["/"+key+name] = withMember(value, key, member)
			}
		}
	case []any:
		edited["+"] = append(slices.Clone(value), letter)
		for i := range value {
			edited[fmt.Sprintf("/%d-", i)] = slices.Delete(slices.Clone(value), i, i+1)
			for name, element := range edits(value[i], random) {
				edited[fmt.Sprintf("/%d%s", i, name)] = slices.Replace(slices.Clone(value), i, i+1, element)
			}
		}
	case string:
		edited["~"] = value + letter
	case bool:
		edited["~"] = !value
	default:
		edited["~"] = 100 + random.IntN(100)
		edited["~text"] = fmt.Sprint(value)
	}
	return edited
}

// withMember returns a copy of an object in which a member is set, or removed if it is nil.
func withMember(object map[string]any, key string, member any) map[string]any {
	changed := maps.Clone(object)
	changed[key] = member
	if member == nil {
		delete(changed, key)
	}
	return changed
}

// Config returns the text of a config that has entries at a place such as "mcp/servers". A key * becomes the project ".".
func Config(path, place string, entries map[string]any) string {
	for _, key := range slices.Backward(strings.Split(place, "/")) {
		entries = map[string]any{strings.ReplaceAll(key, "*", "."): entries}
	}
	marshal := json.Marshal
	if strings.HasSuffix(path, ".toml") {
		marshal = toml.Marshal
	}
	text, err := marshal(entries)
	if err != nil {
		panic(err)
	}
	// JSON is YAML too.
	if strings.HasSuffix(path, ".md") {
		return "---\n" + string(text) + "\n---\n"
	}
	return string(text)
}
