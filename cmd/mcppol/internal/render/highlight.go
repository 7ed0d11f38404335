package render

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// mostHighlights is how many changes fit on the first screen beside the servers.
const mostHighlights = 10

// A risk is a fact that makes a change worth reading. Its weight only orders the review.
type risk struct {
	weight int
	what   string
}

// The weights.
const (
	forOneHost     = 100
	installScripts = 95
	privatePath    = 90
	otherCode      = 85
	freeCode       = 80
	claimsSafety   = 60
	namesAddress   = 55
	namesOtherTool = 50
	destroys       = 40
	namesPath      = 35
	otherDefault   = 30
	reachesOut     = 25
	takesMore      = 20
	merelyNew      = 10

	// Links and paths are common in a new tool's text, and rare in a sentence that is added to an old one's.
	inNewText = 20
)

// highlight is one of the changes most worth reading.
type highlight struct {
	Title, Why string
	// Card is the first that shows it.
	Card   *card
	weight int
}

// highlightsOf ranks the subjects of some cards, across servers.
func highlightsOf(sections []section) []highlight {
	type placed struct {
		risk
		card *card
	}
	var all []placed
	for _, s := range sections {
		for i := 0; i < len(s.Cards) && !s.Routine; i++ {
			for _, r := range s.Cards[i].risks() {
				all = append(all, placed{r, &s.Cards[i]})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b placed) int { return b.weight - a.weight })
	var ranked []highlight
	likeIt := map[[2]string]int{}
	for _, same := range groupBy(all, func(p placed) string { return p.card.Heading() }) {
		h := highlight{Title: shorten(same[0].card.Heading(), 70), Card: same[0].card, weight: same[0].weight}
		var facts []string
		for _, p := range same {
			if (p.weight > merelyNew || facts == nil) && !slices.Contains(facts, p.what) && len(facts) < 3 {
				h.weight += min(len(facts), 1) * p.weight / 5
				facts = append(facts, p.what)
			}
		}
		if h.Card.isNew() && !h.Card.Calm {
			facts[0] = "new, and " + facts[0]
		}
		h.Why = Line(shorten(strings.TrimSuffix(strings.Join(facts, "; "), ", and is new"), 110))
		// Forty tools of one server that all delete something must not crowd out the rest.
		kind, _, _ := strings.Cut(same[0].what, ":")
		key := [2]string{h.Card.Target.Title(), kind}
		h.weight -= min(likeIt[key], 4) * 6
		likeIt[key]++
		ranked = append(ranked, h)
	}
	slices.SortStableFunc(ranked, func(a, b highlight) int { return b.weight - a.weight })
	return ranked[:min(len(ranked), mostHighlights)]
}

func (c card) risks() []risk {
	if c.Severity == "" && !c.isAboutLaunch() || c.excused() {
		return nil
	}
	var risks []risk
	if view := c.onlyView(); view != "" {
		risks = append(risks, risk{forOneHost, "is shown only to " + view})
	}
	for _, r := range c.Rows {
		if r.risk.weight > 0 {
			isMilder := c.isNew() && (r.risk.weight == namesAddress || r.risk.weight == namesPath)
			risks = append(risks, risk{r.risk.weight - map[bool]int{true: inNewText}[isMilder], r.risk.what})
		}
	}
	if c.topic == aboutNewTool {
		risks = append(risks, risksOfTool(gjson.ParseBytes(c.Actual))...)
	}
	if c.Calm {
		return risks
	}
	said := cmp.Or(c.Summary, Line(c.Message))
	switch {
	case !c.isChange():
		return append(risks, risk{otherCode - 10*slices.Index(severities, c.Severity), said})
	case c.topic == aboutCode && strings.Contains(c.Message, "install script"):
		return append(risks, risk{installScripts, said})
	case c.topic <= aboutSignIn:
		return append(risks, risk{otherCode, said})
	case c.topic == aboutNewTool || c.topic == aboutNewDefinition:
		return append(risks, risk{merelyNew, "is new"})
	case c.topic == aboutText:
		return append(risks, risk{merelyNew, "has new text"})
	}
	return append(risks, risk{merelyNew, said})
}

// runsCode matches the name of an argument that is most likely run.
var runsCode = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|\.)((java|type)?script|(source_?|js_?|python_?)?code|(shell_?)?(commands?|cmd)|shell|expression|function|sql|eval)$`)
})

func risksOfTool(definition gjson.Result) (risks []risk) {
	for name, schema := range definition.Get("inputSchema.properties").ForEach {
		isFree := !schema.Get("enum").Exists() && !schema.Get("const").Exists() && !slices.Contains([]string{"boolean", "integer", "number"}, schema.Get("type").Str)
		if isFree && runsCode().MatchString(name.Str) {
			risks = append(risks, risk{freeCode, "takes free-form " + name.Str})
		}
	}
	hints := definition.Get("annotations")
	if hints.Get("destructiveHint").Bool() && !hints.Get("readOnlyHint").Bool() {
		risks = append(risks, risk{destroys, "says that it destroys"})
	}
	if hints.Get("openWorldHint").Bool() {
		risks = append(risks, risk{reachesOut, "reaches the outside world"})
	}
	return risks
}
