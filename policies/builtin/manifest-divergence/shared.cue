package divergence

_reviewAgain: "review the change and update the declaration, or go back to the release that was reviewed"

// Whether a change of keywords counts: unless it is proved harmless, or the keywords are not the whole story.
_#mayBeWider: {
	outcome: string
	opaque:  bool
	holds:   outcome == "wider" || outcome == "undecided" && !opaque
}

// How a message names the place that a label leads to.
_#place: {
	label: string
	name: [if label == "" {"the arguments object"}, label][0]
}

// A listing whose one tool has this input schema, or takes this schema as its argument x.
_#tool: {
	#schema: _
	tools: [{name: "run", inputSchema: #schema}]
}
_#x: {
	#schema: _
	tools: [{name: "run", inputSchema: {type: "object", properties: x: #schema}}]
}
