package schemas

// The document that `mcppol collect` writes and `mcppol eval --facts` reads.
#Facts: {
	version!: 1
	targets!: [...{
		name!:     string
		origin?:   #Location
		disabled?: bool
		server?: {
			launch!:   #Launch
			declared!: #Surface
			approved!: #Surface
			live!:     #Surface
		}
		host?: #Host
	}]
}

#Location: {
	source!: string
	line?:   int & >0
}

// How a server is reached, as written and without credentials.
#Launch: {
	command?: string
	args?: [...string]
	env?: [string]: string
	envFile?: string
	cwd?:     string
	url?:     string
	headers?: [string]: string
}

#State: "read" | "absent" | "unlisted" | "failed"

// One account of what a server offers. An absent field is not stated.
#Surface: {
	state!:         #State
	reason?:        string
	source?:        string
	format?:        string
	selfPublished?: bool
	shallow?:       bool
	protocol?:      string
	serverInfo?:    #Definition
	version?:       #Definition
	hashes?: [...#Definition]
	instructions?:      #Definition
	launch?:            #Definition
	tools?:             #List
	resources?:         #List
	resourceTemplates?: #List
	prompts?:           #List
	evidence?: [...#Exchange]
}

#List: {
	items!: [...#Definition]
	line?:      int
	generated?: bool
}

#Definition: {
	name?:     string
	line?:     int
	protocol?: string
	version?:  int
	// The positions of the tokens that followed a line break in the source.
	breaks?: string
	json!:   _
}

#Exchange: {
	request!: string
	status!:  string
	sha256!:  =~"^[0-9a-f]{64}$"
	reply?:   string
}

#Host: {
	state!:   #State
	reason?:  string
	command?: string
	version?: string
	fix?:     string
	canaries?: [...#Canary]
	declared?: #Canary
	reported!: bool
	child?: [...{name!: string, minted?: [...string]}]
	evidence?: [...#Exchange]
}

#Canary: {
	name!:       string
	nonce!:      string
	randomName?: bool
	requested?:  bool
}
