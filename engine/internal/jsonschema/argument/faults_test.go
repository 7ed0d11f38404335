package argument

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type example struct {
	declared, live string
	// want is each difference as "label kind witness", but for those that only narrow.
	want []string
}

func checkExamples(t *testing.T, examples map[string]example) {
	t.Helper()
	for name, c := range examples {
		var got []string
		for _, d := range pair(t, c.declared, c.live).Differences(Declared) {
			if d.Kind != KindNarrower {
				got = append(got, strings.TrimSpace(fmt.Sprint(d.Label, " ", d.Kind, " ", d.Witness)))
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func union(branches ...string) string { return `{"anyOf":[` + strings.Join(branches, ",") + `]}` }

func TestDroppedArguments(t *testing.T) {
	const (
		get      = `{"required":["do"],"properties":{"do":{"const":"get"},"url":{"type":"string"}}}`
		post     = `{"required":["do"],"properties":{"do":{"const":"post"},"url":{"type":"string"}}}`
		safePost = `{"required":["do"],"properties":{"do":{"const":"post"},"url":{"type":"string","pattern":"^a"}}}`
		keyPost  = `{"required":["do","key"],"properties":{"do":{"const":"post"},"url":{"type":"string"},"key":{}}}`
		byID     = `{"required":["id"],"properties":{"id":{}}}`
		guard    = `"if":{"required":["all"]},"then":{"required":["sure"]}`
	)
	examples := map[string]example{
		"a branch goes": {union(get, safePost, byID), union(get, safePost), []string{"id removed"}},
		"a branch goes, and another loses its pattern": {
			union(get, safePost, byID), union(get, post),
			[]string{`the arguments object wider {"do":"post","url":"x"}`, "id removed"},
		},
		"a branch loses a required argument": {
			union(get, keyPost), union(get, post), []string{"key removed", `key optional {"do":"post"}`},
		},
		"the branch that is left could be either": {
			union(`{"properties":{"url":{"const":"a"}}}`, `{"required":["key"],"properties":{"url":{"type":"string"},"key":{}}}`),
			`{"properties":{"url":{"type":"string"}}}`,
			[]string{`the arguments object wider {"url":"x"}`, "key removed"},
		},
		"a condition goes with its argument": {
			`{"properties":{"all":{},"sure":{}},` + guard + `}`, `{"properties":{"all":{}}}`,
			[]string{`the arguments object wider {"all":"x"}`, "sure removed"},
		},
		"a condition on a union goes with its argument": {
			`{` + guard + `,"anyOf":[` + get + `,{"required":["do"],"properties":{"do":{"const":"rm"},"sure":{"type":"boolean"}}}]}`,
			union(get, `{"required":["do"],"properties":{"do":{"const":"rm"}}}`),
			[]string{`the arguments object wider {"all":"x","do":"get"}`, "sure removed"},
		},
		"a closed object": {
			`{"properties":{"n":{"enum":[1]}},"additionalProperties":false}`, `{"additionalProperties":false}`, []string{"n removed"},
		},
		"only a shape": {
			asArgument(`{"type":"array","items":{"required":["n"],"properties":{"n":{"type":["integer","null"]}}}}`), `{}`, []string{"x removed"},
		},
	}
	for limit, witness := range map[string]string{
		`{"multipleOf":2}`: `1`, `{"not":{}}`: `"x"`, `{"additionalProperties":false}`: `{"x":"x"}`, `{"uniqueItems":true}`: `["x","x"]`,
		`{"contains":{}}`: `[]`, `{"not":{"type":"string"}}`: `"x"`, `{"format":"ipv4","type":"string"}`: `1`,
		`{"dependentRequired":{"a":["b"]}}`: `{"a":"x"}`, `{"propertyNames":{"const":"a"}}`: `{"x":"x"}`,
	} {
		examples[limit] = example{asArgument(limit), `{}`, []string{"x removed", `x wider {"x":` + witness + `}`}}
	}
	checkExamples(t, examples)
}

func TestSharedDefinitions(t *testing.T) {
	uses := func(first, definition string) string {
		return `{"properties":{"a":{"$ref":"#/$defs/d"` + first + `},"b":{"$ref":"#/$defs/d"}},"$defs":{"d":` + definition + `}}`
	}
	const narrow, wide = `{"properties":{"in":{"properties":{"n":{"maximum":1}}}}}`, `{"properties":{"in":{"properties":{"n":{"maximum":2}}}}}`
	checkExamples(t, map[string]example{
		"reported once": {uses("", narrow), uses("", wide), []string{`a.in.n wider {"a":{"in":{"n":2}}}`}},
		"the first use cannot show it": {
			uses("", narrow), uses(`,"maxProperties":0`, wide), []string{`b wider {"b":{"in":{"n":2}}}`},
		},
		"the first use cannot have a dropped argument": {
			uses("", `{"properties":{"n":{"maximum":1}}}`), uses(`,"maxProperties":0`, `{"properties":{}}`),
			[]string{`b wider {"b":{"n":2}}`, "a.n removed"},
		},
		"the first use is no object": {
			uses(`,"type":"null"`, `{"properties":{"n":{}}}`), uses(`,"type":"null"`, `{"properties":{"n":{},"run":{}}}`), []string{"b.run added"},
		},
	})
}

// gaining pairs a schema with the value 1 and one with 1 and 2, where it has VALUES.
func gaining(schema string, want ...string) example {
	return example{strings.ReplaceAll(schema, "VALUES", `"enum":[1]`), strings.ReplaceAll(schema, "VALUES", `"enum":[1,2]`), want}
}

func TestReferences(t *testing.T) {
	const wider = `x wider {"x":2}`
	checkExamples(t, map[string]example{
		"an anchor": gaining(`{"properties":{"x":{"$ref":"#n"}},"$defs":{"d":{"$anchor":"n",VALUES}}}`, wider),
		"an id":     gaining(`{"properties":{"x":{"$ref":"N"}},"$defs":{"d":{"$id":"N",VALUES}}}`, wider),
		"draft 4's id": gaining(`{"$schema":"http://json-schema.org/draft-04/schema#","id":"http://a.example/s",
			"properties":{"x":{"$ref":"http://a.example/s#/definitions/d"}},"definitions":{"d":{VALUES}}}`, wider),
		"an id of another draft": gaining(`{"id":"http://a.example/s",
			"properties":{"x":{"$ref":"http://a.example/s#/definitions/d"}},"definitions":{"d":{VALUES}}}`, "x undecided"),
		"a pointer below an id":                        gaining(`{"properties":{"x":{"$id":"in","$ref":"#/$defs/d","$defs":{"d":{VALUES}}}},"$defs":{"d":{}}}`, wider),
		"an id that two claim":                         gaining(`{"properties":{"x":{"$ref":"N"}},"$defs":{"c":{"$id":"N"},"d":{"$id":"N",VALUES}}}`, "x undecided"),
		"an unknown argument that the call leaves out": gaining(`{"properties":{"y":{"$ref":"https://a.example/y"},"x":{VALUES}}}`, wider),
	})
}

func TestReadings(t *testing.T) {
	const draft7 = `{"$schema":"http://json-schema.org/draft-07/schema#","definitions":{"any":{}},`
	checkExamples(t, map[string]example{
		"nullable comes": {asArgument(`{"type":"string"}`), asArgument(`{"type":"string","nullable":true}`), []string{`x wider {"x":null}`}},
		"nullable goes":  {asArgument(`{"type":"string","nullable":true}`), asArgument(`{"type":"string"}`), nil},
		"nullable becomes a type": {
			asArgument(`{"type":"string","nullable":true}`), asArgument(`{"type":["string","null"]}`), []string{`x wider {"x":null}`},
		},
		"values beside a $ref": gaining(draft7+`"properties":{"x":{"$ref":"#/definitions/any",VALUES}}}`, `x wider {"x":2}`),
		"a $ref comes beside a requirement": {
			draft7 + `"required":["x"],"properties":{"x":{}}}`, draft7 + `"required":["x"],"properties":{"x":{}},"$ref":"#/definitions/any"}`,
			[]string{"x wider {}"},
		},
		"an argument beside a $ref":    {draft7 + `"type":"object"}`, draft7 + `"$ref":"#/definitions/any","properties":{"x":{}}}`, []string{"x added"}},
		"a keyword from a later draft": gaining(draft7+`"properties":{"x":{"prefixItems":[{VALUES}]}}}`, `x[0] wider {"x":[2]}`),
		"an argument under a keyword from a later draft": {
			draft7 + `"properties":{"x":{"prefixItems":[{}]}}}`, draft7 + `"properties":{"x":{"prefixItems":[{"properties":{"run":{}}}]}}}`,
			[]string{"x[0].run added"},
		},
		"a keyword from an earlier draft": {`{"dependencies":{"a":["b"]}}`, `{}`, []string{`the arguments object wider {"a":"x"}`}},
	})
}

func matching(pattern string) string {
	return asArgument(fmt.Sprintf(`{"type":"string","pattern":%q}`, pattern))
}

func TestPatternsAndFormats(t *testing.T) {
	checkExamples(t, map[string]example{
		"a look-ahead comes":    {matching(`^\w+$`), matching(`^(?!rm)\w+$`), nil},
		"a look-ahead goes":     {matching(`^(?!rm)\w+$`), matching(`^\w+$`), []string{`x wider {"x":"rm"}`}},
		"a look-behind goes":    {matching(`^[a-]+(?<!-)$`), matching(`^[a-]+$`), []string{`x wider {"x":"-"}`}},
		"a back-reference goes": {matching(`^(.)\1$`), matching(`^.$`), []string{`x wider {"x":"x"}`}},
		"fewer nested repeats":  {matching(`^(\d{1,40}-){1,90}$`), matching(`^(\d{1,40}-){1,80}$`), nil},
		"a count with a zero":   {matching(`^b\{02\}$`), matching(`^b{02}$`), []string{`x wider {"x":"bb"}`}},
		"a narrower category":   {matching(`^\p{L}$`), matching(`^\p{Lu}$`), nil},
		"a letter to come":      {matching(`^\P{L}$`), matching(`^\u{e0fff}$`), []string{"x undecided"}},
		"half a surrogate pair": {matching(`^[^\ud800-\udbff]$`), matching(`^[^]$`), []string{"x undecided"}},
		"a format goes":         {asArgument(`{"format":"date"}`), asArgument(`{}`), []string{"x wider"}},
		"a choice of formats goes": {
			asArgument(union(`{"format":"ipv4"}`, `{"format":"ipv6"}`)), asArgument(`{}`), []string{`x wider {"x":"x"}`},
		},
		"the witness keeps its format": {
			asArgument(`{"format":"email","maxLength":14}`), asArgument(`{"format":"email"}`), []string{`x wider {"x":"xxxxxxxxxxx@x.x"}`},
		},
		"an object opens beside a format": {
			`{"required":["x"],"properties":{"x":{"type":"string","format":"date"}},"additionalProperties":false}`,
			`{"required":["x"],"properties":{"x":{"type":"string","format":"date","minLength":1}}}`,
			[]string{`* wider {"x":"2020-01-01","y":"x"}`},
		},
	})
}

func TestDirection(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{asArgument(`{"enum":[1]}`), asArgument(`{"const":1}`), "equivalent "},
		{asArgument(`{"enum":[1,2]}`), asArgument(`{"const":1}`), "narrower "},
		{asArgument(`{"type":"string"}`), `{}`, "narrower "},
		{asArgument(`{"type":"string","nullable":true}`), asArgument(`{"type":"string"}`), "narrower "},
		{asArgument(`{"type":["string","null"]}`), asArgument(`{"type":"string","nullable":true}`), "narrower "},
		{`{"required":["sure"],"properties":{"sure":{"type":"boolean"}}}`, `{}`, "wider {}"},
		{asArgument(`{"multipleOf":2}`), `{}`, `wider {"x":1}`},
		{asArgument(`{"type":"integer","format":"int32"}`), asArgument(`{"type":"integer"}`), "wider "},
		{`{}`, asArgument(`{}`), "wider "},
		{asArgument(`{"const":1}`), asArgument(`{"$ref":"https://a.example/x"}`), "undecided "},
	} {
		direction, witness := pair(t, c.before, c.after).Direction(Declared)
		if got := direction + " " + witness; got != c.want {
			t.Errorf("%s to %s: got %s", c.before, c.after, got)
		}
	}
}
