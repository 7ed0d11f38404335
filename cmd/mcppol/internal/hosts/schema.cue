// Each file in known/ is a #Host, and is named as --as and --host name it.
// It holds only literal values, with each field written once and at the start of a line.
// A place in a config is written as its keys with slashes between them, such as "mcp/servers".
#Host: {
	title!: string
	files?: [...#File]
	entry?: #Entry

	// The references that the host expands, and what each stands for. In a form, NAME is a
	// variable's name, TEXT is anything else, and DEFAULT is used if the variable is not set.
	variables?: #Variables
	// Places of settings that start or trust servers. They are pinned with every entry of the file.
	// A last key that ends in * stands for every key that begins so.
	settings?: [...string]
	// Other files of a project that have such settings.
	beside?: [...#Beside]
	// Places of lists that describe the "input" references, each by its id.
	inputs?: [...string]
	// Places of things that look like MCP servers and are not.
	unrelated?: [...string]

	// What makes a file at no host's path probably this host's, which then
	// lends it variables and a handshake.
	alike?: {
		sections?: [...string]
		paths?: [...string]
		fields?: [...string]
	}

	handshake?: {
		clientInfo!: {name!: string, version!: string, ...}
		capabilities!: {...}
		// The revision that it offers in initialize, and whether it tries server/discover first.
		revision!:  =~"^20[0-9]{2}-[0-9]{2}-[0-9]{2}$"
		discovers?: true
		userAgent?: string
	}

	// How to make it launch a stdio server: a #Profile of schemas/profile.cue.
	profile?: {...}
}

// One kind of config. The first one is the kind that is written for the host.
#File: {
	// Globs below a project's folder, in which its servers run.
	project?: [...string]
	// Globs of the user's and the machine's files. They begin with ~, $APP (the system's folder for
	// applications' settings), a $VARIABLE or a slash. One with ** tells a file, and is not searched for.
	user?: [...string]
	// Globs of names that tell the file wherever it is.
	names?: [...string]
	// Set if the file is chiefly another host's, whose reading and handshake then come first.
	guest?: true

	// Places that hold servers by name. A key * is the folder of a project.
	sections!: [string, ...string]
	// Set if a file without any of those has its servers at the top.
	flat?: true
	// Set if a section may name other files.
	links?: true
	// Set if other people run its servers, in their own projects, so that no guard belongs in it.
	shipped?: true
	// Places that hold one server's command line, and that server's name.
	commandLines?: [string]: string
	// References that only this kind of file has.
	variables?: #Variables
}

#Beside: {
	file!: string
	// Set if each user has their own, which the host writes to. It is then pinned only if it is committed.
	personal?: true
	// Globs of keys, with dots between the levels.
	settings?: [...string]
	// Keys of lists that name servers or their tools, and how they write the server called NAME.
	byName?: [string]: string
}

#Variables: [string]: "env" | "input" | "file" | "project" | "session" | "pluginData" | "projectName" | "home" | "separator"

// The fields of an entry that the host honours. Of several spellings, the first that is given wins.
#Entry: {
	command?: [...string]
	args?: [...string]
	// A list of the command and then its arguments.
	argv?: [...string]
	env?: [...string]
	envFile?: [...string]
	cwd?: [...string]
	url?: [...string]
	headers?: [...string]

	// The fields and values that keep a server from being started. Leave out what is not confirmed.
	off?: [string]: bool
	// For an entry with both a command and a URL: the values of "type" that choose
	// the URL, and which is used otherwise. If that is not known, the entry is an error.
	remoteTypes?: [...string]
	prefers?: "command" | "url"
	// Set if a leading ~ in the command, an argument or the working directory is the home folder.
	tilde?: true
	// Fields that mark an entry whose server an extension provides.
	provided?: [...string]

	// Fields that name variables: a list to pass on, headers' values by header, and a bearer token.
	passedEnv?:      string
	headersFromEnv?: string
	bearerFromEnv?:  string

	// Further fields that it refuses beside a command.
	remoteOnly?: [...string]

	// What else the host needs in an entry that is written for it.
	written?: {...}
}
