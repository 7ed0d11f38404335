package engine

import (
	"cmp"
	"slices"
)

// verdictsByWeight orders verdicts so that of several views', the last here is the target's.
var verdictsByWeight = []Verdict{Refuted, Skip, Confirmed, Error}

// viewJoin makes one check of those of a server's listings.
type viewJoin struct {
	check                  Check
	listings               int
	findings, observations findingJoin
}

// add takes the check of one listing, and the views that its findings are to name.
func (j *viewJoin) add(c Check, views []string) {
	j.listings++
	if j.listings == 1 {
		j.check = c
	} else {
		j.check.weigh(c)
	}
	j.findings.add(c.Findings, views)
	j.observations.add(c.Observations, views)
}

func (j *viewJoin) result() Check {
	j.check.Findings, j.check.Observations = j.findings.result(), j.observations.result()
	return j.check
}

// weigh takes in all of another listing's check but its findings.
func (c *Check) weigh(other Check) {
	if slices.Index(verdictsByWeight, other.Verdict) > slices.Index(verdictsByWeight, c.Verdict) {
		if c.Verdict == Skip {
			c.Unmeasured = c.Reason
		}
		c.Verdict, c.Reason = other.Verdict, other.Reason
	} else if other.Verdict == Skip && c.Verdict == Confirmed {
		c.Unmeasured = other.Reason
	}
	c.Unmeasured = cmp.Or(c.Unmeasured, other.Unmeasured)
	c.Compared = slices.DeleteFunc(c.Compared, func(dimension string) bool { return !slices.Contains(other.Compared, dimension) })
	c.Unvouched = union(c.Unvouched, other.Unvouched)
	c.Gaps = union(c.Gaps, other.Gaps)
	c.Notes = union(c.Notes, other.Notes)
	c.Evidence = union(c.Evidence, other.Evidence)
}

// findingJoin lists a finding once, with every view that has it.
type findingJoin struct {
	all []Finding
	// positions is made when a second listing brings findings.
	positions map[findingKey]int
}

// findingKey is the same for two findings that would be listed as one.
type findingKey struct{ id, message, change string }

func (f *Finding) key() findingKey { return findingKey{id: f.ID, message: f.Message, change: f.Change} }

// add takes the findings of one listing, which are in order and distinct.
func (j *findingJoin) add(findings []Finding, views []string) {
	for i := range findings {
		findings[i].Views = slices.Clone(views)
	}
	if len(j.all) == 0 {
		j.all = findings
		return
	}
	if j.positions == nil {
		j.positions = map[findingKey]int{}
		for i := range j.all {
			j.positions[j.all[i].key()] = i
		}
	}
	for _, f := range findings {
		if i, known := j.positions[f.key()]; known {
			j.all[i].Views = append(j.all[i].Views, views...)
			continue
		}
		j.positions[f.key()] = len(j.all)
		j.all = append(j.all, f)
	}
}

func (j *findingJoin) result() []Finding {
	if j.positions != nil {
		slices.SortFunc(j.all, worstFirst)
	}
	for _, f := range j.all {
		slices.Sort(f.Views)
	}
	return j.all
}

// union appends to a what it lacks of b.
func union[T comparable](a, b []T) []T {
	seen := make(map[T]bool, len(a))
	for _, value := range a {
		seen[value] = true
	}
	for _, value := range b {
		if !seen[value] {
			seen[value] = true
			a = append(a, value)
		}
	}
	return a
}
