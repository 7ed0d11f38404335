package schemas

// How to make one host launch a stdio server. In every string these stand for:
//
//	{shim}    the server's command          {home}     the scratch HOME
//	{report}  the server's one argument     {project}  the scratch working directory
//	{name}    the variable to declare       {stub}     a loopback URL that answers 400
//	{nonce}   its value                     {config}   a ready mcpServers file
#Profile: {
	command!: [string, ...string]
	// Files to write first, by path: "~/" begins one in the scratch HOME, and
	// others are in the working directory. A string is written as it is, and a
	// struct as JSON, or as TOML if the path ends in .toml.
	files?: [string]: string | {...}
	env?: [string]: string
	// Written to the host, whose input then stays open.
	stdin?: string
	// The arguments that make the host print its version.
	versionArgs?: [...string]
	// Canaries that the server's entry asks for by name, and so may receive.
	requests?: [...string]
	// What makes this host stop leaking, if anything is known to.
	fix?: string
}
