package engine

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestWaivers(t *testing.T) {
	bundle := mustLoad(t, policyOf("org", ownRule))
	fleet := facts(listed("notes", "bad1", "bad2", "bad3"), listed("wiki", "bad1"))
	id := evaluate(t, bundle, fleet, Options{}).Targets[0].Checks[0].Findings[0].ID
	waivers := []Waiver{
		{Rule: "named-bad", Subject: "bad2", Reason: "lapsed", Expires: "2027-02-28"},
		{ID: id, Reason: "by id", Expires: "2027-03-01"},
		{Server: "no?es", Rule: "named-*", Subject: "*3", Reason: "by glob", Expires: "2027-03-01"},
		{Server: "wiki", Rule: "named-bad", Subject: "bad.", Reason: "no pattern", Expires: "2027-03-01"},
		{Server: "mail", Rule: "named-bad", Reason: "for another shard", Expires: "2027-03-01"},
	}
	wantOutline(t, evaluate(t, bundle, fleet, Options{Now: today, Waivers: waivers, LeftOut: []string{"mail"}}),
		"notes own CONFIRMED",
		"- named-bad bad1, waived: by id",
		"- named-bad bad2, once waived: lapsed",
		"- named-bad bad3, waived: by glob",
		"wiki own CONFIRMED",
		"- named-bad bad1",
		"waiver lapsed: expired", "waiver by id: used", "waiver by glob: used", "waiver no pattern: unused",
		"exit 1")
}

func TestAWaiverByChangeExcusesNoOtherChange(t *testing.T) {
	var harmless Waiver
	if err := json.Unmarshal([]byte(`{"change": ["equivalent", "narrower"], "reason": "r", "expires": "2027-03-01"}`), &harmless); err != nil {
		t.Fatal(err)
	}
	for live, want := range map[string]int{
		`{"inputSchema":{"properties":{"n":{"maximum":4}}}}`:                    0,
		`{"inputSchema":{"properties":{"n":{"maximum":6}}}}`:                    1,
		`{"inputSchema":{"properties":{"n":{"maximum":4,"default":1}}}}`:        1,
		`{"inputSchema":{"properties":{"n":{"maximum":4}}},"description":"Hi"}`: 1,
	} {
		target := listed("notes")
		target.Server.Approved, target.Server.Live = serving(`{"inputSchema":{"properties":{"n":{"maximum":5}}}}`), serving(live)
		if report := evaluate(t, builtins(t), facts(target), Options{Now: today, Waivers: []Waiver{harmless}}); report.ExitStatus() != want {
			t.Error(live, outlineOf(report))
		}
	}
}

const strictTerms = ownRule + `enforce: {unwaivable: ["named-bad"], maxWaiverDays: 30, forbidChangeWaivers: true, failOn: "high"}
checks: own: rules: other: rule.#Tool & {severity: "low", message: "m", tool: _, when: false}
enforce: severity: other: "medium"`

func TestOptionsCannotLoosenAPolicy(t *testing.T) {
	bundle := mustLoad(t, policyOf("org", strictTerms))
	waiving := func(w Waiver) Options {
		w.At = at("mcppol.cue", 7)
		return Options{Now: today, Waivers: []Waiver{w}}
	}
	setting := func(value string) Setting { return Setting{Value: value, At: at("mcppol.cue", 7)} }
	for want, options := range map[string]Options{
		"a waiver needs a finding's `id`, a `rule` or a `change`":                                  waiving(Waiver{Server: "notes"}),
		"a waiver's `change` is empty":                                                             waiving(Waiver{Rule: "other", Change: []string{}}),
		`there is no rule "othre"; did you mean "other"?`:                                          waiving(Waiver{Rule: "othre"}),
		"this waiver covers named-bad, which org/p.cue:3 makes unwaivable":                         waiving(Waiver{Rule: "*"}),
		`there is no change "narower"; did you mean "narrower"?`:                                   waiving(Waiver{Change: []string{"narower"}}),
		"this waiver goes by `change`, which org/p.cue:3 forbids":                                  waiving(Waiver{Change: []string{"narrower"}}),
		"a waiver needs `expires`, a date such as 2027-03-31, and \"\" is not one":                 waiving(Waiver{Rule: "other", Reason: "r"}),
		"a waiver needs a `reason`":                                                                waiving(Waiver{Rule: "other", Reason: " ", Expires: "2027-03-02"}),
		"this waiver runs until 2027-04-01, and org/p.cue:3 allows at most 30 days":                waiving(Waiver{Rule: "other", Reason: "r", Expires: "2027-04-01"}),
		"cannot fail only on critical: org/p.cue:3 demands failing on high":                        {FailOn: setting("critical")},
		"failing only on high would excuse named-bad (medium), which org/p.cue:3 makes unwaivable": {FailOn: setting("high")},
		"other cannot be lowered to low: org/p.cue:5 makes it medium":                              {Severities: map[string]Setting{"other": setting("low")}},
	} {
		if _, err := bundle.Begin(options); fmt.Sprint(err) != "mcppol.cue:7: "+want {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

func TestAnIDDoesNotWaiveWhatIsUnwaivable(t *testing.T) {
	bundle, fleet := mustLoad(t, policyOf("org", strictTerms)), facts(listed("notes", "bad"))
	id := evaluate(t, bundle, fleet, Options{}).Targets[0].Checks[0].Findings[0].ID
	waiver := Waiver{ID: id, Reason: "r", Expires: "2027-03-02", At: at("mcppol.cue", 7)}
	wantOutline(t, evaluate(t, bundle, fleet, Options{Now: today, Waivers: []Waiver{waiver}}),
		"notes own ERROR mcppol.cue:7: this waiver covers named-bad, which org/p.cue:3 makes unwaivable",
		"- named-bad bad", "waiver r: unused", "exit 2")
}

func TestARuleWarnsUntilTheEndOfItsDay(t *testing.T) {
	bundle := mustLoad(t, policyOf("org", strings.Replace(ownRule, "tool: _", `warnUntil: "2027-03-01", tool: _`, 1)))
	fleet := facts(listed("notes", "bad"))
	wantOutline(t, evaluate(t, bundle, fleet, Options{Now: today}), "notes own CONFIRMED", "- named-bad bad, warns until 2027-03-01", "exit 0")
	for _, now := range []time.Time{today.Add(time.Minute), {}} {
		wantOutline(t, evaluate(t, bundle, fleet, Options{Now: now}), "notes own CONFIRMED", "- named-bad bad", "exit 1")
	}
}
