package render

import (
	"fmt"
	"slices"
	"strings"
)

// clause is a part of a server's line. About names the topic that it counts, or is "".
type clause struct{ Text, About string }

// summary says in one short line what the sections hold.
func (s *serverReview) summary() (clauses []clause) {
	say := func(n int, thing, predicate, about string) {
		if n > 0 {
			clauses = append(clauses, clause{Line(strings.TrimSpace(Count(n, thing) + " " + predicate)), about})
		}
	}
	adjective := "new "
	if s.isNew {
		clauses, adjective = []clause{{Text: "new server"}}, ""
	}
	for _, same := range groupBy(s.changes, entry.onlyView) {
		if view := same[0].onlyView(); view != "" {
			say(len(same), "change", "shown only to "+view, "")
		}
	}
	byTopic := map[topic][]point{}
	for _, p := range s.can {
		byTopic[p.topic] = append(byTopic[p.topic], p)
	}
	subjects := func(about topic) int {
		return len(groupBy(byTopic[about], func(p point) string { return p.Subject }))
	}
	for _, about := range []topic{aboutLaunch, aboutCode, aboutSignIn} {
		switch {
		case s.isNew || subjects(about) == 0:
		case slices.ContainsFunc(byTopic[about], func(p point) bool { return p.Path == "/launch" && isNull(p.Expected) }):
			clauses = append(clauses, clause{"not approved", topicNames[about]})
		default:
			clauses = append(clauses, clause{topicNames[about] + " changed", topicNames[about]})
		}
	}
	say(subjects(aboutNewTool), adjective+"tool", "", topicNames[aboutNewTool])
	say(subjects(aboutArguments), "tool", "taking more", topicNames[aboutArguments])
	for _, same := range groupBy(byTopic[aboutNewDefinition], point.noun) {
		say(len(same), adjective+same[0].noun(), "", topicNames[aboutNewDefinition])
	}
	switch {
	case len(s.mentioning) > 0:
		say(len(s.sentences), adjective+"sentence", fmt.Sprintf("(%d to look at)", len(s.mentioning)), topicNames[aboutText])
	case len(s.sentences) > 0:
		say(len(s.sentences), adjective+"sentence", "", topicNames[aboutText])
	case !s.isNew:
		say(len(s.tells), "changed text", "", topicNames[aboutText])
	}
	if s.isNew {
		return clauses
	}
	major := len(clauses)
	say(len(byTopic[aboutDefaults]), "changed default", "", topicNames[aboutDefaults])
	say(len(byTopic[aboutHints]), "changed hint", "", topicNames[aboutHints])
	say(len(byTopic[aboutOther]), "other change", "", topicNames[aboutOther])
	if len(s.rest) > 0 {
		clauses = append(clauses, clause{fmt.Sprintf("%d narrower, respelt or gone", len(s.rest)), routineName})
	}
	const mostClauses = 4
	if kept := max(major, mostClauses-1); len(clauses) > max(kept+1, mostClauses) {
		return append(clauses[:kept], clause{Text: "and more"})
	}
	return clauses
}
