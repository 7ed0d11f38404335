package prove

import (
	"testing"

	"mcppol.dev/mcppol/engine/internal/jsonschema/form"
)

func read(t *testing.T, schema string) (*form.Builder, form.Set) {
	t.Helper()
	value, err := form.Decode(schema)
	if err != nil {
		t.Fatal(schema, err)
	}
	b := form.NewBuilder()
	return b, b.Read(value, form.Common).Set()
}

// find returns the value that is found for a schema as JSON, or else "empty" or "unknown".
func find(t *testing.T, schema string, formats Formats) string {
	t.Helper()
	b, set := read(t, schema)
	result := New(b, formats).Find(set)
	switch result.Outcome {
	case Empty:
		return "empty"
	case Unknown:
		return "unknown"
	}
	return form.Encode(result.Value)
}

func TestFind(t *testing.T) {
	const text, number, array, object = `{"type":"string",`, `{"type":"number",`, `{"type":"array",`, `{"type":"object",`
	for schema, want := range map[string]string{
		`false`: "empty",
		`{"type":"boolean","not":{"const":true}}`: `false`,
		`{"enum":[1,2,3],"not":{"maximum":2}}`:    `3`,
		`{"oneOf":[{"enum":[1,2]},{"const":1}]}`:  `2`,

		text + `"minLength":3,"maxLength":2}`:                               "empty",
		text + `"minLength":100000}`:                                        "unknown",
		text + `"pattern":"^a+$","minLength":2,"not":{"enum":["aa",1]}}`:    `"aaa"`,
		text + `"pattern":"^(?=.*1)a*\\d$","not":{"pattern":"1$"}}`:         "empty",
		text + `"pattern":"^a{3}$","maxLength":2}`:                          "empty",
		text + `"pattern":"^\\ud800$"}`:                                     "unknown",
		text + `"allOf":[{"pattern":"^(.)\\1$"},{"pattern":"^ab$"}]}`:       "unknown",
		text + `"anyOf":[{"pattern":"[]"},{"pattern":"^q"}],"minLength":2}`: `"qx"`,

		number + `"exclusiveMinimum":0,"exclusiveMaximum":0.01}`:            `0.009`,
		number + `"multipleOf":5,"minimum":9007199254740992}`:               `9007199254741000`,
		text + `"pattern":"^\\p{Emoji_Presentation}$"}`:                     `"😀"`,
		number + `"minimum":2,"exclusiveMaximum":2}`:                        "empty",
		number + `"allOf":[{"multipleOf":4},{"multipleOf":6}],"minimum":1}`: `12`,
		number + `"multipleOf":0.3,"not":{"multipleOf":0.1}}`:               "empty",
		number + `"multipleOf":5,"minimum":6,"maximum":9}`:                  "empty",

		array + `"minItems":2,"uniqueItems":true,"items":{"type":"boolean"}}`:                        `[true,false]`,
		array + `"minItems":3,"uniqueItems":true,"items":{"type":"boolean"}}`:                        "empty",
		array + `"not":{"uniqueItems":true},"prefixItems":[{"const":1},{"const":2}]}`:                `[1,2,1]`,
		array + `"contains":{"const":1},"minContains":2,"prefixItems":[{"const":0}]}`:                `[0,1,1]`,
		array + `"contains":{"const":1},"maxContains":1,"items":{"const":1},"minItems":2}`:           "empty",
		array + `"not":{"anyOf":[{"items":{"type":"string"}},{"prefixItems":[{"const":1}]}]}}`:       `[2]`,
		array + `"not":{"const":[]},"items":{"type":"null"}}`:                                        `[null]`,
		`{"enum":[[1,1],[2],[1,2]],"uniqueItems":true,"contains":{"const":1},"items":{"minimum":1}}`: `[1,2]`,

		object + `"required":["a"],"properties":{"a":false}}`:                                            "empty",
		object + `"required":["a"],"properties":{"a":{"$ref":"#"}}}`:                                     "empty",
		object + `"required":["a"],"properties":{"a":{"anyOf":[{"$ref":"#"},{"const":1}]}}}`:             `{"a":1}`,
		object + `"minProperties":2,"propertyNames":{"enum":["a","b"]}}`:                                 `{"a":"x","b":"x"}`,
		object + `"minProperties":2,"propertyNames":{"const":"a"}}`:                                      "empty",
		object + `"not":{"patternProperties":{"^n":{"type":"string"}}},"maxProperties":1}`:               `{"n":1}`,
		object + `"dependentRequired":{"a":["b"]},"required":["a"],"not":{"required":["b"]}}`:            "empty",
		`{"enum":[{"a":1},{"b":1},{"c":2}],"properties":{"a":false},"additionalProperties":{"const":2}}`: `{"c":2}`,
	} {
		if got := find(t, schema, FormatsIgnored); got != want {
			t.Errorf("%s: got %s, want %s", schema, got, want)
		}
	}
}

func TestFormats(t *testing.T) {
	for schema, want := range map[string][3]string{
		`{"type":"string","format":"ipv4","pattern":"^9"}`:                {`"9"`, `"9.0.0.0"`, `"9"`},
		`{"type":"string","format":"ipv4","maxLength":1}`:                 {`"x"`, "empty", `"x"`},
		`{"type":"string","format":"uri","minLength":22}`:                 {`"https://example.com/xx"`, `"https://example.com/xx"`, `"https://example.com/xx"`},
		`{"type":"string","not":{"format":"date"}}`:                       {"empty", "empty", `"x"`},
		`{"const":"2021-02-03","not":{"format":"date"}}`:                  {"empty", "empty", "empty"},
		`{"type":"string","anyOf":[{"format":"date"},{"format":"time"}]}`: {`"x"`, `"2020-01-01"`, `"2020-01-01"`},
	} {
		got := [3]string{find(t, schema, FormatsIgnored), find(t, schema, FormatsKept), find(t, schema, FormatsAsserted)}
		if got != want {
			t.Errorf("%s: ignored, kept and asserted give %s", schema, got)
		}
	}
}

func TestEachFormatsSampleHasItsShape(t *testing.T) {
	for name, known := range knownFormats() {
		if known.shape == nil || !known.shape.Regular || !known.shape.Match(known.sample).Matched {
			t.Error(name)
		}
	}
}

func TestAValueThatRestsOnSomethingOpaqueDecidesNothing(t *testing.T) {
	for schema, want := range map[string]Outcome{
		`{"const":1}`:                    Found,
		`{"$ref":"https://a.example/x"}`: Unknown,
		`{"$ref":"https://a.example/x","not":{"$ref":"https://a.example/x"}}`: Empty,
	} {
		b, set := read(t, schema)
		if got := New(b, FormatsIgnored).Decide(set); got != want {
			t.Errorf("%s: got %v", schema, got)
		}
	}
}

func TestASpentProverKnowsNothing(t *testing.T) {
	b, set := read(t, `{"type":"string","minLength":2,"maxLength":1}`)
	p := New(b, FormatsIgnored)
	p.Charge(2 * stepsPerSearch * searchesInAll)
	if !p.Spent() || p.Find(set).Outcome != Unknown {
		t.Error("it went on past its budget")
	}
}
