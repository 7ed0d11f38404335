package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/collectors/internal/listing"
	"mcppol.dev/mcppol/schemas"
)

var tools = listing.Kinds[0]

// npmKeys mark a package.json, which has a name and a version as a server.json does.
var npmKeys = []string{"dependencies", "devDependencies", "scripts", "bin", "main"}

// declaration tells the formats apart by their contents, since their files go by any name.
func (d *document) declaration(root listing.Members) error {
	if entries := root["servers"].Array(); root["servers"].IsArray() && len(entries) == 1 && !statesList(root) {
		root = listing.Object(root["servers"].Get("0"))
	}
	bundle := root["manifest_version"].Exists() || root["dxt_version"].Exists()
	if !bundle && root["server"].Get("name").Exists() && !statesList(root) {
		root = listing.Object(root["server"])
	}
	switch {
	case d.Root.IsArray():
		return d.docker()
	case bundle:
		d.Format = "MCPB manifest"
	case strings.Contains(root["$schema"].Str, "server-card") || root["serverInfo"].Exists() && (root["transport"].Exists() || root["authentication"].Exists()):
		d.Format = "server card"
	case !statesList(root) && !root["packages"].Exists() && slices.ContainsFunc(npmKeys, func(key string) bool { return root[key].Exists() }):
		return d.Errorf(d.Root, "is the wrong kind of file: it is an npm package.json, which declares nothing about a server")
	case root["name"].Type == gjson.String && !root["serverInfo"].Exists():
		d.Format = "server.json"
	}
	dynamic := false
	for _, kind := range listing.Kinds {
		if stated := root[kind.Key]; stated.Str == "dynamic" || stated.Get("#").Int() == 1 && stated.Get("0").Str == "dynamic" {
			delete(root, kind.Key)
			d.Format, dynamic = cmp.Or(d.Format, "server card"), dynamic || kind.Key == "resourceTemplates"
		} else if stated.Type == gjson.Null && d.Format != "" {
			delete(root, kind.Key)
		}
	}
	if err := d.listing(root, true); err != nil || d.Format == "listing" {
		return err
	}
	if d.Resources != nil && d.Templates == nil && !dynamic {
		// These formats have one list for both.
		d.Templates = &schemas.List{Items: []schemas.Definition{}, Line: d.Resources.Line}
	}
	if !root["serverInfo"].Exists() {
		d.Version = d.Definition("", root["version"])
		if old := root["version_detail"].Get("version"); old.Exists() {
			d.Version = d.Definition("", old)
		}
	}
	if bundle {
		return d.bundle(root)
	}
	return cmp.Or(d.registry(root), d.toolMap(root["capabilities"].Get("tools")))
}

func (d *document) bundle(root listing.Members) error {
	saved := listing.Object(listing.Object(root["_meta"])["com.microsoft.windows"].Get("static_responses"))
	err := d.addTools(saved["tools/list"].Get("tools"))
	if d.Tools != nil {
		d.Tools.Generated = root["tools_generated"].Bool()
	}
	if d.Prompts != nil {
		d.Prompts.Generated = root["prompts_generated"].Bool()
	}
	return err
}

var imageTag = regexp.MustCompile(`:v?(\d+\.\d+\.\d+[\w.+-]*)$`)

func (d *document) registry(root listing.Members) error {
	for _, entry := range root["packages"].ForEach {
		for _, key := range []string{"fileSha256", "file_sha256"} {
			if hash := entry.Get(key); hash.Str != "" {
				d.Hashes = append(d.Hashes, d.Definition(key, hash))
			}
		}
	}
	published := listing.Object(listing.Object(root["_meta"])["io.modelcontextprotocol.registry/publisher-provided"])
	for image, entry := range published["io.github.stacklok"].ForEach {
		// ToolHive's top-level version numbers its catalogue entry. The server's is the image's tag.
		d.Format, d.Version = "ToolHive server.json", schemas.Definition{}
		if tag := imageTag.FindStringSubmatch(image.Str); tag != nil {
			d.Version = schemas.Definition{JSON: `"` + tag[1] + `"`, Line: d.Line(entry)}
		}
		if err := cmp.Or(d.addTools(entry.Get("tools")), d.addTools(entry.Get("tool_definitions"))); err != nil {
			return err
		}
	}
	return nil
}

// addTools adds a further list, whose definitions replace earlier ones of the same name.
func (d *document) addTools(list gjson.Result) error {
	if list.Type == gjson.Null {
		return nil
	}
	more, err := d.List(tools, list, "", true)
	if err != nil {
		return err
	}
	if d.Tools != nil {
		replaced := map[string]bool{}
		for _, tool := range more.Items {
			replaced[tool.Name] = true
		}
		more.Items = append(more.Items, slices.DeleteFunc(d.Tools.Items, func(tool schemas.Definition) bool { return replaced[tool.Name] })...)
	}
	d.Tools = more
	return nil
}

// toolMap reads the cards that keep definitions, by name, where MCP keeps the tools capability.
func (d *document) toolMap(capability gjson.Result) error {
	if capability.IsArray() {
		return d.addTools(capability)
	}
	for name, tool := range capability.ForEach {
		if !tool.Get("description").Exists() && !tool.Get("inputSchema").Exists() {
			continue
		}
		if d.Format = "server card"; d.Tools == nil {
			d.Tools = &schemas.List{Line: d.Line(capability)}
		}
		d.Tools.Items = append(d.Tools.Items, d.Definition(name.Str, tool))
	}
	return nil
}

// docker reads Docker's tools.json, in which an empty list means that the tools are found at run time.
func (d *document) docker() error {
	d.Format = "Docker tools.json"
	list, err := d.List(tools, d.Root, "", true)
	if err != nil || len(list.Items) == 0 {
		return err
	}
	d.Tools = list
	d.Shallow = slices.ContainsFunc(list.Items, func(tool schemas.Definition) bool { return gjson.Get(tool.JSON, "arguments").Exists() })
	for i, tool := range list.Items {
		if d.Shallow && !gjson.Get(tool.JSON, "inputSchema").Exists() {
			list.Items[i].JSON = strings.TrimSuffix(tool.JSON, "}") + `,"inputSchema":` + dockerSchema(gjson.Get(tool.JSON, "arguments")) + "}"
		}
	}
	return nil
}

func dockerSchema(arguments gjson.Result) string {
	properties, required := map[string]any{}, []string{}
	for _, argument := range arguments.Array() {
		name, schema := argument.Get("name").Str, map[string]string{}
		if kind := argument.Get("type").Str; slices.Contains([]string{"string", "number", "integer", "boolean", "array", "object"}, kind) {
			schema["type"] = kind
		}
		if _, repeated := properties[name]; !repeated && !argument.Get("optional").Bool() {
			required = append(required, name)
		}
		properties[name] = schema
	}
	text, _ := schemas.Marshal(map[string]any{"type": "object", "properties": properties, "required": required})
	// On one line, so that it adds none to the file.
	return strings.ReplaceAll(string(text), "\n", "")
}
