package policy

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func restored(t *testing.T, tree Tree) *Policy {
	t.Helper()
	text, err := Snapshot(tree)
	if err != nil {
		t.Fatal(err)
	}
	policy := Restore(text, tree)
	if policy == nil {
		t.Fatal("the snapshot is passed over")
	}
	return policy
}

// This fails if a rule gains a field that a snapshot does not keep.
func TestSnapshotKeepsAllButTheCUE(t *testing.T) {
	for _, folder := range []string{"builtin", "hardening"} {
		tree := Tree{FS: os.DirFS("../../../policies/" + folder), Name: folder}
		loaded, err := Load(tree, Options{})
		if err != nil {
			t.Fatal(err)
		}
		diff := cmp.Diff(loaded, restored(t, tree), cmpopts.EquateEmpty(),
			cmp.AllowUnexported(Rule{}, question{}, reads{}, copied{}),
			cmpopts.IgnoreFields(Check{}, "definedIn"),
			cmpopts.IgnoreFields(Rule{}, "value", "bodies", "origin", "abandoned"),
			cmpopts.IgnoreFields(question{}, "value", "excerpt", "mu"))
		if diff != "" {
			t.Errorf("%s:\n%s", folder, diff)
		}
	}
}

func TestRestoredRuleAnswersAsTheLoadedOne(t *testing.T) {
	for title, text := range map[string]string{
		"a given":               toolRule(`given: tool.name != "good", when: tool.name == "bad"`),
		"a chain of helpers":    toolRule(`let t = tool, _name: t.name, _bad: _name == "bad", when: _bad`),
		"a table of the file":   toolRule(`when: _banned[tool.name] != _|_`) + `_banned: bad: true`,
		"a helper's own helper": toolRule(`when: (_#is & {#name: tool.name}).bad`) + secondFile + `_#is: {#name: _, bad: #name == _word}, _word: "bad"`,
		"a name that shadows":   toolRule(`_word: "bad", when: tool.name == _word && _outer == "good"`) + `_word: "good", _outer: _word`,
		"a loop":                toolRule(`when: len(each) > 0, each: [for x in ["bad"] if x == tool.name {subject: x}]`),
		"examples with a let":   toolRule(`let x = "bad", when: tool.name == "bad", fires: one: live: tools: [{name: x}]`),
		"an import": "import (\"strings\", \"list\", \"mcppol.dev/rule\")\n" +
			toolRule(`when: strings.HasPrefix(tool.name, "b"), actual: list.Repeat([tool.name], 2*(1+1))`),
	} {
		rule := restored(t, treeOf("org", text)).Checks[0].Rules[0]
		if got := outcomes(t, rule, "good", "bad"); got != "quiet fires" {
			t.Errorf("%s: %s", title, got)
		}
		want, _ := hitsOn(t, loadRule(t, text, Options{}), "bad")
		got, _ := hitsOn(t, rule, "bad")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", title, diff)
		}
	}
}

func TestSnapshotRefusesWhatItCannotKeep(t *testing.T) {
	for want, text := range map[string]string{
		"word belongs to neither": `word: "good", for word in ["bad"] {` + toolRule(`when: tool.name == word`) + `}`,
		"neither `enforce`":       toolRule(`when: tool.name == "bad"`) + `enforce: failOn: "low"`,
	} {
		if _, err := Snapshot(treeOf("org", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSnapshotOfAnotherTreeIsPassedOver(t *testing.T) {
	text := toolRule(`when: tool.name == "bad"`)
	snapshot, err := Snapshot(treeOf("org", text))
	if err != nil {
		t.Fatal(err)
	}
	for title, tree := range map[string]Tree{
		"an edit":      treeOf("org", strings.Replace(text, "bad", "sad", 1)),
		"a new file":   treeOf("org", text+"-- more.cue --\n"),
		"another name": treeOf("other", text),
	} {
		if Restore(snapshot, tree) != nil {
			t.Errorf("restored in spite of %s", title)
		}
	}
}
