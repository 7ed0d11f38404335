package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/engine/internal/policy"
	"mcppol.dev/mcppol/schemas"
)

// Waiver excuses findings until the end of a day, in UTC. It gives the ID of
// one finding, a Rule or a Change. Server, Rule and Subject are globs, in which *
// matches anything and ? one character; an empty one matches everything.
type Waiver struct {
	ID      string `json:"id,omitzero"`
	Server  string `json:"server,omitzero"`
	Rule    string `json:"rule,omitzero"`
	Subject string `json:"subject,omitzero"`
	// Change, unless empty, limits it to the findings that have one of these changes.
	Change []string `json:"change,omitzero"`
	Reason string   `json:"reason"`
	// Expires is written YYYY-MM-DD.
	Expires string           `json:"expires"`
	At      schemas.Location `json:"at,omitzero"`
	// Status is set in a report: "used", "unused" or "expired".
	Status string `json:"status"`
}

// waiver is one that a run has admitted.
type waiver struct {
	Waiver
	position              int
	server, rule, subject glob
	expired               bool
	// onlyForCalls marks one that only the guard can use.
	onlyForCalls bool
	used         atomic.Bool
}

// waivers holds a run's waivers, so that a finding is tried only against those that could cover it.
type waivers struct {
	all []*waiver
	// Each is in one of these: under its finding's id, or else its server's name, or else its subject's, or else with the rest.
	byID, byServer, bySubject map[string][]*waiver
	rest                      []*waiver
}

// holdsOn reports whether a last day, written YYYY-MM-DD, is not yet over in UTC.
func holdsOn(lastDay string, now time.Time) bool {
	if lastDay == "" || now.IsZero() {
		return false
	}
	day, err := time.Parse(time.DateOnly, lastDay)
	return err == nil && now.Before(day.AddDate(0, 0, 1))
}

func (t *terms) admitAll(written []Waiver, now time.Time) (*waivers, error) {
	set := &waivers{byID: map[string][]*waiver{}, byServer: map[string][]*waiver{}, bySubject: map[string][]*waiver{}}
	var problems []error
	for i, w := range written {
		admitted := &waiver{
			Waiver: w, position: i, expired: !holdsOn(w.Expires, now),
			server: newGlob(w.Server), rule: newGlob(w.Rule), subject: newGlob(w.Subject),
		}
		admitted.onlyForCalls = t.bundle.matchesOnlyCallRules(admitted.rule)
		if err := t.checkWaiver(admitted, now); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", w.At, err))
		}
		set.add(admitted)
	}
	return set, errors.Join(problems...)
}

func (b *Bundle) matchesOnlyCallRules(pattern glob) bool {
	for id, rule := range b.rules {
		if rule.Kind.Of != item.Calls && pattern.matches(id) {
			return false
		}
	}
	return true
}

func (s *waivers) add(w *waiver) {
	s.all = append(s.all, w)
	switch {
	case w.ID != "":
		s.byID[w.ID] = append(s.byID[w.ID], w)
	case w.server.isName():
		s.byServer[w.Server] = append(s.byServer[w.Server], w)
	case w.subject.isName():
		s.bySubject[w.Subject] = append(s.bySubject[w.Subject], w)
	default:
		s.rest = append(s.rest, w)
	}
}

func (t *terms) checkWaiver(w *waiver, now time.Time) error {
	if w.Change != nil && len(w.Change) == 0 {
		return errors.New("a waiver's `change` is empty")
	}
	if w.ID == "" && w.Rule == "" && w.Change == nil {
		return errors.New("a waiver needs a finding's `id`, a `rule` or a `change`")
	}
	if !slices.ContainsFunc(t.bundle.ruleIDs(), w.rule.matches) {
		return t.bundle.noSuchRule(w.Rule)
	}
	for _, protected := range sortedKeys(t.unwaivable) {
		if w.Rule != "" && w.rule.matches(protected) {
			return t.refusal(protected)
		}
	}
	for _, change := range w.Change {
		if !slices.Contains(changes, change) {
			return fmt.Errorf("there is no change %q%s", change, policy.Suggest(change, changes))
		}
		if t.noChangeWaivers != nil {
			return fmt.Errorf("this waiver goes by `change`, which %s forbids", t.noChangeWaivers.At)
		}
	}
	return t.checkExcuse("waiver", w.Reason, w.Expires, now)
}

// checkExcuse demands of a waiver or a skip a reason, and a last day that the policies allow.
func (t *terms) checkExcuse(what, reason, expires string, now time.Time) error {
	lastDay, err := time.Parse(time.DateOnly, expires)
	limit := days(t.waiverDays)
	switch {
	case err != nil:
		return fmt.Errorf("a %s needs `expires`, a date such as 2027-03-31, and %q is not one", what, expires)
	case strings.TrimSpace(reason) == "":
		return fmt.Errorf("a %s needs a `reason`", what)
	case limit > 0 && lastDay.After(now.AddDate(0, 0, limit)):
		return fmt.Errorf("this %s runs until %s, and %s allows at most %d days", what, expires, t.waiverDays.At, limit)
	}
	return nil
}

func (t *terms) refusal(rule string) error {
	return fmt.Errorf("this waiver covers %s, which %s makes unwaivable", rule, t.unwaivable[rule].At)
}

// covering returns the waivers that cover a finding, in the order in which they were written.
func (s *waivers) covering(target string, f *Finding) []*waiver {
	candidates := slices.Concat(s.byID[f.ID], s.byServer[target], s.bySubject[f.Subject], s.rest)
	candidates = slices.DeleteFunc(candidates, func(w *waiver) bool { return !w.covers(target, f) })
	slices.SortFunc(candidates, func(a, b *waiver) int { return a.position - b.position })
	return candidates
}

func (w *waiver) covers(target string, f *Finding) bool {
	if w.Change != nil && !slices.Contains(w.Change, f.Change) {
		return false
	}
	return w.server.matches(target) && w.rule.matches(f.Rule) && w.subject.matches(f.Subject)
}

// waive marks the finding with the first waiver that covers it, preferring one that still holds.
func (r *Run) waive(target string, f *Finding) error {
	for _, w := range r.waivers.covering(target, f) {
		if _, protected := r.terms.unwaivable[f.Rule]; protected {
			return fmt.Errorf("%s: %w", w.At, r.terms.refusal(f.Rule))
		}
		w.used.Store(true)
		if w.expired {
			f.ExpiredWaiver = new(w.reported())
			continue
		}
		f.Waiver, f.ExpiredWaiver = new(w.reported()), nil
		break
	}
	return nil
}

// reported returns the waivers as a report lists them, less those that the run had no chance to use.
func (s *waivers) reported(judged []Target, leftOut []string) (reported []Waiver) {
	judgedNames, leftOutNames := map[string]bool{}, map[string]bool{}
	for _, t := range judged {
		judgedNames[t.Name] = true
	}
	for _, name := range leftOut {
		leftOutNames[name] = true
	}
	for _, w := range s.all {
		if w.onlyForCalls && !w.expired && !w.used.Load() {
			continue
		}
		if !w.server.matchesAny(leftOutNames) || w.server.matchesAny(judgedNames) {
			reported = append(reported, w.reported())
		}
	}
	return reported
}

func (w *waiver) reported() Waiver {
	reported := w.Waiver
	switch {
	case w.expired:
		reported.Status = "expired"
	case w.used.Load():
		reported.Status = "used"
	default:
		reported.Status = "unused"
	}
	return reported
}
