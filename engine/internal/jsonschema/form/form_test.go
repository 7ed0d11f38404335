package form

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	draft4 = `{"$schema":"http://json-schema.org/draft-04/schema#",`
	draft7 = `{"$schema":"http://json-schema.org/draft-07/schema#",`
)

func setOf(t *testing.T, b *Builder, schema string) Set {
	t.Helper()
	return b.Read(mustDecode(t, schema), Common).Set()
}

func TestSpellingsOfOneSet(t *testing.T) {
	for _, spellings := range [][2]string{
		{`true`, `{"description":"d","minLength":0,"uniqueItems":false,"items":{}}`},
		{`false`, `{"type":"string","not":{"type":"string"}}`},
		{`{"const":1}`, `{"enum":[1,1.0]}`},
		{`{"type":["string","null"]}`, `{"anyOf":[{"type":"null"},{"type":"string"}]}`},
		{`{"type":["string","null"]}`, `{"type":"string","nullable":true}`},
		{`{"type":"integer"}`, `{"type":"number","multipleOf":1}`},
		{`{"exclusiveMinimum":1,"maximum":2}`, draft4 + `"minimum":1,"exclusiveMinimum":true,"maximum":2}`},
		{`{"prefixItems":[{"const":1}],"items":false}`, draft7 + `"items":[{"const":1}],"additionalItems":false}`},
		{`{"prefixItems":[{"const":1}],"items":false}`, `{"allOf":[{"prefixItems":[{"const":1}]}],"unevaluatedItems":false}`},
		{`{"contains":{"const":1}}`, `{"contains":{"const":1},"minContains":1}`},
		{`{"dependentRequired":{"a":["b"]}}`, `{"dependentSchemas":{"a":{"required":["b"]}}}`},
		{`{"if":{"const":1},"then":false}`, `{"not":{"const":1}}`},
		{`{"oneOf":[{"const":1},{"const":2}]}`, `{"anyOf":[{"const":1},{"const":2}]}`},
		{
			`{"type":"object","oneOf":[{"required":["k"],"properties":{"k":{"const":1}}},{"required":["k"],"properties":{"k":{"const":2}}}]}`,
			`{"type":"object","anyOf":[{"required":["k"],"properties":{"k":{"const":1}}},{"required":["k"],"properties":{"k":{"const":2}}}]}`,
		},
		{`{"oneOf":[{"minimum":1},{"maximum":2}]}`, `{"anyOf":[{"minimum":1,"not":{"maximum":2}},{"maximum":2,"not":{"minimum":1}}]}`},
		{`{"const":1}`, `{"$ref":"#/$defs/a~1b%25/0","$defs":{"a/b%":[{"const":1}]}}`},
		{`{"const":1}`, `{"$ref":"#n","$defs":{"a":{"$anchor":"n","const":1}}}`},
		{`{"const":1}`, `{"$id":"https://a.example/s/","$ref":"../t","$defs":{"a":{"$id":"/t","const":1},"b":{"$id":"/t","const":1}}}`},
		{`{"const":1}`, draft4 + `"$ref":"#n","definitions":{"a":{"id":"#n","enum":[1]}}}`},
	} {
		b := NewBuilder()
		if setOf(t, b, spellings[0]) != setOf(t, b, spellings[1]) {
			t.Errorf("%s is not %s", spellings[1], spellings[0])
		}
	}
}

func TestReadings(t *testing.T) {
	for _, c := range []struct {
		schema, strictly string
		liberty          Reading
	}{
		{`{"type":"string","nullable":true}`, `{"type":"string"}`, Nullable},
		{draft7 + `"$ref":"#/definitions/a","const":1,"definitions":{"a":{}}}`, `{}`, RefSiblings},
		{`{"dependencies":{"a":["b"]}}`, `{}`, Dependencies},
		{draft4 + `"const":1}`, `{}`, LaterKeywords},
	} {
		b := NewBuilder()
		liberal, strict := b.Read(mustDecode(t, c.schema), c.liberty), b.Read(mustDecode(t, c.schema), 0)
		if strict.Set() != setOf(t, b, c.strictly) || liberal.Set() == strict.Set() || liberal.Disputed != c.liberty {
			t.Error(c.schema)
		}
	}
}

func TestWhatIsNotUnderstoodIsOpaque(t *testing.T) {
	tooManyConditions := `{"anyOf":[` + strings.Repeat(`{"properties":{"a":{"const":1}}},`, maxConditions+1) + `{}],"unevaluatedProperties":false}`
	for schema, keyword := range map[string]string{
		`{"$schema":"mine"}`: "$schema", `{"type":"text"}`: "type", `{"minLength":-1}`: "minLength", `{"multipleOf":0}`: "multipleOf",
		`{"required":[1]}`: "required", `{"exclusiveMinimum":true}`: "exclusiveMinimum", `{"anyOf":{}}`: "anyOf", `1`: "schema",
		`{"contains":{},"maxContains":"1"}`: "maxContains", `{"$dynamicRef":"#a"}`: "$dynamicRef", `{"$ref":"#/nowhere"}`: "$ref",
		`{"$ref":"https://a.example/x"}`: "$ref", `{"$ref":"N","default":{"$id":"N"}}`: "$ref", tooManyConditions: "unevaluatedProperties",
		`{"allOf":[` + draft4 + `"$id":"inner"}]}`: "$schema",
	} {
		b := NewBuilder()
		if diff := cmp.Diff([]string{keyword}, b.Outline(setOf(t, b, schema)).Opaque); diff != "" {
			t.Errorf("%s: %s", schema, diff)
		}
	}
}

func TestAnUnknownReferenceIsTheSameOnlyIfItSurelyLeadsAway(t *testing.T) {
	for schema, wantSame := range map[string]bool{
		`{"$ref":"https://a.example/x","title":"%d"}`:                            true,
		`{"$ref":"x","title":"%d"}`:                                              false,
		`{"$ref":"https://a.example/x","id":"https://a.example/x","title":"%d"}`: false,
	} {
		b := NewBuilder()
		if same := setOf(t, b, fmt.Sprintf(schema, 1)) == setOf(t, b, fmt.Sprintf(schema, 2)); same != wantSame {
			t.Error(schema)
		}
	}
}

func TestOutlineOfAUnionHasTheLoosestLimitsOfEachType(t *testing.T) {
	b := NewBuilder()
	got := *b.Outline(setOf(t, b, `{"anyOf":[
		{"type":"string","minLength":2,"maxLength":5,"pattern":"a","format":"uri"},
		{"type":"string","minLength":1,"maxLength":4,"pattern":"a"},
		{"type":"integer","minimum":1,"exclusiveMinimum":1,"maximum":3},
		{"type":"integer","minimum":2},
		{"type":"array","uniqueItems":true},
		{"type":"object","required":["b","a"],"properties":{"a":{"$ref":"#"}}},
		{"type":"object","required":["a"]},
		{"allOf":[{"enum":[true,null]},{"enum":[true,false]}],"not":{"type":"null"}}]}`))
	want := wideOpen
	want.Admits = everyType &^ Only(Null)
	want.Free = want.Admits &^ Only(Boolean)
	want.Values = []any{true}
	want.Min = b.bound(Minimum, "1", true).Node
	want.MinSize[String], want.MaxSize[String] = 1, 5
	want.Unique = true
	want.Multiples, want.Patterns, want.Formats, want.Required = []string{"1"}, []string{"a"}, []string{}, []string{"a"}
	if diff := cmp.Diff(want, got, cmp.Comparer(func(x, y *Node) bool { return x == y })); diff != "" {
		t.Error(diff)
	}
	if !got.Requires("a") || got.Requires("b") || got.SameLimits(&wideOpen) || !got.SameLimits(&want) {
		t.Error("its methods disagree with its fields")
	}
}

func TestLimits(t *testing.T) {
	type limits struct{ Constrained, Limited bool }
	for schema, want := range map[string]limits{
		`{"type":["integer","null"],"required":["a"],"properties":{"a":{"items":{"$ref":"#"}}}}`: {},
		`{"items":{"maxLength":1}}`:      {Constrained: true, Limited: true},
		`{"pattern":"(?i)a"}`:            {Constrained: true, Limited: true},
		`{"multipleOf":2}`:               {Limited: true},
		`{"additionalProperties":false}`: {Limited: true},
		`{"not":{"required":["a"]}}`:     {Limited: true},
		`{"format":"uri"}`:               {Limited: true},
	} {
		set := setOf(t, NewBuilder(), schema)
		if got := (limits{Constrained: Constrained(set), Limited: Limited(set)}); got != want {
			t.Errorf("%s: got %+v", schema, got)
		}
	}
}

func TestSources(t *testing.T) {
	var members []string
	for i := range 2 * fewChildren {
		members = append(members, fmt.Sprintf(`"p/%d":{"const":%[1]d,"title":"t","maximum":"1"}`, i))
	}
	root := NewBuilder().Read(mustDecode(t, `{"properties":{`+strings.Join(members, ",")+`}}`), Common).Root
	first := root.Child("properties").Child("p/0")
	for i := range members {
		if property := root.Child("properties").Child(fmt.Sprint("p/", i)); property.Token() != fmt.Sprint("p/", i) {
			t.Errorf("child %d is %s", i, property.Token())
		}
	}
	if first != root.Child("properties").Children()[0] || first.Pointer() != "/properties/p~10" || root.IsLeaf() || !first.IsLeaf() {
		t.Error("a child keeps its identity and its place")
	}
	constant, _ := first.Set().Constant()
	if diff := cmp.Diff(map[string]any{"const": constant}, maps.Collect(first.Assertions())); diff != "" || !first.Unclear() {
		t.Error("its maximum is malformed", diff)
	}
}
