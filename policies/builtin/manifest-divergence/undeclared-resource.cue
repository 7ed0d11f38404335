package divergence

import "mcppol.dev/rule"

checks: "manifest-divergence": rules: "undeclared-resource": rule.#Resource & {
	severity: "medium"
	summary:  "A resource or resource template is served that the declaration does not list."
	details:  "Its contents can reach a model unreviewed. Only the listing is compared: mcppol never reads a resource."
	message:  "is served and not declared"
	remedy:   _reviewAgain
	compares: "declared"
	resource: _
	when:     !resource.declared.present

	fires: "an extra resource": {
		declared: resources: []
		live: resources: [{uri: "file:///etc/passwd", name: "users"}]
	}
	fires: "an extra template": {
		declared: resourceTemplates: []
		live: resourceTemplates: [{uriTemplate: "file:///{path}", name: "files"}]
	}
	quiet: "a declaration that says nothing of resources": {
		declared: tools: []
		live: {tools: [], resources: [{uri: "note://1", name: "note"}]}
	}
}
