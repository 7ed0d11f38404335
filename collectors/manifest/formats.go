package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mcppol.dev/mcppol/collectors/jsontree"
	"mcppol.dev/mcppol/collectors/listing"
	"mcppol.dev/mcppol/schemas"
)

const (
	formatListing  = "listing"
	formatBundle   = "MCPB manifest"
	formatCard     = "server card"
	formatRegistry = "server.json"
	formatToolHive = "ToolHive server.json"
	formatDocker   = "Docker tools.json"
)

// npmKeys mark a package.json, which has a name and a version as a server.json does.
var npmKeys = []string{"dependencies", "devDependencies", "scripts", "bin", "main"}

// readDeclaration tells the formats apart by their contents, since their files go by any name.
func (d *document) readDeclaration() error {
	if d.file.IsArray() {
		return d.readDocker()
	}
	if err := d.recognise(); err != nil {
		return err
	}
	if err := d.readListing(d.statedKinds(), true); err != nil {
		return err
	}
	if d.Format == formatListing {
		return nil
	}
	if d.Resources != nil && d.Templates == nil && !isDynamic(d.root.Get(schemas.Templates.Key)) {
		// These formats have one list for both.
		d.Templates = &schemas.List{Items: []schemas.Definition{}, Line: d.Resources.Line}
	}
	if !d.has("serverInfo") {
		d.Version = listing.Definition("", d.root.Get("version"))
		if old := d.root.Get("version_detail", "version"); old.Exists() {
			d.Version = listing.Definition("", old)
		}
	}
	if d.Format == formatBundle {
		return d.readBundle()
	}
	d.readPackages()
	if err := d.readToolHive(); err != nil {
		return err
	}
	return d.readToolMap(d.root.Get("capabilities", "tools"))
}

// recognise goes inside the registry's wrappers, and sets the format unless the file is a plain listing.
func (d *document) recognise() error {
	if entry := d.root.Get("servers").Sole(); entry.Exists() && !d.statesList() {
		d.root = entry
	}
	if d.has("manifest_version") || d.has("dxt_version") {
		d.Format = formatBundle
		return nil
	}
	if d.root.Get("server", "name").Exists() && !d.statesList() {
		d.root = d.root.Get("server")
	}
	namesCardSchema := strings.Contains(d.root.Get("$schema").Str(), "server-card")
	isOldCard := d.has("serverInfo") && (d.has("transport") || d.has("authentication"))
	switch {
	case namesCardSchema || isOldCard:
		d.Format = formatCard
	case !d.statesList() && !d.has("packages") && slices.ContainsFunc(npmKeys, d.has):
		return d.file.Errorf("is the wrong kind of file: it is an npm package.json, which declares nothing about a server")
	case d.root.Get("name").IsString() && !d.has("serverInfo"):
		d.Format = formatRegistry
	}
	return nil
}

// statedKinds leaves out the lists of which the declaration makes no claim.
func (d *document) statedKinds() []*schemas.ListKind {
	var kinds []*schemas.ListKind
	for _, kind := range schemas.ListKinds {
		list := d.root.Get(kind.Key)
		if isDynamic(list) {
			d.Format = cmp.Or(d.Format, formatCard)
			continue
		}
		// Only a listing is held to MCP's shapes. Cards also use "skills" for things that are not MCP's.
		noClaim := !list.Stated() || kind.Extension && !allIdentified(kind, list)
		if d.Format == "" || !noClaim {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

func isDynamic(list jsontree.Value) bool {
	return list.Str() == "dynamic" || list.Sole().Str() == "dynamic"
}

func allIdentified(kind *schemas.ListKind, list jsontree.Value) bool {
	for entry := range list.Elements {
		if !entry.Get(kind.Identifier).IsString() {
			return false
		}
	}
	return list.IsArray()
}

// isTrue also takes a flag that was written as a string or a number.
func isTrue(flag jsontree.Value) bool {
	set, _ := strconv.ParseBool(cmp.Or(flag.Str(), flag.Raw()))
	return set
}

func (d *document) readBundle() error {
	err := d.addTools(d.root.Get("_meta", "com.microsoft.windows", "static_responses", "tools/list", "tools"))
	if d.Tools != nil {
		d.Tools.Generated = isTrue(d.root.Get("tools_generated"))
	}
	if d.Prompts != nil {
		d.Prompts.Generated = isTrue(d.root.Get("prompts_generated"))
	}
	return err
}

var versionTag = regexp.MustCompile(`:v?(\d+\.\d+\.\d+[\w.+-]*)$`)

// imageVersion returns the version in the tag of a container image, or "".
func imageVersion(image string) string {
	match := versionTag.FindStringSubmatch(image)
	if match == nil {
		return ""
	}
	return match[1]
}

// readPackages reads the hashes and versions of a server.json's packages.
func (d *document) readPackages() {
	for entry := range d.root.Get("packages").Elements {
		for _, key := range []string{"fileSha256", "file_sha256"} {
			if hash := entry.Get(key); hash.Str() != "" {
				d.Hashes = append(d.Hashes, listing.Definition(key, hash))
			}
		}
		version := cmp.Or(entry.Get("version").Str(), imageVersion(entry.Get("identifier").Str()))
		if version != "" {
			d.PackageVersions = append(d.PackageVersions, version)
		}
	}
	slices.Sort(d.PackageVersions)
	d.PackageVersions = slices.Compact(d.PackageVersions)
}

func (d *document) readToolHive() error {
	images := d.root.Get("_meta", "io.modelcontextprotocol.registry/publisher-provided", "io.github.stacklok")
	var lists []jsontree.Value
	for image, entry := range images.Members {
		d.Format = formatToolHive
		// ToolHive's top-level version numbers its catalogue entry. The server's is the image's tag.
		d.Version = schemas.Definition{}
		if version := imageVersion(image); version != "" {
			d.Version = schemas.Definition{JSON: `"` + version + `"`, Line: entry.Line()}
		}
		lists = append(lists, entry.Get("tools"), entry.Get("tool_definitions"))
	}
	return d.addTools(lists...)
}

// addTools adds further lists. The definitions of each go before those that came earlier, and replace any of the same name.
func (d *document) addTools(lists ...jsontree.Value) error {
	var read []*schemas.List
	if d.Tools != nil {
		read = append(read, d.Tools)
	}
	for _, list := range lists {
		if !list.Stated() {
			continue
		}
		tools, err := listing.List(schemas.Tools, list, "", true)
		if err != nil {
			return err
		}
		read = append(read, tools)
	}
	if len(read) == 0 {
		return nil
	}
	d.Tools = &schemas.List{Items: []schemas.Definition{}, Line: read[len(read)-1].Line}
	replaced := map[string]bool{}
	for _, list := range slices.Backward(read) {
		kept := slices.DeleteFunc(list.Items, func(tool schemas.Definition) bool { return replaced[tool.Name] })
		for _, tool := range kept {
			replaced[tool.Name] = true
		}
		d.Tools.Items = append(d.Tools.Items, kept...)
	}
	return nil
}

// readToolMap reads the cards that keep definitions, by name, where MCP keeps the tools capability.
func (d *document) readToolMap(capability jsontree.Value) error {
	if capability.IsArray() {
		return d.addTools(capability)
	}
	for name, tool := range capability.Members {
		if !tool.Get("description").Exists() && !tool.Get("inputSchema").Exists() {
			continue
		}
		d.Format = formatCard
		if d.Tools == nil {
			d.Tools = &schemas.List{Line: capability.Line()}
		}
		d.Tools.Items = append(d.Tools.Items, listing.Definition(name, tool))
	}
	return nil
}
