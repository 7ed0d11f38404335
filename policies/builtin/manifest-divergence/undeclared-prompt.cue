package divergence

import "mcppol.dev/rule"

checks: "manifest-divergence": rules: "undeclared-prompt": rule.#Prompt & {
	severity: "medium"
	summary:  "A prompt is served that the declaration does not list."
	details:  "A prompt is text that a user hands straight to a model. Only the listing is compared: mcppol never fetches a prompt."
	message:  "is served and not declared"
	remedy:   _reviewAgain
	compares: "declared"
	prompt:   _
	when:     !prompt.declared.present && !prompt.server.declared.promptsGenerated

	fires: "an extra prompt": {
		declared: prompts: []
		live: prompts: [{name: "triage"}]
	}
	quiet: "a declared prompt": {
		declared: prompts: [{name: "triage"}]
		live: prompts: [{name: "triage", description: "Sorts notes."}]
	}
}
