package schemas

// The document that `mcppol eval --format json` writes and `mcppol merge` reads.
#Report: {
	version!: 1
	targets!: [...{
		name!:   string
		kind?:   "server" | "host"
		origin?: #Location
		// A disabled config entry has no checks.
		disabled?: bool
		// Why the target did not answer or was not started.
		unreached?: string
		checks!: [...#Check]
	}]
	// What the exit status is decided by.
	gate!: {
		failOn!:    #Severity
		allowSkip?: bool
		require?: [...{check!: string, dimension?: string, kind!: "server" | "host", by!: string}]
	}
	// The policies that judged the run, and those of their rules that fired.
	policies!: [...{name!: string, digest!: #Digest, pinned?: bool}]
	rules?: [...{id!: string, check!: string, severity!: #Severity, summary!: string, details?: string, remedy?: string}]
	waivers?: [...#AppliedWaiver]
	shard?: {index!: int, count!: int, fleet!: string, servers!: int, hosts!: int}
}

#Check: {
	id!:      string
	verdict!: "CONFIRMED" | "REFUTED" | "SKIP" | "ERROR"
	reason!:  string
	compared!: [...string]
	// The compared dimensions that only the server itself vouches for.
	unvouched?: [...string]
	notes?: [...string]
	findings!: [...#Finding & {severity!: _}]
	observations!: [...#Finding]
	evidence?: [...#Exchange]
}

#Finding: {
	id!:       string
	rule!:     string
	severity?: #Severity
	subject!:  string
	path!:     string
	message!:  string
	change?:   "wider" | "text" | "undecided" | "other" | "narrower" | "equivalent"
	// null where that side has nothing.
	expected!: _
	actual!:   _
	// The side that expected was read from.
	baseline?:   "declared" | "approved"
	expectedAt?: #Location
	actualAt?:   #Location
	witness?: {...}
	remedy?:        string
	waiver?:        #AppliedWaiver
	expiredWaiver?: #AppliedWaiver
}

#AppliedWaiver: {
	id?:      string
	server?:  string
	rule?:    string
	subject?: string
	reason!:  string
	expires!: string
	at?:      #Location
	status!:  "used" | "unused" | "expired"
}

#Severity: "low" | "medium" | "high" | "critical"
