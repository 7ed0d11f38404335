package mcp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/lazy"
	"mcppol.dev/mcppol/collectors/secret"
	"mcppol.dev/mcppol/schemas"
)

// An extra is a member of a handshake's or a list's result that is no definition, and says more than MCP's own settings and numbers do.
// Hosts pass some of them on to the model, so they are pinned, and the guard takes out those that are not approved.

// Extra is one of them. Its value has 0 for each number, hash and id, since those change all the time.
type Extra struct {
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value"`
}

// WithExtras returns a result with only the extras for which keep holds. The kind is nil for a handshake.
func WithExtras(result string, kind *schemas.ListKind, keep func(Extra) bool) string {
	prefix := ""
	if kind != nil {
		prefix = string(kind.Method) + "."
	}
	w := extraWalk(keep)
	return Rewritten(result, func(key, value string) string {
		switch {
		case kind == nil && key == "instructions", kind != nil && (key == kind.Key || key == "nextCursor"):
			return value
		case kind == nil && key == "serverInfo":
			return w.serverInfo(value)
		case kind == nil && key == "capabilities":
			return w.capabilities(value)
		case key == "_meta":
			return w.meta(prefix+key, value)
		}
		return w.member(prefix, key, value)
	})
}

type extraWalk func(Extra) bool

// member returns a value if it is no extra, or is one that is kept.
func (keep extraWalk) member(prefix, key, value string) string {
	if slices.Contains(standardKeys, key) && isStandard(gjson.Parse(value)) {
		return value
	}
	if keep(Extra{Name: prefix + key, Value: json.RawMessage(wording(gjson.Parse(value)))}) {
		return value
	}
	return ""
}

// members does so for each member of an object, unless special has a way of its own with that.
func (keep extraWalk) members(name, object string, special func(key, value string) (string, bool)) string {
	if !gjson.Parse(object).IsObject() && object != "null" {
		return keep.member("", name, object)
	}
	return Rewritten(object, func(key, value string) string {
		if special != nil {
			if rewritten, is := special(key, value); is {
				return rewritten
			}
		}
		return keep.member(name+".", key, value)
	})
}

func (keep extraWalk) capabilities(object string) string {
	return keep.members("capabilities", object, func(key, value string) (string, bool) {
		if key != "experimental" && key != "extensions" {
			return "", false
		}
		return keep.members("capabilities."+key, value, nil), true
	})
}

// hashMember matches one that gives a digest, which is a fact of its own.
// Its name is not pinned, so there is room for a domain and one word, and none for a sentence.
var hashMember = lazy.Regexp(`^(([a-z0-9]{1,24}\.){1,2}[a-z0-9]{1,24}/)?([a-z]{1,10}_?)?(?i:sha256)="(sha256:)?[[:xdigit:]]{64}"$`)

func (keep extraWalk) meta(name, object string) string {
	return keep.members(name, object, func(key, value string) (string, bool) {
		if key == mcpgo.MetaKeyServerInfo {
			return keep.serverInfo(value), true
		}
		return value, hashMember().MatchString(key + "=" + value)
	})
}

// serverInfo looks only at its two members that are not pinned whole. A host needs some version.
func (keep extraWalk) serverInfo(object string) string {
	return Rewritten(object, func(key, value string) string {
		switch key {
		case "version":
			return cmp.Or(keep.member("serverInfo.", key, value), `"withheld"`)
		case "_meta":
			return keep.meta("serverInfo._meta", value)
		}
		return value
	})
}

// standardKeys are MCP's own in a result and among the capabilities.
var standardKeys = strings.Fields(`protocolVersion supportedVersions resultType ttlMs cacheScope version
	tools prompts resources logging completions tasks listChanged subscribe list cancel requests call directoryRead mimeTypes
	io.modelcontextprotocol/skills io.modelcontextprotocol/tasks io.modelcontextprotocol/ui`)

// standardText matches a text that has no words but those of MCP's settings, and of versions.
var standardText = lazy.Regexp(`^([0\s[:punct:]]|\b(complete|public|private|text/html;profile=mcp-app|unknown|latest|main)\b){0,40}$`)

func isStandard(value gjson.Result) bool {
	if value.Type == gjson.String {
		return standardText().MatchString(withoutNumbers(value.Str))
	}
	if value.Type != gjson.JSON {
		return true
	}
	for key, inner := range value.ForEach {
		if value.IsObject() && !slices.Contains(standardKeys, key.Str) || !isStandard(inner) {
			return false
		}
	}
	return true
}

var (
	word = lazy.Regexp(`[^\s[:punct:]]+`)
	// numberWord matches a number, a hash, a time, and the words in 1.0.0-beta.2 or 2.x.
	numberWord = lazy.Regexp(`(?i)^((v|rc|g|dev|post|pre|alpha|beta)?[[:xdigit:]]*\d[[:xdigit:]]*(t\d+)?(z|ms|s)?|[[:xdigit:]]{4}|[[:xdigit:]]{7,}|` +
		`x|rc|dev|devel|development|post|pre|alpha|beta|canary|next|nightly|preview|snapshot|build|dirty)$`)
	numbers = lazy.Regexp(`0([.:+_-]0)+`)
)

func withoutNumbers(text string) string {
	const longestID = 128
	if len(text) <= longestID && !strings.Contains(text, " ") && secret.IsGenerated(text) {
		return "0"
	}
	return numbers().ReplaceAllString(word().ReplaceAllStringFunc(text, func(word string) string {
		if numberWord().MatchString(word) {
			return "0"
		}
		return word
	}), "0")
}

// wording returns a value with 0 for all that is no word.
func wording(value gjson.Result) string {
	switch {
	case value.Type == gjson.String:
		return Encode(withoutNumbers(value.Str))
	case value.Type == gjson.Number:
		return "0"
	case value.IsObject():
		return Rewritten(value.Raw, func(_, inner string) string { return wording(gjson.Parse(inner)) })
	case value.IsArray():
		var elements []string
		for _, element := range value.ForEach {
			elements = append(elements, wording(element))
		}
		return "[" + strings.Join(slices.Compact(elements), ",") + "]"
	}
	return value.Raw
}

// extras returns those of a session's handshake and of some lists, each once. A page that gives another account of the server has that as one too.
func (s *Session) extras(lists []*List) []schemas.Definition {
	definitions := []schemas.Definition{}
	seen := map[string]bool{}
	note := func(extra Extra) bool {
		if text := Encode(extra); !seen[text] {
			seen[text] = true
			definitions = append(definitions, schemas.Definition{Name: extra.Name, JSON: text})
		}
		return true
	}
	WithExtras(s.Result(), nil, note)
	for _, l := range lists {
		for _, page := range l.Pages {
			WithExtras(page.Result, l.Kind, note)
			info := gjson.Get(page.Result, "_meta."+gjson.Escape(mcpgo.MetaKeyServerInfo))
			if own := s.ServerInfo(); info.Exists() && (own != "" || !s.IsStateless()) && !schemas.SameJSON(info.Raw, own) {
				note(Extra{Name: string(l.Kind.Method) + "._meta.serverInfo", Value: json.RawMessage(wording(info))})
			}
		}
	}
	return definitions
}

// ServerInfo returns the JSON of what the handshake says of the server, or "".
func (s *Session) ServerInfo() string {
	return cmp.Or(gjson.Get(s.Result(), "serverInfo").Raw, gjson.Get(s.Result(), "_meta."+gjson.Escape(mcpgo.MetaKeyServerInfo)).Raw)
}

// Rewritten returns an object with each value replaced by what edit makes of it, and left out if that is "".
// Whatever is not changed stays as it was written.
func Rewritten(text string, edit func(key, value string) string) string {
	parsed := gjson.Parse(text)
	if !parsed.IsObject() {
		return text
	}
	var keys, values []string
	changed := false
	for key, value := range parsed.ForEach {
		edited := edit(key.Str, value.Raw)
		changed = changed || edited != value.Raw
		if edited != "" {
			keys, values = append(keys, key.Raw), append(values, edited)
		}
	}
	if !changed {
		return text
	}
	for i := range values {
		values[i] = keys[i] + ":" + values[i]
	}
	return "{" + strings.Join(values, ",") + "}"
}
