// Package listing reads MCP's own objects out of JSON, whether that came from a
// server or a file. It keeps each definition as written, and refuses JSON that
// two clients could read differently.
package listing

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/schemas"
)

// MaxItems bounds each list.
const MaxItems = 100_000

// Kind is one of MCP's four lists.
type Kind struct {
	// Key holds the list in a result, and Identifier names an entry.
	Key, Identifier    string
	Method, Capability string
	Of                 func(*schemas.Surface) **schemas.List
}

// Kinds lists them, tools first.
var Kinds = []Kind{
	{"tools", "name", "tools/list", "tools", func(s *schemas.Surface) **schemas.List { return &s.Tools }},
	{"resources", "uri", "resources/list", "resources", func(s *schemas.Surface) **schemas.List { return &s.Resources }},
	{"resourceTemplates", "uriTemplate", "resources/templates/list", "resources", func(s *schemas.Surface) **schemas.List { return &s.Templates }},
	{"prompts", "name", "prompts/list", "prompts", func(s *schemas.Surface) **schemas.List { return &s.Prompts }},
}

// Text is valid JSON and the name of its source.
type Text struct {
	Name string
	Root gjson.Result
	// Lines is set if lines mean something, as they do in a file.
	Lines bool

	data string
	// offset and line are the last position looked up. Most lookups go forwards.
	offset, line int
}

// Parse takes JSON that is known to be valid.
func Parse(name, data string, lines bool) *Text {
	return &Text{Name: name, Root: gjson.Parse(data), Lines: lines, data: data}
}

// Line returns the line on which a value starts, or 0.
func (t *Text) Line(value gjson.Result) int {
	if !t.Lines {
		return 0
	}
	if value.Index < t.offset {
		t.offset, t.line = 0, 0
	}
	t.line += strings.Count(t.data[t.offset:value.Index], "\n")
	t.offset = value.Index
	return t.line + 1
}

// Errorf words a fault in a value.
func (t *Text) Errorf(value gjson.Result, format string, args ...any) error {
	return fmt.Errorf("%s: %s", schemas.Location{Source: t.Name, Line: t.Line(value)}, fmt.Sprintf(format, args...))
}

// Definition returns a value as a fact. Null is not stated.
func (t *Text) Definition(name string, value gjson.Result) schemas.Definition {
	if value.Type == gjson.Null {
		return schemas.Definition{}
	}
	return schemas.Definition{Name: name, JSON: value.Raw, Line: t.Line(value)}
}

// Members is an object's members by name. An absent one is null.
type Members map[string]gjson.Result

// Object returns the members of a value, which has none if it is not an object.
func Object(value gjson.Result) Members {
	members := Members{}
	if value.IsObject() {
		for key, member := range value.ForEach {
			members[key.Str] = member
		}
	}
	return members
}

// protocolKeys are the keys that clients decode into fields, which many do whatever the case.
var protocolKeys = []string{
	"jsonrpc", "id", "method", "params", "result", "error", "resultType", "nextCursor", "protocolVersion", "capabilities", "serverInfo", "instructions",
	"tools", "resources", "resourceTemplates", "prompts", "_meta", "name", "title", "description", "version", "uri", "uriTemplate", "mimeType", "arguments",
	"inputSchema", "outputSchema", "annotations", "icons", "execution", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint",
	"type", "properties", "required", "additionalProperties", "$defs",
}

var exactKeys = func() map[string]bool {
	keys := map[string]bool{}
	for _, key := range protocolKeys {
		keys[key] = true
	}
	return keys
}()

// CheckKeys refuses an object in which a key is a protocol key in another case.
func (t *Text) CheckKeys(object gjson.Result) (err error) {
	if object.IsObject() {
		object.ForEach(func(key, value gjson.Result) bool {
			err = t.CheckKey(key.Str, value)
			return err == nil
		})
	}
	return err
}

// CheckKey does the same for one member.
func (t *Text) CheckKey(key string, value gjson.Result) error {
	if exactKeys[key] {
		return nil
	}
	if i := slices.IndexFunc(protocolKeys, func(known string) bool { return strings.EqualFold(known, key) }); i >= 0 {
		return t.Errorf(value, "the key %q differs from %q only by case, so clients disagree on what it means", key, protocolKeys[i])
	}
	return nil
}

// List reads one list, or one page of it. If names is set, an entry may be just its name.
func (t *Text) List(kind Kind, list gjson.Result, protocol string, names bool) (*schemas.List, error) {
	if !list.IsArray() {
		return nil, t.Errorf(list, "%q must be a list, and is %.40s", kind.Key, cmp.Or(list.Raw, "missing"))
	}
	read := &schemas.List{Items: []schemas.Definition{}, Line: t.Line(list)}
	for c := (&cursor{list, 1}); c.peek() != ']'; {
		entry, name, err := t.entry(kind, c, names)
		if err != nil {
			return nil, err
		}
		if len(read.Items) == MaxItems {
			return nil, t.Errorf(list, "%q has more than the limit of %d entries", kind.Key, MaxItems)
		}
		read.Items = append(read.Items, schemas.Definition{Name: strings.Clone(name), JSON: entry.Raw, Line: t.Line(entry), Protocol: protocol})
	}
	return read, nil
}

func (t *Text) entry(kind Kind, c *cursor, names bool) (entry gjson.Result, name string, err error) {
	check := func(key string, value gjson.Result) { err = cmp.Or(err, t.CheckKey(key, value)) }
	checkMember := func(key string) { check(key, c.value(nil)) }
	entry = c.value(func(key string) {
		switch key {
		case kind.Identifier:
			name = c.value(nil).Str
		case "annotations", "inputSchema":
			c.value(checkMember)
		default:
			checkMember(key)
		}
	})
	if names && entry.Type == gjson.String {
		name, entry.Raw = entry.Str, `{"`+kind.Identifier+`":`+entry.Raw+`}`
	}
	if err == nil && name == "" {
		err = t.Errorf(entry, "an entry of %q has no %q", kind.Key, kind.Identifier)
	}
	return entry, name, err
}

// Identity reads what a handshake or a listing says of the server itself.
func (t *Text) Identity(result Members, into *schemas.Surface) error {
	info := result["serverInfo"]
	if !info.Exists() {
		info = Object(result["_meta"])["io.modelcontextprotocol/serverInfo"]
	}
	if into.ServerInfo.JSON == "" {
		into.ServerInfo, into.Version = t.Definition("", info), t.Definition("", Object(info)["version"])
		t.hashes(Object(info)["_meta"], into)
	}
	if into.Instructions.JSON == "" {
		into.Instructions = t.Definition("", result["instructions"])
	}
	t.hashes(result["_meta"], into)
	return t.CheckKeys(info)
}

func (t *Text) hashes(meta gjson.Result, into *schemas.Surface) {
	for key, value := range meta.ForEach {
		if strings.HasSuffix(strings.ToLower(key.Str), "sha256") && value.Str != "" {
			into.Hashes = append(into.Hashes, t.Definition(key.Str, value))
		}
	}
}

// Exchange records a request and its reply as evidence.
func Exchange(request, status, reply string, keepReply bool) schemas.Exchange {
	sum := sha256.Sum256([]byte(reply))
	if !keepReply {
		reply = ""
	}
	return schemas.Exchange{Request: request, Status: status, SHA256: hex.EncodeToString(sum[:]), Reply: reply}
}
