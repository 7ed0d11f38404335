package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mcppol.dev/mcppol/engine"
)

// facets holds the values by which something on a page is filtered. A card has those of all its members.
type facets map[string][]string

func (f facets) add(key string, values ...string) {
	for _, value := range values {
		if value != "" {
			f[key] = append(f[key], Line(value))
		}
	}
}

// Of returns a line for each value.
func (f facets) Of(key string) string { return strings.Join(distinct(f[key]), "\n") }

func (f facets) addTarget(t *engine.Target) {
	f.add("target", t.Title())
	f.add("label", t.Label)
	for _, p := range t.Packages {
		f.add("package", p.Name)
	}
}

// topicNames are what a page calls the topics. The routine changes have a name of their own.
var topicNames = map[topic]string{
	aboutLaunch: "launch", aboutCode: "code", aboutSignIn: "sign-in", aboutNewTool: "new tools", aboutArguments: "arguments",
	aboutDefaults: "defaults", aboutHints: "hints", aboutNewDefinition: "new definitions", aboutOther: "other", aboutText: "text",
}

const routineName = "narrower or gone"

func facetsOf(c card) facets {
	f := facets{}
	f.addTarget(c.Target)
	for _, member := range c.Members {
		f.add("rule", member.Rule)
		f.add("severity", member.Severity)
		f.add("change", member.Change)
		f.add("id", member.ID)
	}
	for _, about := range c.topics {
		f.add("about", topicNames[about])
		// A finding has one label, and a tool that got wider may have gained a sentence too.
		if about == aboutText {
			f.add("change", "text")
		}
	}
	if c.isRoutine {
		f["about"] = []string{routineName}
	}
	return f
}

// pageFilter is one of the controls.
type pageFilter struct {
	Key, All string
	Choices  []string
}

// filtersOf returns those that have anything to choose from.
func filtersOf(r *engine.Report, sections []section) (filters []pageFilter) {
	all := facets{}
	for i := range r.Targets {
		all.addTarget(&r.Targets[i])
	}
	for _, s := range sections {
		for _, c := range s.Cards {
			for key, values := range facetsOf(c) {
				all[key] = append(all[key], values...)
			}
		}
	}
	for _, f := range []pageFilter{
		{Key: "label", All: "All repositories"}, {Key: "target", All: "All targets"}, {Key: "package", All: "All packages"},
		{Key: "about", All: "All topics"}, {Key: "rule", All: "All rules"}, {Key: "severity", All: "All severities"}, {Key: "change", All: "All changes"},
	} {
		f.Choices = slices.SortedFunc(slices.Values(distinct(all[f.Key])), func(a, b string) int {
			return cmp.Or(slices.Index(severities, a)-slices.Index(severities, b), strings.Compare(a, b))
		})
		if len(f.Choices) > 0 {
			filters = append(filters, f)
		}
	}
	return filters
}

// packageRow is one release, and who runs it.
type packageRow struct {
	Name    string
	Targets []string
	Facets  facets
}

func packageRowsOf(r *engine.Report) (rows []packageRow) {
	users := map[string]facets{}
	for i := range r.Targets {
		for _, p := range r.Targets[i].Packages {
			name := Line(describePackage(p))
			if users[name] == nil {
				users[name] = facets{}
			}
			users[name].addTarget(&r.Targets[i])
			users[name]["package"] = []string{Line(p.Name)}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(users)) {
		rows = append(rows, packageRow{Name: name, Targets: users[name]["target"], Facets: users[name]})
	}
	return rows
}
