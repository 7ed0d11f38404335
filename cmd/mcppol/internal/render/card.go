package render

import (
	"fmt"
	"slices"
	"strings"
)

// card is what a format shows under one heading: a finding, or something that several alike have in common.
type card struct {
	// entry is the first of Members, and speaks for their target, rule and standing.
	entry
	Members []entry
	// Subjects are the members' distinct subjects.
	Subjects []string
	// Summary is the message that all the members have, or "".
	Summary string
	Rows    []row
	// Calm marks one about a new server, which has no standing to show. Anchor is its address on a page.
	Calm   bool
	Anchor string
	// topic is the first of topics, which are those of its points.
	topic     topic
	topics    []topic
	isRoutine bool
	// weight is that of its greatest risk.
	weight int
}

func newCard(members []entry, rows []row) card {
	members = distinct(members)
	c := card{entry: members[0], Members: members, Summary: Line(members[0].Message), Rows: rows}
	for _, member := range members {
		c.Subjects = append(c.Subjects, member.Subject)
		if member.Message != c.Message {
			c.Summary = ""
		}
	}
	c.Subjects = distinct(c.Subjects)
	return c
}

// findingCard shows one finding with both its values.
func findingCard(e entry, full bool) card { return newCard([]entry{e}, e.evidence(full)) }

// Heading names what the card is about.
func (c card) Heading() string {
	if len(c.Subjects) == 1 {
		return c.Title()
	}
	return fmt.Sprintf("%s: %s and %d more", Line(c.Target.Title()), Line(c.Subjects[0]), len(c.Subjects)-1)
}

// ShowsRemedy is false in a review, where every card's remedy is to approve it.
func (c card) ShowsRemedy() bool { return c.Remedy != "" && !c.isChange() }

// point is one thing that a review has to say of one finding.
type point struct {
	entry
	topic topic
	// key is equal for points that say the same, and of those only the first one's rows are shown.
	key  string
	rows []row
	// place is where in its definition a text stands.
	place string
	// aside is said after the message.
	aside string
	// needsMessage marks rows that make no sense without the finding's message.
	needsMessage bool
}

// grouping says how far findings may share a card.
type grouping int

const (
	// bySubject joins the same point about several subjects, and several points about the same subjects.
	bySubject grouping = iota
	// keepingIDs is the same, but gives each finding on a single subject a heading, in which its id can stand.
	keepingIDs
	// byFinding joins only the points of one finding.
	byFinding
)

// cardsOf says each point once, and names all that it is true of.
func cardsOf(points []point, how grouping) []card {
	type pointKey struct {
		likeness
		key string
	}
	alike := groupBy(points, func(p point) pointKey {
		key := pointKey{likeness: p.likeness(), key: p.key}
		if how == byFinding {
			key.key = p.ID + p.Subject + p.key
		}
		return key
	})
	sameAudience := groupBy(alike, func(same []point) pointKey {
		return pointKey{likeness: same[0].likeness(), key: audience(same, how)}
	})
	cards := make([]card, len(sameAudience))
	for i, group := range sameAudience {
		cards[i] = joinPoints(group)
	}
	return cards
}

// audience identifies what some equal points are about.
func audience(same []point, how grouping) string {
	var subjects, ids []string
	for _, p := range same {
		subjects = append(subjects, Line(p.Subject))
		ids = append(ids, p.ID)
	}
	subjects = distinct(subjects)
	if len(subjects) == 1 && how != bySubject {
		subjects = append(subjects, distinct(ids)...)
	}
	slices.Sort(subjects)
	return strings.Join(subjects, "\n")
}

// joinPoints makes one card of several groups of equal points.
func joinPoints(groups [][]point) card {
	var members []entry
	for _, p := range slices.Concat(groups...) {
		members = append(members, p.entry)
	}
	c := newCard(members, members[0].viewRows())
	c.topic = groups[0][0].topic
	said := map[string]bool{}
	for _, same := range groups {
		first := same[0]
		c.topic, c.topics = min(c.topic, first.topic), append(c.topics, first.topic)
		if first.needsMessage && c.Summary == "" {
			c.Rows = append(c.Rows, labelled("", first.Message))
		}
		for _, r := range withOtherPlaces(same) {
			if r.isWitness && len(c.Subjects) > 1 {
				r.Note = Line("by " + first.Subject)
			}
			// Several arguments often have one witness.
			if r.Label != "" || !said[r.text()] {
				c.Rows = append(c.Rows, r)
			}
			said[r.text()] = true
		}
	}
	if c.Summary == "" && !slices.ContainsFunc(members, func(e entry) bool { return !e.routine() }) {
		// Their rows are shown only on request, so the heading must say something.
		c.Summary = "narrower or respelt in " + Count(len(groups), "place")
	}
	if aside := groups[0][0].aside; aside != "" {
		c.Summary += "; " + aside
	}
	c.Rows = append(c.Rows, c.excuseRows()...)
	return c
}

// withOtherPlaces returns the rows of some equal points, and says at what other places their text stands.
func withOtherPlaces(same []point) []row {
	var places []string
	for _, p := range same {
		places = append(places, strings.TrimSuffix(p.place, ".description"))
	}
	others := distinct(places)[1:]
	rows := slices.Clone(same[0].rows)
	if len(others) == 0 {
		return rows
	}
	where := shorten(others[0], shortValue)
	if len(others) > 1 {
		where += " and " + Count(len(others)-1, "more place")
	}
	rows[0].Note = Line("also at " + where)
	return rows
}
