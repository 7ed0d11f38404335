package engine

import (
	"slices"

	"mcppol.dev/mcppol/schemas"
)

// Part is one thing within a finding that a review shows by itself, such as one argument of a changed schema.
// Parts explain a finding, and play no part in its id.
type Part struct {
	// Kind says what became of an argument: "added", "wider", "optional", "undecided", "default", "header",
	// "narrower" or "removed". Otherwise it is "claim" for a new claim to be safe, "new" for a whole
	// definition, or a word of the rule's own.
	Kind string `json:"kind"`
	// Name is the argument, what is claimed, or what sort of definition is new, such as "tool".
	Name string `json:"name,omitzero"`
	// Before and After describe the two sides for a reader. They may be shortened, and are empty where a side has nothing.
	Before string `json:"before,omitzero"`
	After  string `json:"after,omitzero"`
	// Witness is the JSON of a call that only the new side accepts.
	Witness string `json:"witness,omitzero"`
}

// differsFromApproval reports whether a review would show any of the target's findings.
func (t *Target) differsFromApproval() bool {
	return slices.ContainsFunc(t.Checks, func(c Check) bool {
		return slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Baseline == "approved" })
	})
}

// toolNames returns the names of the tools that any view was shown.
func toolNames(live schemas.Surface) []string {
	var names []string
	for _, listing := range live.Listings() {
		if listing.Tools == nil {
			continue
		}
		for _, tool := range listing.Tools.Items {
			names = append(names, tool.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
