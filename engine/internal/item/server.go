package item

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/engine/internal/form"
	"mcppol.dev/mcppol/schemas"
)

type server struct {
	defaults
	target   schemas.Target
	surfaces [sides]*schemas.Surface
	entries  map[string][]*entry
	err      error
}

// Server returns the items of a server target.
func Server(target schemas.Target) Target {
	facts := target.Server
	return &server{
		target:   target,
		surfaces: [sides]*schemas.Surface{&facts.Declared, &facts.Approved, &facts.Live},
		entries:  map[string][]*entry{},
	}
}

func (s *server) Subject() string { return s.target.Name }

func (s *server) Items(kind string, base Side) (items []Item) {
	if kind == "server" {
		return []Item{s}
	}
	for _, e := range s.paired(kind) {
		switch {
		case base != Live && !e.Differs(base):
		case kind != "arg":
			items = append(items, e)
		case e.IsLive():
			items = append(items, e.arguments()...)
		}
	}
	return items
}

func (s *server) Err() error { return s.err }

func (s *server) Field(name string) any {
	switch name {
	case "name":
		return s.target.Name
	case "fromConfig":
		return s.target.Origin.Source != ""
	case "launch":
		return launchRecord(s.target.Server.Launch)
	case "unreviewed":
		return s.unreviewed()
	case "lock":
		lock := s.surfaces[Approved]
		return Record{
			"inUse": lock.State == schemas.Read || lock.State == schemas.Unlisted, "hasEntry": lock.State == schemas.Read,
			"launch": launchRecord(s.approvedLaunch()), "launchVersion": lock.Launch.Version, "instructionsVersion": lock.Instructions.Version,
		}
	}
	return surface{s.surfaces[SideNamed[name]]}
}

func (s *server) unreviewed() (names []string) {
	for _, kind := range []string{"tool", "resource", "prompt"} {
		for _, e := range s.paired(kind) {
			if len(e.unreviewed()) > 0 {
				names = append(names, e.name)
			}
		}
	}
	return names
}

// approvedLaunch is empty if it cannot be read, and so differs from any real launch.
func (s *server) approvedLaunch() (launch schemas.Launch) {
	if schemas.Unmarshal("", []byte(s.surfaces[Approved].Launch.JSON), &launch) != nil {
		return schemas.Launch{}
	}
	return launch
}

func launchRecord(l schemas.Launch) Record {
	pairs := func(values map[string]string) (records []Record) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			records = append(records, Record{"name": name, "value": values[name]})
		}
		return records
	}
	transport := ""
	if l.Command != "" {
		transport = "stdio"
	} else if l.URL != "" {
		transport = "http"
	}
	return Record{
		"transport": transport, "command": l.Command, "args": l.Args, "env": pairs(l.Env),
		"envFile": l.EnvFile, "cwd": l.Dir, "url": l.URL, "headers": pairs(l.Headers),
	}
}

// At knows the paths /version, /hashes, /instructions and those under /launch.
func (s *server) At(side Side, path string) (string, schemas.Location) {
	from := s.surfaces[side]
	var d schemas.Definition
	inner, inLaunch := strings.CutPrefix(path, "/launch")
	switch {
	case inLaunch && side == Live:
		launch, _ := json.Marshal(s.target.Server.Launch)
		return canonicalAt(string(launch), inner), s.target.Origin
	case inLaunch:
		return canonicalAt(from.Launch.JSON, inner), locate(from, "", from.Launch, inner)
	case path == "/version":
		d = from.Version
	case path == "/instructions":
		d = from.Instructions
	case path == "/hashes" && len(from.Hashes) > 0:
		d = from.Hashes[0]
	case side == Live && s.target.Origin.Source != "":
		return "", s.target.Origin
	}
	method := "initialize"
	if from.Protocol >= "2026" {
		method = "server/discover"
	}
	return canonicalAt(d.JSON, ""), locate(from, method, d, "")
}

func canonicalAt(text, pointer string) string {
	at, found := descend(text, pointer)
	if canonical, err := schemas.Canonical(at.Raw); found && err == nil {
		return canonical
	}
	return ""
}

type surface struct{ *schemas.Surface }

func (s surface) Field(name string) any {
	switch name {
	case "present":
		return s.State == schemas.Read
	case "reason":
		return s.Reason
	case "source":
		return s.Source
	case "format":
		return s.Format
	case "selfPublished":
		return s.SelfPublished
	case "protocol":
		return s.Protocol
	case "name":
		return gjson.Get(s.ServerInfo.JSON, "name").String()
	case "version":
		return text(s.Version)
	case "instructions":
		return text(s.Instructions)
	case "hashes":
		var hashes []string
		for _, hash := range s.Hashes {
			hashes = append(hashes, strings.TrimPrefix(strings.ToLower(text(hash)), "sha256:"))
		}
		slices.Sort(hashes)
		return slices.Compact(hashes)
	}
	return s.listField(name)
}

func (s surface) listField(name string) any {
	var tools []schemas.Definition
	if s.Tools != nil {
		tools = s.Tools.Items
	}
	anyTool := func(has func(tool string) bool) bool {
		return slices.ContainsFunc(tools, func(d schemas.Definition) bool { return has(d.JSON) })
	}
	switch name {
	case "tools":
		names := make([]string, len(tools))
		for i, tool := range tools {
			names[i] = tool.Name
		}
		slices.Sort(names)
		return names
	case "toolCount":
		return len(tools)
	case "listsTools":
		return s.Tools != nil
	case "listsResources":
		return s.Resources != nil
	case "listsTemplates":
		return s.Templates != nil
	case "listsPrompts":
		return s.Prompts != nil
	case "toolsGenerated":
		return s.Tools != nil && s.Tools.Generated
	case "promptsGenerated":
		return s.Prompts != nil && s.Prompts.Generated
	case "statesSchemas":
		return anyTool(func(tool string) bool { return gjson.Get(tool, "inputSchema").Type != gjson.Null })
	case "statesHints":
		return anyTool(statesHints)
	case "statesScopes":
		return anyTool(func(tool string) bool { _, stated := scopes(tool); return stated })
	}
	return nil
}

// text returns a string's contents, and any other value as JSON.
func text(d schemas.Definition) string {
	if value := gjson.Parse(d.JSON); value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return canonicalAt(d.JSON, "")
}

// leaves calls visit for every key and every scalar in a value.
func leaves(value any, path string, visit func(path string, leaf any, isKey bool)) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range form.SortedNames(value) {
			visit(appendToken(path, key), key, true)
			leaves(value[key], appendToken(path, key), visit)
		}
	case []any:
		for i, element := range value {
			leaves(element, appendToken(path, strconv.Itoa(i)), visit)
		}
	default:
		visit(path, value, false)
	}
}
