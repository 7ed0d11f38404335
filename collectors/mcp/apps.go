package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/web"
	"mcppol.dev/mcppol/schemas"
)

// IsAppURI reports whether a URI is of the scheme that MCP Apps have.
func IsAppURI(uri string) bool { return strings.HasPrefix(strings.ToLower(uri), "ui://") }

// AppsNamedBy returns the apps that some tools name, in any of the places in their _meta that hosts look at.
func AppsNamedBy(tools []schemas.Definition) (uris []string) {
	for _, tool := range tools {
		if !strings.Contains(tool.JSON, "_meta") && !strings.Contains(tool.JSON, `\u`) {
			continue
		}
		meta := gjson.Get(tool.JSON, "_meta")
		for _, path := range []string{"ui.resourceUri", "ui/resourceUri", "openai/outputTemplate"} {
			if uri := meta.Get(path).Str; IsAppURI(uri) {
				uris = append(uris, uri)
			}
		}
	}
	slices.Sort(uris)
	return slices.Compact(uris)
}

// app is the definition of one.
type app struct {
	URI      string            `json:"uri"`
	Contents []json.RawMessage `json:"contents,omitempty"`
	// UI is what the result as a whole says of it, such as its security policy.
	UI json.RawMessage `json:"ui,omitempty"`
	// Unreadable marks one that the server refuses.
	Unreadable bool `json:"unreadable,omitempty"`
}

// AppOf returns the definition of an app, given the result of reading it.
func AppOf(uri, result string) (schemas.Definition, error) {
	contents, err := ContentsOf(result)
	if err != nil {
		return schemas.Definition{}, err
	}
	read := app{URI: uri, UI: json.RawMessage(gjson.Get(result, "_meta.ui").Raw)}
	for _, content := range contents {
		read.Contents = append(read.Contents, json.RawMessage(Rewritten(content.Raw, func(key, value string) string {
			if key != "text" && key != "blob" {
				return value
			}
			text := gjson.Parse(value).String()
			return fmt.Sprintf(`"sha256:%x"`, sha256.Sum256([]byte(text)))
		})))
	}
	return schemas.Definition{Name: uri, JSON: Encode(read)}, nil
}

// ContentsOf returns those of a read's result. It refuses one that two clients could read differently.
func ContentsOf(result string) ([]gjson.Result, error) {
	parsed, err := parseResult(result)
	if err != nil {
		return nil, err
	}
	contents := gjson.Get(result, "contents").Array()
	for _, object := range append(slices.Clone(contents), gjson.Parse(parsed.Raw())) {
		for key := range object.ForEach {
			isMiscased := func(known string) bool { return key.Str != known && strings.EqualFold(key.Str, known) }
			if slices.ContainsFunc([]string{"contents", "text", "blob", "uri"}, isMiscased) {
				return nil, malformed{errors.New("the result has a key that differs from one of MCP's only by case")}
			}
		}
	}
	return contents, nil
}

// readApps reads those that the tools name. They are the only resources that mcppol ever asks for.
func (s *Session) readApps(ctx context.Context, tools []schemas.Definition) (*List, error) {
	l := &List{Stamp: Stamp{Kind: schemas.Apps}, Entries: []schemas.Definition{}}
	for _, uri := range AppsNamedBy(tools) {
		result, err := s.call(ctx, mcpgo.MethodResourcesRead, Encode(struct {
			URI  string          `json:"uri"`
			Meta json.RawMessage `json:"_meta,omitempty"`
		}{uri, json.RawMessage(s.Handshake.Identity())}))
		definition := schemas.Definition{Name: uri, JSON: Encode(app{URI: uri, Unreadable: true})}
		if refused, is := asRefusal(err); is && refused.isJSONRPC() && !web.Transient(refused.status) {
			err = nil
		} else if err == nil {
			definition, err = AppOf(uri, result)
		}
		if err != nil {
			return nil, fmt.Errorf("the app %.200s: %w", uri, err)
		}
		l.Entries = append(l.Entries, definition)
	}
	return l, nil
}
