package schemas

// The file that `mcppol approve` writes.
#Lock: {
	version!: 3
	// The manifest digest of each policy bundle, by MODULE@VERSION.
	bundles?: [string]: #Digest
	servers!: [string]: {
		// What the release that approved the server did not record.
		lacks?: [...#Record]
		// Whether the launch came from a command line, so that another may replace it.
		typed?: bool
		// The views that were listed.
		views?: [...string]
		// The definitions of these are a #Launch, a #Code and an #Auth.
		launch?: #Approval
		code?:   #Approval
		auth?:   #Approval
		// Each is a list if the views were shown different ones.
		serverInfo?: #Approval | [...#Approval]
		instructions?: #Approval | [...#Approval]
		tools?: [...#Approval]
		resources?: [...#Approval]
		resourceTemplates?: [...#Approval]
		prompts?: [...#Approval]
		skills?: [...#Approval]
		apps?: [...#Approval]
		extras?: [...#Approval]
	}
}

#Approval: {
	name?: string
	// Starts at 1 and rises with each approved change.
	version!: int & >0
	// The MCP revision under which the definition was served.
	protocol?: string
	// Set if only some of the server's views were shown it. The view "seen" marks what was approved from a real session.
	views?: [...string]
	// A salted digest of what the definition hides behind "[redacted]".
	masked?: string
	hashes!: {
		description?: #Digest
		schema?:      #Digest
		definition!:  #Digest
	}
	definition!: _
}

#Digest: =~"^sha256:[0-9a-f]{64}$"
