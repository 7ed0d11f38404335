package schemas

// The document that `mcppol collect` writes and `mcppol eval --facts` reads.
#Facts: {
	version!: 3
	// The configs that may have more servers than targets holds.
	partial?: [...string]
	targets!: [...{
		name!: string
		// The config file that lists it.
		config?:     string
		origin?:     #Location
		discovered?: bool
		disabled?:   bool
		skip?:       #Skip
		server?: {
			launch!: #Launch
			packages?: [...#Package]
			declared!: #Surface
			approved!: #Surface
			live!:     #Surface
			code?:     #Code
			auth?:     #Auth
			sandbox?:  "on" | "offline"
			// Whether the guard starts it, and so runs the approved code.
			guarded?: bool
			// Whether its config says `lock: false`, or was not trusted to start it.
			lockOptional?: bool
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
	// The entry's other members, and what else decides how it is started or trusted.
	fields?: {...}
	settings?: {...}
	// A salted digest of what each masked field hides, and the fields that surely hide a credential, by JSON pointer.
	masked?: [string]: string
	credentials?: [...string]
}

// What a launch tells a runner such as npx, uvx or docker to fetch, as written.
#Package: {
	ecosystem!: string
	name!:      string
	version?:   string
	pinned?:    bool
	registry?:  string
	command?:   string
	unparsed?:  string
}

#Skip: {
	reason!:  string
	expires!: string
	at?:      #Location
}

// What a launch would run.
#Code: {
	// Those of the packages that the launch names, and the rest of their trees.
	releases?: [...#Release]
	dependencies?: [...#Release]
	trees?: [...#Tree]
	// Digests by path: of what `pin` names, and of the other code that the entry names.
	files?: [string]: string
	local?: [string]: string
	// The files and folders from which those were taken.
	roots?: [...string]
	// These three are no part of an approval. The first is a day, and the others are reasons.
	observed?:   string
	unresolved?: string
	uncertain?:  string
	// Set for a skipped server, for which no registry is asked.
	filesOnly?: bool
}

// How the packages of one call of a runner are installed.
#Tree: {
	ecosystem!: "npm" | "pypi"
	specs!: [...string]
	python?:      string
	legacyPeers?: bool
	places?: [...{
		// NAME@VERSION
		release?: string
		// For npm: a key of package-lock.json, and the members that the release does not give.
		path?: string
		entry?: {...}
		// For Python: where it is installed, and the SHA-256 of each of its files.
		marker?: string
		files?: [string]: string
	}]
}

#Release: {
	ecosystem!:      "npm" | "pypi" | "oci"
	name!:           string
	version!:        string
	digest!:         string
	published?:      string
	installScripts?: bool
}

// How a remote server asked its client to sign in.
#Auth: {
	demanded!:   bool
	issuer?:     string
	configured?: string
	requested?: [...string]
	granted?: [...string]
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
	packageVersions?: [...string]
	instructions?: #Definition
	launch?:       #Definition
	code?:         #Definition
	auth?:         #Definition
	packages?: [...#Package]
	// What an approval, or the facts about a server, did not record and would today.
	lacks?: [...#Record]
	tools?:             #List
	resources?:         #List
	resourceTemplates?: #List
	prompts?:           #List
	skills?:            #List
	// The ui:// resources that tools name, and whatever else the handshake and the lists say.
	apps?:   #List
	extras?: #List
	// The methods of the lists that the server neither advertised nor answered.
	unanswered?: [...string]
	// The places in which a second start gave another listing.
	unsteady?: [...string]
	// The hosts that were shown this listing, and what other views were shown.
	views?: [...string]
	others?: [...#Surface]
	evidence?: [...#Exchange]
}

#Record: "fields" | "masked" | "code" | "serverInfo" | "skills" | "issuer" | "tree" | "outerSettings" | "extras"

#List: {
	items!: [...#Definition]
	line?:      int
	generated?: bool
	// The error with which a server answered for a list that it does not advertise.
	refused?: string
}

#Definition: {
	name?:     string
	line?:     int
	protocol?: string
	version?:  int
	// A salted digest of what json hides behind "[redacted]".
	masked?: string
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
