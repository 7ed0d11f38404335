package engine

import (
	"testing"

	"mcppol.dev/mcppol/schemas"
)

func requiring(check string) []Setting { return []Setting{{Value: check, At: at("--require", 0)}} }

func TestExitStatus(t *testing.T) {
	bundle := mustLoad(t, policyOf("org", ownRule))
	broken, disabled, noList := listed("notes"), listed("notes", "bad"), listed("notes")
	broken.Server.Live = schemas.Surface{State: schemas.Failed, Reason: "it broke off"}
	disabled.Disabled = true
	noList.Server.Live.Tools = nil
	for title, c := range map[string]struct {
		target  schemas.Target
		options Options
		want    []string
	}{
		"a pass":              {listed("notes", "read"), Options{Require: requiring("own:tools")}, []string{"notes own REFUTED", "exit 0"}},
		"below the threshold": {listed("notes", "bad"), Options{FailOn: Setting{Value: "high"}}, []string{"notes own CONFIRMED", "- named-bad bad", "exit 0"}},
		"raised to it": {
			listed("notes", "bad"), Options{FailOn: Setting{Value: "high"}, Severities: map[string]Setting{"named-bad": {Value: "high"}}},
			[]string{"notes own CONFIRMED", "- named-bad bad", "exit 1"},
		},
		"a failed listing":            {broken, Options{AllowSkip: true}, []string{"notes own ERROR it broke off", "exit 2"}},
		"no answer":                   {unreached("notes"), Options{}, []string{"notes own SKIP it is not there", "notes did not answer or was not started", "exit 3"}},
		"no answer, which is allowed": {unreached("notes"), Options{AllowSkip: true}, []string{"notes own SKIP it is not there", "exit 0"}},
		"no answer to a required check": {
			unreached("notes"), Options{AllowSkip: true, Require: requiring("own")},
			[]string{"notes own SKIP it is not there", "own is required by --require, and was not measured for notes", "exit 3"},
		},
		"no list of tools": {noList, Options{}, []string{
			"notes own SKIP the listing states no tools", "every check of notes was skipped", "exit 3",
		}},
		"nothing enabled": {disabled, Options{AllowSkip: true}, []string{"there is no enabled server or host to check", "exit 3"}},
	} {
		t.Run(title, func(t *testing.T) { wantOutline(t, evaluate(t, bundle, facts(c.target), c.options), c.want...) })
	}
}

func TestASkip(t *testing.T) {
	const skipped = "notes own SKIP it is not there"
	skipping := func(target schemas.Target, lastDay string) *schemas.Facts {
		target.Skip = &schemas.Skip{Reason: "SEC-9", Expires: lastDay}
		return facts(target)
	}
	lax := mustLoad(t, policyOf("org", ownRule+"enforce: maxWaiverDays: 30"))
	options := Options{Now: today, Require: requiring("own")}
	t.Run("excuses a server from being listed, and meets no requirement", func(t *testing.T) {
		wantOutline(t, evaluate(t, lax, skipping(unreached("notes"), "2027-03-01"), Options{Now: today}), skipped, "exit 0")
		wantOutline(t, evaluate(t, lax, skipping(unreached("notes"), "2027-03-01"), options), skipped, "own is required by --require, and was not measured for notes", "exit 3")
	})
	t.Run("does not once it has expired, or if it runs too long", func(t *testing.T) {
		for _, lastDay := range []string{"2027-02-28", "2028-01-01", "soon"} {
			wantOutline(t, evaluate(t, lax, skipping(unreached("notes"), lastDay), Options{Now: today}), skipped, "notes did not answer or was not started", "exit 3")
		}
	})
	t.Run("does not excuse a server that was listed", func(t *testing.T) {
		target := listed("notes")
		target.Server.Live.Tools = nil
		if report := evaluate(t, lax, skipping(target, "2027-03-01"), options); report.ExitStatus() != 3 {
			t.Error(outlineOf(report))
		}
	})
	t.Run("does not excuse it from what a policy requires", func(t *testing.T) {
		strict := mustLoad(t, policyOf("org", ownRule+`enforce: require: ["own"]`))
		wantOutline(t, evaluate(t, strict, skipping(unreached("notes"), "2027-03-01"), Options{Now: today}),
			skipped, "own is required by org/p.cue:3, and was not measured for notes", "exit 3")
	})
}

func TestAWaivedFindingDoesNotMeetARequirement(t *testing.T) {
	target := listed("notes", "read")
	target.Server.Approved = schemas.Surface{State: schemas.Unlisted, Reason: "it has no entry"}
	waiver := Waiver{Rule: "unapproved-server", Reason: "new", Expires: "2027-03-01"}
	wantOutline(t, evaluate(t, builtins(t), facts(target), Options{Now: today, Waivers: []Waiver{waiver}, Require: requiring("rug-pull")}),
		"notes manifest-divergence SKIP it is not there",
		"notes rug-pull CONFIRMED",
		"- unapproved-server notes, waived: new",
		"waiver new: used",
		"rug-pull is required by --require, and was not measured for notes",
		"exit 3")
}

const launchRules = `import "mcppol.dev/rule"
checks: launch: rules: {
	shell: rule.#Server & {severity: "high", message: "is a shell", beforeStart: true, evenIfDisabled: true, server: _, when: server.launch.command == "sh"}
	denied: rule.#Server & {severity: "high", message: "is denied", beforeStart: true, server: _, when: len([for r in server.code.releases if r.version == "6" {r}]) > 0}
}`

func TestObjections(t *testing.T) {
	run := begin(t, mustLoad(t, policyOf("org", launchRules)))
	npx := schemas.Launch{Command: "npx", Args: []string{"notes"}}
	for want, server := range map[string]schemas.Server{
		"":                               {Launch: npx},
		"held back by shell: is a shell": {Launch: schemas.Launch{Command: "sh"}},
		"held back by denied: is denied": {Launch: npx, Code: &schemas.Code{Releases: []schemas.Release{{Version: "6"}}}},
		"held back by denied, since its package was not resolved: no answer": {Launch: npx, Code: &schemas.Code{Unresolved: "no answer"}},
	} {
		if got := run.Objection(t.Context(), schemas.Target{Name: "notes", Server: &server}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestADisabledServerIsJudgedOnlyByTheRulesThatAskForIt(t *testing.T) {
	shell, harmless := listed("shell", "bad"), listed("harmless", "bad")
	shell.Server.Launch.Command = "sh"
	shell.Disabled, harmless.Disabled = true, true
	wantOutline(t, evaluate(t, mustLoad(t, policyOf("org", launchRules), policyOf("team", ownRule)), facts(shell, harmless), Options{}),
		"shell launch CONFIRMED", "- shell shell", "there is no enabled server or host to check", "exit 1")
}
