package render

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markdownhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"mcppol.dev/mcppol/engine"
	"mcppol.dev/mcppol/schemas"
)

func TestAFleetAsText(t *testing.T) {
	matchesFile(t, "fleet.txt", rendered(t, "text", fleet(""), Options{}))
}

func TestEveryFormatShowsWhatAReportHolds(t *testing.T) {
	for _, format := range []string{"text", "markdown", "html", "junit", "sarif"} {
		output := rendered(t, format, fleet(""), Options{})
		for _, want := range []string{
			"web/notes", "shown only to cursor", "claude, vscode", "other views lack or differ in export", "it hung up",
			"fails nothing until after 2027-03-01", "skipped until 2027-03-31: SEC-9", "disabled at mcppol.cue:3", "judged together",
			"the hidden value of KEY changed", "expired on 2027-01-01", "it crashed", "bundle was used", "parameter: tier",
		} {
			if !strings.Contains(output, want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}
}

func TestAToolThatMovesToAnotherViewIsNotShownToTheFirst(t *testing.T) {
	tool := encoded(object{"name": "export", "description": "Exports all.", "inputSchema": object{}})
	added := engine.Finding{ID: "a1", Rule: "org-new", Severity: "high", Subject: "export", Baseline: "approved", Actual: tool, Views: []string{"cursor"}}
	removed := engine.Finding{ID: "a2", Rule: "org-gone", Subject: "export", Baseline: "approved", Expected: tool, Views: []string{"claude"}}
	report := fleet("")
	report.Targets = report.Targets[:1]
	report.Targets[0].Checks = []engine.Check{{ID: "org", Verdict: engine.Confirmed, Findings: []engine.Finding{added}, Observations: []engine.Finding{removed}}}
	text := rendered(t, "text", report, Options{})
	for words, want := range map[string]bool{"shown only to cursor": true, "gone for  claude": true, "shown only to claude": false, "replaces": false} {
		if strings.Contains(text, words) != want {
			t.Errorf("%q should be there: %v\n%s", words, want, text)
		}
	}
}

func TestAPageSaysWhatAPassingServerRuns(t *testing.T) {
	report := fleet("")
	report.Targets = report.Targets[:2]
	report.Targets[0].Checks = report.Targets[1].Checks
	page := rendered(t, "html", report, Options{})
	for _, want := range []string{"PASS", "@acme/notes@1.2.0 (npm, version not fixed)", "npx @acme/notes@latest", "https://vendor.example/mcp"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestALargeFleetCountsWhatPasses(t *testing.T) {
	report := &engine.Report{Gate: engine.Gate{FailOn: "low"}}
	for i := range foldAbove + 1 {
		checks := []engine.Check{{ID: "a", Verdict: engine.Refuted}, {ID: "b", Verdict: engine.Skip, Reason: "no lock"}}
		report.Targets = append(report.Targets, engine.Target{Name: fmt.Sprint(i), Kind: "server", Checks: checks})
	}
	want := "pass  0, 1, 2, 3, 4, 5, 6, 7, and 23 others  a\n  b: not measured: no lock\nPASS: no findings in 31 targets (exit status 0)\n"
	if diff := cmp.Diff(want, rendered(t, "text", report, Options{})); diff != "" {
		t.Error(diff)
	}
}

func TestColourOnlyAddsCodes(t *testing.T) {
	coloured := rendered(t, "text", fleet(""), Options{Colour: true})
	stripped := regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(coloured, "")
	if diff := cmp.Diff(rendered(t, "text", fleet(""), Options{}), stripped); diff != "" || stripped == coloured {
		t.Error("nothing is coloured, or:", diff)
	}
}

func TestAShortenedCommentNamesEveryTool(t *testing.T) {
	var before, after []object
	for i := range 600 {
		text := strings.Repeat(fmt.Sprintf("Tool %d does much. ", i), 10)
		before = append(before, object{"name": fmt.Sprint("old_", i)})
		after = append(after, object{"name": fmt.Sprint("old_", i), "description": text}, object{"name": fmt.Sprint("new_", i), "description": text})
	}
	report := reviewed(t, serving(t, before...), serving(t, after...))
	comment := rendered(t, "markdown", report, Options{})
	if len(comment) > 65_536 || !strings.Contains(comment, "Shortened to fit") {
		t.Errorf("%d bytes: %.500s", len(comment), comment)
	}
	named := setOf(strings.NewReplacer("`", " ", "<", " ").Replace(comment))
	for _, tool := range after {
		if !named[fmt.Sprint(tool["name"])] {
			t.Fatal("the comment lacks", tool["name"])
		}
	}
	if strings.Contains(rendered(t, "markdown", report, Options{Full: true}), "Shortened to fit") {
		t.Error("--full is shortened")
	}
}

// markupOf returns the distinct elements and attributes of some HTML.
func markupOf(page string) []string {
	found := map[string]bool{}
	tokens := html.NewTokenizer(strings.NewReader(page))
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		if token.Type == html.TextToken {
			continue
		}
		found[token.Data] = true
		for _, attribute := range token.Attr {
			found[token.Data+" "+attribute.Key] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func asGitHubWould(t *testing.T, comment string) string {
	t.Helper()
	var page bytes.Buffer
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markdownhtml.WithUnsafe()))
	if err := converter.Convert([]byte(comment), &page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

func FuzzTextStaysText(f *testing.F) {
	f.Add("\x1b[2J\a\r\n::error::forged\n\u009b\u202e\u200b\U000e0041 ##[error] ##")
	f.Add("</code></details></script><img src=x onerror=alert(1)>]]>\"'><!--")
	f.Add("``` | [link](https://evil.example) ![i](x) www.evil.example @everyone *a* _b_ ~~c~~ <https://x.example>\n\n# Title\n---")
	f.Add(". " + strings.Repeat("Long ", 40) + "one. ::stop-commands::x. Gone ##. Here")
	unseen := regexp.MustCompile(`[\x00-\x09\x0b-\x1f\x7f-\x{9f}\x{200b}\x{202e}\x{e0041}]|(?m)^\s*::`)
	f.Fuzz(func(t *testing.T, hostile string) {
		if !utf8.ValidString(hostile) {
			t.Skip("a report is UTF-8")
		}
		written := map[string]string{}
		for _, format := range Names() {
			written[format] = rendered(t, format, fleet(hostile), Options{Observations: true})
			if found := unseen.FindString(written[format]); found != "" {
				t.Errorf("%s has %q", format, found)
			}
		}
		if strings.Contains(written["text"], "##[") {
			t.Error("the text has a runner's command")
		}
		for _, format := range []string{"json", "sarif", "cyclonedx"} {
			if !json.Valid([]byte(written[format])) {
				t.Errorf("%s is not JSON", format)
			}
		}
		if err := xml.Unmarshal([]byte(written["junit"]), new(struct{})); err != nil {
			t.Error(err)
		}
		// A page may break a text's lines, and mark what differs in it.
		ours := []string{"br", "wbr", "del", "ins"}
		for format, asPage := range map[string]func(string) string{
			"html":     func(page string) string { return page },
			"markdown": func(comment string) string { return asGitHubWould(t, comment) },
		} {
			harmless := append(markupOf(asPage(rendered(t, format, fleet(""), Options{}))), ours...)
			for _, markup := range markupOf(asPage(written[format])) {
				if !slices.Contains(harmless, markup) {
					t.Errorf("%s gained the markup %q", format, markup)
				}
			}
		}
	})
}

func TestLongValuesAreToldApart(t *testing.T) {
	padding := strings.Repeat("word ", 40)
	before := object{"list": []any{"a"}, "text": padding + "old", "gone": 1}
	after := object{"list": []any{"b", "a"}, "text": padding + "new"}
	finding := &engine.Finding{Baseline: "declared", Path: "/x", Expected: encoded(before), Actual: encoded(after), ActualAt: schemas.Location{Source: "tools/list"}}
	want := []string{
		`declared  {"gone": 1, "list": ["a"], "text": "word word word…`,
		`served    {"list": ["b", "a"], "text": "word word word word …  tools/list`,
		`diff      list: {+"b"+}`,
		`diff      text: …word word word word word word [-old-]{+new+}`,
		`diff      gone: [-1-]`,
	}
	if diff := cmp.Diff(want, lines(entry{Target: new(engine.Target), Finding: finding}.evidence(false), unpainted)); diff != "" {
		t.Error(diff)
	}
}
