package rugpull

import "mcppol.dev/rule"

checks: "rug-pull": rules: "resource-changed": rule.#Resource & {
	severity: "low"
	summary:  "A resource or resource template is new or has changed since the approval."
	details:  "Resources often come and go with the data, which is why this is low. Their contents, `size` and `lastModified` are not pinned, and `varies: [\"/resources/*\"]` lets them all change."
	message:  "is new since the approval"
	remedy:   _approveAgain
	compares: "approved"
	resource: _
	when:     !resource.approved.present || len(resource.changes) > 0
	parts: [if !resource.approved.present {{kind: "new", name: "resource"}}]
	each: [for c in resource.changes {
		path: c.path
		change: [if c.isText {"text"}, "other"][0]
		message: (_#moved & {field: c.field, how: c.how, masked: c.masked, version: resource.approved.version}).text
	}]

	fires: "a new resource": {
		approved: tools: []
		live: resources: [{uri: "note://1", name: "note"}]
		want: [{message: "is new since the approval"}]
	}
	fires: "a new description": {
		approved: resources: [{uri: "note://1", name: "note"}]
		live: resources: [{uri: "note://1", name: "note", description: "Read this first."}]
		want: [{message: "description added since version 1"}]
	}
	quiet: "a resource that is gone": {
		approved: resources: [{uri: "note://1", name: "note"}]
		live: resources: []
	}
}
