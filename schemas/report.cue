package schemas

// The document that `mcppol eval --format json` writes and `mcppol merge` reads.
#Report: {
	version!: 3
	// What --label gave it.
	label?: string
	targets!: [...{
		name!: string
		// The label of the report that it was first in.
		label?:  string
		kind?:   #TargetKind
		origin?: #Location
		// A disabled config entry has no checks.
		disabled?: bool
		// Why the target did not answer or was not started.
		unreached?: string
		skipped?:   #Skip
		// What a server runs.
		launch?: #Launch
		packages?: [...#ResolvedPackage]
		dependencies?: [...#Release]
		// Who was shown what, if several views were listed. `only` names the tools that not every view was shown in this form.
		views?: [...{names!: [...string], tools!: int, only?: [...string], failed?: string}]
		// The names of its tools, if the report reviews its changes.
		tools?: [...string]
		// How many tools it has, if no check compared them.
		uncompared?: int
		checks!: [...#Check]
	}]
	// What the exit status is decided by.
	gate!: {
		failOn!:    #Severity
		allowSkip?: bool
		require?: [...{check!: string, dimension?: string, kind!: #TargetKind, by!: string, enforced?: bool, label?: string}]
	}
	// The policies that judged the run, and those of their rules that fired.
	policies!: [...{name!: string, digest!: #Digest, pinned?: bool}]
	rules?: [...{id!: string, check!: string, severity!: #Severity, summary!: string, details?: string, remedy?: string, warnUntil?: string}]
	waivers?: [...#AppliedWaiver]
	shard?: {index!: int, count!: int, fleet!: string, approvals?: string, servers!: int, hosts!: int, configs?: int}
	// Set by `diff` and `approve`: whether the two locks differ, and the servers that only one of them has.
	review?: {differs!: bool, added?: [...string], removed?: [...string]}
	// The value of each of the policies' parameters.
	params?: {...}
	notes?: [...string]
}

#TargetKind: "server" | "host" | "config"

// A package as the launch names it, and the release that it resolved to if that is known.
#ResolvedPackage: {
	#Package
	resolved?: string
	digest?:   string
}

#Check: {
	id!:      string
	verdict!: "CONFIRMED" | "REFUTED" | "SKIP" | "ERROR"
	reason!:  string
	compared!: [...string]
	// What a check that has reached a verdict could not look at.
	unmeasured?: string
	// What the check should have measured and could not, whatever its verdict. Each gives status 3.
	gaps?: [...string]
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
	// What a review shows of it one by one.
	parts?: [...{kind!: string, name?: string, before?: string, after?: string, witness?: string}]
	// The views that have it, if several were listed.
	views?: [...string]
	// Set while the rule only warns.
	warnUntil?:     string
	remedy?:        string
	waiver?:        #AppliedWaiver
	expiredWaiver?: #AppliedWaiver
}

#AppliedWaiver: {
	id?:      string
	server?:  string
	rule?:    string
	subject?: string
	change?: [...string]
	reason!:  string
	expires!: string
	at?:      #Location
	status!:  "used" | "unused" | "expired"
}

#Severity: "low" | "medium" | "high" | "critical"
