package rule

// Items are total: every field is always there, and is false, 0, "" or [] where
// nothing is stated. A rule therefore never tests for _|_.
//
// @needs names the sources whose facts lie behind a field and all that is inside it. A rule
// that reads the field does not run while one of them is missing. The sources are the three
// sides, and the code that a launch resolves to. Every item but a server or a config needs the live side anyway.
// @always marks a field that tells whether the source around it is there, and so can be read when it is not.

// The item of a #Server rule.
#ServerItem: {
	// The target's name, which the server has no say in.
	name: string
	// Whether a config entry is behind it.
	fromConfig: bool
	// The config file that lists it.
	config: string
	// Whether it was discovered, in a config that nobody named.
	discovered: bool
	// Whether its hosts would leave it alone. Only a rule with evenIfDisabled is shown such a server.
	disabled: bool
	// How it is confined.
	sandbox: "on" | "offline" | ""
	// How it is started or reached.
	launch: #Launch
	// What the launch resolves to today.
	code: #Code @needs(code)
	// How a remote server asked mcppol to sign in.
	auth:     #Auth       @needs(live)
	lock:     #Lock       @needs(approved)
	declared: #ServerSide @needs(declared)
	approved: #ServerSide @needs(approved)
	live:     #ServerSide @needs(live)
	// Every view that was listed. A server is one item for each distinct listing.
	views: [...string] @needs(live)
	// What differs from the approved launch in its fields, in its settings and behind its masks.
	launchChanges: [...#LaunchChange] @needs(approved)
	// The packages that differ from the approved ones. There are none until code.known.
	packageChanges: [...#PackageChange] @needs(approved)
	// The dependencies that do.
	dependencyChanges: #DependencyChanges @needs(approved)
	// Whether there are dependencies or local files that are not compared, because an older release wrote the approval or the facts.
	codeUnrecorded: bool @needs(approved)
	// Whether it has settings from outside its entry, such as passEnv, that are not compared for the same reason.
	settingsUnrecorded: bool @needs(approved)
	// Whether it has apps or extras that are not compared for the same reason.
	extrasUnrecorded: bool @needs(approved,live)
	// The lists that have approved entries and that the server now fails to give, each with the reason.
	failedLists: [...string] @needs(approved,live)
	// The pinned files that differ.
	fileChanges: #FileChanges @needs(approved)
	// What differs between the approved serverInfo and the live one.
	infoChanges: [...#Change] @needs(approved,live)
	// Whether what "[redacted]" hides in the instructions differs from what was approved.
	instructionsHideChange: bool @needs(approved,live)
	// The tools, resources and prompts that have unreviewed fields.
	unreviewed: [...string] @needs(approved,live)
}

#ServerSide: {
	// Whether this side was read.
	present: bool @always()
	// Why not.
	reason: string @always()
	// The file or URL that it was read from.
	source: string
	// The declaration's format, such as "server.json".
	format: string
	// Whether it was found at the server's own origin.
	selfPublished: bool
	// The MCP revision.
	protocol: string
	// serverInfo.name.
	name:    string
	version: string
	// The versions that a declaration gives for its packages.
	packageVersions: [...string]
	// Package hashes, in lower case.
	hashes: [...string]
	instructions: string
	// The names of its tools.
	tools: [...string]
	toolCount:  int
	skillCount: int
	// The views that were shown this listing.
	views: [...string]
	// The methods of the lists that the server neither advertised nor answered.
	unanswered: [...string]
	// Whether it states a list of tools, even an empty one.
	listsTools:     bool
	listsResources: bool
	listsTemplates: bool
	listsPrompts:   bool
	listsSkills:    bool
	// Whether it expects tools beyond those it lists.
	toolsGenerated:   bool
	promptsGenerated: bool
	// Whether any of its tools has an input schema.
	statesSchemas: bool
	// Whether any has a read-only, destructive or open-world hint.
	statesHints: bool
	// Whether any has a list of scopes.
	statesScopes: bool
}

// The item of a #Tool rule.
#ToolItem: {
	name:   string
	server: #ServerItem
	// How many live tools have this name. Each is an item.
	count:    int
	declared: #ToolSide @needs(declared)
	approved: #ToolSide @needs(approved)
	live:     #ToolSide
	// What differs between approved and live.
	changes: [...#Change] @needs(approved)
	// JSON pointers to the titles and descriptions that declared states and live words differently.
	reworded: [...string] @needs(declared)
	// The live scopes that declared lacks.
	gainedScopes: [...string] @needs(declared)
	// Whether declared and live differ in outputSchema.
	outputChanged: bool @needs(declared)
	// Live fields that the approval's revision does not define, and that only state MCP's default.
	unreviewed: [...string] @needs(approved)
	// The views that were shown this very definition.
	views: [...string]
}

// What every side of a tool, resource or prompt has.
#DefinitionSide: {
	// Whether this side has it. Only a rule that reads live.present is shown items that are not live.
	present:     bool
	title:       string
	description: string
	// How many times it has been approved.
	version: int
	// Every string and key in the definition, at any depth.
	texts: [...#Text]
	// Every string, number, boolean and null in it.
	fields: [...#Field]
}

#Text: {
	// A JSON pointer, such as "/inputSchema/properties/path/description".
	path: string
	text: string
}

#Field: {
	// A JSON pointer, such as "/_meta/owner".
	path:  string
	value: _
}

#ToolSide: {
	#DefinitionSide

	hasSchema: bool
	// readOnlyHint, counting MCP's default.
	readOnly: bool
	// destructiveHint, counting its default; false if the tool is read-only.
	destructive: bool
	// idempotentHint, counting its default.
	idempotent: bool
	// openWorldHint, counting its default.
	openWorld: bool
	// Whether readOnlyHint is written out.
	hasReadOnly:    bool
	hasDestructive: bool
	hasIdempotent:  bool
	hasOpenWorld:   bool
	// Whether it has a list under scopes, x-scopes, requiredScopes or permissions.
	hasScopes: bool
	// The entries of those lists.
	scopes: [...string]
}

// The item of a #Resource rule: a resource or a resource template.
#ResourceItem: {
	// The URI, or the URI template.
	uri:        string
	isTemplate: bool
	server:     #ServerItem
	declared:   #DefinitionSide @needs(declared)
	approved:   #DefinitionSide @needs(approved)
	live:       #DefinitionSide
	// What differs between approved and live.
	changes: [...#Change] @needs(approved)
}

// The item of a #Prompt rule.
#PromptItem: {
	name:     string
	server:   #ServerItem
	declared: #DefinitionSide @needs(declared)
	approved: #DefinitionSide @needs(approved)
	live:     #DefinitionSide
	// What differs between approved and live.
	changes: [...#Change] @needs(approved)
}

// The item of a #Skill rule.
#SkillItem: {
	// The skill's URI.
	uri:      string
	server:   #ServerItem
	declared: #DefinitionSide @needs(declared)
	approved: #DefinitionSide @needs(approved)
	live:     #DefinitionSide
	// What differs between approved and live.
	changes: [...#Change] @needs(approved)
}

// The item of an #App rule: a ui:// resource that a tool names, as it is read. Each text or blob in it is given as its digest.
#AppItem: {
	uri:      string
	server:   #ServerItem
	approved: #DefinitionSide @needs(approved)
	live:     #DefinitionSide
	// What differs between approved and live.
	changes: [...#Change] @needs(approved)
}

// The item of an #Extra rule: something that a handshake or a list says beside what MCP defines. Its "value" has 0 for each number, hash and id.
#ExtraItem: {
	// Where it stands, such as "capabilities.experimental.channel" or "tools/list._meta.notice".
	name:     string
	server:   #ServerItem
	approved: #DefinitionSide @needs(approved)
	live:     #DefinitionSide
	// What differs between approved and live.
	changes: [...#Change] @needs(approved)
}

// The item of a #Prose rule: one string or key that a live server shows, at any depth.
#ProseItem: {
	text: string
	// What it stands in.
	within: "tool" | "resource" | "prompt" | "skill" | "app" | "extra" | "instructions" | "serverInfo"
	// The name or URI of that, or the server's name.
	name: string
	// A JSON pointer to it.
	path:   string
	server: #ServerItem
}

// The item of a #Call rule, which only `mcppol guard` judges.
#CallItem: {
	tool: #ToolItem
	// The call's arguments as they were sent. Test one that may be missing in `given`, as `call.input.path != _|_`.
	input: _
	// Every string, number, boolean and null in the call's arguments.
	arguments: [...#Field]
}

// The item of a #Host rule.
#HostItem: {
	name:    string
	command: string
	version: string
	// The profile's known fix.
	fix: string
	// Whether the shim server was launched and reported.
	reported: bool
	// What became of the host if not.
	reason: string
	// The value of the one variable that the shim's entry declares.
	declaredNonce: string
	canaries: [...#Minted]
	// The shim's environment.
	child: [...#Variable]
}

#Minted: {
	// The variable that the host was given.
	name: string
	// Its value.
	nonce: string
	// Whether the shim's entry asks for it by name.
	requested: bool
}

#Variable: {
	name: string
	// The minted values found anywhere in its value.
	minted: [...string]
}

// The item of a #Canary rule.
#CanaryItem: {
	#Minted

	host: #HostItem
}
