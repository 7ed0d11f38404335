package engine

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func merged(t *testing.T, reports ...*Report) *Report {
	t.Helper()
	report, err := Merge(reports...)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func asShard(report *Report, index int) *Report {
	report.Shard = &Shard{Index: index, Count: 2, Fleet: "fleet", Servers: 2}
	return report
}

func labelled(label string, report *Report) *Report {
	report.Label = label
	return report
}

func TestShardsMergeIntoTheReportOfOneRun(t *testing.T) {
	bundle := mustLoad(t, policyOf("org", ownRule))
	notes, wiki := listed("notes", "read"), listed("wiki", "bad")
	options := Options{Now: today, Waivers: []Waiver{{Rule: "named-bad", Reason: "r", Expires: "2027-03-01"}}}
	got := merged(t, asShard(evaluate(t, bundle, facts(notes), options), 2), asShard(evaluate(t, bundle, facts(wiki), options), 1))
	if diff := cmp.Diff(evaluate(t, bundle, facts(notes, wiki), options), got); diff != "" {
		t.Error(diff)
	}
}

func TestReportsThatCannotBeMerged(t *testing.T) {
	bundle := mustLoad(t, policyOf("org", ownRule))
	of := func(name string) *Report { return evaluate(t, bundle, facts(listed(name, "read")), Options{}) }
	lenient, review := of("b"), of("b")
	lenient.Gate.AllowSkip = true
	review.Review = &Review{}
	const labels = "; reports of different repositories each need a --label"
	for want, reports := range map[string][]*Report{
		"there are no reports to merge":                                                        nil,
		"shard 2/2 is missing":                                                                 {labelled("x", asShard(of("a"), 1)), labelled("y", asShard(of("b"), 2))},
		"shard 1/2 is given twice":                                                             {asShard(of("a"), 1), asShard(of("b"), 1)},
		"report 2 of 2 is not a shard of the same fleet as the first":                          {asShard(of("a"), 1), of("b")},
		"report 2 of 2 was judged by other policies or flags than the first" + labels:          {of("a"), lenient},
		`target "a" is in more than one report` + labels:                                       {of("a"), of("a")},
		"report 2 of 2 is a review of two locks, and only the reports of `eval` can be merged": {of("a"), review},
	} {
		if _, err := Merge(reports...); fmt.Sprint(err) != want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestALabelledMergeIsNoMilderThanAnyOfItsReports(t *testing.T) {
	bundle := mustLoad(t, policyOf("org", ownRule))
	lenient := Options{AllowSkip: true, FailOn: Setting{Value: "critical"}}
	passing := func() *Report { return labelled("one", evaluate(t, bundle, facts(unreached("notes")), lenient)) }
	const skipped = "one/notes own SKIP it is not there"

	t.Run("a finding", func(t *testing.T) {
		failing := labelled("two", evaluate(t, bundle, facts(listed("notes", "bad")), Options{AllowSkip: true}))
		wantOutline(t, merged(t, passing(), failing), skipped, "two/notes own CONFIRMED", "- named-bad bad", "exit 1")
	})
	t.Run("a requirement, which stays with its label", func(t *testing.T) {
		unmet := labelled("two", evaluate(t, bundle, facts(unreached("notes")), Options{AllowSkip: true, Require: requiring("own")}))
		wantOutline(t, merged(t, merged(t, unmet, passing())),
			skipped, "two/notes own SKIP it is not there", "own is required by --require, and was not measured for two/notes", "exit 3")
	})
	t.Run("two that were merged before", func(t *testing.T) {
		run := func(label string, terms Options) *Report {
			return labelled(label, evaluate(t, bundle, facts(listed("notes", "bad")), terms))
		}
		all := merged(t, merged(t, run("a", lenient), run("b", lenient)), merged(t, run("c", lenient), run("d", Options{})))
		if len(all.Targets) != 4 || all.ExitStatus() != 1 {
			t.Error(len(all.Targets), all.ExitStatus())
		}
	})
	t.Run("a run that checked nothing", func(t *testing.T) {
		empty := labelled("two", evaluate(t, bundle, facts(), lenient))
		wantOutline(t, merged(t, passing(), empty), skipped, "some check is required by two, and there is no server to check", "exit 3")
	})
}
