package engine

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"mcppol.dev/mcppol/schemas"
)

// Waiver excuses findings until the end of a day, in UTC. It gives the ID of
// one finding, or a Rule. Server, Rule and Subject are globs, in which *
// matches anything and ? one character; an empty one matches everything.
type Waiver struct {
	ID      string `json:"id,omitzero"`
	Server  string `json:"server,omitzero"`
	Rule    string `json:"rule,omitzero"`
	Subject string `json:"subject,omitzero"`
	Reason  string `json:"reason"`
	// Expires is written YYYY-MM-DD.
	Expires string           `json:"expires"`
	At      schemas.Location `json:"at,omitzero"`
	// Status is set in a report: "used", "unused" or "expired".
	Status string `json:"status"`
}

// Concerns reports whether the waiver's Server matches a target's name.
func (w Waiver) Concerns(target string) bool { return glob(w.Server).MatchString(target) }

type waiver struct {
	Waiver
	server, rule, subject *regexp.Regexp
	expired               bool
	used                  atomic.Bool
}

func glob(pattern string) *regexp.Regexp {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(cmp.Or(pattern, "*"), "?"))
	return regexp.MustCompile(`(?s)^` + strings.NewReplacer(`\\`, `\\`, `\*`, `.*`, `\?`, `.`).Replace(quoted) + `$`)
}

func (t *terms) admit(w Waiver, now time.Time) (*waiver, error) {
	lastDay, err := time.Parse(time.DateOnly, w.Expires)
	admitted := &waiver{Waiver: w, server: glob(w.Server), rule: glob(w.Rule), subject: glob(w.Subject), expired: !now.Before(lastDay.AddDate(0, 0, 1))}
	protected := slices.DeleteFunc(sortedKeys(t.unwaivable), func(id string) bool { return w.Rule == "" || !admitted.rule.MatchString(id) })
	switch {
	case err != nil:
		return nil, fmt.Errorf("a waiver needs `expires`, a date such as 2027-03-31, and %q is not one", w.Expires)
	case strings.TrimSpace(w.Reason) == "":
		return nil, errors.New("a waiver needs a `reason`")
	case w.ID == "" && w.Rule == "":
		return nil, errors.New("a waiver needs a finding's `id` or a `rule`")
	case !slices.ContainsFunc(t.bundle.ruleIDs(), admitted.rule.MatchString):
		return nil, t.bundle.noSuchRule(w.Rule)
	case len(protected) > 0:
		return nil, t.refusal(protected[0])
	case t.maxWaiverDays() > 0 && lastDay.After(now.AddDate(0, 0, t.maxWaiverDays())):
		return nil, fmt.Errorf("this waiver runs until %s, and %s allows at most %d days", w.Expires, t.waiverDays.At, t.maxWaiverDays())
	}
	return admitted, nil
}

func (t *terms) refusal(rule string) error {
	return fmt.Errorf("this waiver covers %s, which %s makes unwaivable", rule, t.unwaivable[rule].At)
}

// waive marks the finding with the first waiver that covers it, preferring one that still holds.
func (r *Run) waive(target string, f *Finding) error {
	for _, w := range r.waivers {
		if w.ID != "" && w.ID != f.ID || !w.server.MatchString(target) || !w.rule.MatchString(f.Rule) || !w.subject.MatchString(f.Subject) {
			continue
		}
		if _, protected := r.terms.unwaivable[f.Rule]; protected {
			return fmt.Errorf("%s: %w", w.At, r.terms.refusal(f.Rule))
		}
		w.used.Store(true)
		if !w.expired {
			f.Waiver, f.ExpiredWaiver = new(w.reported()), nil
			break
		}
		f.ExpiredWaiver = new(w.reported())
	}
	return nil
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
