package render

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcppol.dev/mcppol/engine"
)

// introduction shows what a new server runs, can do and says. Nothing is wrong yet, so its cards name no rule and no severity.
func (s *serverReview) introduction() []card {
	points := slices.Concat(s.can, s.tells)
	for i, p := range points {
		points[i].needsMessage = false
		points[i].rows = slices.DeleteFunc(slices.Clone(p.rows), func(r row) bool { return r.Label == "does" })
		value := gjson.ParseBytes(p.Actual)
		switch {
		case p.topic == aboutNewDefinition:
			points[i].rows = []row{labelled("is a", p.noun())}
		case p.isAboutLaunch():
			points[i].rows = p.launchRows(value)
		case p.topic == aboutOther && value.Exists():
			points[i].rows = []row{labelled("has", strings.TrimPrefix(p.Path+": ", "/")+shortJSON(value, s.full))}
		}
	}
	// The server itself comes first, and all that is said of one subject stands together.
	slices.SortStableFunc(points, func(a, b point) int {
		return min(int(a.topic), int(aboutNewTool)) - min(int(b.topic), int(aboutNewTool))
	})
	var cards []card
	for _, same := range groupBy(points, func(p point) [2]string { return [2]string{p.Subject, p.likeness().views} }) {
		var members []entry
		var topics []topic
		rows := same[0].viewRows()
		for _, p := range same {
			members, rows, topics = append(members, p.entry), append(rows, p.rows...), append(topics, p.topic)
		}
		c := newCard(members, nil)
		for _, equal := range groupBy(rows, func(r row) string { return r.Label + r.text() }) {
			c.Rows = append(c.Rows, equal[0])
		}
		c.Calm, c.Summary, c.topic, c.topics = true, "", same[0].topic, topics
		cards = append(cards, c)
	}
	return cards
}

// launchRows leave out the digests, which say nothing to someone who has no earlier ones.
func (e entry) launchRows(value gjson.Result) []row {
	switch {
	case e.Path == "/launch/command" || e.Path == "/launch/args" || e.Path == "/launch/url":
		return []row{labelled("runs", commandLine(e.Target))}
	case e.under("code") && value.IsObject() && e.Path == "/code/files":
		const most = 8
		files := slices.Sorted(maps.Keys(value.Map()))
		if len(files) > most {
			files = append(files[:most], "and "+Count(len(files)-most, "more file"))
		}
		return []row{listed("pins", files)}
	case e.under("code") && len(e.Target.Packages) > 0:
		return packageRows(e.Target, e.Message)
	}
	return []row{labelled("with", strings.TrimPrefix(e.Path[1:], "launch/")+": "+spacedValue(value))}
}

func packageRows(t *engine.Target, message string) (rows []row) {
	for _, p := range t.Packages {
		rows = append(rows, labelled("package", describePackage(p)))
	}
	if len(t.Dependencies) > 0 {
		rows = append(rows, labelled("needs", Count(len(t.Dependencies), "other package")+", all pinned"))
	}
	if start := strings.Index(message, "install script"); start >= 0 {
		scripts := alert(message[start:])
		scripts.risk = risk{installScripts, "runs " + scripts.text()}
		rows = append(rows, scripts)
	}
	return rows
}
