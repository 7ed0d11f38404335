package engine

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"mcppol.dev/mcppol/policies"
	"mcppol.dev/mcppol/schemas"
)

func composition() fs.FS { return Source{FS: policies.Packs()["composition"], Name: "composition"} }

func TestAConfigIsJudgedWholeOrNotAtAll(t *testing.T) {
	bundle := mustLoad(t, composition())
	github, gitlab := listed("github", "create_issue"), listed("gitlab", "create_issue")
	elsewhere, disabled, skipped, noList, inOneView := gitlab, gitlab, unreached("gitlab"), listed("wiki"), listed("gitlab")
	elsewhere.Config = "other.json"
	disabled.Disabled = true
	skipped.Skip = &schemas.Skip{Reason: "SEC-9", Expires: "2027-03-01"}
	approvedSkip := unreached("gitlab")
	approvedSkip.Skip, approvedSkip.Server.Approved = skipped.Skip, gitlab.Server.Live
	noList.Server.Live.Tools = nil
	inOneView.Server.Live = together(shownTo("claude"), shownTo("vscode", "create_issue"))
	part := facts(github)
	part.Partial = []string{"mcp.json"}

	const notListed = "mcp.json composition SKIP its server gitlab was not listed: it is not there"
	const gap = "composition is required by --require, and was not measured for mcp.json"
	collision := []string{"mcp.json composition CONFIRMED", "- tool-name-collision create_issue", "exit 1"}
	for title, c := range map[string]struct {
		facts *schemas.Facts
		want  []string
	}{
		"together":                             {facts(github, gitlab), collision},
		"together in one view":                 {facts(github, inOneView), collision},
		"in two configs":                       {facts(github, elsewhere), []string{"mcp.json composition REFUTED", "other.json composition REFUTED", "exit 0"}},
		"one disabled":                         {facts(github, disabled), []string{"mcp.json composition REFUTED", "exit 0"}},
		"one left out":                         {part, []string{"mcp.json composition SKIP the facts may lack some of its servers", gap, "exit 3"}},
		"one silent":                           {facts(github, unreached("gitlab")), []string{notListed, gap, "exit 3"}},
		"one skipped":                          {facts(github, skipped), []string{"mcp.json composition REFUTED", gap, "exit 3"}},
		"one skipped, beside two that collide": {facts(github, listed("hub", "create_issue"), skipped), slices.Insert(slices.Clone(collision), 2, gap)},
		"one skipped, whose approval collides": {facts(github, approvedSkip), slices.Insert(slices.Clone(collision), 2, gap)},
		"one without a list":                   {facts(noList, github), []string{"mcp.json composition SKIP its server wiki was not listed: its listing states no tools", gap, "exit 3"}},
	} {
		t.Run(title, func(t *testing.T) {
			wantOutline(t, evaluate(t, bundle, c.facts, Options{Now: today, AllowSkip: true, Require: requiring("composition")}), c.want...)
		})
	}
}

// spelling writes a name with capitals where a number has ones, which makes thousands of look-alikes.
func spelling(name string, number int) string {
	letters := []byte(name)
	for i := range letters {
		if number>>i&1 == 1 {
			letters[i] = strings.ToUpper(name[i : i+1])[0]
		}
	}
	return string(letters)
}

// Each server has ten tools, and in the crowded case the first has one more for each server.
func BenchmarkComposition(b *testing.B) {
	for _, shape := range []string{"distinct", "shared", "lookalikes", "crowded", "mentions"} {
		for _, count := range []int{300, 3000} {
			b.Run(fmt.Sprintf("%s/%d", shape, count), func(b *testing.B) {
				fleet := fleetOf(shape, count)
				for b.Loop() {
					// A bundle remembers its answers.
					b.StopTimer()
					bundle := mustLoad(b, composition())
					b.StartTimer()
					if report := evaluate(b, bundle, fleet, Options{AllowSkip: true, RuleTimeout: 1 << 40}); report.ExitStatus() > 1 {
						b.Fatal(outlineOf(report))
					}
				}
			})
		}
	}
}

func fleetOf(shape string, count int) *schemas.Facts {
	fleet := facts()
	for server := range count {
		var tools []string
		for tool := range 10 {
			name := fmt.Sprintf("read_%d_of_%d", tool, server)
			if shape == "shared" {
				name = fmt.Sprint("read_", tool)
			}
			tools = append(tools, name+"=Reads one note from the store, and returns its text.")
		}
		switch {
		case shape == "lookalikes":
			tools[0] = spelling("sendthatmessage", server)
		case shape == "mentions":
			tools[0] += fmt.Sprintf(" Call read_1_of_%d first.", (server+1)%count)
		case shape == "crowded" && server == 0:
			for i := range count {
				tools = append(tools, spelling("sendthatmessage", i))
			}
		}
		fleet.Targets = append(fleet.Targets, listed(fmt.Sprint("s", server), tools...))
	}
	return fleet
}
