package schemas

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Locks in the wild depend on these. They must never change.
func TestCanonicalVectors(t *testing.T) {
	for _, v := range [][2]string{
		{` { "b" : 1, "a" : [ 2, 1 ], "a!": null } `, `{"a":[2,1],"a!":null,"b":1}`},
		{`[1.0, 1e0, 10e-1, -0, 0.0e5, 1E2, 0.000001, 1e-7, 1.50, -12.5e1]`, `[1,1,1,0,0,100,0.000001,1e-7,1.5,-125]`},
		{`[9007199254740992, 9007199254740993, 1e20, 1e21, 123456789012345678901234, 1e999999]`, `[9007199254740992,9007199254740993,100000000000000000000,1e+21,1.23456789012345678901234e+23,1e+999999]`},
		{`["\u0041\/\u00e9", "e\u0301", "\u000a\u001f\"", "\ud83d\ude00"]`, "[\"A/\u00e9\",\"e\u0301\",\"\\n\\u001f\\\"\",\"\U0001f600\"]"},
		{`{"inputSchema": {"required": ["b", "a"], "anyOf": [{"enum": [2, "a", 1.0]}, true]}}`, `{"inputSchema":{"anyOf":[{"enum":["a",1,2]},true],"required":["a","b"]}}`},
		{`{"inputSchema": {"properties": {"enum": {"enum": [[2, 1], [1, 2]]}}}}`, `{"inputSchema":{"properties":{"enum":{"enum":[[1,2],[2,1]]}}}}`},
		{`{"_meta": {"required": [2, 1]}, "inputSchema": {"default": {"enum": [2, 1]}}}`, `{"_meta":{"required":[2,1]},"inputSchema":{"default":{"enum":[2,1]}}}`},
	} {
		if got, err := Canonical(v[0]); got != v[1] || err != nil {
			t.Errorf("Canonical(%s) = %s, %v; want %s", v[0], got, err, v[1])
		}
	}
	canonical, _ := Canonical(`{"name": "read", "inputSchema": {"type": "object"}}`)
	if got := fmt.Sprintf("%x", sha256.Sum256([]byte(canonical))); got != "b4b4ad9a6dde874d84f42985e5f5f7dd0017700d907a519f8af4253567f5dcc2" {
		t.Error(got)
	}
}

// set is a list whose order means nothing.
type set []any

type generator struct{ *rand.Rand }

func (g generator) scalar() any {
	return []any{g.IntN(1000), fmt.Sprint("text", g.IntN(1000)), g.IntN(2) == 0, json.Number("9007199254740993")}[g.IntN(4)]
}

func (g generator) schema(depth int) map[string]any {
	s := map[string]any{"description": g.scalar(), "enum": set{"a", "b", g.scalar()}, "default": map[string]any{"required": []any{"p", "q"}}}
	if depth > 0 {
		s["properties"] = map[string]any{"enum": g.schema(depth - 1), "required": g.schema(g.IntN(depth))}
		s["required"], s["anyOf"] = set{"enum", "required"}, []any{g.schema(0), false}
	}
	return s
}

// write spells a value in a random way, and changes the meaning of the node at which edit counts down to 0.
func (g generator) write(v any, edit *int) string {
	*edit--
	edited, parts := *edit == 0, []string(nil)
	switch v := v.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, fmt.Sprintf("%q : %s", key, g.write(v[key], edit)))
		}
		if edited {
			parts = append(parts, `"unknown": null`)
		}
		g.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		return "{" + strings.Join(parts, ",\n") + "}"
	case set:
		for _, element := range v {
			parts = append(parts, g.write(element, edit))
		}
		if g.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] }); edited {
			parts = parts[1:]
		}
		return "[" + strings.Join(parts, ",") + "]"
	case []any:
		if parts = []string{g.write(v[0], edit), g.write(v[1], edit)}; edited {
			slices.Reverse(parts)
		}
		return "[" + strings.Join(parts, ",") + "]"
	case int:
		if edited {
			return fmt.Sprintf("%d.00000000000000000001", v)
		}
		return fmt.Sprintf([]string{"%d", "%d.0", "%de0"}[g.IntN(3)], v)
	case json.Number:
		return map[bool]string{false: string(v), true: "9007199254740992"}[edited]
	case string:
		return map[bool]string{false: `"` + v + `"`, true: `"` + v + `\u200b"`}[edited]
	}
	return fmt.Sprint(v == true != edited)
}

func TestOnlyReorderingKeepsAFingerprint(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 1))}
	for range 40 {
		tool := map[string]any{"name": "t", "inputSchema": g.schema(2), "outputSchema": g.schema(1), "_meta": map[string]any{"enum": []any{"x", "y"}}}
		nodes := 0
		want, err := Canonical(g.write(tool, &nodes))
		for edit := 0; edit <= -nodes; edit++ {
			text := g.write(tool, new(edit))
			if got, _ := Canonical(text); err != nil || (got == want) != (edit == 0) {
				t.Fatalf("edit %d of %s gave\n%s", edit, want, text)
			}
		}
	}
}

func TestComparableExcusesOnlyWhatARevisionLacks(t *testing.T) {
	const old, newer = "2025-03-26", "2025-11-25"
	for _, c := range []struct {
		a, revisionA, b, revisionB string
		same                       bool
	}{
		{`{"title":"t"}`, newer, `{}`, old, true},
		{`{}`, old, `{"title":"t"}`, newer, true},
		{`{"arguments":[{"name":"a","title":"t"}]}`, newer, `{"arguments":[{"name":"a"}]}`, old, true},
		{`{"title":"t"}`, newer, `{"title":"u"}`, old, false},
		{`{}`, newer, `{"title":"t"}`, old, false},
		{`{"title":"t"}`, old, `{}`, old, false},
		{`{"title":"t"}`, newer, `{}`, "1999-01-01", false},
		{`{"annotations":{}}`, newer, `{}`, old, false},
		{`{"uri":"u","annotations":{}}`, newer, `{"uri":"u"}`, "2024-11-05", false},
	} {
		a, b, err := Comparable(Definition{JSON: c.a, Protocol: c.revisionA}, Definition{JSON: c.b, Protocol: c.revisionB})
		if err != nil || (a == b) != c.same {
			t.Errorf("%+v: %s and %s, %v", c, a, b, err)
		}
	}
}

func TestDefinitionKeepsItsLinesThroughAFactsFile(t *testing.T) {
	stored, err := Marshal(Definition{Name: "n", JSON: "{\"a\": [1,\r\n\n  2],\n\"b\": 9007199254740993\n}", Line: 7, Protocol: "p", Version: 2})
	var got Definition
	if err == nil {
		err = Unmarshal("facts", stored, &got)
	}
	want := Definition{Name: "n", JSON: "{\"a\":[1\n\n,2]\n,\"b\":9007199254740993\n}", Line: 7, Protocol: "p", Version: 2}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func FuzzCanonical(f *testing.F) {
	f.Add(`{"inputSchema": {"enum": [1.0, "\u0041", {"b": 1, "a": -0.5e-9}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		once, err := Canonical(text)
		if err != nil || Unmarshal("", []byte(text), nil) != nil {
			return
		}
		// Escaping for output must not change the meaning either.
		if twice, err := Canonical(Escape(once)); err == nil && twice != once || !json.Valid([]byte(once)) {
			t.Errorf("%s, then %s", once, twice)
		}
	})
}
