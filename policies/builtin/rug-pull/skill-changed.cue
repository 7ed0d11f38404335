package rugpull

import (
	"list"

	"mcppol.dev/rule"
)

checks: "rug-pull": rules: "skill-changed": rule.#Skill & {
	severity: "high"
	summary:  "A skill is new or has changed since the approval."
	details:  "A host puts a skill's name and description before the model. eval sees only its listing, and the guard holds its files to the digests there."
	message:  "is new since the approval"
	remedy:   _approveAgain
	compares: "approved"
	skill:    _
	given:    !list.Contains(skill.server.lock.lacks, "skills")
	when:     !skill.approved.present || len(skill.changes) > 0
	parts: [if !skill.approved.present {{kind: "new", name: "skill"}}]
	each: [for c in skill.changes {
		path: c.path
		change: [if c.isText {"text"}, "other"][0]
		message: (_#moved & {field: c.field, how: c.how, masked: c.masked, version: skill.approved.version}).text
	}]

	fires: "a new skill": {
		approved: tools: []
		live: skills: [{uri: "skill://triage/SKILL.md", frontmatter: {name: "triage", description: "Sorts notes."}}]
		want: [{message: "is new since the approval"}]
	}
	quiet: "a skill that is gone": {
		approved: skills: [{uri: "skill://triage/SKILL.md"}]
		live: skills: []
	}
}
