// Package rule is what a policy imports. A policy is a CUE package of this form:
//
//	checks: [CHECK]: #Check
//	enforce?: #Enforce
//	params?: [NAME]: *DEFAULT | TYPE
package rule

// A rule is one of these, with `when` written over the item of the same name.
// Declare the item as `arg: _` and so on; the files beside this one list its fields.
#Server: {#Rule, #item: "server", server: _}
#Tool: {#Rule, #item: "tool", tool: _}
#Argument: {#Rule, #item: "arg", arg: _}
#Resource: {#Rule, #item: "resource", resource: _}
#Prompt: {#Rule, #item: "prompt", prompt: _}
#Skill: {#Rule, #item: "skill", skill: _}
#App: {#Rule, #item: "app", app: _}
#Extra: {#Rule, #item: "extra", extra: _}
#Prose: {#Rule, #item: "prose", prose: _}
#Config: {#Rule, #item: "config", config: _}
#Call: {#Rule, #item: "call", call: _}
#Host: {#Rule, #item: "host", host: _}
#Canary: {#Rule, #item: "canary", canary: _}

#Rule: {
	#Finding

	// Whether the rule fires on the item.
	when?: bool
	// A condition that is tested first. Unlike the left side of &&, it keeps the rest from being evaluated.
	given?: bool
	// "low", "medium", "high" or "critical".
	severity?: string
	// One line for `policy list`.
	summary?: string
	// The risk and the blind spots, for `explain`.
	details?: string
	// Several findings for one item. Each takes what it leaves out from the rule.
	each?: [...#Finding]
	// "declared" or "approved": show the rule only items in which that side and
	// the live one differ; for an argument, in what they accept, its default or its header. Without it, a rule sees every item.
	compares?: string
	// Report only what no other rule of the check reported on the same item with the same witness.
	fallback?: bool
	// Judge this server rule first, and neither start nor contact a server on which it fires.
	beforeStart?: bool
	// Judge a disabled server's launch too.
	evenIfDisabled?: bool
	// The last day on which its findings fail nothing, as YYYY-MM-DD in UTC.
	warnUntil?: string
	// Examples on which the rule must fire, by title.
	fires?: [string]: #Example
	// Examples on which it must not.
	quiet?: [string]: #Example
}

#Finding: {
	// What is wrong. It may quote the item.
	message?: string
	// What to do about it.
	remedy?: string
	// What the finding is about, for reports and waivers. The default is the item's name.
	subject?: string
	// A JSON pointer into the definition. The default is the item's own.
	path?: string
	// The default is what the compared side has at path.
	expected?: _
	// The default is what the live side has at path.
	actual?: _
	// A call as JSON text, from a proof on the item.
	witness?: string
	// "wider", "text", "undecided", "other", "narrower" or "equivalent". Findings of one severity are listed in this order.
	change?: string
	// The parts of a change, from the item, for a review to show one by one.
	parts?: [...]
}

#Example: {
	// What the server serves, as a listing: {tools: [...], instructions: "..."}.
	live?: _
	// A declaration in any format that --declared reads.
	declared?: _
	// A listing that was approved.
	approved?: _
	// The server's config entry: {command: "npx", args: [...]}.
	launch?: _
	// Whether that has the guard in front.
	guarded?: bool
	// The entry that was approved.
	approvedLaunch?: _
	// Whether a lock is in use although nothing of this server was approved.
	locked?: bool
	// The server's name. The default is "example".
	name?: string
	// What the launch resolves to, and what was approved, as in a facts document.
	code?:         _
	approvedCode?: _
	// How the server asks its client to sign in, and what was approved, as in a facts document.
	auth?:         _
	approvedAuth?: _
	// Whether the server's entry is disabled.
	disabled?: bool
	// For config rules: the servers by name, each with `launch` and `live` as above.
	servers?: {...}
	// For call rules: the call, as {name: "run", arguments: {...}}, to a tool of `live`.
	call?: _
	// Values for the policy's parameters.
	params?: {...}
	// For host and canary rules: the host's part of a facts document.
	host?: _
	// The findings expected, in order. Give any of subject, path, message, expected, actual, witness and change.
	want?: [...{...}]
}

// Every entry below is written like a rule. Only those under `rules` have a severity.
#Check: {
	// One line for `policy list`.
	summary?: string
	// What makes the check CONFIRMED.
	rules?: {...}
	// What is worth recording, and never fails a run.
	observations?: {...}
	// Server, config or host predicates. The first that holds makes the check SKIP, with its message as the reason.
	skips?: {...}
	// Likewise for ERROR. They come before skips.
	errors?: {...}
	// Server, config or host predicates, named for the dimension that was compared if they hold.
	compared?: {...}
	// Likewise for dimensions that do not meet --require CHECK:DIMENSION although they were compared.
	unvouched?: {...}
	// Server, config or host predicates whose message says what the check could not measure. The run then cannot pass: its status is 3.
	gaps?: {...}
	// Server, config or host predicates whose message every report shows beside the verdict.
	notes?: {...}
}

// What an organisation holds every run to. A config or flag can only tighten it.
#Enforce: {
	// Checks, or CHECK:DIMENSION, that may not be skipped.
	require?: [...string]
	// Raised severities, by rule.
	severity?: [string]: string
	// The highest --fail-on allowed.
	failOn?: string
	// Rules that no waiver excuses and no --fail-on lets pass.
	unwaivable?: [...string]
	// How far ahead a waiver may expire.
	maxWaiverDays?: int & >0
	// Whether a waiver may not excuse findings by their `change`.
	forbidChangeWaivers?: bool
	// The parameters that a repository's config may set.
	configurable?: [...string]
	// The shipped packs to turn on, such as "hardening".
	packs?: [...string]
	// "on" or "offline": the least confinement in which a stdio server is started.
	sandbox?: string
}
