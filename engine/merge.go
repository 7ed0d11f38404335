package engine

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// Shard says which part of a fleet a report covers.
type Shard struct {
	// Index counts from 1.
	Index int `json:"index"`
	Count int `json:"count"`
	// Fleet is a digest of the names of the whole fleet, which has this many enabled servers and hosts.
	Fleet   string `json:"fleet"`
	Servers int    `json:"servers"`
	Hosts   int    `json:"hosts"`
}

// Merge joins reports that were judged by the same policies and gate. Shards must all be there, once each.
func Merge(reports ...*Report) (*Report, error) {
	if len(reports) == 0 {
		return nil, errors.New("there are no reports to merge")
	}
	merged := &Report{Version: reportVersion, Targets: []Target{}, Gate: reports[0].Gate, Policies: reports[0].Policies}
	for i, r := range reports {
		if err := r.fitsWith(reports[0]); err != nil {
			return nil, fmt.Errorf("report %d of %d %w", i+1, len(reports), err)
		}
		merged.Targets, merged.Rules = append(merged.Targets, r.Targets...), append(merged.Rules, r.Rules...)
		for _, w := range r.Waivers {
			if j := slices.IndexFunc(merged.Waivers, func(seen Waiver) bool { seen.Status = w.Status; return seen == w }); j < 0 {
				merged.Waivers = append(merged.Waivers, w)
			} else if merged.Waivers[j].Status == "unused" {
				merged.Waivers[j] = w
			}
		}
	}
	if err := allShards(reports); err != nil {
		return nil, err
	}
	slices.SortStableFunc(merged.Waivers, func(a, b Waiver) int { return a.At.Line - b.At.Line })
	slices.SortFunc(merged.Rules, byID)
	merged.Rules = slices.CompactFunc(merged.Rules, func(a, b Rule) bool { return a.ID == b.ID })
	slices.SortStableFunc(merged.Targets, byName)
	for i := 1; i < len(merged.Targets); i++ {
		if name := merged.Targets[i].Name; name == merged.Targets[i-1].Name {
			return nil, fmt.Errorf("target %q is in more than one report", name)
		}
	}
	return merged, nil
}

func (r *Report) fitsWith(first *Report) error {
	switch {
	case r.Version != reportVersion || rank(r.Gate.FailOn) < 0:
		return fmt.Errorf("is not a report in format %d", reportVersion)
	case !reflect.DeepEqual(r.Gate, first.Gate) || !slices.Equal(r.Policies, first.Policies):
		return errors.New("was judged by other policies or flags than the first")
	case (r.Shard == nil) != (first.Shard == nil) || r.Shard != nil && (r.Shard.Count != first.Shard.Count || r.Shard.Fleet != first.Shard.Fleet):
		return errors.New("is not a shard of the same fleet as the first")
	}
	for _, t := range r.Targets {
		for _, c := range t.Checks {
			known := slices.Contains([]Verdict{Confirmed, Refuted, Skip, Error}, c.Verdict)
			if !known || c.Verdict == Confirmed && len(c.Findings) == 0 || slices.ContainsFunc(c.Findings, func(f Finding) bool { return rank(f.Severity) < 0 }) {
				return fmt.Errorf("is damaged: check %q of %q has a verdict or severity that makes no sense", c.ID, t.Name)
			}
		}
	}
	return nil
}

func allShards(reports []*Report) error {
	if reports[0].Shard == nil {
		return nil
	}
	count, seen := reports[0].Shard.Count, map[int]bool{}
	for _, r := range reports {
		if seen[r.Shard.Index] {
			return fmt.Errorf("shard %d/%d is given twice", r.Shard.Index, count)
		}
		seen[r.Shard.Index] = true
	}
	for index := 1; index <= count; index++ {
		if !seen[index] {
			return fmt.Errorf("shard %d/%d is missing", index, count)
		}
	}
	return nil
}
