package render

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// This file answers a review's second question: what does it now tell the model?

// textChange is what a finding changes in the text that a model reads.
type textChange struct {
	passages []passage
	words    []string
}

func textChangeOf(e entry) textChange {
	var t textChange
	if e.isAboutLaunch() {
		return t
	}
	was, is := wordingOf(e.Path, e.Expected), wordingOf(e.Path, e.Actual)
	places := is.places
	if e.dropsText() {
		places = was.places
	}
	for _, place := range places {
		before, after := was.passage(place), is.passage(place)
		if before != after {
			t.passages = append(t.passages, newPassage(place, before, after))
		}
	}
	had := map[string]bool{e.Subject: true}
	for _, word := range was.words {
		had[word] = true
	}
	t.words = slices.DeleteFunc(distinct(is.words), func(word string) bool { return had[word] })
	return t
}

// shortestShared is the length from which a sentence is shown once only. A shorter one may mean little away from its text.
const shortestShared = 24

// commonSentences finds those that were added to several texts which are otherwise different, and counts the texts.
func commonSentences(changes []entry, textChanges []textChange) map[string]int {
	const fewestTexts = 3
	counts := map[string]int{}
	counted := map[string]bool{}
	for i, t := range textChanges {
		for _, p := range t.passages {
			if changes[i].isNew() || counted[p.key()] {
				continue
			}
			counted[p.key()] = true
			for _, sentence := range distinct(p.added()) {
				counts[sentence]++
			}
		}
	}
	maps.DeleteFunc(counts, func(sentence string, count int) bool { return count < fewestTexts || len(sentence) < shortestShared })
	return counts
}

// changedPoints shows how the texts of something that was approved differ. Common sentences are points of their own.
func (s *serverReview) changedPoints(e entry, passages []passage) []point {
	var points []point
	for _, p := range passages {
		if p.before == "" && p.after == e.Subject {
			points = append(points, point{entry: e, topic: aboutText, key: p.name, rows: []row{labelled("says", p.name+" repeats its name")}})
			continue
		}
		own, common := p.without(func(sentence string) bool { return s.common[sentence] > 0 })
		if len(common) == 0 || slices.ContainsFunc(own.compared, span.isMarked) {
			points = append(points, s.passagePoint(e, own))
		}
		// Sentences that are equally common most likely came together.
		for _, together := range groupBy(common, func(sentence string) int { return s.common[sentence] }) {
			points = append(points, s.passagePoint(e, newPassage(p.name, "", strings.Join(together, "\n\n"))))
		}
	}
	return points
}

// noteGist counts the sentences that introduce a new tool as shown, unless there is something to point out in them.
func (s *serverReview) noteGist(e entry, gist []string) {
	if len(s.mentions(gist, e.Subject)) > 0 {
		return
	}
	for _, sentence := range gist {
		s.sentences[sentence] = true
	}
}

// newPoints shows the texts of a new definition. Those of one server often have much in common,
// so what the review shows elsewhere is only counted.
func (s *serverReview) newPoints(e entry, passages []passage) []point {
	isUnseen := func(sentence string) bool { return s.full || !s.sentences[sentence] }
	var points []point
	repeats := 0
	for _, p := range passages {
		if p.after == e.Subject && !s.full {
			continue
		}
		if !slices.ContainsFunc(p.added(), isUnseen) {
			repeats += len(p.added())
			continue
		}
		own, repeated := p.without(func(sentence string) bool { return !isUnseen(sentence) && len(sentence) >= shortestShared })
		repeats += len(repeated)
		said := s.passagePoint(e, own)
		said.key += e.ID
		points = append(points, said)
	}
	if repeats > 0 && len(points) > 0 {
		points[0].aside = "also has " + Count(repeats, "sentence") + " shown elsewhere"
	}
	return points
}

func (s *serverReview) passagePoint(e entry, p passage) point {
	added := p.added()
	for _, sentence := range added {
		s.sentences[sentence] = true
	}
	mentions := s.mentions(added, e.Subject)
	if len(mentions) > 0 {
		s.mentioning[p.after] = true
	}
	// What counts as another tool depends on whose text it is.
	key := p.key() + strings.Join(lines(mentions, unpainted), "\n")
	return point{entry: e, topic: aboutText, place: p.name, key: key, rows: append([]row{p.row(s.full)}, mentions...)}
}

func (s *serverReview) mentions(texts []string, subject string) []row {
	return mentionRows(texts, func(name string) bool { return s.tools[name] }, func(name string) bool { return name == subject || s.ownTools[name] })
}

// wordPoints lists the new names and values that the review has not yet shown for this server.
func (s *serverReview) wordPoints(e entry, all []string) []point {
	var words, shown []string
	for _, word := range all {
		if s.full || !s.shownWords[word] {
			s.shownWords[word] = true
			words = append(words, word)
			shown = append(shown, shownWord(word, s.full))
		}
	}
	if len(words) == 0 {
		return nil
	}
	rows := append([]row{listed("words", shown)}, s.mentions(words, e.Subject)...)
	return []point{{entry: e, topic: aboutText, key: e.ID, rows: rows}}
}

// shownWord shortens only an embedded image. Any other word may be a sentence that is written without spaces.
func shownWord(word string, full bool) string {
	if embeddedImage().MatchString(word) {
		return shorten(word, limit(full, shortValue))
	}
	return word
}

var embeddedImage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^data:image/[a-z+.-]{1,20};base64,[A-Za-z0-9+/]*=*$`)
})

// noteShown remembers the words of the points that will be shown, which are the first of each key.
func (s *serverReview) noteShown(points []point) {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,.:"()[]{}`, r) }
	for _, p := range points {
		if s.shownKeys[p.key] {
			continue
		}
		s.shownKeys[p.key] = true
		for _, r := range p.rows {
			for _, word := range strings.FieldsFunc(r.text(), isSeparator) {
				s.shownWords[word] = true
			}
		}
	}
}
