package schemas

// These definitions give only fields and their types. Values are checked in Go.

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
	failOn?: string
	// Values for the policies' parameters.
	params?: {...}
	// Variables of mcppol's own that every stdio server is given, in a trusted run.
	passEnv?: [...string]
	// These two hold for each server that does not have its own.
	as?:      #Views
	sandbox?: #Sandbox
	// false lets servers be started although there is no lock.
	lock?: bool
	// false leaves alone the hosts' files under this folder that are not included, and ignore those that a glob matches.
	discover?: bool | {ignore?: [...string]}
	$schema?: string
}

// Give one of command, url and live. An entry with none of them adds its
// other fields to the included server of the same name.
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
	as?:       #Views
	// Leaves the server unstarted for a time. Its launch is still judged.
	skip?: {
		reason!: string
		// The last day on which it holds, as YYYY-MM-DD in UTC.
		expires!: string
	}

	// What is knowingly not pinned.
	varies?: [...string]

	// For a command: files and folders that count as its code, its sandbox, and further paths that it may use there.
	pin?: string | [...string]
	sandbox?: #Sandbox
	allow?: {read?: [...string], write?: [...string]}

	// For a URL: an OAuth client that is already registered, and the PEM files of a TLS client certificate.
	oauth?: {
		clientId?:     string
		clientSecret?: string
		// A PEM file.
		privateKey?: string
		issuer?:     string
		scopes?: [...string]
		// The loopback address that the client is registered for.
		redirect?: string
		// What to ask for a token for, in place of the server: a URI, or "none".
		resource?: string
		params?: [string]: string
	}
	clientCert?: string
	clientKey?:  string
}

// The hosts as which a server is listed, "mcppol" or "all".
#Views: string | [...string]

// "on", "off", or "offline" to take the network away too. true and false stand for the first two.
#Sandbox: string | bool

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
	// Limits it to the changes of these kinds, such as "narrower".
	change?: [...string]
	reason!: string
	// The last day on which it holds, as YYYY-MM-DD in UTC.
	expires!: string
}
