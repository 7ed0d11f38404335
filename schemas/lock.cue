package schemas

// The file that `mcppol approve` writes.
#Lock: {
	version!: 1
	// The manifest digest of each policy bundle, by MODULE@VERSION.
	bundles?: [string]: #Digest
	servers!: [string]: {
		launch?:       #Approval
		instructions?: #Approval
		tools?: [...#Approval]
		resources?: [...#Approval]
		resourceTemplates?: [...#Approval]
		prompts?: [...#Approval]
	}
}

#Approval: {
	name?: string
	// Starts at 1 and rises with each approved change.
	version!: int & >0
	// The MCP revision under which the definition was served.
	protocol?: string
	hashes!: {
		description?: #Digest
		schema?:      #Digest
		definition!:  #Digest
	}
	definition!: _
}

#Digest: =~"^sha256:[0-9a-f]{64}$"
