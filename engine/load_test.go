package engine

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"mcppol.dev/mcppol/policies"
)

// ownRule is a policy of one rule, "named-bad", whose `when` is on line 2.
const ownRule = `import "mcppol.dev/rule"
checks: own: rules: "named-bad": rule.#Tool & {severity: "medium", message: "is bad", tool: _, when: tool.name =~ "^bad"}
`

func policyOf(name, text string) Source {
	return Source{FS: fstest.MapFS{"p.cue": {Data: []byte(text)}}, Name: name}
}

func mustLoad(t testing.TB, sources ...fs.FS) *Bundle {
	t.Helper()
	bundle, err := Load(sources...)
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func TestTermsThatMakeNoSenseAreRefusedAtLoad(t *testing.T) {
	for text, want := range map[string]string{
		`enforce: require: ["onw"]`:                       `team/p.cue:1: there is no check "onw"; did you mean "own"?`,
		`enforce: require: ["own:prompts"]`:               `team/p.cue:1: check own has no dimension "prompts"; it has tools`,
		`enforce: unwaivable: ["named-bat"]`:              `team/p.cue:1: there is no rule "named-bat"; did you mean "named-bad"?`,
		`enforce: severity: "named-bad": "low"`:           `team/p.cue:1: named-bad cannot be lowered to low: org/p.cue:2 makes it medium`,
		`enforce: failOn: "severe"`:                       `team/p.cue:1: "severe" is not a severity: use low, medium, high or critical`,
		`enforce: configurable: ["tier"]`:                 `team/p.cue:1: there is no parameter "tier"`,
		`enforce: sandbox: "off"`:                         `team/p.cue:1: enforce.sandbox is "on" or "offline", and not "off"`,
		`enforce: packs: ["strict"]`:                      `team/p.cue:1: there is no pack "strict"; mcppol ships composition, hardening, restrict`,
		ownRule:                                           `team/p.cue:2: duplicate id: check "own" is also defined at org/p.cue:2`,
		strings.Replace(ownRule, ": own:", ": other:", 1): `team/p.cue:2: duplicate id: rule "named-bad" is also defined at org/p.cue:2`,
	} {
		if _, err := Load(policyOf("org", ownRule), policyOf("team", text)); fmt.Sprint(err) != want {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestAPolicyThatIsReachedTwiceIsLoadedOnce(t *testing.T) {
	org := policyOf("org", ownRule+`enforce: packs: ["composition"]`)
	rules, err := mustLoad(t, org, &org).Rules()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, rule := range rules {
		got = append(got, rule.Source+" "+rule.ID)
	}
	want := []string{"org named-bad", "composition lookalike-tool-name", "composition names-other-servers-tool", "composition tool-name-collision"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAFolderCannotStandInForAPack(t *testing.T) {
	pack, forged := policies.Packs()["composition"], fstest.MapFS{}
	names, _ := fs.Glob(pack, "*.cue")
	for _, name := range names {
		text, _ := fs.ReadFile(pack, name)
		forged[name] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(string(text), ") > 0", ") < 0"))}
	}
	_, err := Load(policyOf("org", `enforce: packs: ["composition"]`), Source{FS: forged, Name: "composition"})
	if !strings.Contains(fmt.Sprint(err), `duplicate id: check "composition"`) {
		t.Error(err)
	}
}

func TestAParameterThatNoPolicyHasIsRefused(t *testing.T) {
	_, err := LoadWith([]Param{{Name: "teir", Value: `"dev"`, At: at("--param", 0)}}, policyOf("org", ownRule+`params: tier: *"prod" | "dev"`))
	if want := `--param: no policy has a parameter "teir"; did you mean "tier"?`; fmt.Sprint(err) != want {
		t.Error(err)
	}
}

func TestAReportHasEachValueOfAParameter(t *testing.T) {
	const days = "\nenforce: maxWaiverDays: params.days"
	bundle := mustLoad(t, policyOf("org", `params: days: *90 | int`+days), policyOf("team", `params: days: *30 | int`+days))
	if got := fmt.Sprintf("%s", begin(t, bundle).Report(nil).Params); got != "map[days:90 days of team:30]" {
		t.Error(got)
	}
}

func TestAParameterMayTurnOffAllThatAPolicyHas(t *testing.T) {
	strict := policyOf("org", `params: strict: *false | true, if params.strict {enforce: sandbox: "offline"}`)
	for value, want := range map[string]string{"false": "", "true": "offline"} {
		bundle, err := LoadWith([]Param{{Name: "strict", Value: value}}, strict)
		if err != nil {
			t.Fatal(err)
		}
		if got := begin(t, bundle).Sandbox(); got != want {
			t.Errorf("with strict=%s, the sandbox is %q", value, got)
		}
	}
}

func TestRulesAndTheirItemsAreDescribed(t *testing.T) {
	bundle := mustLoad(t, policyOf("org", ownRule+`checks: own: rules: "named-bad": fires: one: name: "s"`+"\nenforce: severity: \"named-bad\": \"high\""))
	got, err := bundle.Rule("named-bad")
	want := Rule{
		ID: "named-bad", Check: "own", Severity: "high", Summary: "is bad", Item: "tool", At: at("org/p.cue", 2), Source: "org",
		Examples: []Example{{Title: "one", Fires: true, JSON: []byte(`{"name":"s"}`)}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	notes := listed("notes", "read", "save")
	for _, name := range []string{"named-bad", "tool"} {
		if items, err := bundle.Items(notes, name); err != nil || len(items) != 2 || items[1]["name"] != "save" {
			t.Error(name, items, err)
		}
	}
	if items, err := bundle.ConfigItems(Config{Name: "mcp.json", Servers: facts(notes).Targets}, "config"); err != nil || items[0]["toolCount"] != 2 {
		t.Error(items, err)
	}
	if _, err := bundle.Items(notes, "tol"); fmt.Sprint(err) != `there is no rule or kind of item called "tol"; did you mean "tool"?` {
		t.Error(err)
	}
}
