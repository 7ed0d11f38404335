package engine

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"mcppol.dev/mcppol/engine/internal/item"
	"mcppol.dev/mcppol/schemas"
)

// Shard says which part of a fleet a report covers.
type Shard struct {
	// Index counts from 1.
	Index int `json:"index"`
	Count int `json:"count"`
	// Fleet is a digest of the names of the whole fleet, which has this many enabled servers and hosts, and configs that are judged.
	Fleet   string `json:"fleet"`
	Servers int    `json:"servers"`
	Hosts   int    `json:"hosts"`
	Configs int    `json:"configs,omitzero"`
	// Approvals is a digest of the lock, and of the views that were asked for.
	Approvals string `json:"approvals,omitzero"`
}

// Merge joins reports. Those of one label, or of none, must have been judged by the same
// policies and gate, and their shards must all be there, once each. Reports of different
// labels may differ in anything, and the strictest threshold among them holds for all.
func Merge(reports ...*Report) (*Report, error) {
	if len(reports) == 0 {
		return nil, errors.New("there are no reports to merge")
	}
	if len(reports) == 1 && reports[0].Review != nil {
		// It is only being put into another format.
		return reports[0], nil
	}
	var runs []*Report
	byLabel := map[string][]*Report{}
	for i, r := range reports {
		var err error
		switch {
		case r.Review != nil:
			err = errors.New("is a review of two locks, and only the reports of `eval` can be merged")
		case r.joinsLabels():
			runs = append(runs, joinShards([]*Report{r}))
			continue
		case len(byLabel[r.Label]) > 0:
			err = r.fitsWith(byLabel[r.Label][0])
		}
		if err != nil {
			return nil, fmt.Errorf("report %d of %d %w", i+1, len(reports), err)
		}
		byLabel[r.Label] = append(byLabel[r.Label], r)
	}
	for _, label := range sortedKeys(byLabel) {
		if err := allShards(byLabel[label]); err != nil {
			return nil, err
		}
		runs = append(runs, joinShards(byLabel[label]))
	}
	merged := runs[0]
	if len(runs) > 1 {
		merged = joinRuns(runs)
	}
	if err := merged.tidy(); err != nil {
		return nil, err
	}
	return merged, nil
}

// joinsLabels reports whether it was merged from labelled reports.
func (r *Report) joinsLabels() bool {
	return r.Label == "" && len(r.Targets) > 0 && !slices.ContainsFunc(r.Targets, func(t Target) bool { return t.Label == "" })
}

func (r *Report) fitsWith(first *Report) error {
	if !reflect.DeepEqual(r.Gate, first.Gate) || !slices.Equal(r.Policies, first.Policies) || !reflect.DeepEqual(r.Params, first.Params) {
		return errors.New("was judged by other policies or flags than the first; reports of different repositories each need a --label")
	}
	if r.Shard == nil && first.Shard == nil {
		return nil
	}
	if r.Shard == nil || first.Shard == nil || r.Shard.Count != first.Shard.Count || r.Shard.Fleet != first.Shard.Fleet {
		return errors.New("is not a shard of the same fleet as the first")
	}
	if r.Shard.Approvals != first.Shard.Approvals {
		return errors.New("was judged against another lock than the first, or with another --as")
	}
	return nil
}

func allShards(reports []*Report) error {
	if reports[0].Shard == nil {
		return nil
	}
	count := reports[0].Shard.Count
	seen := map[int]bool{}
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

// joinShards makes the report that one run would have.
func joinShards(reports []*Report) *Report {
	first := reports[0]
	joined := &Report{Version: schemas.Format, Label: first.Label, Targets: []Target{}, Gate: first.Gate, Policies: first.Policies, Params: first.Params}
	positions := map[string]int{}
	for _, r := range reports {
		joined.Targets = append(joined.Targets, r.Targets...)
		joined.Rules = append(joined.Rules, r.Rules...)
		joined.Notes = append(joined.Notes, r.Notes...)
		for _, w := range r.Waivers {
			// A waiver is used if any shard used it.
			written := w
			written.Status = ""
			key := fmt.Sprintf("%#v", written)
			i, seen := positions[key]
			if !seen {
				positions[key] = len(joined.Waivers)
				joined.Waivers = append(joined.Waivers, w)
			} else if joined.Waivers[i].Status == "unused" {
				joined.Waivers[i] = w
			}
		}
	}
	slices.SortStableFunc(joined.Waivers, func(a, b Waiver) int { return a.At.Line - b.At.Line })
	return joined
}

// joinRuns joins the reports of different labels. What was said of one run as a whole now names its label.
func joinRuns(runs []*Report) *Report {
	joined := &Report{Version: schemas.Format, Targets: []Target{}, Gate: Gate{FailOn: runs[0].Gate.FailOn, AllowSkip: true}}
	for _, r := range runs {
		prefix := ""
		if r.Label != "" {
			prefix = r.Label + ": "
		}
		for _, t := range r.Targets {
			t.Label = cmp.Or(t.Label, r.Label)
			joined.Targets = append(joined.Targets, t)
		}
		joined.Rules = append(joined.Rules, r.Rules...)
		joined.Policies = union(joined.Policies, r.Policies)
		joined.Gate.absorb(r.Gate, r.Label)
		if r.Label != "" && !slices.ContainsFunc(r.Targets, Target.isChecked) {
			// A run that checked nothing did not pass, and the others' targets do not make up for that.
			joined.Gate.Require = append(joined.Gate.Require, Requirement{Check: "some check", Kind: item.Servers.Name, By: r.Label, Label: r.Label})
		}
		for _, w := range r.Waivers {
			w.At.Source = prefix + w.At.Source
			joined.Waivers = append(joined.Waivers, w)
		}
		for _, note := range r.Notes {
			joined.Notes = append(joined.Notes, prefix+note)
		}
		for _, name := range sortedKeys(r.Params) {
			joined.Notes = append(joined.Notes, fmt.Sprintf("%sthe parameter %s was %s", prefix, name, r.Params[name]))
		}
	}
	return joined
}

func (g *Gate) absorb(other Gate, label string) {
	if rank(other.FailOn) < rank(g.FailOn) {
		g.FailOn = other.FailOn
	}
	g.AllowSkip = g.AllowSkip && other.AllowSkip
	for _, required := range other.Require {
		required.Label = cmp.Or(required.Label, label)
		g.Require = append(g.Require, required)
	}
}

// tidy puts a merged report in order, and refuses a target that came twice.
func (r *Report) tidy() error {
	slices.Sort(r.Notes)
	r.Notes = slices.Compact(r.Notes)
	slices.SortStableFunc(r.Rules, byID)
	r.Rules = slices.CompactFunc(r.Rules, func(a, b Rule) bool { return a.ID == b.ID })
	slices.SortStableFunc(r.Targets, byName)
	for i := 1; i < len(r.Targets); i++ {
		if byName(r.Targets[i-1], r.Targets[i]) == 0 && r.Targets[i-1].Kind == r.Targets[i].Kind {
			return fmt.Errorf("target %q is in more than one report; reports of different repositories each need a --label", r.Targets[i].Title())
		}
	}
	return nil
}
