package render

import (
	"cmp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mcppol.dev/mcppol/engine"
)

// layout is a report as the formats for people show it.
type layout struct {
	// Servers are those whose changes are reviewed, and Sections answer the reviewer's questions about them.
	Servers  []serverLine
	Sections []section
	// Findings are those that the review does not show.
	Findings []entry
}

// highlights returns the changes most worth reading, unless all of them can be seen at a glance.
func (l layout) highlights() []highlight {
	const fewCards = 5
	count := 0
	for _, s := range l.Sections {
		count += len(s.Cards)
	}
	if count <= fewCards {
		return nil
	}
	return highlightsOf(l.Sections)
}

// serverLine sums up how one server changed.
type serverLine struct {
	Name    string
	Clauses []clause
	target  *engine.Target
}

func (s serverLine) summary() string {
	var texts []string
	for _, c := range s.Clauses {
		texts = append(texts, c.Text)
	}
	return strings.Join(texts, ", ")
}

type section struct {
	Title string
	Cards []card
	// Routine marks cards whose rows are shown only on request.
	Routine bool
}

// layOut sorts a report's findings into a review and the rest.
func layOut(r *engine.Report, how grouping) layout {
	var l layout
	changes := map[*engine.Target][]entry{}
	for _, e := range entries(r) {
		if e.isChange() {
			changes[e.Target] = append(changes[e.Target], e)
		} else {
			l.Findings = append(l.Findings, e)
		}
	}
	for _, e := range observations(r) {
		// A run that passes has nothing to review.
		if e.isChange() && (r.Review != nil || changes[e.Target] != nil) {
			changes[e.Target] = append(changes[e.Target], e)
		}
	}

	isAdded := addedServers(r)
	reviews := reviewServers(r, changes, isAdded, how == byFinding)
	var abilities, texts []point
	var routine, introductions []card
	for i := range r.Targets {
		target := &r.Targets[i]
		if changes[target] == nil && !isAdded[target.Name] {
			if r.Review != nil && len(r.Targets) <= foldAbove && !hasVerdict(target, engine.Error) && !hasVerdict(target, engine.Confirmed) {
				l.Servers = append(l.Servers, serverLine{Name: Line(target.Title()), Clauses: []clause{{Text: "nothing to review"}}, target: target})
			}
			continue
		}
		s := reviews[i]
		l.Servers = append(l.Servers, serverLine{Name: Line(target.Title()), Clauses: s.summary(), target: target})
		if s.isNew {
			introductions = append(introductions, s.introduction()...)
			continue
		}
		abilities = append(abilities, s.can...)
		texts = append(texts, s.tells...)
		routine = append(routine, cardsOf(s.rest, how)...)
	}
	if r.Review != nil {
		for _, name := range r.Review.Removed {
			l.Servers = append(l.Servers, serverLine{Name: Line(name), Clauses: []clause{{Text: "removed from the lock"}}})
		}
	}
	l.addSection(section{Title: "What can it do now?", Cards: cardsOf(abilities, how)})
	l.addSection(section{Title: "What does it now tell the model?", Cards: cardsOf(texts, how)})
	if len(introductions) > 0 {
		l.Sections = append(l.Sections, section{Title: "What does each new server run, offer and say?", Cards: introductions})
	}
	l.addSection(section{Title: "What is only narrower, respelt or gone?", Cards: routine, Routine: true})
	return l
}

func (l *layout) addSection(s section) {
	if len(s.Cards) == 0 {
		return
	}
	for i, c := range s.Cards {
		for _, r := range c.risks() {
			s.Cards[i].weight = max(s.Cards[i].weight, r.weight)
		}
	}
	slices.SortStableFunc(s.Cards, func(a, b card) int {
		return cmp.Or(a.urgency()-b.urgency(), cmp.Compare(a.topic, b.topic), b.weight-a.weight)
	})
	l.Sections = append(l.Sections, s)
}

// toolNames returns every tool's name that the report knows.
func toolNames(r *engine.Report) map[string]bool {
	names := map[string]bool{}
	for _, target := range r.Targets {
		for _, name := range target.Tools {
			names[name] = true
		}
	}
	return names
}

func addedServers(r *engine.Report) map[string]bool {
	added := map[string]bool{}
	if r.Review != nil {
		for _, name := range r.Review.Added {
			added[name] = true
		}
	}
	return added
}

// serverReview gathers the points about one server.
type serverReview struct {
	// isNew marks a server that had no approval.
	full, isNew bool
	// isLarge marks a server with so many new definitions that no sentence of theirs is said twice.
	isLarge bool
	// tools holds the names of all servers' tools, and replaced the tool that each new one seems to replace.
	tools, ownTools map[string]bool
	replaced        map[string]string

	changes          []entry
	can, tells, rest []point
	// common holds the sentences that are shown by themselves, with all that gained them.
	common map[string]int
	// sentences are the new ones, and mentioning the new texts that name a path, an address or another tool.
	sentences, mentioning map[string]bool
	// The rest remember what has been shown, so that it is shown once. They are dropped when the review is complete.
	shownKeys, shownWords map[string]bool
}

// reviewServers returns a review for each of the report's targets. It takes every core, as a first approval has all of a fleet's text.
func reviewServers(r *engine.Report, changes map[*engine.Target][]entry, isAdded map[string]bool, full bool) []*serverReview {
	tools := toolNames(r)
	reviews := make([]*serverReview, len(r.Targets))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range r.Targets {
		group.Go(func() error {
			reviews[i] = reviewServer(changes[&r.Targets[i]], tools, isAdded[r.Targets[i].Name], full)
			return nil
		})
	}
	_ = group.Wait() // None fails.
	return reviews
}

func reviewServer(changes []entry, tools map[string]bool, isNew, full bool) *serverReview {
	s := &serverReview{
		full:       full,
		isNew:      isNew,
		ownTools:   map[string]bool{},
		tools:      tools,
		replaced:   replacements(changes),
		changes:    changes,
		sentences:  map[string]bool{},
		mentioning: map[string]bool{},
		shownKeys:  map[string]bool{},
		shownWords: map[string]bool{},
	}
	for i, e := range changes {
		s.ownTools[e.Subject] = true
		for j := 0; i == 0 && j < len(e.Target.Tools); j++ {
			s.ownTools[e.Target.Tools[j]] = true
		}
	}
	// A command is read before its arguments.
	if i := slices.IndexFunc(changes, func(e entry) bool { return e.Path == "/launch/command" }); i > 0 {
		changes = slices.Concat(changes[i:i+1], changes[:i], changes[i+1:])
	}
	textChanges := make([]textChange, len(changes))
	newDefinitions := 0
	for i, e := range changes {
		textChanges[i] = textChangeOf(e)
		if e.isNew() {
			newDefinitions++
		}
	}
	s.isLarge = newDefinitions > foldAbove && !isNew
	if !full {
		s.common = commonSentences(changes, textChanges)
	}
	for i, e := range changes {
		s.add(e, textChanges[i])
	}
	s.shownKeys, s.shownWords = nil, nil
	return s
}

// add puts a finding into each section that has something to say of it, and into at least one.
func (s *serverReview) add(e entry, text textChange) {
	// What a server runs is never routine, even where no rule objects to it.
	isObservation := e.Severity == "" && !e.isAboutLaunch()
	var can, tells []point
	if !isObservation {
		can = s.abilities(e)
		s.noteShown(can)
	}
	if e.isNew() {
		tells = s.newPoints(e, text.passages)
	} else {
		tells = s.changedPoints(e, text.passages)
	}
	s.noteShown(tells)
	if !isObservation {
		tells = append(tells, s.wordPoints(e, text.words)...)
	}
	narrowed := e.narrowedRows()
	switch {
	case isObservation || e.routine() && len(can) == 0:
		s.rest = append(s.rest, s.routinePoint(e))
	case len(can)+len(tells) == 0:
		// Nothing in the text is new as such: it has moved, or what differs is masked.
		moved := otherPoint(e, s.full)
		moved.topic = aboutText
		tells = []point{moved}
	case len(narrowed) > 0:
		s.rest = append(s.rest, narrowedPoint(e, narrowed))
	}
	s.can = append(s.can, can...)
	s.tells = append(s.tells, tells...)
}

func (s *serverReview) routinePoint(e entry) point {
	p := point{entry: e, topic: aboutOther, key: e.Message, needsMessage: true}
	if s.full {
		p.rows = e.harmlessRows()
	}
	return p
}

// harmlessRows shows a routine change, or an observation, to a reader who asks.
func (e entry) harmlessRows() []row {
	if rows := e.narrowedRows(); len(rows) > 0 || e.isGone() {
		return rows
	}
	return otherPoint(e, true).rows
}

// narrowedPoint stands for the harmless parts of a finding whose other parts are shown further up.
func narrowedPoint(e entry, rows []row) point {
	harmless := *e.Finding
	harmless.Message = "also narrows or drops arguments"
	harmless.Change = "narrower"
	// The id is given with the other parts.
	harmless.ID = ""
	return point{entry: entry{Target: e.Target, Finding: &harmless}, topic: aboutOther, key: harmless.Message, rows: rows, needsMessage: true}
}
