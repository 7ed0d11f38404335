package engine

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/schemas"
)

func shownTo(views string, tools ...string) schemas.Surface {
	surface := offering(tools...)
	surface.Views = strings.Fields(views)
	return surface
}

func together(first schemas.Surface, others ...schemas.Surface) schemas.Surface {
	first.Others = others
	return first
}

// hiding gives a listing's tools, in order, the digests of what they mask.
func hiding(surface schemas.Surface, digests ...string) schemas.Surface {
	for i, digest := range digests {
		surface.Tools.Items[i].Masked = digest
	}
	return surface
}

func TestViewsAgainstTheirApprovals(t *testing.T) {
	apart := together(shownTo("claude", "read=a"), shownTo("vscode", "read=b", "edit"))
	const key = "read=[redacted]"
	masked := together(hiding(shownTo("claude", key), "one"), hiding(shownTo("vscode", key), "two"))
	twice := together(shownTo("claude", "read=a"), shownTo("vscode", "read=a", "read=b"))
	refuted := []string{"notes rug-pull REFUTED", "exit 0"}
	confirmed := func(finding string) []string { return []string{"notes rug-pull CONFIRMED", finding, "exit 1"} }
	for title, c := range map[string]struct {
		approved, live schemas.Surface
		want           []string
	}{
		"each has its own": {apart, apart, refuted},
		"one gets the other's": {
			apart, shownTo("claude vscode", "read=b"), confirmed("- tool-changed read as claude"),
		},
		"both get a new tool": {
			apart, together(shownTo("claude", "read=a", "run"), shownTo("vscode", "read=b", "run")), confirmed("- tool-added run as claude, vscode"),
		},
		"a new view gets what some view had":           {apart, shownTo("zed", "read=b", "edit"), refuted},
		"a new view gets what none had":                {apart, shownTo("zed", "read=c"), confirmed("- tool-changed read")},
		"a new view gets both forms at once":           {apart, shownTo("zed", "read=a", "read=b"), confirmed("- tool-changed read")},
		"a new view gets a name twice, as another did": {twice, shownTo("zed", "read=b", "read=a"), refuted},
		"one gets the other's masked value": {
			masked, hiding(shownTo("claude vscode", key), "two"), confirmed("- tool-changed read as claude"),
		},
		"a new view gets an approved masked value": {masked, hiding(shownTo("zed", key), "two"), refuted},
		"a new view gets another masked value":     {masked, hiding(shownTo("zed", key), "three"), confirmed("- tool-changed read")},
		"namesakes that differ only behind the mask change places": {
			hiding(shownTo("claude", key, key), "one", "two"), hiding(shownTo("claude", key, key), "two", "one"), refuted,
		},
	} {
		t.Run(title, func(t *testing.T) {
			target := listed("notes")
			target.Server.Approved, target.Server.Live = c.approved, c.live
			report := evaluate(t, builtins(t), facts(target), Options{})
			report.Targets[0].Checks = report.Targets[0].Checks[1:] // There is no declaration.
			wantOutline(t, report, c.want...)
		})
	}
}

func TestAViewWithoutAListingIsNeverPassedOver(t *testing.T) {
	bundle := mustLoad(t, policyOf("org", ownRule))
	silent, noList := absent, shownTo("vscode")
	silent.Views, noList.Tools = []string{"vscode"}, nil
	target := listed("notes")

	target.Server.Live = together(shownTo("claude", "read"), silent)
	wantOutline(t, evaluate(t, bundle, facts(target), Options{AllowSkip: true}), "notes own ERROR as vscode: it is not there", "exit 2")

	target.Server.Live = together(shownTo("claude", "read"), noList)
	wantOutline(t, evaluate(t, bundle, facts(target), Options{}), "notes own SKIP the listing states no tools", "every check of notes was skipped", "exit 3")

	target.Server.Live = together(noList, shownTo("claude", "bad"))
	wantOutline(t, evaluate(t, bundle, facts(target), Options{FailOn: Setting{Value: "high"}, Require: requiring("own")}),
		"notes own CONFIRMED", "- named-bad bad as claude", "no check compared the tools of notes; approve it, or give it a declaration that lists them",
		"own is required by --require, and was not measured for notes", "exit 3")
}

func TestAReportSaysWhoWasShownWhat(t *testing.T) {
	target := listed("notes")
	target.Server.Live = together(shownTo("claude zed", "read", "save=a"), shownTo("vscode", "read", "save=b", "edit"))
	want := []View{
		{Names: []string{"claude", "zed"}, Tools: 2, Only: []string{"save"}},
		{Names: []string{"vscode"}, Tools: 3, Only: []string{"edit", "save"}},
	}
	if diff := cmp.Diff(want, evaluate(t, builtins(t), facts(target), Options{}).Targets[0].Views); diff != "" {
		t.Error(diff)
	}
}

func TestAReviewHasTheFindingsOfEval(t *testing.T) {
	before, after := offering("read=a"), offering("read=b", "run")
	before.Launch.JSON, after.Launch.JSON = `{"command":"npx","args":["notes@1.0.0"]}`, `{"command":"npx","args":["notes@2.0.0"]}`
	run := begin(t, builtins(t))
	review := run.Report([]Target{run.Review(t.Context(), "notes", before, withSource(after))})
	review.Review = &Review{Differs: true}
	wantOutline(t, review, "notes rug-pull CONFIRMED", "- tool-changed read", "- launch-changed notes", "- tool-added run", "exit 1")

	target := listed("notes")
	target.Server.Approved, target.Server.Live = before, after
	target.Server.Launch = schemas.Launch{Command: "npx", Args: []string{"notes@2.0.0"}}
	if diff := cmp.Diff(idsOf(evaluate(t, builtins(t), facts(target), Options{})), idsOf(review)); diff != "" {
		t.Error(diff)
	}

	after.Launch.JSON = `{"comand":"npx"}`
	if review.Targets[0] = run.Review(t.Context(), "notes", before, after); review.ExitStatus() != 2 {
		t.Error("a launch that cannot be read was reviewed:", outlineOf(review))
	}
}

func withSource(approved schemas.Surface) schemas.Surface {
	approved.Source = "mcppol.lock.json"
	return approved
}

func idsOf(report *Report) (ids []string) {
	for _, f := range report.Findings() {
		ids = append(ids, f.ID)
	}
	return ids
}
