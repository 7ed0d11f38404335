package policy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestALookUpSwallowsOnlyAMissingKey(t *testing.T) {
	const works, fails = "quiet fires", "fails fails"
	lookUp := toolRule(`when: table[tool.name] != _|_`) + secondFile
	for text, want := range map[string]string{
		lookUp + `table: bad: 1`:                                                         works,
		lookUp + `table: bad: false`:                                                     works,
		lookUp + `table: bad: _`:                                                         works,
		lookUp + `table: {for n in ["bad"] {(n): 1}}`:                                    works,
		lookUp + `table: _`:                                                              fails,
		lookUp + `_o: {}, table: _o.typo`:                                                fails,
		toolRule(`let t = {good: 1}, when: t[tool.name] == _|_`):                         works,
		toolRule(`when: params.t["\(tool.name)!"] != _|_`) + `params: t: "bad!": 1`:      works,
		toolRule(`let t = {bad: 1}, when: t[tool.server.launch.args[1]] != _|_`):         fails,
		toolRule(`let t = {bad: tool.server.launch.args[1]}, when: t[tool.name] != _|_`): fails,
		toolRule(`let t = {bad: tool.name}, when: t[tool.name] != _|_`):                  works,
	} {
		if got := outcomes(t, loadRule(t, text, Options{}), "good", "bad"); got != want {
			t.Errorf("%s\ngot %s, want %s", text, got, want)
		}
	}
}

func TestAValueOfAnyTypeCanBeTested(t *testing.T) {
	matching := func(kind string) string {
		return toolRule(`when: len([for f in tool.live.fields if (f.value & ` + kind + `) != _|_ if f.value == "bad" {f}]) > 0`)
	}
	for kind, want := range map[string]string{"string": "quiet fires", "number": "quiet quiet"} {
		if got := outcomes(t, loadRule(t, matching(kind), Options{}), "good", "bad"); got != want {
			t.Errorf("%s: got %s, want %s", kind, got, want)
		}
	}
	for _, body := range []string{
		`when: (tool.live.fields[9].value & string) != _|_`,
		`let f = tool.live.fields[9], when: (f.value & string) != _|_`,
		`when: len([for f in tool.live.fields if (f.value.inner & string) != _|_ {f}]) > 0`,
		`when: len([for f in tool.live.fields if (f.value & =~"(") != _|_ {f}]) > 0`,
	} {
		_, err := Load(treeOf("org", toolRule(body)), Options{})
		if !strings.Contains(fmt.Sprint(err), "would hide a mistake") {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestARepetitionThatRunsAwayIsAnError(t *testing.T) {
	for _, text := range []string{
		toolRule(`when: len(tool.name * 1_000_000 * 1_000_000) > 0`),
		toolRule(`when: len(1_000_000 * (1_000_000 * tool.name)) > 0`),
		"import \"strings\"\n" + toolRule(`when: len(strings.Repeat(strings.Repeat(tool.name, 1_000_000), 1_000_000)) > 0`),
		toolRule(`when: len(_huge) > len(tool.name)`) + `_big: "x" * 1_000_000, _huge: _big * 1_000_000`,
	} {
		policy, err := Load(treeOf("org", text), Options{})
		if err == nil {
			_, err = hitsOn(t, policy.Checks[0].Rules[0], "bad")
		}
		if !strings.Contains(fmt.Sprint(err), tooLong) || !strings.HasPrefix(fmt.Sprint(err), "org/p.cue:") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestOneHugeAllocationIsAnError(t *testing.T) {
	const big = `_big: tool.name * 1_000_000, `
	for imports, bodies := range map[string][]string{
		`"strings"`: {
			`_value: strings.Replace(_big, "", _big, -1)`,
			`let replace = strings.Replace, _value: (replace)(_big, "", _big, 1M)`,
		},
		`"strings", "list"`: {
			`_value: strings.Join(list.Repeat([""], 10_000), _big)`,
			`_value: strings.Join(list.Repeat([_big], 10_000), "")`,
		},
		`"math/bits"`: {`_value: "\(bits.Lsh(1, 1M*len(_big)))"`, `_value: "\(bits.Set(1, 1M*len(_big), 1))"`},
		`"strconv"`:   {`_value: strconv.FormatFloat(1.5, 102, 1M*len(_big), 64)`},
	} {
		for _, body := range bodies {
			text := `import ("mcppol.dev/rule", ` + imports + ")\n" + toolRule(big+body+`, when: len(_value) > 0`)
			if _, err := hitsOn(t, loadRule(t, text, Options{}), "bad"); !strings.Contains(fmt.Sprint(err), tooLarge) {
				t.Errorf("%s: %v", body, err)
			}
		}
	}
}

func TestGuardedFunctionsStillWork(t *testing.T) {
	const params = `params: {parts: *["", ""] | [...string], none: *[] | [...string]}`
	for _, value := range []string{
		`strings.Join([for c in strings.Split(tool.name, "") {c}], "")`,
		`strings.Join([for c in strings.Split(tool.name, "") let d = c {let e = d, strings.Join([e, ""], "")}], "")`,
		`strings.Join(params.parts, tool.name) + strings.Join(params.none, ",")`,
		strings.Repeat(`strings.Join([`, 3) + `tool.name` + strings.Repeat(`], ",")`, 3),
		`strings.Replace(strings.Replace(tool.name*70_000+"!", "!", tool.name*70_000, 1), tool.name, "", 139_999)`,
		strings.Repeat(`strings.Replace(`, 30) + `tool.name` + strings.Repeat(`, "x", "y", -1)`, 30),
		strings.Repeat(`strings.Replace(`, 30) + `tool.name` + strings.Repeat(`, "x", tool.name, -1)`, 30),
		strings.Repeat(`strings.Join(strings.Split(`, 30) + `tool.name` + strings.Repeat(`, "x"), "y")`, 30),
		`strings.Join([], ",") + strings.Join(tool.views, ",") + strings.Replace(tool.name, "x", "y", -1)`,
	} {
		r := loadRule(t, "import \"strings\"\n"+toolRule(`when: `+value+` == "bad"`)+params, Options{})
		if got := outcomes(t, r, "good", "bad"); got != "quiet fires" {
			t.Errorf("%s: %s", value, got)
		}
	}
}

// CUE refuses an import that nothing uses.
const imports = `import ("mcppol.dev/rule", "list", "strings"), _used: list.Take(strings.Fields(""), 0)` + "\n"

func TestASearchOfAListWithAFaultInItIsAnError(t *testing.T) {
	const tables = `_denied: [{name: "bad"}], params: {names: *["bad"] | [...string], either: [*"bad" | string], open: ["bad", ...string]}
_#has: {all: _, one: _, holds: list.Contains(all, one)}
` + secondFile + `_typos: [for d in _denied {d.nmae}]`
	for when, want := range map[string]string{
		`list.Contains([for d in _denied {d.name}], tool.name)`:                               "quiet fires",
		`list.Contains(_denied, {name: tool.name})`:                                           "quiet fires",
		`list.Contains(params.names, tool.name)`:                                              "quiet fires",
		`list.Contains(params.either, tool.name) && list.Contains(params.open, tool.name)`:    "quiet fires",
		`!list.UniqueItems([_denied[0].name, tool.name])`:                                     "quiet fires",
		`list.Contains([for d in _denied {d.nmae}], tool.name)`:                               "fails fails",
		`list.Contains([for d in _denied {name: d.nmae}], {name: tool.name})`:                 "fails fails",
		`list.Contains([for side in [tool.live] {side.descripton}], "bad")`:                   "fails fails",
		`list.MatchN([=~"^b"], >0, tool.name)`:                                                "quiet fires",
		`list.Contains([for d in _denied {let name = d.name, name}], tool.name)`:              "quiet fires",
		`list.Contains([for d in _denied {_name: d.name, _name}], tool.name)`:                 "quiet fires",
		`list.Contains([null, [1], {a: 1}, 1.5, _denied[0].name], tool.name)`:                 "quiet fires",
		`list.Contains(_denied[:1], {name: tool.name}) && strings.ToLower(tool.name) != null`: "quiet fires",
		`list.Contains([_denied[0].name], {a: tool.name}.b)`:                                  "fails fails",
		`(_#has & {all: ["bad"], one: tool.name}).holds`:                                      "quiet fires",
		`list.Contains(_typos, tool.name)`:                                                    "fails fails",
		`list.Contains([=~"^b"], tool.name)`:                                                  "fails fails",
		`list.Contains(["bad" | "worse"], tool.name)`:                                         "fails fails",
		`list.UniqueItems([_denied[0].nmae, tool.name])`:                                      "fails fails",
	} {
		r := loadRule(t, imports+toolRule(`when: `+when)+tables, Options{})
		if got := outcomes(t, r, "good", "bad"); got != want {
			t.Errorf("%s: %s", when, got)
		}
	}
}

func TestABackspaceIsRefusedWhereverAPatternGetsIt(t *testing.T) {
	for body, refused := range map[string]bool{
		`when: regexp.Match("\bbad", tool.name)`:                                     true,
		`_word: "bad", when: tool.name =~ "\(_word)\b"`:                              true,
		`when: tool.name =~ "\b" + "bad"`:                                            true,
		`_all: ["x", "\bbad"], when: len([for p in _all if tool.name =~ p {p}]) > 0`: true,
		`when: regexp.Match("\\bbad", tool.name)`:                                    false,
		`_word: "bad", when: tool.name =~ #"\b\#(_word)\b"#`:                         false,
		`when: tool.name =~ "bad" && tool.name != "\b"`:                              false,
	} {
		const imports = `import ("mcppol.dev/rule", "regexp"), _used: regexp.Valid("")` + "\n"
		_, err := Load(treeOf("org", imports+toolRule(body)), Options{})
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "backspace") {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestAFaultInAFindingIsAnError(t *testing.T) {
	for body, want := range map[string]string{
		`each: [{mesage: tool.name}]`: "org/p.cue:3: rule \"r\" failed: an entry of `each` has no field \"mesage\"; did you mean \"message\"?",
		`path: "\(tool.live.texts)"`:  `org/p.cue:3: rule "r" failed: invalid interpolation; only a string, a number or a bool can stand in \(…), so join a list with strings.Join`,
		`path: len(tool.name)`:        `org/p.cue:3: rule "r" failed: its path is not a string`,
	} {
		if _, err := hitsOn(t, loadRule(t, toolRule("when: true, "+body), Options{}), "bad"); fmt.Sprint(err) != want {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestWorkThatOverrunsIsCounted(t *testing.T) {
	var abandoned atomic.Int32
	release := make(chan int)
	defer close(release)
	_, err := within(context.Background(), Deadline{}, func() (int, error) { return <-release, nil }, &abandoned)
	if !errors.Is(err, errOverrun) || abandoned.Load() != 1 {
		t.Error(err, abandoned.Load())
	}
}

func TestAtLeast(t *testing.T) {
	for _, rising := range [][]string{
		{"0.9.9", "1.0.0-1", "1.0.0-alpha", "1.0.0-alpha.1", "1.0.0-rc.2", "1.0.0-rc.10", "v1", "1.0.0.1", "1.9", "1.10.0+build"},
		{"1.0.dev2", "1.0a1.dev1", "1.0a1", "1.0b1", "1.0.rc1", "1.0", "1.0.post1.dev1", "1.0.post1", "1.0.post10", "1.1dev1"},
	} {
		for i, floor := range rising {
			r := loadRule(t, toolRule(`when: (rule.#AtLeast & {version: tool.name, floor: "`+floor+`"}).holds`), Options{})
			want := strings.Repeat("quiet ", i) + strings.Repeat("fires ", len(rising)-i) + "quiet quiet quiet"
			if got := outcomes(t, r, append(rising, "latest", "^99.0.0", "")...); got != want {
				t.Errorf("at least %s: %s", floor, got)
			}
		}
	}
}

func TestExamplesAreKeptOnlyIfAskedFor(t *testing.T) {
	text := toolRule(`let none = {tools: []}, when: true, fires: a: name: "a", quiet: b: live: none`)
	for keep, want := range map[bool][]Example{
		false: nil,
		true:  {{Title: "a", Fires: true, JSON: []byte(`{"name":"a"}`)}, {Title: "b", JSON: []byte(`{"live":{"tools":[]}}`)}},
	} {
		got, err := loadRule(t, text, Options{KeepExamples: keep}).Examples()
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}
