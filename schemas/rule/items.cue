package rule

// Items are total: every field is always there, and is false, 0, "" or [] where
// nothing is stated. A rule therefore never tests for _|_.

// The item of a #Server rule.
#ServerItem: {
	// The target's name, which the server has no say in.
	name: string
	// Whether a config entry is behind it.
	fromConfig: bool
	// How it is started or reached.
	launch:   #Launch
	lock:     #Lock
	declared: #ServerSide
	approved: #ServerSide
	live:     #ServerSide
	// The tools, resources and prompts with live fields that their approval's revision could not show.
	unreviewed: [...string]
}

// Variables are unexpanded, and a literal credential reads "[redacted]".
#Launch: {
	// It is "" for a saved listing.
	transport: "stdio" | "http" | ""
	command:   string
	args: [...string]
	env: [...#Pair]
	envFile: string
	cwd:     string
	url:     string
	headers: [...#Pair]
}

#Pair: {
	name:  string
	value: string
}

#Lock: {
	// Whether a lock file was read.
	inUse: bool
	// Whether it has an entry for this server.
	hasEntry: bool
	// The launch that was approved.
	launch: #Launch
	// How many times a launch has been approved.
	launchVersion: int
	// How many times instructions have been approved.
	instructionsVersion: int
}

#ServerSide: {
	// Whether this side was read.
	present: bool
	// Why not.
	reason: string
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
	// Package hashes, in lower case.
	hashes: [...string]
	instructions: string
	// The names of its tools.
	tools: [...string]
	toolCount: int
	// Whether it states a list of tools, even an empty one.
	listsTools:     bool
	listsResources: bool
	listsTemplates: bool
	listsPrompts:   bool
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
	declared: #ToolSide
	approved: #ToolSide
	live:     #ToolSide
	// What differs between approved and live.
	changes: [...#Change]
	// JSON pointers to the titles and descriptions that declared states and live words differently.
	reworded: [...string]
	// Whether declared and live differ in outputSchema.
	outputChanged: bool
	// Fields that are live, and that the approval's revision could not show.
	unreviewed: [...string]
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

#Change: {
	// A JSON pointer to what differs; "" for another definition of the same name.
	path: string
	// The path in words, such as "description" or "annotations.title".
	field: string
	// What became of it.
	how: "added" | "removed" | "modified" | "duplicated"
	// Whether it is prose that a model reads.
	isText: bool
	// It is "" outside an input schema.
	direction: "wider" | "narrower" | "equivalent" | "undecided" | ""
	// A call that shows it to be wider, as JSON.
	witness: string
}

// The item of an #Argument rule: a place in a tool's input schema, at any depth.
#ArgumentItem: {
	// The property's name; "" if role is not "property".
	name: string
	// The way to it, such as "edits[].oldText", or "the arguments object".
	label: string
	// "root" is the arguments object, "items" and "index" are in an array, and "pattern" and "others" are unlisted properties.
	role: "property" | "root" | "items" | "index" | "pattern" | "others"
	// 1 for a top-level argument.
	depth: int
	tool:  #ToolItem
	// Whether every property around it is declared.
	insideDeclared: bool
	// Whether every property around it is live.
	insideLive: bool
	// Whether live lists it in a branch of a union that was declared without it, while another branch had it.
	inNewBranch: bool
	declared:    #ArgumentSide
	approved:    #ArgumentSide
	live:        #ArgumentSide
	// Whether live accepts a value here that declared rejects, leaving aside what the items inside it answer for.
	proof: #Proof
	// Whether live accepts a call without it that declared rejects.
	omission: #Proof
	// Whether declared and live have the same bounds, sizes, multiples, patterns and formats here.
	sameLimits: bool
	// Whether declared accepts a value here that live rejects.
	narrowed: bool
}

#Proof: {
	// What was proved.
	outcome: "no-wider" | "wider" | "undecided"
	// If wider, a whole call as JSON, confirmed by an independent validator.
	witness: string
}

// Keywords are gathered through $ref, allOf and unions. A union has the loosest bound of its branches.
#ArgumentSide: {
	// Whether this side has it. Only a rule that reads live.present is shown items that are not live.
	present:     bool
	required:    bool
	description: string
	// The JSON types accepted. "integer" stands alone only if fractions are rejected.
	types: [..."string" | "number" | "integer" | "boolean" | "null" | "array" | "object"]
	// Whether nothing but listed values, and perhaps null, is accepted.
	hasEnum: bool
	// The values of enum and const.
	enum: [...]
	// The same as canonical JSON, for exact comparison.
	enumJSON: [...string]
	hasMin:       bool
	min:          number
	minExclusive: bool
	hasMax:       bool
	max:          number
	maxExclusive: bool
	// Each multipleOf, as written canonically.
	multipleOf: [...string]
	minLength:    int
	hasMaxLength: bool
	maxLength:    int
	patterns: [...string]
	formats: [...string]
	minItems:         int
	hasMaxItems:      bool
	maxItems:         int
	uniqueItems:      bool
	minProperties:    int
	hasMaxProperties: bool
	maxProperties:    int
	// Whether it, or anything inside it, has an enum, pattern or bound.
	constrained: bool
	// Its keywords that are malformed or not understood, such as a remote $ref. With any, it may accept less than is shown.
	opaque: [...string]
	// Whether it accepts every value.
	acceptsAnything: bool
}

// The item of a #Resource rule: a resource or a resource template.
#ResourceItem: {
	// The URI, or the URI template.
	uri:        string
	isTemplate: bool
	server:     #ServerItem
	declared:   #DefinitionSide
	approved:   #DefinitionSide
	live:       #DefinitionSide
	// What differs between approved and live.
	changes: [...#Change]
}

// The item of a #Prompt rule.
#PromptItem: {
	name:     string
	server:   #ServerItem
	declared: #DefinitionSide
	approved: #DefinitionSide
	live:     #DefinitionSide
	// What differs between approved and live.
	changes: [...#Change]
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
