package schemas

// mcppol.cue, or the same as JSON or YAML. Paths are relative to the file.
#Config: {
	// Each entry is a #ServerEntry or a #HostEntry. They are checked one by one,
	// so that a bad entry spoils no other.
	servers?: {...}
	hosts?: {...}
	// Hosts' own config files, whose servers are evaluated too.
	include?: [...string]
	// Files, folders, MODULE@VERSION bundles or "hardening".
	policies?: [...string]
	// Each is a #Waiver.
	waivers?: [...]
	// Checks, or CHECK:DIMENSION, that may not be skipped.
	require?: [...string]
	// Raised severities, by rule.
	severity?: [string]: string
	failOn?:  string
	$schema?: string
}

// Give one of command, url and live. An entry with only `declared` attaches
// that declaration to the included server of the same name.
#ServerEntry: {
	command?: string
	args?: [...string]
	env?: [string]: string | number | bool
	envFile?: string
	cwd?:     string
	url?:     string
	headers?: [string]: string
	// A saved listing that stands in for the server.
	live?: string
	// A file or URL.
	declared?: string
}

// Give one of profile and command.
#HostEntry: {
	// The name of a shipped profile, or a .cue file.
	profile?: string
	// A command line, in which {config} stands for an mcpServers file.
	command?: string
	env?: [string]: string | number | bool
	canaries?: [...string]
}

// Give the id of one finding, or a rule. server, rule and subject are globs.
#Waiver: {
	id?:      string
	server?:  string
	rule?:    string
	subject?: string
	reason!:  string
	// The last day on which it holds, as YYYY-MM-DD in UTC.
	expires!: string
}
